package gcp

import (
	"cmp"
	"time"

	"github.com/safelb/safelb/lbplan"
)

// Result says where a plan stands. Each step is in exactly one of its four lists,
// in the plan's order, followed by any waits that [Spread] adds.
// It is plain data that encoding/json saves and reads back.
type Result struct {
	Project string `json:"project"`
	Name    string `json:"name"`

	Done       []lbplan.StepID `json:"done,omitempty"`
	Failed     []Failure       `json:"failed,omitempty"`
	Waiting    []Waiting       `json:"waiting,omitempty"`
	NotStarted []lbplan.StepID `json:"notStarted,omitempty"`

	// Unconfirmed holds those of the done steps that ended with no proof.
	Unconfirmed []Unconfirmed `json:"unconfirmed,omitempty"`

	// Publish holds those of the plan's owner records whose values are known by now.
	Publish []lbplan.OwnerRecord `json:"publish,omitempty"`

	// Reached is the stage that [Until] asked for, if the run got that far.
	Reached Stage `json:"reached,omitempty"`
	// Skipped holds the waits that traffic was moved ahead of, in an [Emergency].
	Skipped []lbplan.StepID `json:"skipped,omitempty"`
	// NextPass is when planning and applying again is next worth it, on the client's clock: when
	// there may be something to write or a certificate to see issued, or else when the last wait is over.
	// It is zero if all is done, or if what is left needs consent or a mended cause first.
	NextPass time.Time `json:"nextPass,omitzero"`
}

// Complete reports whether every step is done. It is false for the nil Result of a run that never began.
func (r *Result) Complete() bool {
	return r != nil && len(r.Failed)+len(r.Waiting)+len(r.NotStarted) == 0
}

// Failure is a step that failed. The steps that follow it were not started.
type Failure struct {
	Step    lbplan.StepID `json:"step"`
	Action  string        `json:"action"`
	Subject string        `json:"subject"`
	Cause   string        `json:"cause"`
	Advice  string        `json:"advice"` // what to do about it
	Err     error         `json:"-"`      // the cause, for errors.Is and errors.As
}

// Error gives the step, the cause and what to do.
func (f *Failure) Error() string {
	f = cmp.Or(f, &Failure{})
	return f.Action + " " + f.Subject + ": " + f.Cause + "; " + f.Advice
}

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return cmp.Or(f, &Failure{}).Err }

// Waiting is a step that has started and not ended: a wait, or a write whose outcome
// the run did not stay for. A step that is held back is one too.
type Waiting struct {
	Step    lbplan.StepID `json:"step"`
	Action  string        `json:"action"`
	Subject string        `json:"subject"`
	Code    lbplan.Code   `json:"code,omitempty"` // what it waits for
	Why     string        `json:"why"`
	Until   time.Time     `json:"until,omitzero"`  // when a timed wait ends
	Held    bool          `json:"held,omitempty"`  // it waits for a hazard to be allowed, and time will not end that
	Needs   string        `json:"needs,omitempty"` // what a domain's owner must do before it can end
}

// Unconfirmed is a wait that ended with no proof: its time had passed and nothing had
// reported, or it was allowed as unproven. The steps after it went ahead.
type Unconfirmed struct {
	Step    lbplan.StepID `json:"step"`
	Action  string        `json:"action"`
	Subject string        `json:"subject"`
	Why     string        `json:"why"`
}

// EventKind says what an [Event] reports.
type EventKind string

// The kinds of event.
const (
	StepStarted EventKind = "started"
	StepWaiting EventKind = "waiting" // sent again whenever the reason changes
	StepDone    EventKind = "done"
	StepFailed  EventKind = "failed"
	StepSkipped EventKind = "skipped" // a wait that is not run at all, in an [Emergency]
	// Blocked says that the run now waits only for people, and in its Message what they must do.
	Blocked EventKind = "blocked"
	// RecordKnown gives a record that a domain's owner must publish, as soon as its value is known.
	RecordKnown EventKind = "publish"
)

// Event is one piece of progress. See [OnEvent].
type Event struct {
	Kind EventKind `json:"kind"`
	At   time.Time `json:"at"` // on the client's clock

	// Step, Action and Subject are the step's. A RecordKnown or Blocked event has none.
	Step    lbplan.StepID `json:"step,omitempty"`
	Action  string        `json:"action,omitempty"`
	Subject string        `json:"subject,omitempty"`

	Code    lbplan.Code         `json:"code,omitempty"`    // what the step waits for
	Message string              `json:"message,omitempty"` // why the step waits, why it failed and what to do, or why it is done but [Unconfirmed]
	Until   time.Time           `json:"until,omitzero"`    // when a timed wait ends
	Needs   string              `json:"needs,omitempty"`   // what a domain's owner must do before the wait can end
	Record  *lbplan.OwnerRecord `json:"record,omitempty"`
}
