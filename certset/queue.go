package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// seat appends to Start what there is room for, and queues the rest: failing names
// before new ones, and those before successors.
func (p *listPlanner) seat(joining []*Certificate) error {
	patience := func(c *Certificate) int {
		switch {
		case p.isStuck(c):
			return 2
		case slices.ContainsFunc(p.Retirements, func(r Retirement) bool { return slices.Contains(r.Successors, c) }):
			return 0
		}
		return 1
	}
	excess := max(len(p.Start)+len(joining)-p.slots, 0)
	patient := lists.Filter(joining, func(c *Certificate) bool { return !c.Works() })
	if excess > len(patient) {
		return p.noSlot()
	}
	slices.SortStableFunc(patient, func(a, b *Certificate) int { return patience(a) - patience(b) })
	p.Queued = patient[len(patient)-excess:]
	p.lendSlots()
	if !p.canDrain() {
		return p.noSlot()
	}
	p.Start = lists.OnlyIn(append(p.Start, joining...), p.Queued)
	return nil
}

func (p *listPlanner) isStuck(c *Certificate) bool {
	return p.failing.stick(c) || c == p.guest && !c.Works()
}

// lendSlots queues an attached certificate that is stuck in place of a newer one.
// Going by age keeps two of them from taking the slot from each other in every run.
func (p *listPlanner) lendSlots() {
	stuck := lists.Filter(p.Start, p.isStuck)
	slices.SortStableFunc(stuck, func(a, b *Certificate) int { return a.Created.Compare(b.Created) })
	for _, c := range p.Queued {
		if len(stuck) == 0 || !c.Ref.IsZero() && !c.Created.After(stuck[0].Created) {
			continue
		}
		lent := p.ListPlan
		if lent.Queued = append(lists.OnlyIn(p.Queued, []*Certificate{c}), stuck[0]); lent.canDrain() {
			p.Queued, stuck = lent.Queued, stuck[1:]
		}
	}
}

// canDrain reports whether a slot will come free for each that is queued.
func (p ListPlan) canDrain() bool {
	return len(p.Queued) <= len(lists.Filter(p.Retirements, p.FreesSlot))
}
