package backends

import (
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Having some traffic does not show that a backend works. So whatever is to get more is looked
// at first. Each such wait ends at its first look if all is well.

// working returns the waits until a backend, as it will be, is shown to work.
func (p *planner) working(backend refs.Ref) []*schedule.Step {
	service := p.World.Service(backend)
	groups := p.World.UndrainedGroups(service)
	var settled *schedule.Step
	if !p.LB.Serving[backend] && p.LastWrite(backend) == nil { // so an earlier change to it was made for no traffic
		settled = p.Settling(backend, "Its last change must be in force before it takes traffic.")
	}
	if !p.World.IsProbed(service) {
		return append(p.groupsReady(groups), settled)
	}
	return []*schedule.Step{settled, p.healthyNow("healthy for more requests", backend, groups, "It must be healthy before it takes more traffic.")}
}

// awaitGainingGroups returns the waits before a write that gives some groups of a serving service more of its traffic.
func (p *planner) awaitGainingGroups(d converge.Decision) []*schedule.Step {
	live, want := p.World.Service(d.Ref), view.Service(d.Want)
	before, after := p.sharesOf(live), p.sharesOf(want)
	const rounding = 1e-6
	gaining := lists.Filter(want.Groups(), func(group refs.Ref) bool { return after[group] > before[group]+rounding })
	switch {
	case !p.World.IsProbed(want):
		return p.groupsReady(gaining)
	case p.needsTrial(d):
		return nil // health under the old settings says nothing, and the new ones may mend it
	}
	// One that joins cannot be probed yet, and Google sends it nothing until it is healthy.
	probed := lists.Filter(gaining, func(group refs.Ref) bool { return slices.Contains(live.Groups(), group) })
	return []*schedule.Step{p.healthyNow("healthy for more capacity", d.Ref, probed, "Its groups must be healthy before they take more of its traffic.")}
}

// sharesOf returns each group's part of a service's capacity, going by capacityScaler.
func (p *planner) sharesOf(service view.Service) map[refs.Ref]float64 {
	shares, total := map[refs.Ref]float64{}, 0.0
	for _, backend := range service.Backends() {
		capacity := 1.0
		if p.World.IsScalable(backend.Group()) {
			capacity = backend.Capacity()
		}
		if capacity > 0 {
			shares[backend.Group()], total = capacity, total+capacity
		}
	}
	for group := range shares {
		shares[group] /= total
	}
	return shares
}

// healthyNow returns a wait for those of a service's groups that have anything to probe, or nil if none has.
func (p *planner) healthyNow(verb string, service refs.Ref, groups []refs.Ref, reason string) *schedule.Step {
	groups = lists.Filter(groups, func(group refs.Ref) bool { return !p.World.Group(group).IsEmpty() })
	if len(groups) == 0 {
		return nil
	}
	return p.awaitHealth(verb, service, groups, reason)
}

// groupsReady returns a wait for each serverless or Private Service Connect group, as no health check covers those.
func (p *planner) groupsReady(groups []refs.Ref) (waits []*schedule.Step) {
	live := p.World.Live
	for _, group := range groups {
		t := p.World.TypeOfGroup(group)
		cannotBeRead := live.IsUnreachable(group) || slices.Contains(live.Denied, p.World.CloudRunServiceOf(group))
		if t != view.ServerlessGroups && t != view.PSCGroups || cannotBeRead {
			continue
		}
		label := schedule.Label{
			ID: p.Steps.ID("ready", group), Action: "wait until ready", Subject: group.Name,
			Reason: "No health check covers this kind of group, so the service behind it is checked instead.",
		}
		waits = append(waits, p.Steps.Wait(label, schedule.Wait{Until: schedule.UntilReady, Resource: group}, p.Usable(group)))
	}
	return waits
}
