package records

import (
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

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
	for _, target := range final[1:] {
		if !certset.IsWildcard(target.name) { // resolvers keep a wildcard's answer only for the name that they asked for
			p.outwaitOldAnswer(s, owner{z, alias}, target)
		}
	}
}

func isAnswered(answer dnszone.Answer) bool { return len(answer.Addresses) > 0 || answer.Outside != "" }

// outwaitOldAnswer holds back the write that makes an alias, while resolvers may have an answer for its target that
// the alias never had, or that leads back to it. If the alias is served here, the lack of an answer counts too.
func (p *planner) outwaitOldAnswer(s *schedule.Step, alias, target owner) {
	_, had := p.resolve(alias.zone, alias.name, beforePlan)
	isOurs := p.addresses.Destination(had).Here || p.endsHere(alias.zone, alias.name)
	path, old := p.resolve(target.zone, target.name, beforePlan)
	finalPath, final := p.resolve(target.zone, target.name, afterPlan)
	isStrange := len(lists.OnlyIn(old.Addresses, slices.Concat(had.Addresses, final.Addresses))) > 0 ||
		!slices.Contains([]string{"", had.Outside, final.Outside}, old.Outside)
	// A target's aliases share one wait, but not with those that only wait out an earlier run.
	var changes []*schedule.Step
	verb := "expire earlier target"
	if isStrange || slices.Contains(path, alias) || isOurs && !isAnswered(old) {
		changes, verb = p.addressChanges(finalPath), "expire target"
		if len(changes) == 0 { // the answer ends with the wildcard or the alias that gave it
			changes = p.addressChanges(path)
		}
	}
	var left time.Duration
	switch {
	case isOurs:
		left = p.untilResolved(path)
	case p.isOnAnotherLoadBalancer(alias.name): // whose protection it would not have here
		left = p.untilAway(path)
	}
	isCircular := slices.ContainsFunc(changes, func(change *schedule.Step) bool { return !p.order.isFree(s, change) })
	if isCircular || len(changes) == 0 && left == 0 {
		return
	}
	p.order.followIfFree(s, p.Steps.Pause(schedule.Label{
		ID: p.Steps.RecordID(verb, target.zone.Ref, target.name), Action: "let cached records expire", Subject: target.name,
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
