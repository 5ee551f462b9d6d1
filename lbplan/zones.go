package lbplan

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A zonePlan is one of the spec's zones, with its live records.
type zonePlan struct {
	ref     refs.Ref
	path    string
	spec    dnszone.Zone
	origin  string // the zone's name in DNS, with no final dot
	private bool
	sets    []dnszone.RecordSet
	index   *dnszone.Index
	site    dnszone.Site
	changes []dnszone.Change
	final   *dnszone.Index // see afterChanges

	recordless string // see recordlessKind
}

// planZones plans the settings of the spec's zones.
func (p *planner) planZones() {
	for i, zone := range p.Zones {
		z := p.readZone(i, zone)
		p.planSettings(z, p.zoneClear[i])
		p.useZone(z)
		p.refuseIdleRecords(z)
	}
}

// isZonesOnly reports whether the load balancer is of no concern. To prune or delete
// a zone it is, since its names are in there.
func (p *planner) isZonesOnly() bool {
	return p.statesOnlyZones() && len(p.unlistedZones()) == 0 && !slices.ContainsFunc(p.Zones, func(z dnszone.Zone) bool { return z.Prune })
}

// unlistedZones returns the spec's own live zones that it no longer has.
func (p *planner) unlistedZones() []refs.Ref {
	return lists.Filter(p.byKind[refs.ManagedZones], func(r refs.Ref) bool {
		return p.Zones != nil && markOf(p.live.resources[r]).owner == p.Name && !slices.ContainsFunc(p.Zones, func(z dnszone.Zone) bool { return z.Name == r.Name })
	})
}

func (p *planner) readZone(i int, zone dnszone.Zone) *zonePlan {
	z := &zonePlan{ref: p.scoped(refs.ManagedZones, zone.Name), path: element("zones", i), spec: zone}
	z.sets, p.paths[z.ref] = p.recordSets(z.ref), z.path
	return z
}

// useZone makes a zone that exists, or will, available for records.
func (p *planner) useZone(z *zonePlan) {
	if !p.exists(z.ref) {
		return
	}
	z.spec.DNSName = body.String(p.raw(z.ref), "dnsName")
	z.origin, z.private = hostName(z.spec.DNSName), p.raw(z.ref)["visibility"] == "private"
	z.index, z.recordless = dnszone.NewIndex(z.origin, z.sets), recordlessKind(p.raw(z.ref))
	if z.spec.Visibility = dnszone.Public; z.private {
		z.spec.Visibility = dnszone.Private
	}
	p.zones = append(p.zones, z)
	p.zonesByName[z.origin] = append(p.zonesByName[z.origin], z)
}

func (p *planner) recordSets(zone refs.Ref) []dnszone.RecordSet {
	items := p.live.collections[zone.Children(refs.RecordSets)]
	if items == nil && p.live.resources[zone] == nil {
		return nil
	}
	return lists.Map(items, func(o body.Object) dnszone.RecordSet {
		set := dnszone.RecordSet{
			Name: body.String(o, "name"), Type: body.String(o, "type"), TTL: int64(body.As[float64](o, "ttl")),
			Data: body.Elements[string](o, "rrdatas"), Signatures: body.Elements[string](o, "signatureRrdatas"),
		}
		if o["routingPolicy"] != nil {
			set.RoutingPolicy = json.RawMessage(body.Text(o["routingPolicy"]))
		}
		return set
	})
}

func (p *planner) planSettings(z *zonePlan, cleared []string) {
	live := p.live.resources[z.ref]
	text, _ := cutMark(z.spec.Description)
	_, m := cutMark(body.String(live, "description"))
	if live == nil {
		m = p.ownMark()
	}
	if live == nil || text != "" || slices.Contains(cleared, "description") {
		z.spec.Description = m.describe(text)
	}
	change, err := dnszone.Settings(p.Project, z.spec, live, lists.OnlyIn(cleared, []string{"description"}), len(z.sets))
	switch {
	case err != nil:
		p.zoneProblems(z, err)
	case live == nil:
		p.insert(z.ref, change.Body, "The spec lists it, and it does not exist.")
	case change.Body != nil:
		s := p.write(z.ref, Update, change.Body, kinds.Of(refs.ManagedZones).Writable(change.Body), asSpecSays)
		if change.Unsigns {
			s.risk(DNSSECOff, z.ref.Name, "The zone %s would be unsigned. Remove its DS record at the parent first, and wait out that record's TTL, or validating resolvers will fail every name in it.", z.ref.Name)
		}
	}
	if change.Signs {
		p.note("Once the zone %s is signed, a plan shows the DS record for its parent to publish.", z.ref.Name)
	}
	for _, key := range p.live.collections[z.ref.Children(refs.DNSKeys)] {
		if ds, ok := dnszone.DS(key); ok && !change.Unsigns {
			p.note("The parent of the signed zone %s must publish: %s DS %s", z.ref.Name, body.String(live, "dnsName"), ds)
		}
	}
}

