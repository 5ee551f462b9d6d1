package lbplan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A public zone answers nobody until its parent holds NS records for it. A parent in the
// project shows whether it does. Any other, such as a registry, is out of the planner's
// sight, and then certificates are the only evidence.

// A delegation is the NS set that a public zone of the spec lacks in its parent, or may lack.
type delegation struct {
	zone   *zonePlan
	record OwnerRecord
	fault  string // what a parent in the project shows to be wrong; empty if that cannot be known
}

// String says what is wrong, and what to do.
func (d delegation) String() string {
	z, servers := d.zone, strings.Join(d.record.Data, ", ")
	if dnszone.IsPlaceholder(servers) {
		servers = "the name servers that apply prints once the zone exists"
	}
	state := fmt.Sprintf("The zone %s answers, and certificates are issued through it, only once its registrar or parent zone delegates %s. to %s", z.ref.Name, z.origin, servers)
	if d.fault != "" {
		state = fmt.Sprintf("The zone %s answers nobody, and no certificate is issued through it: %s. Give that zone the NS set %s. with %s", z.ref.Name, d.fault, z.origin, servers)
	}
	return fmt.Sprintf("%s. If %s is in use, delegating it too early takes it down: the zone must first hold all its present records.", strings.TrimSuffix(state, "."), z.origin)
}

func (p *planner) warnOfDelegations() {
	for _, d := range p.delegations(p.names(), func(name string) *certificate { return p.certs.keepers[name] }) {
		p.warn("%s", d)
		p.publish = append(p.publish, d.record)
	}
}

// delegations returns those that are missing, and those that may be what the names' certificates wait for.
func (p *planner) delegations(names []string, certificateOf func(name string) *certificate) (found []delegation) {
	if len(p.zones) == 0 {
		return nil
	}
	public, suspects := p.publicZonesByName(), p.suspectZones(names, certificateOf)
	indexes := map[refs.Ref]*dnszone.Index{}
	for _, z := range p.zones {
		indexes[z.ref] = z.afterChanges()
	}
	for _, z := range lists.Filter(p.zones, func(z *zonePlan) bool { return !z.private }) {
		live := p.live.resources[z.ref]
		d := delegation{zone: z, record: OwnerRecord{Domain: z.origin, Name: z.origin + ".", Type: "NS", Data: body.Elements[string](live, "nameServers")}}
		if live == nil {
			d.record.Data = []string{placeholder(z.ref, "nameServers")}
		}
		var isKnown bool
		d.fault, isKnown = p.faultInParents(d, closestAbove(z.origin, public), indexes)
		if len(d.record.Data) > 0 && (d.fault != "" || !isKnown && (live == nil || suspects[z])) {
			found = append(found, d)
		}
	}
	return found
}

// publicZonesByName returns the project's public zones, listed or not, as the plan so far leaves them.
func (p *planner) publicZonesByName() map[string][]refs.Ref {
	zones := map[string][]refs.Ref{}
	listed := lists.Map(p.zones, func(z *zonePlan) refs.Ref { return z.ref })
	for _, r := range lists.Distinct(slices.Concat(listed, p.byKind[refs.ManagedZones])) {
		if zone := p.raw(r); zone != nil && zone["visibility"] != "private" {
			origin := hostName(body.String(zone, "dnsName"))
			zones[origin] = append(zones[origin], r)
		}
	}
	return zones
}

func closestAbove(origin string, zones map[string][]refs.Ref) []refs.Ref {
	for _, above, _ := strings.Cut(origin, "."); above != ""; _, above, _ = strings.Cut(above, ".") {
		if len(zones[above]) > 0 {
			return zones[above]
		}
	}
	return nil
}

// faultInParents says what keeps the parents from delegating to a zone. Several may have
// one name, and one that delegates is enough. It adds the parents that it reads to indexes.
func (p *planner) faultInParents(d delegation, parents []refs.Ref, indexes map[refs.Ref]*dnszone.Index) (fault string, isKnown bool) {
	origin := d.zone.origin
	_, above, _ := strings.Cut(origin, ".")
	// The zone's own NS set may give Google's servers other names.
	own := append(lists.Map(d.record.Data, hostName), nameServersAt(d.zone.afterChanges(), origin)...)
	for _, parent := range parents {
		if indexes[parent] == nil {
			sets := p.recordSets(parent)
			if len(sets) == 0 {
				return "", false // every zone has an SOA, so it could not be read
			}
			indexes[parent] = dnszone.NewIndex(body.String(p.raw(parent), "dnsName"), sets)
		}
		switch servers := nameServersAt(indexes[parent], origin); {
		case indexes[parent].Delegated(above):
			return "", false // the real parent is somewhere else
		case len(lists.OnlyIn(servers, own)) < len(servers):
			return "", true
		case len(servers) > 0:
			fault = "its parent, the zone " + parent.Name + ", delegates it to " + joinSome(servers)
		default:
			fault = cmp.Or(fault, "its parent, the zone "+parent.Name+", has no NS records that delegate it")
		}
	}
	return fault, fault != ""
}

