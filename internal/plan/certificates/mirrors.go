package certificates

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// A mirror is a secondary proxy that has the main proxy's certificates, and so goes on having
// the same. Google's console makes one for each address.

// findMirrors finds the mirrors. An interrupted run, perhaps of another spec, may have left them
// apart. So one counts that differs only in the spec's own certificates, or by being ahead.
func (p *planner) findMirrors(finalMap refs.Ref, final []*certificate) {
	live := p.World.ListOf(p.Proxy)
	isForeign := func(c *certificate) bool { return !c.Own }
	p.mirrors = lists.Filter(p.LB.Secondary, func(proxy refs.Ref) bool {
		certMap, list := p.World.Proxy(proxy).CertificateMap(), p.World.ListOf(proxy)
		hasSameMap := certMap == p.Before.Map || certMap == finalMap
		switch {
		case proxy.Kind != refs.TargetHTTPSProxies || !p.keepsRules(proxy) || !hasSameMap:
			return false
		case slices.Equal(list, live):
			return true
		}
		hasOthers := slices.ContainsFunc(lists.OnlyIn(list, slices.Concat(live, final)), isForeign)
		lacksWhatStays := slices.ContainsFunc(lists.OnlyIn(final, list), func(c *certificate) bool { return isForeign(c) && slices.Contains(live, c) })
		return p.MayChange(proxy) && !hasOthers && (p.Spec.Domains != nil || !lacksWhatStays)
	})
}

// keepsRules reports whether a rule leads to a proxy in the end. One that is on its way out keeps
// the certificates that it has, so that its deletion waits for no new one.
func (p *planner) keepsRules(proxy refs.Ref) bool {
	return slices.ContainsFunc(p.World.RulesOf(proxy), func(rule refs.Ref) bool {
		return p.NewProxy != nil || !p.World.IsOurs(rule) || slices.Contains(p.Rules, rule)
	})
}

// moveMirror takes a mirror to the final certificates of plan, by a plan of its own if it starts from another list.
func (p *planner) moveMirror(mirror refs.Ref, plan certset.ListPlan, main certset.Wish) {
	live, final := p.World.ListOf(mirror), plan.End()
	if !slices.Equal(live, main.Attached) {
		index := world.IndexByName(final...)
		var err error
		plan, err = certset.PlanList(certset.Wish{
			Domains: lists.Filter(main.Domains, func(name string) bool { return slices.ContainsFunc(index.Covering(name), world.IsNotFailed) }),
			// What queues on one proxy must queue on both, or each could wait for a slot that the other has yet to free.
			Attached: lists.Filter(live, func(c *certificate) bool { return c.Works() || !slices.Contains(plan.Queued, c) }),
			Failing:  main.Failing, Pinned: final, Withdrawn: lists.OnlyIn(live, final),
		}, p.slots())
		if err != nil {
			p.ProblemOf(err, "domains", "%s cannot be given the certificates of %s: %v", mirror.Short(), p.Proxy.Name, err)
			return
		}
	}
	p.moveList(mirror, live, plan)
}

// patchProxy changes one proxy's certificates, or creates the proxy with them.
func (p *planner) patchProxy(proxy refs.Ref, patch view.Proxy, reason string, after ...*schedule.Step) *schedule.Step {
	if p.NewProxy != nil && !p.World.Exists(proxy) {
		return p.Realize(p.NewProxy.With(body.Apply(p.NewProxy.Want, patch)), after...)
	}
	return p.afterRules(p.Patch(proxy, body.Clone(patch), reason).Follow(after...))
}

// patchProxies patches each mirror that is not ahead, and then the main proxy.
func (p *planner) patchProxies(patch view.Proxy, reason string, after ...*schedule.Step) *schedule.Step {
	var mirrored []*schedule.Step
	for _, mirror := range p.mirrors {
		if config := p.World.Config(mirror); !body.Equal(config, body.Apply(config, patch)) {
			mirrored = append(mirrored, p.patchMirror(mirror, patch, reason, after...))
		}
	}
	return p.patchProxy(p.Proxy, patch, reason, after...).Follow(mirrored...)
}

// patchMirror needs a guard of its own against late issuance, since it comes before the main proxy's write.
func (p *planner) patchMirror(mirror refs.Ref, patch view.Proxy, reason string, after ...*schedule.Step) *schedule.Step {
	before := p.World.SourceOf(mirror)
	s := p.patchProxy(mirror, patch, reason, after...)
	if p.World.Proxy(mirror).CertificateMap() != before.Map {
		p.expectUnissued(s, lists.Filter(before.All, p.wouldServe)...)
	}
	return s
}

// writeLists is like patchProxies for a whole list.
func (p *planner) writeLists(list []*certificate, after ...*schedule.Step) *schedule.Step {
	var mirrored []*schedule.Step
	for _, mirror := range p.mirrors {
		if !slices.Equal(p.World.ListOf(mirror), list) {
			mirrored = append(mirrored, p.writeList(mirror, list, after...))
		}
	}
	return p.writeList(p.Proxy, list, after...).Follow(mirrored...)
}
