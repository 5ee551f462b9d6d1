package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// ErrNoProvider means that a step requires a milestone which no phase provides.
var ErrNoProvider = errors.New("nothing provides the milestone")

// ErrTwoProviders means that two phases provide one type of milestone.
var ErrTwoProviders = errors.New("the milestone is provided twice")

// A milestoneState is how one type of milestone is reached or, until that is known, who needs it.
type milestoneState struct {
	provider func(Milestone) []*Step
	waiting  []requirement
}

type requirement struct {
	step      *Step
	milestone Milestone
}

func (s *Schedule) stateOf(t reflect.Type) *milestoneState {
	if s.milestones[t] == nil {
		s.milestones[t] = &milestoneState{}
	}
	return s.milestones[t]
}

// Provide says how each milestone of one type is reached: provider returns the steps after
// which it holds, or none if it holds already. It is asked only for those that are required,
// so it may add a wait that the plan would otherwise not have.
func Provide[M Milestone](s *Schedule, provider func(M) []*Step) {
	state := s.stateOf(reflect.TypeFor[M]())
	if state.provider != nil {
		s.mistakes = append(s.mistakes, fmt.Errorf("%w: %v", ErrTwoProviders, reflect.TypeFor[M]()))
	}
	state.provider = func(m Milestone) []*Step { return provider(m.(M)) }
	for _, r := range state.waiting {
		r.step.Follow(state.provider(r.milestone)...)
	}
	state.waiting = nil
}

// Require makes the step wait for milestones, and returns it. A later phase may provide them.
func (s *Step) Require(milestones ...Milestone) *Step {
	if s == nil {
		return nil
	}
	for _, m := range milestones {
		if state := s.schedule.stateOf(reflect.TypeOf(m)); state.provider != nil {
			s.Follow(state.provider(m)...)
		} else {
			state.waiting = append(state.waiting, requirement{s, m})
		}
	}
	return s
}

// StepsFor returns the steps after which milestones hold, for a step that is yet to be
// made. An earlier phase must have provided them.
func (s *Schedule) StepsFor(milestones ...Milestone) (steps []*Step) {
	for _, m := range milestones {
		if provider := s.stateOf(reflect.TypeOf(m)).provider; provider != nil {
			steps = append(steps, provider(m)...)
		} else {
			s.mistakes = append(s.mistakes, fmt.Errorf("%w %T%v yet", ErrNoProvider, m, m))
		}
	}
	return steps
}

// unprovided returns an error for each type of milestone that is still waited for.
func (s *Schedule) unprovided() (errs []error) {
	for _, state := range s.milestones {
		if len(state.waiting) > 0 {
			first := state.waiting[0]
			errs = append(errs, fmt.Errorf("%w %T%v, which %q requires", ErrNoProvider, first.milestone, first.milestone, first.step.ID))
		}
	}
	slices.SortFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errs
}
