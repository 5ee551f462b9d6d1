package lbplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A protection is a setting that guards requests.
type protection struct{ path, name string }

var protections = []protection{
	{"iap.enabled", "IAP"},
	{"securityPolicy", "Cloud Armor policy"},
	{"edgeSecurityPolicy", "edge security policy"},
	{"serverTlsPolicy", "mutual TLS"},
	{"authorizationPolicy", "authorization policy"},
	{"sslPolicy", "SSL policy"},
}

func (x protection) guards(o body.Object) bool {
	v := body.Get(o, x.path)
	return v != nil && v != false && v != ""
}

// fields returns the top-level fields that must change together with the protection.
func (x protection) fields() []string {
	if x.path == "iap.enabled" {
		return []string{"iap", "enableCDN", "cdnPolicy"}
	}
	return []string{x.path}
}

func protectionsOf(o body.Object) []protection {
	return lists.Filter(protections, func(x protection) bool { return x.guards(o) })
}

// riskWeakening flags a write that removes or lowers the protection that r gives.
func (p *planner) riskWeakening(s *step, r refs.Ref, before, after body.Object) {
	for _, lost := range lists.OnlyIn(protectionsOf(before), protectionsOf(after)) {
		s.risk(WeakensSecurity, r.Name, "%s would lose its %s.", r.Short(), lost.name)
	}
	linkedBefore := func(field string) body.Object { return p.observed(parseLink(body.String(before, field))) }
	linkedAfter := func(field string) body.Object { return p.view(parseLink(body.String(after, field))) }
	switch r.Kind {
	case refs.SSLPolicies:
		if how := loosening(before, after, p.live.resources[r]); how != "" && len(p.usersOf(r)) > 0 {
			s.risk(WeakensSecurity, r.Name, "%s would allow %s.", r.Short(), how)
		}
	case refs.TargetHTTPSProxies:
		if after["sslPolicy"] == nil || before["sslPolicy"] == nil || before["sslPolicy"] == after["sslPolicy"] {
			break
		}
		if how := loosening(linkedBefore("sslPolicy"), linkedAfter("sslPolicy"), p.live.resources[parseLink(body.String(before, "sslPolicy"))]); how != "" {
			s.risk(WeakensSecurity, r.Name, "The new SSL policy of %s would allow %s.", r.Short(), how)
		}
	case refs.TargetHTTPProxies:
		// What counts is the proxy that takes traffic now, which r may be about to take over from.
		serving := p.observed(p.wasLinked(p.lb.http, "urlMap"))
		if p.hasLiveRules(p.lb.http) && redirectsToHTTPS(serving) && before["urlMap"] != after["urlMap"] && !redirectsToHTTPS(linkedAfter("urlMap")) {
			s.risk(WeakensSecurity, r.Name, "%s would serve plain HTTP, and no longer redirect to HTTPS.", r.Short())
		}
	}
}

// loosening says what one SSL policy allows that another did not, or returns "".
// live is the first as the API returned it, with the ciphers that it has on.
func loosening(before, after, live body.Object) string {
	version := func(o body.Object) string { return cmp.Or(body.String(o, "minTlsVersion"), "TLS_1_0") }
	profile := func(o body.Object) string { return cmp.Or(body.String(o, "profile"), "COMPATIBLE") }
	strength := map[string]int{"COMPATIBLE": 0, "MODERN": 1, "CUSTOM": 2, "RESTRICTED": 2, "FIPS_202205": 3}
	had := slices.Concat(body.Elements[string](live, "enabledFeatures"), body.Elements[string](before, "customFeatures"))
	added := lists.OnlyIn(body.Elements[string](after, "customFeatures"), had)
	switch {
	case version(after) < version(before):
		return version(after) + ", where the least was " + version(before)
	case profile(after) == "CUSTOM" && profile(before) != "COMPATIBLE" && len(added) > 0:
		return "the ciphers " + strings.Join(added, ", ")
	case profile(after) != "CUSTOM" && strength[profile(after)] < strength[profile(before)]:
		return "the ciphers of " + profile(after) + ", where it had " + profile(before)
	}
	return ""
}

// redirectsToHTTPS reports whether a URL map sends requests to HTTPS, but for paths that it lists.
func redirectsToHTTPS(urlMap body.Object) bool {
	serves := func(o body.Object) bool { return !body.As[bool](o, "defaultUrlRedirect.httpsRedirect") }
	return !serves(urlMap) && !slices.ContainsFunc(body.Elements[body.Object](urlMap, "pathMatchers"), serves)
}

// riskRouting flags the requests that the new routes leave with less protection, or with no backend.
func (p *planner) riskRouting(s *step) {
	if p.backends.serving == nil {
		return
	}
	plain := len(p.usersOf(p.lb.urlMap, refs.TargetHTTPProxies)) > 0
	for _, change := range p.front.moved.Changes {
		p.riskMove(s, change.Before.Targets, change.After.Targets, true)
		if plain && len(change.After.Targets) > 0 && change.Before.RedirectCode != 0 && p.upgradesScheme(change) {
			s.risk(WeakensSecurity, p.lb.urlMap.Name, "Some plain HTTP requests would be served, and no longer redirected to HTTPS.")
		}
	}
	for _, undecided := range p.front.moved.Undecided {
		evenly := func(backend string) routes.Target { return routes.Target{Backend: backend, Weight: 1} }
		p.riskMove(s, lists.Map(undecided.Before, evenly), lists.Map(undecided.After, evenly), false)
	}
	for _, backend := range servingBackends(p.view(p.front.urlMap)) {
		if !p.backends.serving[backend] && !p.canServe(backend, p.view(backend)) {
			s.risk(Outage, backend.Name, "%s would take traffic, and has no group with endpoints and capacity. Give it one first.", backend.Short())
		}
	}
}

func (p *planner) upgradesScheme(change routes.Change) bool {
	router, err := routes.Compile(p.typed(p.observed(p.lb.urlMap)), p.lb.typ)
	request := change.Example
	request.Scheme = "http"
	return err != nil || strings.HasPrefix(router.Match(request).URL, "https:")
}

// riskMove flags a class of requests of which a larger share would go unguarded.
// Where the shares are not exact, any unguarded backend counts.
func (p *planner) riskMove(s *step, before, after []routes.Target, exact bool) {
	for _, x := range protections {
		had := guardedShare(x, before, p.observed)
		if had == 0 || exact && guardedShare(x, after, p.finalView) >= had {
			continue
		}
		for _, target := range after {
			if backend := parseLink(target.Backend); !x.guards(p.finalView(backend)) {
				s.risk(WeakensSecurity, backend.Name, "Requests that have %s now would go to %s, which has none.", x.name, backend.Short())
			}
		}
	}
}

func guardedShare(x protection, targets []routes.Target, view func(refs.Ref) body.Object) float64 {
	var guarded, all float64
	for _, target := range targets {
		weight := float64(max(target.Weight, 1))
		if all += weight; x.guards(view(parseLink(target.Backend))) {
			guarded += weight
		}
	}
	return guarded / max(all, 1)
}

// finalView is like view, but counts the protection that is taken away last.
func (p *planner) finalView(backend refs.Ref) body.Object {
	if i := slices.IndexFunc(p.backends.weakening, func(d decision) bool { return d.ref == backend }); i >= 0 {
		return p.backends.weakening[i].want
	}
	return p.view(backend)
}
