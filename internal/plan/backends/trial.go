package backends

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// A change to a health check, a port name or a protocol can make every group of a service fail
// at once. So it is tried first on a trial copy of the service, which takes no traffic.
// A service that is down already has nothing to lose, and gets the change at once.

const trialSuffix = "-trial"

// needsTrial reports whether a change could make a service's healthy groups fail.
func (p *planner) needsTrial(d converge.Decision) bool {
	live, want := p.World.Service(d.Ref), view.Service(d.Want)
	if !p.World.TypeOfGroups(live).IsProbed() || !p.World.TypeOfGroups(want).IsProbed() {
		return false
	}
	hasNewProbe := func(check refs.Ref) bool { return p.newProbes[check] != nil }
	return live.ProbedDifferently(want) || slices.ContainsFunc(want.HealthChecks(), hasNewProbe)
}

// planTrials proves new probe settings on copies of the services that take traffic, then
// changes the health checks. It returns what each service's own change follows.
func (p *planner) planTrials(services []converge.Decision) map[refs.Ref][]*schedule.Step {
	tried := map[refs.Ref][]*schedule.Step{}
	for _, d := range services {
		if p.Refused() || !p.LB.Serving[d.Ref] || !p.needsTrial(d) {
			continue
		}
		if p.Tried = append(p.Tried, d.Ref); schedule.IsDown(p.World, p.LB, d.Ref) {
			p.Note("%s has no healthy endpoint, so its new settings are not tried on a copy first.", d.Ref.Short())
		} else {
			tried[d.Ref] = p.planTrial(d)
		}
	}
	for _, check := range p.checksWithNewProbes() {
		s := p.changeProbe(check, tried)
		for _, d := range services {
			if tried[d.Ref] != nil && slices.Contains(view.Service(d.Want).HealthChecks(), check) {
				s.Follow(tried[d.Ref]...)
				tried[d.Ref] = append(slices.Clip(tried[d.Ref]), s)
			}
		}
	}
	return tried
}

// changeProbe writes a health check, once its idle users have had no requests for a while.
func (p *planner) changeProbe(check refs.Ref, tried map[refs.Ref][]*schedule.Step) *schedule.Step {
	var after []*schedule.Step
	for _, service := range p.World.UsersOf(check, refs.BackendServices) {
		if tried[service] == nil && !p.World.IsTrialCopy(service) && !p.World.CarriesTraffic(p.LB, service) {
			after = append(after, p.quiet(service))
		}
	}
	return p.Converge(check, p.newProbes[check], converge.AsSpecSays, after...)
}

func (p *planner) checksWithNewProbes() []refs.Ref {
	return slices.SortedFunc(maps.Keys(p.newProbes), refs.Compare)
}

// orderProbeChanges changes a health check only once the services that give it up have done so.
func (p *planner) orderProbeChanges() {
	const reason = "It must be off its old health check before that check changes."
	for _, check := range p.checksWithNewProbes() {
		for _, release := range p.Releases(check) {
			if service := release.Write.Resource; p.World.CarriesTraffic(p.LB, service) {
				p.LastWrite(check).Follow(p.Settled(service, reason))
			}
		}
		for _, service := range p.World.OfKind(refs.BackendServices) { // one may have given it up in an interrupted run
			live := p.World.Before.Service(service)
			if p.LB.Serving[service] && p.World.IsProbed(live) && !slices.Contains(live.HealthChecks(), check) {
				label := schedule.Label{ID: p.Steps.ID("settle earlier change to", service), Action: "let a change spread", Subject: service.Name, Reason: reason}
				p.LastWrite(check).Follow(p.Steps.Remainder(label, p.World.Live.Unsettled(schedule.ConfigDelay, service)))
			}
		}
	}
}

// planTrial returns the waits after which the service's groups, old and new, are known
// to be healthy under its new settings.
func (p *planner) planTrial(d converge.Decision) []*schedule.Step {
	live, want := p.World.Service(d.Ref), view.Service(d.Want)
	check := cmp.Or(want.HealthChecks()...)
	probe := view.HealthCheck(p.World.Config(check))
	if newProbe := p.newProbes[check]; newProbe != nil {
		probe, check = newProbe, p.trialCheck(check, newProbe)
	} else {
		check = cmp.Or(p.earlierCopyOf(check, probe), check)
	}
	waits := p.tryUnder(check, d, "It proves that "+d.Ref.Name+" stays healthy under its new settings.")

	// A check on a port or in a protocol of its own passes whatever becomes of the requests.
	changesPort := want.PortName() != live.PortName() && p.World.TypeOfGroups(want) == view.InstanceGroups
	if (changesPort || want.Protocol() != live.Protocol()) && !probe.ProbesAsRequestsGo(want) {
		check = p.trialCheck(p.LB.Scoped(refs.HealthChecks, d.Ref.Name), probe.WithProbeFor(want))
		waits = slices.Concat(waits, p.tryUnder(check, d, "It proves that the groups of "+d.Ref.Name+" answer "+want.Protocol()+" on the port that serves."))
	}
	return waits
}

// trialCheck returns a temporary health check with the given probe, and makes one unless an earlier run has.
func (p *planner) trialCheck(of refs.Ref, probe view.HealthCheck) refs.Ref {
	if earlier := p.earlierCopyOf(of, probe); !earlier.IsZero() {
		return earlier
	}
	return p.trialCopy(of, probe)
}

// earlierCopyOf returns a live trial copy of a health check that has the given settings, or the zero Ref.
// The trial of an interrupted run goes on under it. Its name is no guide: the settings that it derives from may have gained defaults.
func (p *planner) earlierCopyOf(check refs.Ref, probe view.HealthCheck) refs.Ref {
	return cmp.Or(lists.Filter(p.World.Ours(refs.HealthChecks), func(r refs.Ref) bool {
		isCopy := p.World.IsTrialCopy(r) && r.Collection() == check.Collection() && naming.IsDerivedFrom(r.Name, check.Name+trialSuffix)
		return isCopy && len(kinds.Of(r.Kind).SettingsChanged(p.World.Config(r), probe)) == 0
	})...)
}

// keepTrial holds the route to a service's trial copies until the writes that they prove are made.
// A run that stopped with the copies gone and the writes not made would have to start again.
func (p *planner) keepTrial(service refs.Ref, tried []*schedule.Step) {
	for _, trial := range p.trialsOf[service] {
		p.proven[trial] = append(slices.Clip(tried), p.Usable(service))
	}
}

// tryUnder returns the waits until a copy of a service passes a health check.
func (p *planner) tryUnder(check refs.Ref, d converge.Decision, reason string) []*schedule.Step {
	content := withLeavingGroups(d.Want, p.World.Service(d.Ref)).TrialCopy()
	content.SetHealthChecks([]refs.Ref{check})
	trial := p.trialCopy(d.Ref, content)
	p.Trials, p.trialsOf[d.Ref] = append(p.Trials, trial), append(p.trialsOf[d.Ref], trial)
	return p.warmUp(trial, reason)
}

// trialCopy makes a temporary resource, under a name that its content decides.
func (p *planner) trialCopy(of refs.Ref, content body.Object) refs.Ref {
	trial := view.Resource(body.WithFields(content, nil, view.NameField))
	trial.SetDescription(p.Mark().Describe(naming.TrialText))
	r := of.Named(naming.Derive(of.Name+trialSuffix, body.Text(trial), ""))
	trial.SetName(r.Name)
	p.UsableAfter(r, p.Converge(r, trial, "It tries the new settings of "+of.Name+" away from traffic."))
	p.Discard(r)
	return r
}
