package world

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Zone is a zone with its live records.
type Zone struct {
	Ref     refs.Ref
	Name    string       // see [World.ZoneName]
	Path    string       // where the spec has it
	Spec    dnszone.Zone // with the name and visibility that the zone has
	Origin  string       // the zone's name in DNS, folded
	Private bool
	// AnsweredBy names the kind of a private zone that serves no records of its own. It is "" for any other.
	AnsweredBy string

	Sets  []dnszone.RecordSet
	Index *dnszone.Index

	listed map[string][]dnszone.RecordSet // read when first needed
}

// ZoneRef returns the zone that the spec means.
func (w *World) ZoneRef(stated dnszone.Zone) refs.Ref {
	return refs.Ref{Project: cmp.Or(stated.Project, w.Project), Kind: refs.ManagedZones, Name: stated.Name}
}

// ZoneName returns what messages and hazards call a zone: its name, after its project if that is not the spec's.
func (w *World) ZoneName(r refs.Ref) string {
	if r.Project == w.Project {
		return r.Name
	}
	return r.Project + "/" + r.Name
}

// WithListed returns the sets at a name as the spec's own records leave them.
func (z *Zone) WithListed(name string) []dnszone.RecordSet {
	if z.listed == nil {
		z.listed = z.Spec.Listed()
	}
	listed := z.listed[hostname.Fold(name)]
	isUntouched := func(live dnszone.RecordSet) bool {
		return !slices.ContainsFunc(listed, func(set dnszone.RecordSet) bool {
			displaces := len(set.Values()) > 0 && (set.Type == "CNAME" || live.Type == "CNAME")
			return set.Type == live.Type || displaces
		})
	}
	return append(lists.Filter(z.Index.At(name), isUntouched), lists.Filter(listed, func(set dnszone.RecordSet) bool { return len(set.Values()) > 0 })...)
}

// Zones are the spec's zones that exist, or will. They say which of them answers for a name.
// The zero value has none.
type Zones struct {
	All []*Zone

	byOrigin   map[string][]*Zone
	isInternal bool // the load balancer is
}

// Zones reads the spec's zones, as planned so far.
func (w *World) Zones(lb *LoadBalancer, stated []dnszone.Zone) Zones {
	zones := Zones{byOrigin: map[string][]*Zone{}, isInternal: lbtype.IsInternal(lb.Type)}
	for i, spec := range stated {
		r := w.ZoneRef(spec)
		settings := view.Zone(w.Raw(r))
		if settings == nil {
			continue
		}
		if spec.DNSName, spec.Visibility = settings.DNSName(), dnszone.Public; settings.IsPrivate() {
			spec.Visibility = dnszone.Private
		}
		z := w.readZone(r, settings)
		z.Path, z.Spec = report.Element("zones", i), spec
		zones.All, zones.byOrigin[z.Origin] = append(zones.All, z), append(zones.byOrigin[z.Origin], z)
	}
	return zones
}

// ReadZone returns a live zone, whether or not the spec has it.
func (w *World) ReadZone(r refs.Ref) *Zone { return w.readZone(r, w.Live.Resources[r]) }

func (w *World) readZone(r refs.Ref, settings view.Zone) *Zone {
	z := &Zone{Ref: r, Name: w.ZoneName(r), Origin: settings.Origin(), Private: settings.IsPrivate(), AnsweredBy: settings.AnsweredBy(), Sets: w.Live.RecordSets(r)}
	z.Index = dnszone.NewIndex(z.Origin, z.Sets)
	return z
}

// OwnSets returns a zone's records, but for the NS and SOA sets that come and go with it.
func (z *Zone) OwnSets() []dnszone.RecordSet {
	return lists.Filter(z.Sets, func(set dnszone.RecordSet) bool {
		return hostname.Fold(set.Name) != z.Origin || set.Type != "NS" && set.Type != "SOA"
	})
}

// At returns the zones, of either visibility, that have a name in DNS.
func (zs Zones) At(origin string) []*Zone { return zs.byOrigin[origin] }

