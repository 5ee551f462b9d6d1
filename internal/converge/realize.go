package converge

import (
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// The reasons for a write that has no particular one.
const (
	AsSpecSays = "The spec differs from what is live."
	IsMissing  = "The spec needs it, and it does not exist."
	IsUnwanted = "The spec no longer wants it."
)

// Realize carries out a decision, after some steps. It returns the last write, or nil if there is none.
// Whatever starts to refer to the resource follows all of it.
func (d *Draft) Realize(decision Decision, after ...*schedule.Step) *schedule.Step {
	r, reason := decision.Ref, AsSpecSays
	switch {
	case !decision.From.IsZero():
		reason = "It takes over from " + decision.From.Name + ", which cannot make this change in place."
	case !d.World.Exists(r):
		reason = IsMissing
	}
	last := d.UsableAfter(r, d.Converge(r, decision.Want, reason, after...))
	if creation := d.Creation(r); creation != nil && !decision.From.IsZero() {
		creation.Write.Changes = fieldChanges(r.Kind, d.World.Config(decision.From), decision.Want)
	}
	return last
}

// Differs reports whether a decision changes anything.
func (d *Draft) Differs(decision Decision) bool {
	r := decision.Ref
	return !d.World.Exists(r) || len(kinds.Of(r.Kind).Changed(d.World.Config(r), d.withoutKnownSecrets(r, decision.Want))) > 0
}

// Converge adds the writes that make r as wanted, and returns the last, or nil if there are none.
func (d *Draft) Converge(r refs.Ref, want body.Object, reason string, after ...*schedule.Step) (last *schedule.Step) {
	k := kinds.Of(r.Kind)
	if !d.World.Exists(r) {
		content := body.Clone(want)
		body.Delete(content, k.SetAfterInsert...)
		k.SpellOut(content, content)
		last = d.Insert(r, content, reason).Follow(after...)
		identity := view.Resource(content).Identity()
		last.Write.Changes = fieldChanges(r.Kind, identity, content)
		want, reason = body.Apply(want, identity), "An insert does not take this field."
	}
	want = d.withoutKnownSecrets(r, want)
	methodOf := func(field string) schedule.Method { return schedule.Method(kinds.Method(r, field)) }
	for _, fields := range lists.Group(k.Changed(d.World.Config(r), want), methodOf) {
		last = d.writeFields(r, methodOf(fields[0]), fields, want, reason).Follow(after...)
	}
	return last
}

func (d *Draft) writeFields(r refs.Ref, method schedule.Method, fields []string, want body.Object, reason string) *schedule.Step {
	before := d.World.Config(r)
	if method == schedule.Update {
		// An object that holds only defaults shows as no change, but its presence can matter.
		fields = lists.Filter(body.Keys(before, want), func(field string) bool { return kinds.Method(r, field) == string(schedule.Update) })
	}
	result := body.WithFields(before, want, fields...)
	var request body.Object
	switch method {
	case schedule.Update:
		request = body.Clone(result)
	case schedule.Patch:
		request = body.Patch(before, result)
	case schedule.SetEdgeSecurityPolicy:
		request = body.Apply(nil, body.Object{"securityPolicy": want[fields[0]]})
	case "":
		d.Problem(d.paths[r], "%s of %s cannot change in place", strings.Join(fields, ", "), r.Short())
	default:
		request = body.WithFields(nil, want, fields[0])
	}
	kinds.Of(r.Kind).SpellOut(request, result)
	return d.Write(r, method, request, result, reason)
}

// holderOf returns the path of the object that holds a field.
func holderOf(path string) string { return path[:strings.LastIndexByte(path, '.')] }

// withoutKnownSecrets drops the write-only values that the live resource has already.
func (d *Draft) withoutKnownSecrets(r refs.Ref, want body.Object) body.Object {
	live := d.World.Live.Resources[r]
	for path, digestField := range kinds.Of(r.Kind).Secrets {
		isWritten := body.Get(d.World.Config(r), path) != nil // by an earlier step
		if live == nil || body.Get(want, path) == nil || isWritten {
			continue
		}
		holder, without := holderOf(path), body.Clone(want)
		body.Delete(without, path)
		known := body.Get(want, path) == placeholder.SecretWithDigest(body.String(live, holder+"."+digestField))
		if digestField == "" {
			// Nothing reads back, so the secret goes only with a change to its siblings.
			known = body.Equal(body.Get(without, holder), body.Get(live, holder))
		}
		if known {
			want = without
		}
	}
	return want
}
