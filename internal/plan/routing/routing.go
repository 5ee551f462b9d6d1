// Package routing plans the URL map.
//
// In go the spec's routes, and what the backends phase has decided. Out come at most three writes
// to the map. The first adds a warm-up route, so that Google starts to probe the backends that
// are new to it. The second routes the names that must arrive before a redirect to them starts.
// The last, once all is ready, moves the requests. Package routes checks the map, and works out
// which requests move.
//
// It provides the milestones Probed, RoutedEarly and Routed. It requires Warm, Ready, Working and
// Protected of the backends phase, and Reachable of the records phase.
package routing

import (
	"cmp"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Input is what the earlier phases have decided.
type Input struct {
	// Zones are the spec's, which tell where its domains lead now.
	Zones world.Zones
	// Trials are the copies of services that need a route, so that they are probed.
	Trials []refs.Ref
}

// Result is what this phase has decided.
type Result struct {
	// URLMap is the final one. It is zero if there is none.
	URLMap refs.Ref
	// Warming are the backends that must be shown to work before the routes change.
	Warming []refs.Ref
	// Moved says which requests move. It is nil if the routes stay.
	Moved *routes.Difference
	// Redirects are those that start.
	Redirects Redirects
	// Plain is the HTTP proxy's own map.
	Plain Plain
}

// A planner holds one run of this phase.
type planner struct {
	*converge.Draft
	Input
	Result

	domains map[string]bool
	sources map[refs.Ref]world.CertificateSource // by proxy

	cold        map[refs.Ref]bool // the warming backends that the live map does not refer to yet
	warmUpRoute *schedule.Step
	routedEarly []*schedule.Step
	routed      []*schedule.Step
}

// Plan warms the backends that are new to the URL map, and then writes the map.
func Plan(draft *converge.Draft, in Input) Result {
	p := &planner{
		Draft: draft, Input: in, Result: Result{Warming: slices.Clone(in.Trials)},
		domains: lists.Set(draft.Spec.Domains), sources: map[refs.Ref]world.CertificateSource{},
	}
	p.plan()
	schedule.Provide(p.Steps, func(m schedule.Probed) []*schedule.Step {
		if !p.cold[m.Backend] {
			return nil
		}
		return []*schedule.Step{p.warmUpRoute}
	})
	schedule.Provide(p.Steps, func(schedule.Routed) []*schedule.Step { return p.routed })
	schedule.Provide(p.Steps, func(schedule.RoutedEarly) []*schedule.Step { return p.routedEarly })
	return p.Result
}

func (p *planner) plan() {
	w, stated := p.World, p.Spec.URLMap
	from, to := p.LB.URLMap, p.LB.URLMap
	if name := stated.GivenName(); name != "" || to.IsZero() && stated != nil {
		to = p.LB.Scoped(refs.URLMaps, cmp.Or(name, p.Spec.Name))
	}
	p.URLMap = to
	p.Locate(from, "urlMap")
	p.Locate(to, "urlMap")
	statedPlain := p.statedPlain()
	hasWork := stated != nil || statedPlain != nil || p.ReplacesAnything() || len(p.Warming) > 0 || w.URLMap(from).HasWarmUp()
	if to.IsZero() || !hasWork {
		return
	}
	want, message, changes := p.wanted(from, to, p.WithOmitted(from, to, "urlMap", p.Resolved(stated)))
	if p.Refused() {
		return
	}
	ready := p.prepareBackends(want)
	plain := p.decidePlain(statedPlain)
	standbys := p.unprobedStandbys(want)
	p.writeWarmUp(from, slices.Concat(p.Warming, standbys))
	for _, backend := range standbys {
		ready = append(ready, p.Steps.StepsFor(schedule.Warm{Backend: backend})...)
	}
	for _, backend := range p.Warming {
		ready = append(ready, p.Steps.StepsFor(schedule.Ready{Backend: backend})...)
	}
	if w.Exists(from) && (changes || from != to) {
		p.Moved = p.compare(w.Before.URLMap(from).WithoutWarmUp(), want, message)
		ready = append(ready, p.awaitGainers(*p.Moved)...)
		p.findRedirects(want)
		p.routeArrivalsEarly(want, message, ready)
	}
	s := p.write(to, want, changes).Follow(ready...)
	p.routed = append(slices.Clip(ready), p.awaitTargets(s))
	p.writePlain(plain, s, ready)
	if p.Moved != nil {
		p.explain(s, *p.Moved)
	}
	if from != to && w.Exists(from) {
		if p.Discard(from); !w.IsOurs(from) { // so it is left behind, and must not keep a warm-up route
			p.write(from, w.URLMap(from).WithoutWarmUp(), false).Follow(ready...)
		}
	}
}

// wanted returns the final map, as JSON and as a message, and whether it differs from the live one.
func (p *planner) wanted(from, to refs.Ref, stated view.URLMap) (want view.URLMap, message *computepb.UrlMap, changes bool) {
	if p.Refused() {
		return nil, nil, false
	}
	live := p.World.URLMap(to).WithoutWarmUp()
	base := live
	if base == nil {
		base = view.URLMap(view.Resource(p.World.Config(from)).WithDescriptionOf(nil)).WithoutWarmUp()
	}
	if want = p.Repointed(refs.URLMaps, base); stated.HasRouting() {
		want = want.WithoutRouting()
	}
	want = p.Describe(to, to, body.Apply(want, stated))
	message = p.URLMapMessage(want)
	normal := routes.Normalize(message)
	if live != nil && proto.Equal(routes.Normalize(p.URLMapMessage(live)), normal) {
		return live, message, false
	}
	p.check(p.PathOf(to), message, stated)
	CheckBackends(p.Draft, to, want)
	if !stated.HasRouting() {
		return want, message, true
	}
	// A restated table is sent in normal form, since the API takes route rules only in order of priority.
	table, err := body.FromMessage(normal)
	if err != nil {
		p.Problem(p.PathOf(to), "%v", err)
	}
	return want.WithRoutingOf(table), message, true
}

// prepareBackends starts to warm the backends that are new to the routes. It returns the
// waits until those that serve already have any new protection.
func (p *planner) prepareBackends(want view.URLMap) (protected []*schedule.Step) {
	if !p.LB.TakesTraffic() {
		return nil
	}
	changes := !body.Equal(body.Object(want), p.World.Config(p.LB.URLMap))
	for _, backend := range want.ServingBackends() {
		if !p.LB.Serving[backend] && !p.isStandingBy(backend) {
			p.warm(backend)
		} else if changes {
			protected = append(protected, p.Steps.StepsFor(schedule.Protected{Backend: backend})...)
		}
	}
	return protected
}

func (p *planner) warm(backend refs.Ref) {
	// Asked for now, the waits stand in the plan in the order of the routes.
	p.Steps.StepsFor(schedule.Ready{Backend: backend})
	p.Warming = append(p.Warming, backend)
}

// followReplacements returns the HTTP proxy's own URL map with its replaced backends
// swapped, and warms their replacements. It returns nil if there is nothing to swap.
func (p *planner) followReplacements(urlMap refs.Ref) view.URLMap {
	staysInUse := urlMap != p.LB.URLMap && p.World.Exists(urlMap) && p.Spec.HTTP != intent.Serve && p.Spec.HTTP != intent.None
	if !staysInUse || !p.MayChange(urlMap) {
		return nil
	}
	live := p.World.Config(urlMap)
	want := p.Repointed(refs.URLMaps, live)
	if body.Equal(want, live) {
		return nil
	}
	for _, backend := range lists.OnlyIn(view.URLMap(want).ServingBackends(), view.URLMap(live).ServingBackends()) {
		if p.LB.TakesTraffic() && !p.LB.Serving[backend] && !slices.Contains(p.Warming, backend) {
			p.warm(backend)
		}
	}
	return want
}

// writeWarmUp refers to the warming backends from the live map, unless it does already.
func (p *planner) writeWarmUp(urlMap refs.Ref, warming []refs.Ref) {
	live := p.World.URLMap(urlMap)
	if p.cold = lists.Set(lists.OnlyIn(warming, live.RoutedBackends())); len(p.cold) == 0 {
		return
	}
	bare := live.WithoutWarmUp()
	warmed := bare.WithWarmUp(lists.OnlyIn(warming, bare.RoutedBackends()))
	if refusal := p.firstError(warmed); refusal != "" && p.firstError(live) == "" {
		p.Problem("urlMap", "the live map has no room for the route that warms a new backend: %s", refusal)
	}
	p.warmUpRoute = p.Write(urlMap, schedule.Update, warmed, warmed, "A backend gets health checks only once a route refers to it. "+
		"This one is for the host "+view.WarmUpHost+", and exposes none of its real paths.").ShowAction("add a warm-up route")
}

// write returns nil if the map needs no write.
func (p *planner) write(r refs.Ref, want view.URLMap, changes bool) *schedule.Step {
	switch before := p.World.URLMap(r); {
	case before == nil:
		s := p.Insert(r, want, converge.IsMissing)
		names := lists.Map(want.ServingBackends(), func(backend refs.Ref) string { return backend.Name })
		s.Write.Changes = []schedule.FieldChange{{Path: "backends", To: body.Text(names)}}
		return s
	case changes:
		return p.UsableAfter(r, p.Write(r, schedule.Update, want, want, "The routes differ from the spec's, or lead to a backend that is replaced."))
	case before.HasWarmUp():
		return p.Write(r, schedule.Update, want, want, "The warm-up is over.").ShowAction("remove the warm-up route")
	}
	return nil
}

// compare says which requests move from one map to another. It names the rules of after as they stand in stated.
func (p *planner) compare(before, after view.URLMap, stated *computepb.UrlMap) *routes.Difference {
	return new(world.DiffRoutes(before, after, stated, p.LB.Type))
}

// explain shows which requests move. s is nil if no write to the map moves them.
func (p *planner) explain(s *schedule.Step, difference routes.Difference) {
	p.Moved = &difference
	if s != nil {
		s.Write.Routes = p.Moved
	}
}
