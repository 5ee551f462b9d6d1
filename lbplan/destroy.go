package lbplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// Destroy plans the removal of all that carries the spec's mark, and of the records derived
// from it, in order and behind their hazards. What something else made, or still refers to,
// stays and is named. As everywhere, a spec with no zones leaves zones alone.
func Destroy(spec *Spec, live *State) (*Plan, error) {
	return run(spec, live, (*planner).planDestruction, (*planner).collectGarbage, (*planner).planRecords)
}

func (p *planner) planDestruction() {
	p.certs.before = p.sourceOf(p.lb.https)
	for _, r := range lists.Filter(p.byKind[refs.ManagedZones], p.isOurs) {
		if p.Zones != nil {
			p.removeZone(r)
		}
	}
	for i, zone := range p.Zones {
		zone.Records, zone.Prune = nil, false
		p.useZone(p.readZone(i, zone))
	}
	for kind, resources := range p.byKind {
		for _, r := range lists.Filter(resources, p.isOurs) {
			p.unwanted[r] = kind != refs.ManagedZones
		}
	}
	p.front.rules = lists.OnlyIn(p.lb.rules, lists.Filter(p.lb.rules, p.isOurs))
	if !p.lb.https.IsZero() {
		p.Domains = nil // what is served counts, not what was asked for
	}
	p.retireRules()
	p.Domains, p.certs.letGo, p.certs.after = []string{}, map[string]*step{}, nil
	if p.front.https = p.linked(cmp.Or(lists.Filter(p.front.rules, p.isSecure)...), "target"); p.front.https.IsZero() && !p.isOurs(p.lb.https) {
		p.front.https = p.lb.https
	}
	// A frontend that something else made may stay, with older certificates.
	staying := p.sourceOf(p.front.https)
	lost := lists.Filter(p.servedNames(), func(name string) bool { return !p.lb.https.IsZero() && !staying.serves(name) })
	for _, d := range p.front.departures {
		d.removal.Hazards = lists.Distinct(append(d.removal.Hazards, lists.Map(lost, dropHazard)...))
	}
	p.removeSharedEntries()
}

// removeSharedEntries takes the spec's names off the maps that go on serving.
func (p *planner) removeSharedEntries() {
	for _, certMap := range p.byKind[refs.CertificateMaps] {
		if len(lists.Filter(p.usersOf(certMap, refs.TargetHTTPSProxies), func(proxy refs.Ref) bool { return !p.isOurs(proxy) || p.hasRules(proxy) })) == 0 {
			continue
		}
		live := p.mapSource(certMap)
		for _, host := range slices.Sorted(maps.Keys(live.entries)) {
			if entry := live.entries[host]; p.isOurs(entry) {
				p.certs.letGo[host] = p.remove(entry, "The spec is destroyed.").about("", host)
			}
		}
		for _, name := range lists.Filter(live.names(), live.serves) {
			if s := p.last[live.entries[live.key(name)]]; s != nil {
				s.Hazards = append(s.Hazards, dropHazard(name))
			}
		}
	}
}
