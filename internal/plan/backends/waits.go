package backends

import (
	"slices"

	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

const readyFirst = "It must be ready before it takes traffic."

func (p *planner) provide() {
	schedule.Provide(p.Steps, func(m schedule.Ready) []*schedule.Step {
		return slices.Concat(p.warmUp(m.Backend, readyFirst), p.proven[m.Backend])
	})
	schedule.Provide(p.Steps, func(m schedule.Working) []*schedule.Step { return p.working(m.Backend) })
	schedule.Provide(p.Steps, func(m schedule.Protected) []*schedule.Step {
		// An interrupted run may have given it the protection that it has.
		isProtected := len(view.ProtectionsOnlyIn(p.World.Config(m.Backend), nil)) > 0
		left := p.World.Live.Unsettled(schedule.ConfigDelay, m.Backend)
		label := schedule.Label{
			ID: p.Steps.ID("protect", m.Backend), Action: "let a change spread", Subject: m.Backend.Name,
			Reason: "Its new protection must be in force before more requests reach it.",
		}
		switch {
		case p.hardened[m.Backend]:
			return []*schedule.Step{p.Steps.Pause(label, schedule.ConfigDelay, p.Usable(m.Backend))}
		case isProtected && m.Gains:
			return []*schedule.Step{p.Steps.Remainder(label, left)}
		}
		return nil
	})
	schedule.Provide(p.Steps, func(m schedule.Warm) []*schedule.Step {
		return []*schedule.Step{p.warm(m.Backend, readyFirst)}
	})
}

// warm returns the pause that starts once a route refers to a backend.
func (p *planner) warm(backend refs.Ref, reason string) *schedule.Step {
	label := schedule.Label{ID: p.Steps.ID("warm", backend), Action: "let a backend warm up", Subject: backend.Name, Reason: reason}
	return p.sinceLastChange(p.Steps.Pause(label, schedule.ConfigDelay, p.Usable(backend)), backend).Require(schedule.Probed{Backend: backend})
}

// sinceLastChange lets a wait count from the last write to the routes, a backend, its checks or its groups.
func (p *planner) sinceLastChange(wait *schedule.Step, backend refs.Ref) *schedule.Step {
	live := p.World.Live
	return wait.Since(live.Rerouted(p.LB)).Left(live.Unsettled(schedule.ConfigDelay, append(p.World.TargetsOf(backend), backend)...))
}

// warmUp returns the waits after which a backend is ready. They start once a route refers to it.
func (p *planner) warmUp(backend refs.Ref, reason string) []*schedule.Step {
	if waits := p.warmUps[backend]; waits != nil {
		return waits
	}
	waits := []*schedule.Step{p.warm(backend, reason)}
	service := p.World.Service(backend)
	if p.World.IsProbed(service) {
		waits = append(waits, p.healthy(backend, service.GroupsWithCapacity(), reason).Require(schedule.Probed{Backend: backend}))
	}
	waits = append(waits, p.groupsReady(service.Groups())...)
	p.warmUps[backend] = waits
	return waits
}

// healthy returns a wait until the groups pass the service's health check, as it will be.
func (p *planner) healthy(service refs.Ref, groups []refs.Ref, reason string) *schedule.Step {
	verb := "healthy"
	if p.healthWaits[service] { // once to swap its groups, and once before our routes take it up
		verb = "healthy again"
	}
	p.healthWaits[service] = true
	return p.awaitHealth(verb, service, groups, reason)
}

func (p *planner) awaitHealth(verb string, service refs.Ref, groups []refs.Ref, reason string) *schedule.Step {
	label := schedule.Label{ID: p.Steps.ID(verb, service), Action: "wait until healthy", Subject: service.Name, Reason: reason}
	s := p.Steps.Wait(label, schedule.Wait{Until: schedule.UntilHealthy, Duration: schedule.ConfigDelay, Resource: service, Groups: groups}, p.LastWrite(service))
	for _, check := range p.World.Service(service).HealthChecks() {
		if s.Follow(p.LastWrite(check)); p.newProbes[check] != nil && p.LastWrite(check) != nil {
			s.Follow(p.Settled(check, "Health counts only under the new check."))
		}
	}
	return p.sinceLastChange(s, service)
}

// quiet returns a wait until traffic that an interrupted run took from a backend has left it.
func (p *planner) quiet(backend refs.Ref) *schedule.Step {
	if !p.LB.TakesTraffic() {
		return nil
	}
	label := schedule.Label{ID: p.Steps.ID("quiet", backend), Action: "let traffic drain", Subject: backend.Name, Reason: "It may have taken traffic until a moment ago."}
	return p.Steps.Pause(label, schedule.ConfigDelay).Since(p.World.Live.Rerouted(p.LB))
}
