package records

import (
	"cmp"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// tiePoint sends a name to the load balancer only once that serves it, if it is served anywhere now.
func (p *planner) tiePoint(z *world.Zone, name string, s *schedule.Step) {
	now := p.destination(z.Index, name)
	here, elsewhere := now.Here, now.Elsewhere()
	losesPlainHTTP := p.HTTP.IsZero() && p.World.HadRules(p.LB, p.LB.HTTP)
	if now.OnlyHere() && !elsewhere && losesPlainHTTP && !p.Before.Serves(name) {
		here, elsewhere = false, true // only plain HTTP serves it, and the new addresses have none
	}
	s.Require(schedule.RulesWritten{})
	if elsewhere || here && len(p.LB.Rules) > 0 || !schedule.IsNew(p.World, p.LB) {
		s.Require(schedule.Answering{})
	}
	if losesHTTPS := p.HTTPS.IsZero() && !p.LB.HTTPS.IsZero(); losesHTTPS && !p.HTTP.IsZero() {
		s.Follow(p.RedirectEnded(p.HTTP, p.URLMap, "HTTP must have stopped redirecting before a name comes to an address without HTTPS.")...)
	}
	isServedHere := here && (!elsewhere || p.Before.Serves(name))
	switch final := p.Final[name]; {
	case isServedHere || !p.wanted[name]:
	case p.World.AwaitsTraffic(final):
		s.Require(schedule.Attached{Certificate: final.Ref})
		p.validating[final.Ref] = append(p.validating[final.Ref], s)
	case elsewhere:
		p.awaitTakeOver(s, name, name)
	case final != nil && p.PlainHTTPEnds:
		s.Require(schedule.Serves{Name: name})
	case final != nil:
		s.Require(schedule.Issued{Name: name})
	}
}

// awaitTakeOver holds a change back until the load balancer serves host, as one of its domains.
func (p *planner) awaitTakeOver(s *schedule.Step, domain, host string) {
	// The final routes wait for a name that is routed early. Its aliases come with it, to the routes that they have now.
	if !p.RoutedEarly[s.Subject] || p.RoutedEarly[host] {
		s.Follow(p.backendsReady(host)...)
	} else {
		s.Follow(p.presentBackendsHealthy(host)...)
	}
	s.Require(schedule.Answering{})
	p.awaitRedirectTarget(s, host)
	if p.isOnAnotherLoadBalancer(host) {
		p.handedOver = append(p.handedOver, handOver{s, host})
	}
	if !p.HTTPS.IsZero() {
		s.Require(schedule.Serves{Name: domain})
		return
	}
	// An HTTPS rule that is left behind answers for the name too.
	c := world.Best(p.Before.Offers(domain))
	if c != nil && c.State == certset.Pending && !p.World.NeedsTraffic(c) && p.World.HasRules(p.LB.HTTPS) {
		s.Require(schedule.Spread{Certificate: c.Ref})
	}
}

// router returns a URL map as it will be, compiled, or nil if there is none.
func (p *planner) router(urlMap refs.Ref) *routes.Router {
	router, isKnown := p.routers[urlMap]
	if !isKnown && p.World.URLMap(urlMap) != nil {
		var err error
		if router, err = routes.Compile(p.URLMapMessage(p.World.URLMap(urlMap)), p.LB.Type); err != nil {
			p.Problem(cmp.Or(p.PathOf(urlMap), "urlMap"), "%v", err)
		}
		p.routers[urlMap] = router
	}
	return router
}

// backendsOf returns the backends that will get a name's requests, by either protocol.
func (p *planner) backendsOf(name string) (backends []refs.Ref) {
	for _, urlMap := range lists.Distinct([]refs.Ref{p.URLMap, p.World.Proxy(p.HTTP).URLMap()}) {
		if router := p.router(urlMap); router != nil {
			backends = append(backends, lists.Map(router.Backends(world.ProbeName(name)), view.ParseLink)...)
		}
	}
	return lists.Distinct(backends)
}

// backendsReady returns the waits after which the routes for a name lead to backends that
// are ready. The load balancer may have been made a moment ago.
func (p *planner) backendsReady(name string) []*schedule.Step {
	routesWritten, suffix := schedule.Milestone(schedule.Routed{}), ""
	if p.RoutedEarly[name] {
		routesWritten, suffix = schedule.RoutedEarly{}, " early"
	}
	routed := p.Steps.Pause(schedule.Label{
		ID: p.Steps.ID("route"+suffix, p.URLMap), Action: "let a change spread", Subject: p.URLMap.Name,
		Reason: "The routes must be in force everywhere before a name moves here.",
	}, schedule.ConfigDelay).Require(routesWritten, schedule.RulesWritten{}).Since(p.World.Live.Rerouted(p.LB))
	if p.Spec.HTTP == intent.Serve {
		routed.Follow(p.LastWrite(p.HTTP))
	}
	after := []*schedule.Step{routed}
	for _, backend := range p.backendsOf(name) {
		service := p.World.Service(backend)
		if !p.World.IsProbed(service) {
			after = append(after, p.Steps.StepsFor(schedule.Working{Backend: backend})...)
			continue
		}
		label := schedule.Label{
			ID: p.Steps.ID("healthy for new names"+suffix, backend), Action: "wait until healthy", Subject: backend.Name,
			Reason: "It must be healthy before a name moves here.",
		}
		after = append(after, p.awaitHealthy(label, backend, service, routed, p.LastWrite(backend)))
	}
	return after
}

// presentBackendsHealthy returns the waits for the services to which the live routes send a name that comes before the final ones.
func (p *planner) presentBackendsHealthy(name string) (waits []*schedule.Step) {
	if p.liveRouter == nil {
		var err error
		if p.liveRouter, err = routes.Compile(p.URLMapMessage(p.World.Before.URLMap(p.LB.URLMap).WithoutWarmUp()), p.LB.Type); err != nil {
			p.Problem("urlMap", "%v", err)
			return nil
		}
	}
	for _, backend := range lists.Map(p.liveRouter.Backends(world.ProbeName(name)), view.ParseLink) {
		if service := p.World.Before.Service(backend); p.World.IsProbed(service) {
			label := schedule.Label{
				ID: p.Steps.ID("healthy for aliases", backend), Action: "wait until healthy", Subject: backend.Name,
				Reason: "An alias of a name that moves here goes to it until the routes change.",
			}
			waits = append(waits, p.awaitHealthy(label, backend, service))
		}
	}
	return waits
}

// awaitHealthy returns a wait until each of a service's groups that has capacity is healthy.
func (p *planner) awaitHealthy(label schedule.Label, backend refs.Ref, service view.Service, after ...*schedule.Step) *schedule.Step {
	wait := schedule.Wait{Until: schedule.UntilHealthy, Duration: schedule.ConfigDelay, Resource: backend, Groups: service.GroupsWithCapacity()}
	return p.Steps.Wait(label, wait, after...).Since(p.World.Live.Rerouted(p.LB), p.World.Live.Changed(backend))
}
