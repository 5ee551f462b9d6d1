package lbplan

import "errors"

var errPending = errors.New("the planner is not written yet")

// Validate checks what can be checked without the live state. Its error is a *SpecError.
func (s *Spec) Validate() error { return nil }

// New plans the spec against the live state.
func New(spec *Spec, live *State) (*Plan, error) { return nil, errPending }

// Destroy plans the removal of what the spec owns.
func Destroy(spec *Spec, live *State) (*Plan, error) { return nil, errPending }

// Status reports on each domain.
func Status(spec *Spec, live *State) ([]DomainStatus, error) { return nil, errPending }

// Import returns the spec of the load balancer behind a forwarding rule, given as a name or a reference.
// The state comes from observing a Spec that has only its Project.
func Import(project, rule string, live *State) (*Spec, error) { return nil, errPending }
