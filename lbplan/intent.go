package lbplan

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// listKeys gives the spec's key for each kind that it lists.
var listKeys = map[refs.Kind]string{
	refs.BackendServices: "backendServices", refs.BackendBuckets: "backendBuckets",
	refs.NetworkEndpointGroups: "networkEndpointGroups", refs.HealthChecks: "healthChecks",
}

// An intent is a spec read into the form that the planner works on.
type intent struct {
	Spec // a shallow copy, with Domains normalised

	sslPolicy, httpsProxy, httpProxy, urlMap *part
	clearPolicy                              bool
	frontends                                []*frontendPart
	listed                                   map[refs.Kind][]*part // has a key for each list that is stated
	zoneClear                                map[int][]string
	uploads                                  []upload
	domainIndex                              map[string]int

	problems []Problem
}

// A part is what a spec says of one resource.
type part struct {
	kind      refs.Kind
	path      string
	name      string
	region    string
	said      body.Object   // the writable fields, with nil for those to clear
	endpoints []body.Object // nil keeps the live ones
}

type frontendPart struct {
	path                 string
	address, https, http *part
	addressRef           string
}

type upload struct {
	SelfManaged
	path  string
	chain certset.Chain
}

// Validate checks all that can be checked without the live state.
// Its error is a [*SpecError].
func (s *Spec) Validate() error { return readIntent(s).err() }

func readIntent(spec *Spec) *intent {
	in := &intent{listed: map[refs.Kind][]*part{}, zoneClear: map[int][]string{}}
	if spec != nil {
		in.Spec = *spec
	}
	in.sslPolicy = in.readPart(refs.SSLPolicies, "sslPolicy", in.SSLPolicy)
	in.httpsProxy = in.readPart(refs.TargetHTTPSProxies, "httpsProxy", in.HTTPSProxy)
	in.httpProxy = in.readPart(refs.TargetHTTPProxies, "httpProxy", in.HTTPProxy)
	in.urlMap = in.readPart(refs.URLMaps, "urlMap", in.URLMap)
	readList(in, refs.BackendServices, in.BackendServices)
	readList(in, refs.BackendBuckets, in.BackendBuckets)
	readList(in, refs.HealthChecks, in.HealthChecks)
	in.readEndpointGroups()
	in.readFrontends()
	in.readDomains()
	in.readUploads()
	for _, path := range in.Clear {
		if err := in.clear(path); err != nil {
			in.problem(path, "cannot be cleared: %v", err)
		}
	}
	in.validate()
	return in
}

