package lbplan

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A frontend is one address with the load balancer's rules on it.
type frontend struct {
	ip      netip.Addr // not valid until a new address is reserved
	address refs.Ref   // zero for an ephemeral one
	rules   []refs.Ref // the live ones
	stem    string     // of its parts' default names

	elsewhere []refs.Ref // rules that stay on other frontends, with their names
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
	all := filter([]protocol{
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
		i := slices.IndexFunc(live, func(f *frontend) bool { return f.ip == p.ipOf(rule) })
		if i < 0 {
			i, live = len(live), append(live, &frontend{ip: p.ipOf(rule), address: p.addressOf(rule, p.raw(rule))})
		}
		live[i].rules = append(live[i].rules, rule)
	}
	rank := func(f *frontend) int { return 2*count(f.ip.Is6()) + count(p.logical(f.address).Name != p.Name+"-ip") }
	slices.SortStableFunc(live, func(a, b *frontend) int { return cmp.Compare(rank(a), rank(b)) })
	return live
}

func (p *planner) planFrontends(creating bool) {
	live, parts := p.liveFrontends(), p.frontends
	if p.Frontends == nil && !creating {
		p.keepFrontends(live)
		return
	}
	if p.Frontends == nil {
		parts = []*frontendPart{{path: "frontends"}}
	}
	matches := mapped(parts, func(f *frontendPart) *frontend { return p.match(f, live) })
	if free := onlyIn(live, matches); len(parts) > 0 && matches[0] == nil && len(free) > 0 {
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
			rules := filter(f.rules, p.speaks(x))
			for _, rule := range rules {
				p.arrive(decision{ref: rule, want: body.Apply(p.view(rule), body.Object{"target": p.proxyFor(x, rule).Link()})})
			}
			f.stem, f.elsewhere = p.stemOf(f, i == 0), onlyIn(p.lb.rules, f.rules)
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
	return func(rule refs.Ref) bool { return parseLink(body.String(p.observed(rule), "target")).Kind == x.kind }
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
		filter(live, func(f *frontend) bool { return bears(f.address, address) }),
		filter(live, func(f *frontend) bool {
			return slices.ContainsFunc(f.rules, func(r refs.Ref) bool { return bears(r, part.https.given()) || bears(r, part.http.given()) })
		})...,
	)...)
}

// currentRule returns the frontend's rule for a protocol, unless another part names it.
func (p *planner) currentRule(x protocol, own *part, f *frontend) refs.Ref {
	rules := filter(f.rules, func(r refs.Ref) bool {
		return p.speaks(x)(r) && p.exists(r) && !slices.Contains(p.front.rules, r) && !slices.ContainsFunc(p.frontends, func(other *frontendPart) bool {
			return x.part(other) != own && x.part(other).given() == p.logical(r).Name
		})
	})
	named := filter(rules, func(r refs.Ref) bool { return p.logical(r).Name == own.given() })
	usual := filter(rules, func(r refs.Ref) bool { return p.portOf(r) == x.port })
	return cmp.Or(slices.Concat(named, usual, rules)...)
}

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
	p.realize(d)
	return d.ref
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
		if w.said["IPAddress"] = p.observed(rule)["IPAddress"]; p.exists(rule) {
			w.defaults["loadBalancingScheme"] = schemeIn(p.view(rule))
		}
		w.defaults = body.Apply(w.defaults, body.Object{"network": p.observed(rule)["network"]})
	}
	w.fits = func(live refs.Ref, _ body.Object) bool { return p.linked(live, "target").Kind == x.kind }
	d := p.decide(w)
	if !p.exists(d.ref) {
		if f.address.IsZero() {
			f.address = p.reserve(&frontendPart{path: part.path}, f, f.stem+"-ip")
		}
		p.wireRule(d, f, w.said)
		p.arrive(d, p.makeRoom(d, f), p.usable[p.front.https], p.usable[p.front.http]).follow(p.front.groundwork...)
		return
	}
	p.arrive(d)
}

// arrive writes a rule. New rules follow both proxies, so that a proxy with no rule
// tells the next run what is left to do.
func (p *planner) arrive(d decision, after ...*step) (arrival *step) {
	p.front.rules = append(p.front.rules, d.ref)
	before, target := p.linked(d.ref, "target"), parseLink(body.String(d.want, "target"))
	if before != target && target == p.front.https && target != p.lb.https && p.hasLiveRules(p.lb.https) {
		after = append(after, p.pause(Step{
			ID: stepID("load", target), Action: "let certificates spread", Subject: target.Name,
			Reason: "A new proxy takes this long to serve its certificates everywhere.",
		}, certificateDelay, p.usable[target]))
	}
	if s := p.realize(d, after...); s != nil && before != target {
		p.front.arrivals = append(p.front.arrivals, s)
		return cmp.Or(p.byID[stepID("create", d.ref)], s)
	}
	return nil
}

func (p *planner) hasLiveRules(proxy refs.Ref) bool {
	return slices.ContainsFunc(p.lb.rules, func(rule refs.Ref) bool { return parseLink(body.String(p.observed(rule), "target")) == proxy })
}

// wireRule fills in what a new rule takes from its address, and checks its network.
func (p *planner) wireRule(d decision, f *frontend, said body.Object) {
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
	if network := p.linked(parseLink(body.String(address, "subnetwork")), "network"); said["network"] == nil && !network.IsZero() {
		d.want["network"] = network.Link()
	}
	if needsProxySubnet(p.lb.typ) && !f.address.IsGlobal() {
		p.requireProxySubnet(d, f.address.Region)
	}
}

// requireProxySubnet reports now what the API would report only at the last write.
func (p *planner) requireProxySubnet(d decision, region string) {
	purposes := []any{"REGIONAL_MANAGED_PROXY", "INTERNAL_HTTPS_LOAD_BALANCER"}
	if p.lb.typ == routes.CrossRegionInternal {
		purposes = []any{"GLOBAL_MANAGED_PROXY"}
	}
	network := parseLink(body.String(d.want, "network"))
	if home := cmp.Or(network, parseLink(body.String(d.want, "subnetwork"))); !home.IsZero() && home.Project != p.Project {
		return // a shared network's subnets are in a project that is not read
	}
	subnets := filter(p.byKind[refs.Subnetworks], func(r refs.Ref) bool {
		return r.Region == region && slices.Contains(purposes, p.raw(r)["purpose"]) && p.raw(r)["role"] != "BACKUP" &&
			(network.IsZero() || p.linked(r, "network") == network)
	})
	switch {
	case len(subnets) == 0:
		p.problem(d.path, "the type %s needs a proxy-only subnet in %s, and its network has none: "+
			"gcloud compute networks subnets create proxy-only --purpose=%s --role=ACTIVE --region=%s --network=%s --range=RANGE/23",
			p.lb.typ, region, purposes[0], region, cmp.Or(network.Name, "NETWORK"))
	case len(subnets) > 1 && network.IsZero():
		p.problem(d.path+".network", "more than one network has a proxy-only subnet in %s: say which", region)
	default:
		d.want["network"] = p.linked(subnets[0], "network").Link()
	}
}

// makeRoom deletes the rule that holds a new one's address and port, which no order can do without a gap.
func (p *planner) makeRoom(d decision, f *frontend) (removal *step) {
	port := onlyPort(body.String(d.want, "portRange"))
	for _, other := range filter(distinct(slices.Concat(p.usersOf(f.address), f.rules)), p.exists) {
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
