package lbplan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Import returns a short spec, without server defaults, of the load balancer behind a
// forwarding rule, given as a name or a reference. Its plan is empty. The state comes
// from observing a Spec that has only its Project.
func Import(project, rule string, live *State) (*Spec, error) {
	probe := plannerFor(&intent{Spec: Spec{Project: project, Name: "-"}}, live)
	r, err := probe.findRule(rule)
	if err != nil {
		return nil, &SpecError{Problems: []Problem{{Message: err.Error()}}}
	}
	proxy := probe.linked(r, "target")
	spec := &Spec{Project: project, Name: probe.ownerFor(r, proxy), Type: typeOf(schemeIn(probe.raw(r)), !proxy.IsGlobal()), Region: proxy.Region}
	anchor := &intent{Spec: *spec}
	if anchor.httpProxy = (&part{name: proxy.Name}); proxy.Kind == refs.TargetHTTPSProxies {
		anchor.httpsProxy, anchor.httpProxy = anchor.httpProxy, nil
	}
	// The console gives each frontend a proxy of its own.
	for _, other := range probe.rulesOf(probe.usersOf(probe.linked(proxy, "urlMap"))...) {
		if owner := markOf(probe.raw(other)).owner; (owner == "" || owner == spec.Name) && len(probe.named(refs.ForwardingRules, other.Name)) == 1 {
			anchor.frontends = append(anchor.frontends, &frontendPart{https: &part{name: other.Name}})
		}
	}
	im := importer{planner: plannerFor(anchor, live), spec: spec, listed: map[refs.Ref]bool{}}
	if err := im.requireReachableParts(); err != nil {
		return nil, err
	}
	spec.Type = im.lb.typ
	im.importBackends()
	im.importFront()
	im.importCertificates()
	return spec, im.err()
}

func (p *planner) findRule(spelling string) (refs.Ref, error) {
	found := p.named(refs.ForwardingRules, spelling)
	if r := p.live.resolve(refs.Ref{Project: p.Project}, refs.ForwardingRules, spelling); strings.Contains(spelling, "/") {
		found = lists.Filter([]refs.Ref{r}, func(r refs.Ref) bool { return r.Kind == refs.ForwardingRules && r.Project == p.Project })
	}
	switch found = lists.Filter(found, p.exists); {
	case len(found) == 0:
		return refs.Ref{}, fmt.Errorf("the project %s has no forwarding rule %q", p.Project, spelling)
	case len(found) > 1:
		return refs.Ref{}, fmt.Errorf("%q could be %s or %s: give its path", spelling, found[0], found[1])
	case !isProxy(p.linked(found[0], "target")) || !p.exists(p.linked(found[0], "target")):
		return refs.Ref{}, fmt.Errorf("%s is not part of an Application Load Balancer", found[0])
	}
	return found[0], nil
}

// ownerFor returns the spec name that the load balancer is marked with, or else one
// after its URL map that no spec in the project has.
func (p *planner) ownerFor(rule, proxy refs.Ref) string {
	urlMap := p.linked(proxy, "urlMap")
	if owner := cmp.Or(markOf(p.raw(proxy)).owner, markOf(p.raw(rule)).owner, markOf(p.raw(urlMap)).owner); owner != "" {
		return owner
	}
	taken := map[string]bool{}
	for _, o := range p.live.resources {
		taken[markOf(o).owner] = true
	}
	name := strings.TrimSuffix(urlMap.Name, "-redirect")
	if name = strings.TrimRight(name[:min(len(name), maxOwnerName)], "-"); taken[name] {
		name = deriveName(name[:min(len(name), maxOwnerName-hashLength-1)], rule.String(), "")
	}
	return name
}

type importer struct {
	*planner
	spec   *Spec
	listed map[refs.Ref]bool // what the spec defines, and so can refer to by name
}

// describes reports whether the spec may hold a resource's fields. A name in a spec
// means the load balancer's own project and scope, so any other member is given by its path.
func (im *importer) describes(r refs.Ref) bool {
	owner := markOf(im.raw(r)).owner
	hasOwnRegion := r.Kind == refs.Addresses || r.Kind == refs.NetworkEndpointGroups
	isNameable := r == im.scoped(r.Kind, r.Name) || hasOwnRegion && r.Project == im.Project
	return im.exists(r) && isNameable && (owner == "" || owner == im.Name)
}

