package promise

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// linkPathsOf returns the ways in which h comes to be behind a forwarding rule, each as
// the steps that it takes. If h is there from the start, the one way takes none.
func (v *verifier) linkPathsOf(h *history) [][]int {
	if h.ref.Kind == refs.ForwardingRules {
		return [][]int{nil}
	}
	ways, known := v.linkPaths[h]
	if known {
		return ways
	}
	for _, holder := range v.referrersOf(h) {
		for version, c := range holder.timeline {
			startsUsing := v.uses(holder, version, h) && (version == 0 || !v.uses(holder, version-1, h))
			if !startsUsing {
				continue
			}
			for _, way := range v.linkPathsOf(holder) {
				if version > 0 {
					way = append(slices.Clip(way), c.step)
				}
				ways = append(ways, way)
			}
		}
	}
	if slices.ContainsFunc(ways, func(way []int) bool { return len(way) == 0 }) {
		ways = [][]int{nil}
	}
	v.linkPaths[h] = ways
	return ways
}

func every[T any](all []T, test func(T) bool) bool {
	return !slices.ContainsFunc(all, func(one T) bool { return !test(one) })
}

// checkReady checks that a backend that gets requests can answer them.
func (t *traffic) checkReady(r route, backend *history, wasServing bool) error {
	s, ways := t.state, t.linkPathsOf(backend)
	hasSpread := func(step int) bool { return s.holds(fact{step, configDelay}) }
	isWarm := slices.ContainsFunc(ways, func(way []int) bool { return every(way, hasSpread) })
	if !isWarm || !s.hasWaited(t.warmUpLeft(backend)) {
		err := t.misrouted(r, []*history{backend}, "%s may get them less than %.0f minutes after a URL map first refers to it", backend.ref.Short(), configDelay.Minutes())
		if err != nil {
			return err
		}
	}
	// A service that has nothing to serve with, whatever the order, is not the plan's doing.
	baseline, version := t.end, backend.lastMade()
	if wasServing {
		baseline, version = t.start, 0
	}
	if !baseline.anyWorks(t.groupsOf(baseline, backend, version)) {
		return nil
	}
	return s.eachVersion(backend, propagating, func(version int) error {
		return s.ifAllFail(t.groupsOf(s, backend, version), func() error {
			return t.misrouted(r, t.withGroups(backend), "%s may get them while none of its groups is ready", backend.ref.Short())
		})
	})
}

// groupsOf returns the groups of a version of a service that have capacity.
func (v *verifier) groupsOf(s *partialState, service *history, version int) []alternative {
	o := service.versions[version].object
	var alternatives []alternative
	for _, backend := range body.Elements[body.Object](o, "backends") {
		switch group := v.groupOf(service, backend); {
		case isDrained(backend, group):
		case strings.HasPrefix(endpointType(group), "INTERNET_"):
			alternatives = append(alternatives, alternative{group.timeline, instant, func(i int) bool { return group.versions[i].endpoints > 0 }, noStep})
		case !holdsEndpoints(group):
			alternatives = append(alternatives, alternative{neverWritten, instant, func(int) bool { return v.isReady(s, service, version, group) }, noStep})
		case len(body.As[[]any](o, "healthChecks")) == 0:
			alternatives = append(alternatives, alternative{neverWritten, instant, func(int) bool { return true }, noStep})
		default:
			alternatives = append(alternatives, alternative{neverWritten, instant, func(int) bool { return v.isHealthy(s, service, version, group) }, noStep})
		}
	}
	return alternatives
}

// groupOf returns the group in one of a service's backends.
func (w *world) groupOf(service *history, backend body.Object) *history {
	return w.history(w.Resolve(service.ref, refs.NetworkEndpointGroups, body.String(backend, "group")))
}

func endpointType(group *history) string {
	return body.String(group.versions[group.lastMade()].object, "networkEndpointType")
}

func holdsEndpoints(group *history) bool {
	kind := endpointType(group)
	return kind != "SERVERLESS" && kind != "PRIVATE_SERVICE_CONNECT"
}

// isDrained reports whether a backend's capacityScaler is 0, and its group is of a type that heeds that.
func isDrained(backend body.Object, group *history) bool {
	return body.Equal(backend["capacityScaler"], 0.0) && holdsEndpoints(group) && !group.ref.IsGlobal()
}

// addedIn returns the version since which a service has had a group.
func (w *world) addedIn(service *history, version int, group *history) int {
	return since(version, func(i int) bool { return w.uses(service, i, group) })
}

// servesFromStart reports whether a group has been in a service, and that behind a forwarding rule, since before the plan.
func (v *verifier) servesFromStart(service *history, version int, group *history) bool {
	ways := v.linkPathsOf(service)
	return len(ways) == 1 && len(ways[0]) == 0 && v.addedIn(service, version, group) == 0
}

// isHealthy reports whether a group is known to pass the service's health check. Only a
// wait that began once the group was in the service, and the service in use, can tell.
func (v *verifier) isHealthy(s *partialState, service *history, version int, group *history) bool {
	if s.moment != anyTime || v.servesFromStart(service, version, group) {
		return true
	}
	added, ways := v.addedIn(service, version, group), v.linkPathsOf(service)
	return slices.ContainsFunc(service.waits, func(wait int) bool {
		precedes := func(step int) bool { return step == noStep || v.order.follows(wait, step) }
		if !slices.Contains(v.Steps[wait].Groups, group.ref) || !precedes(service.timeline[added].step) {
			return false
		}
		beganInUse := slices.ContainsFunc(ways, func(way []int) bool { return every(way, precedes) })
		return beganInUse && s.holds(fact{step: wait})
	})
}
