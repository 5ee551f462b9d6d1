package lbplan

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// findTwins finds the other frontends' proxies that have the HTTPS proxy's certificates, and so
// go on having the same. An interrupted run, perhaps of another spec, may have left them apart.
// So one counts that differs only in the spec's own certificates, or by being ahead.
func (p *planner) findTwins(finalMap refs.Ref, final []*certificate) {
	live := p.listOf(p.front.https)
	isForeign := func(c *certificate) bool { return !c.Own }
	p.certs.twins = lists.Filter(p.lb.others, func(other refs.Ref) bool {
		certMap, list := p.linked(other, "certificateMap"), p.listOf(other)
		switch {
		case other.Kind != refs.TargetHTTPSProxies || !p.hasRules(other) || certMap != p.certs.before.certMap && certMap != finalMap:
			return false
		case slices.Equal(list, live):
			return true
		}
		strange, lacking := lists.OnlyIn(list, slices.Concat(live, final)), lists.OnlyIn(final, list)
		lacksWhatStays := slices.ContainsFunc(lacking, func(c *certificate) bool { return isForeign(c) && slices.Contains(live, c) })
		return p.mayChange(other) && !slices.ContainsFunc(strange, isForeign) && (p.Domains != nil || !lacksWhatStays)
	})
}

// moveTwin takes a twin to the final certificates of plan, by a plan of its own if it starts from another list.
func (p *planner) moveTwin(twin refs.Ref, plan certset.ListPlan, w certset.Desired, slots int) {
	live, final := p.listOf(twin), plan.End()
	if !slices.Equal(live, w.Attached) {
		index := certset.NewIndex(final...)
		covered := lists.Filter(w.Domains, func(name string) bool { return slices.ContainsFunc(index.Covering(name), isNotFailed) })
		// What queues on one proxy must queue on both, or each could wait for a slot that the other has yet to free.
		seated := lists.Filter(live, func(c *certificate) bool { return c.Works() || !slices.Contains(plan.Queued, c) })
		var err error
		plan, err = certset.PlanList(certset.Desired{Domains: covered, Failing: w.Failing, Pinned: final, Attached: seated, Withdrawn: lists.OnlyIn(live, final)}, slots)
		if err != nil {
			p.problem("domains", "%s cannot be given the certificates of %s: %v", twin.Short(), p.front.https.Name, err)
			return
		}
	}
	p.moveList(twin, live, plan)
}

// namesOfOthers returns the names that each other frontend's proxy serves, and the HTTPS proxy does not.
func (p *planner) namesOfOthers() map[refs.Ref][]string {
	names := map[refs.Ref][]string{}
	for _, other := range p.lb.others {
		own := p.sourceOf(other)
		names[other] = lists.Filter(own.names(), func(name string) bool { return own.serves(name) && !p.certs.before.serves(name) })
	}
	return names
}

// riskNamesOfTwins flags the loss of names that only a twin served.
func (p *planner) riskNamesOfTwins(served map[refs.Ref][]string) {
	for _, twin := range p.certs.twins {
		for _, name := range served[twin] {
			if s := cmp.Or(p.certs.letGo[name], p.last[twin]); s != nil && !slices.ContainsFunc(p.finalSource().offers(name), isNotFailed) {
				s.Hazards = append(s.Hazards, dropHazard(name))
			}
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