// message returns a resource as the spec states it, less the given fields.
func message[M proto.Message](im *importer, r refs.Ref, into M, without ...string) M {
	k := kinds.Of(r.Kind)
	o := body.Clone(withoutWarming(im.view(r)))
	if r.Kind == refs.URLMaps {
		dropRouteDefaults(o)
	} else {
		o = k.Normal(o)
	}
	body.Delete(o, slices.Concat(k.Wiring, without)...)
	k.RewriteReferences(o, func(_ kinds.Reference, link string) string { return im.spelling(parseLink(link), link) })
	text, _ := cutMark(body.String(o, "description"))
	o = body.Apply(o, body.Object{"name": im.logical(r).Name, "description": text})
	if text == "" {
		delete(o, "description")
	}
	if err := body.ToMessage(o, into); err != nil {
		im.problem("", "%s cannot be read: %v", r, err)
	}
	im.spec.Adopt.All = im.spec.Adopt.All || !im.isOurs(r)
	return into
}

// spelling returns the shortest spelling that means r and nothing else.
func (im *importer) spelling(r refs.Ref, link string) string {
	if r.IsZero() {
		return link
	}
	name := im.logical(r).Name
	for other := range im.listed {
		if other != r && im.logical(other).Name == name && (other.Kind == r.Kind || isBackend(other) && isBackend(r)) {
			return r.String()
		}
	}
	if im.listed[r] {
		return name
	}
	return r.String()
}

func isBackend(r refs.Ref) bool {
	return r.Kind == refs.BackendServices || r.Kind == refs.BackendBuckets
}

// dropRouteDefaults removes what the server adds to a URL map's redirects and matches.
func dropRouteDefaults(v any) {
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			dropRouteDefaults(element)
		}
	case body.Object:
		maps.DeleteFunc(v, func(field string, value any) bool {
			return value == false && slices.Contains([]string{"stripQuery", "httpsRedirect", "ignoreCase", "invertMatch"}, field) ||
				field == "description" && value == "" || field == "redirectResponseCode" && value == "MOVED_PERMANENTLY_DEFAULT"
		})
		for _, value := range v {
			dropRouteDefaults(value)
		}
	}
}

func (im *importer) importBackends() {
	// What is ours and unused is listed too, or the plan would delete it.
	members := func(kind refs.Kind) []refs.Ref {
		found := lists.Filter(im.byKind[kind], func(r refs.Ref) bool {
			return (im.lb.members[r] || im.isOurs(r) && im.bearer(im.logical(r)) == r) && im.describes(r) && !isScratch(im.raw(r)) &&
				(kind != refs.NetworkEndpointGroups || familyOf(im.raw(r)) != zonalFamily)
		})
		maps.Copy(im.listed, lists.Set(found))
		return found
	}
	for _, r := range members(refs.HealthChecks) {
		im.spec.HealthChecks = append(im.spec.HealthChecks, message(im, r, &computepb.HealthCheck{}))
	}
	for _, r := range members(refs.NetworkEndpointGroups) {
		group := EndpointGroup{Group: message(im, r, &computepb.NetworkEndpointGroup{})}
		if r.Region != "" {
			group.Group.Region = &r.Region
		}
		for _, o := range im.liveEndpoints(r) {
			endpoint := &computepb.NetworkEndpoint{}
			if body.ToMessage(o, endpoint) == nil {
				group.Endpoints = append(group.Endpoints, endpoint)
			}
		}
		im.spec.NetworkEndpointGroups = append(im.spec.NetworkEndpointGroups, group)
	}
	for _, r := range members(refs.BackendBuckets) {
		im.spec.BackendBuckets = append(im.spec.BackendBuckets, message(im, r, &computepb.BackendBucket{}, "loadBalancingScheme"))
	}
	for _, r := range members(refs.BackendServices) {
		im.spec.BackendServices = append(im.spec.BackendServices, message(im, r, &computepb.BackendService{}, "loadBalancingScheme"))
	}
	im.spec.URLMap = message(im, im.lb.urlMap, &computepb.UrlMap{})
}

