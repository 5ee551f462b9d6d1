package records

import (
	"net/netip"
	"time"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

// unvisited keeps a retired frontend until public DNS has left its address and the TTL has passed.
func (p *planner) unvisited(m schedule.Unvisited) []*schedule.Step {
	ip, after := m.Address, p.movedOff[m.Address]
	probes, ttl := p.namesThatMove()
	for _, s := range after {
		ttl = max(ttl, longestTTL(s.Records.Delete))
	}
	if len(probes) > 0 {
		after = []*schedule.Step{p.Steps.Wait(schedule.Label{
			ID: "moved " + ip.String(), Action: "wait for DNS to move", Subject: ip.String(),
			Reason: "The old frontend stays while public DNS gives its address for any name.",
		}, schedule.Wait{Until: schedule.UntilMoved, Names: probes, Addresses: []netip.Addr{ip}}, after...).Require(schedule.Answering{})}
	}
	if ttl > 0 {
		after = []*schedule.Step{p.Steps.Pause(schedule.Label{
			ID: "expire " + ip.String(), Action: "let cached records expire", Subject: ip.String(),
			Reason: "Resolvers keep the old address for its TTL.",
		}, ttl, after...).Require(schedule.Answering{})}
	}
	return after
}

// namesThatMove returns the names to look up, and how long resolvers may keep their addresses.
// With no frontend left, there is nowhere for them to move.
func (p *planner) namesThatMove() (probes []string, ttl time.Duration) {
	if len(p.Rules) == 0 {
		return nil, 0
	}
	stillOffered := lists.Filter(p.Before.Names(), func(name string) bool { return len(p.After.Offers(name)) > 0 })
	for _, name := range lists.Distinct(append(stillOffered, p.Names...)) {
		ttl, probes = max(ttl, p.ttlOf(name)), append(probes, world.ProbeName(name))
	}
	if len(probes) == 0 {
		return nil, schedule.UnknownTTL
	}
	return probes, ttl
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
