package lbplan

import (
	"cmp"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// planAddress returns the frontend that a part will be.
func (p *planner) planAddress(part *frontendPart, current *frontend, first bool) *frontend {
	f := &frontend{ip: current.ip}
	switch {
	case part.addressRef != "":
		address, err := p.lookUp(part.addressRef, refs.Addresses)
		if err != nil {
			p.problem(part.path+".address", "%v", err)
		} else if !p.exists(address) {
			p.problem(part.path+".address", "%s must be in the spec's project", address)
		}
		f.address, p.chosen[address] = address, address
	case part.address != nil || !current.address.IsZero() || !current.ip.IsValid():
		name := p.Name + "-ip"
		if !first {
			name = deriveName(cmp.Or(part.https.given(), part.http.given()), "", "-ip")
		}
		f.address = p.reserve(part, current, name)
	}
	if !f.address.IsZero() {
		f.ip = parseIP(body.String(p.raw(f.address), "address"))
		p.checkAddress(part.path+".address", f.address)
	}
	f.stem = p.stemOf(f, first)
	return f
}

// reserve returns the address of a part. An ephemeral one is reserved where it stands.
func (p *planner) reserve(part *frontendPart, current *frontend, defaultName string) refs.Ref {
	w := p.roleWish(part.address, refs.Ref{Project: p.Project, Kind: refs.Addresses}, current.address, part.path+".address", defaultName)
	w.defaults = body.Object{}
	if isInternal(p.lb.typ) {
		w.defaults = body.Object{"addressType": "INTERNAL", "purpose": "SHARED_LOADBALANCER_VIP"}
	}
	if ip := parseIP(body.String(w.said, "address")); ip.IsValid() {
		w.said["address"] = ip.String()
	} else if w.said["address"] != nil {
		p.problem(w.path+".address", "it is not an IP address")
	}
	w.logical.Region = p.addressRegion(part, w, current)
	if current.address.IsZero() && current.ip.IsValid() && (w.said["ipVersion"] == "IPV6") == current.ip.Is6() {
		rule := p.view(current.rules[0])
		w.defaults = body.Apply(w.defaults, body.Object{"address": current.ip.String(), "subnetwork": rule["subnetwork"], "networkTier": rule["networkTier"]})
		w.logical.Region = cmp.Or(w.logical.Region, current.rules[0].Region, parseLink(body.String(rule, "subnetwork")).Region)
	}
	d := p.decide(w)
	if !p.exists(d.ref) {
		stateTier(d.want)
	}
	p.realize(d)
	return d.ref
}

// stateTier keeps a new address from taking the project's default tier, which may be Standard.
// An internal address shows a tier, but is refused if it is sent with one.
func stateTier(address body.Object) {
	switch {
	case address["networkTier"] == "STANDARD":
	case address["addressType"] == "INTERNAL":
		delete(address, "networkTier")
	case address["networkTier"] == nil:
		address["networkTier"] = "PREMIUM"
	}
}

func (p *planner) addressRegion(part *frontendPart, w wish, current *frontend) string {
	var stated, existing string
	if part.address != nil {
		stated = part.address.region
	}
	if places := p.named(refs.Addresses, w.logical.Name); len(places) == 1 {
		existing = places[0].Region
	}
	switch {
	case p.lb.typ == routes.CrossRegionInternal:
		return cmp.Or(parseLink(body.String(w.said, "subnetwork")).Region, stated, current.address.Region, existing)
	case p.lb.typ != routes.Classic:
		return p.lb.region
	case w.said["networkTier"] == "PREMIUM":
		return ""
	case w.said["networkTier"] == "STANDARD":
		return cmp.Or(stated, p.Region, current.address.Region, existing)
	}
	return cmp.Or(current.address.Region, existing)
}

func (p *planner) checkAddress(at string, r refs.Ref) {
	if p.lb.members[r] || !p.exists(r) {
		return
	}
	address, t := p.view(r), string(p.lb.typ)
	standard := address["networkTier"] == "STANDARD"
	p.enforce(at,
		refusal{isInternal(p.lb.typ) && address["subnetwork"] == nil, "subnetwork", "the type " + t + " needs an internal address, with its subnetwork"},
		refusal{!isInternal(p.lb.typ) && address["addressType"] == "INTERNAL", "addressType", "the type " + t + " needs an external address; for an internal one, " + whoCan(privateTypes)},
		refusal{standard && p.lb.typ != routes.Classic && p.lb.typ != routes.RegionalExternal, "networkTier", "the type " + t + " has only the Premium tier; classic and regional-external have Standard"},
		refusal{standard && p.lb.typ == routes.Classic && r.IsGlobal(), "region", "an address on the Standard tier needs a region"},
		refusal{!standard && p.lb.typ != routes.CrossRegionInternal && r.Region != p.lb.region, "", "the type " + t + " needs an address in its own scope, which is " + cmp.Or(p.lb.region, "global")},
		refusal{address["subnetwork"] != nil && parseLink(body.String(address, "subnetwork")).Region != r.Region, "subnetwork", "it must be in the address's region"},
	)
}
