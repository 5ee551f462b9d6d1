package frontends

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// A frontend can have an HTTPS proxy of its own, such as one with mutual TLS. That proxy has the
// main one's routes. It starts with the main one's certificates too, which makes it a mirror.

// planOwnProxy returns the proxy for a frontend's HTTPS rule, whose live version may be zero.
// decided holds the proxies of the frontends before it.
func (p *planner) planOwnProxy(f *intent.Frontend, rule refs.Ref, decided map[*intent.Frontend]refs.Ref) refs.Ref {
	current := p.World.Rule(rule).Target()
	if !slices.Contains(p.LB.Secondary, current) {
		current = refs.Ref{}
	}
	switch name := p.World.Logical(current).Name; {
	case f.SharesProxyOf != nil:
		return cmp.Or(decided[f.SharesProxyOf], p.HTTPS)
	case !f.HasOwnProxy():
		if current.IsZero() || p.Resets(current, f.Path+".httpsProxy", name) {
			return p.HTTPS
		}
		return current
	case name != p.Spec.ProxyName(f) && p.Spec.IsFrontendProxy(name), p.PathOf(current) != "":
		current = refs.Ref{} // it is another frontend's
	}
	decided[f] = p.planSecondary(f, current)
	return decided[f]
}

func (p *planner) planSecondary(f *intent.Frontend, current refs.Ref) refs.Ref {
	desired := p.ForRole(f.HTTPSProxy, p.LB.Scoped(refs.TargetHTTPSProxies, ""), current, f.Path+".httpsProxy", p.Spec.ProxyName(f))
	live := cmp.Or(current, p.LB.Prefer(p.World.Versions(desired.Logical)))
	stated, main := view.Proxy(desired.Stated), p.World.Proxy(p.HTTPS)
	if urlMap := p.World.Proxy(live).URLMap(); p.World.HasRules(live) && urlMap != p.LB.URLMap && urlMap != p.routes.URLMap {
		p.Problem(desired.Path, "%s serves another load balancer, with the URL map %s: give another name", live.Short(), urlMap.Name)
	}
	stated.SetURLMap(p.routes.URLMap)
	if !p.World.HasRules(live) {
		stated.SetCertificatesOf(main)
	}
	stated.SetSSLPolicy(p.planOwnSSLPolicy(f, live))
	d := p.Decide(desired)
	p.checkKeepAlive(d)
	p.realizeProxy(d)
	p.LB.Secondary = lists.Distinct(append(p.LB.Secondary, d.Ref))
	return d.Ref
}

// planOwnSSLPolicy returns the policy of a frontend's own proxy. By default it is the main proxy's.
func (p *planner) planOwnSSLPolicy(f *intent.Frontend, proxy refs.Ref) refs.Ref {
	at, main, current := f.Path+".sslPolicy", p.World.Proxy(p.HTTPS).SSLPolicy(), p.World.Proxy(proxy).SSLPolicy()
	followsMain := proxy.IsZero() || current == main || current == p.World.Before.Proxy(p.LB.HTTPS).SSLPolicy()
	if !f.StatesSSLPolicy() {
		if followsMain || p.Resets(proxy, at, cmp.Or(current.Name, "none")) {
			return main
		}
		return current
	}
	if followsMain || p.PathOf(current) != "" {
		current = refs.Ref{}
	}
	return p.planPolicy(statedPolicy{at, f.SSLPolicy, f.SSLPolicyRef, f.ClearsSSLPolicy}, current, p.Spec.ProxyStem(f)+"-tls")
}

// awaitOwnProxy lets a rule that serves move to a new secondary proxy only once that has its certificates everywhere.
func (p *planner) awaitOwnProxy(rule, proxy refs.Ref) {
	was := p.World.Before.Rule(rule).Target()
	if was.IsZero() || was == proxy || proxy == p.HTTPS || p.World.HadRules(p.LB, proxy) {
		return
	}
	p.LastWrite(rule).Follow(p.certificatesLoaded(proxy))
}
