package reads

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

func (r reader) zones() []Read {
	if r.spec.Zones == nil {
		return nil
	}
	// A project whose zones are all elsewhere may keep Cloud DNS disabled.
	areAllElsewhere := len(r.spec.Zones) > 0 &&
		!slices.ContainsFunc(r.spec.Zones, func(z dnszone.Zone) bool { return r.ZoneRef(z).Project == r.Project })
	reads := []Read{{Collection: r.lb.Scoped(refs.ManagedZones, ""), Optional: areAllElsewhere}}
	for _, stated := range r.spec.Zones {
		zone := r.ZoneRef(stated)
		reads = append(reads, Read{Collection: zone.Collection()}, Read{Collection: zone.Children(refs.RecordSets)})
		if stated.DNSSEC != "" && view.Zone(r.Raw(zone)).IsSigned() {
			reads = append(reads, Read{Collection: zone.Children(refs.DNSKeys), Optional: true})
		}
	}
	for _, zone := range r.Ours(refs.ManagedZones) {
		reads = append(reads, Read{Collection: zone.Children(refs.RecordSets)})
	}
	return lists.Distinct(append(reads, r.parentZones()...))
}

// parentZones asks for the records of the zones that should delegate to the spec's public ones.
func (r reader) parentZones() (reads []Read) {
	public := r.PublicZones(world.Zones{})
	var listed, parents []refs.Ref
	for _, stated := range r.spec.Zones {
		zone := r.ZoneRef(stated)
		listed = append(listed, zone)
		if live := view.Zone(r.Raw(zone)); stated.Visibility != dnszone.Private && !live.IsPrivate() {
			parents = append(parents, public.ParentsOf(cmp.Or(live.Origin(), hostname.Fold(stated.DNSName)))...)
		}
	}
	for _, parent := range slices.DeleteFunc(lists.OnlyIn(parents, listed), r.IsOurs) {
		reads = append(reads, Read{Collection: parent.Children(refs.RecordSets), Optional: true})
	}
	return reads
}

// ZoneQuotas, as the Kind of a Read, asks for Cloud DNS's quotas in a project other than the spec's.
const ZoneQuotas refs.Kind = "zoneQuotas"

func (r reader) zoneQuotas() (reads []Read) {
	for _, zone := range lists.Map(r.spec.Zones, r.ZoneRef) {
		if zone.Project == r.Project {
			reads = append(reads, r.projectNumber()) // which comes with Cloud DNS's quotas
		} else {
			reads = append(reads, Read{Collection: refs.Ref{Project: zone.Project, Kind: ZoneQuotas}, Optional: true})
		}
	}
	return lists.Distinct(reads)
}
