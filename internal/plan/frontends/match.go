package frontends

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// A frontend is one that is being planned. Its Rules are the live ones on its address,
// and its IP is not valid until a new address is reserved.
type frontend struct {
	world.Frontend
	stem      string         // of its parts' default names
	elsewhere []refs.Ref     // rules that stay on other frontends, with their names
	created   *schedule.Step // its latest new rule
}

// A protocol is one of the two sides of a frontend.
type protocol struct {
	key        string // in the spec
	port       int
	proxy      refs.Ref
	everywhere bool // every frontend gets it: the spec asks for it by name, or its proxy has no rule yet
	statedIn   func(*intent.Frontend) *intent.Resource
	isChosen   bool // proxy is the one for the frontend at hand, whichever its rule has now
}

// protocols returns those that are served.
func (p *planner) protocols() []protocol {
	all := lists.Filter([]protocol{
		{key: "https", port: 443, proxy: p.HTTPS, everywhere: p.Spec.HTTPS != "", statedIn: func(f *intent.Frontend) *intent.Resource { return f.HTTPS }},
		{key: "http", port: 80, proxy: p.HTTP, everywhere: p.Spec.HTTP != "", statedIn: func(f *intent.Frontend) *intent.Resource { return f.HTTP }},
	}, func(x protocol) bool { return !x.proxy.IsZero() })
	for i, x := range all {
		awaitsRules := p.World.IsOurs(x.proxy) && len(p.World.RulesTo(x.proxy.Kind, p.LB.Rules)) == 0
		all[i].everywhere = x.everywhere || awaitsRules
	}
	return all
}

// planFrontends pairs each of the spec's frontends with a live one, and plans its address and rules.
func (p *planner) planFrontends() {
	live, stated := p.World.Frontends(p.LB.Rules), p.Spec.Frontends
	if stated == nil {
		stated = []*intent.Frontend{{Path: "frontends"}}
	}
	matches := lists.Map(stated, func(f *intent.Frontend) *world.Frontend { return p.match(f, live) })
	if free := lists.OnlyIn(live, matches); len(stated) > 0 && matches[0] == nil && len(free) > 0 {
		matches[0] = free[0]
	}
	ownProxies := map[*intent.Frontend]refs.Ref{}
	for i := range stated {
		current := cmp.Or(matches[i], &world.Frontend{})
		f := p.planAddress(stated[i], current, i == 0)
		for _, other := range live {
			if other.IP == f.IP {
				f.Rules = other.Rules
			} else if other != current && slices.Contains(matches, other) {
				f.elsewhere = append(f.elsewhere, other.Rules...)
			}
		}
		p.planRulesOf(stated[i], f, current, i == 0, ownProxies)
	}
	p.openUsualPortFirst()
	p.DiscardUndecided(refs.Addresses)
	if len(p.LB.Secondary) > 0 {
		p.DiscardUndecided(refs.SSLPolicies)
	}
}

// planRulesOf gives a frontend a rule for each protocol that it states, has, or gets by default.
func (p *planner) planRulesOf(stated *intent.Frontend, f *frontend, current *world.Frontend, first bool, ownProxies map[*intent.Frontend]refs.Ref) {
	namesItsRules := !first && (stated.HTTPS.GivenName() != "" || stated.HTTP.GivenName() != "")
	isOwn := f.IP != current.IP || len(current.Rules) == 0 || slices.ContainsFunc(current.Rules, p.World.IsOurs)
	for _, x := range p.protocols() {
		rule := cmp.Or(p.currentRule(x, x.statedIn(stated), f.Rules), p.currentRule(x, x.statedIn(stated), current.Rules))
		byDefault := !namesItsRules && (isOwn || x.everywhere)
		isHTTPS := x.proxy == p.HTTPS
		hasOwnProxy := isHTTPS && (stated.HasOwnProxy() || stated.SharesProxyOf != nil)
		if x.statedIn(stated) == nil && rule.IsZero() && !byDefault && !hasOwnProxy {
			continue
		}
		if isHTTPS {
			x.proxy, x.isChosen = p.planOwnProxy(stated, rule, ownProxies), true
		}
		if p.planRule(x, stated, f, rule); isHTTPS {
			p.awaitOwnProxy(p.Rules[len(p.Rules)-1], x.proxy)
		}
	}
}

