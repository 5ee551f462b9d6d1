package lbplan

import (
	"cmp"
	"maps"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// For returns the state without what observing a spec would not read of other projects.
// Use it on a snapshot of several projects, in which names and private addresses may repeat.
func (s *State) For(spec *Spec) *State {
	s, spec = cmp.Or(s, &State{}), cmp.Or(spec, &Spec{})
	kindIn := func(r refs.Ref) refs.Ref { return refs.Ref{Project: r.Project, Kind: r.Kind} }
	wanted := map[refs.Ref]bool{}
	isForeign := func(r refs.Ref) bool { return r.Project != spec.Project && !r.HasProjectNumber() && !wanted[kindIn(r)] }
	for { // what is read can call for more
		scoped := *s
		scoped.collections, scoped.resources = maps.Clone(s.collections), maps.Clone(s.resources)
		maps.DeleteFunc(scoped.collections, func(r refs.Ref, _ []body.Object) bool { return isForeign(r) })
		maps.DeleteFunc(scoped.resources, func(r refs.Ref, _ body.Object) bool { return isForeign(r) })
		if len(scoped.collections) == len(s.collections) {
			return s
		}
		more := lists.Filter(Reads(spec, &scoped), func(read Read) bool { return isForeign(read.Collection) })
		if len(more) == 0 {
			return &scoped
		}
		for _, read := range more {
			wanted[kindIn(read.Collection)] = true
		}
	}
}
