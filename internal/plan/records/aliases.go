package records

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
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

// isByHand reports whether a change comes from a zone's own keys, and not from the load balancer's domains.
func isByHand(change dnszone.Change) bool {
	return change.Role == dnszone.Listed || change.Role == dnszone.Prune
}

// tieAliasChanges lets a new alias follow its target, and an old target outlive its alias.
func (p *planner) tieAliasChanges(z *world.ChangedZone) {
	for i, s := range p.steps[z] {
		if change := z.Changes[i]; isByHand(change) {
			for _, set := range lists.Filter(change.Add, world.IsAliasSet) {
				p.followTarget(z, hostname.Fold(set.Name), s)
			}
			// A name that loses its own address is as good as an alias of the wildcard that answers next.
			if slices.ContainsFunc(change.Delete, world.DecidesAddress) && z.After().Resolve(change.Domain).Wildcard {
				p.followTarget(z, change.Domain, s)
			}
		}
		for _, set := range lists.Filter(s.Records.Delete, world.IsAliasSet) {
			p.outliveAlias(z, hostname.Fold(set.Name), s)
		}
	}
}

func (p *planner) followTarget(z *world.ChangedZone, alias string, s *schedule.Step) {
	path, was := p.resolve(z, alias, beforePlan)
	final := p.path(z, alias, afterPlan)
	if slices.Equal(path, final) {
		return // only its TTL changes
	}
	hadAnswer := isAnswered(z.Index.Resolve(alias))
	for _, earlier := range p.addressChanges(final[1:]) {
		// A name that is new has nothing to lose, so it is sent together with what its zone has ready.
		if hadAnswer || earlier.Records.Zone != z.Ref || earlier.Action != actions[dnszone.Listed] {
			p.order.followIfFree(s, earlier)
		}
	}
	if !isAnswered(was) {
		return
	}
	isOurs := p.addresses.Destination(was).Here || p.endsHere(z, alias)
	for _, target := range final[1:] {
		if !certset.IsWildcard(target.name) { // resolvers keep a wildcard's answer only for the name that they asked for
			p.outwaitOldAnswer(s, target, was, isOurs)
		}
	}
}

func isAnswered(answer dnszone.Answer) bool { return len(answer.Addresses) > 0 || answer.Outside != "" }

// outwaitOldAnswer holds back a write that makes an alias of a target, for as long as resolvers may have an
// answer for that target which the alias never had. For an alias that is served here, so does the lack of one.
func (p *planner) outwaitOldAnswer(s *schedule.Step, target owner, had dnszone.Answer, isOurs bool) {
	path, old := p.resolve(target.zone, target.name, beforePlan)
	finalPath, final := p.resolve(target.zone, target.name, afterPlan)
	isStrange := len(lists.OnlyIn(old.Addresses, slices.Concat(had.Addresses, final.Addresses))) > 0 ||
		!slices.Contains([]string{"", had.Outside, final.Outside}, old.Outside)
	var changes []*schedule.Step
	if isStrange || isOurs && !isAnswered(old) {
		changes = p.addressChanges(finalPath)
	}
	var left time.Duration
	if isOurs {
		left = p.untilResolved(path)
	}
	isCircular := slices.ContainsFunc(changes, func(change *schedule.Step) bool { return !p.order.isFree(s, change) })
	if isCircular || len(changes) == 0 && left == 0 {
		return
	}
	p.order.followIfFree(s, p.Steps.Pause(schedule.Label{
		ID: "resolve " + target.name + " before " + s.ID, Action: "let cached records expire", Subject: target.name,
		Reason: "Resolvers keep the old answer, or the lack of one, and a new alias of this name must wait for them.",
	}, p.cacheTime(path), changes...).Left(left))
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
