package lbplan

import (
	"slices"

	"github.com/safelb/safelb/internal/reads"
	"github.com/safelb/safelb/refs"
)

// Health, as the Kind of a [Read], asks whether the backend service of that name is down.
// The answer goes in [State.Down]. A plan has such a read only if it counts on the service being down.
const Health refs.Kind = reads.Health

// checkStillDown refuses a plan that skips a trial or a warm-up for a service that has recovered since.
func checkStillDown(plan *Plan, live *State) error {
	for _, read := range plan.Reads {
		service := read.Collection
		if service.Kind = refs.BackendServices; read.Collection.Kind == Health && !slices.Contains(live.Down, service) {
			return &Violation{
				Guarantee: RequestRouted, Name: service.Short(),
				Detail: service.Short() + " could go down: it is no longer seen to be down, and the plan skips the waits that protect its requests.",
			}
		}
	}
	return nil
}
