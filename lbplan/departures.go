package lbplan

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A departure is the deletion of a rule whose address the load balancer gives up.
type departure struct {
	removal *step
	ip      netip.Addr
}

// An address is where the load balancer will answer.
type address struct {
	value string // an IP address, or a placeholder for one
	isV6  bool
}

// finalAddresses includes those of other proxies that serve the same certificate map.
func (p *planner) finalAddresses() []address {
	return lists.Distinct(lists.Map(slices.Concat(p.front.rules, p.rulesOf(p.lb.siblings...)), func(rule refs.Ref) address {
		reserved := p.addressOf(rule, p.raw(rule))
		if ip := cmp.Or(p.ipOf(rule), parseIP(body.String(p.raw(reserved), "address"))); ip.IsValid() {
			return address{ip.String(), ip.Is6()}
		}
		return address{placeholder(reserved, "address"), p.raw(reserved)["ipVersion"] == "IPV6"}
	}))
}

// finalRulesOn returns the final rules on an IP address. A new rule names the reserved address, if there is one.
func (p *planner) finalRulesOn(ip netip.Addr, reserved refs.Ref) []refs.Ref {
	return lists.Filter(p.front.rules, func(r refs.Ref) bool {
		return p.ipOf(r) == ip || !reserved.IsZero() && p.addressOf(r, p.raw(r)) == reserved
	})
}

// ownIPs returns every address that is or was the load balancer's.
func (p *planner) ownIPs() []netip.Addr {
	var ips []netip.Addr
	for _, r := range slices.Concat(p.lb.rules, p.rulesOf(p.lb.siblings...), p.byKind[refs.Addresses]) {
		live := p.live.resources[r]
		if r.Kind == refs.ForwardingRules || markOf(live).owner == p.Name {
			ips = append(ips, parseIP(body.String(live, "IPAddress")+body.String(live, "address")))
		}
	}
	for _, a := range p.finalAddresses() {
		ips = append(ips, parseIP(a.value))
	}
	return lists.Filter(lists.Distinct(ips), netip.Addr.IsValid)
}

// frontendsAnswer returns a wait until every final rule answers everywhere, or nil if
// the rules' own timestamps prove that they do.
func (p *planner) frontendsAnswer() *step {
	delay := frontendDelay
	if !p.front.https.IsZero() {
		delay = certificateDelay // it also needs the proxy's certificates, which may have just changed
	}
	isNew := func(rule refs.Ref) bool {
		created, err := time.Parse(time.RFC3339, body.String(p.live.resources[rule], "creationTimestamp"))
		return err == nil && p.live.ObservedAt.Sub(created) < delay
	}
	if len(p.front.arrivals) == 0 && !slices.ContainsFunc(p.front.rules, isNew) {
		return nil
	}
	return p.pause(Step{
		ID: StepID("answer " + strings.Join(namesOf(p.front.rules), " ")), Action: "let new frontends spread", Subject: p.Name,
		Reason: "A new forwarding rule takes minutes to answer everywhere.",
	}, delay, p.front.arrivals...)
}

// retireRules deletes the rules that are no longer wanted, once the others answer.
func (p *planner) retireRules() {
	retiring := lists.Filter(lists.OnlyIn(p.lb.rules, p.front.rules), p.exists)
	staying := slices.Concat(p.front.rules, lists.OnlyIn(retiring, lists.Filter(retiring, p.isOurs)))
	// HTTP goes first, so that no stopping point redirects to nothing.
	slices.SortStableFunc(retiring, func(a, b refs.Ref) int { return cmp.Compare(count(p.isSecure(a)), count(p.isSecure(b))) })
	previous := map[netip.Addr]*step{}
	for _, rule := range retiring {
		if !p.isOurs(rule) {
			p.warn("%s is left behind and still takes traffic: something else made it, so safelb does not delete it.", rule.Short())
			p.riskHalfSecure(rule)
			continue
		}
		ip, address, isSecure := p.ipOf(rule), p.addressOf(rule, p.raw(rule)), p.isSecure(rule)
		removal := p.remove(rule, "The spec no longer has this frontend.").follow(p.frontendsAnswer())
		p.riskDeparture(removal, rule, staying)
		if p.front.https.IsZero() && p.last[p.front.http] != nil {
			removal.follow(p.settled(p.front.http, "HTTP must have stopped redirecting before HTTPS goes."))
		}
		if isSecure && p.HTTPS == None && len(p.front.rules) > 0 {
			continue // HTTPS goes from every address, so DNS has nowhere to move it
		}
		previous[ip] = removal.follow(previous[ip])
		if len(p.finalRulesOn(ip, address)) == 0 {
			p.front.departures = append(p.front.departures, departure{removal, ip})
		}
	}
}

// riskHalfSecure flags a new address without HTTPS beside a rule that goes on serving it.
func (p *planner) riskHalfSecure(left refs.Ref) {
	for _, s := range p.front.arrivals {
		if rule := s.Write.Resource; p.isSecure(left) && p.front.https.IsZero() && p.addressOf(rule, p.raw(rule)) != p.addressOf(left, p.raw(left)) {
			s.risk(WeakensSecurity, left.Name, "%s serves HTTPS, and clients that go to the new address will not get it.", left.Short())
		}
	}
}

