package plan

import (
	"slices"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/reads"
	"github.com/safelb/safelb/internal/world"
)

// A Planner is [New] or [Destroy].
type Planner func(*intent.Spec, *world.Live) (*Result, error)

// Try returns what planning a spec needs, given what has been read so far.
//
// Most of it follows from the spec. The rest is evidence that only some changes need, such as
// the project's other zones. A trial plan shows which, so that a plan with nothing to do reads none.
// That plan is returned too, if it is what the planner makes of the whole spec.
func Try(planner Planner, spec *intent.Spec, live *world.Live) (needed []reads.Read, whole *Result) {
	if areListsIn := live.Collections != nil; !areListsIn || spec.Name == "" {
		return reads.ToPlan(spec, live), nil
	}
	// The caller may go on without the domains that are refused.
	a := newAdmission(planner, spec, live)
	trial, err := a.plan()
	if err != nil {
		return reads.ToPlan(spec, live), nil // the real plan will say why
	}
	if len(a.left) == 0 {
		whole = trial
	}
	return lists.Distinct(slices.Concat(trial.Reads, trial.PlanningReads)), whole
}
