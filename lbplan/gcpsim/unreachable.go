package gcpsim

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

// partialSuccessVersion is the version of Compute's API, as Google's Go client sends it,
// under which an aggregated list always gives what it can.
const partialSuccessVersion = "2026-09-01"

// SetUnreachable cuts Compute's API off from some places, such as zones/europe-west1-b or
// regions/europe-west1, which includes its zones. Aggregated lists name them as unreachable,
// and requests for what is there get 503. With no places, all are back.
func (s *Server) SetUnreachable(places ...string) {
	s.lock()
	defer s.unlock()
	s.unreachable = slices.Clone(places)
}

// isCutOff reports whether a path, a link or a scope is in an unreachable place.
func (s *Server) isCutOff(path string) bool {
	path = "/" + path + "/"
	return slices.ContainsFunc(s.unreachable, func(place string) bool {
		region, isRegion := strings.CutPrefix(place, "regions/")
		return strings.Contains(path, "/"+place+"/") || isRegion && strings.Contains(path, "/zones/"+region+"-")
	})
}

// checkReach refuses a Compute request for a resource in an unreachable place, or for the health of a group there.
func (s *Server) checkReach(c *call) *apiError {
	if c.service == refs.Compute && len(s.unreachable) > 0 && (s.isCutOff(strings.Join(c.path, "/")) || s.isCutOff(c.body.text("group"))) {
		return Fault{Kind: ServerError}.refusal(c)
	}
	return nil
}

// dropUnreachable takes out of an aggregated list the scopes that are cut off, and under a PartialList fault its last one.
func (s *Server) dropUnreachable(c *call, list, items object, lastScope string) *apiError {
	missed := slices.Clone(s.unreachable)
	if c.fault.Kind == PartialList {
		missed = append(missed, lastScope)
	}
	if len(missed) == 0 {
		return nil
	}
	if c.query.Get("returnPartialSuccess") != "true" && c.version < partialSuccessVersion {
		return Fault{Kind: ServerError}.refusal(c)
	}
	missed = append(missed, slices.DeleteFunc(slices.Collect(maps.Keys(items)), func(scope string) bool { return !s.isCutOff(scope) })...)
	slices.Sort(missed)
	for _, scope := range missed {
		items[scope] = scopeWarning("UNREACHABLE", "The scope '"+scope+"' is unreachable.", scope)
	}
	list["unreachables"] = slices.Compact(missed)
	return nil
}
