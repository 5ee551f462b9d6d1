package promise

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// issuerOf returns the name of a managed certificate's issuance config, or "" for a public one.
func issuerOf(o body.Object) string {
	config, _ := refs.Parse(body.String(o, "managed.issuanceConfig"))
	return config.Name
}

func (w *world) hasPrivateCertificates() bool {
	return slices.ContainsFunc(w.all(refs.Certificates), func(c *history) bool { return issuerOf(c.versions[c.lastMade()].object) != "" })
}

// issuersAt returns the authorities of the managed certificates that some routes offer for the name, at the start or at the end.
func (n *servedName) issuersAt(s *partialState, routes []*route) (issuers []string) {
	note := func(c *history) {
		if version := c.lastMade(); n.certificate(c, version).isManaged {
			issuers = append(issuers, issuerOf(c.versions[version].object))
		}
	}
	for _, r := range routes {
		h := handshake{servedName: n, state: s, fail: func(string, *history) error { return nil }, offered: note}
		_ = h.at(listenerOn(n.listeners[r.address], r.port))
	}
	return issuers
}

// checkIssuers checks that the name does not change authority unannounced, since its clients may trust only the one that it has.
func (n *servedName) checkIssuers() error {
	if !n.hasPrivate || n.outageAllowed() {
		return nil
	}
	had := n.issuersAt(n.start, n.before.routes)
	isNew := func(issuer string) bool { return !slices.Contains(had, issuer) }
	if len(had) > 0 && slices.ContainsFunc(n.issuersAt(n.end, n.after.routes), isNew) {
		return n.violation(Served, n.everyStep(), "its certificate would come from another authority, and the plan has no hazard for that")
	}
	return nil
}
