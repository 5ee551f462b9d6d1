package lbplan

import (
	"errors"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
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
	final := w.Attached
	if len(plan.Moves) > 0 {
		final = plan.Moves[len(plan.Moves)-1].List
	}
	if p.keep(final...); len(final) == 0 {
		p.problem("domains", "an HTTPS proxy needs a certificate, and none of the domains can get one")
	} else if c.switching || !c.before.certMap.IsZero() {
		p.switchToList(live, final)
	} else {
		for _, move := range plan.Moves {
			p.writeList(move.List, lists.Map(move.Needs, p.spread)...)
		}
	}
}

func (p *planner) writeList(list []*certificate, after ...*step) *step {
	before := p.listOf(p.front.https)
	joining, leaving := lists.OnlyIn(list, before), lists.OnlyIn(before, list)
	action, reason := "attach certificates", "New certificates go after those that serve, which stay."
	if len(leaving) > 0 {
		action, reason = "detach certificates", "Other certificates serve every name that is still wanted."
	}
	if len(leaving) > 0 && len(joining) > 0 {
		action = "swap certificates"
	}
	creating := !p.exists(p.front.https)
	links := lists.Map(list, func(c *certificate) string { return c.Ref.Link() })
	s := p.writeProxy(body.Object{"sslCertificates": body.List(links)}, reason, after...)
	if !creating {
		s.about(action, "")
	}
	for _, c := range joining {
		p.certs.attached[c] = append(p.certs.attached[c], s)
	}
	p.letGo(s, leaving...)
	return s
}
