package lbplan

import "github.com/safelb/safelb/refs"

// ListEdit changes some certificates of a proxy or a map entry, and leaves the rest as the
// plan's other edits have left them. The API takes only whole lists, so a write that held
// its list would have to follow every other, even one that waits for a stuck domain.
type ListEdit struct {
	Detach []refs.Ref `json:"detach,omitempty"`
	Attach []refs.Ref `json:"attach,omitempty"` // they go last
	// Heirs are for the case that the first certificate is detached. Its place goes to
	// the one of them that the run saw issued first.
	Heirs []refs.Ref `json:"heirs,omitempty"`
}
