package lbplan

import (
	"errors"
	"slices"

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

// switchToList leaves a map, or a list of the other kind, once the new list covers all that is served.
func (p *planner) switchToList(live, final []*certificate) {
	c := &p.certs
	var needed []*certificate
	for _, name := range lists.Filter(c.wanted, c.hasTraffic) {
		keeper := c.keepers[name]
		if keeper.State == certset.Failed || !keeper.Works() && p.needsTraffic(keeper) {
			p.problem(p.domainPath(name), "%s is served now and has no valid certificate for mode: %s. Google issues none while a map is "+
				"attached, so the way back would leave a gap. Bridge it with one under certificates.selfManaged or certificates.existing", name, c.mode)
			return
		}
		needed = append(needed, keeper)
	}
	after := lists.Map(lists.Distinct(needed), p.spread)
	if first := bestOf(append(needed, final...)); !final[0].Works() {
		final = slices.Concat([]*certificate{first}, lists.OnlyIn(final, []*certificate{first}))
	}
	if c.before.certMap.IsZero() {
		c.switched = p.writeList(final, after...)
	} else {
		if !slices.Equal(live, final) {
			s := p.writeList(final)
			for _, wait := range after {
				wait.follow(s)
			}
		}
		c.switched = p.writeProxy(body.Object{"certificateMap": nil}, "The list covers every name that is still wanted.", after...).about("detach the certificate map", "")
		for _, keeper := range lists.Filter(final, p.needsTraffic) {
			c.attached[keeper] = append(c.attached[keeper], c.switched)
		}
	}
	p.letGoOfSource(final)
}
