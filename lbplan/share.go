package lbplan

import "github.com/safelb/safelb/refs"

// Share is the part of a URL map that a plan is about, since other specs may own hosts of it.
// A write to that map takes only this part from its Body, and the rest from the map as just read.
// [Write.Expect] and [Plan.Relies] hold the digest of this part alone.
type Share struct {
	URLMap refs.Ref `json:"urlMap"`
	// Owners are the spec's name and its former ones. The host rules and path matchers with their marks are in the share.
	Owners []string `json:"owners"`
	// OnlyHosts says that nothing else is. Otherwise, so is all of the map that bears no spec's mark.
	OnlyHosts bool `json:"onlyHosts,omitempty"`
	// Borrowed are the backends that the share stops sending requests to, and that the spec did not make.
	Borrowed []refs.Ref `json:"borrowed,omitempty"`
	// InUse are the backends that the map sent requests to, if the plan changes a backend or a part of one in place.
	// The plan takes any other for idle, so such a write must find that no other spec has started to use it.
	InUse []refs.Ref `json:"inUse,omitempty"`
}
