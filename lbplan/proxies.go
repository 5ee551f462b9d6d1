package lbplan

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A frontPlan is the front of the load balancer as it will be.
type frontPlan struct {
	urlMap refs.Ref
	routed []*step            // after which urlMap is as wanted, and its backends are ready
	moved  *routes.Difference // nil if the routes stay

	https, http  refs.Ref  // zero for a protocol that is not served
	newProxy     *decision // an HTTPS proxy that is created once it has certificates
	reconfigured bool      // the HTTPS proxy changes in more than its certificates
	plainEnds    bool      // plain HTTP stops serving, without waiting for names that have yet to come here

	groundwork []*step // what the first rules follow: changes that were planned for no traffic
	rules      []refs.Ref
	arrivals   []*step // the writes that create rules or point them at a proxy
	departures []departure
}

// planFront plans the proxies, their certificates and the forwarding rules.
func (p *planner) planFront() {
	creating := len(p.lb.rules) == 0 && p.describesBalancer()
	if !creating && len(p.lb.proxies) == 0 {
		p.planWithoutProxy()
		return
	}
	p.checkSchemes()
	https, http := p.listeners(creating)
	if len(p.problems) > 0 && !p.exists(p.front.urlMap) {
		return
	}
	if p.backends.serving == nil {
		p.front.groundwork = lists.Filter(p.steps, func(s *step) bool { return s.Write != nil && s.Write.Resource.Kind != refs.ManagedZones })
	}
	if len(p.lb.rules) == 0 {
		p.checkBackendsSuit(p.view(p.front.urlMap))
	}
	p.certs.before = p.sourceOf(p.lb.https)
	if https {
		p.planHTTPSProxy()
	}
	if p.front.newProxy != nil {
		if p.planCertificates(); !p.exists(p.front.https) {
			return
		}
	}
	if http != None {
		p.planHTTPProxy(http)
	}
	p.planFrontends(creating)
	switch {
	case !https:
		p.giveUpCertificates()
		p.disown(refs.SSLPolicies)
	case p.front.newProxy == nil && (p.Domains != nil || p.statesCertificates()):
		p.planCertificates()
	}
	p.awaitIssuance()
	// HTTP stops redirecting before any rule goes, and starts only after.
	if http == Serve {
		p.pointHTTP(p.front.urlMap).follow(p.front.routed...).follow(p.front.groundwork...)
	}
	p.retireRules()
	if http == Redirect {
		p.startRedirect()
	}
	p.disownFront()
}

// disownFront gives up the proxies and URL maps that no rule will lead to.
func (p *planner) disownFront() {
	others := lists.Filter(p.lb.others, p.hasRules)
	for _, proxy := range lists.OnlyIn(p.lb.proxies, slices.Concat(others, []refs.Ref{p.front.https, p.front.http})) {
		p.unwanted[proxy] = true
	}
	for _, other := range others {
		if slices.Contains(p.certs.twins, other) {
			if p.front.reconfigured {
				p.warn("%s serves a frontend of its own, and gets only the certificates of %s.", other.Short(), p.front.https.Name)
			}
		} else if p.last[p.front.https] != nil && p.last[other] == nil && other.Kind == refs.TargetHTTPSProxies {
			p.warn("%s serves a frontend of its own, and does not get the changes to %s.", other.Short(), p.front.https.Name)
		}
	}
	if p.HTTP != "" || p.urlMap.given() != "" {
		for _, urlMap := range lists.Filter(p.byKind[refs.URLMaps], p.isOurs) {
			p.unwanted[urlMap] = urlMap != p.front.urlMap && urlMap != p.linked(p.front.http, "urlMap")
		}
	}
}

// planWithoutProxy handles a spec that neither finds nor describes a load balancer.
func (p *planner) planWithoutProxy() {
	switch {
	case p.Certificates.Map != "" && !p.statesWiring():
		p.planCertificates()
		p.awaitIssuance()
	case len(p.Domains) > 0 || p.statesCertificates() || p.statesWiring() && (p.Frontends == nil || len(p.Frontends) > 0):
		p.problem("", "no load balancer was found: none has the mark of %q or a name that the spec gives. "+
			"Name its httpsProxy, urlMap or a forwarding rule; or, to create one, give a urlMap with domains, certificates or frontends", p.Name)
	}
}

