package routes

import (
	"cmp"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/refs"
)

// Stand-ins for what a short spelling leaves out. No real name has an underscore.
const (
	unknownProject           = "_"
	unknownKind    refs.Kind = "_"
)

// parseBackend reads any spelling of a backend. What it omits is unknownProject or unknownKind.
func parseBackend(spelling string) (refs.Ref, error) {
	return refs.Resolve(spelling, refs.Ref{Project: unknownProject, Kind: unknownKind})
}

// identities maps each spelling of a backend to a text that is the same for the same backend.
type identities map[string]string

// includes reports whether one of the targets is the backend, in any spelling.
func (ids identities) includes(targets []Target, backend string) bool {
	return slices.ContainsFunc(targets, func(t Target) bool { return ids[t.Backend] == ids[backend] })
}

// isBucket is false for a bare name whose kind the map does not show.
func (ids identities) isBucket(backend string) bool {
	return strings.Contains(ids[backend], "/"+string(refs.BackendBuckets)+"/")
}

// identify takes a short spelling for the one fuller spelling in the maps that fits it,
// in their own project if a selfLink tells which that is.
func identify(maps ...*computepb.UrlMap) identities {
	ids := identities{}
	parsed := map[string]refs.Ref{}
	home := unknownProject
	for _, m := range maps {
		if self, err := refs.Parse(m.GetSelfLink()); err == nil {
			home = self.Project
		}
		for _, r := range References(m) {
			if _, seen := ids[r.Value]; !seen {
				ids[r.Value] = r.Value
				if ref, err := parseBackend(r.Value); err == nil {
					parsed[r.Value] = ref
				}
			}
		}
	}
	// A partial path takes its project first, so that a bare name sees it and the link as one.
	complete(parsed, home, func(r refs.Ref) refs.Ref {
		r.Project = unknownProject
		return r
	})
	complete(parsed, home, func(r refs.Ref) refs.Ref {
		return refs.Ref{Project: unknownProject, Kind: unknownKind, Name: r.Name}
	})
	for spelling, ref := range parsed {
		ids[spelling] = ref.String()
	}
	return ids
}

// complete replaces each reference that is the short form of exactly one other.
func complete(parsed map[string]refs.Ref, home string, shorten func(refs.Ref) refs.Ref) {
	fuller := map[refs.Ref]refs.Ref{}
	for _, ref := range parsed {
		short := shorten(ref)
		if short == ref || home != unknownProject && ref.Project != unknownProject && ref.Project != home {
			continue
		}
		if rival, found := fuller[short]; found && rival != ref {
			ref = short
		}
		fuller[short] = ref
	}
	for spelling, ref := range parsed {
		parsed[spelling] = cmp.Or(fuller[ref], ref)
	}
}
