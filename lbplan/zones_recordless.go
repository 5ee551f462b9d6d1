package lbplan

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
)

// recordlessKind names the kind of a private zone that serves no records of its own, or returns "".
func recordlessKind(zone body.Object) string {
	switch {
	case zone["forwardingConfig"] != nil:
		return "forwarding"
	case zone["peeringConfig"] != nil:
		return "peering"
	case zone["serviceDirectoryConfig"] != nil:
		return "Service Directory"
	}
	return ""
}

// refuseIdleRecords refuses the listed records that no resolver would ever be given.
func (p *planner) refuseIdleRecords(z *zonePlan) {
	for i, record := range z.spec.Records {
		if z.recordless != "" && len(record.Data) > 0 {
			p.problem(element(z.path+".records", i), "%s is a %s zone, which serves no records of its own; put this one where the zone gets its answers", z.ref.Name, z.recordless)
		}
	}
}

// recordlessZones returns the spec's private zones that take a name's queries, and get the answer elsewhere.
func (p *planner) recordlessZones(name string) []*zonePlan {
	return lists.Filter(p.closestZones(name, true), func(z *zonePlan) bool { return z.recordless != "" })
}

func recordlessAdvice(z *zonePlan, name string) string {
	return "The zone " + z.ref.Name + " is a " + z.recordless + " zone, which serves no records of its own. For the networks that see it, " +
		name + " must point at the load balancer where the zone gets its answers."
}
