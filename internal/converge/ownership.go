package converge

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/refs"
)

// Mark returns the mark of what the spec creates.
func (d *Draft) Mark() naming.Mark { return naming.Mark{Owner: d.Spec.Name} }

// Locate says where the spec speaks of a resource, for problems with it.
func (d *Draft) Locate(r refs.Ref, path string) { d.paths[r] = path }

// MayChange reports whether the spec made a resource, or adopts it.
func (d *Draft) MayChange(r refs.Ref) bool {
	if owner := d.World.OwnerOf(r); owner != "" {
		return owner == d.Spec.Name
	}
	return d.Spec.Adopt.All || d.isListedToAdopt(r)
}

// MayRelyOn reports whether the spec made a resource, or asks for it. Another spec's must be named.
func (d *Draft) MayRelyOn(r refs.Ref) bool { return d.MayChange(r) || d.isListedToAdopt(r) }

func (d *Draft) isListedToAdopt(r refs.Ref) bool {
	return slices.ContainsFunc(d.Spec.Adopt.Only, func(spelling string) bool {
		return d.World.Live.Resolve(r, r.Kind, spelling) == r || spelling == r.Name
	})
}

// RequireChangeable reports a problem unless the spec may change r.
func (d *Draft) RequireChangeable(r refs.Ref) {
	if d.MayChange(r) {
		return
	}
	noun := kinds.Of(r.Kind).Noun
	if owner := d.World.OwnerOf(r); owner != "" {
		d.As(report.NotOwned).Problem(d.paths[r],
			"the %s %s belongs to the spec %q, so this spec cannot change it", noun, r.Name, owner)
	} else {
		d.As(report.NotOwned).Problem(d.paths[r],
			"the %s %s must change, and something else made it: to allow that, set adopt: true, or list %s under adopt", noun, r.Name, r)
	}
}

// changesOnlyOwnHosts reports whether a write is to the spec's hosts in a URL map, which need no adoption.
func (d *Draft) changesOnlyOwnHosts(r refs.Ref, before, after body.Object) bool {
	if r.Kind != refs.URLMaps {
		return false
	}
	own := d.Spec.OwnHosts()
	hasHosts := d.Spec.Hosts != nil || own.Of(before).HasEntries()
	return hasHosts && body.Equal(body.Object(own.Others(before)), body.Object(own.Others(after)))
}

// PathOf returns where the spec speaks of a resource, or "".
func (d *Draft) PathOf(r refs.Ref) string { return d.paths[r] }

// Located returns the resources that the spec speaks of, in no order.
func (d *Draft) Located() []refs.Ref { return slices.Collect(maps.Keys(d.paths)) }
