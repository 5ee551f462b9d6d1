package quotas_test

import (
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/plan/quotas"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

func TestFit(t *testing.T) {
	for _, c := range []struct {
		name         string
		limit, usage int
		delayed      int
		note         string
	}{
		{"room for both", 3, 1, 0, ""},
		{"room for one", 2, 1, 1, "1 of the new ones are created only after"},
		{"too little room", 1, 1, 1, "HEALTH_CHECKS would run out.*needs 2 at its peak"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := plantest.Draft(t, "", "global/healthChecks/old: {}")
			d.World.Live.Quotas = []world.Quota{{Metric: "HEALTH_CHECKS", Limit: c.limit, Usage: c.usage}}
			creations := lists.Map([]string{"a", "b"}, func(name string) *schedule.Step {
				return d.Insert(plantest.Ref("global/healthChecks/"+name), body.Object{}, "")
			})
			deletion := d.Delete(plantest.Ref("global/healthChecks/old"), "")
			quotas.Fit(d, nil)
			plantest.Finish(t, d)
			plantest.WantNote(t, d, c.note)
			if delayed := lists.Filter(creations, schedule.FollowsAnyOf(deletion)); len(delayed) != c.delayed {
				t.Errorf("%q wait for the deletion, want %d", delayed, c.delayed)
			}
		})
	}
}

func TestReplacementNeverWaitsForItsPredecessor(t *testing.T) {
	d := plantest.Draft(t, "", "global/healthChecks/old: {}")
	d.World.Live.Quotas = []world.Quota{{Metric: "HEALTH_CHECKS", Limit: 1, Usage: 1}}
	creation := d.Insert(plantest.Ref("global/healthChecks/new"), body.Object{}, "")
	d.Delete(plantest.Ref("global/healthChecks/old"), "").Follow(creation)
	quotas.Fit(d, nil)
	plantest.Finish(t, d).WantOrder("^create", "^delete")
	plantest.WantNote(t, d, "would run out")
}
