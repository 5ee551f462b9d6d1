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
	// HeldUp are those of Final in which failing names block others, for want of a slot to separate them.
	HeldUp []*Certificate
}

// Retirement takes a certificate out of the list.
type Retirement struct {
	Old *Certificate // issued, unless it is an interim certificate, which must be by then
	// Successors take over its names. Each must have served for its propagation time first.
	Successors []*Certificate
	// Heir, if set, is the successor that moves to the front if Old stands there, since the next in line may not be issued.
	Heir *Certificate
}

// FreesSlot reports whether a retirement makes room for those that are queued, and does not wait for one of them.
func (p ListPlan) FreesSlot(r Retirement) bool {
	return !containsAny(p.Queued, r.Successors)
}

// End returns what the list holds once all is done.
func (p ListPlan) End() []*Certificate {
	return slices.Concat(lists.OnlyIn(p.Start, lists.Map(p.Retirements, func(r Retirement) *Certificate { return r.Old })), p.Queued)
}

// PlanList orders the change of a list of so many slots. New certificates go after
// those that serve, and an old one leaves only once its wanted names are served by
// others. Names share a certificate only when slots force it, and a new name never shares
// with one that is served. A slot stays free for the next rotation.
func PlanList(w Wish, slots int) (plan ListPlan, err error) {
	if plan, err = firstThatFits(w.normalised(), slots); len(w.ReplacedBy) > 0 && (err != nil || len(plan.Queued) > 0) {
		w.ReplacedBy = nil
		plan, err = firstThatFits(w.normalised(), slots)
	}
	if err != nil {
		return ListPlan{}, err
	}
	plan.addSpellings(w.Domains)
	failing := nameSet(lists.Set(allNormal(w.Failing)))
	plan.Stranded = plan.stranded(failing)
	withoutInterim := lists.OnlyIn(plan.Final, withInterimIn(plan.Final, plan.Final))
	plan.HeldUp = lists.Filter(withoutInterim, failing.blocked)

	// A first certificate that is only slow is not worth a write of its own.
	changesAnyway := len(plan.Retirements) > 0 || !slices.Equal(plan.Start, w.Attached)
	firstIsFailing := len(plan.Start) > 0 && failing.hasAny(plan.Start[0])
	if changesAnyway || firstIsFailing {
		plan.Start = workingFirst(plan.Start)
	}
	plan.leadWithReplacement()
	plan.keepIssuedFirst()
	return plan, nil
}

// A listPlanner builds the plan of one attempt.
type listPlanner struct {
	ListPlan
	attached    []*Certificate // the list as it is now
	served      index
	failing     nameSet
	preemptible *Certificate
	slots       int
}

func (a attempt) plan(slots int) (ListPlan, error) {
	p := listPlanner{attached: a.Attached, served: a.served(), failing: lists.Set(a.Failing), preemptible: a.preemptible, slots: slots}
	p.Selection = selectBeside(a.preemptible, a.Wish)
	if err := p.pack(a.Domains, a.usesFreeSlot()); err != nil {
		return ListPlan{}, err
	}
	if a.newPreemptible {
		if err := p.requestPreemptible(); err != nil {
			return ListPlan{}, err
		}
	}
	p.retire(a.Domains, a.ReplacedBy)
	if err := p.attachOrQueue(); err != nil {
		return ListPlan{}, err
	}
	if a.usesFreeSlot() && !p.givesFreeSlotBack() {
		return ListPlan{}, p.noSlot()
	}
	return p.ListPlan, nil
}

func (p *listPlanner) noSlot() error {
	return fmt.Errorf("%w: a proxy holds %d, and one must stay free so that a certificate can be replaced without a gap", ErrNoSlot, p.slots)
}
