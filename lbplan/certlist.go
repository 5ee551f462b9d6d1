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
func (p *planner) planList(w certset.Wish) {
	c := &p.certs
	live := p.listOf(p.front.https)
	w.Attached = lists.Filter(live, p.fits)
	w.Spare = lists.OnlyIn(w.Spare, w.Attached)
	slots, wayOut := certset.ManagerSlots, "Remove a certificate, or use wildcards."
	if c.mode == ComputeMode {
		slots, wayOut = certset.ComputeSlots, "Set certificates.mode to map (list on a regional type), which holds far more; the move has no gap."
	}
	plan, err := certset.PlanList(w, slots)
	switch {
	case errors.Is(err, certset.ErrNoSlot) || errors.Is(err, certset.ErrLongName):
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
	p.findTwins(refs.Ref{}, lists.Filter(live, func(c *certificate) bool { return slices.Contains(plan.Start, c) && slices.Contains(final, c) }), final)
	if p.keep(final...); len(final) == 0 {
		p.problem("domains", "an HTTPS proxy needs a certificate, and none of the domains can get one")
	} else if c.switching || !c.before.certMap.IsZero() {
		p.switchToList(live, final)
	} else {
		if !slices.Equal(plan.Start, w.Attached) {
			p.writeList(plan.Start, p.overlapsLoaded(w.Attached, plan.Start)...)
		}
		p.retireFromList(plan, slots)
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
		p.warn("%s waits for a slot, and no slot is free while %s fails validation. %s", subjectOf(c), joinSome(lists.OnlyIn(failing, c.Names)), advice)
	}
}

// retireFromList detaches each old certificate as soon as its own successors serve, and
// gives the slots that this frees to those that are queued.
func (p *planner) retireFromList(plan certset.ListPlan, slots int) {
	detachments := map[refs.Ref][]*step{}
	detach := func(r certset.Retirement) {
		edit := ListEdit{Detach: []refs.Ref{r.Old.Ref}}
		if r.Heir != nil {
			edit.Heirs = []refs.Ref{r.Heir.Ref}
		}
		p.letGo(p.writeProxies(func(proxy refs.Ref) *step {
			if !slices.Contains(p.listOf(proxy), r.Old) {
				return nil
			}
			s := p.editList(proxy, edit, namesAreServed).about("detach certificates", "")
			detachments[proxy] = append(detachments[proxy], s)
			return s
		}, lists.Map(r.Successors, p.spread)...), r.Old)
	}
	for _, r := range lists.Filter(plan.Retirements, plan.FreesSlot) {
		detach(r)
	}
	for _, c := range plan.Queued {
		p.certs.attached[c] = append(p.certs.attached[c], p.writeProxies(func(proxy refs.Ref) *step {
			list := p.listOf(proxy)
			if slices.Contains(list, c) {
				return nil
			}
			s := p.editList(proxy, ListEdit{Attach: []refs.Ref{c.Ref}}, newOnesGoLast).about("attach certificates", "")
			if lacking := len(list) + len(detachments[proxy]) + 1 - slots; lacking > 0 {
				s.follow(p.enough(Step{
					ID: stepID("slot for "+c.Ref.Name+" in", proxy), Action: "wait for a free slot", Subject: subjectOf(c),
					Reason: "The list is full until an old certificate leaves, whichever that is.",
				}, lacking, detachments[proxy]))
			}
			return s
		}))
	}
	for _, r := range plan.Retirements {
		if !plan.FreesSlot(r) {
			detach(r)
		}
	}
}

const (
	newOnesGoLast  = "New certificates go after those that serve, which stay."
	namesAreServed = "Other certificates serve every name that is still wanted."
)

func (p *planner) writeList(list []*certificate, after ...*step) *step {
	before := p.listOf(p.front.https)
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
	creating := !p.exists(p.front.https)
	s := p.setOnProxies("sslCertificates", func(proxy refs.Ref) any {
		own := p.listOf(proxy)
		if slices.Equal(own, before) {
			own = list
		}
		return body.List(lists.Map(lists.Distinct(slices.Concat(lists.OnlyIn(own, leaving), joining)), func(c *certificate) string { return c.Ref.Link() }))
	}, reason, after...)
	if !creating {
		s.about(action, "")
	}
	for _, c := range joining {
		p.certs.attached[c] = append(p.certs.attached[c], s)
	}
	p.letGo(s, leaving...)
	return s
}
