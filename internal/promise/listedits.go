package promise

import (
	"slices"
	"time"

	"github.com/safelb/safelb/refs"
)

// ListEdit changes some certificates of a proxy or an entry. Edits need not follow each
// other, so they make no versions: each bounds one certificate's attachment in the last version.
type ListEdit struct {
	Detach, Attach []refs.Ref
	Heirs          []refs.Ref // candidates for primary: one may take the place of a detached certificate
}

// An attachment is when a list holds a certificate.
type attachment struct {
	from, until int  // steps, or noStep
	isUncertain bool // it may never begin
}

// attachmentOf returns when a version of holder refers to target, given that it ever does.
func (h *history) attachmentOf(version int, target *history) attachment {
	if s, isBounded := h.versions[version].attachments[target]; isBounded {
		return s
	}
	return attachment{from: noStep, until: noStep}
}

// viewLink is like view, for a version of h while it refers to target, or an edit that ends this is younger than delay.
func (s *partialState) viewLink(h *history, version int, target *history, staleFor lag, delay time.Duration, then func()) {
	attachment := h.attachmentOf(version, target)
	s.view(h.timeline, version, staleFor, func() {
		s.assume([]int{attachment.from}, []fact{{attachment.until, delay}}, then)
	})
}

func listField(holder *history) string {
	if isSecure(holder) {
		return "sslCertificates"
	}
	return "certificates"
}

func (w *world) editList(h *history, i int) error {
	fail := func(detail string) error { return inconsistent(h, []int{i}, "%s", detail) }
	if h.isWritten() && !w.order.follows(i, h.timeline[h.last()].step) {
		return fail(writtenEarly)
	}
	if !h.exists(h.last()) {
		return fail("would have its certificates changed, but is not known to exist")
	}
	edit, listed, v := &w.Steps[i].Edit, w.certificatesOf(h, h.last()), &h.versions[h.last()]
	if h.edits = append(h.edits, i); v.attachments == nil {
		v.attachments = map[*history]attachment{}
	}
	for n, r := range slices.Concat(edit.Detach, edit.Attach, edit.Heirs) {
		c := w.history(r)
		joined, isEdited := v.attachments[c]
		isListed, isPromoted := slices.Contains(listed, c), n >= len(edit.Detach)+len(edit.Attach)
		isDetached := n < len(edit.Detach)
		hasJoined := isEdited && joined.until == noStep && !joined.isUncertain && w.order.follows(i, joined.from)
		switch {
		case isPromoted && isListed && (!isEdited || hasJoined):
			v.promoted = append(v.promoted, c) // it only moves
		case isEdited || slices.Contains(v.promoted, c) || isListed != isDetached:
			return fail("would gain or lose " + r.Short() + ", which may be done already, or undone by another step")
		case isPromoted && isSecure(h):
			return fail("would have " + r.Short() + " as its primary certificate, but does not list it")
		case isListed:
			v.attachments[c] = attachment{from: noStep, until: i}
		default:
			v.attachments[c], v.links, v.list = attachment{i, noStep, isPromoted}, append(v.links, link{listField(h), c}), nil
		}
	}
	return nil
}

// checkEditedSize checks that a list is never empty or overfull, in any order of its edits.
func (w *world) checkEditedSize(h *history) error {
	version := h.lastMade()
	list := w.certificatesOf(h, version)
	size, remaining := 0, 0
	var freed []int // for each that joins, how many are sure to have left by then
	for _, c := range list {
		switch s := h.attachmentOf(version, c); {
		case s.isUncertain: // it takes another's place
		case s.from != noStep:
			freed = append(freed, w.detachedBefore(h, s.from))
		case s.until == noStep:
			size, remaining = size+1, remaining+1
		default:
			size++
		}
	}
	if isMixed(list) {
		return inconsistent(h, h.edits, mixedKinds)
	}
	if isSecure(h) && remaining == 0 && w.target(h, version, "certificateMap") == nil {
		return inconsistent(h, h.edits, "could be left with no certificate")
	}
	// Of any n that have joined, one is at least nth in this order.
	slices.Sort(freed)
	for n, gone := range freed {
		if most, limit := size+n+1-gone, listLimit(h, list); most > limit {
			return inconsistent(h, h.edits, "could have %d certificates, and the limit is %d", most, limit)
		}
	}
	return nil
}

// detachedBefore returns how many of h's certificates are sure to be detached once a step is done.
func (w *world) detachedBefore(h *history, step int) (most int) {
	detaches := func(edit int) bool { return slices.Contains(h.edits, edit) && len(w.Steps[edit].Edit.Detach) > 0 }
	for _, edit := range h.edits {
		if detaches(edit) && w.order.follows(step, edit) {
			most++
		}
	}
	for _, earlier := range w.Steps[step].After {
		if wait := &w.Steps[earlier]; wait.Op == AwaitEnough && every(wait.Among, detaches) {
			most = max(most, wait.Count)
		}
	}
	return most
}