// listeners returns whether HTTPS is served, and what HTTP does; "" keeps what it does now.
func (p *planner) listeners(creating bool) (https bool, http Listener) {
	names := func(rule func(*frontendPart) *part) bool {
		return slices.ContainsFunc(p.frontends, func(f *frontendPart) bool { return rule(f) != nil })
	}
	https = p.HTTPS != None && (p.HTTPS == Serve || creating || !p.lb.https.IsZero() || p.HTTP == Redirect ||
		p.statesCertificates() || p.httpsProxy != nil || p.sslPolicy != nil || p.SSLPolicyRef != "" ||
		names(func(f *frontendPart) *part { return f.https }))
	http = p.HTTP
	switch {
	case http != "" || !p.lb.http.IsZero():
	case !creating && p.httpProxy == nil && !names(func(f *frontendPart) *part { return f.http }):
		http = None
	case https:
		http = Redirect
	default:
		http = Serve
	}
	if live := p.linked(p.lb.http, "urlMap"); !https && (http == None || http == "" && live != p.lb.urlMap && redirectsToHTTPS(p.view(live))) {
		p.problem("http", "without HTTPS, nothing would serve requests: say http: serve")
	}
	if len(p.lb.siblings) > 0 && (p.statesWiring() || p.linked(p.lb.https, "certificateMap").IsZero() && (p.Domains != nil || p.statesCertificates())) {
		p.problem("httpsProxy", "the spec leads to the proxies %s and %s: name the one that it is about", p.lb.https.Name, p.lb.siblings[0].Name)
	}
	return https, http
}

// roleWish returns the wish for a resource that holds a role: under the spec's name for it,
// else that of its holder, else the default one.
func (p *planner) roleWish(from *part, place, current refs.Ref, path, defaultName string) wish {
	w := wish{logical: place.Named(from.given()), current: current, path: path, said: p.resolved(from)}
	if w.logical.Name == "" && !current.IsZero() {
		w.logical.Name = p.logical(current).Name
	} else if w.logical.Name == "" {
		w.logical.Name = defaultName
		if r := w.logical; p.exists(r) && !p.isOurs(r) && !p.lb.members[r] && len(p.usersOf(r)) > 0 {
			p.problem(path, "the default name %s is that of the %s which %s uses: give another name", r.Name, kinds.Of(r.Kind).Noun, p.usersOf(r)[0].Short())
		}
	}
	return w
}

func (p *planner) planHTTPSProxy() {
	w := p.roleWish(p.httpsProxy, p.scoped(refs.TargetHTTPSProxies, ""), p.lb.https, "httpsProxy", p.Name+"-https-proxy")
	w.said["urlMap"] = p.front.urlMap.Link()
	if p.statesPolicy() || p.lb.https.IsZero() {
		w.said["sslPolicy"] = p.planSSLPolicy()
		p.disown(refs.SSLPolicies)
	}
	d := p.decide(w)
	p.front.https = d.ref
	if body.As[bool](p.view(p.front.urlMap), "defaultUrlRedirect.httpsRedirect") && p.front.moved != nil {
		p.warn("The URL map redirects to HTTPS and is on an HTTPS proxy, which Google documents as not allowed.")
	}
	if !p.exists(d.ref) && d.from.IsZero() {
		p.front.newProxy = &d
		return
	}
	p.checkKeepAlive(d)
	p.realizeProxy(d)
	p.front.reconfigured = p.last[d.ref] != nil
}

// realizeProxy lets a proxy take up another URL map only once that is ready.
func (p *planner) realizeProxy(d decision) {
	before := p.linked(cmp.Or(d.from, d.ref), "urlMap")
	if before.IsZero() || before.Link() == d.want["urlMap"] {
		p.realize(d)
		return
	}
	s := p.realize(d, p.front.routed...)
	if s != nil && before == p.lb.urlMap && p.front.moved != nil && p.last[p.front.urlMap] == nil {
		s.Write.Routes = p.front.moved
		p.riskRouting(s)
	}
}

func (p *planner) checkKeepAlive(d decision) {
	longest := 600.0
	if p.lb.typ == routes.GlobalExternal {
		longest = 1200
	}
	seconds, set := d.want["httpKeepAliveTimeoutSec"].(float64)
	p.enforce(d.path, refusal{
		set && seconds != 610 && (seconds < 5 || seconds > longest), "httpKeepAliveTimeoutSec",
		"on the type " + string(p.lb.typ) + " it is from 5 to " + body.Text(longest),
	})
}
