package certset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/lists"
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

// ListPlan is a selection fitted into a proxy's list, with the writes that get there.
type ListPlan struct {
	Selection
	// Start is the list to write at once, unless the proxy has it already.
	Start []*Certificate
	// Retirements follow Start in any order, so that one that is stuck holds back no other.
	Retirements []Retirement
	// Queued have no slot in Start. Each retirement that frees one, whichever it is, lets the next be appended.
	Queued []*Certificate
	// Stranded are those of Queued that get no slot while the failing names fail.
	Stranded []*Certificate
	// HeldUp are those of Final in which failing names hold up others, for want of a slot to part them.
	HeldUp []*Certificate
}

// Retirement takes a certificate out of the list.
type Retirement struct {
	Old *Certificate // issued, unless it is a bridge, which must be by then
	// Successors take over its names. Each must have served for its propagation time first.
	Successors []*Certificate
	// Heir, if set, moves to the front if Old stands there, since the next in line may not be issued.
	Heir *Certificate
}

// FreesSlot reports whether a retirement makes room for those that are queued, and does not wait for one of them.
func (p ListPlan) FreesSlot(r Retirement) bool {
	return len(lists.OnlyIn(r.Successors, p.Queued)) == len(r.Successors)
}

// End returns what the list holds once all is done.
func (p ListPlan) End() []*Certificate {
	return slices.Concat(lists.OnlyIn(p.Start, lists.Map(p.Retirements, func(r Retirement) *Certificate { return r.Old })), p.Queued)
}

// PlanList orders the change of a list of so many slots. New certificates go after
// those that serve, and an old one leaves only once its wanted names are served by
// others. Names are packed together only when slots force it, and never an unproven
// name with one that is served. A slot stays free for the next rotation.
func PlanList(w Desired, slots int) (plan ListPlan, err error) {
	failing := nameSet(lists.Set(w.Failing))
	for compromise := range compromises(w, failing, slots) {
		if plan, err = planList(compromise, slots); err == nil {
			break
		}
	}
	if err != nil {
		return ListPlan{}, err
	}
	freeing := lists.Filter(plan.Retirements, func(r Retirement) bool {
		return plan.FreesSlot(r) && !slices.ContainsFunc(r.Successors, func(c *Certificate) bool { return !c.Ref.IsZero() && failing.hasAny(c) })
	})
	plan.Stranded = plan.Queued[min(len(freeing), len(plan.Queued)):]
	plan.HeldUp = lists.Filter(lists.OnlyIn(plan.Final, bridgedPacks(plan.Final, plan.Final)), failing.holdUp)
	if len(plan.Retirements) > 0 || !slices.Equal(plan.Start, w.Attached) || len(plan.Start) > 0 && failing.hasAny(plan.Start[0]) {
		plan.Start = workingFirst(plan.Start)
	}
	plan.nameHeirs()
	return plan, nil
}

type listPlanner struct {
	ListPlan
	list    []*Certificate // as it is now
	served  Index
	failing nameSet
	guest   *Certificate
	slots   int
}

func planList(w Desired, slots int) (ListPlan, error) {
	p := listPlanner{ListPlan: ListPlan{Selection: Select(w)}, list: w.Attached, served: w.served(), failing: lists.Set(w.Failing), guest: w.guest, slots: slots}
	if err := p.pack(w.Domains); err != nil {
		return ListPlan{}, err
	}
	if p.guest != nil && len(p.guest.Names) == 0 && !p.makeGuest() {
		return ListPlan{}, p.noSlot()
	}
	p.Start = slices.Clone(p.list)
	bridges := lists.Filter(p.Final, func(c *Certificate) bool { return p.guest != nil && c.IsInterimFor(p.guest) })
	for _, bridge := range bridges {
		p.Retirements = append(p.Retirements, Retirement{Old: bridge, Successors: []*Certificate{p.guest}})
	}
	for _, r := range p.retirements(w.Domains) {
		// An uploaded successor needs no issuing, so it takes the old one's place in one write.
		if slices.ContainsFunc(r.Successors, func(c *Certificate) bool { return c.Managed || slices.Contains(p.list, c) }) {
			p.Retirements = append(p.Retirements, r)
			continue
		}
		i := slices.Index(p.Start, r.Old)
		p.Start = slices.Replace(p.Start, i, i+1, lists.OnlyIn(r.Successors, p.Start)...)
	}
	if err := p.seat(lists.OnlyIn(p.Final, p.Start)); err != nil {
		return ListPlan{}, err
	}
	// Only a bridge gives the free slot back, and one that has to queue helps nobody.
	if p.guest != nil && (len(bridges) == 0 || len(lists.OnlyIn(bridges, p.Queued)) < len(bridges) || !slices.Contains(p.Final, p.guest)) {
		return ListPlan{}, p.noSlot()
	}
	return p.ListPlan, nil
}

// nameHeirs keeps an issued certificate first, whichever of those that lead the list goes when.
func (p *ListPlan) nameHeirs() {
	var leading []*Retirement
	for _, c := range p.Start {
		i := slices.IndexFunc(p.Retirements, func(r Retirement) bool { return r.Old == c })
		if i < 0 && c.Works() {
			return
		} else if i < 0 {
			break
		}
		leading = append(leading, &p.Retirements[i])
	}
	for _, r := range leading {
		r.Heir = r.Successors[0]
	}
}

func (p *listPlanner) noSlot() error {
	return fmt.Errorf("%w: a proxy holds %d, and one must stay free so that a certificate can be replaced without a gap", ErrNoSlot, p.slots)
}

// retirements leaves out a certificate whose names nothing else can serve.
func (p *listPlanner) retirements(domains []string) []Retirement {
	var retirements []Retirement
	final := NewIndex(p.Final...)
	for _, old := range lists.OnlyIn(p.list, slices.Concat(p.Final, p.Held)) {
		r := Retirement{Old: old}
		if old.Works() {
			r.Successors = p.successors(old, domains, final)
		}
		if !slices.ContainsFunc(r.Successors, func(c *Certificate) bool { return c.State == Failed }) {
			retirements = append(retirements, r)
		}
	}
	return retirements
}

// successors returns no more than it takes to serve old's names. A wildcard spares the wait for those under it.
func (p *listPlanner) successors(old *Certificate, domains []string, final Index) (successors []*Certificate) {
	own := NewIndex(old)
	names := append(lists.Filter(domains, own.serves), old.Names...)
	// A name that is not wanted stays served too if a final certificate happens to have it.
	for _, c := range p.Final {
		names = append(names, lists.Filter(c.Names, own.serves)...)
	}
	for _, name := range append(lists.Filter(names, IsWildcard), names...) {
		certificates := p.For[name]
		if certificates == nil {
			certificates = workingFirst(final.Covering(name))
		}
		isServed := slices.ContainsFunc(successors, func(c *Certificate) bool { return c.Covers(name) })
		if len(certificates) > 0 && !isServed {
			successors = append(successors, certificates[0])
		}
	}
	return successors
}
