package records

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// unvisited keeps a retired frontend until DNS has left its address and the TTL has passed.
func (p *planner) unvisited(m schedule.Unvisited, changed []*world.ChangedZone) []*schedule.Step {
	ip, after := m.Address, slices.Clone(p.movedOff[m.Address])
	names, ttl := p.namesThatMove()
	before, final := zoneRecords{}, zoneRecords{}
	for _, z := range changed {
		before[z.Zone], final[z.Zone] = z.Index, z.After()
	}
	var probes, inZones []string
	for _, name := range names {
		probe := world.ProbeName(name)
		switch {
		case !p.zonesRuleOut(probe, ip, final):
			probes = append(probes, probe)
		case !p.zonesRuleOut(probe, ip, before):
			everywhere := lists.Map(changed, func(z *world.ChangedZone) owner { return owner{z, name} })
			after, inZones = append(after, p.addressChanges(everywhere)...), append(inZones, name)
		default:
			inZones = append(inZones, name)
		}
	}
	after = lists.Distinct(after)
	ttl = max(ttl, longestDeletedTTL(after))
	label := expiryOf(ip)
	confirmed := p.awaitZonesInUse(ip, inZones, after)
	waits := []*schedule.Step{p.forgotten(ip.String(), p.oldSetsLeadingTo(ip, names)), confirmed}
	if len(probes) > 0 {
		moved := p.Steps.Wait(schedule.Label{
			ID: "moved " + ip.String(), Action: "wait for DNS to move", Subject: ip.String(),
			Reason: "The old frontend stays until public DNS gives the new address for each name, and the old one for none.",
		}, schedule.Wait{Until: schedule.UntilMoved, Names: probes, Addresses: []netip.Addr{ip}, Rules: p.Rules}, after...).Require(schedule.Answering{})
		if len(after) == 0 && p.old.isComplete {
			ttl = min(ttl, schedule.UnknownTTL) // the record covers what the spec's zones have answered
		}
		if confirmed != nil { // a rule has room for one note, so one pause follows both
			ttl = max(ttl, schedule.ConfigDelay)
		}
		return append(waits, moved, p.AwaitNoted(p.ruleOn(ip), p.sighting("moved", probes), label, ttl, moved, confirmed).Follow(after...))
	}
	waits = append(waits, p.awaitOtherResolvers(ip, confirmed, len(after) == 0))
	if ttl == 0 {
		return append(waits, after...)
	}
	expired := p.Steps.Pause(label, ttl, after...)
	switch {
	case len(after) > 0 || !p.old.isComplete:
		expired.Require(schedule.Answering{})
	case len(names) > 0:
		expired.Left(0) // an earlier run moved them all
	default: // with no name to go by, it counts from when the final rules answer
		expired.Require(schedule.Answering{}).Left(p.untilRulesAreAged(ttl + schedule.CertificateDelay))
	}
	return append(waits, expired)
}

func (p *planner) recordsExpired(m schedule.RecordsExpired) []*schedule.Step {
	switch r := m.Resource; r.Kind {
	case refs.Addresses:
		return p.unpublished(p.World.Before.Address(r).IP())
	case refs.ForwardingRules:
		return p.unpublished(p.World.Before.Rule(r).IP())
	default:
		return p.expiring[r]
	}
}

// unpublished returns the waits after which no resolver has the spec's records for an address that is to be released.
// One that a frontend retires from needs none, since that frontend waits for more.
func (p *planner) unpublished(ip netip.Addr) []*schedule.Step {
	if slices.Contains(p.Retired, ip) {
		return nil
	}
	waits := []*schedule.Step{p.forgotten(ip.String(), p.old.byTarget[ip.String()])}
	if changes := lists.Distinct(p.movedOff[ip]); len(changes) > 0 {
		waits = append(waits, p.Steps.Pause(expiryOf(ip), longestDeletedTTL(changes), changes...))
	}
	return waits
}

func expiryOf(ip netip.Addr) schedule.Label {
	return schedule.Label{ID: "expire " + ip.String(), Action: "let cached records expire", Subject: ip.String(), Reason: "Resolvers keep the old address for its TTL."}
}

func longestDeletedTTL(changes []*schedule.Step) (ttl time.Duration) {
	for _, s := range changes {
		ttl = max(ttl, longestTTL(s.Records.Delete))
	}
	return ttl
}

