package lbplan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// While a zone or a region is down, people need to route away from it. So a plan may keep
// or drop its references to what is there. It does not write there, start to depend on
// anything there, or delete what something there could be using.

// ErrIncomplete means that Google left out of its lists something that the work depends on,
// as it does with a zone or a region that is down. A later attempt may succeed.
var ErrIncomplete = errors.New("the list is incomplete")

func unreachablef(places, format string, args ...any) error {
	return fmt.Errorf("%w: Google could not reach %s, %s", ErrIncomplete, places, fmt.Sprintf(format, args...))
}

func placeOf(r refs.Ref) string { return cmp.Or(r.Zone, r.Region) }

// isUnreachable reports whether a collection, or a resource that was not listed, is in a place that did not answer.
func (s *State) isUnreachable(r refs.Ref) bool {
	if len(s.Unreachable) == 0 || r.IsGlobal() || s.resources[r] != nil && !s.inferred[r] {
		return false
	}
	return slices.ContainsFunc(s.Unreachable, func(missed refs.Ref) bool {
		inPlace := placeOf(missed) == placeOf(r) || missed.Region != "" && strings.HasPrefix(r.Zone, missed.Region+"-")
		return inPlace && missed.Project == r.Project && missed.Kind == r.Kind
	})
}

// placesOf names the zones and regions of some resources or collections.
func placesOf(resources []refs.Ref) string {
	const shown = 5
	return human.List(slices.Compact(slices.Sorted(slices.Values(lists.Map(resources, placeOf)))), shown)
}

// unreachableRegions returns the regional collections of the kinds that were not listed.
func (s *State) unreachableRegions(of ...refs.Kind) []refs.Ref {
	return lists.Filter(s.Unreachable, func(missed refs.Ref) bool { return missed.Region != "" && slices.Contains(of, missed.Kind) })
}

// withInferred returns a state that also holds the unreachable resources which others refer to.
// Google keeps references whole, so these exist, although little else is known of them.
func (s *State) withInferred() *State {
	if s == nil || len(s.Unreachable) == 0 {
		return s
	}
	whole := *s
	whole.resources, whole.inferred = maps.Clone(s.resources), map[refs.Ref]bool{}
	listed := world{live: s}
	for _, user := range slices.SortedFunc(maps.Keys(s.resources), refs.Compare) {
		targets := listed.targets(user, s.resources[user])
		for _, r := range targets {
			if !s.isUnreachable(r) || whole.inferred[r] {
				continue
			}
			whole.resources[r], whole.inferred[r] = body.Object{"name": r.Name}, true
			if r.Kind == refs.NetworkEndpointGroups && r.Region != "" {
				whole.resources[r]["networkEndpointType"] = s.groupTypeAmong(targets)
			}
		}
	}
	return &whole
}

// groupTypeAmong returns the type of a service's regional groups, which is the same for all of them.
func (s *State) groupTypeAmong(targets []refs.Ref) string {
	for _, r := range targets {
		if known := body.String(s.resources[r], "networkEndpointType"); known != "" {
			return known
		}
	}
	return "SERVERLESS"
}

