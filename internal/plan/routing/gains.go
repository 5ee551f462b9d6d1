package routing

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// isStandingBy reports whether the live map refers to a backend, if only at weight 0, and the plan leaves it as it is.
// It is then warm. If Google probes it, its health shows that. Any other was warmed before the map came to refer to it.
func (p *planner) isStandingBy(backend refs.Ref) bool {
	isWritten := func(r refs.Ref) bool { return p.LastWrite(r) != nil }
	return p.live(p.LB.URLMap).routed()[backend] && !slices.ContainsFunc(append(p.World.TargetsOf(backend), backend), isWritten)
}

// unprobedStandbys returns the backends that the routes start to refer to at weight 0, and that have no health to show that they are warm.
func (p *planner) unprobedStandbys(want *table) []refs.Ref {
	if !p.LB.TakesTraffic() {
		return nil
	}
	return lists.Filter(lists.OnlyIn(want.RoutedBackends(), want.serving()), func(backend refs.Ref) bool {
		return !p.World.IsProbed(p.World.Service(backend)) && !p.live(p.LB.URLMap).routed()[backend]
	})
}

// awaitGainers returns the waits until each backend that is warm, and is to get more traffic, is shown to work.
func (p *planner) awaitGainers(gainers []refs.Ref) (waits []*schedule.Step) {
	for _, backend := range lists.Distinct(gainers) {
		if p.LB.Serving[backend] || p.LB.TakesTraffic() && p.isStandingBy(backend) {
			p.Warming = append(p.Warming, backend)
			waits = append(waits, p.Steps.StepsFor(schedule.Working{Backend: backend}, schedule.Protected{Backend: backend, Gains: true})...)
		}
	}
	return waits
}

// gainers returns the backends whose share of some class of request rises, or may.
func (p *planner) gainers(moved routes.Difference) (found []refs.Ref) {
	for _, change := range moved.Changes {
		if p.hasVisitors(change.Hosts) {
			found = append(found, rising(change.Before.Targets, change.After.Targets)...)
		}
	}
	for _, class := range moved.Undecided {
		if !p.hasVisitors(class.Hosts) {
			continue
		}
		before := lists.Map(class.Before, view.ParseLink)
		for _, backend := range lists.Map(class.After, view.ParseLink) {
			// A mere doubt must not hold back a failover from a place that is down.
			isOutOfSight := slices.ContainsFunc(p.World.Service(backend).Groups(), p.World.Live.IsUnreachable)
			if !slices.Contains(before, backend) || len(before) > 1 && !isOutOfSight {
				found = append(found, backend)
			}
		}
	}
	return lists.Distinct(found)
}

// gainersByRedirect returns the backends that take over requests because those start to be redirected to another of the map's names.
func (p *planner) gainersByRedirect(moved routes.Difference, final *table) (found []refs.Ref) {
	for _, change := range moved.Changes {
		if change.After.RedirectCode != 0 && change.After.URL != change.Before.URL && p.hasVisitors(change.Hosts) {
			found = append(found, rising(change.Before.Targets, p.landing(final, change.After).Targets)...)
		}
	}
	return found
}

// landing follows redirects for as long as they lead to the map's own names.
func (p *planner) landing(t *table, result routes.Result) routes.Result {
	for seen := map[string]bool{}; result.RedirectCode != 0; result = t.follow(result.URL) {
		host := view.RedirectHost(result.URL)
		if seen[host] || !p.isOwnName(host) {
			break
		}
		seen[host] = true
	}
	return result
}

// rising returns the backends that get a larger part of some requests than before.
func rising(before, after []routes.Target) []refs.Ref {
	return lists.Filter(world.BackendsOf(after), func(backend refs.Ref) bool { return world.ShareOf(after, backend) > world.ShareOf(before, backend) })
}
