package records

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

// What the zones cannot show is looked up in public DNS, as the plan runs.

// awaitZonesInUse returns a wait until public DNS agrees with each zone that names have left an address, or nil.
// A zone looks the same whether or not its registrar delegates to it. One name of each settles that.
func (p *planner) awaitZonesInUse(ip netip.Addr, names []string, after []*schedule.Step) *schedule.Step {
	var samples []string
	sampled := map[*world.Zone]bool{}
	for _, name := range lists.Map(names, world.ProbeName) {
		z := p.Zones.Public(name)
		if z == nil || sampled[z] || !slices.Contains(p.Zones.ForAddress(name), z) {
			continue
		}
		if p.destination(z.Index, name).OnlyHere() && hasAddress(p.changed[z].After(), name) {
			sampled[z], samples = true, append(samples, name)
		}
	}
	if len(samples) == 0 {
		return nil
	}
	return p.Steps.Wait(schedule.Label{
		ID: "confirm " + ip.String(), Action: "wait for DNS to move", Subject: ip.String(),
		Reason: "Public DNS gives the zones' new records only if the zones are delegated.",
	}, schedule.Wait{Until: schedule.UntilMoved, Names: samples, Addresses: []netip.Addr{ip}, Rules: p.Rules}, after...).Require(schedule.Answering{})
}

// awaitOtherResolvers returns the pause that follows awaitZonesInUse, or nil. If an earlier run has
// moved the records, this one may be short too, so it notes when the pause began.
func (p *planner) awaitOtherResolvers(ip netip.Addr, confirmed *schedule.Step, isMovedAlready bool) *schedule.Step {
	label := schedule.Label{
		ID: "expire confirm " + ip.String(), Action: "let cached records expire", Subject: ip.String(),
		Reason: "Other resolvers may lag behind the one that was asked.",
	}
	switch {
	case confirmed == nil:
		return nil
	case isMovedAlready:
		return p.AwaitNoted(p.ruleOn(ip), p.sighting("confirmed", confirmed.Wait.Names), label, schedule.ConfigDelay, confirmed)
	}
	return p.Steps.Pause(label, schedule.ConfigDelay, confirmed)
}

// sighting names the event of having looked some names up. It leaves out the names that the plan
// removes, and their order, so that a later run of the same spec knows the event again.
func (p *planner) sighting(what string, probes []string) string {
	lasting := lists.Set(lists.Map(slices.Concat(p.Names, p.After.Names()), world.ProbeName))
	probes = lists.Filter(probes, func(probe string) bool { return lasting[probe] })
	return fmt.Sprint(what, slices.Sorted(slices.Values(probes)))
}

// awaitSighting returns a wait until a redirect's target leads here, or nil if that is shown already:
// by the spec's zones, or by a certificate that Google issues only to a name that does.
func (p *planner) awaitSighting(name string, after []*schedule.Step) *schedule.Step {
	isProof := func(c *certset.Certificate) bool { return c.Managed && p.World.NeedsTraffic(c) }
	offers := lists.Filter(p.After.Offers(name), world.IsNotFailed)
	isValidatedHere := len(offers) > 0 && len(lists.Filter(offers, isProof)) == len(offers)
	if len(p.zonesThatClientsAsk(name)) > 0 || isValidatedHere || len(p.Rules) == 0 {
		return nil
	}
	return p.Steps.Wait(schedule.Label{
		ID: "find " + name, Action: "wait for DNS to move", Subject: name,
		Reason: "A redirect to this name starts only once public DNS gives the load balancer's address for it.",
	}, schedule.Wait{Until: schedule.UntilMoved, Names: []string{name}, Rules: p.Rules}, after...).Require(schedule.RulesWritten{})
}
