package world

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A discovery finds a load balancer from the spec's anchors: the rules, proxies and URL maps
// that it names, or that have its mark.
type discovery struct {
	*World
	spec     *intent.Intent
	problems *report.Report
	lb       *LoadBalancer
}

// Discover finds the load balancer that a spec is about, by following live references.
func Discover(w *World, spec *intent.Intent, problems *report.Report) *LoadBalancer {
	d := discovery{World: w, spec: spec, problems: problems, lb: &LoadBalancer{Project: spec.Project}}
	lb := d.lb
	if !w.IsZonesOnly(spec) {
		d.findProxies()
		d.findURLMap()
	}
	d.findType()
	lb.Members = w.Reachable(slices.Concat(lb.Rules, []refs.Ref{lb.HTTPS, lb.HTTP, lb.URLMap})...)
	if w.TakesTraffic(lb.URLMap) {
		lb.Serving = lists.Set(w.URLMap(lb.URLMap).ServingBackends())
		if w.HasRules(lb.HTTP) {
			maps.Copy(lb.Serving, lists.Set(w.URLMapOf(lb.HTTP).ServingBackends()))
		}
	}
	return lb
}

// anchors returns the resources of a kind that the spec names, then those with its mark.
func (d discovery) anchors(kind refs.Kind, stated ...*intent.Resource) []refs.Ref {
	var found []refs.Ref
	for _, resource := range stated {
		for _, logical := range d.placesOf(kind, resource) {
			found = append(found, d.Versions(logical)...)
		}
	}
	found = append(found, d.Ours(kind)...)
	hasOnlyRedirects := len(lists.Filter(found, d.isOwnRedirect)) == len(found)
	if kind == refs.URLMaps && hasOnlyRedirects && d.spec.URLMap != nil && d.spec.URLMap.Name == "" {
		// A map with the default name cannot be created again, so it is the one meant.
		found = append(d.mapsWithDefaultName(), found...)
	}
	if kind == refs.URLMaps {
		found = append(lists.Filter(d.OfKind(kind), d.holdsOwnHosts), found...)
	}
	return lists.Distinct(found)
}

// mapsWithDefaultName returns the URL maps that have the spec's name, or else a former one.
func (d discovery) mapsWithDefaultName() []refs.Ref {
	for _, name := range d.Names() {
		if found := lists.Filter(d.Named(refs.URLMaps, name), d.isInStatedScope); len(found) > 0 {
			return found
		}
	}
	return nil
}

// KnownByFormerName returns the parts that have no mark and no name in the spec, and that
// [Discover] finds by the default name of a former spec.
func (w *World) KnownByFormerName(lb *LoadBalancer, spec *intent.Intent) (parts []refs.Ref) {
	add := func(r refs.Ref, stated *intent.Resource, suffix string) {
		if stated.GivenName() == "" && !w.IsOurs(r) && r.Name != w.Owner+suffix && w.hasDefaultName(r.Name, suffix) {
			parts = append(parts, r)
		}
	}
	add(lb.URLMap, spec.URLMap, "")
	add(lb.HTTP, spec.HTTPProxy, naming.HTTPProxySuffix)
	return parts
}

// holdsOwnHosts reports whether the spec has hosts, or a warm-up route, in someone else's URL map.
func (d discovery) holdsOwnHosts(urlMap refs.Ref) bool {
	return urlMap.Project == d.Project && !d.IsOurs(urlMap) && d.spec.OwnHosts().Of(d.Raw(urlMap)).HasEntries()
}

// placesOf returns the logical resources that the spec may mean by a name. More than one is a problem.
func (d discovery) placesOf(kind refs.Kind, stated *intent.Resource) []refs.Ref {
	places := d.Named(kind, stated.GivenName())
	if kind != refs.ForwardingRules {
		places = lists.Filter(places, d.isInStatedScope)
	}
	if own := lists.Filter(places, func(r refs.Ref) bool { return slices.ContainsFunc(d.Versions(r), d.IsOurs) }); len(own) > 0 {
		places = own
	}
	if len(places) > 1 {
		places = lists.Filter(places, d.isInStatedScope)
	}
	if len(places) > 1 {
		d.problems.Problem(stated.Path+".name", "it could be %s or %s: give the spec's type and region", places[0], places[1])
	}
	return places
}

func (d discovery) isInStatedScope(r refs.Ref) bool {
	switch spec := d.spec; {
	case spec.Type != "" && !lbtype.IsRegional(spec.Type):
		return r.IsGlobal()
	case spec.Region != "":
		return r.Region == spec.Region
	}
	return true
}

