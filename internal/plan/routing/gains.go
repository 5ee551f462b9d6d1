package routing

import (
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/certset"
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
	isRouted := slices.Contains(p.World.Before.URLMap(p.LB.URLMap).WithoutWarmUp().RoutedBackends(), backend)
	return isRouted && !slices.ContainsFunc(append(p.World.TargetsOf(backend), backend), isWritten)
}

// unprobedStandbys returns the backends that the routes start to refer to at weight 0, and that have no health to show that they are warm.
func (p *planner) unprobedStandbys(want view.URLMap) []refs.Ref {
	if !p.LB.TakesTraffic() {
		return nil
	}
	known := slices.Concat(want.ServingBackends(), p.World.Before.URLMap(p.LB.URLMap).WithoutWarmUp().RoutedBackends())
	return lists.Filter(lists.OnlyIn(want.RoutedBackends(), known), func(backend refs.Ref) bool { return !p.World.IsProbed(p.World.Service(backend)) })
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
		if !p.hasVisitors(change.Hosts) {
			continue
		}
		for _, target := range change.After.Targets {
			if backend := view.ParseLink(target.Backend); shareOf(backend, change.After.Targets) > shareOf(backend, change.Before.Targets) {
				found = append(found, backend)
			}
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
func (p *planner) gainersByRedirect(moved routes.Difference, final *computepb.UrlMap) (found []refs.Ref) {
	started := lists.Filter(moved.Changes, func(change routes.Change) bool {
		return change.After.RedirectCode != 0 && change.After.URL != change.Before.URL && p.hasVisitors(change.Hosts)
	})
	if len(started) == 0 {
		return nil
	}
	router, err := routes.Compile(final, p.LB.Type)
	if err != nil {
		return nil // which the check of the map has reported
	}
	for _, change := range started {
		result := change.After
		for seen := map[string]bool{}; result.RedirectCode != 0; result = follow(router, result.URL) {
			host := view.RedirectHost(result.URL)
			if seen[host] || !p.isOwnName(host) {
				break
			}
			seen[host] = true
		}
		for _, target := range result.Targets {
			if backend := view.ParseLink(target.Backend); shareOf(backend, result.Targets) > shareOf(backend, change.Before.Targets) {
				found = append(found, backend)
			}
		}
	}
	return found
}

// isOwnName reports whether a host is one of the spec's domains, or has a certificate on the load balancer.
func (p *planner) isOwnName(host string) bool {
	return p.domains[host] || p.domains[certset.Wildcard(host)] ||
		slices.ContainsFunc(p.World.UsersOf(p.LB.URLMap, refs.TargetHTTPSProxies), func(proxy refs.Ref) bool { return p.sourceOf(proxy).Serves(host) })
}

func shareOf(backend refs.Ref, targets []routes.Target) float64 {
	var own, all float64
	for _, target := range targets {
		if all += float64(target.Weight); view.ParseLink(target.Backend) == backend {
			own += float64(target.Weight)
		}
	}
	return own / max(all, 1)
}

// hasVisitors reports whether requests for a class's host patterns may be served today. No patterns stand for all.
func (p *planner) hasVisitors(hosts []string) bool {
	return len(hosts) == 0 || slices.ContainsFunc(hosts, func(host string) bool {
		return !strings.HasSuffix(host, ".invalid") && !p.isNewDomain(host)
	})
}

// isNewDomain reports whether a host is one of the spec's domains, and cannot have been served here yet.
func (p *planner) isNewDomain(host string) bool {
	if !p.domains[host] || strings.HasPrefix(host, "*") {
		return false
	}
	for _, proxy := range p.World.UsersOf(p.LB.URLMap, refs.TargetHTTPSProxies) {
		if p.sourceOf(proxy).Serves(host) {
			return false
		}
	}
	if len(p.World.UsersOf(p.LB.URLMap, refs.TargetHTTPProxies)) == 0 {
		return true
	}
	// Plain HTTP needs no certificate, so only DNS can tell.
	places := p.destinations(host)
	return len(places) > 0 && !slices.ContainsFunc(places, world.Destination.MaybeHere)
}

// sourceOf reads a proxy's certificates only once, as there can be thousands.
func (p *planner) sourceOf(proxy refs.Ref) world.CertificateSource {
	if _, isRead := p.sources[proxy]; !isRead {
		p.sources[proxy] = p.World.SourceOf(proxy)
	}
	return p.sources[proxy]
}

// destinations returns where each of the spec's zones that holds a name sends it now.
func (p *planner) destinations(name string) []world.Destination {
	addresses := p.World.AddressesOf(p.LB, nil)
	return lists.Map(p.Zones.ForAddress(name), func(z *world.Zone) world.Destination { return addresses.Destination(z.Index.Resolve(name)) })
}
