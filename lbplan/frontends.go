package lbplan

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A frontend is one address with the load balancer's rules on it.
type frontend struct {
	ip      netip.Addr // not valid until a new address is reserved
	address refs.Ref   // zero for an ephemeral one
	rules   []refs.Ref // the live ones
	stem    string     // of its parts' default names

	elsewhere []refs.Ref // rules that stay on other frontends, with their names
	created   *step      // its latest new rule
}

// A protocol is one of the two sides of a frontend.
type protocol struct {
	key    string
	port   int
	kind   refs.Kind
	proxy  refs.Ref
	wanted bool // on every frontend: the spec asks for it by name, or its proxy has no rule yet
	part   func(*frontendPart) *part
}

func (p *planner) protocols() []protocol {
	all := lists.Filter([]protocol{
		{"https", 443, refs.TargetHTTPSProxies, p.front.https, p.HTTPS != "", func(f *frontendPart) *part { return f.https }},
		{"http", 80, refs.TargetHTTPProxies, p.front.http, p.HTTP != "", func(f *frontendPart) *part { return f.http }},
	}, func(x protocol) bool { return !x.proxy.IsZero() })
	for i, x := range all {
		all[i].wanted = x.wanted || p.isOurs(x.proxy) && !slices.ContainsFunc(p.lb.rules, p.speaks(x))
	}
	return all
}

// liveFrontends groups the rules by address, the likeliest first one first.
func (p *planner) liveFrontends() []*frontend {
	var live []*frontend
	for _, rule := range p.lb.rules {
		ip := parseIP(body.String(p.observed(rule), "IPAddress"))
		i := slices.IndexFunc(live, func(f *frontend) bool { return f.ip == ip })
		if i < 0 {
			i, live = len(live), append(live, &frontend{ip: ip, address: p.addressOf(rule, p.observed(rule))})
		}
		live[i].rules = append(live[i].rules, rule)
	}
	rank := func(f *frontend) int { return 2*count(f.ip.Is6()) + count(p.logical(f.address).Name != p.Name+"-ip") }
	slices.SortStableFunc(live, func(a, b *frontend) int { return cmp.Compare(rank(a), rank(b)) })
	return live
}

func (p *planner) planFrontends(creating bool) {
	live, parts := p.liveFrontends(), p.frontends
	if !creating && (p.Frontends == nil || p.leaveUnreachableFrontends(live)) {
		p.keepFrontends(live)
		return
	}
	if p.Frontends == nil {
		parts = []*frontendPart{{path: "frontends"}}
	}
	matches := lists.Map(parts, func(f *frontendPart) *frontend { return p.match(f, live) })
	if free := lists.OnlyIn(live, matches); len(parts) > 0 && matches[0] == nil && len(free) > 0 {
		matches[0] = free[0]
	}
	for i, part := range parts {
		current := cmp.Or(matches[i], &frontend{})
		f := p.planAddress(part, current, i == 0)
		for _, other := range live {
			if other.ip == f.ip {
				f.rules = other.rules
			} else if other != current && slices.Contains(matches, other) {
				f.elsewhere = append(f.elsewhere, other.rules...)
			}
		}
		namesOneRule := i > 0 && (part.https.given() != "" || part.http.given() != "")
		isOwn := f.ip != current.ip || len(current.rules) == 0 || slices.ContainsFunc(current.rules, p.isOurs)
		for _, x := range p.protocols() {
			rule := cmp.Or(p.currentRule(x, x.part(part), f), p.currentRule(x, x.part(part), current))
			if x.part(part) != nil || !rule.IsZero() || !namesOneRule && (isOwn || x.wanted) {
				p.planRule(x, part, f, rule)
			}
		}
	}
	p.disown(refs.Addresses)
}

// keepFrontends points the live rules at the proxies, and adds those that are missing.
func (p *planner) keepFrontends(live []*frontend) {
	for _, x := range p.protocols() {
		for i, f := range live {
			rules := lists.Filter(f.rules, p.speaks(x))
			for _, rule := range rules {
				p.arrive(decision{ref: rule, want: body.Apply(p.view(rule), body.Object{"target": p.proxyFor(x, rule).Link()})})
			}
			f.stem, f.elsewhere = p.stemOf(f, i == 0), lists.OnlyIn(p.lb.rules, f.rules)
			if len(rules) == 0 && x.wanted {
				p.planRule(x, &frontendPart{path: x.key}, f, refs.Ref{})
			}
		}
	}
}

// proxyFor leaves a rule on a proxy of its own where it has one.
func (p *planner) proxyFor(x protocol, rule refs.Ref) refs.Ref {
	if own := p.linked(rule, "target"); slices.Contains(p.lb.others, own) {
		return own
	}
	return x.proxy
}

func (p *planner) speaks(x protocol) func(refs.Ref) bool {
	return func(rule refs.Ref) bool { return p.wasLinked(rule, "target").Kind == x.kind }
}

func (p *planner) stemOf(f *frontend, first bool) string {
	switch {
	case first:
		return p.Name
	case f.address.IsZero():
		return deriveName(p.Name[:min(len(p.Name), maxOwnerName-hashLength)], f.ip.String(), "")
	}
	name := p.logical(f.address).Name
	return name[:min(len(name), maxName-len("-https"))]
}

// match returns the live frontend that holds the address, or else a rule, that a part names.
func (p *planner) match(part *frontendPart, live []*frontend) *frontend {
	bears := func(r refs.Ref, name string) bool { return name != "" && (r.Name == name || p.logical(r).Name == name) }
	address := part.address.given()
	if part.addressRef != "" {
		address = p.live.resolve(p.scoped(refs.Addresses, ""), refs.Addresses, part.addressRef).Name
	}
	return cmp.Or(append(
		lists.Filter(live, func(f *frontend) bool { return bears(f.address, address) }),
		lists.Filter(live, func(f *frontend) bool {
			return slices.ContainsFunc(f.rules, func(r refs.Ref) bool { return bears(r, part.https.given()) || bears(r, part.http.given()) })
		})...,
	)...)
}

// currentRule returns the frontend's rule for a protocol, unless another part names it.
func (p *planner) currentRule(x protocol, own *part, f *frontend) refs.Ref {
	rules := lists.Filter(f.rules, func(r refs.Ref) bool {
		return p.speaks(x)(r) && p.exists(r) && !slices.Contains(p.front.rules, r) && !slices.ContainsFunc(p.frontends, func(other *frontendPart) bool {
			return x.part(other) != own && x.part(other).given() == p.logical(r).Name
		})
	})
	named := lists.Filter(rules, func(r refs.Ref) bool { return p.logical(r).Name == own.given() })
	usual := lists.Filter(rules, func(r refs.Ref) bool { return p.portOf(r) == x.port })
	return cmp.Or(slices.Concat(named, usual, rules)...)
}
