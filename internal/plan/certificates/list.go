package certificates

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

const (
	newOnesGoLast  = "New certificates go after those that serve, which stay."
	namesAreServed = "Other certificates serve every name that is still wanted."
)

// planList plans a proxy that holds its certificates in a list, of either kind.
func (p *planner) planList(desired certset.Wish) {
	live := p.World.ListOf(p.Proxy)
	desired.Attached = lists.Filter(live, p.fits)
	desired.Spare, desired.Serving = lists.OnlyIn(desired.Spare, desired.Attached), lists.OnlyIn(p.Before.All, desired.Attached)
	desired.ReplacedBy = p.replacedBy
	wayOut := "Remove a certificate, or use wildcards."
	if p.mode == intent.ComputeMode {
		wayOut = "Set certificates.mode to map (list on a regional type), which holds far more; the move has no gap."
	}
	plan, err := certset.PlanList(desired, p.slots())
	switch {
	case err != nil:
		if len(desired.Failing) > 0 {
			wayOut += " Removing " + human.Some(desired.Failing) + ", which fails validation, may also make room."
		}
		p.ProblemOf(err, "domains", "%v. %s", err, wayOut)
		return
	case len(plan.Final)+len(plan.Held) == 0:
		p.Problem("domains", "an HTTPS proxy needs a certificate: give domains or certificates, or say https: none")
		return
	}
	p.takeSelection(plan.Selection)
	for name, certificates := range plan.For {
		p.Final[name] = certificates[0]
	}
	p.warnOfShortage(plan, desired.Failing, wayOut)
	final := plan.End()
	p.findMirrors(refs.Ref{}, final)
	switch p.keep(final...); {
	case len(final) == 0:
		p.Problem("domains", "an HTTPS proxy needs a certificate, and none of the domains can get one")
	case p.switching || !p.Before.Map.IsZero():
		p.switchToList(live, final)
	default:
		for _, mirror := range p.mirrors {
			p.moveMirror(mirror, plan, desired)
		}
		p.moveList(p.Proxy, desired.Attached, plan)
	}
}

// moveList makes the writes of a plan to a proxy that holds live.
func (p *planner) moveList(proxy refs.Ref, live []*certificate, plan certset.ListPlan) {
	if !slices.Equal(plan.Start, live) {
		p.writeList(proxy, plan.Start, p.overlapsSpread(live, plan.Start)...).Follow(p.preemptibleMade(plan)...)
	}
	freeing := lists.Map(lists.Filter(plan.Retirements, plan.FreesSlot), func(r certset.Retirement) *schedule.Step { return p.detach(proxy, r) })
	for i, c := range plan.Queued {
		freed := p.Steps.Enough(schedule.Label{
			ID: p.Steps.ID("slot for "+c.Ref.Name+" in", proxy), Action: "wait for a free slot", Subject: subjectOf(c),
			Reason: "The list is full until an old certificate leaves, whichever that is.",
		}, i+1, freeing)
		s := p.editList(proxy, schedule.ListEdit{Attach: []refs.Ref{c.Ref}}, newOnesGoLast).ShowAction("attach certificates").Follow(freed)
		p.noteListWrite(s, []*certificate{c}, nil)
	}
	for _, r := range plan.Retirements {
		if !plan.FreesSlot(r) {
			p.detach(proxy, r)
		}
	}
}

// preemptibleMade returns the creation of each queued certificate that has an interim one. Once the stuck certificate
// that it replaces is gone, nothing else tells a later run that the two are to end in one slot.
func (p *planner) preemptibleMade(plan certset.ListPlan) (creations []*schedule.Step) {
	for _, queued := range plan.Queued {
		if slices.ContainsFunc(plan.Start, func(c *certificate) bool { return c.IsInterimFor(queued) }) {
			creations = append(creations, p.Usable(queued.Ref))
		}
	}
	return creations
}

// detach takes a certificate out of a list once its successors have spread.
func (p *planner) detach(proxy refs.Ref, r certset.Retirement) *schedule.Step {
	edit := schedule.ListEdit{Detach: []refs.Ref{r.Old.Ref}}
	if r.Heir != nil {
		edit.Heirs = []refs.Ref{r.Heir.Ref}
	}
	s := p.editList(proxy, edit, namesAreServed).ShowAction("detach certificates").Follow(p.succeeded(r)...)
	p.noteListWrite(s, nil, []*certificate{r.Old})
	if r.Old.State == certset.Pending { // an interim certificate, which is meant to serve first, and may be new
		s.Follow(p.issued(r.Old)).Write.Unissued = nil
		p.Discard(r.Old.Ref)
	}
	return s
}

