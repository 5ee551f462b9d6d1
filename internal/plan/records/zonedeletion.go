package records

import (
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// DeleteZone empties a zone, as the API demands, and deletes it. That waits until the other
// zones hold the records that take over, and resolvers have dropped those that led into it.
func DeleteZone(d *converge.Draft, r refs.Ref, others world.Zones) {
	z := d.World.ReadZone(r)
	filled := awaitFilled(d, z, others)
	unused := []*schedule.Step{filled, awaitUnreferred(d, z, others)}
	// A private zone that is half empty would hide the answers that its networks get next.
	if len(view.Zone(d.World.Raw(r)).Networks()) > 0 && len(z.OwnSets()) > 0 {
		unbinding := d.Patch(r, view.NoNetworksPatch(), "Its networks must stop seeing it before it loses its records.")
		unused = []*schedule.Step{unbinding.ShowAction("unbind zone from networks").ShowSubject(z.Name).Follow(unused...)}
		bindSuccessors(d, z, others, unbinding)
	}
	var emptied []*schedule.Step
	for _, set := range z.OwnSets() {
		change := dnszone.Change{Domain: hostname.Fold(set.Name), Delete: []dnszone.RecordSet{set}, Reason: "Only an empty zone can be deleted."}
		emptied = append(emptied, addChange(d, r, "delete records", change).Follow(unused...))
	}
	d.Delete(r, converge.IsUnwanted).ShowSubject(z.Name).Follow(emptied...)
}

// displaces reports whether a private zone is to get a network that sees another of its name. A network sees only one.
func displaces(d *converge.Draft, next, old *world.Zone) bool {
	had := view.Zone(d.World.Live.Resources[old.Ref]).Networks()
	return next.Origin == old.Origin && len(lists.OnlyIn(had, view.Zone(d.World.Raw(next.Ref)).Networks())) < len(had)
}

func bindSuccessors(d *converge.Draft, old *world.Zone, others world.Zones, unbinding *schedule.Step) {
	order := lateOrder{}
	for _, z := range others.All {
		if binding := d.LastWrite(z.Ref); binding != nil && displaces(d, z, old) {
			order.followIfFree(binding, unbinding)
		}
	}
}

// awaitFilled returns a wait for the other zones' changes to the names in a zone, or nil if there are none.
func awaitFilled(d *converge.Draft, old *world.Zone, others world.Zones) *schedule.Step {
	var changes []*schedule.Step
	for _, z := range others.All {
		its := lists.Filter(recordChanges(d, z), func(s *schedule.Step) bool { return hostname.Within(hostname.Fold(s.Subject), old.Origin) })
		if changes = append(changes, its...); len(its) > 0 && !displaces(d, z, old) {
			changes = append(changes, d.LastWrite(z.Ref)) // which may give it its networks
		}
	}
	if len(changes) == 0 {
		return nil
	}
	label := schedule.Label{ID: d.Steps.ID("succeed", old.Ref), Action: "fill the new zone", Subject: old.Origin, Reason: "It must hold its records before the old one loses them."}
	return d.Steps.Pause(label, 0, changes...)
}

func recordChanges(d *converge.Draft, z *world.Zone) []*schedule.Step {
	return lists.Filter(d.Steps.All(), func(s *schedule.Step) bool { return s.Records != nil && s.Records.Zone == z.Ref })
}

// awaitUnreferred returns a wait until resolvers hold no removed alias or delegation that led into a zone, or nil.
func awaitUnreferred(d *converge.Draft, old *world.Zone, others world.Zones) *schedule.Step {
	var removals []*schedule.Step
	var longest time.Duration
	ledThere := func(set dnszone.RecordSet) bool { return leadsInto(set, old, others) }
	for _, z := range others.All {
		for _, s := range recordChanges(d, z) {
			if sets := lists.Filter(s.Records.Delete, ledThere); len(sets) > 0 {
				removals, longest = append(removals, s), max(longest, longestTTL(sets))
			}
		}
	}
	for _, zone := range d.World.OfKind(refs.ManagedZones) {
		cached, _ := d.World.Live.Cached(zone)
		for _, set := range cached {
			if zone != old.Ref && ledThere(set.RecordSet) {
				longest = max(longest, set.Left())
			}
		}
	}
	if longest == 0 && len(removals) == 0 {
		return nil
	}
	return d.Steps.Pause(schedule.Label{
		ID: d.Steps.ID("expire", old.Ref), Action: "let cached records expire", Subject: old.Origin,
		Reason: "Resolvers keep the records that led into this zone for their TTL.",
	}, longest, removals...)
}

// leadsInto reports whether a set delegates to a zone, or is an alias of one of its names, perhaps by way of other aliases.
func leadsInto(set dnszone.RecordSet, old *world.Zone, others world.Zones) bool {
	if !world.IsAliasSet(set) {
		return set.Type == "NS" && hostname.Fold(set.Name) == old.Origin
	}
	names := lists.Map(set.Values(), hostname.Fold)
	for i := 0; i < len(names); i++ {
		if hostname.Within(names[i], old.Origin) {
			return true
		}
		for _, z := range answeringZones(others, names[i]) {
			if next := z.Index.Resolve(names[i]).Outside; next != "" && !slices.Contains(names, next) {
				names = append(names, next)
			}
		}
	}
	return false
}