// requireReachableBalancer refuses if the load balancer itself is, or could be, out of sight.
func (p *planner) requireReachableBalancer() error {
	if p.isZonesOnly() {
		return nil
	}
	// Groups can be done without: a regional one may span a zone that is down while the rest of its region is up.
	atHome := lists.Filter(p.live.Unreachable, func(missed refs.Ref) bool {
		isOfGroups := missed.Kind == refs.InstanceGroups || missed.Kind == refs.NetworkEndpointGroups
		return !isOfGroups && missed.Region != "" && missed.Region == p.lb.region
	})
	fronts := p.live.unreachableRegions(refs.ForwardingRules, refs.TargetHTTPSProxies, refs.TargetHTTPProxies, refs.URLMaps)
	rules := p.live.unreachableRegions(refs.ForwardingRules)
	isFound := !cmp.Or(p.lb.https, p.lb.http, p.lb.urlMap).IsZero()
	mayBeAnywhere := !isFound && p.Type == "" && p.Region == "" && p.namesFront()
	// On the Standard tier, a classic load balancer has regional rules.
	lacksRules := p.lb.typ == routes.Classic && len(p.lb.proxies) > 0 && len(p.lb.rules) == 0
	switch {
	case len(atHome) > 0:
		return unreachablef(p.lb.region, "where the load balancer is; try again once it answers")
	case len(fronts) > 0 && mayBeAnywhere:
		return unreachablef(placesOf(fronts), "where the load balancer that the spec names could be; if it is not there, give the spec's type")
	case len(rules) > 0 && lacksRules:
		return unreachablef(placesOf(rules), "where the load balancer's forwarding rules could be; try again once it answers")
	}
	return nil
}

// namesFront reports whether the spec names a URL map, a proxy or a rule, which may exist already.
func (p *planner) namesFront() bool {
	parts := []*part{p.urlMap, p.httpsProxy, p.httpProxy}
	for _, f := range p.frontends {
		parts = append(parts, f.https, f.http)
	}
	return slices.ContainsFunc(parts, func(named *part) bool { return named.given() != "" })
}

// requireReachableParts refuses unless all of the load balancer was read.
func (p *planner) requireReachableParts() error {
	unseen := lists.Filter(slices.Collect(maps.Keys(p.lb.members)), p.live.isUnreachable)
	if len(unseen) > 0 {
		return unreachablef(placesOf(unseen), "where part of the load balancer is; try again once it answers")
	}
	return p.requireReachableBalancer()
}

// leaveUnreachableGroup takes one of the spec's groups as it is, if it cannot be compared with what is live.
func (p *planner) leaveUnreachableGroup(logical refs.Ref, said body.Object) (isLeft bool) {
	if !p.live.isUnreachable(logical) {
		return false
	}
	// A group that took over from another has a derived name, and its mark cannot be read.
	derived := deriveName(logical.Name, "", "")
	stem := derived[:len(derived)-hashLength]
	inUse := lists.Filter(p.byKind[logical.Kind], func(r refs.Ref) bool {
		isDerived := len(r.Name) == len(derived) && strings.HasPrefix(r.Name, stem) && strings.Trim(r.Name[len(stem):], "0123456789abcdef") == ""
		return r.Collection() == logical.Collection() && p.live.inferred[r] && (r == logical || isDerived)
	})
	key := refs.Ref{Kind: logical.Kind, Name: logical.Name}
	group := cmp.Or(p.mostInUse(inUse), logical)
	p.chosen[logical], p.defined[key] = group, append(p.defined[key], logical)
	if said["networkEndpointType"] != nil {
		p.planned[group] = body.Object{"name": group.Name, "networkEndpointType": said["networkEndpointType"]}
	}
	p.note("The group %s in %s is neither created nor compared with the spec until Google can reach it.", logical.Name, placeOf(logical))
	return true
}

// leaveUnreachableFrontends takes the spec's frontends as they are, if the address of one cannot be read.
// That happens to a cross-region load balancer, whose rules are global and whose addresses are not.
func (p *planner) leaveUnreachableFrontends(live []*frontend) (areLeft bool) {
	subnetworks := lists.Map(live, func(f *frontend) refs.Ref { return p.wasLinked(f.rules[0], "subnetwork") })
	unseen := lists.Filter(subnetworks, func(subnetwork refs.Ref) bool {
		return p.live.isUnreachable(refs.Ref{Project: p.Project, Region: subnetwork.Region, Kind: refs.Addresses})
	})
	if len(unseen) == 0 {
		return false
	}
	isMoved := func(f *frontendPart) bool {
		stated := parseLink(body.String(p.resolved(f.address), "subnetwork"))
		return !stated.IsZero() && !slices.Contains(subnetworks, stated)
	}
	if len(p.frontends) != len(live) || slices.ContainsFunc(p.frontends, isMoved) {
		p.problem("frontends", "they cannot change while the address in %s cannot be read: leave them as they are for now", placesOf(unseen))
	}
	p.warn("The frontends are kept as they are, and not compared with the spec, since the address in %s cannot be read.", placesOf(unseen))
	return true
}

