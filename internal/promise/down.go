package promise

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// takesOnlyFailing reports whether all the requests that a backend gets failed before the plan.
func (t *traffic) takesOnlyFailing(backend *history, flows []flow) bool {
	takesAny := false
	for _, f := range flows {
		if slices.Contains(f.now.backends, backend) {
			if takesAny = true; len(f.before.backends) == 0 || !every(f.before.backends, t.wasDown) {
				return false
			}
		}
	}
	return takesAny
}

// wasDown reports whether a backend service was seen to be down, or had no endpoint to send a request to.
func (t *traffic) wasDown(service *history) bool {
	if service.ref.Kind != refs.BackendServices || !service.exists(0) {
		return false
	}
	hasNone := func(backend body.Object) bool {
		group := t.groupOf(service, backend)
		return isDrained(backend, group) || holdsEndpoints(group) && body.Equal(group.versions[0].object["size"], 0.0)
	}
	return slices.Contains(t.Down, service.ref) || every(body.Elements[body.Object](service.versions[0].object, "backends"), hasNone)
}
