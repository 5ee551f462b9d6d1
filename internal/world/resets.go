package world

import "github.com/safelb/safelb/refs"

// Reset is the live values of one resource that a plan takes back to their defaults, because the spec leaves them out.
type Reset struct {
	From, To refs.Ref // the live resource, and the one that has its role afterwards
	Settings []Setting
}

// Setting is one live value, for a message.
type Setting struct{ Path, Value string }

// String gives the path with the value.
func (s Setting) String() string { return s.Path + " (" + s.Value + ")" }
