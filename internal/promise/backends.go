package promise

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// arrivalsOf returns the ways in which h comes to be behind a forwarding rule, each as
// the steps that it takes. If h is there from the start, the one way takes none.
func (v *survey) arrivalsOf(h *history) [][]int {
	if h.ref.Kind == refs.ForwardingRules {
		return [][]int{nil}
	}
	ways, known := v.arrivals[h]
	if known {
		return ways
	}
	for _, holder := range v.holdersOf(h) {
		for version, c := range holder.timeline {
			if !v.uses(holder, version, h) || version > 0 && v.uses(holder, version-1, h) {
				continue
			}
			for _, way := range v.arrivalsOf(holder) {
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
	v.arrivals[h] = ways
	return ways
}

func every[T any](all []T, test func(T) bool) bool {
	return !slices.ContainsFunc(all, func(one T) bool { return !test(one) })
}

// checkReady checks that a backend that gets requests can answer them.
func (t *traffic) checkReady(r route, backend *history, wasServing bool) error {
	s, ways := t.scene, t.arrivalsOf(backend)
	hasSpread := func(step int) bool { return s.holds(fact{step, configDelay}) }
	if !slices.ContainsFunc(ways, func(way []int) bool { return every(way, hasSpread) }) {
		err := t.misrouted(r, []*history{backend}, "%s may get requests less than %s after a URL map first refers to it", backend.ref.Short(), configDelay)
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
	return s.eachVersion(backend, spreading, func(version int) error {
		return s.ifAllFail(t.groupsOf(s, backend, version), func() error {
			return t.misrouted(r, []*history{backend}, "%s may get requests while none of its groups is ready", backend.ref.Short())
		})
	})
}

// groupsOf returns the groups of a version of a service that have capacity.
func (v *survey) groupsOf(s *scene, service *history, version int) []option {
	o := service.versions[version].object
	var options []option
	for _, backend := range body.Elements[body.Object](o, "backends") {
		group := v.history(v.Resolve(service.ref, refs.NetworkEndpointGroups, body.String(backend, "group")))
		kind := body.String(group.versions[group.lastMade()].object, "networkEndpointType")
		ignoresScaler := kind == "SERVERLESS" || kind == "PRIVATE_SERVICE_CONNECT" || group.ref.IsGlobal()
		switch {
		case body.Equal(backend["capacityScaler"], 0.0) && !ignoresScaler:
		case strings.HasPrefix(kind, "INTERNET_"):
			options = append(options, option{group.timeline, instant, func(i int) bool { return group.versions[i].endpoints > 0 }, noStep})
		case kind == "SERVERLESS" || kind == "PRIVATE_SERVICE_CONNECT" || len(body.As[[]any](o, "healthChecks")) == 0:
			options = append(options, option{unchanging, instant, func(int) bool { return true }, noStep})
		default:
			options = append(options, option{unchanging, instant, func(int) bool { return v.isHealthy(s, service, version, group) }, noStep})
		}
	}
	return options
}

// isHealthy reports whether a group is known to pass the service's health check. Only a
// wait that began once the group was in the service, and the service in use, can tell.
func (v *survey) isHealthy(s *scene, service *history, version int, group *history) bool {
	added := since(version, func(i int) bool { return v.uses(service, i, group) })
	ways := v.arrivalsOf(service)
	if s.moment != anyTime || added == 0 && len(ways) == 1 && len(ways[0]) == 0 {
		return true
	}
	return slices.ContainsFunc(service.waits, func(wait int) bool {
		precedes := func(step int) bool { return step == noStep || v.order.follows(wait, step) }
		return slices.Contains(v.Steps[wait].Groups, group.ref) && precedes(service.timeline[added].step) &&
			slices.ContainsFunc(ways, func(way []int) bool { return every(way, precedes) }) && s.holds(fact{step: wait})
	})
}
