package lbplan

import (
	"cmp"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

func (p *planner) zoneReads() (reads []Read) {
	if p.Zones == nil {
		return nil
	}
	zones := p.scoped(refs.ManagedZones, "")
	reads = append(reads, Read{Collection: zones})
	for _, zone := range p.Zones {
		r := zones.Named(zone.Name)
		reads = append(reads, Read{Collection: r.Children(refs.RecordSets)})
		if state := body.String(p.raw(r), "dnssecConfig.state"); zone.DNSSEC != "" && state != "" && state != "off" {
			reads = append(reads, Read{Collection: r.Children(refs.DNSKeys), Optional: true})
		}
	}
	for _, r := range lists.Filter(p.byKind[refs.ManagedZones], p.isOurs) {
		reads = append(reads, Read{Collection: r.Children(refs.RecordSets)})
	}
	return lists.Distinct(append(reads, p.parentZoneReads()...))
}

// parentZoneReads asks for the records of the zones that should delegate to the spec's public ones.
func (p *planner) parentZoneReads() (reads []Read) {
	public := p.publicZonesByName()
	var listed, parents []refs.Ref
	for _, zone := range p.Zones {
		r := p.scoped(refs.ManagedZones, zone.Name)
		listed = append(listed, r)
		if live := p.raw(r); zone.Visibility != dnszone.Private && live["visibility"] != "private" {
			parents = append(parents, closestAbove(hostName(cmp.Or(body.String(live, "dnsName"), zone.DNSName)), public)...)
		}
	}
	for _, parent := range lists.OnlyIn(parents, listed) {
		if !p.isOurs(parent) {
			reads = append(reads, Read{Collection: parent.Children(refs.RecordSets), Optional: true})
		}
	}
	return reads
}
