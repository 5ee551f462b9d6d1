package records

import (
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// A zone's record of changes shows the sets that it used to have. Resolvers may hold one until its
// own TTL is over, whatever the TTL is now, and whichever run took it away.

// oldSets are the sets of the spec's zones that are gone, and that resolvers may still hold.
type oldSets struct {
	byName     map[string][]world.OldSet
	byTarget   map[string][]world.OldSet // by an address, or the name that an alias leads to
	isComplete bool                      // the record of each zone reaches back far enough
}

func readOldSets(live *world.Live, zones world.Zones) oldSets {
	old := oldSets{byName: map[string][]world.OldSet{}, byTarget: map[string][]world.OldSet{}, isComplete: true}
	for _, z := range zones.All {
		sets, isKnown := live.Cached(z.Ref)
		old.isComplete = old.isComplete && isKnown
		for _, set := range sets {
			name := hostname.Fold(set.Name)
			old.byName[name] = append(old.byName[name], set)
			if !world.DecidesAddress(set.RecordSet) {
				continue
			}
			for _, target := range lists.Map(set.Values(), hostname.Fold) {
				if ip := view.ParseIP(target); ip.IsValid() {
					target = ip.String()
				}
				old.byTarget[target] = append(old.byTarget[target], set)
			}
		}
	}
	return old
}

// like returns the earlier versions of some sets.
func (o oldSets) like(sets []dnszone.RecordSet) (earlier []world.OldSet) {
	for _, set := range sets {
		earlier = append(earlier, lists.Filter(o.byName[hostname.Fold(set.Name)], func(old world.OldSet) bool {
			return old.Type == set.Type || world.DecidesAddress(old.RecordSet) && world.DecidesAddress(set)
		})...)
	}
	return earlier
}

// addressesOf returns the earlier sets that decided where a name led.
func (o oldSets) addressesOf(name string) []world.OldSet {
	return lists.Filter(o.byName[name], func(set world.OldSet) bool { return world.DecidesAddress(set.RecordSet) })
}

// leftOf returns how much longer resolvers may hold any of the sets.
func leftOf(sets []world.OldSet) time.Duration {
	return slices.Max(append(lists.Map(sets, world.OldSet.Left), 0))
}

// forgotten returns a wait until resolvers hold none of the sets, or nil if there are none.
func (p *planner) forgotten(subject string, sets []world.OldSet) *schedule.Step {
	return p.Steps.Remainder(schedule.Label{
		ID: "expire earlier answers for " + subject, Action: "let cached records expire", Subject: subject,
		Reason: "Resolvers keep an earlier answer for the TTL that it had then.",
	}, leftOf(sets))
}

// outliveOldAliases keeps a name's last address until no resolver has an alias that once led to it.
func (p *planner) outliveOldAliases(z *world.ChangedZone) {
	for _, s := range p.steps[z] {
		for _, set := range lists.Filter(s.Records.Delete, world.DecidesAddress) {
			name := hostname.Fold(set.Name)
			if aliases := p.old.byTarget[name]; aliases != nil && !slices.ContainsFunc(z.After().At(name), world.DecidesAddress) {
				s.Follow(p.forgotten(name, aliases))
			}
		}
	}
}

// untilResolved returns how much longer resolvers may hold, for a name on a path, an earlier answer that did not
// lead here, or the lack of one.
func (p *planner) untilResolved(path []owner) time.Duration {
	left := p.untilKnown(path)
	for _, o := range path {
		astray := lists.Filter(p.old.addressesOf(o.name), func(set world.OldSet) bool { return !p.destinationOf(set.Values()).OnlyHere() })
		left = max(left, leftOf(astray))
	}
	return left
}

// untilAway returns how much longer resolvers may hold, for a name on a path, an earlier answer that led here.
func (p *planner) untilAway(path []owner) (left time.Duration) {
	for _, o := range path {
		earlier := slices.Concat(p.old.addressesOf(o.name), p.old.addressesOf(certset.Wildcard(o.name)))
		left = max(left, leftOf(lists.Filter(earlier, func(set world.OldSet) bool { return p.destinationOf(set.Values()).Here })))
	}
	return left
}

// untilKnown returns how much longer resolvers may remember that a name on a path had no answer.
func (p *planner) untilKnown(path []owner) (left time.Duration) {
	for _, o := range path {
		if len(p.old.addressesOf(o.name)) == 0 {
			added := p.lastChanges(o.zone.Ref)(o.name, "A", "AAAA", "CNAME", "ALIAS")
			left = max(left, added.Shown(time.Duration(o.zone.Index.NegativeTTL())*time.Second))
		}
	}
	return left
}

// lastChanges returns a function that gives the age of the last change to a name in a zone.
func (p *planner) lastChanges(zone refs.Ref) changeAges {
	if p.changeAges[zone] == nil {
		p.changeAges[zone] = p.World.Live.RecordsChanged(zone)
	}
	return p.changeAges[zone]
}

type changeAges func(name string, types ...string) world.Age
