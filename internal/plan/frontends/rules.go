package frontends

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// planRule keeps, creates or replaces a frontend's rule for one protocol.
func (p *planner) planRule(x protocol, stated *intent.Frontend, f *frontend, current refs.Ref) {
	desired := p.ForRole(x.statedIn(stated), p.placeOfRules(f), current, stated.Path+"."+x.key, p.defaultRuleName(x, f))
	rule, scheme := view.Rule(desired.Stated), lbtype.SchemeOf(p.LB.Type)
	rule.SetTarget(p.proxyFor(x, current))
	rule.SetAddressSpelling(f.Address.Link())
	for _, beside := range f.Rules {
		rule.SetAddressSpelling(p.World.Before.Rule(beside).AddressSpelling())
		if p.World.Exists(beside) && slices.Contains(p.World.DecidingRules(p.LB, p.Spec), beside) {
			scheme = p.World.Rule(beside).Scheme()
		}
	}
	desired.Defaults = view.NewRule(x.port, scheme)
	desired.Fits = func(live refs.Ref, _ body.Object) bool { return p.World.Rule(live).Target().Kind == x.proxy.Kind }
	d := p.Decide(desired)
	if p.World.Exists(d.Ref) {
		p.writeRule(d)
		return
	}
	if f.Address.IsZero() { // two rules can share only a reserved address
		f.Address = p.reserve(&intent.Frontend{Path: stated.Path}, &f.Frontend, f.stem+"-ip")
	}
	p.wireRule(d, stated, f, rule)
	// New rules follow both proxies, so that a proxy with no rule tells the next run what is left to do.
	// HTTPS comes first, so that no stopping point redirects to nothing.
	f.created = p.writeRule(d, p.makeRoom(d, f), p.Usable(p.HTTPS), p.Usable(p.HTTP), f.created).Follow(p.prerequisites...)
}

// openUsualPortFirst lets HTTPS start on an address's other ports only once it has its rule on port 443,
// so that no stopping point leaves an address which seems to serve, and which browsers cannot use.
func (p *planner) openUsualPortFirst() {
	secure := lists.Filter(p.Rules, p.isHTTPS)
	usual := lists.Filter(secure, func(r refs.Ref) bool { return p.World.Rule(r).Port() == 443 })
	for _, side := range lists.OnlyIn(secure, usual) {
		for _, main := range usual {
			if address := p.World.PlannedAddressOf(side); !address.IsZero() && address == p.World.PlannedAddressOf(main) {
				p.Creation(side).Follow(p.Creation(main))
			}
		}
	}
}

func (p *planner) placeOfRules(f *frontend) refs.Ref {
	place := refs.Ref{Project: p.Spec.Project, Kind: refs.ForwardingRules, Region: f.Address.Region}
	if f.Address.IsZero() && len(f.Rules) > 0 {
		place.Region = f.Rules[0].Region
	} else if p.LB.Type == routes.CrossRegionInternal {
		place.Region = ""
	}
	return place
}

func (p *planner) defaultRuleName(x protocol, f *frontend) string {
	name := f.stem + "-" + x.key
	isLive := slices.ContainsFunc(slices.Concat(f.elsewhere, p.Rules), func(r refs.Ref) bool { return p.World.Logical(r).Name == name })
	isStated := slices.ContainsFunc(p.Spec.Frontends, func(other *intent.Frontend) bool { return x.statedIn(other).GivenName() == name })
	if isLive || isStated {
		return naming.Derive(name, cmp.Or(f.Address.Name, f.IP.String()), "")
	}
	return name
}

// writeRule makes a rule final. It returns the write that leads it to its proxy, or nil if it leads there already.
func (p *planner) writeRule(d converge.Decision, after ...*schedule.Step) *schedule.Step {
	p.Rules = append(p.Rules, d.Ref)
	target := view.Rule(d.Want).Target()
	moves := p.World.Rule(d.Ref).Target() != target
	takesOver := func(final, live refs.Ref) bool {
		return moves && target == final && target != live && p.World.HadRules(p.LB, live)
	}
	if takesOver(p.HTTPS, p.LB.HTTPS) {
		after = append(after, p.certificatesLoaded(target))
	}
	if takesOver(p.HTTP, p.LB.HTTP) {
		after = append(after, p.Settled(target, "The new proxy must be known everywhere before it takes traffic."))
	}
	// An interrupted run may have made the proxy already, so that no write to it waits for its URL map.
	if live := p.World.Rule(d.Ref).Target(); !live.IsZero() && moves && p.World.Before.Proxy(live).URLMap() != p.World.Proxy(target).URLMap() {
		after = append(after, p.Steps.StepsFor(schedule.Routed{})...)
	}
	s := p.Realize(d, after...)
	if s == nil || !moves {
		return nil
	}
	p.ruleWrites = append(p.ruleWrites, s)
	return cmp.Or(p.Creation(d.Ref), s)
}

// wireRule fills in what a new rule takes from its address, and checks its network.
func (p *planner) wireRule(d converge.Decision, frontend *intent.Frontend, f *frontend, stated view.Rule) {
	want, address, check := view.Rule(d.Want), p.World.Address(f.Address), p.At(d.Path)
	tier := cmp.Or(address.Tier(), view.PremiumTier) // not the project's default
	hasAddressesSubnet := address.HasSubnetwork() && stated.Subnetwork() == address.Subnetwork()
	const setThere = "it must be that of the address, so set it there"
	check.RefuseIf(stated.Tier() != "" && stated.Tier() != tier, "networkTier", setThere)
	check.RefuseIf(stated.SubnetworkSpelling() != "" && !hasAddressesSubnet, "subnetwork", setThere)
	want.SetAddressSpelling(f.Address.Link())
	want.SetTier(tier)
	want.SetSubnetwork(address.Subnetwork())
	want.SetNetwork(p.networkFor(want, stated, frontend, f))
	if lbtype.NeedsProxySubnet(p.LB.Type) && !f.Address.IsGlobal() {
		p.requireProxySubnet(d, f.Address.Region)
	}
}

// makeRoom deletes the rule that holds a new one's address and port, which no order can do without a gap.
func (p *planner) makeRoom(d converge.Decision, f *frontend) (deletion *schedule.Step) {
	want := view.Rule(d.Want)
	port := want.Port()
	for _, other := range lists.Filter(lists.Distinct(slices.Concat(p.World.UsersOf(f.Address), f.Rules)), p.World.Exists) {
		mayGo := p.World.IsOurs(other) && slices.Contains(p.LB.Rules, other) && !slices.Contains(p.Rules, other)
		switch {
		case p.World.Rule(other).Port() != port:
			if lbtype.IsInternal(p.LB.Type) && !p.World.Address(f.Address).IsShareable() {
				p.Problem(d.Path, "%s cannot be shared with %s: that takes an address with purpose: SHARED_LOADBALANCER_VIP", f.Address.Short(), other.Name)
			}
		case !mayGo:
			p.ProblemOf(report.ErrPortHeld, d.Path,
				"this needs a new rule on port %d of %s, which %s holds and safelb will not delete: use another address", port, f.Address.Name, other.Name)
		default:
			deletion = p.Delete(other, "Two rules cannot share an address and a port.").Follow(p.Usable(f.Address), p.Usable(want.Target()))
		}
	}
	return deletion
}