// keepFrontends points the live rules at the proxies, and adds those that are missing.
func (p *planner) keepFrontends() {
	frontends := lists.Map(p.World.Frontends(p.LB.Rules), func(live *world.Frontend) *frontend { return &frontend{Frontend: *live} })
	for _, x := range p.protocols() {
		for i, f := range frontends {
			rules := p.World.RulesTo(x.proxy.Kind, f.Rules)
			for _, rule := range rules {
				want := view.Rule(body.Clone(p.World.Config(rule)))
				want.SetTarget(p.proxyFor(x, rule))
				p.writeRule(converge.Decision{Ref: rule, Want: want})
			}
			f.stem, f.elsewhere = p.stemOf(f, i == 0), lists.OnlyIn(p.LB.Rules, f.Rules)
			if len(rules) == 0 && x.everywhere {
				p.planRule(x, &intent.Frontend{Path: x.key}, f, refs.Ref{})
			}
		}
	}
}

// proxyFor leaves a rule on its secondary proxy, where it has one.
func (p *planner) proxyFor(x protocol, rule refs.Ref) refs.Ref {
	if own := p.World.Rule(rule).Target(); slices.Contains(p.LB.Secondary, own) && !x.isChosen {
		return own
	}
	return x.proxy
}

func (p *planner) stemOf(f *frontend, first bool) string {
	switch {
	case first:
		return p.Spec.Name
	case f.Address.IsZero():
		return naming.Derive(naming.Shorten(p.Spec.Name, naming.MaxOwner-naming.HashLength), f.IP.String(), "")
	}
	return naming.Shorten(p.World.Logical(f.Address).Name, naming.MaxName-len("-https"))
}

// match returns the live frontend that holds the address, or else a rule, that the spec names. It may be nil.
func (p *planner) match(stated *intent.Frontend, live []*world.Frontend) *world.Frontend {
	isCalled := func(r refs.Ref, name string) bool {
		return name != "" && (r.Name == name || p.World.Logical(r).Name == name)
	}
	isNamedRule := func(r refs.Ref) bool {
		return isCalled(r, stated.HTTPS.GivenName()) || isCalled(r, stated.HTTP.GivenName())
	}
	address := stated.Address.GivenName()
	if stated.AddressRef != "" {
		address = p.World.Live.Resolve(p.LB.Scoped(refs.Addresses, ""), refs.Addresses, stated.AddressRef).Name
	}
	byAddress := lists.Filter(live, func(f *world.Frontend) bool { return isCalled(f.Address, address) })
	byRule := lists.Filter(live, func(f *world.Frontend) bool { return slices.ContainsFunc(f.Rules, isNamedRule) })
	return cmp.Or(append(byAddress, byRule...)...)
}

// currentRule returns the one of a frontend's rules that stands for a protocol, unless the spec names it elsewhere.
func (p *planner) currentRule(x protocol, stated *intent.Resource, rules []refs.Ref) refs.Ref {
	free := lists.Filter(p.World.RulesTo(x.proxy.Kind, rules), func(r refs.Ref) bool {
		isNamedElsewhere := slices.ContainsFunc(p.Spec.Frontends, func(other *intent.Frontend) bool {
			return x.statedIn(other) != stated && x.statedIn(other).GivenName() == p.World.Logical(r).Name
		})
		return p.World.Exists(r) && !slices.Contains(p.Rules, r) && !isNamedElsewhere
	})
	named := lists.Filter(free, func(r refs.Ref) bool { return p.World.Logical(r).Name == stated.GivenName() })
	usual := lists.Filter(free, func(r refs.Ref) bool { return p.World.Rule(r).Port() == x.port })
	return cmp.Or(slices.Concat(named, usual, free)...)
}
