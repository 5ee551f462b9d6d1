// Package routing plans the URL map.
//
// In go the spec's routes, and what the backends phase has decided. Out come at most three writes
// to the map. The first adds a warm-up route, so that Google starts to probe the backends that
// are new to it. The second routes the names that must arrive before a redirect to them starts.
// The last, once all is ready, moves the requests. Package routes checks the map, and works out
// which requests move.
//
// Other specs may own hosts of the map. Each write changes only this spec's share of it.
//
// It provides the milestones Probed, RoutedEarly and Routed. It requires Warm, Ready, Working and
// Protected of the backends phase, and Reachable of the records phase.
package routing

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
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
	// Down are the services that the plan counts on being down. It would be shorter if those of MayBeDown were.
	Down, MayBeDown []refs.Ref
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
	tables  map[refs.Ref]*table                  // see live

	cold        map[refs.Ref]bool // the warming backends that the live map does not refer to yet
	warmUpRoute *schedule.Step
	rescuers    []refs.Ref // the cold backends that get requests with no warm-up
	finalWrite  *schedule.Step
	routedEarly []*schedule.Step
	routed      []*schedule.Step
}

func newPlanner(draft *converge.Draft, in Input) *planner {
	return &planner{
		Draft: draft, Input: in, Result: Result{Warming: slices.Clone(in.Trials)},
		domains: lists.Set(draft.Spec.Domains), sources: map[refs.Ref]world.CertificateSource{}, tables: map[refs.Ref]*table{},
	}
}

// Plan warms the backends that are new to the URL map, and then writes the map.
func Plan(draft *converge.Draft, in Input) Result {
	p := newPlanner(draft, in)
	p.plan()
	schedule.Provide(p.Steps, func(m schedule.Probed) []*schedule.Step {
		switch {
		case p.cold[m.Backend]:
			return []*schedule.Step{p.warmUpRoute}
		case slices.Contains(p.rescuers, m.Backend):
			return []*schedule.Step{p.finalWrite}
		}
		return nil
	})
	schedule.Provide(p.Steps, func(schedule.Routed) []*schedule.Step { return slices.Concat(p.routed, p.rescuersWarm()) })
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
	hasWork := stated != nil || statedPlain != nil || p.ReplacesAnything() || len(p.Warming) > 0 || p.hasOwnPart(from)
	resolved := view.URLMap(p.Resolved(stated))
	if !hasWork || !p.checkPlace(from, to, resolved) || p.Refused() {
		return
	}
	p.warnOfCopies(w.URLMap(from).Marked())
	want, changes := p.wanted(from, to, p.WithOmitted(from, to, "urlMap", resolved))
	if p.Refused() {
		return
	}
	if w.Exists(from) && (changes || from != to) {
		p.Moved = p.compare(p.live(from), want)
		p.findRedirects(want.URLMap)
	}
	cold := p.coldBackends(want)
	var ready, confirmations []*schedule.Step
	if p.Moved != nil && from == to && len(p.Trials) == 0 && p.isRescue(cold, *p.Moved) {
		p.rescuers = cold
		ready, confirmations = p.awaitRescuers(cold)
	} else {
		for _, backend := range cold {
			p.warm(backend)
		}
	}
	ready = append(ready, p.awaitProtection(want, cold, changes || from != to || p.hasOwnWarmUp(from))...)
	plain := p.decidePlain(statedPlain)
	p.rescuers = lists.OnlyIn(p.rescuers, p.Warming) // plain HTTP may need one to be warmed after all
	standbys := p.unprobedStandbys(want)
	p.writeWarmUp(from, lists.Distinct(slices.Concat(p.Warming, standbys)))
	for _, backend := range standbys {
		ready = append(ready, p.Steps.StepsFor(schedule.Warm{Backend: backend})...)
	}
	for _, backend := range p.Warming {
		ready = append(ready, p.Steps.StepsFor(schedule.Ready{Backend: backend})...)
	}
	if p.Moved != nil {
		ready = append(ready, p.awaitGainers(append(p.gainers(*p.Moved), p.gainersByRedirect(*p.Moved, want)...))...)
		ready = append(ready, p.prepareTargets(want, ready))
	}
	s := p.write(to, want.URLMap, changes).Follow(ready...)
	for _, wait := range confirmations {
		wait.Follow(s)
	}
	p.finalWrite, p.routed = s, slices.Concat(ready, confirmations, []*schedule.Step{p.awaitTargets(s)})
	if p.LB.TakesTraffic() {
		p.routed = append(p.routed, p.earlierRoutesGone(from, to))
	}
	p.writePlain(plain, s, ready)
	if s != nil {
		s.Write.Routes = p.Moved
	}
	if from != to && w.Exists(from) {
		if p.Discard(from); !w.IsOurs(from) { // so it is left behind, and must not keep a warm-up route
			p.write(from, w.URLMap(from).WithoutWarmUp(), false).Follow(ready...)
		}
	}
}

