// Package backends plans what stands behind the URL map: health checks, endpoint groups,
// backend buckets and backend services, each before what refers to it.
//
// In go the spec's lists of those. Out come their writes, in an order that keeps each serving
// backend healthy: new groups join before old ones leave, and a new probe is tried on a copy of
// the service first. Protection that a backend is to lose stays for now, and is handed back in
// the [Result], since requests that need it may arrive until the routes have changed.
//
// It provides the milestones Warm, Ready, Working and Protected. It requires Probed and Routed of the routing phase.
package backends

import (
	"cmp"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Result is what this phase has decided.
type Result struct {
	// Trials are the copies of services that try new settings. A route must refer to each.
	Trials []refs.Ref
	// Tried are the services whose new settings a trial proves, or need none as they are down.
	Tried []refs.Ref
	// Weakened are the backends that lose protection last, with their final content.
	Weakened []converge.Decision
}

// A planner holds one run of this phase.
type planner struct {
	*converge.Draft
	Result

	newProbes   map[refs.Ref]view.HealthCheck // the wanted content of checks that must be tried first
	hardened    map[refs.Ref]bool             // live backends that gain protection
	warmUps     map[refs.Ref][]*schedule.Step
	healthWaits map[refs.Ref]bool // services that have one already

	trialsOf map[refs.Ref][]refs.Ref       // each service's trial copies
	proven   map[refs.Ref][]*schedule.Step // for each of those, the steps up to the writes that it proves
}

// Plan takes the backends to what the spec says, but for the protection that they lose.
func Plan(draft *converge.Draft) Result {
	p := &planner{
		Draft: draft, newProbes: map[refs.Ref]view.HealthCheck{}, hardened: map[refs.Ref]bool{},
		warmUps: map[refs.Ref][]*schedule.Step{}, healthWaits: map[refs.Ref]bool{},
		trialsOf: map[refs.Ref][]refs.Ref{}, proven: map[refs.Ref][]*schedule.Step{},
	}
	listed := p.Spec.Listed
	for _, stated := range listed[refs.HealthChecks] {
		p.planHealthCheck(stated)
	}
	for _, stated := range listed[refs.NetworkEndpointGroups] {
		p.planEndpointGroup(stated)
	}
	for _, stated := range listed[refs.BackendBuckets] {
		p.planBucket(stated)
	}
	services := p.decideServices()
	tried := p.planTrials(services)
	for _, d := range services {
		p.stageService(d, tried[d.Ref]...)
		p.keepTrial(d.Ref, tried[d.Ref])
	}
	p.orderProbeChanges()
	p.orderBalancingModes()
	p.warnOfSignedKeys()
	for kind := range listed {
		p.DiscardUndecided(kind)
	}
	p.provide()
	return p.Result
}

// Weaken takes protection from backends. If requests move, it waits until those that need
// it have left, which they have once the routes are written and the proxies lead to them.
func Weaken(d *converge.Draft, weakened []converge.Decision, movedIn refs.Ref, proxies ...refs.Ref) {
	if len(weakened) == 0 {
		return
	}
	urlMap := cmp.Or(movedIn, d.LB.URLMap)
	label := schedule.Label{
		ID: d.Steps.ID("unprotect", urlMap), Action: "let traffic drain", Subject: urlMap.Name,
		Reason: "Requests that need protection must have left before it goes.",
	}
	var drained *schedule.Step
	if movedIn.IsZero() { // an interrupted run may have moved them
		drained = d.Steps.Remainder(label, d.World.Live.Rerouted(d.LB).Shown(schedule.DrainDelay))
	} else {
		drained = d.Steps.Pause(label, schedule.DrainDelay).Require(schedule.Routed{}).Follow(lists.Map(proxies, d.LastWrite)...)
	}
	for _, decision := range weakened {
		d.Converge(decision.Ref, decision.Want, converge.AsSpecSays, drained)
	}
}

func (p *planner) desired(stated *intent.Resource, defaults body.Object) converge.Desired {
	if stated.Region != "" && stated.Region != p.LB.Region && stated.Kind != refs.NetworkEndpointGroups {
		p.Problem(stated.Path+".region", "it must be where the load balancer is, which is %s", p.LB.Scope())
	}
	return converge.Desired{Logical: p.LB.Scoped(stated.Kind, stated.Name), Path: stated.Path, Stated: p.Resolved(stated), Defaults: defaults}
}

func (p *planner) planHealthCheck(stated *intent.Resource) {
	desired := p.desired(stated, nil)
	if stated.Region == "" {
		desired.Logical = p.DefinedCheck(stated.Name)
	}
	// The type and its settings go together, so a spec need only give one of them.
	view.HealthCheck(desired.Stated).SetTypeFromProbe()
	d := p.Decide(desired)
	want := view.HealthCheck(d.Want)
	want.SetProbeFromType()
	p.checkHealthCheck(d)
	if p.World.Exists(d.Ref) && view.HealthCheck(p.World.Config(d.Ref)).MayFailUnder(want) {
		p.newProbes[d.Ref] = want
		return
	}
	p.Realize(d)
}

func (p *planner) planBucket(stated *intent.Resource) {
	defaults := view.Service{}
	if lbtype.NeedsProxySubnet(p.LB.Type) {
		defaults.SetScheme(lbtype.SchemeOf(p.LB.Type))
	}
	d := p.Decide(p.desired(stated, defaults))
	if view.Service(d.Want).BucketName() == "" {
		p.Problem(d.Path, "a backend bucket needs its bucketName")
	}
	p.resetCDN(d)
	p.checkCDN(d)
	p.stageProtection(d)
}

// resetCDN takes a cleared policy to mean its defaults while the CDN stays on, as the server then fills it in again.
func (p *planner) resetCDN(d converge.Decision) {
	if want, live := view.Service(d.Want), p.World.Service(d.Ref); want.HasCDN() && want.CDNPolicy() == nil && live.CDNPolicy() != nil {
		want.SetDefaultCDNPolicy(d.Ref.Kind, live)
	}
}
