package view

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lbtype"
)

// Migration is the pair of fields in which a kind goes from classic to global external.
type Migration struct{ stage, percentage string }

// A backend service migrates by itself. A forwarding rule migrates on behalf of backend buckets.
var (
	ServiceMigration = Migration{"externalManagedMigrationState", "externalManagedMigrationTestingPercentage"}
	RuleMigration    = Migration{"externalManagedBackendBucketMigrationState", "externalManagedBackendBucketMigrationTestingPercentage"}
)

// The stages of a migration, in order. The last is the new scheme itself.
const (
	Prepare          = "PREPARE"
	TestByPercentage = "TEST_BY_PERCENTAGE" // optional
	TestAllTraffic   = "TEST_ALL_TRAFFIC"
	Migrated         = string(lbtype.ExternalScheme)
)

// Stage returns the stage that a resource states, or "".
func (m Migration) Stage(o body.Object) string { return body.String(o, m.stage) }

// Patch returns the request that goes from one stage to the next.
func (m Migration) Patch(from, to string) body.Object {
	switch {
	case to == Migrated:
		// Like gcloud, leave the migration state to the server, which may keep it or drop it.
		return body.Object{SchemeField: to}
	case from == TestByPercentage:
		return body.Object{m.stage: to, m.percentage: nil}
	}
	return body.Object{m.stage: to}
}