func (d discovery) findProxies() {
	var rules, onOwnProxies []*intent.Resource
	for _, f := range d.spec.Frontends {
		if f.HasOwnProxy() || f.SharesProxyOf != nil {
			rules, onOwnProxies = append(rules, f.HTTP), append(onOwnProxies, f.HTTPS)
		} else {
			rules = append(rules, f.HTTPS, f.HTTP)
		}
	}
	rules = append(rules, onOwnProxies...) // so that the main proxy is found first
	proxies := slices.Concat(d.anchors(refs.TargetHTTPSProxies, d.spec.HTTPSProxy), d.anchors(refs.TargetHTTPProxies, d.spec.HTTPProxy))
	for _, rule := range d.anchors(refs.ForwardingRules, rules...) {
		if target := d.Rule(rule).Target(); view.IsProxy(target) {
			proxies = append(proxies, target)
		} else {
			d.problems.Problem("frontends", "%s does not lead to an HTTP or HTTPS proxy", rule)
		}
	}
	if proxies = d.withVersions(proxies); len(d.RulesOf(proxies...)) == 0 {
		proxies = append(proxies, d.inferProxy(proxies)...)
	}
	d.lb.Proxies = d.withVersions(d.withSecondaries(d.withOtherProtocol(proxies)))
	d.lb.HTTPS, d.lb.HTTP = d.mainProxy(refs.TargetHTTPSProxies, d.spec.HTTPSProxy), d.mainProxy(refs.TargetHTTPProxies, d.spec.HTTPProxy)
	d.lb.Rules = d.RulesOf(d.lb.Proxies...)
}

func (d discovery) withVersions(proxies []refs.Ref) []refs.Ref {
	for _, proxy := range proxies {
		proxies = append(proxies, d.Versions(d.Logical(proxy))...)
	}
	return lists.Filter(lists.Distinct(proxies), d.Exists)
}

func ofKind(kind refs.Kind, resources []refs.Ref) []refs.Ref {
	return lists.Filter(resources, func(r refs.Ref) bool { return r.Kind == kind })
}

func (d discovery) urlMapOf(proxy refs.Ref) refs.Ref { return d.Proxy(proxy).URLMap() }

// inferProxy returns the first proxy, of a kind not found yet, that uses an anchored
// URL map or the named certificate map.
func (d discovery) inferProxy(found []refs.Ref) []refs.Ref {
	urlMaps := append(d.anchors(refs.URLMaps, d.spec.URLMap), lists.Map(found, d.urlMapOf)...)
	var users []refs.Ref
	for _, kind := range []refs.Kind{refs.TargetHTTPSProxies, refs.TargetHTTPProxies} {
		if len(ofKind(kind, found)) > 0 {
			continue
		}
		for _, urlMap := range urlMaps {
			users = append(users, d.UsersOf(urlMap, kind)...)
		}
	}
	if certMap := d.spec.Certificates.Map; len(users)+len(found) == 0 && certMap != "" && !d.spec.DescribesLoadBalancer() {
		users = d.UsersOf(d.Live.Resolve(refs.Ref{Project: d.Project}, refs.CertificateMaps, certMap), refs.TargetHTTPSProxies)
	}
	users = lists.Filter(users, func(proxy refs.Ref) bool { return !d.isOnSidePort(proxy, users) })
	users = lists.Distinct(append(lists.Filter(users, d.HasRules), users...))
	if len(users) == 0 {
		return nil
	}
	d.lb.Peers = lists.Filter(ofKind(refs.TargetHTTPSProxies, users[1:]), d.HasRules)
	return users[:1]
}

// isOnSidePort reports whether a proxy serves only further ports of addresses whose port 443 one of the others has.
// A spec that names no proxy does not mean that one.
func (d discovery) isOnSidePort(proxy refs.Ref, others []refs.Ref) bool {
	rules := lists.Map(d.RulesOf(proxy), d.Rule)
	isBesideMain := func(rule view.Rule) bool {
		return rule.IsHTTPS() && rule.Port() != 443 && slices.ContainsFunc(lists.Map(d.RulesOf(others...), d.Rule), func(main view.Rule) bool {
			return main.Port() == 443 && main.IP() == rule.IP() && main.Target() != proxy
		})
	}
	return len(rules) > 0 && len(lists.Filter(rules, isBesideMain)) == len(rules)
}

// neighboursOf returns the proxies on ports 80 and 443 of the addresses that these have.
func (d discovery) neighboursOf(proxies []refs.Ref) (neighbours []refs.Ref) {
	networks := map[netip.Addr]refs.Ref{}
	for _, rule := range lists.Map(d.RulesOf(proxies...), d.Rule) {
		networks[rule.IP()] = rule.Network()
	}
	for _, rule := range lists.Map(d.OfKind(refs.ForwardingRules), d.Rule) {
		network, sameIP := networks[rule.IP()]
		isWeb := (rule.Port() == 80 || rule.Port() == 443) && view.IsProxy(rule.Target())
		if sameIP && network == rule.Network() && isWeb {
			neighbours = append(neighbours, rule.Target())
		}
	}
	return neighbours
}

// withSecondaries adds the HTTPS proxies with the same routes that stand on the load balancer's
// other addresses, since its names lead there too.
func (d discovery) withSecondaries(proxies []refs.Ref) []refs.Ref {
	urlMaps := lists.Set(lists.Map(ofKind(refs.TargetHTTPSProxies, proxies), d.urlMapOf))
	return append(proxies, lists.Filter(ofKind(refs.TargetHTTPSProxies, d.neighboursOf(proxies)), func(other refs.Ref) bool {
		return d.OwnerOf(other) == "" && urlMaps[d.urlMapOf(other)]
	})...)
}

