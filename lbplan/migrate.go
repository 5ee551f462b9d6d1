package lbplan

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// planMigration takes a classic load balancer to global external in Google's stages,
// from whichever stage is live. Every other write follows it.
func (p *planner) planMigration() {
	if p.lb.typ != routes.Classic || p.wantedType() != routes.GlobalExternal {
		return
	}
	var backends []refs.Ref
	for _, proxy := range p.lb.proxies {
		urlMap := p.linked(proxy, "urlMap")
		backends = append(backends, p.targets(urlMap, p.raw(urlMap))...)
	}
	if p.urlMap != nil {
		backends = append(backends, lists.Map(p.targets(p.lb.urlMap, p.urlMap.said), p.bearer)...)
	}
	var services, rules []*step
	for _, service := range lists.Distinct(backends) {
		if service.Kind == refs.BackendServices && p.exists(service) {
			services = append(services, p.migrate(service, "externalManagedMigration"))
		}
	}
	for _, rule := range p.lb.rules {
		if !rule.IsGlobal() {
			p.problem("type", "%s is on the Standard network tier, which global-external does not have", rule.Short())
		}
		// Google does not say that a rule with no buckets may skip their stages, so none does.
		rules = append(rules, p.migrate(rule, "externalManagedBackendBucketMigration", services...))
	}
	p.gate, p.lb.typ = rules, routes.GlobalExternal
	p.warn("On global-external, hosts match with their port, repeated slashes merge, header names go lower case, " +
		"a lack of healthy backends gives 503 and not 502, and classic affinity cookies stop working.")
}

// migrate returns the wait after the last stage of r. The stage that is live may have
// begun a moment ago, so its wait starts again.
func (p *planner) migrate(r refs.Ref, fieldPrefix string, after ...*step) *step {
	stateField := fieldPrefix + "State"
	p.paths[r] = "type"
	state := body.String(p.raw(r), stateField)
	if schemeIn(p.raw(r)) != classicScheme {
		state = externalScheme
	}
	for {
		if state != "" {
			wait := Step{ID: stepID("stage "+state, r), Action: "let a migration stage take effect", Subject: r.Name, Reason: "Google asks for a pause after each stage; this one is " + state + "."}
			after = append(after, p.pause(wait, migrationDelay, p.last[r]))
		}
		patch := body.Object{}
		switch state {
		case externalScheme:
			return after[len(after)-1]
		case "":
			state = "PREPARE"
		case "TEST_ALL_TRAFFIC":
			state = externalScheme
		case "TEST_BY_PERCENTAGE":
			patch[fieldPrefix+"TestingPercentage"] = nil
			fallthrough
		default:
			state = "TEST_ALL_TRAFFIC"
		}
		if state == externalScheme {
			// Like gcloud, leave the migration state to the server, which may keep it or drop it.
			patch["loadBalancingScheme"] = state
		} else {
			patch[stateField] = state
		}
		p.patch(r, patch, "The migration from classic goes on to "+state+".").follow(after...).about("migrate to "+state, "")
		after = nil
	}
}
