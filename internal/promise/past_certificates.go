package promise

import (
	"cmp"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/issuance"
)

// A listing is an issued certificate on the list of a proxy or an entry, as observed.
type listing struct{ certificate, holder *history }

// listingsAt returns the certificates that cover the name on a listener at the start.
func (n *servedName) listingsAt(l *listener) []listing {
	found, known := n.listings[l]
	if !known {
		h := handshake{servedName: n, state: n.start, fail: func(string, *history) error { return nil }}
		h.saw = func(one listing) { found = append(found, one) }
		if _ = h.at(l); n.listings == nil {
			n.listings = map[*listener][]listing{}
		}
		n.listings[l] = found
	}
	return found
}

// listingsBefore returns the certificates that this client could count on at the start.
func (h *handshake) listingsBefore() (all []listing) {
	if h.wasServed {
		return h.listingsAt(h.listener)
	}
	for _, r := range h.before.routes {
		all = append(all, h.listingsAt(r.listener)...)
	}
	return all
}

// spreadLeft returns how long the plan must run before it leaves the name to a certificate
// that was observed. That is no time if the name has nothing better at the start: its
// certificate has just been renewed, say, or the name is not served everywhere yet.
func (h *handshake) spreadLeft(l listing) time.Duration {
	if h.loadingLeft(l) == 0 {
		return 0
	}
	before := h.listingsBefore()
	leftOf := func(l listing) time.Duration {
		// A write to a list is taken not to have attached the oldest certificate on it.
		isOlder := func(other listing) bool {
			return other.holder == l.holder && other.certificate.createdAt().Before(l.certificate.createdAt())
		}
		if !h.certificate(l.certificate, 0).isManaged && slices.Contains(before, l) && !slices.ContainsFunc(before, isOlder) {
			return 0
		}
		return h.loadingLeft(l)
	}
	left := leftOf(l)
	if len(before) > 0 && every(before, func(other listing) bool { return leftOf(other) >= left }) {
		return 0
	}
	return left
}

// loadingLeft returns how much longer a certificate may take to reach every front end.
func (w *world) loadingLeft(l listing) time.Duration {
	if w.Past.ReadAt.IsZero() {
		return 0
	}
	c := w.certificate(l.certificate, 0)
	if !c.isManaged {
		if !w.holdsAtStart(l.holder, l.certificate) {
			return 0 // the plan attaches it
		}
		return w.Past.left(attachDelay, w.writtenAt(l.holder))
	}
	if c.issuedBy == nil {
		o := l.certificate.versions[0].object
		c.issuedBy = new(issuance.IssuedBy(cmp.Or(body.String(o, "certificate"), body.String(o, "pemCertificate"))))
	}
	return w.Past.left(issueDelay, *c.issuedBy)
}

// mapLeft returns how much longer a proxy that was observed with a list and a map may serve the name from the list.
func (h *handshake) mapLeft(proxy *history) time.Duration {
	left := h.Past.left(mapDelay, h.writtenAt(proxy))
	isServing := func(c *history) bool {
		return h.holdsAtStart(proxy, c) && h.certificate(c, 0).isIssued && h.isCoveredBy(h.certificate(c, 0))
	}
	if left == 0 || !h.wasServed || !slices.ContainsFunc(h.certificatesOf(proxy, 0), isServing) {
		return 0
	}
	return left
}

// holdsAtStart reports whether a certificate is on the observed list, not just added to it by an edit.
func (w *world) holdsAtStart(holder, c *history) bool {
	return w.uses(holder, 0, c) && holder.attachmentOf(0, c).from == noStep
}
