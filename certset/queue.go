package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// The order in which certificates that are not issued get a slot.
const (
	successorsFirst = iota // each frees a slot in its turn
	newNamesNext
	stuckLast
)

// attachOrQueue appends to Start the final certificates that there is room for, and queues the rest.
// One that works is never queued.
func (p *listPlanner) attachOrQueue() error {
	joining := lists.OnlyIn(p.Final, p.Start)
	excess := max(len(p.Start)+len(joining)-p.slots, 0)
	unissued := lists.Filter(joining, func(c *Certificate) bool { return !c.Works() })
	if excess > len(unissued) {
		return p.noSlot()
	}
	slices.SortStableFunc(unissued, func(a, b *Certificate) int { return p.slotOrder(a) - p.slotOrder(b) })
	p.Queued = unissued[len(unissued)-excess:]
	p.preempt()
	if !p.queueCanEmpty() {
		return p.noSlot()
	}
	p.Start = lists.OnlyIn(append(p.Start, joining...), p.Queued)
	return nil
}

func (p *listPlanner) slotOrder(c *Certificate) int {
	switch {
	case p.mayBePreempted(c):
		return stuckLast
	case slices.ContainsFunc(p.Retirements, func(r Retirement) bool { return slices.Contains(r.Successors, c) }):
		return successorsFirst
	}
	return newNamesNext
}

// mayBePreempted reports whether c serves nobody, and will not soon.
func (p *listPlanner) mayBePreempted(c *Certificate) bool {
	return p.failing.stuck(c) || c == p.preemptible && !c.Works()
}

// preempt gives the slots of stuck certificates, the oldest first, to newer ones in the queue, and
// queues them instead. Going by age keeps two of them from taking the slot from each other in every run.
func (p *listPlanner) preempt() {
	stuck := lists.Filter(p.Start, p.mayBePreempted)
	slices.SortStableFunc(stuck, func(a, b *Certificate) int { return a.Created.Compare(b.Created) })
	for _, c := range p.Queued {
		if len(stuck) == 0 {
			return
		}
		isNewer := c.isRequest() || c.Created.After(stuck[0].Created)
		swapped := p.ListPlan
		swapped.Queued = append(lists.OnlyIn(p.Queued, []*Certificate{c}), stuck[0])
		if isNewer && swapped.queueCanEmpty() {
			p.Queued, stuck = swapped.Queued, stuck[1:]
		}
	}
}

// queueCanEmpty reports whether a slot will come free for each that is queued.
func (p ListPlan) queueCanEmpty() bool {
	return len(p.Queued) <= len(lists.Filter(p.Retirements, p.FreesSlot))
}

// stranded returns the end of the queue, for which no slot comes free while these names fail.
func (p ListPlan) stranded(failing nameSet) []*Certificate {
	cannotBeIssued := func(c *Certificate) bool { return !c.isRequest() && failing.hasAny(c) }
	freeing := lists.Filter(p.Retirements, func(r Retirement) bool {
		return p.FreesSlot(r) && !slices.ContainsFunc(r.Successors, cannotBeIssued)
	})
	return p.Queued[min(len(freeing), len(p.Queued)):]
}
