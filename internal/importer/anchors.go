package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// anchorsFor returns the least spec that leads to the whole load balancer behind a rule. Each of its rules gives the same one.
func anchorsFor(w *world.World, start refs.Ref) *intent.Intent {
	rules := rulesWith(w, securePartner(w, start))
	rule := rules[0]
	proxy := w.Rule(rule).Target()
	anchors := &intent.Intent{Settings: intent.Settings{
		Project: w.Project, Name: ownerFor(w, rule, proxy), Type: lbtype.Of(w.Rule(rule).Scheme(), !proxy.IsGlobal()), Region: proxy.Region,
	}}
	// A rename rewrites the URL map's mark, but neither its default name nor the proxy's mark.
	if urlMap := w.Proxy(proxy).URLMap(); w.OwnerOf(urlMap) != "" && w.OwnerOf(urlMap) != anchors.Name && hasDefaultMap(w, rules, anchors.Name, w.OwnerOf(urlMap)) {
		anchors.Name, anchors.Formerly = w.OwnerOf(urlMap), []string{anchors.Name}
	}
	if named := (&intent.Resource{Name: proxy.Name}); proxy.Kind == refs.TargetHTTPSProxies {
		anchors.HTTPSProxy = named
	} else {
		anchors.HTTPProxy = named
	}
	for _, other := range rules {
		owner, isUnambiguous := w.OwnerOf(other), len(w.Named(refs.ForwardingRules, other.Name)) == 1
		if (owner == "" || slices.Contains(anchors.Names(), owner)) && isUnambiguous {
			anchors.Frontends = append(anchors.Frontends, &intent.Frontend{HTTPS: &intent.Resource{Name: other.Name}})
		}
	}
	return anchors
}

func urlMapOf(w *world.World, rule refs.Ref) refs.Ref { return w.Proxy(w.Rule(rule).Target()).URLMap() }

// hasDefaultMap reports whether a rule leads to a URL map with one spec's default name and another's mark.
func hasDefaultMap(w *world.World, rules []refs.Ref, stem, owner string) bool {
	return slices.ContainsFunc(rules, func(rule refs.Ref) bool {
		urlMap := urlMapOf(w, rule)
		return strings.TrimSuffix(urlMap.Name, "-redirect") == stem && w.OwnerOf(urlMap) == owner
	})
}

// beside returns the web rules on the same address as a rule, itself among them.
func beside(w *world.World, rule refs.Ref) []refs.Ref {
	return lists.Filter(w.OfKind(refs.ForwardingRules), func(other refs.Ref) bool {
		a, b := w.Rule(rule), w.Rule(other)
		return other.Project == rule.Project && a.IP() == b.IP() && a.Network() == b.Network() && view.IsProxy(b.Target()) && w.Exists(b.Target())
	})
}

// securePartner returns an HTTPS rule of the same load balancer as an HTTP one, or else the rule itself.
func securePartner(w *world.World, rule refs.Ref) refs.Ref {
	if w.Rule(rule).IsHTTPS() {
		return rule
	}
	candidates := slices.Concat(w.RulesOf(w.UsersOf(urlMapOf(w, rule))...), beside(w, rule))
	for _, sibling := range w.RulesOf(w.Rule(rule).Target()) {
		candidates = append(candidates, beside(w, sibling)...)
	}
	secure := lists.Filter(candidates, func(other refs.Ref) bool {
		sharesRoutes := urlMapOf(w, other) == urlMapOf(w, rule)
		return w.Rule(other).IsHTTPS() && (sharesRoutes || w.Rule(other).Port() == 443 || w.URLMap(urlMapOf(w, rule)).DefaultRedirectsToHTTPS())
	})
	return cmp.Or(append(secure, rule)...)
}

// rulesWith returns the rules that lead to the same URL map as one, and the HTTP rules beside them.
// The console gives each frontend a proxy of its own. The first rule has the main one.
func rulesWith(w *world.World, rule refs.Ref) []refs.Ref {
	urlMap := urlMapOf(w, rule)
	rules := lists.Filter(w.RulesOf(w.UsersOf(urlMap)...), func(other refs.Ref) bool {
		return slices.Contains([]string{"", w.OwnerOf(rule)}, w.OwnerOf(other)) || w.OwnerOf(rule) == "" && w.OwnerOf(other) == w.OwnerOf(urlMap)
	})
	if len(rules) == 0 { // a snapshot may be damaged
		rules = []refs.Ref{rule}
	}
	rank := func(r refs.Ref) []int {
		live := w.Rule(r)
		proxy := view.Resource(w.Raw(live.Target()))
		isDefault := cmp.Or(proxy.Mark().Logical, proxy.Name()) == proxy.Mark().Owner+naming.HTTPSProxySuffix
		return lists.Map([]bool{!live.IsHTTPS(), !isDefault, !view.Proxy(proxy).ServerTLSPolicy().IsZero(), live.Port() != 443, live.IP().Is6()}, func(b bool) int { return lists.Count(b) })
	}
	slices.SortFunc(rules, func(a, b refs.Ref) int { return cmp.Or(slices.Compare(rank(a), rank(b)), refs.Compare(a, b)) })
	for _, secure := range lists.Filter(rules, func(r refs.Ref) bool { return w.Rule(r).IsHTTPS() }) {
		rules = append(rules, lists.Filter(beside(w, secure), func(r refs.Ref) bool { return !w.Rule(r).IsHTTPS() && w.Rule(r).Port() == 80 })...)
	}
	return lists.Distinct(rules)
}

// ownerFor returns the spec name that the load balancer is marked with, or else one
// after its URL map that no spec in the project has.
func ownerFor(w *world.World, rule, proxy refs.Ref) string {
	urlMap := w.Proxy(proxy).URLMap()
	if owner := cmp.Or(w.OwnerOf(proxy), w.OwnerOf(rule), w.OwnerOf(urlMap)); owner != "" {
		return owner
	}
	name := strings.TrimRight(naming.Shorten(strings.TrimSuffix(urlMap.Name, "-redirect"), naming.MaxOwner), "-")
	for r := range w.Live.Resources {
		if w.OwnerOf(r) == name {
			return naming.Derive(naming.Shorten(name, naming.MaxOwner-naming.HashLength-1), rule.String(), "")
		}
	}
	return name
}
