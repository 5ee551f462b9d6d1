package lbplan

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A backendPlan is what the planning of backends hands to the planning of routes.
type backendPlan struct {
	endpoints map[refs.Ref][]body.Object
	serving   map[refs.Ref]bool        // backends that the live URL map sends traffic to
	probing   map[refs.Ref]body.Object // health checks whose new content must be tried first
	warming   []warmUp
	weakening []decision // what is left to write once the routes have changed
	hardened  map[refs.Ref]bool
}

// planBackends plans health checks, groups, buckets and services, each before what refers to it.
func (p *planner) planBackends() {
	p.backends = backendPlan{
		endpoints: map[refs.Ref][]body.Object{},
		probing:   map[refs.Ref]body.Object{}, hardened: map[refs.Ref]bool{},
	}
	if p.takesTraffic(p.lb.urlMap) {
		p.backends.serving = lists.Set(servingBackends(p.view(p.lb.urlMap)))
	}
	for _, part := range p.listed[refs.HealthChecks] {
		p.planHealthCheck(part)
	}
	for _, part := range p.listed[refs.NetworkEndpointGroups] {
		p.planEndpointGroup(part)
	}
	for _, part := range p.listed[refs.BackendBuckets] {
		p.planBucket(part)
	}
	services := p.decideServices()
	tried := p.planTrials(services)
	for _, d := range services {
		p.stageService(d, tried[d.ref]...)
	}
	p.orderProbeChanges()
	p.orderBalancingModes()
	p.warnOfSignedKeys()
	for kind := range p.listed {
		p.disown(kind)
	}
}

// disown gives up the spec's resources of a kind that bear nothing it wants.
func (p *planner) disown(kind refs.Kind) {
	for _, r := range p.byKind[kind] {
		if p.isOurs(r) && p.chosen[p.logical(r)] != r && p.chosen[r] != r {
			p.unwanted[r] = true
		}
	}
}

func (p *planner) wishFor(part *part, defaults body.Object) wish {
	if part.region != "" && part.region != p.lb.region && part.kind != refs.NetworkEndpointGroups {
		p.problem(part.path+".region", "it must be where the load balancer is, which is %s", cmp.Or(p.lb.region, "global"))
	}
	return wish{logical: p.scoped(part.kind, part.name), path: part.path, said: p.resolved(part), defaults: defaults}
}

func (p *planner) planHealthCheck(part *part) {
	w := p.wishFor(part, nil)
	if part.region == "" {
		w.logical = p.definedCheck(part.name)
	}
	// The type and its settings go together, so a spec need only give one of them.
	for probe, field := range kinds.Probes {
		if w.said[field] != nil && w.said["type"] == nil && countProbes(w.said) == 1 {
			w.said["type"] = probe
		}
	}
	d := p.decide(w)
	if field := kinds.Probes[body.String(d.want, "type")]; field != "" && countProbes(d.want) == 0 {
		d.want[field] = body.Object{}
	}
	p.checkHealthCheck(d)
	if p.exists(d.ref) && probeDiffers(p.view(d.ref), d.want) {
		p.backends.probing[d.ref] = d.want
		return
	}
	p.realize(d)
}

func countProbes(check body.Object) (n int) {
	for _, field := range kinds.Probes {
		if check[field] != nil {
			n++
		}
	}
	return n
}

// probeDiffers reports whether a backend that passes one check might fail the other.
func probeDiffers(before, after body.Object) bool {
	k := kinds.Of(refs.HealthChecks)
	harmless := []string{"description", "logConfig", "checkIntervalSec", "healthyThreshold", "unhealthyThreshold"}
	if k.Number(after, "timeoutSec") >= k.Number(before, "timeoutSec") {
		harmless = append(harmless, "timeoutSec")
	}
	return len(lists.OnlyIn(k.Changed(before, after), harmless)) > 0
}

func (p *planner) planBucket(part *part) {
	defaults := body.Object{}
	if needsProxySubnet(p.lb.typ) {
		defaults["loadBalancingScheme"] = schemeOf(p.lb.typ)
	}
	d := p.decide(p.wishFor(part, defaults))
	if body.String(d.want, "bucketName") == "" {
		p.problem(d.path, "a backend bucket needs its bucketName")
	}
	p.resetCDN(d)
	p.checkCDN(d)
	p.stageProtection(d)
}

