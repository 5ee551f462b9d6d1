package world

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Editor is a World with the means to lay planned writes over it.
type Editor struct{ *World }

// Write leaves a resource with the given content, or deletes it with nil.
// It returns what the resource starts to refer to, and what it lets go.
func (e *Editor) Write(r refs.Ref, content body.Object) (gained, released []refs.Ref) {
	before, after := e.Targets(r, e.Config(r)), e.Targets(r, content)
	gained, released = lists.OnlyIn(after, before), lists.OnlyIn(before, after)
	for _, target := range slices.Concat(gained, released) {
		if _, isSaved := e.observedReferrers[target]; !isSaved {
			e.observedReferrers[target] = slices.Clone(e.referrers[target])
		}
	}
	for _, target := range gained {
		e.referrers[target] = append(e.referrers[target], r)
	}
	for _, target := range released {
		// An entry is not struck from its map's list one by one, which would take quadratic time.
		if target != r.Container() {
			e.referrers[target] = slices.DeleteFunc(e.referrers[target], func(user refs.Ref) bool { return user == r })
		}
	}
	if content == nil {
		e.deleted[r] = e.Raw(r)
	}
	e.planned[r] = content
	return gained, released
}

// SetEndpoints says which endpoints an internet group will have.
func (e *Editor) SetEndpoints(group refs.Ref, endpoints []view.Endpoint) {
	e.endpoints[group] = endpoints
}

// SetCertificate makes c the value that stands for its resource, such as one that is about to be created.
func (e *Editor) SetCertificate(c *certset.Certificate) {
	c.Own = e.Certificate(c.Ref).Own || !e.Exists(c.Ref)
	e.certificates[c.Ref] = c
}
