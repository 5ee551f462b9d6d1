package lbplan

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A balancer is the live load balancer that a spec is about. Any part may be missing.
type balancer struct {
	typ    routes.Type
	region string // of the proxies, the URL map and the backend services

	urlMap      refs.Ref
	https, http refs.Ref   // the proxies that hold these roles
	proxies     []refs.Ref // those two, and their predecessors and stand-ins
	others      []refs.Ref // those of proxies that serve frontends of their own, and keep them
	rules       []refs.Ref
	siblings    []refs.Ref        // other HTTPS proxies that the same anchors lead to
	members     map[refs.Ref]bool // all that requests can reach

	names map[refs.Ref][]refs.Ref // kind and name to the logical resources in any place
}

// discover finds the load balancer from the spec's anchors, by following live references.
func (p *planner) discover() {
	if !p.isZonesOnly() {
		p.discoverProxies()
		p.discoverURLMap()
	}
	p.discoverType()
	p.lb.members = map[refs.Ref]bool{}
	for _, root := range slices.Concat(p.lb.rules, []refs.Ref{p.lb.https, p.lb.http, p.lb.urlMap}) {
		p.reach(root)
	}
}

func (p *planner) reach(r refs.Ref) {
	if r.IsZero() || p.lb.members[r] {
		return
	}
	p.lb.members[r] = true
	o := p.raw(r)
	if r.Kind == refs.URLMaps && o != nil {
		o = withoutWarming(o)
	}
	for _, target := range p.targets(r, o) {
		p.reach(target)
	}
}

// named returns the logical resources of a kind that bear a name, in any place of the project.
func (p *planner) named(kind refs.Kind, name string) []refs.Ref {
	if p.lb.names == nil {
		p.lb.names = map[refs.Ref][]refs.Ref{}
	}
	if _, indexed := p.lb.names[refs.Ref{Kind: kind}]; !indexed {
		p.lb.names[refs.Ref{Kind: kind}] = nil
		for _, r := range lists.Filter(p.byKind[kind], func(r refs.Ref) bool { return r.Project == p.Project }) {
			for _, known := range lists.Distinct([]refs.Ref{r, p.logical(r)}) {
				key := refs.Ref{Kind: kind, Name: known.Name}
				p.lb.names[key] = append(p.lb.names[key], known)
			}
		}
	}
	return lists.Distinct(p.lb.names[refs.Ref{Kind: kind, Name: name}])
}

// anchors returns the resources of a kind that the parts name, then those with the spec's mark.
func (p *planner) anchors(kind refs.Kind, parts ...*part) []refs.Ref {
	var found []refs.Ref
	for _, part := range parts {
		places := p.named(kind, part.given())
		if kind != refs.ForwardingRules {
			places = lists.Filter(places, p.isInStatedScope)
		}
		if own := lists.Filter(places, func(r refs.Ref) bool { return slices.ContainsFunc(p.incarnations(r), p.isOurs) }); len(own) > 0 {
			places = own
		}
		if places = lists.Filter(places, func(r refs.Ref) bool { return len(places) == 1 || p.isInStatedScope(r) }); len(places) > 1 {
			p.problem(part.path+".name", "it could be %s or %s: give the spec's type and region", places[0], places[1])
		}
		for _, logical := range places {
			found = append(found, p.incarnations(logical)...)
		}
	}
	found = append(found, lists.Filter(p.byKind[kind], p.isOurs)...)
	if kind == refs.URLMaps && len(lists.Filter(found, p.isOwnRedirect)) == len(found) && p.urlMap != nil && p.urlMap.name == "" {
		// A map with the default name cannot be created again, so it is the one meant.
		found = append(lists.Filter(p.named(kind, p.Name), p.isInStatedScope), found...)
	}
	return lists.Distinct(found)
}

func (p *planner) isInStatedScope(r refs.Ref) bool {
	if p.Type != "" && !isRegional(p.Type) {
		return r.IsGlobal()
	}
	return r.Region == p.Region || p.Region == "" && (p.Type == "" || !r.IsGlobal())
}