func (p *planner) zoneProblems(z *zonePlan, err error) {
	problems, ok := errors.AsType[dnszone.Problems](err)
	if !ok {
		problems = dnszone.Problems{{Message: err.Error()}}
	}
	for _, problem := range problems {
		p.problem(strings.TrimSuffix(z.path+"."+problem.Path, "."), "%s", problem.Message)
	}
}

// removeZone empties a zone, as the API demands, and deletes it. That waits for any zone that takes its place.
func (p *planner) removeZone(r refs.Ref) {
	zone, sets := p.raw(r), p.recordSets(r)
	origin := hostName(body.String(zone, "dnsName"))
	successors := lists.Set(lists.Map(p.zonesByName[origin], func(z *zonePlan) refs.Ref { return z.ref }))
	var filled *step
	if writes := lists.Filter(p.steps, func(s *step) bool { return s.Records != nil && successors[s.Records.Zone] }); len(writes) > 0 {
		filled = p.pause(Step{ID: stepID("succeed", r), Action: "fill the new zone", Subject: origin, Reason: "It must hold its records before the old one loses them."}, 0, writes...)
	}
	var after []*step
	for _, set := range sets {
		if name := hostName(set.Name); name != origin || set.Type != "NS" && set.Type != "SOA" {
			change := dnszone.Change{Domain: name, Delete: []dnszone.RecordSet{set}, Reason: "Only an empty zone can be deleted."}
			after = append(after, p.changeRecords(r, "delete records", change).follow(filled))
		}
	}
	advice := "Made again, it may get other name servers."
	if dnszone.Signed(zone) {
		advice += " It is signed: remove its DS record at the parent first."
	}
	s := p.remove(r, "The spec no longer has it.").follow(after...)
	s.risk(DeletesZone, r.Name, "The zone %s (%s) would be deleted with its %d record sets. %s", r.Name, origin, len(after), advice)
	index := dnszone.NewIndex(origin, sets)
	for _, name := range p.servedNames() {
		if len(p.lb.rules) > 0 && len(index.Resolve(name).Addresses) > 0 {
			s.Hazards = append(s.Hazards, dropHazard(name))
		}
	}
}

func (p *planner) changeRecords(zone refs.Ref, action string, change dnszone.Change) *step {
	s := p.add(Step{
		ID: StepID(action + " " + zone.Name + "/" + change.Domain), Action: action, Subject: change.Domain, Reason: change.Reason,
		Records: &RecordChange{Zone: zone, Delete: change.Delete, Add: change.Add},
	})
	for _, lost := range change.Lost {
		s.risk(OverwritesRecord, hostName(lost.Name), "The zone %s would lose %s", zone.Name, lost)
	}
	return s.follow(p.usable[zone])
}

// zonesOf returns the spec's zones of one visibility that answer for a name.
func (p *planner) zonesOf(name string, private bool) []*zonePlan {
	return lists.Filter(p.closestZones(name, private), func(z *zonePlan) bool { return z.recordless == "" && !z.index.Delegated(name) })
}

// closestZones returns the spec's zones of one visibility that have the longest match with a name.
func (p *planner) closestZones(name string, private bool) []*zonePlan {
	for suffix := certset.Base(name); suffix != "" && len(p.zones) > 0; _, suffix, _ = strings.Cut(suffix, ".") {
		if zones := lists.Filter(p.zonesByName[suffix], func(z *zonePlan) bool { return z.private == private }); len(zones) > 0 {
			return zones
		}
	}
	return nil
}

func (p *planner) publicZone(name string) *zonePlan { return cmp.Or(p.zonesOf(name, false)...) }

// addressZones returns the zones that hold a name's address. An internal address stays
// out of a public zone where a private one has the name.
func (p *planner) addressZones(name string) []*zonePlan {
	private := p.zonesOf(name, true)
	if isInternal(p.lb.typ) && len(p.closestZones(name, true)) > 0 {
		return private
	}
	return append(p.zonesOf(name, false), private...)
}

// isServedElsewhere reports whether the spec's public zone sends a name to others alone.
func (p *planner) isServedElsewhere(name string) bool {
	z := p.publicZone(name)
	return z != nil && leadsElsewhere(z.index.Resolve(name), p.ownIPs())
}

func leadsElsewhere(answer dnszone.Answer, ours []netip.Addr) bool {
	return answer.Outside != "" || len(answer.Addresses) > 0 && len(lists.OnlyIn(answer.Addresses, ours)) == len(answer.Addresses)
}

// ttlOf returns how long resolvers may keep a name's address.
func (p *planner) ttlOf(name string) time.Duration {
	zones := p.addressZones(name)
	if len(zones) == 0 {
		return unknownTTL
	}
	return slices.Max(lists.Map(zones, func(z *zonePlan) time.Duration {
		answer := z.index.Resolve(name)
		if answer.Outside != "" {
			return max(unknownTTL, time.Duration(answer.TTL)*time.Second)
		}
		return time.Duration(answer.TTL) * time.Second
	}))
}

func longestTTL(sets []dnszone.RecordSet) (longest time.Duration) {
	for _, set := range sets {
		longest = max(longest, time.Duration(set.TTL)*time.Second)
	}
	return longest
}