// withOtherProtocol adds the proxy of the other protocol, which shares an address with these.
func (d discovery) withOtherProtocol(proxies []refs.Ref) []refs.Ref {
	for _, other := range d.neighboursOf(proxies) {
		if len(ofKind(other.Kind, proxies)) == 0 {
			proxies = append(proxies, other)
		}
	}
	// One on another address counts if it has the default name and the same routes.
	for _, name := range d.Names() {
		if len(proxies) == 0 || len(ofKind(refs.TargetHTTPProxies, proxies)) > 0 {
			break
		}
		plain := refs.Ref{Project: d.Project, Region: proxies[0].Region, Kind: refs.TargetHTTPProxies, Name: name + naming.HTTPProxySuffix}
		if d.Exists(plain) && d.urlMapOf(plain) == d.urlMapOf(proxies[0]) {
			proxies = append(proxies, plain)
		}
	}
	return proxies
}

// mainProxy returns the proxy of a kind that serves, or else the likeliest to. It notes the secondary ones.
func (d discovery) mainProxy(kind refs.Kind, stated *intent.Resource) refs.Ref {
	proxies := ofKind(kind, d.lb.Proxies)
	serving := lists.Filter(proxies, d.HasRules)
	isFrontends := func(r refs.Ref) bool {
		return kind == refs.TargetHTTPSProxies && d.spec.IsFrontendProxy(d.Logical(r).Name)
	}
	byDefault := lists.Filter(serving, func(r refs.Ref) bool {
		return stated.GivenName() == "" && d.IsOurs(r) && d.hasDefaultName(d.Logical(r).Name, naming.HTTPSProxySuffix)
	})
	main := cmp.Or(slices.DeleteFunc(slices.Concat(byDefault, serving, proxies), isFrontends)...)
	for _, other := range serving {
		differences := kinds.Of(kind).SettingsChanged(d.Config(main), d.Config(other))
		isBeingRenamed := d.IsOurs(other) && len(differences) == 0 && d.Logical(main).Name == stated.GivenName()
		switch {
		case isFrontends(other):
			d.lb.Secondary = append(d.lb.Secondary, other)
		case d.Logical(other) == d.Logical(main) || isBeingRenamed:
		case kind == refs.TargetHTTPSProxies && slices.Contains(differences, view.ProxyURLMapField):
			d.problems.Problem("", "the spec leads to two load balancers, with the proxies %s and %s; one spec holds one", main, other)
		default:
			d.lb.Secondary = append(d.lb.Secondary, other)
		}
	}
	return main
}

func (d discovery) findURLMap() {
	lb := d.lb
	for _, proxy := range []refs.Ref{lb.HTTPS, lb.HTTP} {
		if r := d.urlMapOf(proxy); !r.IsZero() && r.Kind != refs.URLMaps {
			d.problems.Problem("", "the state is damaged: %s has %s as its URL map", proxy.Short(), r)
			return
		}
	}
	lb.URLMap = d.urlMapOf(lb.HTTPS)
	if plain := d.urlMapOf(lb.HTTP); lb.URLMap.IsZero() && !d.isOwnRedirect(plain) {
		lb.URLMap = plain
	}
	if lb.URLMap.IsZero() {
		lb.URLMap = cmp.Or(slices.DeleteFunc(d.anchors(refs.URLMaps, d.spec.URLMap), d.isOwnRedirect)...)
	}
}

// isOwnRedirect reports whether a URL map is only for the HTTP proxy.
func (d discovery) isOwnRedirect(urlMap refs.Ref) bool {
	stated, hasDefaultName := d.spec.HTTPURLMap, d.hasDefaultName(urlMap.Name, "-http")
	isLeftOver := hasDefaultName && d.IsOurs(urlMap) && !d.TakesTraffic(urlMap) && d.spec.URLMap.GivenName() != urlMap.Name // by an earlier httpUrlMap
	return d.IsDefaultRedirect(urlMap) || isLeftOver || stated != nil && (urlMap.Name == stated.Name || hasDefaultName)
}

// findType takes the type from what is live, since the spec's may be one to migrate to.
func (d discovery) findType() {
	lb, spec := d.lb, d.spec
	anchor := cmp.Or(lb.HTTPS, lb.HTTP, lb.URLMap)
	lb.Region = anchor.Region
	if anchor.IsZero() && (spec.Type == "" || lbtype.IsRegional(spec.Type)) {
		lb.Region = spec.Region
	}
	schemes := d.SchemesOf(d.DecidingRules(lb, spec))
	if len(schemes) == 0 && spec.Type == "" {
		schemes = d.SchemesOf(d.TargetsOf(lb.URLMap))
	}
	switch {
	case len(schemes) > 0:
		lb.Type = lbtype.Of(slices.Min(schemes), lb.Region != "") // classic, until all is migrated
	case spec.Type == "" && lb.Region == "":
		lb.Type = routes.GlobalExternal
	default:
		lb.Type = spec.Type
	}
}
