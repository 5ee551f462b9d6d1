// Package records plans the spec's Cloud DNS zones and their records.
//
// [PlanZones] comes first of all phases, since others need to know which zone holds a name.
// [Plan] comes last. In go the load balancer's final addresses and certificates. Package dnszone
// works out the changes to each zone, and this package ties them to the rest of the plan: a name
// is pointed here only once it is served here, and what it pointed at stays until no resolver
// can still have the old answer.
//
// It provides the milestones Validatable, RecordsExpired, Reachable and Unvisited. It requires those of
// the certificates phase, RulesWritten and Answering of the frontends phase, Routed and RoutedEarly of
// the routing phase, and Working of the backends phase.
package records

import (
	"net/netip"
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Input is what the earlier phases have decided.
type Input struct {
	Zones world.Zones
	// Domains are the names that the zones are to point here. Nil keeps those that do.
	Domains []string
	world.Coverage
	// LetGo are the names that lose a certificate.
	LetGo []string
	// RoutedEarly are the names that need not wait for the last write to the URL map.
	RoutedEarly map[string]bool

	// The final URL map, proxies and rules. Any may be missing.
	URLMap, HTTPS, HTTP refs.Ref
	Rules               []refs.Ref
	// Retired are the addresses that the load balancer gives up.
	Retired []netip.Addr
	// PlainHTTPEnds says that a name which comes here cannot count on plain HTTP.
	PlainHTTPEnds bool
}

// A planner holds one run of this phase.
type planner struct {
	*converge.Draft
	Input

	addresses world.Addresses
	wanted    map[string]bool
	old       oldSets
	sites     map[*world.Zone]*dnszone.Site
	removed   map[string]*removedDomain

	// Made when first needed.
	routers       map[refs.Ref]*routes.Router // by URL map
	liveRouter    *routes.Router              // of the URL map as observed
	changeAges    map[refs.Ref]changeAges     // by zone
	ruleAddresses map[netip.Addr]bool         // of all the project's rules

	changed    map[*world.Zone]*world.ChangedZone
	steps      map[*world.ChangedZone][]*schedule.Step // one for each change
	order      lateOrder
	redirected []redirectedTakeOver
	handedOver []handOver

	readdressed map[owner][]*schedule.Step      // the changes to where a name leads
	movedOff    map[netip.Addr][]*schedule.Step // the changes that take an address out of DNS
	validating  map[refs.Ref][]*schedule.Step   // by certificate
	expiring    map[refs.Ref][]*schedule.Step   // by certificate or authorization
}

var actions = map[dnszone.Role]string{
	dnszone.Listed: "change records", dnszone.Authorize: "publish authorization", dnszone.Point: "point DNS",
	dnszone.Retire: "remove records", dnszone.Prune: "prune records",
}

// Plan takes the records to what the spec and the load balancer need. It returns each zone with its changes.
func Plan(draft *converge.Draft, in Input) []*world.ChangedZone {
	p := &planner{
		Draft: draft, Input: in, addresses: draft.World.AddressesOf(draft.LB, in.Rules), wanted: lists.Set(in.Names),
		old: readOldSets(draft.World.Live, in.Zones), sites: map[*world.Zone]*dnszone.Site{}, removed: map[string]*removedDomain{},
		changed: map[*world.Zone]*world.ChangedZone{}, steps: map[*world.ChangedZone][]*schedule.Step{}, order: lateOrder{},
		readdressed: map[owner][]*schedule.Step{}, routers: map[refs.Ref]*routes.Router{}, changeAges: map[refs.Ref]changeAges{},
		movedOff: map[netip.Addr][]*schedule.Step{}, validating: map[refs.Ref][]*schedule.Step{}, expiring: map[refs.Ref][]*schedule.Step{},
	}
	if len(p.Zones.All) > 0 {
		p.describeSites()
	}
	changed := lists.Map(p.Zones.All, p.planZone)
	for _, z := range changed { // a step may ask how a name resolves in a later zone
		p.addSteps(z)
	}
	for _, z := range changed {
		p.tieArrivals(z)
		p.outliveOldAliases(z)
	}
	p.outliveRemovedRecords()
	schedule.Provide(p.Steps, func(m schedule.Validatable) []*schedule.Step { return p.validating[m.Certificate] })
	schedule.Provide(p.Steps, p.recordsExpired)
	schedule.Provide(p.Steps, func(m schedule.Unvisited) []*schedule.Step { return p.unvisited(m, changed) })
	schedule.Provide(p.Steps, p.reachable)
	p.tieRedirectedTakeOvers()
	p.protectHandedOver()
	p.outliveEndedRedirects()
	for _, z := range changed {
		p.tieAliasChanges(z)
	}
	for _, z := range changed {
		p.bindOnceFilled(z)
	}
	return changed
}

func (p *planner) planZone(zone *world.Zone) *world.ChangedZone {
	changes, err := dnszone.Plan(zone.Spec, zone.Sets, p.World.IsOurs(zone.Ref), *p.sites[zone])
	if err != nil {
		reportProblems(p.Draft, zone.Path, err)
	}
	p.changed[zone] = &world.ChangedZone{Zone: zone, Changes: changes}
	return p.changed[zone]
}

func (p *planner) addSteps(z *world.ChangedZone) {
	steps := make([]*schedule.Step, len(z.Changes))
	p.steps[z] = steps
	for i, change := range z.Changes {
		steps[i] = addChange(p.Draft, z.Ref, actions[change.Role], change)
		for _, earlier := range change.After {
			steps[i].Follow(p.afterChange(steps[earlier], change))
		}
		p.noteAddressChanges(z, steps[i])
		p.tie(z.Zone, change, steps[i])
	}
}

// afterChange returns what a change follows, given one that dnszone puts before it.
// A name's address outlives any cached CNAME that led to it.
func (p *planner) afterChange(earlier *schedule.Step, change dnszone.Change) *schedule.Step {
	ledHere := func(set dnszone.RecordSet) bool { return world.IsCNAMETo(set, change.Domain) }
	if change.Role == dnszone.Point || !slices.ContainsFunc(earlier.Records.Delete, ledHere) {
		return earlier
	}
	return p.expired(earlier)
}

// expired returns a wait until resolvers no longer hold the records that a step deletes.
func (p *planner) expired(s *schedule.Step) *schedule.Step {
	label := schedule.Label{ID: "expire " + s.ID, Action: "let cached records expire", Subject: s.Subject, Reason: "Resolvers keep the records for their TTL."}
	return p.Steps.Pause(label, longestTTL(s.Records.Delete), s).Left(leftOf(p.old.like(s.Records.Delete)))
}

// tie gives a change the edges that its role calls for.
func (p *planner) tie(z *world.Zone, change dnszone.Change, s *schedule.Step) {
	for _, set := range change.Add {
		for _, value := range append([]string{set.Name}, set.Data...) {
			if resource, _, ok := placeholder.ParseField(value); ok {
				s.Follow(p.Usable(resource))
			}
		}
	}
	for _, set := range lists.Filter(change.Delete, world.IsAddressSet) {
		for _, ip := range lists.Map(set.Values(), view.ParseIP) {
			p.movedOff[ip] = append(p.movedOff[ip], s)
		}
	}
	switch change.Role {
	case dnszone.Authorize:
		for _, c := range []*certset.Certificate{p.Final[change.Domain], p.Final["*."+change.Domain]} {
			if c != nil && c.State == certset.Pending && !p.World.NeedsTraffic(c) {
				p.validating[c.Ref] = append(p.validating[c.Ref], s)
			}
		}
	case dnszone.Point:
		for _, name := range append([]string{change.Domain}, change.Aliases...) {
			p.tiePoint(z, name, s)
		}
	case dnszone.Retire:
		p.tieRemoval(change, s)
		if p.wanted[certset.Wildcard(change.Domain)] { // whose addresses it gets, and those may be new
			s.Require(schedule.Answering{})
		}
	default:
		// A name that loses its own address falls to any wildcard of ours above it.
		// A pruned name that still has records beneath it gets a copy of the wildcard's instead.
		getsOwnAddress := change.Role != dnszone.Prune && slices.ContainsFunc(change.Add, world.DecidesAddress)
		losesAddress := slices.ContainsFunc(change.Delete, world.DecidesAddress) && !getsOwnAddress
		if wildcard := certset.Wildcard(change.Domain); p.wanted[wildcard] && losesAddress {
			p.awaitTakeOver(s, wildcard, change.Domain)
		}
	}
}

func longestTTL(sets []dnszone.RecordSet) (longest time.Duration) {
	for _, set := range sets {
		longest = max(longest, time.Duration(set.TTL)*time.Second)
	}
	return longest
}
