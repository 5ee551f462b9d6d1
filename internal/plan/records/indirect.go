package records

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

// A name can come here without being pointed here: by a listed record, through an alias whose
// target moves, or because a network starts to see a private zone. It need not be a domain, since
// the load balancer serves any name that a certificate covers, and any at all if it has no HTTPS.

// tieArrivals holds back each write that brings one of a zone's names here in such a way, until it is served here.
func (p *planner) tieArrivals(z *world.ChangedZone) {
	binding := p.binding(z)
	if hasNowhereToCome := len(p.Rules) == 0 || p.URLMap.IsZero(); hasNowhereToCome || len(p.readdressed) == 0 && binding == nil {
		return
	}
	for _, name := range p.namesThatMayArrive(z, binding != nil) {
		p.tieMovers(z, name)
		if p.isNewAndShared(z, name) && !p.World.AwaitsTraffic(p.Final[name]) {
			for _, s := range p.readdressed[owner{z, name}] {
				p.awaitServed(s, name)
			}
		}
		if binding != nil && p.endsHere(z, name) && !p.isPubliclyHereOrNowhere(name) {
			p.awaitServed(binding, name)
		}
	}
}

// namesThatMayArrive returns a zone's aliases and the names whose records change as listed, or are pruned.
// If there are such changes, or the zone gets a network, any of the domains in it may move too.
func (p *planner) namesThatMayArrive(z *world.ChangedZone, isBound bool) (names []string) {
	for _, change := range z.Changes {
		if isByHand(change) {
			names = append(names, change.Domain)
		}
	}
	if len(names) > 0 || isBound {
		names = append(names, lists.Filter(p.Names, func(name string) bool { return hostname.Within(name, z.Origin) })...)
	}
	for _, set := range z.Sets {
		if world.IsAliasSet(set) && world.IsHost(set.Name) {
			names = append(names, hostname.Fold(set.Name))
		}
	}
	return lists.Filter(lists.Distinct(names), world.IsHost)
}

// tieMovers looks after the changes to the records by which a name resolves now.
func (p *planner) tieMovers(z *world.ChangedZone, name string) {
	path, was := p.resolve(z, name, beforePlan)
	if path = withFinalWildcards(path); len(p.addressChanges(path)) == 0 {
		return
	}
	finalPath, now := p.resolve(z, name, afterPlan)
	// Under a routing policy a new weight can bring clients here, with the addresses as they were.
	if from := p.addresses.Destination(was); !from.Away() && (!from.Elsewhere() || !was.Routed && !now.Routed) {
		return
	}
	for _, o := range path {
		if !p.endsHere(o.zone, o.name) {
			continue
		}
		for _, s := range p.readdressed[o] {
			switch isListed := s.Action == actions[dnszone.Listed]; {
			case !p.wanted[name]:
				if p.endsHere(z, name) {
					p.awaitServed(s, name)
				}
			case o.zone == z && !isListed: // package dnszone names the domains that such a change brings
			case o.zone == z || slices.Contains(finalPath, o):
				p.tiePoint(z.Zone, name, s)
			default:
				p.awaitTakeOver(s, name, name)
			}
		}
	}
}

// isNewAndShared reports whether a name without an address gets a routing policy that leads both here and elsewhere.
// The other answers work at once, so unlike other new names it has clients before it is served here.
func (p *planner) isNewAndShared(z *world.ChangedZone, name string) bool {
	if len(p.readdressed[owner{z, name}]) == 0 {
		return false
	}
	_, was := p.resolve(z, name, beforePlan)
	_, now := p.resolve(z, name, afterPlan)
	return !isAnswered(was) && now.Routed && p.addresses.Destination(now).Elsewhere() && p.endsHere(z, name)
}

// withFinalWildcards adds to a path the wildcards that will answer for those of its names that have no records.
// A new one moves a name without any change to the records by which that resolves now.
func withFinalWildcards(path []owner) []owner {
	for _, o := range path {
		if len(o.zone.Index.At(o.name)) > 0 {
			continue
		}
		if final := o.zone.After().Path(o.name); len(final) > 1 && certset.IsWildcard(final[1]) {
			path = append(path, owner{o.zone, final[1]})
		}
	}
	return lists.Distinct(path)
}

// isPubliclyHereOrNowhere reports whether the spec's zones show that nothing else serves a name.
func (p *planner) isPubliclyHereOrNowhere(name string) bool {
	public := p.Zones.Public(name)
	if public == nil || len(public.Sets) == 0 { // nothing delegates to a zone that is yet to be made
		return false
	}
	_, answer := p.resolve(p.changed[public], name, beforePlan)
	return !p.addresses.Destination(answer).Elsewhere()
}

// awaitServed holds a write back until the load balancer serves a name as it will in the end.
func (p *planner) awaitServed(s *schedule.Step, name string) {
	switch wildcard := certset.Wildcard(name); {
	case p.wanted[name] || p.HTTPS.IsZero():
		p.awaitTakeOver(s, name, name)
	case p.wanted[wildcard] && p.After.ByHost[name] == nil:
		p.awaitTakeOver(s, wildcard, name)
	case p.After.MayServe(name):
		p.awaitTakeOver(s, cmp.Or(p.After.Key(name), name), name)
	case p.isOnAnotherLoadBalancer(name): // plain HTTP or an old certificate could still serve it, without its protection
		p.awaitTakeOver(s, name, name)
	}
}
