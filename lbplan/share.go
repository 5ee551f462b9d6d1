package lbplan

import (
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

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
}

// Of returns the part of a resource that the plan is about. That is all of it, unless it is the share's URL map.
// A nil Share is about all of everything.
func (s *Share) Of(r refs.Ref, content map[string]any) map[string]any {
	if s == nil || r != s.URLMap {
		return content
	}
	return s.internal().Of(content)
}

// Apply returns the request, less the fingerprint, that writes the share of a Body to the live URL map.
func (s *Share) Apply(live, body map[string]any) map[string]any {
	return s.internal().Apply(kinds.Of(refs.URLMaps).Writable(live), body)
}

func (s *Share) internal() view.Share {
	if s == nil {
		return view.Share{}
	}
	return view.Share{Owners: s.Owners, OnlyHosts: s.OnlyHosts}
}
