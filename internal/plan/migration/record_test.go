package migration_test

import (
	"testing"
	"time"

	"github.com/safelb/safelb/internal/plan/migration"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

func TestTheLiveStageCountsFromItsWrite(t *testing.T) {
	d := plantest.Draft(t, "type: global-external", plantest.Site, classic, "global/backendServices/web: {externalManagedMigrationState: PREPARE}")
	live := d.World.Live
	live.History = world.History{
		ReadAt: live.ObservedAt, Writes: map[refs.Ref]time.Time{plantest.Ref("global/backendServices/web"): live.ObservedAt.Add(-4 * time.Minute)},
	}
	migration.Plan(d)
	g := plantest.Finish(t, d)
	if first, next := g.Step("^stage PREPARE").Wait.Duration, g.Step("^stage TEST_ALL").Wait.Duration; first != 2*time.Minute || next != 6*time.Minute {
		t.Errorf("the live stage takes %s, and the next %s", first, next)
	}
}
