package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// A public zone answers nobody until its parent holds NS records for it. A parent in the
// project shows whether it does. Any other, such as a registry, is out of the planner's
// sight, and then certificates are the only evidence.

// A delegation is the NS set that a public zone of the spec lacks in its parent, or may lack.
type delegation struct {
	zone   *world.Zone
	record OwnerRecord
	fault  string // what a parent in the project shows to be wrong; empty if that cannot be known
}

// String says what is wrong, and what to do.
func (d delegation) String() string {
	z, servers := d.zone, strings.Join(d.record.Data, ", ")
	if placeholder.Is(servers) {
		servers = "the name servers that apply prints once the zone exists"
	}
	state := fmt.Sprintf("The zone %s works only once it is delegated, and its certificates wait for that. The registrar or parent zone must delegate %s to %s", z.Name, z.Origin, servers)
	if d.fault != "" {
		state = fmt.Sprintf("The zone %s answers nobody, and no certificate is issued through it: %s. Give that zone the NS set %s. with %s", z.Name, d.fault, z.Origin, servers)
	}
	return fmt.Sprintf("%s. If %s is in use, delegating it too early takes it down, so first copy all its present records into the zone.", strings.TrimSuffix(state, "."), z.Origin)
}

// delegations returns those that are missing, and those that may be what the names' certificates wait for.
func (e examiner) delegations(names []string, certificates map[string]*certset.Certificate) (found []delegation) {
	if len(e.zones.All) == 0 {
		return nil
	}
	public, suspects := e.PublicZones(e.zones), e.suspectZones(names, certificates)
	indexes := map[refs.Ref]*dnszone.Index{}
	for _, z := range e.zones.All {
		indexes[z.Ref] = e.records[z].After()
	}
	for _, z := range lists.Filter(e.zones.All, isPublic) {
		d := delegation{zone: z, record: OwnerRecord{Domain: z.Origin, Name: z.Origin + ".", Type: "NS", When: Now}}
		isNew := !e.IsLive(z.Ref)
		if d.record.Data = view.Zone(e.Live.Resources[z.Ref]).NameServers(); isNew {
			d.record.Data = []string{placeholder.Field(z.Ref, view.NameServersField)}
		}
		var isKnown bool
		d.fault, isKnown = e.faultInParents(d, public.ParentsOf(z.Origin), indexes)
		isInDoubt := !isKnown && (isNew || suspects[z])
		if len(d.record.Data) > 0 && (d.fault != "" || isInDoubt) {
			found = append(found, d)
		}
	}
	return found
}

func isPublic(z *world.Zone) bool { return !z.Private }

// faultInParents says what keeps the parents from delegating to a zone. Several may have
// one name, and one that delegates is enough. It adds the parents that it reads to indexes.
func (e examiner) faultInParents(d delegation, parents []refs.Ref, indexes map[refs.Ref]*dnszone.Index) (fault string, isKnown bool) {
	origin := d.zone.Origin
	// The zone's own NS set may give Google's servers other names.
	own := append(lists.Map(d.record.Data, hostname.Fold), world.NameServersAt(indexes[d.zone.Ref], origin)...)
	for _, parent := range parents {
		if indexes[parent] == nil {
			sets := e.Live.RecordSets(parent)
			if len(sets) == 0 {
				return "", false // every zone has an SOA, so it could not be read
			}
			indexes[parent] = dnszone.NewIndex(view.Zone(e.Raw(parent)).DNSName(), sets)
		}
		switch servers := world.NameServersAt(indexes[parent], origin); {
		case indexes[parent].Delegated(hostname.Parent(origin)):
			return "", false // the real parent is somewhere else
		case len(lists.OnlyIn(servers, own)) < len(servers):
			return "", true
		case len(servers) > 0:
			fault = "its parent, the zone " + e.ZoneName(parent) + ", delegates it to " + human.Some(servers)
		default:
			fault = cmp.Or(fault, "its parent, the zone "+e.ZoneName(parent)+", has no NS records that delegate it")
		}
	}
	return fault, fault != ""
}

// suspectZones returns the zones that a certificate waits on, and that none has been issued through.
// One that something else made has probably been delegated, until Google fails to see its records.
func (e examiner) suspectZones(names []string, certificates map[string]*certset.Certificate) map[*world.Zone]bool {
	suspects := map[*world.Zone]bool{}
	for _, name := range names {
		c := certificates[name]
		if !e.awaitsValidation(c) {
			continue
		}
		for _, z := range e.publicZonesAbove(name) {
			suspects[z] = suspects[z] || e.IsOurs(z.Ref) || e.failsDespiteProof(name, c)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	createdAt := func(r refs.Ref) time.Time { // the APIs differ in precision
		return view.Resource(e.Live.Resources[r]).Created().Truncate(time.Second)
	}
	for _, r := range slices.Concat(e.OfKind(refs.SSLCertificates), e.OfKind(refs.Certificates)) {
		if c := e.Certificate(r); c.State == certset.Issued && e.isPubliclyValidated(c) {
			for _, z := range slices.Concat(lists.Map(c.Names, e.publicZonesAbove)...) {
				// One that is older than the zone was validated by the DNS that came before.
				suspects[z] = suspects[z] && createdAt(r).Before(createdAt(z.Ref))
			}
		}
	}
	return suspects
}

// failsDespiteProof reports whether Google does not find a name's records, although its public zone has all of them.
func (e examiner) failsDespiteProof(name string, c *certset.Certificate) bool {
	if !slices.ContainsFunc(e.ProblemsOf(c, name), issuance.Problem.IsAboutRecords) {
		return false
	}
	zone := e.zones.Public(name).Index
	return len(e.obstacles(name, c, zone)) == 0 && (!e.NeedsTraffic(c) || e.addresses.Destination(zone.Resolve(name)).OnlyHere())
}

func (e examiner) isPubliclyValidated(c *certset.Certificate) bool {
	return c.Managed && !view.Certificate(e.Raw(c.Ref)).IsPrivate()
}

func (e examiner) awaitsValidation(c *certset.Certificate) bool {
	return c != nil && c.State != certset.Issued && e.isPubliclyValidated(c)
}

// publicZonesAbove returns the spec's zones that a resolver passes on its way to a name in one of them.
func (e examiner) publicZonesAbove(name string) (zones []*world.Zone) {
	if e.zones.Public(name) == nil {
		return nil
	}
	for above := range hostname.Suffixes(certset.Base(name)) {
		zones = append(zones, lists.Filter(e.zones.At(above), isPublic)...)
	}
	return zones
}
