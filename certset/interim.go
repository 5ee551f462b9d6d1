package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// IsInterimFor reports whether c is there to serve some of a shared certificate's names until
// that is issued. Nothing marks an interim certificate: it is known by having only some of
// the other's names. The package comment has an example.
func (c *Certificate) IsInterimFor(shared *Certificate) bool {
	bothManaged := c != nil && shared != nil && c.Managed && shared.Managed
	if bothOurs := bothManaged && (c.Own || c.isRequest()) && shared.Own; !bothOurs {
		return false
	}
	some, all := c.names(), shared.names()
	return len(some) < len(all) && !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// withInterimIn returns the certificates for which list holds an interim one.
func withInterimIn(list, certificates []*Certificate) []*Certificate {
	return lists.Filter(certificates, func(shared *Certificate) bool {
		return slices.ContainsFunc(list, func(c *Certificate) bool { return c.IsInterimFor(shared) })
	})
}

// stillPreemptible returns the certificates that an earlier run gave an interim one, and that can still take over from it.
func (w Wish) stillPreemptible() []*Certificate {
	wanted := nameSet(lists.Set(w.Domains))
	return lists.Filter(withInterimIn(w.Attached, slices.Concat(w.Attached, w.Spare)), func(c *Certificate) bool {
		return wanted.hasAll(c) && !c.HasFailed()
	})
}

// requestPreemptible adds another certificate's names to the one request for new names that fail,
// which makes that other an interim certificate. It takes one that was interim already, or else
// the smallest request.
func (p *listPlanner) requestPreemptible() error {
	requests := lists.Filter(p.Final, (*Certificate).isRequest)
	failing := lists.Filter(requests, func(c *Certificate) bool { return p.failing.hasAll(c) && !isServed(c.Names[0], p.served) })
	slices.SortStableFunc(requests, byNameCount)
	alreadyInterim := lists.Filter(p.Final, func(c *Certificate) bool { return slices.ContainsFunc(p.attached, c.IsInterimFor) })
	candidates := slices.Concat(alreadyInterim, lists.OnlyIn(requests, failing))
	if len(failing) != 1 || len(candidates) == 0 {
		return p.noSlot()
	}
	p.preemptible = failing[0]
	p.preemptible.Names, p.preemptible.Own = slices.Concat(candidates[0].names(), p.preemptible.Names), true
	if p.preemptible.HasTooManyNames() {
		return p.noSlot()
	}
	return nil
}

// interims returns the certificates that leave once the preemptible one serves.
func (p *listPlanner) interims() []*Certificate {
	if p.preemptible == nil {
		return nil
	}
	return lists.Filter(p.Final, func(c *Certificate) bool { return c.IsInterimFor(p.preemptible) })
}

// givesFreeSlotBack reports whether the preemptible certificate is in use, with interim ones
// whose leaving frees a slot. An interim certificate that has to queue helps nobody.
func (p *listPlanner) givesFreeSlotBack() bool {
	interims := p.interims()
	return slices.Contains(p.Final, p.preemptible) && len(interims) > 0 && !containsAny(p.Queued, interims)
}
