package routing

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// The HTTP proxy may have a URL map of its own: the redirect to HTTPS, or the spec's httpUrlMap.

const plainPath = "httpUrlMap"

// Plain is the spec's httpUrlMap, as decided. It is zero if the spec has none.
type Plain struct {
	URLMap refs.Ref
	// Ready are the steps after which the map may take requests.
	Ready []*schedule.Step
	// WarmUpEnd, if set, removes the warm-up route of its backends, and must wait until it takes requests.
	WarmUpEnd *schedule.Step
}

// A plainChange is what the HTTP proxy's own map is to be.
type plainChange struct {
	urlMap  refs.Ref
	want    view.URLMap
	changes bool
	warms   bool
	moved   *routes.Difference
}

// statedPlain returns what the spec says of the HTTP proxy's own map, or nil. A redirect that
// has come to do more than send requests to HTTPS is a setting that the spec leaves out.
func (p *planner) statedPlain() view.URLMap {
	if p.Spec.HTTPURLMap != nil {
		return p.Resolved(p.Spec.HTTPURLMap)
	}
	r := p.World.Proxy(p.LB.HTTP).URLMap()
	live, usual := p.World.URLMap(r), view.NewHTTPSRedirect()
	if p.Spec.HTTP != intent.Redirect || r == p.LB.URLMap || !live.RedirectsToHTTPS() {
		return nil
	}
	routing := live.RoutingAndActions()
	if p.routeAlike(routing, usual) || !p.Resets(r, plainPath, routing) {
		p.KeepsRest(r, usual)
		return nil
	}
	return usual
}

// decidePlain picks the HTTP proxy's own map and its content, and warms the backends that are new to it.
func (p *planner) decidePlain(stated view.URLMap) plainChange {
	current := p.World.Proxy(p.LB.HTTP).URLMap()
	if stated == nil {
		return p.followReplacements(current)
	}
	c := plainChange{urlMap: current}
	if p.Spec.HTTPURLMap != nil {
		if c.urlMap = p.placeOfPlain(current); c.urlMap == p.URLMap || c.urlMap == p.LB.URLMap {
			p.Problem(plainPath+".name", "%s is the load balancer's main URL map: give another name, or say http: serve", c.urlMap.Name)
			return plainChange{}
		}
		p.Plain.URLMap = c.urlMap
	}
	p.Locate(c.urlMap, plainPath)
	want, changes := p.wanted(c.urlMap, c.urlMap, p.WithOmitted(c.urlMap, c.urlMap, plainPath, stated))
	if p.Refused() {
		return plainChange{}
	}
	c.want, c.changes = want.URLMap, changes
	if p.World.HasRules(p.LB.HTTP) && (changes || c.urlMap != current) {
		c.moved = p.compare(p.live(current), want)
	}
	c.warms = p.warmIdle(want.serving())
	return c
}

// followReplacements swaps the replaced backends of an HTTP proxy's own URL map that the spec
// leaves out, and warms their replacements.
func (p *planner) followReplacements(urlMap refs.Ref) plainChange {
	staysInUse := urlMap != p.LB.URLMap && p.World.Exists(urlMap) && p.Spec.HTTP != intent.Serve && p.Spec.HTTP != intent.None
	if !staysInUse || !p.MayChange(urlMap) {
		return plainChange{}
	}
	live := p.World.Config(urlMap)
	want := p.Repointed(refs.URLMaps, live)
	if body.Equal(want, live) {
		return plainChange{}
	}
	warms := p.warmIdle(lists.OnlyIn(view.URLMap(want).ServingBackends(), view.URLMap(live).ServingBackends()))
	return plainChange{urlMap: urlMap, want: want, changes: true, warms: warms}
}

// warmIdle warms those of some backends that get no requests and are not being warmed, and reports whether there are any.
func (p *planner) warmIdle(backends []refs.Ref) (warmsAny bool) {
	for _, backend := range backends {
		if p.LB.TakesTraffic() && !p.LB.Serving[backend] && !slices.Contains(p.Warming, backend) {
			p.warm(backend)
			warmsAny = true
		}
	}
	return warmsAny
}

func (p *planner) placeOfPlain(current refs.Ref) refs.Ref {
	name := p.Spec.HTTPURLMap.Name
	if name == "" && current != p.LB.URLMap && !p.World.IsDefaultRedirect(current) {
		name = current.Name
	}
	return p.LB.Scoped(refs.URLMaps, cmp.Or(name, p.Spec.Name+"-http"))
}

// writePlain writes the HTTP proxy's own map. main is the last write to the main one, if any.
func (p *planner) writePlain(c plainChange, main *schedule.Step, ready []*schedule.Step) {
	if c.want == nil {
		return
	}
	if c.moved != nil {
		ready = slices.Concat(ready, p.awaitGainers(p.gainers(*c.moved)))
	}
	s := p.write(c.urlMap, c.want, c.changes).Follow(ready...)
	if p.World.HasRules(p.LB.HTTP) {
		ready = append(slices.Clip(ready), p.earlierRoutesGone(p.World.Proxy(p.LB.HTTP).URLMap(), c.urlMap))
	}
	// A backend that no map refers to goes cold again, so its warm-up route stays until HTTP requests reach it.
	switch p.Plain.Ready = ready; {
	case c.warms && p.Plain.URLMap.IsZero():
		main.Follow(s)
	case c.warms:
		p.Plain.WarmUpEnd = main
	}
	if s == nil || c.moved == nil {
		return
	}
	s.Write.Routes = c.moved
	for _, target := range lists.OnlyIn(redirectHosts(c.want), redirectHosts(p.World.Before.URLMapOf(p.LB.HTTP))) {
		s.Require(schedule.Reachable{Name: target})
	}
}
