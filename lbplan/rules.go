package lbplan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// planRule keeps, creates or replaces a frontend's rule for one protocol.
func (p *planner) planRule(x protocol, part *frontendPart, f *frontend, current refs.Ref) {
	place := refs.Ref{Project: p.Project, Kind: refs.ForwardingRules, Region: f.address.Region}
	if f.address.IsZero() && len(f.rules) > 0 {
		place.Region = f.rules[0].Region
	} else if p.lb.typ == routes.CrossRegionInternal {
		place.Region = ""
	}
	name := f.stem + "-" + x.key
	if slices.ContainsFunc(slices.Concat(f.elsewhere, p.front.rules), func(r refs.Ref) bool { return p.logical(r).Name == name }) ||
		slices.ContainsFunc(p.frontends, func(other *frontendPart) bool { return x.part(other).given() == name }) {
		name = deriveName(name, cmp.Or(f.address.Name, f.ip.String()), "")
	}
	w := p.roleWish(x.part(part), place, current, part.path+"."+x.key, name)
	w.defaults = body.Object{"portRange": strconv.Itoa(x.port) + "-" + strconv.Itoa(x.port), "IPProtocol": "TCP", "loadBalancingScheme": schemeOf(p.lb.typ)}
	w.said["target"], w.said["IPAddress"] = p.proxyFor(x, current).Link(), f.address.Link()
	for _, rule := range f.rules {
		if w.said["IPAddress"] = p.observed(rule)["IPAddress"]; p.exists(rule) && slices.Contains(p.decidingRules(), rule) {
			w.defaults["loadBalancingScheme"] = schemeIn(p.view(rule))
		}
	}
	w.fits = func(live refs.Ref, _ body.Object) bool { return p.linked(live, "target").Kind == x.kind }
	d := p.decide(w)
	if !p.exists(d.ref) {
		if f.address.IsZero() {
			f.address = p.reserve(&frontendPart{path: part.path}, f, f.stem+"-ip")
		}
		p.wireRule(d, part, f, w.said)
		// HTTPS comes first, so that no stopping point redirects to nothing.
		f.created = p.arrive(d, p.makeRoom(d, f), p.usable[p.front.https], p.usable[p.front.http], f.created).follow(p.front.groundwork...)
		return
	}
	p.arrive(d)
}

// arrive writes a rule. New rules follow both proxies, so that a proxy with no rule
// tells the next run what is left to do.
func (p *planner) arrive(d decision, after ...*step) (arrival *step) {
	p.front.rules = append(p.front.rules, d.ref)
	before, target := p.linked(d.ref, "target"), parseLink(body.String(d.want, "target"))
	takesOver := before != target && target == p.front.https && target != p.lb.https && p.hasLiveRules(p.lb.https)
	if takesOver {
		after = append(after, p.pause(Step{
			ID: stepID("load", target), Action: "let certificates spread", Subject: target.Name,
			Reason: "A new proxy takes this long to serve its certificates everywhere.",
		}, certificateDelay, p.usable[target]))
	}
	if before != target && target == p.front.http && target != p.lb.http && p.hasLiveRules(p.lb.http) {
		after = append(after, p.settled(target, "The new proxy must be known everywhere before it takes traffic."))
	}
	if s := p.realize(d, after...); s != nil && before != target {
		p.front.arrivals = append(p.front.arrivals, s)
		if takesOver { // an earlier run may have made the new proxy
			p.riskWeakening(s, target, p.observed(p.lb.https), p.view(target))
		}
		return cmp.Or(p.byID[stepID("create", d.ref)], s)
	}
	return nil
}

func (p *planner) hasLiveRules(proxy refs.Ref) bool {
	return slices.ContainsFunc(p.lb.rules, func(rule refs.Ref) bool { return p.wasLinked(rule, "target") == proxy })
}

// wireRule fills in what a new rule takes from its address, and checks its network.
func (p *planner) wireRule(d decision, part *frontendPart, f *frontend, said body.Object) {
	address := p.view(f.address)
	d.want["IPAddress"] = f.address.Link()
	for _, field := range []string{"networkTier", "subnetwork"} {
		if said[field] != nil && said[field] != cmp.Or(address[field], any("PREMIUM")) {
			p.problem(d.path+"."+field, "it must be that of the address, so set it there")
		}
		if delete(d.want, field); address[field] != nil {
			d.want[field] = address[field]
		}
	}
	d.want["networkTier"] = cmp.Or(address["networkTier"], any("PREMIUM")) // not the project's default
	network := p.networkFor(d, part, f, said)
	if delete(d.want, "network"); !network.IsZero() {
		d.want["network"] = network.Link()
	}
	if needsProxySubnet(p.lb.typ) && !f.address.IsGlobal() {
		p.requireProxySubnet(d, f.address.Region)
	}
}

// makeRoom deletes the rule that holds a new one's address and port, which no order can do without a gap.
func (p *planner) makeRoom(d decision, f *frontend) (removal *step) {
	port := onlyPort(body.String(d.want, "portRange"))
	for _, other := range lists.Filter(lists.Distinct(slices.Concat(p.usersOf(f.address), f.rules)), p.exists) {
		switch {
		case p.portOf(other) != port:
			if isInternal(p.lb.typ) && p.view(f.address)["purpose"] != "SHARED_LOADBALANCER_VIP" {
				p.problem(d.path, "%s cannot be shared with %s: that takes an address with purpose: SHARED_LOADBALANCER_VIP", f.address.Short(), other.Name)
			}
		case !p.isOurs(other) || !slices.Contains(p.lb.rules, other) || slices.Contains(p.front.rules, other):
			p.problem(d.path, "this needs a new rule on port %d of %s, which %s holds and safelb will not delete: use another address", port, f.address.Name, other.Name)
		default:
			removal = p.remove(other, "Two rules cannot share an address and a port.").follow(p.usable[f.address], p.usable[parseLink(body.String(d.want, "target"))])
			removal.risk(Outage, other.Name, "%s must be deleted before its successor can take port %d of the same address. "+
				"Moving the frontend to a new address makes the change with no gap.", other.Short(), port)
		}
	}
	return removal
}
