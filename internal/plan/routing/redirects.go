package routing

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
)

// A redirect starts only once its target is served here. But a name that is served elsewhere comes
// here only once its routes are in force. So such names get theirs early, in a write of their own.
// So does a target that redirects the other way for now, or the two would loop while the change spreads.

// Redirects are those that a plan starts.
type Redirects struct {
	// RoutedEarly are the domains that have their final routes before the redirects start.
	RoutedEarly map[string]bool

	sources, targets []string
	locations        []string // an example of where each sends a request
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
			r.locations = append(r.locations, change.After.URL)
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

// prepareTargets gives the redirects' targets their final routes first, where they need that.
// It returns a wait until no front end redirects them back any more, or nil.
func (p *planner) prepareTargets(want *table, ready []*schedule.Step) *schedule.Step {
	r := &p.Redirects
	if len(r.targets) == 0 {
		return nil
	}
	if _, err := want.router(); err != nil {
		return nil // which the check of the map has reported
	}
	reversed, wasRoutedEarly := p.reversedTargets(want)
	early := p.routeEarly(want, reversed, ready)
	label := schedule.Label{
		ID: p.Steps.ID("reverse", p.URLMap), Action: "let routes spread", Subject: human.Some(r.targets),
		Reason: "A front end that still redirected the other way would send clients round in a loop.",
	}
	switch {
	case len(reversed) == 0 && wasRoutedEarly:
		return p.Steps.Remainder(label, p.World.Live.Changed(p.LB.URLMap).Left(schedule.ConfigDelay))
	case len(reversed) == 0:
		return nil
	case early == nil || len(lists.OnlyIn(reversed, r.sources)) < len(reversed):
		p.Problem("urlMap", "the redirect from %s turns round, which would send clients in a loop while the change spreads. "+
			"Apply the spec with neither redirect first, with --until spread, then add the new one", human.Some(reversed))
		return nil
	}
	p.Warn("The redirect from %s turns round. If it was permanent, browsers that remember it may loop until they ask again.", human.Some(reversed))
	return p.Steps.Pause(label, schedule.ConfigDelay, early)
}

// reversedTargets returns the targets that the live map redirects to where the final one sends them back from.
// It also reports whether an earlier run has routed some target early.
func (p *planner) reversedTargets(final *table) (reversed []string, wasRoutedEarly bool) {
	for _, location := range p.Redirects.locations {
		target, back := view.RedirectHost(location), p.live(p.LB.URLMap).follow(location)
		wasRoutedEarly = wasRoutedEarly || view.IsEarlyMatcher(back.Matcher)
		// A target that goes on redirecting loops for good, which is a hazard and no matter of order.
		if back.RedirectCode == 0 || final.follow(location).URL == back.URL {
			continue
		}
		if again := final.follow(back.URL); again.RedirectCode != 0 && view.RedirectHost(again.URL) == target {
			reversed = append(reversed, target)
		}
	}
	return lists.Distinct(reversed), wasRoutedEarly
}

// routeEarly gives their final routes to the reversed targets, and to the domains that are served
// elsewhere if a redirect waits for one of them. It returns the write, or nil.
func (p *planner) routeEarly(want *table, reversed []string, ready []*schedule.Step) *schedule.Step {
	r, hosts := &p.Redirects, slices.Clone(reversed)
	if slices.ContainsFunc(r.targets, p.isArriving) {
		hosts = lists.Distinct(append(hosts, lists.Filter(p.Spec.Domains, p.isArriving)...))
	}
	if p.URLMap != p.LB.URLMap || len(hosts) == 0 {
		return nil
	}
	byMatcher, arriving := map[string][]string{}, map[string]bool{}
	for _, host := range hosts {
		result := want.follow("https://" + host + "/")
		startsRedirect := slices.Contains(r.sources, host) || result.RedirectCode != 0 && !p.isNewDomain(host)
		if !startsRedirect || slices.Contains(r.targets, host) {
			byMatcher[result.Matcher], arriving[host] = append(byMatcher[result.Matcher], host), true
		}
	}
	live := p.World.URLMap(p.URLMap)
	early := live
	for _, matcher := range slices.Sorted(maps.Keys(byMatcher)) {
		if p.shareOf(p.URLMap).HasMatcher(want.URLMap, matcher) { // another owner's is as it will be
			early = early.WithHostsOf(want.URLMap, matcher, byMatcher[matcher])
		}
	}
	if p.firstError(early) != "" {
		return nil // such as a stored test that fails, and then [CheckRedirects] names the way out
	}
	r.RoutedEarly, p.routedEarly = arriving, slices.Clone(ready)
	moved := p.compare(p.newTable(live), p.newTable(early))
	if moved.Empty() {
		return nil
	}
	action, reason := "route new names", "A name needs its routes before it moves here, and a redirect to it must wait until it has."
	if len(reversed) > 0 {
		action, reason = "end a redirect", "It must have ended everywhere before the one in the other direction starts."
	}
	s := p.update(p.URLMap, early, reason)
	s.Write.Routes = moved
	p.routedEarly = append(p.routedEarly, s.Follow(ready...).ShowAction(action))
	return s
}

// CheckRedirects refuses a plan in which a redirect waits for a target that waits for the same routes.
// Every milestone must have been provided.
func CheckRedirects(d *converge.Draft, r Redirects) {
	if len(r.targets) > 0 && schedule.Ancestors(r.start)[r.start] {
		d.Problem("urlMap", "a redirect to %s can start only once that is served here, and other changes in the spec make that wait for the new routes. "+
			"Apply the spec without the redirect first, then add it", human.Some(r.targets))
	}
}