// unseenUsersOf names the unreachable regions that could hold a user of a live global resource, if any.
func (p *planner) unseenUsersOf(r refs.Ref) (places string) {
	var users []refs.Ref
	switch {
	case !r.IsGlobal() || p.live.resources[r] == nil:
	case r.Kind == refs.HealthChecks:
		users = p.live.unreachableRegions(refs.BackendServices)
	case isProxy(r) && p.lb.typ == routes.Classic:
		users = p.live.unreachableRegions(refs.ForwardingRules)
	}
	if len(users) == 0 {
		return ""
	}
	return placesOf(users)
}

// avoidUnreachable checks the finished steps against the places that did not answer,
// and takes the groups there out of the waits for health.
func (p *planner) avoidUnreachable() error {
	if len(p.live.Unreachable) == 0 {
		return nil
	}
	places := placesOf(p.live.Unreachable)
	if len(p.problems) > 0 {
		p.problem("", "Google could not reach %s, so what is there cannot be found or checked now", places)
		return nil
	}
	p.warn("Google could not reach %s. The plan changes nothing there, and does not wait for the health of groups there. Plan again once it answers.", places)
	for _, s := range p.steps {
		var err error
		if s.Write != nil {
			err = p.checkReach(s)
		} else if s.Wait != nil && s.Wait.Until == Healthy {
			err = p.requireReachableGroup(s.Wait.Resource, s.Wait.Groups)
			s.Wait.Groups = slices.DeleteFunc(slices.Clone(s.Wait.Groups), p.live.isUnreachable)
		}
		if err != nil {
			return err
		}
	}
	for _, warming := range p.backends.warming {
		if err := p.requireReachableGroup(warming.backend, groupsIn(p.view(warming.backend), true)); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) checkReach(s *step) error {
	const wayOut = "leave that out of the spec for now, or try again once it answers"
	r := s.Write.Resource
	if p.live.isUnreachable(r) {
		return unreachablef(placeOf(r), "where the spec has %s; %s", r.Short(), wayOut)
	}
	before := p.observed(r)
	for _, target := range lists.OnlyIn(p.targets(r, s.Write.Body), p.targets(r, before)) {
		if p.live.isUnreachable(target) {
			return unreachablef(placeOf(target), "and %s would start to use %s there; %s", r.Short(), target.Short(), wayOut)
		}
	}
	if places := p.unseenUsersOf(r); places != "" && p.backends.probing[r] != nil && !p.isOurs(r) {
		s.risk(Outage, r.Name, "A service in %s, which Google could not reach, may use %s, and the change cannot be tried on it.", places, r.Short())
	}
	isReachable := func(group refs.Ref) bool { return !p.live.isUnreachable(group) }
	if r.Kind == refs.BackendServices && p.carriesTraffic(r) && slices.ContainsFunc(groupsIn(before, true), isReachable) {
		return p.requireReachableGroup(r, groupsIn(p.view(r), true))
	}
	return nil
}

// requireReachableGroup refuses to let a service's traffic depend only on groups that are out of sight.
func (p *planner) requireReachableGroup(service refs.Ref, groups []refs.Ref) error {
	if unseen := lists.Filter(groups, p.live.isUnreachable); len(unseen) > 0 && len(unseen) == len(groups) {
		return unreachablef(placesOf(unseen), "and %s would serve only from there; give it a group somewhere else, or try again once it answers", service.Short())
	}
	return nil
}
