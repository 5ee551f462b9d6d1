package records

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

// tieListed holds back the listed records that bring one of the load balancer's names here, until it is served here.
func (p *planner) tieListed(z *world.ChangedZone, steps []*schedule.Step) {
	listed := map[string][]*schedule.Step{}
	for i, change := range z.Changes {
		if change.Role == dnszone.Listed {
			listed[change.Domain] = append(listed[change.Domain], steps[i])
		}
	}
	if len(listed) == 0 || len(p.LB.Rules)+len(p.Rules) == 0 {
		return
	}
	// movers returns the listed changes to where the names on a path lead.
	movers := func(path []string) (found []*schedule.Step) {
		for _, owner := range path {
			found = append(found, lists.Filter(listed[owner], func(s *schedule.Step) bool {
				return slices.ContainsFunc(slices.Concat(s.Records.Delete, s.Records.Add), world.DecidesAddress)
			})...)
		}
		return found
	}
	for _, name := range p.Names {
		if p.sendsClientsHere(z, name) {
			for _, s := range movers(z.Index.Path(name)) {
				p.tiePoint(z.Zone, name, s)
			}
		}
	}
	// A wildcard among the domains serves names that the spec gives only a record.
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		comesHere := hasAddress(z.After(), name) && !p.destination(z.After(), name).Elsewhere() && p.destination(z.Index, name).Away() || p.sendsClientsHere(z, name)
		if wildcard := certset.Wildcard(name); p.wanted[wildcard] && !p.wanted[name] && comesHere {
			for _, s := range movers([]string{name}) {
				p.awaitTakeOver(s, wildcard, name)
			}
		}
	}
}

// sendsClientsHere reports whether a name's new records bring some of its clients here from elsewhere.
// Under a routing policy a new weight can do that, with the addresses as they were.
func (p *planner) sendsClientsHere(z *world.ChangedZone, name string) bool {
	was, now := z.Index.Resolve(name), z.After().Resolve(name)
	from := p.addresses.Destination(was)
	return p.addresses.Destination(now).Here && (from.Away() || from.Elsewhere() && (was.Routed || now.Routed))
}

// tieAliases looks after the names whose CNAMEs lead to a domain that is taken over, in any of the spec's zones.
func (p *planner) tieAliases(z *world.ChangedZone) {
	if len(p.takeOvers) == 0 || p.HTTPS.IsZero() {
		return
	}
	for _, set := range z.Sets {
		alias := hostname.Fold(set.Name)
		if set.Type != "CNAME" || !world.IsHost(alias) {
			continue
		}
		path, finalPath := p.path(z, alias, beforePlan), p.path(z, alias, afterPlan)
		if p.wanted[alias] {
			p.tieDomainAlias(z, alias, path, finalPath)
			continue
		}
		lasting := lists.Filter(path, func(o owner) bool { return slices.Contains(finalPath, o) })
		if s := cmp.Or(lists.Map(lasting, func(o owner) *schedule.Step { return p.takeOvers[o] })...); s != nil && p.After.MayServe(alias) {
			p.awaitTakeOver(s, cmp.Or(p.After.Key(alias), alias), alias)
		}
	}
}

// tieDomainAlias holds back a take-over in another zone, which brings a domain here through its CNAME.
// Within one zone, package dnszone sees to that.
func (p *planner) tieDomainAlias(z *world.ChangedZone, domain string, path, finalPath []owner) {
	for _, o := range path {
		switch s := p.takeOvers[o]; {
		case s == nil || o.zone == z:
		case slices.Contains(finalPath, o):
			p.tiePoint(z.Zone, domain, s)
		default:
			p.awaitTakeOver(s, domain, domain)
		}
	}
}

// hasAddress counts an address that is yet to be assigned, which Resolve cannot give.
func hasAddress(index *dnszone.Index, name string) bool {
	path := index.Path(name)
	return slices.ContainsFunc(index.At(path[len(path)-1]), world.IsAddressSet)
}
