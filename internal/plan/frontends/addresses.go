package frontends

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// planAddress returns the frontend that a stated one will be.
func (p *planner) planAddress(stated *intent.Frontend, current *world.Frontend, first bool) *frontend {
	f, at := &frontend{Frontend: world.Frontend{IP: current.IP}}, stated.Path+".address"
	staysEphemeral := stated.Address == nil && current.Address.IsZero() && current.IP.IsValid()
	switch {
	case stated.AddressRef != "":
		address, err := p.LookUp(stated.AddressRef, refs.Addresses)
		if err != nil {
			p.Problem(at, "%v", err)
		} else if !p.World.Exists(address) {
			p.Problem(at, "%s must be in the spec's project", address)
		}
		f.Address = address
		p.Use(address)
	case staysEphemeral:
	case first:
		f.Address = p.reserve(stated, current, p.Spec.Name+"-ip")
	default:
		f.Address = p.reserve(stated, current, naming.Derive(cmp.Or(stated.HTTPS.GivenName(), stated.HTTP.GivenName()), "", "-ip"))
	}
	if !f.Address.IsZero() {
		f.IP = p.World.Address(f.Address).IP()
		p.checkAddress(at, f.Address)
	}
	f.stem = p.stemOf(f, first)
	return f
}

// reserve returns a frontend's address. An ephemeral one is reserved where it stands.
func (p *planner) reserve(frontend *intent.Frontend, current *world.Frontend, defaultName string) refs.Ref {
	desired := p.ForRole(frontend.Address, refs.Ref{Project: p.Spec.Project, Kind: refs.Addresses}, current.Address, frontend.Path+".address", defaultName)
	stated, defaults := view.Address(desired.Stated), view.Address{}
	if lbtype.IsInternal(p.LB.Type) {
		defaults = view.NewInternalAddress()
		if frontend.Address == nil && current.Address.IsZero() { // a rule's subnet then says where
			stated.SetSubnetwork(view.Rule(p.Resolved(cmp.Or(frontend.HTTPS, frontend.HTTP))).Subnetwork())
		}
	}
	if ip := stated.IP(); ip.IsValid() {
		stated.SetIP(ip)
	} else if stated.HasIP() {
		p.Problem(desired.Path+".address", "it is not an IP address")
	}
	desired.Logical.Region = p.addressRegion(frontend, desired, current)
	if isEphemeral := current.Address.IsZero() && current.IP.IsValid(); isEphemeral && stated.AsksForIPv6() == current.IP.Is6() {
		rule := p.World.Before.Rule(current.Rules[0])
		defaults = defaults.WithPlaceOf(rule)
		desired.Logical.Region = cmp.Or(desired.Logical.Region, current.Rules[0].Region, rule.Subnetwork().Region)
	}
	desired.Defaults = defaults
	d := p.Decide(desired)
	if !p.World.Exists(d.Ref) {
		stateTier(d.Want)
	}
	p.Realize(d)
	return d.Ref
}

// stateTier keeps a new address from taking the project's default tier, which may be Standard.
// An internal address shows a tier, but is refused if it is sent with one.
func stateTier(address view.Address) {
	switch {
	case address.Tier() == view.StandardTier:
	case address.IsInternal():
		address.SetTier("")
	case address.Tier() == "":
		address.SetTier(view.PremiumTier)
	}
}

func (p *planner) addressRegion(frontend *intent.Frontend, desired converge.Desired, current *world.Frontend) string {
	var statedRegion, existing string
	if frontend.Address != nil {
		statedRegion = frontend.Address.Region
	}
	if places := p.World.Named(refs.Addresses, desired.Logical.Name); len(places) == 1 {
		existing = places[0].Region
	}
	switch stated := view.Address(desired.Stated); {
	case p.LB.Type == routes.CrossRegionInternal:
		return cmp.Or(stated.Subnetwork().Region, statedRegion, current.Address.Region, existing)
	case p.LB.Type != routes.Classic:
		return p.LB.Region
	case stated.Tier() == view.PremiumTier:
		return ""
	case stated.Tier() == view.StandardTier:
		return cmp.Or(statedRegion, p.Spec.Region, current.Address.Region, existing)
	}
	return cmp.Or(current.Address.Region, existing)
}

// checkAddress refuses an address that the load balancer's type cannot take up.
func (p *planner) checkAddress(at string, r refs.Ref) {
	if p.LB.Members[r] || !p.World.Exists(r) {
		return
	}
	address, t, check := p.World.Address(r), p.LB.Type, p.At(at)
	theType, subnet := "the type "+string(t), address.Subnetwork()
	isStandard, hasStandard := address.Tier() == view.StandardTier, t == routes.Classic || t == routes.RegionalExternal
	check.RefuseIf(lbtype.IsInternal(t) && !address.HasSubnetwork(), "subnetwork", theType+" needs an internal address, with its subnetwork")
	check.RefuseIf(!lbtype.IsInternal(t) && address.IsInternal(), "addressType", theType+" needs an external address; for an internal one, "+lbtype.WhoCan(lbtype.Internal))
	check.RefuseIf(isStandard && !hasStandard, "networkTier", theType+" has only the Premium tier; classic and regional-external have Standard")
	check.RefuseIf(isStandard && t == routes.Classic && r.IsGlobal(), "region", "an address on the Standard tier needs a region")
	check.RefuseIf(!isStandard && t != routes.CrossRegionInternal && r.Region != p.LB.Region, "", theType+" needs an address in its own scope, which is "+p.LB.Scope())
	check.RefuseIf(address.HasSubnetwork() && subnet.Region != r.Region, "subnetwork", "it must be in the address's region")
}

// hasUnreachableAddress reports whether a frontend's address cannot be read, so that the frontends must stay as they are.
// That happens to a cross-region load balancer, whose rules are global and whose addresses are not.
func (p *planner) hasUnreachableAddress() bool {
	live := p.World.Frontends(p.LB.Rules)
	subnets := lists.Map(live, func(f *world.Frontend) refs.Ref { return p.World.Before.Rule(f.Rules[0]).Subnetwork() })
	unseen := lists.Filter(subnets, func(subnet refs.Ref) bool {
		return p.World.Live.IsUnreachable(refs.Ref{Project: p.Spec.Project, Region: subnet.Region, Kind: refs.Addresses})
	})
	if len(unseen) == 0 {
		return false
	}
	isMoved := func(f *intent.Frontend) bool {
		stated := view.Address(p.Resolved(f.Address)).Subnetwork()
		return !stated.IsZero() && !slices.Contains(subnets, stated)
	}
	if len(p.Spec.Frontends) != len(live) || slices.ContainsFunc(p.Spec.Frontends, isMoved) {
		p.Problem("frontends", "they cannot change while the address in %s cannot be read: leave them as they are for now", world.PlacesOf(unseen...))
	}
	p.Warn("The frontends are kept as they are, and not compared with the spec, since the address in %s cannot be read.", world.PlacesOf(unseen...))
	return true
}
