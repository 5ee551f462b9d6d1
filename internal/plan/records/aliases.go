package records

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
)

// Package dnszone sees one zone at a time. An alias can lead from one of the spec's zones into another.

// An owner is a name in one of the spec's zones.
type owner struct {
	zone *world.ChangedZone
	name string
}

// A moment gives a zone's records before the plan or after it.
type moment func(*world.ChangedZone) *dnszone.Index

func beforePlan(z *world.ChangedZone) *dnszone.Index { return z.Index }
func afterPlan(z *world.ChangedZone) *dnszone.Index  { return z.After() }

// path returns the owners whose records decide how a name resolves, through all the spec's zones.
func (p *planner) path(z *world.ChangedZone, name string, at moment) []owner {
	owners, _ := p.resolve(z, name, at)
	return owners
}

// resolve returns a name's path, and the answer of the last zone on it.
func (p *planner) resolve(z *world.ChangedZone, name string, at moment) (owners []owner, answer dnszone.Answer) {
	fromNetwork := z.Private
	for z != nil && !slices.Contains(owners, owner{z, name}) {
		for _, hop := range at(z).Path(name) {
			owners = append(owners, owner{z, hop})
		}
		answer = at(z).Resolve(name)
		if name = answer.Outside; name == "" {
			break
		}
		next := p.Zones.Public(name)
		if fromNetwork {
			next = cmp.Or(cmp.Or(p.Zones.Answering(name, true)...), next)
		}
		z = p.changed[next]
	}
	return owners, answer
}

// addressChanges returns the steps that change where any of the owners leads.
func (p *planner) addressChanges(owners []owner) (steps []*schedule.Step) {
	for _, o := range owners {
		steps = append(steps, p.readdressed[o]...)
	}
	return steps
}

// cacheTime returns how long resolvers may keep the live answer that a path gives.
func (p *planner) cacheTime(path []owner) (longest time.Duration) {
	for _, o := range path {
		longest = max(longest, time.Duration(o.zone.Index.Resolve(o.name).TTL)*time.Second)
	}
	return longest
}

// noteAddressChanges indexes a step under each name at which it changes an address or an alias.
func (p *planner) noteAddressChanges(z *world.ChangedZone, s *schedule.Step) {
	sets := lists.Filter(slices.Concat(s.Records.Delete, s.Records.Add), world.DecidesAddress)
	for _, name := range lists.Distinct(lists.Map(sets, func(set dnszone.RecordSet) string { return hostname.Fold(set.Name) })) {
		p.readdressed[owner{z, name}] = append(p.readdressed[owner{z, name}], s)
	}
}

// tieAliasChanges lets a new alias follow its target, and an old target outlive its alias.
func (p *planner) tieAliasChanges(z *world.ChangedZone) {
	for i, s := range p.steps[z] {
		for _, set := range lists.Filter(s.Records.Add, world.IsAliasSet) {
			if z.Changes[i].Role == dnszone.Listed {
				p.followTarget(z, hostname.Fold(set.Name), s)
			}
		}
		// A name that loses its own address is as good as an alias of the wildcard that answers next.
		name := z.Changes[i].Domain
		if z.Changes[i].Role == dnszone.Listed && slices.ContainsFunc(s.Records.Delete, world.DecidesAddress) && z.After().Resolve(name).Wildcard {
			p.followTarget(z, name, s)
		}
		for _, set := range lists.Filter(s.Records.Delete, world.IsAliasSet) {
			p.outliveAlias(z, hostname.Fold(set.Name), s)
		}
	}
}

func (p *planner) followTarget(z *world.ChangedZone, alias string, s *schedule.Step) {
	now := z.Index.Resolve(alias)
	hadAnswer := len(now.Addresses) > 0 || now.Outside != ""
	if slices.Equal(p.path(z, alias, beforePlan), p.path(z, alias, afterPlan)) {
		return // only its TTL changes
	}
	for _, earlier := range p.addressChanges(p.path(z, alias, afterPlan)[1:]) {
		// A name that is new has nothing to lose, so it is sent together with what its zone has ready.
		if hadAnswer || earlier.Records.Zone != z.Ref || earlier.Action != actions[dnszone.Listed] {
			p.order.followIfFree(s, earlier)
		}
		// Resolvers may still hold the target's old address, where a name that is served here never was.
		if p.destination(z.Index, alias).Here && slices.ContainsFunc(earlier.Records.Delete, p.leadsElsewhere) && p.order.isFree(s, earlier) {
			p.order.followIfFree(s, p.expired(earlier))
		}
	}
}

func (p *planner) leadsElsewhere(set dnszone.RecordSet) bool {
	to := p.addresses.Destination(dnszone.Answer{Addresses: lists.Map(set.Values(), view.ParseIP)})
	return world.DecidesAddress(set) && to.Elsewhere()
}

func (p *planner) outliveAlias(z *world.ChangedZone, alias string, s *schedule.Step) {
	if !hasAddress(z.After(), alias) && z.After().Resolve(alias).Outside == "" {
		return // it is meant to stop resolving
	}
	lasting := p.path(z, alias, afterPlan)
	for _, target := range lists.OnlyIn(p.path(z, alias, beforePlan), lasting) {
		// A target that is taken over would bring the alias with it.
		leavesAlias := !p.endsHere(z, alias) && p.endsHere(target.zone, target.name) && p.destination(target.zone.Index, target.name).Away()
		if !leavesAlias && slices.ContainsFunc(target.zone.After().At(target.name), world.DecidesAddress) {
			continue
		}
		for _, removal := range p.readdressed[target] {
			if p.order.isFree(removal, s) {
				p.order.followIfFree(removal, p.expired(s))
			}
		}
	}
}

// A lateOrder adds edges to a graph that has all its others, and leaves out any that would close a
// circle: names that lead to each other have no order in which each is ready before the rest.
// It holds the ancestors of the steps that it has looked at.
type lateOrder map[*schedule.Step]map[*schedule.Step]bool

// isFree reports whether s can follow another step.
func (o lateOrder) isFree(s, earlier *schedule.Step) bool {
	if earlier == nil || earlier == s {
		return false
	}
	if o[earlier] == nil {
		o[earlier] = schedule.Ancestors(earlier)
	}
	return !o[earlier][s]
}

func (o lateOrder) followIfFree(s, earlier *schedule.Step) {
	if o.isFree(s, earlier) {
		s.Follow(earlier)
		maps.DeleteFunc(o, func(step *schedule.Step, ancestors map[*schedule.Step]bool) bool { return step == s || ancestors[s] })
	}
}
