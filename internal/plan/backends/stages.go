package backends

import (
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

const (
	stayHealthy = "The groups that stay must be healthy before others leave."
	stayInUse   = "The groups that stay must be in use everywhere before others leave."
)

// stageService changes a backend service in an order that keeps it serving:
// new groups join, they turn healthy, and only then do old ones leave.
func (p *planner) stageService(d converge.Decision, after ...*schedule.Step) {
	w := p.World
	live, want := w.Service(d.Ref), view.Service(d.Want)
	groupsLeave := len(lists.OnlyIn(w.UndrainedGroups(live), w.UndrainedGroups(want))) > 0
	groupsJoin := len(lists.OnlyIn(want.Groups(), live.Groups())) > 0
	handsOver := groupsJoin && len(shrinkingGroups(want, live)) > 0
	switch {
	case !p.World.CarriesTraffic(p.LB, d.Ref):
		if groupsLeave || live != nil && p.needsTrial(d) {
			after = append(after, p.quiet(d.Ref))
		}
		p.stageProtection(d, after...)
	case !w.CanServe(d.Ref, want) && w.CanServe(d.Ref, live):
		p.Realize(d, after...) // no order keeps it serving
	case groupsLeave && w.IsProbed(want) && !groupsJoin && !p.needsTrial(d):
		p.stageProtection(d, slices.Concat(after, p.awaitStayingGroups(d))...)
	case (groupsLeave || handsOver) && w.TypeOfGroups(want).IsProbed():
		p.swapGroups(d, after)
	default:
		p.stageProtection(d, slices.Concat(after, p.awaitGainingGroups(d))...)
	}
}

// awaitStayingGroups returns the waits before one write takes groups out of use, where none joins.
func (p *planner) awaitStayingGroups(d converge.Decision) []*schedule.Step {
	staying := view.Service(d.Want).GroupsWithCapacity()
	waits := []*schedule.Step{p.healthy(d.Ref, staying, stayHealthy)}
	// One that is drained was probed all along. Any other may have joined in an interrupted run.
	if len(lists.OnlyIn(staying, p.World.Service(d.Ref).GroupsWithCapacity())) == 0 {
		waits = append(waits, p.Settled(d.Ref, stayInUse))
	}
	return waits
}

func (p *planner) swapGroups(d converge.Decision, after []*schedule.Step) {
	want := view.Service(d.Want)
	both := withLeavingGroups(want, p.World.Service(d.Ref))
	if n := len(both.Groups()); n > maxBackends {
		p.Problem(d.Path+".backends", "old and new groups must stand side by side for a while, which makes %d, and a service holds %d: change fewer at a time", n, maxBackends)
	}
	p.stageProtection(d.With(both), after...)
	healthy := p.healthy(d.Ref, want.GroupsWithCapacity(), stayHealthy)
	settled := p.Settled(d.Ref, stayInUse)
	p.Converge(d.Ref, p.World.Service(d.Ref).WithBackendsOf(want), "The spec no longer sends traffic to some of its groups.", healthy, settled)
	if last := len(p.Weakened) - 1; last >= 0 && p.Weakened[last].Ref == d.Ref {
		p.Weakened[last] = d
	}
}

// shrinkingGroups returns the live groups that want drops, drains or scales down.
func shrinkingGroups(want, live view.Service) (groups []refs.Ref) {
	capacity := map[refs.Ref]float64{}
	for _, backend := range want.Backends() {
		capacity[backend.Group()] = backend.Capacity()
	}
	for _, backend := range live.Backends() {
		if capacity[backend.Group()] < backend.Capacity() {
			groups = append(groups, backend.Group())
		}
	}
	return groups
}

// withLeavingGroups returns want with the live groups that it would drop, drain or scale down, as they are.
func withLeavingGroups(want, live view.Service) view.Service {
	leaving := lists.Set(shrinkingGroups(want, live))
	isLeaving := func(backend view.Backend) bool { return leaving[backend.Group()] }
	return want.WithBackends(slices.Concat(lists.Filter(live.Backends(), isLeaving), slices.DeleteFunc(want.Backends(), isLeaving)))
}

// stageProtection writes a backend, but keeps any protection that it loses until the
// routes have changed, since requests that need it may still arrive.
func (p *planner) stageProtection(d converge.Decision, after ...*schedule.Step) {
	live := p.World.Config(d.Ref)
	p.hardened[d.Ref] = live != nil && len(view.ProtectionsOnlyIn(d.Want, live)) > 0
	mayGetRequests := p.LB.Serving[d.Ref] || p.LB.TakesTraffic() && p.World.Live.Rerouted(p.LB).Shown(schedule.DrainDelay) > 0
	if lost := view.ProtectionsOnlyIn(live, d.Want); len(lost) > 0 && mayGetRequests && p.Spec.URLMap != nil {
		p.Weakened = append(p.Weakened, d)
		for _, protection := range lost {
			d.Want = protection.KeptFrom(live, d.Want)
		}
	}
	p.Realize(d, after...)
}