// decideServices returns the services that the spec lists, and those that must follow
// a replaced group or try a changed health check.
func (p *planner) decideServices() []decision {
	var wishes []wish
	listed := map[refs.Ref]bool{}
	for _, part := range p.listed[refs.BackendServices] {
		wishes = append(wishes, p.wishFor(part, body.Object{"loadBalancingScheme": p.serviceScheme()}))
		listed[p.scoped(part.kind, part.name)] = true
	}
	isAffected := func(target refs.Ref) bool { return !p.replaced[target].IsZero() || p.backends.probing[target] != nil }
	for _, r := range p.byKind[refs.BackendServices] {
		if logical := p.logical(r); (p.lb.members[r] || p.isOurs(r) && p.listed[r.Kind] == nil && p.bearer(logical) == r && !isScratch(p.raw(r))) && !listed[logical] && !listed[r] && slices.ContainsFunc(p.targets(r, p.raw(r)), isAffected) {
			wishes, listed[logical] = append(wishes, wish{logical: logical, said: body.Object{}}), true
		}
	}
	decisions := make([]decision, len(wishes))
	for i, w := range wishes {
		w.fits, w.identity = p.serviceFits, string(p.groupFamily(w.said))
		decisions[i] = p.decide(w)
		if d := decisions[i]; !p.exists(d.ref) && w.said["loadBalancingScheme"] == nil && !p.suitsScheme(schemeIn(d.want)) {
			d.want["loadBalancingScheme"] = p.serviceScheme()
		}
		p.resetCDN(decisions[i])
		p.dropIdleSettings(decisions[i])
		p.dropExcluded(decisions[i], w.said)
		p.checkService(decisions[i])
		if w.path == "" && decisions[i].from.IsZero() {
			delete(p.chosen, w.logical) // following along does not make it wanted
		}
	}
	return decisions
}

// serviceFits reports whether a live service can become the wanted one in place.
func (p *planner) serviceFits(live refs.Ref, want body.Object) bool {
	if !p.carriesTraffic(live) {
		// One that was made for another type has no traffic to migrate.
		return p.suitsScheme(schemeIn(want)) || !p.isOurs(live) || p.Type == ""
	}
	// Groups of two families cannot stand side by side, so one cannot warm up beside the other.
	before, after := p.groupFamily(p.view(live)), p.groupFamily(want)
	return before == after || before == "" || !after.isProbed()
}

// serviceScheme suits every rule, also when a migration has stopped half way.
func (p *planner) serviceScheme() string {
	if p.lb.typ == routes.Classic && slices.Contains(p.schemesOf(p.decidingRules()), externalScheme) {
		return externalScheme
	}
	return schemeOf(p.lb.typ)
}

// resetCDN takes a cleared policy to mean its defaults while the CDN stays on, as the server then fills it in again.
func (p *planner) resetCDN(d decision) {
	live := p.view(d.ref)
	if d.want["cdnPolicy"] != nil || live["cdnPolicy"] == nil || d.want["enableCDN"] != true && d.want["enableCdn"] != true {
		return
	}
	cleared := body.Object{}
	for field := range body.As[body.Object](live, "cdnPolicy") {
		cleared[field] = nil
	}
	d.want["cdnPolicy"] = kinds.Of(d.ref.Kind).Merge(live, body.Object{"cdnPolicy": cleared})["cdnPolicy"]
}

// dropExcluded clears the inherited settings that the rest of a service rules out, where
// that takes more than one field to tell.
func (p *planner) dropExcluded(d decision, said body.Object) {
	if !p.differs(d) {
		return
	}
	var excluded []string
	switch f := p.groupFamily(d.want); {
	case f == serverlessFamily:
		excluded = []string{"healthChecks", "timeoutSec", "portName"}
	case f == pscFamily || f == internetFamily && p.lb.region == "":
		excluded = []string{"healthChecks"}
	}
	policy := body.String(d.want, "localityLbPolicy")
	if policy == "" && cmp.Or(body.String(d.want, "sessionAffinity"), "NONE") != "NONE" {
		policy = "MAGLEV"
	}
	if policy != "MAGLEV" && policy != "RING_HASH" && d.want["localityLbPolicies"] == nil {
		excluded = append(excluded, "consistentHash")
	}
	if body.As[bool](said, "iap.enabled") {
		excluded = append(excluded, "enableCDN")
	}
	if said["enableCDN"] == true && body.Get(said, "iap.enabled") == nil && body.As[bool](d.want, "iap.enabled") {
		body.As[body.Object](d.want, "iap")["enabled"] = false
	}
	body.Delete(d.want, lists.Filter(excluded, func(field string) bool { return said[field] == nil })...)
}

// carriesTraffic reports whether any load balancer may be sending requests to a backend.
func (p *planner) carriesTraffic(backend refs.Ref) bool {
	return p.backends.serving[backend] || slices.ContainsFunc(p.usersOf(backend), func(user refs.Ref) bool {
		return user != p.lb.urlMap && (user.Kind != refs.URLMaps || user.Project != p.Project || p.takesTraffic(user))
	})
}
