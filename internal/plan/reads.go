package plan

import (
	"slices"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/reads"
	"github.com/safelb/safelb/internal/world"
)

// Reads returns what planning a spec needs, given what has been read so far.
//
// Most of it follows from the spec. The rest is evidence that only some changes need, such as
// the project's other zones. A trial plan shows which, so that a plan with nothing to do reads none.
func Reads(spec *intent.Spec, live *world.Live) []reads.Read { return readsFor(New, spec, live) }

// ReadsToDestroy is like [Reads], for [Destroy].
func ReadsToDestroy(spec *intent.Spec, live *world.Live) []reads.Read {
	return readsFor(Destroy, spec, live)
}

func readsFor(planner func(*intent.Spec, *world.Live) (*Result, error), spec *intent.Spec, live *world.Live) []reads.Read {
	needed := reads.ToPlan(spec, live)
	if areListsIn := live.Collections != nil; !areListsIn || spec.Name == "" {
		return needed
	}
	// The caller may go on without the domains that are refused.
	trial, err := newAdmission(planner, spec, live).plan()
	if err != nil {
		return needed // the real plan will say why
	}
	return lists.Distinct(slices.Concat(needed, trial.Reads, trial.Shortcuts))
}