func (p *planner) discoverProxies() {
	var ruleParts []*part
	for _, f := range p.frontends {
		ruleParts = append(ruleParts, f.https, f.http)
	}
	proxies := slices.Concat(p.anchors(refs.TargetHTTPSProxies, p.httpsProxy), p.anchors(refs.TargetHTTPProxies, p.httpProxy))
	for _, rule := range p.anchors(refs.ForwardingRules, ruleParts...) {
		if target := p.linked(rule, "target"); isProxy(target) {
			proxies = append(proxies, target)
		} else {
			p.problem("frontends", "%s does not lead to an HTTP or HTTPS proxy", rule)
		}
	}
	if proxies = p.withIncarnations(proxies); len(p.rulesOf(proxies...)) == 0 {
		proxies = append(proxies, p.proxiesByInference(proxies)...)
	}
	p.lb.proxies = p.withIncarnations(p.withTwins(p.withCounterpart(proxies)))
	p.lb.https, p.lb.http = p.holder(refs.TargetHTTPSProxies, p.httpsProxy), p.holder(refs.TargetHTTPProxies, p.httpProxy)
	p.lb.rules = p.rulesOf(p.lb.proxies...)
}

func (p *planner) withIncarnations(proxies []refs.Ref) []refs.Ref {
	for _, proxy := range proxies {
		proxies = append(proxies, p.incarnations(p.logical(proxy))...)
	}
	return lists.Filter(lists.Distinct(proxies), p.exists)
}

// proxiesByInference returns the first proxy, of a kind not found yet, that uses an anchored
// URL map or the named certificate map.
func (p *planner) proxiesByInference(found []refs.Ref) []refs.Ref {
	urlMaps := append(p.anchors(refs.URLMaps, p.urlMap), lists.Map(found, func(r refs.Ref) refs.Ref { return p.linked(r, "urlMap") })...)
	var users []refs.Ref
	for _, kind := range lists.OnlyIn([]refs.Kind{refs.TargetHTTPSProxies, refs.TargetHTTPProxies}, lists.Map(found, func(r refs.Ref) refs.Kind { return r.Kind })) {
		for _, urlMap := range urlMaps {
			users = append(users, p.usersOf(urlMap, kind)...)
		}
	}
	if len(users)+len(found) == 0 && p.Certificates.Map != "" && !p.describesBalancer() {
		users = p.usersOf(p.live.resolve(refs.Ref{Project: p.Project}, refs.CertificateMaps, p.Certificates.Map), refs.TargetHTTPSProxies)
	}
	users = lists.Distinct(append(lists.Filter(users, p.hasRules), users...))
	if len(users) == 0 {
		return nil
	}
	p.lb.siblings = lists.Filter(users[1:], func(r refs.Ref) bool { return r.Kind == refs.TargetHTTPSProxies && p.hasRules(r) })
	return users[:1]
}

// neighboursOf returns the proxies on ports 80 and 443 of the addresses that these have.
func (p *planner) neighboursOf(proxies []refs.Ref) (neighbours []refs.Ref) {
	ips := map[netip.Addr]refs.Ref{}
	for _, rule := range p.rulesOf(proxies...) {
		ips[p.ipOf(rule)] = p.linked(rule, "network")
	}
	for _, rule := range p.byKind[refs.ForwardingRules] {
		network, shares := ips[p.ipOf(rule)]
		if port := p.portOf(rule); shares && (port == 80 || port == 443) && network == p.linked(rule, "network") && isProxy(p.linked(rule, "target")) {
			neighbours = append(neighbours, p.linked(rule, "target"))
		}
	}
	return neighbours
}

// withTwins adds the HTTPS proxies with the same routes that stand on the load balancer's
// other addresses, since its names lead there too.
func (p *planner) withTwins(proxies []refs.Ref) []refs.Ref {
	return append(proxies, lists.Filter(p.neighboursOf(proxies), func(other refs.Ref) bool {
		return other.Kind == refs.TargetHTTPSProxies && markOf(p.raw(other)).owner == "" && slices.ContainsFunc(proxies, func(r refs.Ref) bool {
			return r.Kind == other.Kind && p.linked(r, "urlMap") == p.linked(other, "urlMap")
		})
	})...)
}

// withCounterpart adds the proxy of the other protocol, which shares an address with these.
func (p *planner) withCounterpart(proxies []refs.Ref) []refs.Ref {
	for _, other := range p.neighboursOf(proxies) {
		if !slices.ContainsFunc(proxies, func(r refs.Ref) bool { return r.Kind == other.Kind }) {
			proxies = append(proxies, other)
		}
	}
	// One on another address counts if it has the default name and the same routes.
	if len(proxies) > 0 && !slices.ContainsFunc(proxies, func(r refs.Ref) bool { return r.Kind == refs.TargetHTTPProxies }) {
		plain := refs.Ref{Project: p.Project, Region: proxies[0].Region, Kind: refs.TargetHTTPProxies, Name: p.Name + "-http-proxy"}
		if p.exists(plain) && p.linked(plain, "urlMap") == p.linked(proxies[0], "urlMap") {
			proxies = append(proxies, plain)
		}
	}
	return proxies
}

