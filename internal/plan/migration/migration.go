// Package migration takes a classic load balancer to global external, in Google's stages.
//
// In goes a spec that asks for the type global-external. Out come the patches of each backend
// service and then of each forwarding rule, from whichever stage is live. The other phases
// then plan for the new type, and all their writes follow these.
package migration

import (
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Plan migrates the load balancer, if the spec asks for that.
func Plan(d *converge.Draft) {
	switch {
	case d.Spec.Type != routes.GlobalExternal:
	case d.LB.Type == routes.Classic:
		migrateAll(d)
	case d.LB.Type == routes.GlobalExternal:
		d.Migrated(d.LB.Type, migrateServices(d, leftBehind(d)))
	}
}

func migrateAll(d *converge.Draft) {
	services := migrateServices(d, servicesOf(d))
	var rules []*schedule.Step
	for _, rule := range d.LB.Rules {
		if !rule.IsGlobal() {
			d.Problem("type", "%s is on the Standard network tier, which global-external does not have", rule.Short())
		}
		// Google does not say that a rule with no buckets may skip their stages, so none does.
		rules = append(rules, migrate(d, rule, view.RuleMigration, services...))
	}
	d.Migrated(routes.GlobalExternal, rules)
	d.Warn("On global-external, hosts match with their port, repeated slashes merge, header names go lower case, " +
		"a lack of healthy backends gives 503 and not 502, and classic affinity cookies stop working.")
}

// servicesOf returns the live backend services that the load balancer uses, or will.
func servicesOf(d *converge.Draft) []refs.Ref {
	var backends []refs.Ref
	for _, proxy := range d.LB.Proxies {
		backends = append(backends, d.World.TargetsOf(d.World.Proxy(proxy).URLMap())...)
	}
	if d.Spec.URLMap != nil {
		backends = append(backends, lists.Map(d.World.Targets(d.LB.URLMap, d.Spec.URLMap.Stated), d.Physical)...)
	}
	return lists.Filter(lists.Distinct(backends), func(r refs.Ref) bool {
		return r.Kind == refs.BackendServices && r.Project == d.World.Project && d.World.Exists(r)
	})
}

// leftBehind returns the adopted services that were idle during the migration, and are now to get requests.
// The spec's own are replaced instead, which is quicker.
func leftBehind(d *converge.Draft) []refs.Ref {
	return lists.Filter(servicesOf(d), func(r refs.Ref) bool {
		isAdopted := d.MayChange(r) && !d.World.IsOurs(r)
		return d.World.Service(r).Scheme() == lbtype.ClassicScheme && isAdopted && !d.World.CarriesTraffic(d.LB, r)
	})
}

func migrateServices(d *converge.Draft, services []refs.Ref) []*schedule.Step {
	return lists.Map(services, func(r refs.Ref) *schedule.Step { return migrate(d, r, view.ServiceMigration) })
}

func nextStage(stage string) string {
	switch stage {
	case "":
		return view.Prepare
	case view.TestAllTraffic:
		return view.Migrated
	}
	return view.TestAllTraffic
}

// migrate returns the wait after the last stage of r. The stage that is live counts from the last write to r.
func migrate(d *converge.Draft, r refs.Ref, fields view.Migration, after ...*schedule.Step) *schedule.Step {
	d.Locate(r, "type")
	stage := fields.Stage(d.World.Raw(r))
	if d.World.Service(r).Scheme() != lbtype.ClassicScheme {
		stage = view.Migrated
	}
	for ; ; after = nil {
		var inEffect *schedule.Step
		if stage != "" {
			inEffect = d.Steps.Pause(schedule.Label{
				ID: d.Steps.ID("stage "+stage, r), Action: "let a migration stage take effect", Subject: r.Name,
				Reason: "Google asks for a pause after each stage; this one is " + stage + ".",
			}, schedule.MigrationDelay, d.LastWrite(r)).Since(d.World.Live.Changed(r))
		}
		if stage == view.Migrated {
			return inEffect
		}
		next := nextStage(stage)
		d.Patch(r, fields.Patch(stage, next), "The migration from classic goes on to "+next+".").Follow(after...).Follow(inEffect).ShowAction("migrate to " + next)
		stage = next
	}
}
