package converge

import (
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/refs"
)

// A history is what the plan does to one resource.
type history struct {
	created, last *schedule.Step
	usable        *schedule.Step   // after which others may start to refer to it
	released      []*schedule.Step // the writes that stop referring to it
	noted         *schedule.Step   // the wait that counts from its label

	// Edits of a list of certificates run in any order, after the write that came before them all.
	edits       []*schedule.Step
	beforeEdits *schedule.Step
}

// historyOf returns a history that may be added to.
func (d *Draft) historyOf(r refs.Ref) *history {
	h := d.history[r]
	if h == nil {
		h = &history{}
		d.history[r] = h
	}
	return h
}

func (d *Draft) readHistory(r refs.Ref) history {
	if h := d.history[r]; h != nil {
		return *h
	}
	return history{}
}

// Creation returns the write that creates r, or nil if the plan does not.
func (d *Draft) Creation(r refs.Ref) *schedule.Step { return d.readHistory(r).created }

// LastWrite returns the latest write to r, or nil if there is none.
func (d *Draft) LastWrite(r refs.Ref) *schedule.Step { return d.readHistory(r).last }

// Usable returns the step after which others may start to refer to r, or nil if they may now.
func (d *Draft) Usable(r refs.Ref) *schedule.Step { return d.readHistory(r).usable }

// UsableAfter makes whatever starts to refer to r follow a step, if there is one, and returns that.
func (d *Draft) UsableAfter(r refs.Ref, s *schedule.Step) *schedule.Step {
	if s != nil {
		d.historyOf(r).usable = s
	}
	return s
}

// Releases returns the writes that stop referring to r.
func (d *Draft) Releases(r refs.Ref) []*schedule.Step { return d.readHistory(r).released }

// IsDeleted reports whether the plan deletes r.
func (d *Draft) IsDeleted(r refs.Ref) bool { return d.LastWrite(r) != nil && !d.World.Exists(r) }

// Settled returns a wait until r's content, as written so far, has reached every front end.
func (d *Draft) Settled(r refs.Ref, reason string) *schedule.Step {
	id, last := d.Steps.ID("settle", r), d.LastWrite(r)
	if last != nil {
		id = "settle " + last.ID
	}
	return d.Steps.Pause(schedule.Label{ID: id, Action: "let a change spread", Subject: r.Name, Reason: reason}, schedule.ConfigDelay, last).
		Since(d.World.Live.Changed(r))
}

// Settling is like Settled, but returns nil unless the plan writes r or the record shows that something just has.
func (d *Draft) Settling(r refs.Ref, reason string) *schedule.Step {
	if d.LastWrite(r) == nil && d.World.Live.Unsettled(schedule.ConfigDelay, r) == 0 {
		return nil
	}
	return d.Settled(r, reason)
}

// RedirectEnded returns the waits until no front end has an HTTP proxy's redirect to HTTPS any more. That ends
// by a write to the proxy, or to a URL map of its own beside the main one, in this run or just before it.
func (d *Draft) RedirectEnded(httpProxy, mainMap refs.Ref, reason string) []*schedule.Step {
	waits := []*schedule.Step{d.Settling(httpProxy, reason)}
	if own := d.World.Proxy(httpProxy).URLMap(); own != mainMap {
		waits = append(waits, d.Settling(own, reason))
	}
	return waits
}
