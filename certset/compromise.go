package certset

import (
	"iter"
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// compromises yields the wish, and then ever less of it, in case the slots do not suffice.
func compromises(w Desired, failing nameSet, slots int) iter.Seq[Desired] {
	// A failure stays on record without its slot.
	failed := lists.Filter(w.Attached, func(c *Certificate) bool { return c.State == Failed && c.Own })
	withoutFailed := w
	withoutFailed.Attached, withoutFailed.Spare = lists.OnlyIn(w.Attached, failed), slices.Concat(w.Spare, failed)
	// Spares take a slot each, where new requests can share one.
	withoutSpares := withoutFailed
	withoutSpares.Spare = lists.Filter(withoutFailed.Spare, (*Certificate).HasFailed)
	return func(yield func(Desired) bool) {
		for _, w := range []Desired{w, withoutFailed, withoutSpares} {
			if slices.ContainsFunc(variants(w, failing, slots), func(w Desired) bool { return !yield(w) }) {
				return
			}
		}
	}
}

func variants(w Desired, failing nameSet, slots int) (all []Desired) {
	add := func(guest *Certificate, withdrawn ...*Certificate) {
		if guest != nil && len(w.Serving) > 0 {
			return // a list that takes over is written once, so it has no time for a bridge
		}
		variant := w
		variant.guest, variant.Withdrawn = guest, slices.Concat(w.Withdrawn, withdrawn)
		all = append(all, variant)
	}
	wanted := nameSet(lists.Set(w.Domains))
	guests := lists.Filter(bridgedPacks(slices.Concat(w.Attached, w.Spare), w.Attached), func(c *Certificate) bool { return wanted.hasAll(c) && !c.HasFailed() })
	afterUploads := len(lists.OnlyIn(w.Attached, w.Withdrawn)) + len(lists.OnlyIn(w.Pinned, w.Attached))
	if len(guests) > 0 && max(len(w.Attached), afterUploads)+len(lists.OnlyIn(guests, w.Attached)) >= slots {
		add(guests[0]) // first, since that wins the free slot back
	}
	add(nil)
	// The smallest stuck certificates can take in more names that fail: unproven ones, or served ones.
	stuck, served := lists.Filter(lists.OnlyIn(w.Attached, w.Pinned), failing.stick), w.served()
	slices.SortStableFunc(stuck, func(a, b *Certificate) int { return len(a.Names) - len(b.Names) })
	unproven := lists.Filter(stuck, func(c *Certificate) bool { return !served.serves(c.Names[0]) })
	for _, alike := range [][]*Certificate{unproven, lists.OnlyIn(stuck, unproven)} {
		for n := range min(len(alike), 2) {
			add(nil, alike[:n+1]...)
		}
	}
	if packs := slices.Concat(guests, lists.Filter(w.Attached, failing.holdUp)); len(packs) > 0 {
		add(packs[0]) // there is one free slot
	}
	add(&Certificate{Managed: true, Own: true}, unproven[:min(len(unproven), 1)]...)
	// As a last resort, failing names stay on their packs.
	w.Failing = nil
	add(nil)
	if len(guests) > 0 {
		add(guests[0])
	}
	return all
}

// makeGuest turns the one request for failing names into a pack that some certificate bridges:
// one that was a bridge already, or else the smallest new one.
func (p *listPlanner) makeGuest() bool {
	requests := lists.Filter(p.Final, func(c *Certificate) bool { return c.Ref.IsZero() })
	failing := lists.Filter(requests, func(c *Certificate) bool { return p.failing.hasAll(c) && !p.served.serves(c.Names[0]) })
	slices.SortStableFunc(requests, func(a, b *Certificate) int { return len(a.Names) - len(b.Names) })
	bridges := lists.Filter(p.Final, func(c *Certificate) bool { return slices.ContainsFunc(p.list, c.IsInterimFor) })
	if bridges = append(bridges, lists.OnlyIn(requests, failing)...); len(failing) != 1 || len(bridges) == 0 {
		return false
	}
	p.guest = failing[0]
	p.guest.Names, p.guest.Own = slices.Concat(bridges[0].Names, p.guest.Names), true
	return !isOverfull(p.guest)
}

// IsInterimFor reports whether c is there to serve some of a pack's names until that is issued.
//
// With no slot for a certificate of their own, failing names stay on their pack, and the
// others get a bridge. The pack is then a guest in the free slot: it gives way to any
// rotation, and once it is issued the bridge goes.
func (c *Certificate) IsInterimFor(pack *Certificate) bool {
	return len(c.Names) < len(pack.Names) && c.Managed && pack.Managed && (c.Own || c.Ref.IsZero()) && pack.Own &&
		!slices.ContainsFunc(c.Names, func(name string) bool { return !slices.Contains(pack.Names, name) })
}

func bridgedPacks(packs, list []*Certificate) []*Certificate {
	return lists.Filter(packs, func(pack *Certificate) bool {
		return slices.ContainsFunc(list, func(c *Certificate) bool { return c.IsInterimFor(pack) })
	})
}
