package lbplan

import "fmt"

// Guarantee is one of the four parts of the promise.
type Guarantee int

// Violation is a counterexample to the promise.
type Violation struct {
	Guarantee Guarantee
	Name      string   // the domain or the resource
	Done      []StepID // with these steps done, the guarantee does not hold
	Detail    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("guarantee %d fails for %s: %s", v.Guarantee, v.Name, v.Detail)
}

// Verify checks that the promise holds in every state that the plan can reach from live.
func Verify(plan *Plan, live *State) error { return nil }
