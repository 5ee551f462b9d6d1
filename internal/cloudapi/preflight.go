package cloudapi

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// CheckUnchanged returns [ErrStale] unless all that a plan changes or builds on is as it expects.
// It also gives Certificate Manager's earlier operations time to end.
func (c *Client) CheckUnchanged(ctx context.Context, plan *lbplan.Plan) error {
	group, ctx := errgroup.WithContext(ctx)
	writes, records := firstTouches(plan)
	readByName := map[refs.Ref]bool{}
	for _, read := range plan.Reads {
		if read.Collection.Name != "" {
			readByName[read.Collection.Collection()] = true
		}
	}
	locations := map[refs.Ref]bool{}
	for collection, inCollection := range writes {
		group.Go(func() error { return c.checkResources(ctx, plan, inCollection, readByName[collection]) })
		if location := locationOf(collection); collection.Kind.Service() == refs.CertificateManager && !locations[location] {
			locations[location] = true
			group.Go(func() error { return c.awaitEarlier(ctx, location) })
		}
	}
	for zone, expected := range records {
		group.Go(func() error {
			live, err := c.readRecords(ctx, zone, expected)
			if err != nil {
				return err
			}
			return expected.check(zone, live)
		})
	}
	return group.Wait()
}

// firstTouches returns the first write to each resource by collection, and the record
// sets that are expected by zone. Later steps expect the work of earlier ones.
func firstTouches(plan *lbplan.Plan) (map[refs.Ref][]*lbplan.Write, map[refs.Ref]recordView) {
	writes, records := map[refs.Ref][]*lbplan.Write{}, map[refs.Ref]recordView{}
	// What the plan only builds on is checked as if it were about to be written.
	for _, r := range slices.SortedFunc(maps.Keys(plan.Relies), refs.Compare) {
		writes[r.Collection()] = append(writes[r.Collection()], &lbplan.Write{Resource: r, Method: lbplan.Update, Expect: plan.Relies[r]})
	}
	touched, created := map[refs.Ref]bool{}, map[refs.Ref]bool{}
	for i := range plan.Steps {
		if w := plan.Steps[i].Write; w != nil {
			if !touched[w.Resource] && !created[w.Resource.Container()] {
				writes[w.Resource.Collection()] = append(writes[w.Resource.Collection()], w)
			}
			touched[w.Resource] = true
			created[w.Resource] = created[w.Resource] || w.Method == lbplan.Insert
		}
		if change := plan.Steps[i].Records; change != nil && !created[change.Zone] {
			if records[change.Zone] == nil {
				records[change.Zone] = recordView{}
			}
			for key, set := range viewOf(change.Delete, change.Add) {
				if _, earlier := records[change.Zone][key]; !earlier && !placeholder.Is(key.name) {
					records[change.Zone][key] = set
				}
			}
		}
	}
	return writes, records
}

// checkResources takes writes to one collection. One that was read by name may not be listable.
func (c *Client) checkResources(ctx context.Context, plan *lbplan.Plan, writes []*lbplan.Write, byName bool) (err error) {
	resources := make([]refs.Ref, len(writes))
	for i, w := range writes {
		resources[i] = w.Resource
	}
	var found []body.Object
	if byName {
		found, err = sideBySide(ctx, resources, c.Get)
	} else {
		found, err = c.getAll(ctx, resources)
	}
	for i := 0; i < len(writes) && err == nil; i++ {
		r := writes[i].Resource
		if err = checkExpected(writes[i], writes[i].Expect, (*schedule.Share)(plan.Share).Of(r, found[i])); err == nil && plan.Share != nil && r == plan.Share.URLMap {
			err = checkAllClaims(plan, found[i])
		}
	}
	return err
}

// checkAllClaims is like checkClaims, for each write of a plan to its URL map.
func checkAllClaims(plan *lbplan.Plan, live body.Object) (err error) {
	for i := 0; i < len(plan.Steps) && err == nil; i++ {
		if w := plan.Steps[i].Write; w != nil && w.Resource == plan.Share.URLMap {
			err = checkClaims((*schedule.Share)(plan.Share), w.Body, live)
		}
	}
	return err
}