func nameServersAt(index *dnszone.Index, name string) []string {
	for _, set := range index.At(name) {
		if set.Type == "NS" {
			return lists.Map(set.Data, hostName)
		}
	}
	return nil
}

// suspectZones returns the zones that a certificate waits on, and that none has been issued through.
// One that something else made has probably been delegated, until Google fails to see its records.
func (p *planner) suspectZones(names []string, certificateOf func(name string) *certificate) map[*zonePlan]bool {
	suspects, ours := map[*zonePlan]bool{}, p.ownIPs()
	for _, name := range names {
		c, holder := certificateOf(name), p.publicZone(name)
		if holder == nil || c == nil || c.State == certset.Issued || !p.isPubliclyValidated(c) {
			continue
		}
		isUnexplained := slices.ContainsFunc(p.problemsOf(c, name), issuance.Problem.IsAboutRecords) && p.holdsProof(name, c, holder.index, ours)
		for _, z := range p.publicZonesAbove(name) {
			suspects[z] = suspects[z] || isUnexplained || p.isOurs(z.ref)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	for _, r := range slices.Concat(p.byKind[refs.SSLCertificates], p.byKind[refs.Certificates]) {
		if c := p.certificate(r); c.State == certset.Issued && p.isPubliclyValidated(c) {
			for _, z := range slices.Concat(lists.Map(c.Names, p.publicZonesAbove)...) {
				// One that is older than the zone was validated by the DNS that came before.
				suspects[z] = suspects[z] && p.createdAt(r).Before(p.createdAt(z.ref))
			}
		}
	}
	return suspects
}

// holdsProof reports whether a zone has all that Google looks for to validate a name.
func (p *planner) holdsProof(name string, c *certificate, zone *dnszone.Index, ours []netip.Addr) bool {
	return len(p.obstacles(name, c, zone, ours)) == 0 && (!p.needsTraffic(c) || pointsAt(zone.Resolve(name), ours))
}

func (p *planner) isPubliclyValidated(c *certificate) bool {
	return c.Managed && body.Get(p.raw(c.Ref), "managed.issuanceConfig") == nil
}

func (p *planner) createdAt(r refs.Ref) time.Time {
	o := p.live.resources[r]
	at, _ := time.Parse(time.RFC3339, cmp.Or(body.String(o, "creationTimestamp"), body.String(o, "createTime"), body.String(o, "creationTime")))
	return at.Truncate(time.Second) // the APIs differ in precision
}

// publicZonesAbove returns the spec's zones that a resolver passes on its way to a name in one of them.
func (p *planner) publicZonesAbove(name string) (zones []*zonePlan) {
	if p.publicZone(name) == nil {
		return nil
	}
	for above := certset.Base(name); above != ""; _, above, _ = strings.Cut(above, ".") {
		zones = append(zones, lists.Filter(p.zonesByName[above], func(z *zonePlan) bool { return !z.private })...)
	}
	return zones
}

// addDelegations tells each domain of the delegations that it waits for. That comes before any other advice on DNS.
func (r *reporter) addDelegations(statuses []DomainStatus) {
	awaited := map[string]*certificate{}
	for _, status := range statuses {
		if ref := cmp.Or(status.Replacement, status.Certificate); !ref.IsZero() {
			awaited[status.Domain] = r.certificate(ref)
		}
	}
	byZone := map[*zonePlan]delegation{}
	for _, d := range r.delegations(r.Domains, func(name string) *certificate { return awaited[name] }) {
		byZone[d.zone] = d
	}
	for i := range statuses {
		status := &statuses[i]
		c := awaited[status.Domain]
		waits := c != nil && c.State != certset.Issued && r.isPubliclyValidated(c)
		for _, z := range r.publicZonesAbove(status.Domain) {
			if d, ok := byZone[z]; ok && (waits || d.fault != "") {
				status.Publish, status.Problems = append(status.Publish, d.record), append(status.Problems, d.String())
				status.Next = strings.TrimSpace("Delegate " + z.origin + " to the name servers shown, if that is not done yet. " + status.Next)
			}
		}
	}
}
