package records

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

// tieListed handles listed records that move one of the load balancer's names.
// One that comes here waits until it is served here. One that leaves is a hazard.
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
				return slices.ContainsFunc(slices.Concat(s.Records.Delete, s.Records.Add), decidesAddress)
			})...)
		}
		return found
	}
	for _, name := range p.Names {
		if p.destination(z.Index, name).Away() && p.destination(z.After(), name).OnlyHere() {
			for _, s := range movers(z.Index.Path(name)) {
				p.tiePoint(z.Zone, name, s)
			}
		}
	}
	for _, name := range p.ServedNow() {
		goesDark := p.wanted[name] && !hasAddress(z.After(), name)
		if !p.destination(z.Index, name).OnlyHere() || !goesDark && !p.destination(z.After(), name).Away() {
			continue
		}
		culprits := movers(slices.Concat(z.Index.Path(name), z.After().Path(name)))
		for owner := range hostname.Suffixes(name) {
			culprits = append(culprits, listed[owner]...) // such as a delegation
		}
		if s := cmp.Or(culprits...); s != nil {
			s.Risk(hazard.Dropped(name))
		}
	}
}

// tieAliases looks after the names whose CNAMEs lead to a domain that is taken over, in any of the spec's zones.
func (p *planner) tieAliases(z *world.ChangedZone) {
	if len(p.takeOvers) == 0 || p.HTTPS.IsZero() {
		return
	}
	for _, set := range z.Sets {
		alias := hostname.Fold(set.Name)
		isHost := !strings.HasPrefix(alias, "_") && !strings.Contains(alias, "._")
		if set.Type != "CNAME" || !isHost {
			continue
		}
		path, finalPath := p.path(z, alias, beforePlan), p.path(z, alias, afterPlan)
		if p.wanted[alias] {
			p.tieDomainAlias(z, alias, path, finalPath)
			continue
		}
		lasting := lists.Filter(path, func(o owner) bool { return slices.Contains(finalPath, o) })
		switch s := cmp.Or(lists.Map(lasting, func(o owner) *schedule.Step { return p.takeOvers[o] })...); {
		case s == nil:
		case p.After.MayServe(alias):
			p.awaitTakeOver(s, cmp.Or(p.After.Key(alias), alias), alias)
		default:
			s.Risk(hazard.New(hazard.DropsDomain, alias, "%s is an alias of %s, so it moves here too, where it has no certificate. Add it to the domains.", alias, s.Subject))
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

// riskDependents flags the names that are not domains, and resolve only through the records of one that is removed.
func (p *planner) riskDependents(z *world.ChangedZone, steps []*schedule.Step) {
	removals := map[string]*schedule.Step{}
	for i, change := range z.Changes {
		if change.Role == dnszone.Retire && slices.ContainsFunc(change.Delete, isAddressSet) {
			removals[change.Domain] = steps[i]
		}
	}
	if len(removals) == 0 {
		return
	}
	for _, name := range p.ServedNow() {
		if p.wanted[name] || removals[name] != nil {
			continue
		}
		s := cmp.Or(lists.Map(z.Index.Path(name), func(owner string) *schedule.Step { return removals[owner] })...)
		if s == nil || !p.destination(z.Index, name).OnlyHere() || slices.Contains(s.Hazards, hazard.Dropped(certset.Wildcard(name))) {
			continue
		}
		if !hasAddress(z.After(), name) || p.destination(z.After(), name).Away() {
			s.Risk(hazard.Dropped(name))
		}
	}
}

// hasAddress counts an address that is yet to be assigned, which Resolve cannot give.
func hasAddress(index *dnszone.Index, name string) bool {
	path := index.Path(name)
	return slices.ContainsFunc(index.At(path[len(path)-1]), isAddressSet)
}
