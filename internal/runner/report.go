package runner

import (
	"time"

	"github.com/safelb/safelb/lbplan"
)

// Status says where a step stands.
type Status int

// The statuses of a step.
const (
	NotStarted Status = iota
	Started
	Waiting // it has started, and there is a reason why it has not ended
	Done
	Failed
	Skipped // a wait that was dropped: see [Options]
	Held    // it will not start in this run: see [Options]
)

// StepState is a step and where it stands.
type StepState struct {
	*lbplan.Step
	Status Status
	// Remark says why it is Waiting or Held or, if it is Done, why that is unconfirmed.
	Remark string
	Until  time.Time // when a timed wait ends
	Needs  string    // what a person must do before it can end
	Err    error     // why it Failed
}

// Report says where a whole plan stands.
type Report struct {
	Steps   []StepState          // in the plan's order
	Publish []lbplan.OwnerRecord // those whose values are known by now
}

// Report may be called before Execute, or after it has returned.
func (r *Run) Report() Report {
	report := Report{Steps: make([]StepState, len(r.nodes)), Publish: r.knownRecords()}
	for i, n := range r.nodes {
		report.Steps[i] = n.StepState
	}
	return report
}
