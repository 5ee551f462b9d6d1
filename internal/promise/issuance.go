package promise

import (
	"slices"
)

// checkIssuance checks that no wait holds back the attachment that it depends on.
func (w *world) checkIssuance() error {
	for _, h := range w.touched {
		for _, wait := range h.waits {
			if w.Steps[wait].Op == AwaitIssued && w.certificate(h, h.lastMade()).needsProxy && w.blocksAttachment(h, wait) {
				const why = " would never be issued: Google issues it only while it is attached, and it is attached only once it is issued."
				return &Violation{Served, h.ref.Short(), slices.Clone(w.Steps[wait].After), h.ref.Short() + why}
			}
		}
	}
	return nil
}

func (w *world) blocksAttachment(certificate *history, wait int) bool {
	blocked := false
	for _, holder := range w.referrersOf(certificate) {
		for version, c := range holder.timeline {
			if w.uses(holder, version, certificate) {
				if attached := max(c.step, holder.attachmentOf(version, certificate).from); !w.order.follows(attached, wait) {
					return false
				}
				blocked = true
			}
		}
	}
	return blocked
}
