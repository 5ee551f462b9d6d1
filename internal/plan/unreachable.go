package plan

import (
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// avoidUnreachable checks the finished steps against the zones and regions that did not answer,
// and takes the groups there out of the waits for health. warming are the backends that are to get traffic.
func avoidUnreachable(d *converge.Draft, warming []refs.Ref) error {
	live := d.World.Live
	if len(live.Unreachable) == 0 {
		return nil
	}
	places := world.PlacesOf(live.Unreachable...)
	if d.Refused() {
		d.Problem("", "Google could not reach %s, so what is there cannot be found or checked now", places)
		return nil
	}
	d.Warn("Google could not reach %s. The plan changes nothing there, and does not wait for the health of groups there. Plan again once it answers.", places)
	for _, s := range d.Steps.All() {
		var err error
		if s.Write != nil {
			err = checkReach(d, s.Write)
		} else if s.Wait != nil && s.Wait.Until == schedule.UntilHealthy {
			err = requireReachableGroup(live, s.Wait.Resource, s.Wait.Groups)
			s.Wait.Groups = slices.DeleteFunc(slices.Clone(s.Wait.Groups), live.IsUnreachable)
		}
		if err != nil {
			return err
		}
	}
	for _, backend := range warming {
		if err := requireReachableGroup(live, backend, d.World.Service(backend).GroupsWithCapacity()); err != nil {
			return err
		}
	}
	return nil
}

func checkReach(d *converge.Draft, write *schedule.Write) error {
	const wayOut = "leave that out of the spec for now, or try again once it answers"
	w, r := d.World, write.Resource
	if w.Live.IsUnreachable(r) {
		return world.Unreachable([]refs.Ref{r}, "where the spec has %s; %s", r.Short(), wayOut)
	}
	before := w.Before.Service(r)
	for _, target := range lists.OnlyIn(w.Targets(r, write.Body), w.Targets(r, before)) {
		if w.Live.IsUnreachable(target) {
			return world.Unreachable([]refs.Ref{target}, "and %s would start to use %s there; %s", r.Short(), target.Short(), wayOut)
		}
	}
	isReachable := func(group refs.Ref) bool { return !w.Live.IsUnreachable(group) }
	if r.Kind == refs.BackendServices && w.CarriesTraffic(d.LB, r) && slices.ContainsFunc(before.GroupsWithCapacity(), isReachable) {
		return requireReachableGroup(w.Live, r, w.Service(r).GroupsWithCapacity())
	}
	return nil
}

// requireReachableGroup refuses to let a service's traffic depend only on groups that are out of sight.
func requireReachableGroup(live *world.Live, service refs.Ref, groups []refs.Ref) error {
	if unseen := lists.Filter(groups, live.IsUnreachable); len(unseen) > 0 && len(unseen) == len(groups) {
		return world.Unreachable(unseen, "and %s would serve only from there; give it a group somewhere else, or try again once it answers", service.Short())
	}
	return nil
}
