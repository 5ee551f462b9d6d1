package lbplan

import (
	"net/netip"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// planHTTPProxy leaves a proxy that has rules doing what it does; pointHTTP changes that later.
func (p *planner) planHTTPProxy(http Listener) {
	w := p.roleWish(p.httpProxy, p.scoped(refs.TargetHTTPProxies, ""), p.lb.http, "httpProxy", p.Name+"-http-proxy")
	switch live := p.linked(p.lb.http, "urlMap"); {
	case http == Redirect && !p.hasRules(p.lb.http) && !redirectsToHTTPS(p.view(live)):
		w.said["urlMap"] = p.redirectMap().Link()
	case live.IsZero() || live == p.lb.urlMap || http == Serve && !p.hasRules(p.lb.http):
		w.said["urlMap"] = p.front.urlMap.Link()
	}
	d := p.decide(w)
	p.checkKeepAlive(d)
	p.realizeProxy(d)
	p.front.http = d.ref
}

func (p *planner) redirectMap() refs.Ref {
	r := p.scoped(refs.URLMaps, p.Name+"-redirect")
	if p.exists(r) && (!redirectsToHTTPS(p.view(r)) || !p.mayChange(r)) {
		r.Name = deriveName(r.Name, "", "")
	}
	if !redirectsToHTTPS(p.view(r)) {
		redirect := body.Object{"httpsRedirect": true, "redirectResponseCode": "MOVED_PERMANENTLY_DEFAULT", "stripQuery": false}
		p.insert(r, body.Object{"defaultUrlRedirect": redirect}, "It redirects HTTP to HTTPS.")
	}
	return r
}

func (p *planner) startRedirect() {
	if !redirectsToHTTPS(p.view(p.linked(p.front.http, "urlMap"))) {
		s := p.pointHTTP(p.redirectMap())
		p.awaitHTTPS(s)
		p.awaitPlainFrontends(s)
	}
}

// pointHTTP gives the HTTP proxy another URL map, or returns nil if it has that one.
func (p *planner) pointHTTP(urlMap refs.Ref) *step {
	return p.converge(p.front.http, body.Apply(p.view(p.front.http), body.Object{"urlMap": urlMap.Link()}), "The spec says http: "+string(p.HTTP)+".")
}

// awaitHTTPS holds a step back until no name depends on plain HTTP.
func (p *planner) awaitHTTPS(s *step) {
	s.follow(p.frontendsAnswer())
	p.front.plainEnds = true
	wanted, ours := lists.Set(p.names()), p.ownIPs()
	for _, name := range p.names() {
		if !isUnderWildcard(name, wanted) && p.comesOnceServed(name, ours) {
			continue
		}
		served, ok := p.serves(name)
		if s.follow(served); !ok {
			s.risk(Outage, name, "%s has no certificate that can serve, so it would go down with plain HTTP. Give it one first.", name)
		}
	}
}

// comesOnceServed reports whether the spec's zones show that a name does not lead here,
// and need not until HTTPS serves it.
func (p *planner) comesOnceServed(name string, ours []netip.Addr) bool {
	zones, keeper := p.addressZones(name), p.certs.keepers[name]
	mayLeadHere := func(z *zonePlan) bool {
		answer := z.index.Resolve(name)
		return answer.Outside != "" || len(lists.OnlyIn(answer.Addresses, ours)) < len(answer.Addresses)
	}
	return len(zones) > 0 && !slices.ContainsFunc(zones, mayLeadHere) && !certset.IsWildcard(name) &&
		keeper != nil && (keeper.State != certset.Pending || !p.needsTraffic(keeper))
}

// awaitPlainFrontends holds a redirect back until the addresses that have no HTTPS are gone.
func (p *planner) awaitPlainFrontends(s *step) {
	for _, f := range p.liveFrontends() {
		willBeSecure := slices.ContainsFunc(p.finalRulesOn(f.ip, f.address), p.isSecure)
		if willBeSecure || slices.ContainsFunc(f.rules, p.speaks(protocol{kind: refs.TargetHTTPSProxies})) {
			continue
		}
		for _, rule := range f.rules {
			if p.isDeleted(rule) {
				s.follow(p.last[rule])
			} else if p.linked(rule, "target") == p.front.http {
				s.risk(Outage, rule.Name, "%s would redirect to HTTPS on %s, where nothing serves it. Give that address an HTTPS rule, or delete this one.", rule.Short(), f.ip)
			}
		}
	}
}
