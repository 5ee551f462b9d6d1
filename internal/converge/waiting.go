package converge

import (
	"slices"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Some events leave no record, such as outside DNS having moved. So a run that sees one puts a
// label on the resource that is waiting to go, and later runs count from that write.

// AwaitNoted returns a wait that counts from an event which leaves no record, for a resource that the
// plan deletes. The event has happened once the steps in seen are done. Its name tells it from other events.
func (d *Draft) AwaitNoted(r refs.Ref, event string, label schedule.Label, delay time.Duration, seen ...*schedule.Step) *schedule.Step {
	h := d.historyOf(r)
	if h.noted == nil {
		h.noted = d.awaitNoted(r, event, label, delay, seen)
	}
	return h.noted
}

func (d *Draft) awaitNoted(r refs.Ref, event string, label schedule.Label, delay time.Duration, seen []*schedule.Step) *schedule.Step {
	live, value := view.Resource(d.World.Live.Resources[r]), body.Hash(event)[:naming.HashLength]
	age := d.World.Live.Changed(r)
	switch {
	case live.WaitingFor() == value && age.Known:
		return d.Steps.Pause(label, delay).Since(age)
	case age.Known && live.HasRoomForWaitingLabel():
		note := d.relabel(r, "note", value, "note when a wait began", "A later run can then tell how much of the wait is left.")
		return d.Steps.Pause(label, delay, note.Follow(seen...))
	}
	return d.Steps.Pause(label, delay, seen...)
}

// ClearStaleLabels takes the label off whatever is no longer waiting to go, so that no later run counts from it.
func (d *Draft) ClearStaleLabels() {
	for _, r := range slices.Concat(d.World.OfKind(refs.ForwardingRules), d.World.OfKind(refs.Certificates)) {
		live := view.Resource(d.World.Live.Resources[r])
		isMoot := d.IsDeleted(r) && len(d.Releases(r)) == 0
		if live.WaitingFor() == "" || d.readHistory(r).noted != nil || isMoot || d.World.OwnerBefore(r) != d.World.Owner {
			continue
		}
		s := d.relabel(r, "unnote", "", "remove a stale label", "It was waiting to go, and is in use again.")
		if !d.IsDeleted(r) {
			s.Follow(d.LastWrite(r))
			continue
		}
		for _, release := range d.Releases(r) {
			release.Follow(s)
		}
	}
}

// relabel adds a write that the World does not see, since the label is no part of any configuration.
func (d *Draft) relabel(r refs.Ref, verb, value, action, reason string) *schedule.Step {
	content := d.World.Config(r)
	if content == nil {
		content = d.World.Before.Config(r)
	}
	live := view.Resource(d.World.Live.Resources[r])
	write := &schedule.Write{
		Resource: r, Method: schedule.SetLabels, Body: view.Resource(content).LabelsRequest(value), Expect: kinds.Digest(r.Kind, live),
		Changes: []schedule.FieldChange{{Path: view.LabelsField + "." + naming.WaitingLabel, From: live.WaitingFor(), To: value}},
	}
	if r.Kind.Service() == refs.CertificateManager {
		write.Method = schedule.Patch
	}
	return d.Steps.AddWrite(schedule.Label{ID: d.Steps.ID(verb, r), Action: action, Subject: r.Name, Reason: reason}, write).Follow(d.gate...)
}
