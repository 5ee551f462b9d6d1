package records

import (
	"net/netip"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// The plan's hazards compare a name's protection on another of the project's load balancers with its
// final protection here. So it comes only once this one treats it as it will in the end, even if that is not to serve it.

// A handOver is a write that brings a name from another of the project's load balancers.
type handOver struct {
	write *schedule.Step
	name  string
}

// isOnAnotherLoadBalancer reports whether the spec's zones send a name to one of the project's other forwarding rules.
func (p *planner) isOnAnotherLoadBalancer(name string) bool {
	if p.ruleAddresses == nil {
		p.ruleAddresses = lists.Set(lists.Map(p.World.OfKind(refs.ForwardingRules), func(r refs.Ref) netip.Addr { return p.World.Rule(r).IP() }))
	}
	return slices.ContainsFunc(p.Zones.ForAddress(name), func(z *world.Zone) bool {
		_, answer := p.resolve(p.changed[z], name, beforePlan)
		return slices.ContainsFunc(p.addresses.Destination(answer).Others, func(ip netip.Addr) bool { return p.ruleAddresses[ip] })
	})
}

// protectHandedOver holds back each handOver.
func (p *planner) protectHandedOver() {
	if len(p.handedOver) == 0 || !p.LB.TakesTraffic() {
		return
	}
	front, deleted := append(p.frontProtected(), p.portClosings()...), world.IndexByName(p.deletedCertificates()...)
	for _, h := range p.handedOver {
		after := slices.Clone(front)
		for _, backend := range p.backendsOf(h.name) {
			after = append(after, p.Steps.StepsFor(schedule.Protected{Backend: backend, Gains: true})...)
		}
		if !p.After.MayServe(h.name) {
			after = append(after, p.handshakesEnded(h.name, deleted.ValidFor(h.name))...)
		}
		for _, earlier := range after {
			p.order.followIfFree(h.write, earlier)
		}
	}
}

// frontProtected returns the waits after which the redirect to HTTPS and the SSL policy are as they will be.
func (p *planner) frontProtected() []*schedule.Step {
	policy := p.World.Proxy(p.HTTPS).SSLPolicy()
	guards := []refs.Ref{p.HTTP, p.World.Proxy(p.HTTP).URLMap(), policy}
	if policy != p.World.Before.Proxy(p.LB.HTTPS).SSLPolicy() {
		guards = append(guards, p.HTTPS)
	}
	return lists.Map(lists.Filter(guards, p.World.Exists), func(guard refs.Ref) *schedule.Step {
		return p.Settling(guard, "Its protection must be in force before a name moves here.")
	})
}

// portClosings returns the deletions of rules from the addresses that stay.
func (p *planner) portClosings() []*schedule.Step {
	return lists.Map(lists.Filter(p.LB.Rules, func(rule refs.Ref) bool {
		return p.IsDeleted(rule) && !slices.Contains(p.Retired, p.World.Before.Rule(rule).IP())
	}), p.LastWrite)
}

// handshakesEnded returns the steps after which no front end presents a certificate for a name that is to have none.
// deleted are those for it that the plan deletes, which an earlier run may have taken out of use only just now.
func (p *planner) handshakesEnded(name string, deleted []*certset.Certificate) []*schedule.Step {
	ended := p.Steps.Pause(schedule.Label{
		ID: "stop serving " + name, Action: "let a change spread", Subject: name,
		Reason: "It is to have no certificate here, and must not be served with an old one when it comes.",
	}, schedule.ConfigDelay, p.certificateLosses(name)...).Left(p.World.Live.Unsettled(schedule.ConfigDelay, p.LB.HTTPS))
	return append(lists.Map(deleted, func(c *certset.Certificate) *schedule.Step { return p.LastWrite(c.Ref) }), ended)
}
