package world

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// A spec knows a resource by its logical name. Where the API cannot change a resource in
// place, a replacement under a derived name takes over, and its mark holds the logical name.

// markOf returns a resource's mark, with the spec's name in place of a former one.
func (w *World) markOf(o view.Resource) naming.Mark {
	mark := o.Mark()
	if slices.Contains(w.formerly, mark.Owner) {
		mark.Owner = w.Owner
	}
	return mark
}

// Names returns the spec's name, and then its former ones.
func (w *World) Names() []string { return append([]string{w.Owner}, w.formerly...) }

// hasDefaultName reports whether a name is the spec's, now or formerly, with a suffix.
func (w *World) hasDefaultName(name, suffix string) bool {
	stem, hasSuffix := strings.CutSuffix(name, suffix)
	return hasSuffix && (stem == w.Owner || slices.Contains(w.formerly, stem))
}

// IsDefaultRedirect reports whether a URL map has a name that the spec gives its redirect to HTTPS.
func (w *World) IsDefaultRedirect(urlMap refs.Ref) bool {
	return w.hasDefaultName(urlMap.Name, "-redirect") || slices.ContainsFunc(w.Names(), func(name string) bool {
		return urlMap.Name == naming.Derive(name+"-redirect", "", "")
	})
}

// MarkFor returns the mark that the spec puts on a resource. A spec's name is unique
// only in its project, so on a zone of another project the mark says which that is.
func (w *World) MarkFor(r refs.Ref) naming.Mark {
	if r.Project != w.Project {
		return naming.Mark{Owner: naming.Abroad(w.Owner, w.Project)}
	}
	return naming.Mark{Owner: w.Owner}
}

func (w *World) ownerIn(r refs.Ref, o view.Resource) string {
	owner := w.markOf(o).Owner
	if r.Kind != refs.ManagedZones || r.Project == w.Project || owner == "" {
		return owner
	}
	switch name, project, isAbroad := naming.CutAbroad(owner); {
	case !isAbroad:
		return naming.Abroad(o.Mark().Owner, r.Project) // a spec of the zone's own project, whatever its name
	case project == w.Project && (name == w.Owner || slices.Contains(w.formerly, name)):
		return w.Owner
	}
	return owner
}

// OwnerOf returns the name of the spec that made a resource, or "" if something else did.
func (w *World) OwnerOf(r refs.Ref) string { return w.ownerIn(r, w.Raw(r)) }

// OwnerBefore is like OwnerOf, also for a resource that the plan deletes.
func (w *World) OwnerBefore(r refs.Ref) string {
	return w.ownerIn(r, w.Live.Resources[r])
}

// IsOurs reports whether a resource exists, and the spec made it.
func (w *World) IsOurs(r refs.Ref) bool {
	return (r.Project == w.Project || r.Kind == refs.ManagedZones) && w.OwnerOf(r) == w.Owner
}

// Ours returns the live resources of a kind that the spec made, and that no step deletes.
func (w *World) Ours(kind refs.Kind) []refs.Ref { return lists.Filter(w.byKind[kind], w.IsOurs) }

// IsTrialCopy reports whether a resource exists only to try new settings.
func (w *World) IsTrialCopy(r refs.Ref) bool { return view.Resource(w.Raw(r)).IsTrialCopy() }

// Logical returns the name by which the spec knows r.
func (w *World) Logical(r refs.Ref) refs.Ref {
	if mark := w.markOf(w.Raw(r)); mark.Owner == w.Owner && mark.Logical != "" {
		return r.Named(mark.Logical)
	}
	return r
}

// Versions returns the live resources that go by a logical name: its replacements, then the original.
func (w *World) Versions(logical refs.Ref) []refs.Ref {
	found := slices.Clone(w.replacements[logical])
	if w.IsLive(logical) {
		found = append(found, logical)
	}
	return found
}

// OthersReplacements returns the live replacements that other specs made, by logical name.
func (w *World) OthersReplacements(kinds ...refs.Kind) map[refs.Ref][]refs.Ref {
	found := map[refs.Ref][]refs.Ref{}
	for _, kind := range kinds {
		for _, r := range w.byKind[kind] {
			if mark := w.markOf(w.Raw(r)); mark.Owner != w.Owner && mark.Logical != "" && !w.IsTrialCopy(r) {
				found[r.Named(mark.Logical)] = append(found[r.Named(mark.Logical)], r)
			}
		}
	}
	return found
}

// Named returns the logical resources of a kind that go by a name, in any place of the project.
func (w *World) Named(kind refs.Kind, name string) []refs.Ref {
	if w.byName[kind] == nil {
		index := map[string][]refs.Ref{}
		for _, r := range w.byKind[kind] {
			if r.Project != w.Project {
				continue
			}
			for _, known := range lists.Distinct([]refs.Ref{r, w.Logical(r)}) {
				index[known.Name] = append(index[known.Name], known)
			}
		}
		w.byName[kind] = index
	}
	return lists.Distinct(w.byName[kind][name])
}
