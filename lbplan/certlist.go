package lbplan

import (
	"errors"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// planList plans a proxy that holds its certificates in a list, of either kind.
func (p *planner) planList(w certset.Desired) {
	c := &p.certs
	live := p.listOf(p.front.https)
	w.Attached = lists.Filter(live, p.fits)
	w.Spare, w.Serving = lists.OnlyIn(w.Spare, w.Attached), lists.OnlyIn(c.before.all, w.Attached)
	slots, wayOut := certset.ManagerSlots, "Remove a certificate, or use wildcards."
	if c.mode == ComputeMode {
		slots, wayOut = certset.ComputeSlots, "Set certificates.mode to map (list on a regional type), which holds far more; the move has no gap."
	}
	plan, err := certset.PlanList(w, slots)
	switch {
	case errors.Is(err, certset.ErrNoSlot) || errors.Is(err, certset.ErrLongName):
		if len(w.Failing) > 0 {
			wayOut += " Removing " + joinSome(w.Failing) + ", which fails validation, may also make room."
		}
		p.problem("domains", "%v. %s", err, wayOut)
		return
	case len(plan.Final)+len(plan.Held) == 0:
		p.problem("domains", "an HTTPS proxy needs a certificate: give domains or certificates, or say https: none")
		return
	}
	p.adoptSelection(plan.Selection)
	for name, certificates := range plan.For {
		c.keepers[name] = certificates[0]
	}
	p.warnOfShortage(plan, w.Failing, wayOut)
	final := plan.End()
	p.findTwins(refs.Ref{}, final)
	switch p.keep(final...); {
	case len(final) == 0:
		p.problem("domains", "an HTTPS proxy needs a certificate, and none of the domains can get one")
	case c.switching || !c.before.certMap.IsZero():
		p.switchToList(live, final)
	default:
		for _, twin := range c.twins {
			p.moveTwin(twin, plan, w, slots)
		}
		p.moveList(p.front.https, w.Attached, plan)
	}
}

// moveList makes the writes of a plan to a proxy that holds live.
func (p *planner) moveList(proxy refs.Ref, live []*certificate, plan certset.ListPlan) {
	if !slices.Equal(plan.Start, live) {
		p.writeList(proxy, plan.Start, p.overlapsLoaded(live, plan.Start)...)
	}
	detach := func(r certset.Retirement) *step {
		edit := ListEdit{Detach: []refs.Ref{r.Old.Ref}}
		if r.Heir != nil {
			edit.Heirs = []refs.Ref{r.Heir.Ref}
		}
		s := p.editList(proxy, edit, namesAreServed).about("detach certificates", "").follow(lists.Map(r.Successors, p.spread)...)
		p.noteListWrite(s, nil, []*certificate{r.Old})
		if r.Old.State == certset.Pending { // a bridge, which is meant to serve first, and may be new
			s.follow(p.issued(r.Old)).Write.Unissued, p.unwanted[r.Old.Ref] = nil, true
		}
		return s
	}
	freeing := lists.Map(lists.Filter(plan.Retirements, plan.FreesSlot), detach)
	for i, c := range plan.Queued {
		freed := p.enough(Step{
			ID: stepID("slot for "+c.Ref.Name+" in", proxy), Action: "wait for a free slot", Subject: subjectOf(c),
			Reason: "The list is full until an old certificate leaves, whichever that is.",
		}, i+1, freeing)
		s := p.editList(proxy, ListEdit{Attach: []refs.Ref{c.Ref}}, newOnesGoLast).about("attach certificates", "").follow(freed)
		p.noteListWrite(s, []*certificate{c}, nil)
	}
	for _, r := range plan.Retirements {
		if !plan.FreesSlot(r) {
			detach(r)
		}
	}
}

// overlapsLoaded returns waits for the certificates that stay in a list and share a name with one that leaves it.
// They may have been attached a moment ago.
func (p *planner) overlapsLoaded(before, after []*certificate) []*step {
	leaving := lists.OnlyIn(before, after)
	return lists.Map(lists.Filter(lists.OnlyIn(before, leaving), func(c *certificate) bool {
		return c.Works() && slices.ContainsFunc(leaving, c.Overlaps)
	}), p.spread)
}

func (p *planner) warnOfShortage(plan certset.ListPlan, failing []string, wayOut string) {
	advice := "Fix what fails, or take it out of the domains. " + wayOut
	for _, heldUp := range plan.HeldUp {
		sound := lists.OnlyIn(heldUp.Names, failing)
		p.warn("%s cannot be issued while %s fails validation: they share a certificate, and no slot is free to part them. %s",
			joinSome(sound), joinSome(lists.OnlyIn(heldUp.Names, sound)), advice)
	}
	for _, c := range plan.Stranded {
		p.warn("The certificate for %s waits for a slot, and no slot is free while %s fails validation. %s", subjectOf(c), joinSome(lists.OnlyIn(failing, c.Names)), advice)
	}
}

const (
	newOnesGoLast  = "New certificates go after those that serve, which stay."
	namesAreServed = "Other certificates serve every name that is still wanted."
)

func (p *planner) writeList(proxy refs.Ref, list []*certificate, after ...*step) *step {
	before := p.listOf(proxy)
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
	creating := !p.exists(proxy)
	s := p.setOnProxy(proxy, "sslCertificates", body.List(lists.Map(list, func(c *certificate) string { return c.Ref.Link() })), reason, after...)
	if !creating {
		s.about(action, "")
	}
	return p.noteListWrite(s, joining, leaving)
}

// noteListWrite records what a write attaches and lets go. It follows the same change to each twin,
// as far as findTwins needs that to know them again.
func (p *planner) noteListWrite(s *step, joining, leaving []*certificate) *step {
	for _, c := range joining {
		// A twin's wait for a slot may itself depend on this write.
		s.follow(lists.Filter(p.certs.attached[c], func(twin *step) bool { return !c.Own || twin.Write.Edit == nil })...)
		p.certs.attached[c] = append(p.certs.attached[c], s)
	}
	for _, c := range leaving {
		if !c.Own {
			s.follow(p.released[c.Ref]...)
		}
	}
	p.letGo(s, leaving...)
	return s
}
