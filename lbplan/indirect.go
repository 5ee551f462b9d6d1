package lbplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/lists"
)

// tieListed handles listed records that move one of the load balancer's names.
// One that comes here waits until it is served here. One that leaves is a hazard.
func (r *recordPlanner) tieListed(z *zonePlan, steps []*step) {
	listed := map[string][]*step{}
	for i, change := range z.changes {
		if change.Role == dnszone.Listed {
			listed[change.Domain] = append(listed[change.Domain], steps[i])
		}
	}
	if len(listed) == 0 || len(r.lb.rules)+len(r.front.rules) == 0 {
		return
	}
	final := z.afterChanges()
	// movers returns the listed changes to where the names on a path lead.
	movers := func(path []string) (found []*step) {
		for _, owner := range path {
			found = append(found, lists.Filter(listed[owner], func(s *step) bool {
				return slices.ContainsFunc(slices.Concat(s.Records.Delete, s.Records.Add), resolves)
			})...)
		}
		return found
	}
	for _, name := range r.names() {
		if leadsElsewhere(z.index.Resolve(name), r.ours) && pointsAt(final.Resolve(name), r.ours) {
			for _, s := range movers(z.index.Path(name)) {
				r.tiePoint(z, name, s)
			}
		}
	}
	for _, name := range r.servedNames() {
		if !pointsAt(z.index.Resolve(name), r.ours) {
			continue
		}
		goesDark := r.wanted[name] && !hasAddress(final, name)
		if !goesDark && !leadsElsewhere(final.Resolve(name), r.ours) {
			continue
		}
		culprits := movers(slices.Concat(z.index.Path(name), final.Path(name)))
		for owner := name; owner != ""; _, owner, _ = strings.Cut(owner, ".") {
			culprits = append(culprits, listed[owner]...) // such as a delegation
		}
		if s := cmp.Or(culprits...); s != nil {
			s.Hazards = append(s.Hazards, dropHazard(name))
		}
	}
}

// tieAliases looks after the names that are not domains, and whose CNAMEs lead to one that is taken over.
func (r *recordPlanner) tieAliases(z *zonePlan) {
	if len(r.takeOvers) == 0 || r.front.https.IsZero() {
		return
	}
	for _, set := range z.sets {
		alias := hostName(set.Name)
		if set.Type != "CNAME" || r.wanted[alias] || strings.HasPrefix(alias, "_") || strings.Contains(alias, "._") {
			continue
		}
		lasting := lists.Filter(z.index.Path(alias), func(name string) bool { return slices.Contains(z.afterChanges().Path(alias), name) })
		s := cmp.Or(lists.Map(lasting, func(name string) *step { return r.takeOvers[name] })...)
		switch {
		case s == nil:
		case slices.ContainsFunc(r.finalSource().offers(alias), isNotFailed):
			s.follow(r.takesOver(cmp.Or(r.finalSource().key(alias), alias), alias)...)
		default:
			s.risk(DropsDomain, alias, "%s is an alias of %s, so it moves here too, where it has no certificate. Add it to the domains.", alias, s.Subject)
		}
	}
}

// riskDependents flags the names that are not domains, and resolve only through the records of one that leaves.
func (r *recordPlanner) riskDependents(z *zonePlan, steps []*step) {
	retired := map[string]*step{}
	for i, change := range z.changes {
		if change.Role == dnszone.Retire && slices.ContainsFunc(change.Delete, isAddressSet) {
			retired[change.Domain] = steps[i]
		}
	}
	if len(retired) == 0 {
		return
	}
	for _, name := range r.servedNames() {
		if r.wanted[name] || retired[name] != nil {
			continue
		}
		s := cmp.Or(lists.Map(z.index.Path(name), func(owner string) *step { return retired[owner] })...)
		if s == nil || !pointsAt(z.index.Resolve(name), r.ours) || slices.Contains(s.Hazards, dropHazard(certset.Wildcard(name))) {
			continue
		}
		if final := z.afterChanges(); !hasAddress(final, name) || leadsElsewhere(final.Resolve(name), r.ours) {
			s.Hazards = append(s.Hazards, dropHazard(name))
		}
	}
}

// hasAddress counts an address that is yet to be assigned, which Resolve cannot give.
func hasAddress(index *dnszone.Index, name string) bool {
	path := index.Path(name)
	return slices.ContainsFunc(index.At(path[len(path)-1]), isAddressSet)
}

// resolves reports whether a set decides where its name leads.
func resolves(set dnszone.RecordSet) bool {
	return isAddressSet(set) || set.Type == "CNAME" || set.Type == "ALIAS"
}
