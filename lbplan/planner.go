package lbplan

import (
	"cmp"

	"github.com/safelb/safelb/internal/importer"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/plan"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/world"
)

// New plans the steps that take the live state to what the spec says. It gives the same
// plan for the same input, and that plan has passed [Verify]. A spec that cannot be
// applied gives a [*SpecError] with every problem that was found.
func New(spec *Spec, live *State) (*Plan, error) { return run(plan.New, spec, live) }

// Destroy plans the removal of all that carries the spec's mark, and of the records derived
// from it, in order and behind their hazards. What something else made, or still refers to,
// stays and is named. As everywhere, a spec with no zones leaves zones alone.
// The state should hold what [ReadsToDestroy] asks for. A zone whose records it lacks is [Unproven].
func Destroy(spec *Spec, live *State) (*Plan, error) { return run(plan.Destroy, spec, live) }

// Import returns a short spec, without server defaults, of the load balancer behind a
// forwarding rule, given as a name or a reference. Its plan is empty, and it resets what it
// omits, so that a later plan shows any drift. The state comes from observing a Spec that
// has only its Project.
func Import(project, rule string, live *State) (*Spec, error) {
	spec, err := importer.Import(project, rule, live.internal())
	return toSpec(spec), toSpecError(err)
}

// Validate checks all that can be checked without the live state.
// Its error is a [*SpecError].
func (s *Spec) Validate() error {
	var problems report.Report
	intent.Read(s.internal(), &problems)
	return toSpecError(problems.Err())
}

func run(planner plan.Planner, spec *Spec, live *State) (*Plan, error) {
	result, err := planner(inputs(spec, live))
	if err != nil {
		return nil, toSpecError(err)
	}
	return verified(result, spec, live)
}

// inputs returns what the planner works from.
func inputs(spec *Spec, live *State) (*intent.Spec, *world.Live) {
	in, observed := spec.internal(), live.internal()
	if live != nil {
		observed.History = live.History.concerning(in.Names()).internal()
	}
	return in, observed
}

// verified returns the planner's result as a sealed plan, unless it fails [Verify].
func verified(result *plan.Result, spec *Spec, live *State) (*Plan, error) {
	live = cmp.Or(live, &State{})
	p := toPlan(result)
	p.Project, p.Name, p.ObservedAt = spec.Project, spec.Name, live.ObservedAt
	p.Origins = originsOf(p.Steps, live)
	if err := Verify(p, live); err != nil {
		return nil, refusePlan(err)
	}
	if err := p.Bind(spec); err != nil {
		return nil, err
	}
	return p, p.Seal()
}
