package schedule

import (
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Label names a step, and says what a reader of the plan sees of it.
type Label struct {
	ID      string // the same work has the same ID in a later plan
	Action  string // the same for like steps: "create certificate"
	Subject string // a domain or a resource's name
	Reason  string
}

// Step is one API write or one wait: exactly one of Write, Records and Wait is set.
//
// A nil *Step is work that is not needed. It can follow and be followed, to no effect.
type Step struct {
	Label
	Hazards []hazard.Hazard

	Write   *Write
	Records *RecordChange
	Wait    *Wait

	schedule *Schedule
	after    []*Step

	isOnRecord bool          // the wait also counts from events before the plan
	left       time.Duration // what those leave of it
}

// String returns the step's ID.
func (s *Step) String() string { return s.ID }

// Follow makes the step wait for earlier ones, and returns it.
func (s *Step) Follow(earlier ...*Step) *Step {
	for _, e := range earlier {
		if s != nil && e != nil && e != s {
			s.after = append(s.after, e)
		}
	}
	return s
}

// After returns the IDs of the steps that s follows, sorted.
func (s *Step) After() []string {
	if len(s.after) == 0 {
		return nil
	}
	ids := lists.Map(s.after, (*Step).String)
	slices.Sort(ids)
	return slices.Compact(ids)
}

// ShowAction replaces the action that a reader sees, and returns the step.
func (s *Step) ShowAction(action string) *Step {
	s.Action = action
	return s
}

// ShowSubject replaces the subject that a reader sees, and returns the step.
func (s *Step) ShowSubject(subject string) *Step {
	s.Subject = subject
	return s
}

// Does reports whether the step is a write by that method.
func (s *Step) Does(method Method) bool { return s.Write != nil && s.Write.Method == method }

// Method is the name of an API method. Those not listed here come from the table of kinds.
type Method string

// The methods that the planner names.
const (
	Insert                Method = "insert"
	Update                Method = "update"
	Patch                 Method = "patch"
	Delete                Method = "delete"
	SetLabels             Method = "setLabels"
	SetEdgeSecurityPolicy Method = "setEdgeSecurityPolicy"
	AttachEndpoints       Method = "attachNetworkEndpoints"
	DetachEndpoints       Method = "detachNetworkEndpoints"
)

// Write is one call that changes a resource. It becomes an lbplan.Write, which documents the fields.
type Write struct {
	Resource refs.Ref
	Method   Method
	Body     body.Object
	Edit     *ListEdit
	Expect   string
	Unissued []refs.Ref
	Changes  []FieldChange
	Routes   *routes.Difference
}

// FieldChange shows one value that a write changes. An absent value is "".
type FieldChange struct{ Path, From, To string }

// RecordChange is one atomic change to a zone.
type RecordChange struct {
	Zone        refs.Ref
	Delete, Add []dnszone.RecordSet
}