func (im *importer) importFront() {
	spec := im.spec
	if im.lb.https.IsZero() {
		spec.HTTPS = None
	} else {
		spec.HTTPSProxy = message(im, im.lb.https, &computepb.TargetHttpsProxy{})
	}
	if policy := im.linked(im.lb.https, "sslPolicy"); im.describes(policy) && len(im.usersOf(policy)) == 1 {
		spec.SSLPolicy = message(im, policy, &computepb.SslPolicy{})
	} else {
		spec.SSLPolicyRef = policy.String()
	}
	if !im.lb.http.IsZero() {
		spec.HTTPProxy = message(im, im.lb.http, &computepb.TargetHttpProxy{})
	}
	// A rule that has a stand-in is on its way out, or was left behind.
	im.lb.rules = lists.Filter(im.lb.rules, func(r refs.Ref) bool {
		standIns := im.standIns[im.logical(r)]
		return len(standIns) == 0 || r == standIns[0]
	})
	everywhere := true
	for _, f := range im.liveFrontends() {
		https, http := lists.Filter(f.rules, im.speaks(protocol{kind: refs.TargetHTTPSProxies})), lists.Filter(f.rules, im.speaks(protocol{kind: refs.TargetHTTPProxies}))
		everywhere = everywhere && len(http) > 0
		for i := range max(len(https), len(http)) {
			frontend := Frontend{HTTPS: im.rule(https, i), HTTP: im.rule(http, i), AddressRef: f.address.String()}
			if i == 0 && im.describes(f.address) {
				frontend.Address, frontend.AddressRef = im.address(f.address), ""
			}
			spec.Frontends = append(spec.Frontends, frontend)
		}
	}
	switch plain := im.linked(im.lb.http, "urlMap"); {
	case plain.IsZero():
		spec.HTTP = None
	case everywhere && plain == im.lb.urlMap:
		spec.HTTP = Serve
	case everywhere && redirectsToHTTPS(im.view(plain)):
		spec.HTTP = Redirect
	}
}

func (im *importer) address(r refs.Ref) *computepb.Address {
	address := message(im, r, &computepb.Address{}, "prefixLength")
	if im.lb.typ == routes.Classic && r.Region != "" {
		address.Region = &r.Region
	}
	return address
}

func (im *importer) rule(rules []refs.Ref, i int) *computepb.ForwardingRule {
	if i >= len(rules) {
		return nil
	}
	without := []string{"networkTier", "subnetwork"}
	if im.lb.typ != routes.RegionalExternal {
		without = append(without, "network")
	}
	if port, kind := im.portOf(rules[i]), im.linked(rules[i], "target").Kind; port == 443 && kind == refs.TargetHTTPSProxies || port == 80 && kind == refs.TargetHTTPProxies {
		without = append(without, "portRange")
	}
	return message(im, rules[i], &computepb.ForwardingRule{}, without...)
}

// importCertificates states domains where managed certificates stand for them, and
// otherwise the certificates themselves.
func (im *importer) importCertificates() {
	s, c := im.sourceOf(im.lb.https), &im.spec.Certificates
	isSound := func(c *certificate) bool { return c.State == certset.Issued || c.State == certset.Pending }
	isDomain := func(name string) bool { normal, err := certset.Normalize(name); return err == nil && normal == name }
	hosts := slices.DeleteFunc(slices.Sorted(maps.Keys(s.entries)), func(host string) bool { return host == primary })
	if !s.certMap.IsZero() {
		c.Map = s.certMap.Name
		// A name that its certificate has and no entry has would make that certificate go.
		whole := lists.Set(hosts)
		if !slices.ContainsFunc(s.all, func(c *certificate) bool {
			return !isSound(c) || slices.ContainsFunc(c.Names, func(name string) bool { return !whole[name] })
		}) {
			im.spec.Domains = hosts
		} else {
			c.Map = ""
		}
		return
	}
	if len(s.all) > 0 && !slices.ContainsFunc(s.all, func(c *certificate) bool {
		return !c.Managed || !isSound(c) || len(lists.Filter(c.Names, isDomain)) < len(c.Names)
	}) {
		im.spec.Domains = s.names()
		if c.Mode = ListMode; s.all[0].Ref.Kind == refs.SSLCertificates {
			c.Mode = ComputeMode
		}
		return
	}
	for _, existing := range s.all {
		c.Existing = append(c.Existing, existing.Ref.String())
	}
}
