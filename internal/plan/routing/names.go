package routing

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// What a change of routes must wait for depends on whether its hosts have visitors, here or elsewhere.

// isOwnName reports whether a host is one of the spec's domains, or has a certificate on the load balancer.
func (p *planner) isOwnName(host string) bool {
	return p.domains[host] || p.domains[certset.Wildcard(host)] || p.hasCertificate(host)
}

func (p *planner) hasCertificate(host string) bool {
	return slices.ContainsFunc(p.World.UsersOf(p.LB.URLMap, refs.TargetHTTPSProxies), func(proxy refs.Ref) bool { return p.sourceOf(proxy).Serves(host) })
}

// hasVisitors reports whether requests for a class's host patterns may be served today. No patterns stand for all.
func (p *planner) hasVisitors(hosts []string) bool {
	return len(hosts) == 0 || slices.ContainsFunc(hosts, func(host string) bool {
		return !hostname.IsMadeUp(host) && !p.isNewDomain(host)
	})
}

// isNewDomain reports whether a host is one of the spec's domains, and cannot have been served here yet.
func (p *planner) isNewDomain(host string) bool {
	if !p.domains[host] || strings.HasPrefix(host, "*") || p.hasCertificate(host) {
		return false
	}
	if len(p.World.UsersOf(p.LB.URLMap, refs.TargetHTTPProxies)) == 0 {
		return true
	}
	// Plain HTTP needs no certificate, so only DNS can tell.
	places := p.destinations(host)
	return len(places) > 0 && !slices.ContainsFunc(places, world.Destination.MaybeHere)
}

// sourceOf reads a proxy's certificates only once, as there can be thousands.
func (p *planner) sourceOf(proxy refs.Ref) world.CertificateSource {
	if _, isRead := p.sources[proxy]; !isRead {
		p.sources[proxy] = p.World.SourceOf(proxy)
	}
	return p.sources[proxy]
}

// destinations returns where each of the spec's zones that holds a name sends it now.
func (p *planner) destinations(name string) []world.Destination {
	addresses := p.World.AddressesOf(p.LB, nil)
	return lists.Map(p.Zones.ForAddress(name), func(z *world.Zone) world.Destination { return addresses.Destination(z.Index.Resolve(name)) })
}

// isArriving reports whether a host is one of the spec's domains, which its zones send elsewhere for now.
func (p *planner) isArriving(host string) bool {
	return p.domains[host] && world.ProbeName(host) == host && slices.ContainsFunc(p.destinations(host), world.Destination.Away)
}
