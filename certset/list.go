package certset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// The API's limits on a proxy's list and on a managed certificate.
const (
	ComputeSlots = 15  // Compute certificates on one proxy
	ManagerSlots = 100 // Certificate Manager certificates on one proxy

	maxNames      = 100
	maxNamesBytes = 6300
	maxFirstName  = 64
)

// ErrNoSlot means that a proxy's list has no room for a change with no gap.
var ErrNoSlot = errors.New("no free certificate slot")

// ErrLongName means that a Compute certificate has no name short enough to stand first.
var ErrLongName = errors.New("the first name on a Compute certificate is at most 64 bytes")

// Move is one write of a proxy's list.
type Move struct {
	List []*Certificate // the whole list after the write
	// Needs must have served for their propagation time before the write.
	Needs []*Certificate
}

// ListPlan is a selection fitted into a proxy's list, with the writes that get there.
type ListPlan struct {
	Selection
	Moves []Move
}

// PlanList orders the change of a list of so many slots. New certificates go after
// those that serve, and an old one leaves only once its wanted names are served by
// others. Names are packed together only when slots force it, and never an unproven
// name with one that is served. A slot stays free for the next rotation.
func PlanList(w Wish, slots int) (ListPlan, error) {
	plan, err := planList(w, slots)
	if errors.Is(err, ErrNoSlot) && len(w.Spare) > 0 {
		// Spares take a slot each, where new requests can share one. Failures stay on record.
		w.Spare = slices.DeleteFunc(slices.Clone(w.Spare), func(c *Certificate) bool { return !c.isBad() })
		return planList(w, slots)
	}
	return plan, err
}

type listPlanner struct {
	ListPlan
	list   []*Certificate
	served Index
	slots  int
}

// A retirement is an attached certificate that must go, and what takes over its names.
type retirement struct {
	old        *Certificate
	successors []*Certificate
}

func planList(w Wish, slots int) (ListPlan, error) {
	p := listPlanner{ListPlan: ListPlan{Selection: Select(w)}, list: w.Attached, served: NewIndex(w.Attached...), slots: slots}
	if err := p.pack(w.Domains); err != nil {
		return ListPlan{}, err
	}
	retirements := p.retirements(w.Domains)
	urgent := func(c *Certificate) bool { return c.Works() || slices.ContainsFunc(c.Names, p.served.serves) }

	first := slices.Clone(p.list)
	var later []retirement
	for _, r := range retirements {
		// An uploaded successor needs no issuing, so it takes the old one's place in one write.
		if slices.ContainsFunc(r.successors, func(c *Certificate) bool { return c.Managed || slices.Contains(p.list, c) }) {
			later = append(later, r)
			continue
		}
		i := slices.Index(first, r.old)
		first = slices.Replace(first, i, i+1, missing(first, r.successors)...)
	}
	joining := missing(first, p.Final)
	if len(first)+len(joining) > slots {
		joining = slices.DeleteFunc(joining, func(c *Certificate) bool { return !urgent(c) })
	}
	if err := p.move(append(first, joining...), nil); err != nil {
		return ListPlan{}, err
	}
	if err := p.retire(later); err != nil {
		return ListPlan{}, err
	}
	return p.ListPlan, p.move(slices.Concat(p.list, missing(p.list, p.Final)), nil)
}

// retire detaches first those that wait for least, so that a stuck one holds back no other.
func (p *listPlanner) retire(retirements []retirement) error {
	pending := func(r retirement) int {
		n := len(slices.DeleteFunc(slices.Clone(r.successors), (*Certificate).Works))
		if r.old.State == RenewalFailed {
			n *= maxNames // what kept it from renewing may well keep its successors from being issued
		}
		return n
	}
	slices.SortStableFunc(retirements, func(a, b retirement) int { return cmp.Compare(pending(a), pending(b)) })
	for _, r := range retirements {
		list := missing([]*Certificate{r.old}, p.list)
		if len(list) > 0 && !list[0].Works() {
			// What was waited for is issued by now, and may stand first.
			list = slices.Concat(r.successors[:1], missing(r.successors[:1], list))
		}
		if err := p.move(list, r.successors); err != nil {
			return err
		}
	}
	return nil
}

func (p *listPlanner) move(list, needs []*Certificate) error {
	if slices.Equal(list, p.list) {
		return nil
	}
	if len(list) > p.slots {
		return p.noSlot()
	}
	if len(p.Moves) == 0 {
		list = workingFirst(list)
	}
	p.list = list
	p.Moves = append(p.Moves, Move{List: list, Needs: needs})
	return nil
}

func (p *listPlanner) noSlot() error {
	return fmt.Errorf("%w: a proxy holds %d, and one must stay free so that a certificate can be replaced without a gap", ErrNoSlot, p.slots)
}

// retirements leaves out a certificate whose names nothing else can serve.
func (p *listPlanner) retirements(domains []string) []retirement {
	var retirements []retirement
	for _, old := range missing(slices.Concat(p.Final, p.Held), p.list) {
		r := retirement{old: old}
		if old.Works() {
			r.successors = p.successors(old, domains)
		}
		if !slices.ContainsFunc(r.successors, func(c *Certificate) bool { return c.State == Failed }) {
			retirements = append(retirements, r)
		}
	}
	return retirements
}

func (p *listPlanner) successors(old *Certificate, domains []string) []*Certificate {
	var successors []*Certificate
	add := func(certificates []*Certificate) {
		if len(certificates) > 0 && !slices.Contains(successors, certificates[0]) {
			successors = append(successors, certificates[0])
		}
	}
	for _, domain := range domains {
		if old.Covers(domain) {
			add(p.For[domain])
		}
	}
	final := NewIndex(p.Final...)
	for _, name := range old.Names {
		if p.For[name] == nil {
			add(workingFirst(final.Covering(name)))
		}
	}
	return successors
}

// missing returns those of certificates that list lacks.
func missing(list, certificates []*Certificate) []*Certificate {
	return slices.DeleteFunc(slices.Clone(certificates), func(c *Certificate) bool { return slices.Contains(list, c) })
}