// oldSetsLeadingTo returns the earlier sets that held an address, and the earlier aliases of some names, which may have led to it.
func (p *planner) oldSetsLeadingTo(ip netip.Addr, names []string) []world.OldSet {
	sets := slices.Clone(p.old.byTarget[ip.String()])
	for _, name := range names {
		sets = append(sets, lists.Filter(p.old.byName[name], func(set world.OldSet) bool { return world.IsAliasSet(set.RecordSet) })...)
	}
	return sets
}

// ruleOn returns the last to go of the rules that are deleted from an address. That is one for HTTPS, unless HTTPS ends everywhere.
func (p *planner) ruleOn(ip netip.Addr) refs.Ref {
	rules := lists.Filter(p.LB.Rules, func(r refs.Ref) bool { return p.IsDeleted(r) && p.World.Before.Rule(r).IP() == ip })
	secure := p.World.RulesTo(refs.TargetHTTPSProxies, rules)
	if goesAtOnce := p.Spec.HTTPS == intent.None && len(p.Rules) > 0; goesAtOnce { // HTTPS has nowhere to move to
		return cmp.Or(lists.OnlyIn(rules, secure)...)
	}
	return cmp.Or(append(secure, rules...)...)
}

func (p *planner) untilRulesAreAged(age time.Duration) (left time.Duration) {
	for _, rule := range p.Rules {
		left = max(left, min(p.World.Live.Created(rule).Left(age), schedule.UnknownTTL))
	}
	return left
}

// namesThatMove returns the names that stay served, and how long resolvers may keep their addresses.
// With no frontend left, there is nowhere for them to move.
func (p *planner) namesThatMove() (names []string, ttl time.Duration) {
	if len(p.Rules) == 0 {
		return nil, 0
	}
	stillOffered := lists.Filter(p.Before.Names(), func(name string) bool { return len(p.After.Offers(name)) > 0 })
	// The spec's own come first, so that every run of it samples the same ones.
	names = lists.Distinct(slices.Concat(p.Names, stillOffered))
	if len(names) == 0 {
		return nil, schedule.UnknownTTL
	}
	return names, slices.Max(lists.Map(names, p.ttlOf))
}

// zoneRecords holds each zone's records at one time.
type zoneRecords map[*world.Zone]*dnszone.Index

// zonesRuleOut reports whether the spec's zones show that a name does not lead to an address: it
// has none, or only others of the load balancer. Someone else's shows nothing, as it may be a proxy's.
func (p *planner) zonesRuleOut(name string, ip netip.Addr, records zoneRecords) bool {
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		zones := p.zonesThatClientsAsk(queue[0])
		if len(zones) == 0 {
			return false
		}
		for _, z := range zones {
			answer := records[z].Resolve(queue[0])
			others := lists.Filter(p.addresses.Destination(answer).Others, netip.Addr.IsValid)
			if slices.Contains(answer.Addresses, ip) || len(others) > 0 || answer.Outside == queue[0] {
				return false
			}
			for _, next := range append(answer.AlsoOutside, answer.Outside) {
				if next != "" && !seen[next] {
					seen[next], queue = true, append(queue, next)
				}
			}
		}
	}
	return true
}

// zonesThatClientsAsk returns the zones that hold a name's address, or none if some clients ask other DNS.
func (p *planner) zonesThatClientsAsk(name string) []*world.Zone {
	zones := p.Zones.ForAddress(name)
	if lbtype.IsInternal(p.LB.Type) && slices.ContainsFunc(zones, func(z *world.Zone) bool { return z.Private }) {
		return zones
	}
	// Nothing delegates to a zone that is yet to be made.
	if public := p.Zones.Public(name); public == nil || len(public.Sets) == 0 {
		return nil
	}
	return zones
}

// ttlOf returns how long resolvers may keep a name's address.
func (p *planner) ttlOf(name string) (longest time.Duration) {
	zones := p.Zones.ForAddress(name)
	if len(zones) == 0 {
		return schedule.UnknownTTL
	}
	for _, z := range zones {
		answer := z.Index.Resolve(name)
		if longest = max(longest, time.Duration(answer.TTL)*time.Second); answer.Outside != "" {
			longest = max(longest, schedule.UnknownTTL)
		}
	}
	return longest
}
