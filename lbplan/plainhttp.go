package lbplan

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// planHTTPProxy leaves a proxy that has rules doing what it does; switchHTTP changes that later.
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

// switchHTTP starts to redirect only once HTTPS serves every name.
func (p *planner) switchHTTP(http Listener) {
	live := p.linked(p.front.http, "urlMap")
	point := func(to refs.Ref) *step {
		return p.converge(p.front.http, body.Apply(p.view(p.front.http), body.Object{"urlMap": to.Link()}), "The spec says http: "+string(http)+".")
	}
	switch redirects := redirectsToHTTPS(p.view(live)); {
	case http == Redirect && !redirects:
		p.awaitHTTPS(point(p.redirectMap()))
	case http == Serve:
		point(p.front.urlMap).follow(p.front.routed...).follow(p.front.groundwork...)
	}
}

// awaitHTTPS holds a step back until no name depends on plain HTTP.
func (p *planner) awaitHTTPS(s *step) {
	s.follow(p.frontendsAnswer())
	for _, name := range p.names() {
		served, ok := p.serves(name)
		if s.follow(served); !ok {
			s.risk(Outage, name, "%s has no certificate that can serve, so it would go down with plain HTTP. Give it one first.", name)
		}
	}
}
