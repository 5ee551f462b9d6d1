package gcpsim

import (
	"slices"

	"github.com/safelb/safelb/refs"
)

// identity tells a resource from a later one of the same name, which has none of its bindings.
type identity struct {
	ref refs.Ref
	id  string
}

func (v *version) identity() identity { return identity{v.ref, v.body.text("id")} }

// noteIAPMove remembers the IAP services to which a request came from another one.
func (w *watch) noteIAPMove(before, now []cover) {
	if !slices.ContainsFunc(before, func(c cover) bool { return hasIAP(c.backend) }) {
		return
	}
	for _, c := range now {
		stayed := func(old cover) bool { return old.backend != nil && old.backend.identity() == c.backend.identity() }
		if hasIAP(c.backend) && !slices.ContainsFunc(before, stayed) && !slices.Contains(w.movedTo, c.backend.identity()) {
			w.movedTo = append(slices.Clip(w.movedTo), c.backend.identity())
		}
	}
}

// lockedOut says why IAP refuses users that it used to let in, or is empty.
func (w *watch) lockedOut(l *look) (fault string) {
	var inUse []identity
	for _, service := range w.movedTo {
		guards := func(v backendView) bool { return hasIAP(v.version) && v.identity() == service }
		if !slices.ContainsFunc(w.exposure.backends[service.ref.Link()], guards) {
			continue
		}
		inUse = append(inUse, service)
		if l.read(worldTopic); !l.seededServices[service] && !l.iapAccess[service.ref] {
			fault = service.ref.Short() + " has IAP and no access bindings, so it refuses the users of the service before it"
		}
	}
	w.movedTo = inUse
	return fault
}
