package routing

import (
	"slices"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// No wait protects what is down already. So cold backends get their requests at once,
// if all of those come from backends that are down. Any other request that is to reach
// them, such as by a change of the HTTP proxy, still waits until they are ready.

// isRescue reports whether that holds, and notes the services of which it must be known.
func (p *planner) isRescue(cold []refs.Ref, moved routes.Difference) bool {
	sources, areKnown := sourcesOf(cold, moved)
	// A redirect to one of its names brings the map requests that are answered now.
	if !areKnown || len(sources) == 0 || slices.ContainsFunc(p.Redirects.targets, p.isOwnName) {
		return false
	}
	before := p.World.AsObserved()
	withEndpoints := lists.Filter(sources, func(r refs.Ref) bool { return before.CanServe(r, before.Service(r)) })
	if slices.ContainsFunc(withEndpoints, func(r refs.Ref) bool { return !before.IsProbed(before.Service(r)) }) {
		return false
	}
	if slices.ContainsFunc(withEndpoints, func(r refs.Ref) bool { return !schedule.IsDown(p.World, p.LB, r) }) {
		p.MayBeDown = withEndpoints
		return false
	}
	p.Down = withEndpoints
	p.Note("Requests leave %s at once, with no warm-up of their new backend, since no endpoint answers them now.", human.Some(lists.Map(sources, refs.Ref.Short)))
	return true
}

// sourcesOf returns the backends that have the requests which some others are to get.
// It reports false if some of those are redirected now, or if one of the others gets none that move.
func sourcesOf(gainers []refs.Ref, moved routes.Difference) (sources []refs.Ref, areKnown bool) {
	var gaining []refs.Ref
	areKnown = true
	consider := func(before, after []refs.Ref, isExact bool) {
		if gains := lists.Filter(after, func(r refs.Ref) bool { return slices.Contains(gainers, r) }); len(gains) > 0 {
			sources, gaining, areKnown = append(sources, before...), append(gaining, gains...), areKnown && isExact && len(before) > 0
		}
	}
	for _, change := range moved.Changes {
		consider(world.BackendsOf(change.Before.Targets), world.BackendsOf(change.After.Targets), true)
	}
	for _, class := range moved.Undecided {
		consider(nil, lists.Map(class.After, view.ParseLink), false)
	}
	return lists.Distinct(sources), areKnown && len(lists.OnlyIn(gainers, gaining)) == 0
}

// awaitRescuers returns what must still come before cold backends get requests: their protection, and
// proof that what they lead to exists. The waits for their health follow the write, since only then are they probed.
func (p *planner) awaitRescuers(cold []refs.Ref) (before, after []*schedule.Step) {
	for _, backend := range cold {
		for _, wait := range p.Steps.StepsFor(schedule.Working{Backend: backend}, schedule.Protected{Backend: backend, Gains: true}) {
			if wait != nil && wait.Wait != nil && wait.Wait.Until == schedule.UntilHealthy {
				after = append(after, wait)
			} else {
				before = append(before, wait)
			}
		}
	}
	return before, after
}

// rescuersWarm returns the waits until every front end knows the backends that had no warm-up.
func (p *planner) rescuersWarm() (waits []*schedule.Step) {
	for _, backend := range p.rescuers {
		waits = append(waits, p.Steps.StepsFor(schedule.Warm{Backend: backend})...)
	}
	return waits
}
