package lbplan

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

// scratchText starts the description of a resource that exists only for a trial.
const scratchText = "Temporary: tries new settings away from traffic."

func isScratch(o body.Object) bool {
	return strings.HasPrefix(body.String(o, "description"), scratchText)
}

// needsTrial reports whether a change could make a service's healthy groups fail.
func (p *planner) needsTrial(d decision) bool {
	live := p.view(d.ref)
	if !p.groupFamily(live).isProbed() || !p.groupFamily(d.want).isProbed() {
		return false
	}
	changed := kinds.Of(refs.BackendServices).Changed(live, d.want)
	return slices.ContainsFunc(changed, func(field string) bool {
		return field == "healthChecks" || field == "portName" || field == "protocol"
	}) || slices.ContainsFunc(healthChecksIn(d.want), func(check refs.Ref) bool { return p.backends.probing[check] != nil })
}

// planTrials proves new probe settings on scratch copies of the services that take
// traffic, then changes the health checks. It returns what each service's own change follows.
func (p *planner) planTrials(services []decision) map[refs.Ref][]*step {
	tried := map[refs.Ref][]*step{}
	wanted := map[refs.Ref]body.Object{}
	for _, d := range services {
		wanted[d.ref] = d.want
		if len(p.problems) == 0 && p.backends.serving[d.ref] && p.needsTrial(d) {
			tried[d.ref] = p.planTrial(d)
		}
	}
	for _, check := range p.probedChecks() {
		var after []*step
		var untried []refs.Ref
		for _, service := range p.usersOf(check, refs.BackendServices) {
			switch {
			case tried[service] != nil:
			case isScratch(p.raw(service)):
			case !p.carriesTraffic(service):
				after = append(after, p.quiet(service))
			case p.groupFamily(p.view(service)).isProbed() && (wanted[service] == nil || slices.Contains(healthChecksIn(wanted[service]), check)):
				untried = append(untried, service)
			}
		}
		s := p.converge(check, p.backends.probing[check], asSpecSays, after...)
		for _, service := range untried {
			s.risk(Outage, service.Name, "%s uses the health check %s outside this load balancer's routes, so the change cannot be tried first. Give it a check of its own.", service.Short(), check.Name)
		}
		for _, d := range services {
			if tried[d.ref] != nil && slices.Contains(healthChecksIn(d.want), check) {
				s.follow(tried[d.ref]...)
				tried[d.ref] = append(tried[d.ref], s)
			}
		}
	}
	return tried
}

func (p *planner) probedChecks() []refs.Ref {
	return slices.SortedFunc(maps.Keys(p.backends.probing), refs.Compare)
}

// orderProbeChanges changes a health check only once the services that give it up have done so.
func (p *planner) orderProbeChanges() {
	for _, check := range p.probedChecks() {
		for _, release := range p.released[check] {
			if service := release.Write.Resource; p.carriesTraffic(service) {
				p.last[check].follow(p.settled(service, "It must be off its old health check before that check changes."))
			}
		}
	}
}

// planTrial returns the waits after which the service's groups, old and new, are known
// to be healthy under its new settings.
func (p *planner) planTrial(d decision) []*step {
	whole := withGroupsOf(d.want, p.view(d.ref))
	scratch := body.Object{}
	for _, field := range []string{"loadBalancingScheme", "backends", "protocol", "portName", "healthChecks", "securityPolicy", "edgeSecurityPolicy"} {
		scratch = body.Apply(scratch, body.Object{field: whole[field]})
	}
	if body.As[bool](whole, "iap.enabled") {
		scratch["iap"] = body.Object{"enabled": true}
	}
	for i, check := range healthChecksIn(scratch) {
		if want := p.backends.probing[check]; want != nil {
			body.As[[]any](scratch, "healthChecks")[i] = p.scratchCopy(check, want).Link()
		}
	}
	return p.warmUp(p.scratchCopy(d.ref, scratch), "It proves that "+d.ref.Name+" stays healthy under its new settings.")
}

func (p *planner) scratchCopy(of refs.Ref, content body.Object) refs.Ref {
	content = body.Apply(content, body.Object{"name": nil, "description": p.ownMark().describe(scratchText)})
	r := of.Named(deriveName(of.Name+"-trial", body.Text(content), ""))
	content["name"] = r.Name
	if s := p.converge(r, content, "It tries the new settings of "+of.Name+" away from traffic."); s != nil {
		p.usable[r] = s
	}
	p.unwanted[r] = true
	return r
}
