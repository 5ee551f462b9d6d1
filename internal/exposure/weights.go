package exposure

import (
	"encoding/json"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
)

// An answer of weight 0 only stands by. It must work, but nobody can count on getting it.
// So a change of weights alone can take a name from one address to another.

// withoutStandbys returns a resolver that gives no answer of weight 0. That is r itself if it has none.
func (r *resolver) withoutStandbys() *resolver {
	if !slices.ContainsFunc(r.zones, (*zone).hasStandbys) {
		return r
	}
	active := &resolver{byOrigin: map[string][]*zone{}}
	for _, z := range r.zones {
		active.add(z.withoutStandbys())
	}
	return active
}

func (z *zone) hasStandbys() bool {
	hasOne := func(set dnszone.RecordSet) bool { return activePolicy(set) != nil }
	addsOne := func(change dnszone.Change) bool { return slices.ContainsFunc(change.Add, hasOne) }
	return slices.ContainsFunc(z.records.Sets, hasOne) || slices.ContainsFunc(z.records.Changes, addsOne)
}

func (z *zone) withoutStandbys() *zone {
	if !z.hasStandbys() {
		return z
	}
	prune := func(set dnszone.RecordSet) dnszone.RecordSet {
		if policy := activePolicy(set); policy != nil {
			set.RoutingPolicy = json.RawMessage(body.Text(policy))
		}
		return set
	}
	live := &world.Zone{Origin: z.Origin, Sets: lists.Map(z.records.Sets, prune)}
	live.Index = dnszone.NewIndex(z.Origin, live.Sets)
	active := *z
	active.index = (&world.ChangedZone{Zone: live, Changes: mapAdded(z.records.Changes, prune)}).After()
	return &active
}

// activePolicy returns a set's weighted policy without the items of weight 0, or nil if none stands by.
// None does where all have that weight.
func activePolicy(set dnszone.RecordSet) *dnszone.RoutingPolicy {
	policy := set.Policy()
	if policy == nil || policy.WRR == nil {
		return nil
	}
	active := lists.Filter(policy.WRR.Items, func(item dnszone.WRRItem) bool { return item.Weight > 0 })
	if len(active) == 0 || len(active) == len(policy.WRR.Items) {
		return nil
	}
	policy.WRR.Items = active
	return policy
}
