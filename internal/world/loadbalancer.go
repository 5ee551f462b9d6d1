package world

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// LoadBalancer is the live load balancer that a spec is about. Any part may be missing.
type LoadBalancer struct {
	Project string
	Type    routes.Type
	Region  string // of the proxies, the URL map and the backend services

	URLMap      refs.Ref
	HTTPS, HTTP refs.Ref   // the main proxies
	Proxies     []refs.Ref // the main and secondary ones, with their predecessors and replacements
	// Secondary proxies serve frontends of their own, and keep them.
	Secondary []refs.Ref
	// Peers are other load balancers' HTTPS proxies, which the same URL map or certificate map leads to.
	Peers []refs.Ref
	Rules []refs.Ref

	Members map[refs.Ref]bool // all that requests can reach
	Serving map[refs.Ref]bool // the backends that get requests; nil if the URL map takes no traffic
}

// TakesTraffic reports whether requests reach the URL map.
func (lb *LoadBalancer) TakesTraffic() bool { return lb.Serving != nil }

// Scoped returns the resource of that name in the load balancer's scope, or with "" the collection.
func (lb *LoadBalancer) Scoped(kind refs.Kind, name string) refs.Ref {
	r := refs.Ref{Project: lb.Project, Region: lb.Region, Kind: kind, Name: name}
	if kind == refs.Networks || kind == refs.CertificateMaps || kind == refs.ManagedZones {
		r.Region = ""
	}
	return r
}

// Scope returns the region, or "global", for messages.
func (lb *LoadBalancer) Scope() string { return cmp.Or(lb.Region, "global") }

// Prefer returns the first candidate that the load balancer uses, or else the first.
func (lb *LoadBalancer) Prefer(candidates []refs.Ref) refs.Ref {
	if i := slices.IndexFunc(candidates, func(r refs.Ref) bool { return lb.Members[r] }); i >= 0 {
		return candidates[i]
	}
	return cmp.Or(candidates...)
}

// HadRules reports whether one of the load balancer's rules led to a proxy before the plan.
func (w *World) HadRules(lb *LoadBalancer, proxy refs.Ref) bool {
	return slices.ContainsFunc(lb.Rules, func(rule refs.Ref) bool { return w.Before.Rule(rule).Target() == proxy })
}

// CarriesTraffic reports whether this or any other load balancer may be sending requests to a backend.
func (w *World) CarriesTraffic(lb *LoadBalancer, backend refs.Ref) bool {
	return lb.Serving[backend] || slices.ContainsFunc(w.UsersOf(backend), func(user refs.Ref) bool {
		isKnownIdle := user.Kind == refs.URLMaps && user.Project == w.Project && !w.TakesTraffic(user)
		return user != lb.URLMap && !isKnownIdle
	})
}

// Frontend is one address with a load balancer's rules on it.
type Frontend struct {
	IP      netip.Addr
	Address refs.Ref // zero for an ephemeral one
	Rules   []refs.Ref
}

// Frontends groups live rules by address. IPv4 comes first, and then the address with the default name.
func (w *World) Frontends(rules []refs.Ref) []*Frontend {
	var frontends []*Frontend
	for _, rule := range rules {
		live := w.Before.Rule(rule)
		i := slices.IndexFunc(frontends, func(f *Frontend) bool { return f.IP == live.IP() })
		if i < 0 {
			i, frontends = len(frontends), append(frontends, &Frontend{IP: live.IP(), Address: w.AddressOf(rule, live)})
		}
		frontends[i].Rules = append(frontends[i].Rules, rule)
	}
	rank := func(f *Frontend) int {
		return 2*lists.Count(f.IP.Is6()) + lists.Count(!w.hasDefaultName(w.Logical(f.Address).Name, "-ip"))
	}
	slices.SortStableFunc(frontends, func(a, b *Frontend) int { return cmp.Compare(rank(a), rank(b)) })
	return frontends
}

// RulesTo returns those of the rules that led to a proxy of that kind before the plan.
func (w *World) RulesTo(kind refs.Kind, rules []refs.Ref) []refs.Ref {
	return lists.Filter(rules, func(rule refs.Ref) bool {
		if w.ruleTargets[rule] == "" { // each of many names asks
			w.ruleTargets[rule] = w.Before.Rule(rule).Target().Kind
		}
		return w.ruleTargets[rule] == kind
	})
}
