package lbplan

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// findTwins finds the other frontends' proxies that have the HTTPS proxy's certificates, and so
// go on having the same. They are written first, so an interrupted run may have left one ahead,
// with the final map or list already.
func (p *planner) findTwins(finalMap refs.Ref, final []*certificate) {
	known := slices.Concat(p.listOf(p.front.https), final)
	p.certs.twins = lists.Filter(p.otherHTTPSProxies(), func(other refs.Ref) bool {
		certMap := p.linked(other, "certificateMap")
		return (certMap == p.certs.before.certMap || certMap == finalMap) && len(lists.OnlyIn(p.listOf(other), known)) == 0
	})
}

func (p *planner) otherHTTPSProxies() []refs.Ref {
	return lists.Filter(p.lb.others, func(other refs.Ref) bool { return other.Kind == refs.TargetHTTPSProxies && p.hasRules(other) })
}

// moveTwins takes the twins of a proxy with a list to its final certificates. One that an
// interrupted run left ahead, perhaps for another spec, gets there by a plan of its own.
func (p *planner) moveTwins(plan certset.ListPlan, w certset.Wish, slots int) {
	final := plan.End()
	isForeign := func(c *certificate) bool { return !c.Own }
	for _, other := range p.otherHTTPSProxies() {
		live := p.listOf(other)
		strange, lacking := lists.OnlyIn(live, slices.Concat(w.Attached, final)), lists.OnlyIn(lists.OnlyIn(w.Attached, lists.OnlyIn(w.Attached, final)), live)
		switch {
		case !p.linked(other, "certificateMap").IsZero():
			continue
		case slices.Equal(live, w.Attached):
			p.moveList(other, live, plan)
		case !p.mayChange(other) || slices.ContainsFunc(strange, isForeign) || p.Domains == nil && slices.ContainsFunc(lacking, isForeign):
			continue
		default:
			p.catchUp(other, certset.Wish{Domains: w.Domains, Failing: w.Failing, Pinned: final, Attached: live, Withdrawn: lists.OnlyIn(live, final)}, slots)
		}
		p.certs.twins = append(p.certs.twins, other)
	}
}

func (p *planner) catchUp(twin refs.Ref, w certset.Wish, slots int) {
	final := certset.NewIndex(w.Pinned...)
	isCovered := func(name string) bool { return slices.ContainsFunc(final.Covering(name), isNotFailed) }
	w.Domains = lists.Filter(w.Domains, isCovered)
	plan, err := certset.PlanList(w, slots)
	if err != nil {
		p.problem("domains", "%s cannot be given the certificates of %s: %v", twin.Short(), p.front.https.Name, err)
		return
	}
	p.moveList(twin, w.Attached, plan)
	for _, c := range lists.Filter(lists.OnlyIn(w.Attached, plan.End()), (*certificate).Works) {
		for _, name := range lists.Filter(c.Names, func(name string) bool { return !isCovered(name) && !p.certs.before.serves(name) }) {
			p.certs.letGo[name].Hazards = append(p.certs.letGo[name].Hazards, dropHazard(name))
		}
	}
}

// setOnProxy sets one field of an HTTPS proxy, or creates the proxy with it.
func (p *planner) setOnProxy(proxy refs.Ref, field string, value any, reason string, after ...*step) *step {
	if d := p.front.newProxy; d != nil && !p.exists(proxy) {
		d.want = body.Apply(d.want, body.Object{field: value})
		p.checkKeepAlive(*d)
		return p.realize(*d, after...)
	}
	return p.patch(proxy, body.Object{field: value}, reason).follow(after...).follow(p.front.arrivals...)
}

// writeProxies sets one field of each twin that is not ahead, and then of the HTTPS proxy.
func (p *planner) writeProxies(field string, value any, reason string, after ...*step) *step {
	behind := lists.Filter(p.certs.twins, func(twin refs.Ref) bool { return !body.Equal(p.view(twin)[field], value) })
	twins := lists.Map(behind, func(twin refs.Ref) *step { return p.setOnProxy(twin, field, value, reason, after...) })
	return p.setOnProxy(p.front.https, field, value, reason, after...).follow(twins...)
}

// writeLists is like writeProxies for a whole list.
func (p *planner) writeLists(list []*certificate, after ...*step) *step {
	behind := lists.Filter(p.certs.twins, func(twin refs.Ref) bool { return !slices.Equal(p.listOf(twin), list) })
	twins := lists.Map(behind, func(twin refs.Ref) *step { return p.writeList(twin, list, after...) })
	return p.writeList(p.front.https, list, after...).follow(twins...)
}
