package exposure

import (
	"net/netip"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// maxHops is more zones than a name's aliases pass through, with all those of a routing policy.
const maxHops = 128

// internet is the viewpoint from which no private zone is seen. Every other is a network's path.
const internet = ""

// A zone is one whose records are known.
type zone struct {
	*world.ChangedZone
	records  *world.ChangedZone // with the changes that this side has
	index    *dnszone.Index     // of those records
	networks []string           // the viewpoints that see a private one
	servers  []string           // its name servers; a zone that is yet to be made has none
	isLive   bool
}

// A resolver looks names up over all the zones that were read.
type resolver struct {
	zones    []*zone
	byOrigin map[string][]*zone
	unread   []*world.Zone // those that exist, and whose records are not known
}

// An answer is what a client is told of a name.
type answer struct {
	addresses []netip.Addr
	// outside is where the trail ends in DNS that was not read. It is the name itself if no zone has that.
	outside     string
	alsoOutside []string // the other such ends, where a routing policy picks among CNAMEs
	isPartial   bool     // some of those CNAMEs lead nowhere
	zone        *zone    // the one that answers for the name itself, or nil
	path        []string // the names whose records decide it
}

func (a answer) isDark() bool { return len(a.addresses) == 0 && a.outside == "" }

func (a answer) sameAs(other answer) bool {
	return a.outside == other.outside && slices.Equal(a.alsoOutside, other.alsoOutside) && a.isPartial == other.isPartial &&
		slices.Equal(a.addresses, other.addresses)
}

// newResolver reads a world's zones: as they were if unreserved is nil, and else once their records have changed.
func newResolver(w *world.World, changed []*world.ChangedZone, unreserved madeUpAddresses) *resolver {
	r := &resolver{byOrigin: map[string][]*zone{}}
	listed := lists.Set(lists.Map(changed, func(z *world.ChangedZone) refs.Ref { return z.Ref }))
	all := slices.Clone(changed)
	for _, ref := range w.OfKind(refs.ManagedZones) {
		if listed[ref] || !w.Exists(ref) {
			continue
		}
		// Every zone that serves records has an SOA, so one with none was not read.
		if z := w.ReadZone(ref); len(z.Sets) > 0 || z.AnsweredBy != "" {
			all = append(all, &world.ChangedZone{Zone: z})
		} else {
			r.unread = append(r.unread, z)
		}
	}
	for _, changedZone := range all {
		if !w.Exists(changedZone.Ref) {
			continue
		}
		z := &zone{ChangedZone: changedZone, records: &world.ChangedZone{Zone: changedZone.Zone}, networks: lists.Map(view.Zone(w.Raw(changedZone.Ref)).Networks(), refs.Ref.String)}
		z.isLive, z.servers = w.IsLive(z.Ref), serversOf(w, z.Zone)
		if unreserved != nil {
			z.records = withAddresses(changedZone, unreserved)
		}
		z.index = z.records.After()
		if z.Private && len(z.networks) == 0 && len(view.Zone(w.Live.Resources[z.Ref]).Networks()) == 0 && w.IsLive(z.Ref) {
			z.networks = []string{z.Ref.String()} // something else sees it, such as a GKE cluster
		}
		r.add(z)
	}
	return r
}

func (r *resolver) add(z *zone) {
	r.zones, r.byOrigin[z.Origin] = append(r.zones, z), append(r.byOrigin[z.Origin], z)
}

// serversOf returns a live zone's name servers, under Google's names and any that its own NS set gives them.
func serversOf(w *world.World, z *world.Zone) []string {
	return append(lists.Map(view.Zone(w.Live.Resources[z.Ref]).NameServers(), hostname.Fold), world.NameServersAt(z.Index, z.Origin)...)
}

// withAddresses returns a zone whose changes hold made-up addresses in place of placeholders.
func withAddresses(z *world.ChangedZone, unreserved madeUpAddresses) *world.ChangedZone {
	if len(unreserved) == 0 {
		return z
	}
	fill := func(set dnszone.RecordSet) dnszone.RecordSet {
		set.Data = lists.Map(set.Data, func(value string) string {
			if ip, ok := unreserved[value]; ok {
				return ip.String()
			}
			return value
		})
		return set
	}
	return &world.ChangedZone{Zone: z.Zone, Changes: mapAdded(z.Changes, fill)}
}

// mapAdded returns the changes with f of each set that they add.
func mapAdded(changes []dnszone.Change, f func(dnszone.RecordSet) dnszone.RecordSet) []dnszone.Change {
	return lists.Map(changes, func(change dnszone.Change) dnszone.Change {
		change.Add = lists.Map(change.Add, f)
		return change
	})
}

// viewpoints returns the internet, and each network that sees a private zone.
func (r *resolver) viewpoints() []string {
	all := []string{internet}
	for _, z := range r.zones {
		if z.Private {
			all = append(all, z.networks...)
		}
	}
	return lists.Distinct(all)
}

// hosts returns the names that have, or get, records which say where they lead.
func (r *resolver) hosts() (names []string) {
	for _, z := range r.zones {
		names = append(names, z.hosts(world.DecidesAddress)...)
	}
	return names
}

// hosts returns the names that have, or get, a set that passes a test.
func (z *zone) hosts(test func(dnszone.RecordSet) bool) (names []string) {
	add := func(sets []dnszone.RecordSet) {
		for _, set := range sets {
			if name := hostname.Fold(set.Name); test(set) && world.IsHost(name) && !placeholder.Is(name) {
				names = append(names, name)
			}
		}
	}
	add(z.Sets)
	for _, change := range z.Changes {
		add(change.Add)
	}
	return names
}

// zoneFor returns the zone that answers for a name, or nil. A private zone hides all public
// names beneath it. A public one answers unless it delegates the name, and only if a parent
// in the project delegates to its servers. Nothing delegates to one that is yet to be made.
func (r *resolver) zoneFor(viewpoint, name string) *zone {
	var public []*zone // from the closest up
	for suffix := range hostname.Suffixes(name) {
		for _, z := range r.byOrigin[suffix] {
			if z.Private && viewpoint != internet && slices.Contains(z.networks, viewpoint) {
				return z
			}
		}
		public = append(public, lists.Filter(r.byOrigin[suffix], func(z *zone) bool { return !z.Private && z.isLive })...)
	}
	slices.SortStableFunc(public, func(a, b *zone) int { return len(a.Origin) - len(b.Origin) })
	var answering *zone
	for _, z := range public {
		if answering == nil || answering.delegatesTo(z) {
			answering = z
		}
	}
	return answering
}

// delegatesTo also holds if it delegates a name in between, whose zone was not read.
func (z *zone) delegatesTo(child *zone) bool {
	servers := world.NameServersAt(z.index, child.Origin)
	isNamed := len(lists.OnlyIn(servers, child.servers)) < len(servers)
	return z.Origin != child.Origin && (isNamed || z.index.Delegated(hostname.Parent(child.Origin)))
}

// resolve follows a name, which may be a wildcard, through every zone on its way.
func (r *resolver) resolve(viewpoint, name string) answer {
	queue := []string{world.ProbeName(name)}
	a, deadEnds := answer{zone: r.zoneFor(viewpoint, queue[0])}, 0
	var outside []string
	for i := 0; i < len(queue); i++ {
		name, z := queue[i], a.zone
		if i > 0 {
			z = r.zoneFor(viewpoint, name)
		}
		if z == nil || z.AnsweredBy != "" || i >= maxHops {
			outside = append(outside, name)
			continue
		}
		found := z.index.Resolve(name)
		a.addresses, a.path = append(a.addresses, found.Addresses...), append(a.path, z.index.Path(name)...)
		deadEnds += lists.Count(found.Partial || len(found.Addresses) == 0 && found.Outside == "")
		for _, next := range append(found.AlsoOutside, found.Outside) {
			if next == name { // it is delegated
				outside = append(outside, next)
			} else if next != "" && !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}
	if slices.Sort(outside); len(outside) > 0 {
		a.outside, a.alsoOutside = outside[0], outside[1:]
	}
	a.isPartial = deadEnds > 0 && !a.isDark()
	return a
}
