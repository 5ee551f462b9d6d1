package lbplan

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// Clearance says how much of a plan may run. At most one of Refused and Held is set.
type Clearance struct {
	// Refused are the hazards that must be allowed before anything is written.
	Refused []Hazard
	// Held are the deletions of forwarding rules that stay undone, with all that follows them,
	// while the rest runs. Each has the [Unproven] hazards that hold it back.
	Held map[StepID][]Hazard
	// Later are the other hazards of what stays undone. They need consent only once it is to run.
	Later []Hazard
}

// Clearance says what may run if just some hazards are allowed. A forwarding rule that is
// not shown to be unused can stay without harm, so it does not stop the rest of a change.
func (p *Plan) Clearance(allowed func(Hazard) bool) Clearance {
	var all, ofRest, later []Hazard
	held, undone := map[StepID][]Hazard{}, map[StepID]bool{}
	restWrites := false
	for i := range p.steps() {
		step := &p.Steps[i]
		open := lists.Filter(step.Hazards, func(h Hazard) bool { return allowed == nil || !allowed(h) })
		all = append(all, open...)
		if holding := lists.Filter(open, step.isHeldBy); len(holding) > 0 {
			held[step.ID] = holding
		}
		if held[step.ID] != nil || step.needsAnyOf(undone) {
			undone[step.ID], later = true, append(later, slices.DeleteFunc(open, step.isHeldBy)...)
		} else {
			ofRest, restWrites = append(ofRest, open...), restWrites || step.Wait == nil
		}
	}
	switch {
	case len(all) == 0:
		return Clearance{}
	case !restWrites:
		return Clearance{Refused: lists.Distinct(all)}
	case len(ofRest) > 0:
		return Clearance{Refused: lists.Distinct(ofRest)}
	}
	return Clearance{Held: held, Later: lists.Distinct(later)}
}

// isHeldBy reports whether one of the step's hazards, while not allowed, only holds the step back.
func (s *Step) isHeldBy(h Hazard) bool {
	return h.Kind == Unproven && s.Write != nil && s.Write.Method == Delete && s.Write.Resource.Kind == refs.ForwardingRules
}

// needsAnyOf reports whether the step cannot end while the given ones stay undone.
func (s *Step) needsAnyOf(undone map[StepID]bool) bool {
	isUndone := func(id StepID) bool { return undone[id] }
	among := s.among()
	tooFewLeft := len(among) > 0 && len(among)-len(lists.Filter(among, isUndone)) < s.Wait.Count
	return tooFewLeft || slices.ContainsFunc(s.After, isUndone)
}