// holder returns the proxy of a kind that serves, or else the likeliest to.
func (p *planner) holder(kind refs.Kind, named *part) refs.Ref {
	proxies := lists.Filter(p.lb.proxies, func(r refs.Ref) bool { return r.Kind == kind })
	serving := lists.Filter(proxies, p.hasRules)
	holder := cmp.Or(append(serving, proxies...)...)
	for _, other := range serving {
		differences := lists.OnlyIn(kinds.Of(kind).Changed(p.view(holder), p.view(other)), []string{"name", "description"})
		switch {
		case p.logical(other) == p.logical(holder):
		case p.isOurs(other) && len(differences) == 0 && p.logical(holder).Name == named.given(): // a rename under way
		case kind == refs.TargetHTTPSProxies && slices.Contains(differences, "urlMap"):
			p.problem("", "the spec leads to two load balancers, with the proxies %s and %s; one spec holds one", holder, other)
		default:
			p.lb.others = append(p.lb.others, other)
		}
	}
	return holder
}

func (p *planner) discoverURLMap() {
	for _, proxy := range []refs.Ref{p.lb.https, p.lb.http} {
		if r := p.linked(proxy, "urlMap"); !r.IsZero() && r.Kind != refs.URLMaps {
			p.problem("", "the state is damaged: %s has %s as its URL map", proxy.Short(), r)
			return
		}
	}
	p.lb.urlMap = p.linked(p.lb.https, "urlMap")
	if plain := p.linked(p.lb.http, "urlMap"); p.lb.urlMap.IsZero() && !p.isOwnRedirect(plain) {
		p.lb.urlMap = plain
	}
	if p.lb.urlMap.IsZero() {
		p.lb.urlMap = cmp.Or(lists.Filter(p.anchors(refs.URLMaps, p.urlMap), func(r refs.Ref) bool { return !p.isOwnRedirect(r) })...)
	}
}

func (p *planner) isOwnRedirect(urlMap refs.Ref) bool {
	return urlMap.Name == p.Name+"-redirect" || urlMap.Name == deriveName(p.Name+"-redirect", "", "")
}

// discoverType takes the type from what is live, since the spec's may be one to migrate to.
func (p *planner) discoverType() {
	anchor := cmp.Or(p.lb.https, p.lb.http, p.lb.urlMap)
	p.lb.region = anchor.Region
	if anchor.IsZero() && (p.Type == "" || isRegional(p.Type)) {
		p.lb.region = p.Region
	}
	schemes := p.schemesOf(p.decidingRules())
	if len(schemes) == 0 && p.Type == "" {
		schemes = p.schemesOf(p.targets(p.lb.urlMap, p.raw(p.lb.urlMap)))
	}
	if len(schemes) > 0 {
		p.lb.typ = typeOf(slices.Min(schemes), p.lb.region != "")
	} else if p.lb.typ = p.Type; p.Type == "" && p.lb.region == "" {
		p.lb.typ = routes.GlobalExternal
	}
}

func (p *planner) schemesOf(resources []refs.Ref) (schemes []string) {
	for _, r := range resources {
		if p.exists(r) && r.Kind != refs.BackendBuckets {
			schemes = append(schemes, schemeIn(p.raw(r)))
		}
	}
	return schemes
}

func isProxy(r refs.Ref) bool {
	return r.Kind == refs.TargetHTTPSProxies || r.Kind == refs.TargetHTTPProxies
}

func (p *planner) rulesOf(proxies ...refs.Ref) (rules []refs.Ref) {
	for _, proxy := range proxies {
		rules = append(rules, p.usersOf(proxy, refs.ForwardingRules)...)
	}
	return rules
}

func (p *planner) hasRules(proxy refs.Ref) bool { return len(p.rulesOf(proxy)) > 0 }

// takesTraffic reports whether a forwarding rule leads to a URL map.
func (p *planner) takesTraffic(urlMap refs.Ref) bool {
	return slices.ContainsFunc(p.usersOf(urlMap), p.hasRules)
}

func (p *planner) ipOf(rule refs.Ref) netip.Addr {
	return parseIP(body.String(p.raw(rule), "IPAddress"))
}

func (p *planner) portOf(rule refs.Ref) int { return onlyPort(body.String(p.raw(rule), "portRange")) }

// onlyPort reads "443" or "443-443", and returns 0 for anything but one valid port.
func onlyPort(ports string) int {
	first, last, isRange := strings.Cut(ports, "-")
	port, err := strconv.ParseUint(first, 10, 16)
	if err != nil || isRange && last != first {
		return 0
	}
	return int(port)
}