// riskWeakerFrontend flags a name that moves between one of the spec's frontends and one
// that something else made, which may never have been given the same protection.
func (p *planner) riskWeakerFrontend(name string, s *step) {
	offers := func(rules []refs.Ref, view func(refs.Ref) body.Object) (https, redirect, plain bool) {
		for _, rule := range rules {
			proxy := parseLink(body.String(view(rule), "target"))
			secure, redirects := proxy.Kind == refs.TargetHTTPSProxies, redirectsToHTTPS(view(parseLink(body.String(view(proxy), "urlMap"))))
			https, redirect, plain = https || secure, redirect || !secure && redirects, plain || !secure && !redirects
		}
		return https, redirect, plain
	}
	isForeign := func(rule refs.Ref) bool { return markOf(p.observed(rule)).owner == "" }
	gone := lists.OnlyIn(p.lb.rules, p.front.rules)
	hadHTTPS, hadRedirect, _ := offers(gone, p.observed)
	hasHTTPS, _, hasPlain := offers(p.front.rules, p.view)
	if slices.ContainsFunc(p.lb.rules, isForeign) && (hadHTTPS && !hasHTTPS || hadRedirect && hasPlain) {
		s.risk(WeakensSecurity, name, "%s would move to an address without its HTTPS, or without the redirect to it.", name)
	}
}

func (p *planner) isSecure(rule refs.Ref) bool {
	return p.linked(rule, "target").Kind == refs.TargetHTTPSProxies
}

// riskDeparture flags the loss of a protocol, a usual port or IPv4.
func (p *planner) riskDeparture(removal *step, rule refs.Ref, staying []refs.Ref) {
	live := p.observed(rule)
	target, port := parseLink(body.String(live, "target")), onlyPort(body.String(live, "portRange"))
	// DNS leads to the final rules alone, so one that is left behind stands in for nothing.
	alike := lists.Filter(p.front.rules, func(r refs.Ref) bool { return p.linked(r, "target").Kind == target.Kind })
	isMain := target.Kind == refs.TargetHTTPSProxies || p.lb.https.IsZero() && p.front.https.IsZero()
	switch {
	case len(staying) == 0 || len(alike) == 0 && target.Kind == refs.TargetHTTPSProxies:
		names := p.servedNames()
		if slices.Contains(p.lb.others, target) {
			own := p.sourceOf(target)
			names = lists.Filter(own.names(), own.serves)
		}
		if len(names) == 0 && len(staying) == 0 {
			removal.risk(Outage, rule.Name, "%s would be deleted, and nothing would answer in its place.", rule.Short())
		}
		for _, name := range names {
			removal.Hazards = append(removal.Hazards, dropHazard(name))
		}
		if len(staying) > 0 {
			removal.risk(WeakensSecurity, rule.Name, "The load balancer would no longer serve HTTPS.")
		}
	case len(alike) == 0 && redirectsToHTTPS(p.observed(p.wasLinked(target, "urlMap"))):
		removal.risk(WeakensSecurity, rule.Name, "HTTP would no longer be redirected to HTTPS.")
	case len(alike) == 0:
		p.warn("Plain HTTP is served now, and will not be once %s is deleted.", rule.Short())
		if len(p.front.rules) > 0 {
			p.awaitHTTPS(removal)
		}
	case isMain && (port == 443 || port == 80) && !slices.ContainsFunc(alike, func(r refs.Ref) bool { return p.portOf(r) == port }):
		removal.risk(Outage, rule.Name, "Clients use port %d unless told otherwise, and nothing would answer there. Keep a frontend on it.", port)
	case parseIP(body.String(live, "IPAddress")).Is4() && !slices.ContainsFunc(p.finalAddresses(), func(a address) bool { return !a.isV6 }) && len(p.front.rules) > 0:
		removal.risk(Outage, rule.Name, "Clients without IPv6 would have no address left. Keep an IPv4 frontend.")
	}
}

// awaitDepartures keeps each old frontend until public DNS has left it and the TTL has passed.
func (p *planner) awaitDepartures(movedOff map[netip.Addr][]*step) {
	var probes []string
	ttl := time.Duration(0)
	if len(p.front.departures) > 0 && len(p.front.rules) > 0 {
		stillOffered := func(name string) bool { return len(p.finalSource().offers(name)) > 0 }
		for _, name := range lists.Distinct(append(lists.Filter(p.certs.before.names(), stillOffered), p.names()...)) {
			ttl, probes = max(ttl, p.ttlOf(name)), append(probes, probeOf(name))
		}
		if len(probes) == 0 {
			ttl = unknownTTL
		}
	}
	for _, d := range p.front.departures {
		after, longest := movedOff[d.ip], ttl
		for _, s := range after {
			longest = max(longest, longestTTL(s.Records.Delete))
		}
		if len(probes) > 0 {
			after = []*step{p.wait(Step{
				ID: StepID("moved " + d.ip.String()), Action: "wait for DNS to move", Subject: d.ip.String(),
				Reason: "The old frontend stays while public DNS gives its address for any name.",
			}, Wait{Until: Moved, Names: probes, Addresses: []netip.Addr{d.ip}}, after...).follow(p.frontendsAnswer())}
		}
		if longest > 0 {
			after = []*step{p.pause(Step{
				ID: StepID("expire " + d.ip.String()), Action: "let cached records expire", Subject: d.ip.String(),
				Reason: "Resolvers keep the old address for its TTL.",
			}, longest, after...).follow(p.frontendsAnswer())}
		}
		d.removal.follow(after...)
	}
}
