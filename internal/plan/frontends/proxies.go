package frontends

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// The keep-alive timeout, in seconds.
const (
	defaultKeepAlive       = 610
	leastKeepAlive         = 5
	longestKeepAlive       = 600
	longestGlobalKeepAlive = 1200
)

func (p *planner) planHTTPSProxy() {
	desired := p.ForRole(p.Spec.HTTPSProxy, p.LB.Scoped(refs.TargetHTTPSProxies, ""), p.LB.HTTPS, "httpsProxy", p.Spec.Name+naming.HTTPSProxySuffix)
	stated := view.Proxy(desired.Stated)
	stated.SetURLMap(p.routes.URLMap)
	if p.Spec.StatesSSLPolicy() || p.LB.HTTPS.IsZero() {
		stated.SetSSLPolicy(p.planSSLPolicy())
		p.DiscardUndecided(refs.SSLPolicies)
	}
	d := p.Decide(desired)
	p.HTTPS = d.Ref
	if isNews := p.routes.Moved != nil || p.LB.HTTPS.IsZero(); isNews && p.World.URLMap(p.routes.URLMap).HasHTTPSRedirect() {
		p.Warn("The URL map redirects to HTTPS and is on an HTTPS proxy, which Google documents as not allowed.")
	}
	p.checkKeepAlive(d)
	if inheritsNothing := !p.World.Exists(d.Ref) && d.From.IsZero(); inheritsNothing {
		p.NewProxy = &d
		return
	}
	p.realizeProxy(d)
	p.reconfigured = p.LastWrite(d.Ref) != nil
}

// planHTTPProxy leaves a proxy that has rules doing what it does. [Retire] changes that later.
func (p *planner) planHTTPProxy() {
	desired := p.ForRole(p.Spec.HTTPProxy, p.LB.Scoped(refs.TargetHTTPProxies, ""), p.LB.HTTP, "httpProxy", p.Spec.Name+naming.HTTPProxySuffix)
	stated, live, isIdle := view.Proxy(desired.Stated), p.World.Proxy(p.LB.HTTP).URLMap(), !p.World.HasRules(p.LB.HTTP)
	switch {
	case isIdle && !p.routes.Plain.URLMap.IsZero():
		stated.SetURLMap(p.routes.Plain.URLMap)
	case isIdle && p.http == intent.Redirect && !p.World.URLMap(live).RedirectsToHTTPS():
		stated.SetURLMap(p.redirectMap())
	case isIdle && p.http == intent.Serve, live.IsZero(), live == p.LB.URLMap:
		stated.SetURLMap(p.routes.URLMap)
	}
	d := p.Decide(desired)
	p.checkKeepAlive(d)
	p.realizeProxy(d)
	p.HTTP = d.Ref
}

// redirectMap returns the URL map that redirects to HTTPS, and creates it if need be.
func (p *planner) redirectMap() refs.Ref {
	r := p.LB.Scoped(refs.URLMaps, p.Spec.Name+"-redirect")
	if isUsable := p.World.URLMap(r).RedirectsToHTTPS() && p.MayChange(r); p.World.Exists(r) && !isUsable {
		r.Name = naming.Derive(r.Name, "", "")
	}
	if !p.World.URLMap(r).RedirectsToHTTPS() {
		p.Insert(r, view.NewHTTPSRedirect(), "It redirects HTTP to HTTPS.")
	}
	return r
}

// realizeProxy lets a proxy take up another URL map only once that is ready.
func (p *planner) realizeProxy(d converge.Decision) {
	before := p.World.Proxy(cmp.Or(d.From, d.Ref)).URLMap()
	if before.IsZero() || before == view.Proxy(d.Want).URLMap() {
		p.Realize(d)
		return
	}
	s := p.Realize(d, p.Steps.StepsFor(schedule.Routed{})...)
	// If the new map needs no write, this is the one that moves the requests.
	if s != nil && before == p.LB.URLMap && p.routes.Moved != nil && p.LastWrite(p.routes.URLMap) == nil {
		s.Write.Routes = p.routes.Moved
	}
}

// certificatesLoaded returns a wait until a new HTTPS proxy can take over from one that serves.
func (p *planner) certificatesLoaded(proxy refs.Ref) *schedule.Step {
	return p.Steps.Pause(schedule.Label{
		ID: p.Steps.ID("load", proxy), Action: "let certificates spread", Subject: proxy.Name,
		Reason: "A new proxy takes this long to serve its certificates everywhere.",
	}, schedule.CertificateDelay, p.Usable(proxy)).Since(p.World.Live.Changed(proxy))
}

func (p *planner) checkKeepAlive(d converge.Decision) {
	longest := longestKeepAlive
	if p.LB.Type == routes.GlobalExternal {
		longest = longestGlobalKeepAlive
	}
	if seconds, stated := view.Proxy(d.Want).KeepAlive(); stated && seconds != defaultKeepAlive && (seconds < leastKeepAlive || seconds > float64(longest)) {
		p.Problem(report.Field(d.Path, view.ProxyKeepAliveField), "on the type %s it is from %d to %d", p.LB.Type, leastKeepAlive, longest)
	}
}

// discardUnused gives up the proxies and URL maps that no rule will lead to.
func (p *planner) discardUnused(mirrors []refs.Ref) {
	secondary := lists.Filter(p.LB.Secondary, p.World.HasRules)
	for _, proxy := range lists.OnlyIn(p.LB.Proxies, slices.Concat(secondary, []refs.Ref{p.HTTPS, p.HTTP})) {
		p.Discard(proxy)
	}
	for _, proxy := range secondary {
		isLeftOut := proxy.Kind == refs.TargetHTTPSProxies && p.LastWrite(p.HTTPS) != nil && p.LastWrite(proxy) == nil
		switch isMirror := slices.Contains(mirrors, proxy); {
		case p.PathOf(proxy) != "": // the spec describes it
		case isMirror && p.reconfigured:
			p.Warn("%s serves a frontend of its own, and gets only the certificates of %s.", proxy.Short(), p.HTTPS.Name)
		case !isMirror && isLeftOut:
			p.Warn("%s serves a frontend of its own, and does not get the changes to %s.", proxy.Short(), p.HTTPS.Name)
		}
	}
	if p.Spec.HTTP == "" && p.Spec.HTTPURLMap == nil && p.Spec.URLMap.GivenName() == "" {
		return
	}
	for _, urlMap := range p.World.Ours(refs.URLMaps) {
		if urlMap == p.routes.URLMap || urlMap == p.World.Proxy(p.HTTP).URLMap() {
			p.Retain(urlMap)
		} else {
			p.Discard(urlMap)
		}
	}
}
