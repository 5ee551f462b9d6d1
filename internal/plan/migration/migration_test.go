package migration_test

import (
	"fmt"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/plan/migration"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/routes"
)

const classic = `
global/backendServices/web: {loadBalancingScheme: EXTERNAL}
global/forwardingRules/shop-https: {loadBalancingScheme: EXTERNAL}`

func TestServicesMigrateBeforeRules(t *testing.T) {
	for stage, want := range map[string][]string{
		"null":               {view.Prepare, view.TestAllTraffic, view.Migrated},
		"PREPARE":            {view.TestAllTraffic, view.Migrated},
		"TEST_BY_PERCENTAGE": {view.TestAllTraffic, view.Migrated},
		"TEST_ALL_TRAFFIC":   {view.Migrated},
	} {
		t.Run(stage, func(t *testing.T) {
			d := plantest.Draft(t, "type: global-external", plantest.Site, classic, "global/backendServices/web: {externalManagedMigrationState: "+stage+"}")
			migration.Plan(d)
			d.Insert(plantest.Ref("global/healthChecks/later"), body.Object{}, converge.IsMissing)

			var order []string
			for _, next := range want {
				order = append(order, "^change .*Services/web", "^stage "+next+" .*Services/web")
			}
			order = append(order, "^change .*shop-https", "^stage "+view.Migrated+" .*shop-https", "create .*later")
			g := plantest.Finish(t, d)
			g.WantOrder(order[0], order[1:]...)
			g.WantNone(fmt.Sprintf("^change .*Services/web #%d", len(want)+1))
			if d.LB.Type != routes.GlobalExternal {
				t.Errorf("later phases plan for %s", d.LB.Type)
			}
		})
	}
}

func TestClassicStaysUnlessTheSpecSaysOtherwise(t *testing.T) {
	d := plantest.Draft(t, "", plantest.Site, classic)
	migration.Plan(d)
	plantest.Finish(t, d).WantNone(".")
}
