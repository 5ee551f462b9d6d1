package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// An attempt is one way to fit what is desired into the list.
type attempt struct {
	Desired
	// preemptible is a shared certificate to keep beside an interim one. It may be nil.
	preemptible *Certificate
	// newPreemptible asks for such a certificate to be made, for the names that fail.
	newPreemptible bool
}

func (a attempt) usesFreeSlot() bool { return a.preemptible != nil || a.newPreemptible }

// firstThatFits returns the plan of the first attempt that fits, or else the last one's error.
func firstThatFits(d Desired, slots int) (plan ListPlan, err error) {
	detached := detachFailed(d)
	for _, d := range []Desired{d, detached, dropSpares(detached)} {
		for _, a := range attempts(d, slots) {
			if a.usesFreeSlot() && len(d.Serving) > 0 {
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
func detachFailed(d Desired) Desired {
	failed := lists.Filter(d.Attached, func(c *Certificate) bool { return c.State == Failed && c.Own })
	d.Attached, d.Spare = lists.OnlyIn(d.Attached, failed), slices.Concat(d.Spare, failed)
	return d
}

// dropSpares gives up the spares that could serve: they take a slot each, where requests can share one.
func dropSpares(d Desired) Desired {
	d.Spare = lists.Filter(d.Spare, (*Certificate).HasFailed)
	return d
}

// attempts lists the ways to deal with names that fail validation, the best first.
func attempts(d Desired, slots int) (all []attempt) {
	failing := nameSet(lists.Set(d.Failing))
	preemptible := d.stillPreemptible()

	// 1. On a full list, go on with the interim certificate that is there, since that wins the free slot back.
	if len(preemptible) > 0 && d.isFullWith(preemptible, slots) {
		all = append(all, attempt{Desired: d, preemptible: preemptible[0]})
	}

	// 2. Give failing names certificates of their own. With room to spare, this is the one that fits.
	all = append(all, attempt{Desired: d})

	// 3. Give up the smallest stuck certificate, or two, so that their names share one with other failing names.
	stuckNew, stuckServed := d.smallestStuck(failing)
	for _, stuck := range [][]*Certificate{stuckNew, stuckServed} {
		for n := range min(len(stuck), 2) {
			all = append(all, attempt{Desired: d.withdraw(stuck[:n+1])})
		}
	}

	// 4. Keep one blocked certificate, and put an interim one for its other names in the free slot.
	if shared := slices.Concat(preemptible, lists.Filter(d.Attached, failing.blocked)); len(shared) > 0 {
		all = append(all, attempt{Desired: d, preemptible: shared[0]})
	}

	// 5. Make such a pair anew, in place of the smallest stuck certificate if there is one.
	all = append(all, attempt{Desired: d.withdraw(stuckNew[:min(len(stuckNew), 1)]), newPreemptible: true})

	// 6. Leave failing names where they are, though they block others.
	d.Failing = nil
	all = append(all, attempt{Desired: d})
	if len(preemptible) > 0 {
		all = append(all, attempt{Desired: d, preemptible: preemptible[0]})
	}
	return all
}

func (d Desired) withdraw(certificates []*Certificate) Desired {
	d.Withdrawn = slices.Concat(d.Withdrawn, certificates)
	return d
}

// isFullWith reports whether no slot is free, now or after the uploads, if these are attached too.
func (d Desired) isFullWith(certificates []*Certificate, slots int) bool {
	afterUploads := len(lists.OnlyIn(d.Attached, d.Withdrawn)) + len(lists.OnlyIn(d.Pinned, d.Attached))
	return max(len(d.Attached), afterUploads)+len(lists.OnlyIn(certificates, d.Attached)) >= slots
}

// smallestStuck returns the attached certificates that are stuck, the smallest first. Those
// for new names come apart from those for served ones, since the two never share a certificate.
func (d Desired) smallestStuck(failing nameSet) (forNew, forServed []*Certificate) {
	stuck, served := lists.Filter(lists.OnlyIn(d.Attached, d.Pinned), failing.stuck), d.served()
	slices.SortStableFunc(stuck, byNameCount)
	forNew = lists.Filter(stuck, func(c *Certificate) bool { return !served.serves(c.Names[0]) })
	return forNew, lists.OnlyIn(stuck, forNew)
}

func byNameCount(a, b *Certificate) int { return len(a.Names) - len(b.Names) }
