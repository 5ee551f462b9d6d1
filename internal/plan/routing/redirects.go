package routing

import (
	"maps"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/routes"
)

// A redirect starts only once its target is served here. But a name that is served elsewhere comes
// here only once its routes are in force. So such names get theirs early, in a write of their own.

// Redirects are those that a plan starts.
type Redirects struct {
	// RoutedEarly are the domains that have their final routes before the redirects start.
	RoutedEarly map[string]bool

	sources, targets []string
	start            *schedule.Step
}

// findRedirects notes the hosts to which requests that are served today start to be redirected.
func (p *planner) findRedirects(want view.URLMap) {
	if !p.LB.TakesTraffic() {
		return
	}
	r := &p.Redirects
	for _, change := range p.Moved.Changes {
		target := view.RedirectHost(change.After.URL)
		wentThere := change.Before.RedirectCode != 0 && view.RedirectHost(change.Before.URL) == target
		leavesHost := target != view.RedirectHost(change.Example.Host) || len(change.Hosts) > 1 && slices.Contains(redirectHosts(want), target)
		if change.After.RedirectCode != 0 && leavesHost && !wentThere && p.hasVisitors(change.Hosts) {
			r.sources, r.targets = append(r.sources, change.Hosts...), append(r.targets, target)
		}
	}
	for _, class := range p.Moved.Undecided {
		if p.hasVisitors(class.Hosts) {
			r.targets = append(r.targets, lists.OnlyIn(redirectHosts(want), redirectHosts(p.World.Before.URLMap(p.LB.URLMap)))...)
		}
	}
	r.targets = lists.Distinct(r.targets)
}

func redirectHosts(urlMap view.URLMap) []string {
	return lists.Map(urlMap.RedirectHosts(), view.RedirectHost)
}

// awaitTargets holds back the write that starts the redirects, and returns it. If only a proxy's
// change of map starts them, there is no such write, and it returns a wait for the proxy to follow.
func (p *planner) awaitTargets(write *schedule.Step) *schedule.Step {
	r := &p.Redirects
	if r.start = write; write == nil && len(r.targets) > 0 {
		r.start = p.Steps.Pause(schedule.Label{
			ID: p.Steps.ID("redirect", p.URLMap), Action: "wait for a redirect's target", Subject: human.Some(r.targets),
			Reason: "It must be served before requests are sent to it.",
		}, 0)
	}
	for _, target := range r.targets {
		r.start.Require(schedule.Reachable{Name: target})
	}
	return r.start
}

// routeArrivalsEarly gives the domains that are served elsewhere their final routes, if a redirect waits for one of them.
func (p *planner) routeArrivalsEarly(want view.URLMap, message *computepb.UrlMap, ready []*schedule.Step) {
	r := &p.Redirects
	if p.URLMap != p.LB.URLMap || !slices.ContainsFunc(r.targets, p.isArriving) {
		return
	}
	router, err := routes.Compile(message, p.LB.Type)
	if err != nil {
		return // which the check of the map has reported
	}
	byMatcher, arriving := map[string][]string{}, map[string]bool{}
	for _, host := range lists.Filter(p.Spec.Domains, p.isArriving) {
		result := router.Match(routes.Request{Scheme: "https", Host: host, Path: "/"})
		startsRedirect := slices.Contains(r.sources, host) || result.RedirectCode != 0 && !p.isNewDomain(host)
		if !startsRedirect || slices.Contains(r.targets, host) {
			byMatcher[result.Matcher], arriving[host] = append(byMatcher[result.Matcher], host), true
		}
	}
	live := p.World.URLMap(p.URLMap)
	early := live
	for _, matcher := range slices.Sorted(maps.Keys(byMatcher)) {
		if p.shareOf(p.URLMap).HasMatcher(want, matcher) { // another owner's is as it will be
			early = early.WithHostsOf(want, matcher, byMatcher[matcher])
		}
	}
	if p.firstError(early) != "" {
		return // such as a stored test that fails, and then [CheckRedirects] names the way out
	}
	r.RoutedEarly, p.routedEarly = arriving, slices.Clone(ready)
	if moved := p.compare(live, early, p.URLMapMessage(early)); !moved.Empty() {
		s := p.update(p.URLMap, early, "A name needs its routes before it moves here, and a redirect to it must wait until it has.")
		s.Write.Routes = moved
		p.routedEarly = append(p.routedEarly, s.Follow(ready...).ShowAction("route new names"))
	}
}

// isArriving reports whether a host is one of the spec's domains, which its zones send elsewhere for now.
func (p *planner) isArriving(host string) bool {
	return p.domains[host] && world.ProbeName(host) == host && slices.ContainsFunc(p.destinations(host), world.Destination.Away)
}

// CheckRedirects refuses a plan in which a redirect waits for a target that waits for the same routes.
// Every milestone must have been provided.
func CheckRedirects(d *converge.Draft, r Redirects) {
	if len(r.targets) > 0 && schedule.Ancestors(r.start)[r.start] {
		d.Problem("urlMap", "a redirect to %s can start only once that is served here, and other changes in the spec make that wait for the new routes. "+
			"Apply the spec without the redirect first, then add it", human.Some(r.targets))
	}
}
