package schedule

import (
	"maps"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Share is the part of the load balancer's URL map that a plan is about. It becomes an lbplan.Share, which documents the fields.
type Share struct {
	URLMap    refs.Ref
	Owners    []string
	OnlyHosts bool
	Borrowed  []refs.Ref
	InUse     []refs.Ref
}

// Of returns the part of a resource that the plan is about. That is all of it, unless it is the share's URL map.
// A nil Share is about all of everything.
func (s *Share) Of(r refs.Ref, content body.Object) body.Object {
	if s == nil || r != s.URLMap {
		return content
	}
	return s.Part().Of(content)
}

// Apply returns the request, less the fingerprint, that writes the share of a planned map to the live one.
func (s *Share) Apply(live, planned body.Object) body.Object {
	return s.Part().Apply(kinds.Of(refs.URLMaps).Writable(live), planned)
}

// Part says which entries of the map are in the share.
func (s *Share) Part() view.Share { return view.Share{Owners: s.Owners, OnlyHosts: s.OnlyHosts} }

// ChangesBackend reports whether a write changes, in place, something that stands behind a URL map.
// A deletion does not count, since the API refuses it while anything refers to the resource.
func ChangesBackend(r refs.Ref, method Method) bool {
	behind := []refs.Kind{refs.BackendServices, refs.BackendBuckets, refs.HealthChecks, refs.NetworkEndpointGroups}
	return method != Insert && method != Delete && slices.Contains(behind, r.Kind)
}

// OwnersOr returns the names under which a plan writes, given its own.
func (s *Share) OwnersOr(name string) []string {
	if s == nil {
		return []string{name}
	}
	return s.Owners
}

// WritesConcerning returns when each resource was last written, passing over the writes to a URL map
// that concern only other specs than the owners. Its maps are those of an lbplan.History.
func WritesConcerning(owners []string, writes map[refs.Ref]time.Time, writers map[refs.Ref]map[string]time.Time) map[refs.Ref]time.Time {
	if len(writers) == 0 {
		return writes
	}
	own := map[refs.Ref]time.Time{}
	maps.Copy(own, writes)
	for urlMap, bySignature := range writers {
		times := []time.Time{bySignature[""]}
		for _, owner := range owners {
			times = append(times, bySignature[naming.Signature(owner)])
		}
		if own[urlMap] = slices.MaxFunc(times, time.Time.Compare); own[urlMap].IsZero() {
			delete(own, urlMap)
		}
	}
	return own
}