// succeeded returns the waits for a retirement's successors. A domain that only takes the place of the old
// names, and has a certificate already, need not wait for its next one, which may be stuck.
func (p *planner) succeeded(r certset.Retirement) (waits []*schedule.Step) {
	for _, c := range r.Successors {
		isServed := len(lists.Filter(c.Names, p.Before.Serves)) == len(c.Names)
		if isServed && !c.Works() && r.Old.Works() && !c.Overlaps(r.Old) {
			waits = append(waits, lists.Map(c.Names, p.servedAsItIs)...)
		} else {
			waits = append(waits, p.spread(c))
		}
	}
	return waits
}

func (p *planner) editList(holder refs.Ref, edit schedule.ListEdit, reason string) *schedule.Step {
	s := p.EditList(holder, edit, reason)
	if holder.Kind == refs.TargetHTTPSProxies {
		p.afterRules(s)
	}
	return s.Follow(lists.Map(edit.Heirs, p.Usable)...)
}

// overlapsSpread returns waits for the certificates that stay in a list and share a name with one that leaves it.
// They may have been attached a moment ago.
func (p *planner) overlapsSpread(before, after []*certificate) []*schedule.Step {
	leaving := lists.OnlyIn(before, after)
	takesOver := func(c *certificate) bool { return c.Works() && slices.ContainsFunc(leaving, c.Overlaps) }
	return lists.Map(lists.Filter(lists.OnlyIn(before, leaving), takesOver), p.spread)
}

func (p *planner) warnOfShortage(plan certset.ListPlan, failing []string, wayOut string) {
	advice := "Fix what fails, or take it out of the domains. " + wayOut
	for _, heldUp := range plan.HeldUp {
		sound := lists.OnlyIn(heldUp.Names, failing)
		p.As(report.SharesCertificate).Warn("%s cannot be issued while %s fails validation: they share a certificate, and no slot is free to part them. %s",
			human.Some(sound), human.Some(lists.OnlyIn(heldUp.Names, sound)), advice)
	}
	for _, c := range plan.Stranded {
		p.As(report.NoSlot).Warn("The certificate for %s waits for a slot, and no slot is free while %s fails validation. %s",
			subjectOf(c), human.Some(lists.OnlyIn(failing, c.Names)), advice)
	}
}

// writeList sets a proxy's whole list.
func (p *planner) writeList(proxy refs.Ref, list []*certificate, after ...*schedule.Step) *schedule.Step {
	before := p.World.ListOf(proxy)
	joining, leaving := lists.OnlyIn(list, before), lists.OnlyIn(before, list)
	action, reason := "swap certificates", namesAreServed
	switch {
	case len(joining)+len(leaving) == 0:
		action, reason = "reorder certificates", "The first serves clients that send no name, so it must be an issued one."
	case len(leaving) == 0:
		action, reason = "attach certificates", newOnesGoLast
	case len(joining) == 0:
		action = "detach certificates"
	}
	exists := p.World.Exists(proxy)
	s := p.patchProxy(proxy, view.CertificateListPatch(lists.Map(list, refOf)), reason, after...)
	if exists {
		s.ShowAction(action)
	}
	return p.noteListWrite(s, joining, leaving)
}

// noteListWrite records what a write attaches and lets go. It follows the same change to each mirror,
// as far as findMirrors needs that to know them again.
func (p *planner) noteListWrite(s *schedule.Step, joining, leaving []*certificate) *schedule.Step {
	for _, c := range joining {
		// A mirror's wait for a slot may itself depend on this write.
		s.Follow(lists.Filter(p.attachments[c], func(onMirror *schedule.Step) bool { return !c.Own || onMirror.Write.Edit == nil })...)
		p.attachments[c] = append(p.attachments[c], s)
	}
	for _, c := range leaving {
		if !c.Own {
			s.Follow(p.Releases(c.Ref)...)
		}
	}
	p.noteLetGo(s, leaving...)
	return s
}