// Closest returns the zones of one visibility that have the longest match with a name.
func (zs Zones) Closest(name string, private bool) []*Zone {
	if len(zs.All) == 0 {
		return nil
	}
	for suffix := range hostname.Suffixes(certset.Base(name)) {
		if zones := lists.Filter(zs.byOrigin[suffix], func(z *Zone) bool { return z.Private == private }); len(zones) > 0 {
			return zones
		}
	}
	return nil
}

// Answering returns the zones of one visibility that answer for a name from their own records.
func (zs Zones) Answering(name string, private bool) []*Zone {
	return slices.DeleteFunc(zs.Closest(name, private), func(z *Zone) bool { return z.AnsweredBy != "" || z.Index.Delegated(name) })
}

// Public returns the public zone that answers for a name, or nil.
func (zs Zones) Public(name string) *Zone { return cmp.Or(zs.Answering(name, false)...) }

// ForAddress returns the zones that hold a name's address. An internal address stays
// out of a public zone where a private one has the name.
func (zs Zones) ForAddress(name string) []*Zone {
	private := zs.Answering(name, true)
	if zs.isInternal && len(zs.Closest(name, true)) > 0 {
		return private
	}
	return append(zs.Answering(name, false), private...)
}

// ChangedZone is a zone with the changes that are planned for its records.
type ChangedZone struct {
	*Zone
	Changes []dnszone.Change

	after *dnszone.Index
}

// After returns the zone's records once all the changes are made.
func (z *ChangedZone) After() *dnszone.Index {
	if len(z.Changes) == 0 || z.after != nil {
		return cmp.Or(z.after, z.Index)
	}
	type key struct{ name, kind string }
	sets := make(map[key]dnszone.RecordSet, len(z.Sets))
	put := func(list []dnszone.RecordSet) {
		for _, set := range list {
			sets[key{set.Name, set.Type}] = set
		}
	}
	put(z.Sets)
	for _, change := range z.Changes {
		for _, set := range change.Delete {
			delete(sets, key{set.Name, set.Type})
		}
		put(change.Add)
	}
	z.after = dnszone.NewIndex(z.Origin, slices.AppendSeq(make([]dnszone.RecordSet, 0, len(sets)), maps.Values(sets)))
	return z.after
}

// UnlistedZones returns the spec's own live zones that it no longer has.
func (w *World) UnlistedZones(spec *intent.Intent) []refs.Ref {
	if spec.Zones == nil {
		return nil
	}
	listed := lists.Set(lists.Map(spec.Zones, w.ZoneRef))
	return lists.Filter(w.byKind[refs.ManagedZones], func(r refs.Ref) bool { return w.OwnerBefore(r) == w.Owner && !listed[r] })
}

// IsZonesOnly reports whether the load balancer is of no concern to a spec. To prune or delete
// a zone it is, since its names are in there.
func (w *World) IsZonesOnly(spec *intent.Intent) bool {
	prunes := slices.ContainsFunc(spec.Zones, func(z dnszone.Zone) bool { return z.Prune })
	return spec.StatesOnlyZones() && !prunes && len(w.UnlistedZones(spec)) == 0
}

// PublicZones are public zones, by their names in DNS.
type PublicZones map[string][]refs.Ref

// PublicZones returns the public zones that were read, listed or not, as planned so far.
func (w *World) PublicZones(listed Zones) PublicZones {
	zones := PublicZones{}
	for _, r := range lists.Distinct(append(lists.Map(listed.All, func(z *Zone) refs.Ref { return z.Ref }), w.byKind[refs.ManagedZones]...)) {
		if zone := view.Zone(w.Raw(r)); zone != nil && !zone.IsPrivate() {
			zones[zone.Origin()] = append(zones[zone.Origin()], r)
		}
	}
	return zones
}

// ParentsOf returns the closest zones above a name.
func (zones PublicZones) ParentsOf(origin string) []refs.Ref {
	for above := range hostname.Suffixes(hostname.Parent(origin)) {
		if len(zones[above]) > 0 {
			return zones[above]
		}
	}
	return nil
}
