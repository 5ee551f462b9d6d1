// Package schedule holds the graph of a plan while it is being built: its steps, the
// edges between them, and its waits. Steps go in, in any order that suits the phases.
// Out comes a list in which each step stands after all that it follows.
//
// Within a phase, an edge is a call of [Step.Follow] on a step that the phase made.
// Between phases it is a [Milestone], so that no phase needs to know another's steps.
package schedule

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/safelb/safelb/internal/graph"
	"github.com/safelb/safelb/refs"
)

// Schedule is the graph being built.
type Schedule struct {
	project string
	steps   []*Step
	byID    map[string]*Step

	milestones map[reflect.Type]*milestoneState
	mistakes   []error // the planner's own, which no spec should be able to cause
}

// New returns an empty schedule for a spec's project.
func New(project string) *Schedule {
	return &Schedule{project: project, byID: map[string]*Step{}, milestones: map[reflect.Type]*milestoneState{}}
}

// ID names work on a resource. It leaves out the project if that is the spec's own.
func (s *Schedule) ID(verb string, r refs.Ref) string {
	path := r.String()
	if r.Project == s.project {
		path = path[len("projects/")+len(r.Project)+1:]
	}
	return verb + " " + path
}

// RecordID is like ID, for work on the records of one name in a zone.
func (s *Schedule) RecordID(verb string, zone refs.Ref, name string) string {
	if zone.Project != s.project {
		return verb + " " + zone.String() + "/" + name
	}
	return verb + " " + zone.Name + "/" + name
}

// All returns the steps in the order in which they were added.
func (s *Schedule) All() []*Step { return s.steps }

// AddWrite adds a write. A second one under the same ID gets a number after it.
func (s *Schedule) AddWrite(label Label, write *Write) *Step {
	return s.add(&Step{Label: label, Write: write})
}

// AddRecordChange is like AddWrite, for a change to a zone's records.
func (s *Schedule) AddRecordChange(label Label, change *RecordChange) *Step {
	return s.add(&Step{Label: label, Records: change})
}

func (s *Schedule) add(step *Step) *Step {
	for id, n := step.ID, 2; s.byID[step.ID] != nil; n++ {
		step.ID = id + " #" + strconv.Itoa(n)
	}
	step.schedule, s.byID[step.ID] = s, step
	s.steps = append(s.steps, step)
	return step
}

// Sorted returns the finished steps, each after those that it follows. Each wait gets what is left of it.
func (s *Schedule) Sorted() ([]*Step, error) {
	if err := errors.Join(slices.Concat(s.mistakes, s.unprovided())...); err != nil {
		return nil, fmt.Errorf("the planner has a fault; please report it: %w", err)
	}
	order, err := graph.Sort(s.steps, (*Step).Earlier)
	if cycle, ok := errors.AsType[graph.Cycle[*Step]](err); ok {
		return nil, refuseCycle(cycle)
	}
	return shorten(order), err
}
