package dnszone

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

var families = [...]string{typeA, typeAAAA}

// authorize plans one challenge's CNAME.
func (p *planner) authorize(name string) {
	c := p.challenges[name]
	want := c.set()
	if old, ok := find(p.work.at(name), typeCNAME); ok {
		want.TTL = old.TTL
	}
	r, _ := p.listed[name].find(typeCNAME)
	want.TTL = r.ttlOr(want.TTL)
	d := p.begin(Authorize, c.Domain)
	d.shelter(name)
	d.set(name, want)
	d.commit("The certificate for %s needs its authorization's CNAME", c.Domain)
}

// listsAlias reports whether name is listed with a CNAME or ALIAS, which stands for both families.
func (p *planner) listsAlias(name string) bool {
	return slices.ContainsFunc(p.listed[name], func(r record) bool { return isAlias(r.Type) && !r.removes() })
}

// derives reports whether a host's set of this family is ours to decide, there being no listed one.
func (p *planner) derives(host, family string) bool {
	r, _ := p.listed[host].find(family)
	return r.Data == nil && !p.listsAlias(host)
}

// derived returns the families in which a host gets our addresses.
func (p *planner) derived(host string) []string {
	return slices.DeleteFunc(slices.Clone(families[:]), func(family string) bool {
		return len(p.final[family]) == 0 || !p.derives(host, family) || p.listed[host].routesAddress()
	})
}

// point plans the addresses of one host.
func (p *planner) point(host string) {
	sets, withListing := p.work.at(host), p.listedWithPoint(host)
	if !withListing && (p.listsAlias(host) || p.isRouted(host) || p.aliasServes(host)) {
		p.guard(host)
		return
	}
	d := p.begin(Point, host)
	if !has(sets, typeA) && !has(sets, typeAAAA) {
		d.leaveChain(host)
	}
	ttl := int64(defaultTTL)
	if i := slices.IndexFunc(sets, RecordSet.isAddress); i >= 0 {
		ttl = sets[i].TTL
	}
	if withListing {
		for _, r := range p.listed[host] {
			d.applyRecord(r, sets)
		}
	}
	for _, family := range families {
		if p.derives(host, family) && !p.isRouted(host) {
			d.setFinal(host, family, ttl)
		}
	}
	d.commit("%s must resolve to the load balancer", host)
}

// isRouted reports whether a routing policy of its own decides where host resolves.
func (p *planner) isRouted(host string) bool {
	return p.listed[host].routesAddress() || slices.ContainsFunc(p.work.at(host), func(s RecordSet) bool {
		return s.isAddress() && s.routed() && !p.work.inherited(host, s)
	})
}

// setFinal gives name our final addresses of one family. ttl is for a new set.
func (d *draft) setFinal(name, family string, ttl int64) {
	if len(d.final[family]) == 0 {
		d.drop(name, ofType(family))
		return
	}
	if old, ok := find(d.work.at(name), family); ok {
		ttl = old.TTL
	}
	r, _ := d.listed[name].find(family)
	d.set(name, RecordSet{Name: name + ".", Type: family, TTL: r.ttlOr(ttl), Data: d.final[family]})
}

// followMove plans the other sets that hold an address which the load balancer is giving up.
func (p *planner) followMove() {
	p.guardAll()
	if !p.hasAddresses() {
		return
	}
	stale := func(name string, s RecordSet) bool {
		if !isIP(s.Type) || p.hosts[name] || p.leaving[name].Addresses || !p.derives(name, s.Type) {
			return false
		}
		if len(p.final[s.Type]) == 0 && p.isListed(name, s.Type) {
			return false // listed for its TTL, so it cannot be removed
		}
		isStale := p.holdsOurs(s) && len(missing(s, RecordSet{Type: s.Type, Data: p.final[s.Type]})) > 0
		return (isStale || p.isStaleMix(name, s)) && (!p.zone.Prune || p.claimed(name, s))
	}
	for _, name := range p.work.names(wildcardsFirst, stale) {
		d := p.begin(Point, name)
		moving := lists.Filter(p.work.at(name), func(s RecordSet) bool { return stale(name, s) })
		for _, s := range moving {
			if p.holdsOurs(s) {
				d.setFinal(name, s.Type, s.TTL)
			} else {
				d.remix(name, s)
			}
		}
		if len(moving) > 0 && !slices.ContainsFunc(p.work.at(name), RecordSet.isAddress) {
			for _, family := range p.derived(name) {
				d.setFinal(name, family, moving[0].TTL)
			}
		}
		d.commit("%s holds an address that the load balancer is giving up", name)
	}
}
