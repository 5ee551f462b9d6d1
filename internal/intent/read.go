package intent

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// A reader fills in an Intent.
type reader struct {
	*Intent
	*report.Report
}

// Read reads a spec, and reports its problems. The Intent is usable only if there are none.
func Read(spec *Spec, problems *report.Report) *Intent {
	in := reader{&Intent{Settings: spec.Settings, Listed: map[refs.Kind][]*Resource{}, ZoneClears: map[int][]string{}}, problems}
	in.SSLPolicy = in.readResource(refs.SSLPolicies, "sslPolicy", spec.SSLPolicy)
	in.HTTPSProxy = in.readResource(refs.TargetHTTPSProxies, "httpsProxy", spec.HTTPSProxy)
	in.HTTPProxy = in.readResource(refs.TargetHTTPProxies, "httpProxy", spec.HTTPProxy)
	in.URLMap = in.readResource(refs.URLMaps, "urlMap", spec.URLMap)
	in.HTTPURLMap = in.readResource(refs.URLMaps, "httpUrlMap", spec.HTTPURLMap)
	readList(in, refs.BackendServices, spec.BackendServices)
	readList(in, refs.BackendBuckets, spec.BackendBuckets)
	readList(in, refs.HealthChecks, spec.HealthChecks)
	in.readEndpointGroups(spec.NetworkEndpointGroups)
	in.readFrontends(spec.Frontends)
	in.readHosts(spec.Hosts)
	in.readDomains()
	in.readUploads()
	in.checkDomains()
	for _, path := range spec.Clear {
		if err := in.clear(spec, path); err != nil {
			in.Problem(path, "cannot be cleared: %v", err)
		}
	}
	in.setAsideMarked()
	in.readKeep()
	in.shareRepeatedAddresses()
	in.shareRepeatedProxies()
	in.byPath = map[string]*Resource{}
	for _, r := range in.Resources() {
		in.byPath[r.Path] = r
	}
	in.validate()
	return in.Intent
}

func emptyResource(kind refs.Kind, path string) *Resource {
	return &Resource{Kind: kind, Path: path, Stated: body.Object{}}
}

// readResource returns nil for a nil message.
func (in reader) readResource(kind refs.Kind, at string, message proto.Message) *Resource {
	if !message.ProtoReflect().IsValid() {
		return nil
	}
	whole, err := body.FromMessage(message)
	if err != nil {
		in.Problem(at, "%v", err)
	}
	r := &Resource{Kind: kind, Path: at, Name: view.Resource(whole).Name(), Region: view.Resource(whole).Region(), Stated: kinds.Of(kind).Writable(whole)}
	r.SignedURLKeys = view.Service(whole).SignedURLKeys()
	delete(r.Stated, view.NameField)
	if stated := view.Resource(r.Stated); stated.Description() != "" {
		text, _ := naming.CutMark(stated.Description())
		stated.SetDescription(text)
	}
	in.hideSecrets(r)
	return r
}

func readList[M proto.Message](in reader, kind refs.Kind, messages []M) {
	if messages != nil {
		in.Listed[kind] = []*Resource{}
	}
	for i, message := range messages {
		at := report.Element(string(kind), i)
		r := in.readResource(kind, at, message)
		if r == nil {
			r = emptyResource(kind, at)
		}
		in.Listed[kind] = append(in.Listed[kind], r)
	}
}

func (in reader) readEndpointGroups(groups []EndpointGroupSpec) {
	if groups == nil {
		return
	}
	readList(in, refs.NetworkEndpointGroups, lists.Map(groups, func(g EndpointGroupSpec) proto.Message { return g.Group }))
	for i, r := range in.Listed[refs.NetworkEndpointGroups] {
		if groups[i].Group.GetZone() != "" {
			in.Problem(r.Path+".zone", "a zonal group is used by reference: leave it out here, and give its path in backends")
		}
		if groups[i].Endpoints != nil {
			r.Endpoints = []view.Endpoint{}
		}
		for j, endpoint := range groups[i].Endpoints {
			o, err := body.FromMessage(endpoint)
			if err != nil {
				in.Problem(report.Element(r.Path+".endpoints", j), "%v", err)
			}
			r.Endpoints = append(r.Endpoints, o)
		}
	}
}

func (in reader) readFrontends(frontends []FrontendSpec) {
	if frontends != nil {
		in.Frontends = []*Frontend{}
	}
	for i, f := range frontends {
		at := report.Element("frontends", i)
		in.Frontends = append(in.Frontends, &Frontend{
			Path: at, AddressRef: f.AddressRef,
			Address: in.readResource(refs.Addresses, at+".address", f.Address),
			HTTPS:   in.readResource(refs.ForwardingRules, at+".https", f.HTTPS),
			HTTP:    in.readResource(refs.ForwardingRules, at+".http", f.HTTP),

			HTTPSProxy: in.readResource(refs.TargetHTTPSProxies, at+".httpsProxy", f.HTTPSProxy),
			SSLPolicy:  in.readResource(refs.SSLPolicies, at+".sslPolicy", f.SSLPolicy), SSLPolicyRef: f.SSLPolicyRef,
		})
	}
}

// shareRepeatedAddresses takes an address that is only named again for a second port on the same one.
func (in reader) shareRepeatedAddresses() {
	for i, f := range in.Frontends {
		name := f.Address.GivenName()
		isRepeated := slices.ContainsFunc(in.Frontends[:i], func(earlier *Frontend) bool { return earlier.Address.GivenName() == name })
		if name != "" && len(f.Address.Stated) == 0 && isRepeated {
			f.Address, f.AddressRef = nil, name
		}
	}
}