func (in *intent) problem(path, format string, args ...any) {
	in.problems = append(in.problems, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (in *intent) err() error {
	if len(in.problems) == 0 {
		return nil
	}
	return &SpecError{Problems: lists.Distinct(in.problems)}
}

func element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

func emptyPart(kind refs.Kind, path string) *part {
	return &part{kind: kind, path: path, said: body.Object{}}
}

// readPart returns nil for a nil message.
func (in *intent) readPart(kind refs.Kind, at string, message proto.Message) *part {
	if !message.ProtoReflect().IsValid() {
		return nil
	}
	whole, err := body.FromMessage(message)
	if err != nil {
		in.problem(at, "%v", err)
	}
	k := kinds.Of(kind)
	p := &part{kind: kind, path: at, name: body.String(whole, "name"), said: k.Writable(whole)}
	delete(p.said, "name")
	if region := body.String(whole, "region"); region != "" {
		p.region = path.Base(region)
	}
	if description, ok := p.said["description"].(string); ok {
		p.said["description"], _ = cutMark(description)
	}
	for secret := range k.Secrets {
		body.Visit(p.said, secret, func(holder body.Object, field string) {
			if value, ok := holder[field].(string); ok {
				holder[field] = secretPlaceholder(value)
			}
		})
	}
	return p
}

func readList[M proto.Message](in *intent, kind refs.Kind, messages []M) {
	if messages != nil {
		in.listed[kind] = []*part{}
	}
	for i, message := range messages {
		at := element(listKeys[kind], i)
		p := in.readPart(kind, at, message)
		if p == nil {
			p = emptyPart(kind, at)
		}
		in.listed[kind] = append(in.listed[kind], p)
	}
}

func (in *intent) readEndpointGroups() {
	if in.NetworkEndpointGroups == nil {
		return
	}
	messages := make([]proto.Message, len(in.NetworkEndpointGroups))
	for i, group := range in.NetworkEndpointGroups {
		messages[i] = group.Group
	}
	readList(in, refs.NetworkEndpointGroups, messages)
	for i, p := range in.listed[refs.NetworkEndpointGroups] {
		group := in.NetworkEndpointGroups[i]
		if group.Group.GetZone() != "" {
			in.problem(p.path+".zone", "a zonal group is used by reference: leave it out here, and give its path in backends")
		}
		if group.Endpoints != nil {
			p.endpoints = []body.Object{}
		}
		for j, endpoint := range group.Endpoints {
			o, err := body.FromMessage(endpoint)
			if err != nil {
				in.problem(element(p.path+".endpoints", j), "%v", err)
			}
			p.endpoints = append(p.endpoints, o)
		}
	}
}

func (in *intent) readFrontends() {
	for i, f := range in.Frontends {
		at := element("frontends", i)
		in.frontends = append(in.frontends, &frontendPart{
			path: at, addressRef: f.AddressRef,
			address: in.readPart(refs.Addresses, at+".address", f.Address),
			https:   in.readPart(refs.ForwardingRules, at+".https", f.HTTPS),
			http:    in.readPart(refs.ForwardingRules, at+".http", f.HTTP),
		})
	}
}

func (in *intent) readDomains() {
	if in.Domains == nil {
		return
	}
	domains := make([]string, 0, len(in.Domains))
	in.domainIndex = make(map[string]int, len(in.Domains))
	for i, typed := range in.Domains {
		domain, err := certset.Normalize(typed)
		if err != nil {
			in.problem(element("domains", i), "%v", err)
		} else if _, repeated := in.domainIndex[domain]; !repeated {
			in.domainIndex[domain] = i
			domains = append(domains, domain)
		}
	}
	in.Domains = domains
}

func (in *intent) domainPath(domain string) string {
	if i, ok := in.domainIndex[domain]; ok {
		return element("domains", i)
	}
	return "certificates"
}

func (in *intent) readUploads() {
	for i, s := range in.Certificates.SelfManaged {
		at := element("certificates.selfManaged", i)
		chain, err := certset.ParseKeyPair(s.Certificate, string(s.PrivateKey))
		if err != nil {
			in.problem(at, "%v", err)
			continue
		}
		if len(in.Domains) > 0 && !slices.ContainsFunc(in.Domains, (&certset.Certificate{Names: chain.Names}).Covers) {
			in.problem(at, "it covers none of the domains: it is for %s", strings.Join(chain.Names, ", "))
		}
		in.uploads = append(in.uploads, upload{SelfManaged: s, path: at, chain: chain})
	}
}

// allParts returns every part that the spec states.
func (in *intent) allParts() []*part {
	parts := slices.Concat(
		[]*part{in.sslPolicy, in.httpsProxy, in.httpProxy, in.urlMap},
		in.listed[refs.BackendServices], in.listed[refs.BackendBuckets],
		in.listed[refs.NetworkEndpointGroups], in.listed[refs.HealthChecks],
	)
	for _, f := range in.frontends {
		parts = append(parts, f.address, f.https, f.http)
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return p == nil })
}

// given returns the part's name, or "" if there is no part.
func (p *part) given() string {
	if p == nil {
		return ""
	}
	return p.name
}

func (in *intent) statesCertificates() bool {
	c := in.Certificates
	return c.Mode != "" || c.Map != "" || c.Authorization != "" || c.Existing != nil || c.SelfManaged != nil
}

func (in *intent) statesPolicy() bool {
	return in.sslPolicy != nil || in.SSLPolicyRef != "" || in.clearPolicy
}

// statesWiring reports whether the spec says anything that needs a proxy.
func (in *intent) statesWiring() bool {
	return in.statesPolicy() || in.httpsProxy != nil || in.httpProxy != nil ||
		in.HTTP != "" || in.HTTPS != "" || in.Frontends != nil
}

func (in *intent) statesOnlyZones() bool {
	return in.Zones != nil && in.Type == "" && in.Domains == nil && in.urlMap == nil &&
		len(in.listed) == 0 && !in.statesCertificates() && !in.statesWiring()
}

// describesBalancer reports whether the spec says enough to create a load balancer.
func (in *intent) describesBalancer() bool {
	return in.urlMap != nil && (len(in.Domains) > 0 || in.statesCertificates() || len(in.Frontends) > 0) &&
		(in.Frontends == nil || len(in.Frontends) > 0)
}
