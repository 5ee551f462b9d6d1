package lbplan

import (
	"github.com/safelb/safelb/refs"
)

// Any, as a collection's Region, stands for the global scope with every region and
// zone, and as its Parent for every certificate map.
const Any = "-"

// Read is one list that the planner needs.
type Read struct {
	// Collection is what to list. With only its Project set, it asks for the project's number.
	Collection refs.Ref `json:"collection"`
	// Optional says that the planner can do without the list if its API is disabled
	// or the caller may not read it.
	Optional bool `json:"optional,omitempty"`
}

// Reads returns the lists that planning the spec needs, given those already in live.
// What they return can call for more, so ask again until nothing new comes up.
func Reads(spec *Spec, live *State) []Read { return nil }
