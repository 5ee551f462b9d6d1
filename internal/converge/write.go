package converge

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Write adds one API call that leaves r as result, which is nil for a deletion.
// It follows the earlier writes to r, and whatever makes usable what r starts to refer to.
func (d *Draft) Write(r refs.Ref, method schedule.Method, request, result body.Object, reason string) *schedule.Step {
	k, before := kinds.Of(r.Kind), d.World.Config(r)
	w := &schedule.Write{Resource: r, Method: method, Body: request}
	verb := "change"
	switch method {
	case schedule.Insert:
		verb = "create"
		if before != nil {
			d.Problem(d.paths[r], "the %s %s must be created, but its name is taken", k.Noun, r.Name)
		}
	case schedule.Delete:
		verb = "delete"
	default:
		if !d.changesOnlyOwnHosts(r, before, result) {
			d.RequireChangeable(r)
		}
		w.Changes = fieldChanges(r.Kind, before, result)
	}
	if live := d.World.Live.Resources[r]; live != nil {
		w.Expect = kinds.Digest(r.Kind, live)
	}
	h := d.historyOf(r)
	s := d.Steps.AddWrite(schedule.Label{ID: d.Steps.ID(verb, r), Action: verb + " " + k.Noun, Subject: r.Name, Reason: reason}, w)
	s.Follow(h.last).Follow(h.edits...).Follow(d.gate...)
	gained, released := d.editor.Write(r, result)
	for _, target := range gained {
		s.Follow(d.Usable(target))
	}
	for _, target := range lists.Map(released, d.historyOf) {
		target.released = append(target.released, s)
	}
	if h.last = s; method == schedule.Insert {
		h.created, h.usable = cmp.Or(h.created, s), s
	}
	return s
}

// Insert adds the creation of r, marked as the spec's own.
func (d *Draft) Insert(r refs.Ref, content body.Object, reason string) *schedule.Step {
	resource := view.Resource(content)
	if resource.Mark().Owner == "" {
		resource.SetDescription(d.Mark().Describe(resource.Description()))
	}
	if r.Kind.Service() != refs.CertificateManager {
		resource.SetName(r.Name)
	}
	return d.Write(r, schedule.Insert, content, content, reason)
}

// Patch adds a merge patch of r.
func (d *Draft) Patch(r refs.Ref, patch body.Object, reason string) *schedule.Step {
	return d.Write(r, schedule.Patch, patch, body.Apply(d.World.Config(r), patch), reason)
}

// Delete adds the deletion of r, with no wait before it. Most deletions go through [Draft.Discard] instead.
func (d *Draft) Delete(r refs.Ref, reason string) *schedule.Step {
	return d.Write(r, schedule.Delete, nil, nil, reason)
}

// EditList adds an edit of a proxy's or an entry's certificates. Edits of one list do not follow
// each other. Only other edits, or the deletion of holder, may be planned after one.
func (d *Draft) EditList(holder refs.Ref, edit schedule.ListEdit, reason string) *schedule.Step {
	h := d.historyOf(holder)
	others := h.edits
	if len(others) == 0 {
		h.beforeEdits = h.last
	}
	h.last, h.edits = h.beforeEdits, nil
	before := d.World.Config(holder)
	s := d.Patch(holder, edit.Patch(holder, before, nil), reason)
	h.edits = slices.Concat(others, []*schedule.Step{s})

	// Which certificate comes to stand first is known only when the step runs, so that is not shown.
	certain := schedule.ListEdit{Detach: edit.Detach, Attach: edit.Attach}
	s.Write.Body, s.Write.Edit = nil, &edit
	s.Write.Changes = fieldChanges(holder.Kind, before, body.Apply(before, certain.Patch(holder, before, nil)))
	return s
}

// writeBeforeEdits calls write, and puts the writes that it adds to holder before the edits of holder's list, if it has any.
// They must leave that list alone.
func (d *Draft) writeBeforeEdits(holder refs.Ref, write func()) {
	h := d.historyOf(holder)
	edits, last := h.edits, h.last
	if len(edits) == 0 {
		write()
		return
	}
	h.last, h.edits = h.beforeEdits, nil
	write()
	for _, edit := range edits {
		edit.Follow(h.last)
	}
	h.beforeEdits, h.last, h.edits = h.last, last, edits
}

// fieldChanges returns what a reader of the plan sees of a write.
func fieldChanges(kind refs.Kind, before, after body.Object) []schedule.FieldChange {
	if kind == refs.URLMaps {
		before, after = view.URLMap(before).Outline(), view.URLMap(after).Outline()
	}
	var changes []schedule.FieldChange
	for _, difference := range kinds.Of(kind).Differences(before, after) {
		changes = append(changes, schedule.FieldChange{Path: view.ShortLinks(difference.Path), From: showValue(difference.From), To: showValue(difference.To)})
	}
	return changes
}

func showValue(v any) string {
	if v == nil {
		return ""
	}
	return placeholder.HideDigests(view.ShortLinks(body.Text(v)))
}
