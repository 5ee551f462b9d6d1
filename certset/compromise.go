package certset

import (
	"iter"
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// compromises yields the wish, and then ever less of it, in case the slots do not suffice.
func compromises(w Wish, failing nameSet, slots int) iter.Seq[Wish] {
	// Spares take a slot each, where new requests can share one. Failures stay on record.
	withoutSpares := w
	withoutSpares.Spare = lists.Filter(w.Spare, (*Certificate).HasFailed)
	return func(yield func(Wish) bool) {
		for _, w := range []Wish{w, withoutSpares} {
			if slices.ContainsFunc(variants(w, failing, slots), func(w Wish) bool { return !yield(w) }) {
				return
			}
		}
	}
}

func variants(w Wish, failing nameSet, slots int) (all []Wish) {
	addGuest := func(packs []*Certificate) {
		if len(packs) > 0 { // there is one free slot
			all = append(all, w)
			all[len(all)-1].guest = packs[0]
		}
	}
	bridged := bridgedPacks(slices.Concat(w.Attached, w.Spare), w.Attached)
	if len(w.Attached)+len(lists.OnlyIn(bridged, w.Attached)) >= slots {
		addGuest(bridged) // first, since that wins the free slot back
	}
	all = append(all, w)
	// The smallest stuck certificate can take in more names that fail: served ones, or others.
	stuck, served := lists.Filter(w.Attached, failing.stick), NewIndex(w.Attached...)
	slices.SortStableFunc(stuck, func(a, b *Certificate) int { return len(a.Names) - len(b.Names) })
	for _, isServed := range []bool{false, true} {
		if i := slices.IndexFunc(stuck, func(c *Certificate) bool { return served.serves(c.Names[0]) == isServed }); i >= 0 {
			all = append(all, w)
			all[len(all)-1].Withdrawn = append(slices.Clip(w.Withdrawn), stuck[i])
		}
	}
	addGuest(slices.Concat(bridged, lists.Filter(w.Attached, failing.holdUp)))
	w.Failing = nil
	return append(all, w)
}

// Bridges reports whether c is there to serve some of a pack's names until that is issued.
//
// With no slot for a certificate of their own, failing names stay on their pack, and the
// others get a bridge. The pack is then a guest in the free slot: it gives way to any
// rotation, and once it is issued the bridge goes.
func (c *Certificate) Bridges(pack *Certificate) bool {
	return len(c.Names) < len(pack.Names) && c.Managed && pack.Managed && (c.Own || c.Ref.IsZero()) && pack.Own && !pack.HasFailed() &&
		!slices.ContainsFunc(c.Names, func(name string) bool { return !slices.Contains(pack.Names, name) })
}

func bridgedPacks(packs, list []*Certificate) []*Certificate {
	return lists.Filter(packs, func(pack *Certificate) bool {
		return slices.ContainsFunc(list, func(c *Certificate) bool { return c.Bridges(pack) })
	})
}