// earlierRoutesGone returns a wait until requests can move from one map to another that exists already, or nil.
// An interrupted run of another spec may have left that with other routes.
func (p *planner) earlierRoutesGone(from, to refs.Ref) *schedule.Step {
	if from == to || !p.World.IsLive(to) {
		return nil
	}
	return p.Settling(to, "Some front ends would serve the map's earlier routes until then.")
}

// wanted returns the final map without warm-up routes, and whether it differs from the live one.
func (p *planner) wanted(from, to refs.Ref, stated view.URLMap) (want *table, changes bool) {
	live := p.live(to)
	current := live.URLMap
	if current == nil {
		current = view.URLMap(view.Resource(p.World.Config(from)).WithDescriptionOf(nil)).WithoutWarmUp()
	}
	base, own, others := current.Base(), p.ownHosts(to, current), p.Spec.OwnHosts().Others(current.Marked())
	if stated.HasRouting() {
		base = base.WithoutRouting()
	}
	if !p.ownsOnlyHosts(to) {
		base = p.Repointed(refs.URLMaps, base)
	}
	base = p.Describe(to, to, body.Apply(base, stated))
	if p.checkClaims(to, base, own, others); p.Refused() {
		return nil, false
	}
	want = p.newTable(base.Plus(own, others))
	if live.URLMap != nil && proto.Equal(live.normal(), want.normal()) {
		want.URLMap = live.URLMap
		return want, false
	}
	p.check(to, want, stated)
	CheckBackends(p.Draft, to, base.Plus(own))
	// What is restated is sent in normal form, since the API takes route rules only in order of priority.
	if stated.HasRouting() {
		restated := want
		if own.HasEntries() || others.HasEntries() {
			restated = p.newTable(base)
		}
		base = base.WithRoutingOf(p.normalJSON(restated))
	}
	if p.Spec.Hosts != nil {
		own = p.normalJSON(p.newTable(own))
	}
	want.URLMap = base.Plus(own, others)
	return want, true
}

func (p *planner) normalJSON(t *table) view.URLMap {
	normal, err := body.FromMessage(t.normal())
	if err != nil {
		p.Problem("urlMap", "%v", err)
	}
	return normal
}

// coldBackends returns those that are to get requests, and that the routes do not refer to yet.
func (p *planner) coldBackends(want *table) []refs.Ref {
	return lists.Filter(want.serving(), func(backend refs.Ref) bool {
		return p.LB.TakesTraffic() && !p.LB.Serving[backend] && !p.isStandingBy(backend)
	})
}

// awaitProtection returns the waits until the backends that serve already have any new protection.
func (p *planner) awaitProtection(want *table, cold []refs.Ref, changes bool) (protected []*schedule.Step) {
	if !p.LB.TakesTraffic() || !changes {
		return nil
	}
	for _, backend := range lists.OnlyIn(want.serving(), cold) {
		protected = append(protected, p.Steps.StepsFor(schedule.Protected{Backend: backend})...)
	}
	return protected
}

func (p *planner) warm(backend refs.Ref) {
	// Asked for now, the waits stand in the plan in the order of the routes.
	p.Steps.StepsFor(schedule.Ready{Backend: backend})
	p.Warming = append(p.Warming, backend)
}

// writeWarmUp refers to the warming backends from the live map, unless it does already.
func (p *planner) writeWarmUp(urlMap refs.Ref, warming []refs.Ref) {
	if len(warming) == 0 {
		return
	}
	live, share := p.World.URLMap(urlMap), p.shareOf(urlMap)
	bare := p.live(urlMap)
	unrouted := lists.Filter(warming, func(backend refs.Ref) bool { return !bare.routed()[backend] })
	// Another spec's warm-up route does not count, since it may go at any time.
	if p.cold = lists.Set(lists.OnlyIn(unrouted, share.Of(live).RoutedBackends())); len(p.cold) == 0 {
		return
	}
	warmed := bare.WithWarmUp(p.Spec.Name, unrouted)
	if refusal := p.firstError(share.Apply(live, warmed)); refusal != "" && p.firstError(live) == "" {
		p.Problem("urlMap", "the live map has no room for the route that warms a new backend: %s", refusal)
	}
	p.warmUpRoute = p.update(urlMap, warmed, "A backend gets health checks only once a route refers to it. "+
		"This one is for the host "+view.WarmUpHost(p.Spec.Name)+", and exposes none of its real paths.").ShowAction("add a warm-up route")
}

// write returns nil if the map needs no write.
func (p *planner) write(r refs.Ref, want view.URLMap, changes bool) *schedule.Step {
	switch before := p.World.URLMap(r); {
	case before == nil:
		s := p.Insert(r, want, converge.IsMissing)
		names := lists.Map(want.ServingBackends(), func(backend refs.Ref) string { return backend.Name })
		s.Write.Changes = []schedule.FieldChange{{Path: "backends", To: body.Text(names)}}
		return s
	case changes && p.ownsOnlyHosts(r):
		return p.UsableAfter(r, p.update(r, want, "Only this spec's hosts change."))
	case changes:
		return p.UsableAfter(r, p.update(r, want, converge.AsSpecSays))
	case p.hasOwnWarmUp(r):
		return p.update(r, want, "The warm-up is over.").ShowAction("remove the warm-up route")
	}
	return nil
}
