package dnszone

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// checkListed refuses the listed records that do not fit the live zone or the Site.
func (p *planner) checkListed() {
	records := slices.Concat(slices.Collect(maps.Values(p.listed))...)
	slices.SortFunc(records, func(a, b record) int { return a.index - b.index })
	for _, r := range records {
		exists := has(p.work.at(r.Name), r.Type)
		challenge, challenged := p.challenges[r.Name]
		switch {
		case challenged:
			if r.contradicts(challenge) {
				p.problems.addf(r.path(""), "%s. must hold only the CNAME that authorizes the certificate for %s", r.Name, challenge.Domain)
			}
		case r.Data == nil && !exists && (!p.hosts[r.Name] || !isIP(r.Type)):
			p.problems.addf(r.path(".rrdatas"), "is required, since %s. has no %s records yet", r.Name, r.Type)
		case r.Name == p.origin && !exists && (r.Type == typeNS || r.Type == typeSOA):
			p.problems.addf(r.path(""), "Cloud DNS chooses the apex %s of a new zone; list it once the zone exists", r.Type)
		}
	}
}

func (r record) contradicts(c Challenge) bool {
	if r.Type != typeCNAME {
		return !r.removes()
	}
	return r.policy != nil || r.Data != nil && !slices.Equal(r.Data, c.set().Data)
}

// takesOver reports whether a host's listing moves it from where a wildcard sends it.
// It may need its certificate first, and so its challenge.
func (p *planner) takesOver(name string) bool {
	if !p.hosts[name] || isWildcard(name) {
		return false
	}
	answering := p.work.answering(name)
	return answering != nil && answering.name != name && p.listingMoves(name) && !p.endsAtOurs(p.work.trace(name, isAlias))
}

// listedLate reports whether hosts may still resolve through what name's listing takes away.
func (p *planner) listedLate(name string) bool {
	if isWildcard(name) {
		// One that hides another wildcard is a new node, and those come first.
		return p.work.exists(name) || p.work.answering(name) == nil || p.darkensAlias(name)
	}
	return p.darkensAlias(name) || slices.ContainsFunc(p.listed[name], func(r record) bool {
		return r.removes() && has(p.work.at(name), r.Type)
	})
}

// awaitsRemovals reports whether name's listing takes its address, and would leave a node that hides a wildcard.
// The plan may yet remove the rest of that node, and the name would have no address in between.
func (p *planner) awaitsRemovals(name string) bool {
	if isWildcard(name) || p.work.source(name) == nil || p.interest().wanted[name] && !p.goesDark(name) || !p.listingMoves(name) {
		return false
	}
	listed := lists.Filter(p.work.at(name), func(s RecordSet) bool { return p.isListed(name, s.Type) })
	return p.work.nodes[name].load > len(listed)
}

// darkensAlias reports whether name's listing rules out the addresses that an alias gets for it from a wildcard.
func (p *planner) darkensAlias(name string) bool {
	return p.listed[name].forbidsAddress() && !p.live().exists(name) && p.live().answering(name) != nil && p.interest().target[name]
}

// list plans the listed records of one name.
func (p *planner) list(name string) {
	if _, challenged := p.challenges[name]; challenged || p.listedWithPoint(name) {
		return
	}
	d := p.begin(Listed, name)
	d.applyListing(name)
	if slices.ContainsFunc(p.listed[name], record.removes) && len(d.edits) > 0 {
		d.tidy(name)
	}
	d.commit("The records of %s differ from those listed", name)
}

// listedWithPoint reports whether a host's listing takes away what it resolves
// through, so that it has to arrive together with our addresses.
func (p *planner) listedWithPoint(name string) bool {
	if !p.hosts[name] || len(p.listed[name]) == 0 || len(p.derived(name)) == 0 {
		return false
	}
	sets := hop{name, p.live().answering(name)}.sets()
	if len(sets) == 0 {
		sets = p.live().at(name) // under a delegation that is being removed
	}
	return slices.ContainsFunc(sets, func(s RecordSet) bool {
		return s.isAddress() && slices.ContainsFunc(p.listed[name], func(r record) bool {
			return r.removes() && r.Type == s.Type || r.hasData() && excludes(r.Type, s.Type)
		})
	})
}

func (d *draft) applyListing(name string) {
	listing, before := d.listed[name], d.work.at(name)
	fresh := !d.work.exists(name)
	if slices.ContainsFunc(listing, record.hasData) {
		d.shelter(name)
	}
	copies := lists.Filter(d.work.at(name), func(s RecordSet) bool {
		return s.isAddress() && (fresh || d.work.inherited(name, s))
	})
	for _, r := range listing {
		d.applyRecord(r, before)
	}
	switch {
	case len(copies) == 0 || d.hosts[name]:
	case listing.states(isAddress):
		// Half of the wildcard's addresses would send some clients to the wrong place.
		if !all(lists.Filter(d.work.at(name), RecordSet.isAddress), heldBy(before)) {
			d.drop(name, func(s RecordSet) bool {
				_, listed := listing.find(s.Type)
				return !listed && has(copies, s.Type)
			})
		}
	case copies[0].Type == typeCNAME && !has(d.work.at(name), typeCNAME):
		d.flatten(name, copies[0])
	}
}

func (d *draft) applyRecord(r record, before []RecordSet) {
	if r.removes() {
		d.drop(r.Name, ofType(r.Type))
		return
	}
	next, exists := find(before, r.Type)
	if !exists {
		next.TTL = defaultTTL
	}
	if want := r.set(next.TTL); r.hasData() && !sameData(next, want) {
		next, exists = want, true
	}
	if exists {
		next.TTL, next.Signatures = r.ttlOr(next.TTL), nil
		d.set(r.Name, next)
	}
}

// Listed returns the sets that z lists, by their owners' names without the final dot, and leaves out any that
// is invalid or that keeps its live data. A set that is to be removed has no values. TTLs are not filled in.
func (z Zone) Listed() map[string][]RecordSet {
	_, listed, _ := z.parse()
	sets := make(map[string][]RecordSet, len(listed))
	for name, records := range listed {
		sets[name] = lists.Map(lists.Filter(records, func(r record) bool { return r.Data != nil }), func(r record) RecordSet { return r.set(0) })
	}
	return sets
}
