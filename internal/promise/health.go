package promise

import "slices"

// A plan need not wait for a backend that is in use already, nor for a Cloud Run or Private
// Service Connect group, as plans of earlier releases do not. Where it has such a wait,
// the traffic must come after it.

// isReady reports whether a Cloud Run or Private Service Connect group of a service may take requests.
func (v *verifier) isReady(s *partialState, service *history, version int, group *history) bool {
	if s.moment != anyTime || len(group.waits) == 0 || v.servesFromStart(service, version, group) {
		return true
	}
	return s.anyDone(group.waits)
}

func (s *partialState) anyDone(steps []int) bool {
	return slices.ContainsFunc(steps, func(step int) bool { return s.holds(fact{step: step}) })
}

// checkGains checks that a write to a URL map raises no backend's share of a flow before the waits for its health.
func (t *traffic) checkGains(r route, f flow) error {
	// Requests that another map used to redirect come to this one by a write to their proxy.
	wasRedirectedByAnother := t.before != nil && t.before.urlMap != r.urlMap && len(f.before.backends) == 0
	if r.urlMap == nil || r.mapVersion == 0 || wasRedirectedByAnother {
		return nil
	}
	for _, backend := range f.now.backends {
		if f.now.shares[backend] <= f.before.shares[backend] {
			continue
		}
		waits := t.healthGates(backend, r.urlMap.timeline[r.mapVersion].step)
		if len(waits) == 0 || t.state.anyDone(waits) {
			continue
		}
		if err := t.misrouted(r, t.withGroups(backend), "%s may get more of them before it is seen to be healthy", backend.ref.Short()); err != nil {
			return err
		}
	}
	return nil
}

// withGroups returns a backend, and the groups that it has at the end.
func (w *world) withGroups(backend *history) []*history {
	return append(w.linked(backend, backend.lastMade(), "backends.group"), backend)
}

type gateKey struct {
	backend *history
	write   int
}

// healthGates returns the waits for a backend that can be meant to hold back a write to a URL map.
// It leaves out those with another purpose: to see the effect of that write or of a change to the
// backend, or to hold back a record.
func (v *verifier) healthGates(backend *history, write int) []int {
	key := gateKey{backend, write}
	gates, known := v.gates[key]
	if known {
		return gates
	}
	for _, h := range v.withGroups(backend) {
		for _, wait := range h.waits {
			followsChange := backend.isWritten() && v.order.follows(wait, backend.timeline[1].step)
			holdsRecord := func(edit int) bool { return v.order.follows(edit, wait) && !v.order.follows(edit, write) }
			if !followsChange && !v.order.follows(wait, write) && !slices.ContainsFunc(v.edits, holdsRecord) {
				gates = append(gates, wait)
			}
		}
	}
	v.gates[key] = gates
	return gates
}
