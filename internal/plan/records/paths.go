package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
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

// endsHere reports whether a name will lead to the load balancer, for some clients at least.
func (p *planner) endsHere(z *world.ChangedZone, name string) bool {
	path, answer := p.resolve(z, name, afterPlan)
	// An answer leaves out an address that is yet to be assigned.
	holdsFinalAddress := func(set dnszone.RecordSet) bool {
		return slices.ContainsFunc(set.Data, func(value string) bool {
			return slices.Contains(p.addresses.IPv4, value) || slices.Contains(p.addresses.IPv6, value)
		})
	}
	return p.addresses.Destination(answer).Here || slices.ContainsFunc(path, func(o owner) bool {
		return slices.ContainsFunc(lists.Filter(o.zone.After().At(o.name), world.IsAddressSet), holdsFinalAddress)
	})
}

// hasAddress counts an address that is yet to be assigned, which Resolve cannot give.
func hasAddress(index *dnszone.Index, name string) bool {
	path := index.Path(name)
	return slices.ContainsFunc(index.At(path[len(path)-1]), world.IsAddressSet)
}

func (p *planner) destination(index *dnszone.Index, name string) world.Destination {
	return p.addresses.Destination(index.Resolve(name))
}

// destinationOf says where some values of a set lead. One that is no address counts as elsewhere.
func (p *planner) destinationOf(values []string) world.Destination {
	return p.addresses.Destination(dnszone.Answer{Addresses: lists.Map(values, view.ParseIP)})
}

// answeringZones returns the zones, public and private, that answer for a name.
func answeringZones(zones world.Zones, name string) []*world.Zone {
	return append(zones.Answering(name, false), zones.Answering(name, true)...)
}
