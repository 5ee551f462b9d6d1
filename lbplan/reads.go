package lbplan

import (
	"github.com/safelb/safelb/internal/plan"
	"github.com/safelb/safelb/internal/reads"
	"github.com/safelb/safelb/refs"
)

// Any, as a collection's Region, stands for the global scope with every region and
// zone, and as its Parent for every certificate map.
const Any = "-"

// Quotas, as the Kind of a [Read], asks for Compute's quotas of a project or of one of its regions.
const Quotas refs.Kind = reads.Quotas

// ZoneQuotas, as the Kind of a [Read], asks for Cloud DNS's quotas in another project, which holds one of the spec's zones.
const ZoneQuotas refs.Kind = reads.ZoneQuotas

// Read is one list, or one resource, that the planner needs.
type Read struct {
	// Collection is what to list. With a Name, it asks for that one resource. With only its
	// Project set, it asks Cloud DNS for the project's number and quotas. See also [Quotas].
	Collection refs.Ref `json:"collection"`
	// Optional says that the planner can do without the list if its API is disabled
	// or the caller may not read it.
	Optional bool `json:"optional,omitempty"`
}

// Reads returns the lists that planning the spec needs, given those already in live.
// What they return can call for more, so ask again until nothing new comes up.
func Reads(spec *Spec, live *State) []Read {
	needed, _ := Try(spec, live)
	return needed
}

// Try returns what [Reads] does, and a function that returns what [New] does. The two share
// their work, so it is for a caller that plans as soon as nothing more needs to be read.
// Call the function once, before the spec or the state changes.
func Try(spec *Spec, live *State) (needed []Read, finish func() (*Plan, error)) {
	in, observed := inputs(spec, live)
	found, result := plan.Try(plan.New, in, observed)
	return toReads(found), func() (*Plan, error) {
		if result == nil {
			return New(spec, live)
		}
		return verified(result, spec, live)
	}
}

// ReadsToDestroy is like [Reads], for [Destroy]. It adds the project's other zones, whose records
// may point to an address that is released.
func ReadsToDestroy(spec *Spec, live *State) []Read {
	in, observed := inputs(spec, live)
	found, _ := plan.Try(plan.Destroy, in, observed)
	return toReads(found)
}
