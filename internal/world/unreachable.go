package world

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// While a zone or a region is down, people need to route away from it. So a plan may keep
// or drop its references to what is there. It does not write there, start to depend on
// anything there, or delete what something there could be using.

// ErrIncomplete means that Google left out of its lists something that the work depends on.
var ErrIncomplete = errors.New("the list is incomplete")

// Unreachable returns an [ErrIncomplete] for the zones and regions of some resources or collections.
func Unreachable(missed []refs.Ref, format string, args ...any) error {
	return fmt.Errorf("%w: Google could not reach %s, %s", ErrIncomplete, PlacesOf(missed...), fmt.Sprintf(format, args...))
}

func placeOf(r refs.Ref) string { return cmp.Or(r.Zone, r.Region) }

// PlacesOf names the zones and regions of some resources or collections.
func PlacesOf(resources ...refs.Ref) string {
	const shown = 5
	return human.List(slices.Compact(slices.Sorted(slices.Values(lists.Map(resources, placeOf)))), shown)
}

// IsUnreachable reports whether a collection, or a resource that was not listed, is in a place that did not answer.
func (l *Live) IsUnreachable(r refs.Ref) bool {
	if len(l.Unreachable) == 0 || r.IsGlobal() || l.Resources[r] != nil && !l.inferred[r] {
		return false
	}
	return slices.ContainsFunc(l.Unreachable, func(missed refs.Ref) bool {
		inPlace := placeOf(missed) == placeOf(r) || missed.Region != "" && strings.HasPrefix(r.Zone, missed.Region+"-")
		return inPlace && missed.Project == r.Project && missed.Kind == r.Kind
	})
}

// IsInferred reports whether a resource is known only from a reference to it.
func (l *Live) IsInferred(r refs.Ref) bool { return l.inferred[r] }

// unreachableRegions returns the regional collections of the kinds that were not listed.
func (l *Live) unreachableRegions(of ...refs.Kind) []refs.Ref {
	return lists.Filter(l.Unreachable, func(missed refs.Ref) bool { return missed.Region != "" && slices.Contains(of, missed.Kind) })
}

// WithInferred returns a state that also holds the unreachable resources which others refer to.
// Google keeps references whole, so these exist, although little else is known of them.
func (l *Live) WithInferred() *Live {
	if len(l.Unreachable) == 0 {
		return l
	}
	whole := *l
	whole.Resources, whole.inferred = maps.Clone(l.Resources), map[refs.Ref]bool{}
	listed := World{Live: l}
	for _, user := range slices.SortedFunc(maps.Keys(l.Resources), refs.Compare) {
		targets := listed.Targets(user, l.Resources[user])
		for _, r := range targets {
			if !l.IsUnreachable(r) || whole.inferred[r] {
				continue
			}
			whole.Resources[r], whole.inferred[r] = body.Object{view.NameField: r.Name}, true
			if r.Kind == refs.NetworkEndpointGroups && r.Region != "" {
				whole.Resources[r] = view.GroupLike(r.Name, l.typedGroupAmong(targets))
			}
		}
	}
	return &whole
}

// typedGroupAmong returns one of a service's groups that was read, or nil. They all have one type.
func (l *Live) typedGroupAmong(targets []refs.Ref) view.Group {
	for _, r := range targets {
		if group := view.Group(l.Resources[r]); group.StatesType() {
			return group
		}
	}
	return nil
}

// RequireReachable refuses if the load balancer itself is, or could be, out of sight.
func (w *World) RequireReachable(lb *LoadBalancer, spec *intent.Intent) error {
	if len(w.Live.Unreachable) == 0 || w.IsZonesOnly(spec) {
		return nil
	}
	// Groups can be done without: a regional one may span a zone that is down while the rest of its region is up.
	atHome := lists.Filter(w.Live.Unreachable, func(missed refs.Ref) bool {
		isOfGroups := missed.Kind == refs.InstanceGroups || missed.Kind == refs.NetworkEndpointGroups
		return !isOfGroups && missed.Region != "" && missed.Region == lb.Region
	})
	fronts := w.Live.unreachableRegions(refs.ForwardingRules, refs.TargetHTTPSProxies, refs.TargetHTTPProxies, refs.URLMaps)
	rules := w.Live.unreachableRegions(refs.ForwardingRules)
	isFound := !cmp.Or(lb.HTTPS, lb.HTTP, lb.URLMap).IsZero()
	mayBeAnywhere := !isFound && spec.Type == "" && spec.Region == "" && spec.NamesAnchor()
	// On the Standard tier, a classic load balancer has regional rules.
	lacksRules := lb.Type == routes.Classic && len(lb.Proxies) > 0 && len(lb.Rules) == 0
	switch {
	case len(atHome) > 0:
		return Unreachable(atHome, "where the load balancer is; try again once it answers")
	case len(fronts) > 0 && mayBeAnywhere:
		return Unreachable(fronts, "where the load balancer that the spec names could be; if it is not there, give the spec's type")
	case len(rules) > 0 && lacksRules:
		return Unreachable(rules, "where the load balancer's forwarding rules could be; try again once it answers")
	}
	return nil
}

// UnseenUsersOf names the unreachable regions that could hold a user of a live global resource, or returns "".
func (w *World) UnseenUsersOf(lb *LoadBalancer, r refs.Ref) (places string) {
	switch {
	case len(w.Live.Unreachable) == 0 || !r.IsGlobal() || !w.IsLive(r):
	case r.Kind == refs.HealthChecks:
		return PlacesOf(w.Live.unreachableRegions(refs.BackendServices)...)
	case view.IsProxy(r) && lb.Type == routes.Classic:
		return PlacesOf(w.Live.unreachableRegions(refs.ForwardingRules)...)
	}
	return ""
}
