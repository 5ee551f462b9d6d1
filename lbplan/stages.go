package lbplan

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// stageService changes a backend service in an order that keeps it serving:
// new groups join, they turn healthy, and only then do old ones leave.
func (p *planner) stageService(d decision, after ...*step) {
	live := p.view(d.ref)
	leaving := lists.OnlyIn(p.undrainedGroups(live), p.undrainedGroups(d.want))
	if !p.carriesTraffic(d.ref) {
		if len(leaving) > 0 || live != nil && p.needsTrial(d) {
			after = append(after, p.quiet(d.ref))
		}
		p.stageProtection(d, after...)
		return
	}
	if !p.canServe(d.ref, d.want) && p.canServe(d.ref, live) {
		if s := p.realize(d, after...); s != nil {
			s.risk(Outage, d.ref.Name, "%s takes traffic, and would have no group with endpoints and capacity. Route elsewhere first.", d.ref.Short())
		}
		return
	}
	if len(leaving) == 0 || !p.groupFamily(d.want).isProbed() {
		p.stageProtection(d, after...)
		return
	}

	both := d
	both.want = withGroupsOf(d.want, live)
	if n := len(groupsIn(both.want, false)); n > maxBackends {
		p.problem(d.path+".backends", "old and new groups must stand side by side for a while, which makes %d, and a service holds %d: change fewer at a time", n, maxBackends)
	}
	p.stageProtection(both, after...)
	healthy := p.healthy(d.ref, groupsIn(d.want, true), "The groups that stay must be healthy before others leave.")
	settled := p.settled(d.ref, "The groups that stay must be in use everywhere before others leave.")
	trimmed := body.Apply(p.view(d.ref), body.Object{"backends": d.want["backends"]})
	p.converge(d.ref, trimmed, "The spec no longer sends traffic to some of its groups.", healthy, settled)
	if last := len(p.backends.weakening) - 1; last >= 0 && p.backends.weakening[last].ref == d.ref {
		p.backends.weakening[last] = d
	}
}

// quiet returns a wait until traffic that an interrupted run took from a backend has left it.
func (p *planner) quiet(backend refs.Ref) *step {
	if p.backends.serving == nil {
		return nil
	}
	wait := Step{ID: stepID("quiet", backend), Action: "let traffic drain", Subject: backend.Name, Reason: "It may have taken traffic until a moment ago."}
	return p.pause(wait, configDelay)
}

// withGroupsOf returns want with the live groups that it would drop or drain, as they are.
func withGroupsOf(want, live body.Object) body.Object {
	staying, serving := lists.Set(groupsIn(want, true)), lists.Set(groupsIn(live, true))
	isLeaving := func(backend body.Object) bool {
		group := parseLink(body.String(backend, "group"))
		return serving[group] && !staying[group]
	}
	backends := slices.Concat(
		lists.Filter(body.Elements[body.Object](live, "backends"), isLeaving),
		slices.DeleteFunc(body.Elements[body.Object](want, "backends"), isLeaving),
	)
	return body.Apply(want, body.Object{"backends": body.List(backends)})
}

// stageProtection writes a backend, but keeps any protection that it loses until the
// routes have changed, since requests that need it may still arrive.
func (p *planner) stageProtection(d decision, after ...*step) {
	live := p.view(d.ref)
	had, has := protectionsOf(live), protectionsOf(d.want)
	p.backends.hardened[d.ref] = live != nil && len(lists.OnlyIn(has, had)) > 0
	if lost := lists.OnlyIn(had, has); len(lost) > 0 && p.backends.serving[d.ref] && p.urlMap != nil {
		p.backends.weakening = append(p.backends.weakening, d)
		d.want = body.Clone(d.want)
		for _, protection := range lost {
			for _, field := range protection.fields() {
				delete(d.want, field)
				d.want = body.Apply(d.want, body.Object{field: live[field]})
			}
		}
	}
	p.realize(d, after...)
}

// healthy returns a wait until the groups pass the service's health check, as it will be.
func (p *planner) healthy(service refs.Ref, groups []refs.Ref, reason string) *step {
	wait := Step{ID: stepID("healthy", service), Action: "wait until healthy", Subject: service.Name, Reason: reason}
	if p.byID[wait.ID] != nil {
		wait.ID = stepID("healthy again", service)
	}
	s := p.wait(wait, Wait{Until: Healthy, Duration: configDelay, Resource: service, Groups: groups}, p.last[service])
	for _, check := range healthChecksIn(p.view(service)) {
		if s.follow(p.last[check]); p.backends.probing[check] != nil && p.last[check] != nil {
			s.follow(p.settled(check, "Health counts only under the new check."))
		}
	}
	return s
}

func healthChecksIn(service body.Object) (checks []refs.Ref) {
	for _, link := range body.Elements[string](service, "healthChecks") {
		checks = append(checks, parseLink(link))
	}
	return checks
}

// differs reports whether a decision changes anything.
func (p *planner) differs(d decision) bool {
	return !p.exists(d.ref) || len(kinds.Of(d.ref.Kind).Changed(p.view(d.ref), p.withoutKnownSecrets(d.ref, d.want))) > 0
}
