package lbplan

import (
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
	return lists.Distinct(reads)
}
