package lbplan

import (
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/refs"
)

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

// Patch returns the request that makes the edit in holder, whose content is live.
// issued holds the certificates that the run has waited for, in the order of their issuance.
func (e *ListEdit) Patch(holder refs.Ref, live map[string]any, issued []refs.Ref) map[string]any {
	return (*schedule.ListEdit)(e).Patch(holder, live, issued)
}
