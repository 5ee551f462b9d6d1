package gcpsim

import (
	"slices"

	"github.com/safelb/safelb/refs"
)

// stages names the fields that take a resource from classic to global external.
type stages struct{ state, percentage string }

var (
	serviceStages = stages{"externalManagedMigrationState", "externalManagedMigrationTestingPercentage"}
	ruleStages    = stages{"externalManagedBackendBucketMigrationState", "externalManagedBackendBucketMigrationTestingPercentage"}
)

type migration struct {
	settles       moment // when the last stage has taken effect
	rollbackUntil moment
}

const rollbackTime = 90 * day

// nextStages lists where each state may go, forwards or back.
var nextStages = map[string][]string{
	"":                   {"PREPARE"},
	"PREPARE":            {"", "TEST_BY_PERCENTAGE", "TEST_ALL_TRAFFIC"},
	"TEST_BY_PERCENTAGE": {"PREPARE", "TEST_ALL_TRAFFIC"},
	"TEST_ALL_TRAFFIC":   {"PREPARE", "TEST_BY_PERCENTAGE"},
}

func (w *write) checkMigration(fields stages) {
	from, to := w.old.text(fields.state), w.body.text(fields.state)
	percentage := w.body.number(fields.percentage)
	w.check(percentage >= 0 && percentage <= 100, fields.percentage, "Must be between 0 and 100.")
	w.check(percentage == 0 || to == "TEST_BY_PERCENTAGE", fields.percentage, "It can be set only in the TEST_BY_PERCENTAGE state.")
	was, is := schemeOf(w.old), schemeOf(w.body)
	if from == to && was == is {
		return
	}
	s := w.server
	r := s.get(w.ref)
	next := migration{s.after(migrationDelay, w.ref.Name), r.migration.rollbackUntil}
	w.check(w.ref.IsGlobal(), "loadBalancingScheme", "Only global resources can be migrated.")
	switch {
	case was == classicScheme && is == classicScheme:
		w.check(slices.Contains(nextStages[from], to), fields.state, "The migration cannot go to this state from '"+from+"'.")
	case was == classicScheme && is == externalScheme:
		w.check(from == "TEST_ALL_TRAFFIC" && (to == from || to == ""), "loadBalancingScheme", "The migration state must be TEST_ALL_TRAFFIC first.")
		w.checkServicesMigrated()
		w.body.drop(fields.state, fields.percentage)
		next.rollbackUntil = s.now + rollbackTime
	case was == externalScheme && is == classicScheme:
		w.check(to == "TEST_ALL_TRAFFIC", "loadBalancingScheme", "A rollback must also set the migration state to TEST_ALL_TRAFFIC.")
		w.check(s.now < r.migration.rollbackUntil, "loadBalancingScheme", "Only a migration of the last 90 days can be rolled back.")
	default:
		w.check(was == is, "loadBalancingScheme", "The field cannot be changed.")
		w.check(to == "", fields.state, "Only a resource with the EXTERNAL scheme can be migrated.")
	}
	w.check(s.now >= r.migration.settles, fields.state, "The previous migration step is still taking effect. Allow about 6 minutes.")
	w.effect = func() { r.migration = next }
}

func (w *write) checkServicesMigrated() {
	urlMap := w.find(w.find(w.links.one("target")).links.one("urlMap"))
	for ref := range urlMap.links.all {
		settled := ref.Kind != refs.BackendServices || w.server.now >= w.find(ref).migration.settles
		w.check(settled, "loadBalancingScheme", "The migration of a backend service is still taking effect. Allow about 6 minutes.")
	}
}
