package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// An attempt is one way to fit what is desired into the list.
type attempt struct {
	Wish
	// preemptible is a shared certificate to keep beside an interim one. It may be nil.
	preemptible *Certificate
	// newPreemptible asks for such a certificate to be made, for the names that fail.
	newPreemptible bool
}

func (a attempt) usesFreeSlot() bool { return a.preemptible != nil || a.newPreemptible }

// firstThatFits returns the plan of the first attempt that fits, or else the last one's error.
func firstThatFits(w Wish, slots int) (plan ListPlan, err error) {
	detached := detachFailed(w)
	for _, w := range []Wish{w, detached, dropSpares(detached)} {
		for _, a := range attempts(w, slots) {
			if a.usesFreeSlot() && len(w.Serving) > 0 {
				continue // a list that takes over is written once, so it has no time for an interim certificate
			}
			if plan, err = a.plan(slots); err == nil {
				return plan, nil
			}
		}
	}
	return ListPlan{}, err
}

// detachFailed frees the slots of our certificates that failed for good. They stay on record as spares.
func detachFailed(w Wish) Wish {
	failed := lists.Filter(w.Attached, func(c *Certificate) bool { return c.State == Failed && c.Own })
	w.Attached, w.Spare = lists.OnlyIn(w.Attached, failed), slices.Concat(w.Spare, failed)
	return w
}

// dropSpares gives up the spares that could serve: they take a slot each, where requests can share one.
func dropSpares(w Wish) Wish {
	w.Spare = lists.Filter(w.Spare, (*Certificate).HasFailed)
	return w
}

// attempts lists the ways to deal with names that fail validation, the best first.
func attempts(w Wish, slots int) (all []attempt) {
	failing := nameSet(lists.Set(w.Failing))
	preemptible := w.stillPreemptible()

	// 1. On a full list, go on with the interim certificate that is there, since that wins the free slot back.
	if len(preemptible) > 0 && w.isFullWith(preemptible, slots) {
		all = append(all, attempt{Wish: w, preemptible: preemptible[0]})
	}

	// 2. Give failing names certificates of their own. With room to spare, this is the one that fits.
	all = append(all, attempt{Wish: w})

	// 3. Give up the smallest stuck certificate, or two, so that their names share one with other failing names.
	stuckNew, stuckServed := w.smallestStuck(failing)
	for _, stuck := range [][]*Certificate{stuckNew, stuckServed} {
		for n := range min(len(stuck), 2) {
			all = append(all, attempt{Wish: w.withdraw(stuck[:n+1])})
		}
	}

	// 4. Keep one blocked certificate, and put an interim one for its other names in the free slot.
	if shared := slices.Concat(preemptible, lists.Filter(w.Attached, failing.blocked)); len(shared) > 0 {
		all = append(all, attempt{Wish: w, preemptible: shared[0]})
	}

	// 5. Make such a pair anew, in place of the smallest stuck certificate if there is one.
	all = append(all, attempt{Wish: w.withdraw(stuckNew[:min(len(stuckNew), 1)]), newPreemptible: true})

	// 6. Leave failing names where they are, though they block others.
	w.Failing = nil
	all = append(all, attempt{Wish: w})
	if len(preemptible) > 0 {
		all = append(all, attempt{Wish: w, preemptible: preemptible[0]})
	}
	return all
}

func (w Wish) withdraw(certificates []*Certificate) Wish {
	w.Withdrawn = slices.Concat(w.Withdrawn, certificates)
	return w
}

// isFullWith reports whether no slot is free, now or after the uploads, if these are attached too.
func (w Wish) isFullWith(certificates []*Certificate, slots int) bool {
	afterUploads := len(lists.OnlyIn(w.Attached, w.Withdrawn)) + len(lists.OnlyIn(w.Pinned, w.Attached))
	return max(len(w.Attached), afterUploads)+len(lists.OnlyIn(certificates, w.Attached)) >= slots
}

// smallestStuck returns the attached certificates that are stuck, the smallest first. Those
// for new names come apart from those for served ones, since the two never share a certificate.
func (w Wish) smallestStuck(failing nameSet) (forNew, forServed []*Certificate) {
	stuck, served := lists.Filter(lists.OnlyIn(w.Attached, w.Pinned), failing.stuck), w.served()
	slices.SortStableFunc(stuck, byNameCount)
	forNew = lists.Filter(stuck, func(c *Certificate) bool { return !isServed(c.Names[0], served) })
	return forNew, lists.OnlyIn(stuck, forNew)
}

func byNameCount(a, b *Certificate) int { return len(a.Names) - len(b.Names) }
