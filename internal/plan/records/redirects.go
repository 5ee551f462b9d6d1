package records

import (
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/routes"
)

// Where nothing shows when a certificate was issued, one that was made within this time may be
// from an interrupted run, and not be served everywhere yet.
const recently = 2*schedule.IssuanceEstimate + schedule.CertificateDelay

// reachable returns the steps after which one of our names resolves here for everyone, and is served.
// Any other name only has to have an address.
func (p *planner) reachable(m schedule.Reachable) (after []*schedule.Step) {
	name, domain := m.Name, m.Name
	if !p.wanted[name] && len(p.After.Offers(name)) == 0 {
		if domain = certset.Wildcard(name); !p.wanted[domain] {
			return lists.Map(p.Zones.ForAddress(name), func(z *world.Zone) *schedule.Step { return p.published(p.changed[z], name) })
		}
	}
	if !p.HTTPS.IsZero() && !p.hasLongServed(name) {
		after = p.Steps.StepsFor(schedule.Serves{Name: domain})
	}
	for _, zone := range p.Zones.ForAddress(name) {
		z := p.changed[zone]
		changes := p.addressChanges(p.path(z, name, afterPlan))
		if p.destination(z.Index, name).OnlyHere() {
			changes = nil
		}
		after = append(after, p.awaitResolvers(z, name, changes, p.untilResolved(p.path(z, name, beforePlan))))
	}
	return append(after, p.awaitSighting(name, after))
}

// published returns a wait until no resolver remembers that a name had no address in a zone, or nil.
func (p *planner) published(z *world.ChangedZone, name string) *schedule.Step {
	path, was := p.resolve(z, name, beforePlan)
	var changes []*schedule.Step
	if !isAnswered(was) {
		changes = p.addressChanges(p.path(z, name, afterPlan))
	}
	return p.awaitResolvers(z, name, changes, p.untilKnown(path))
}

// awaitResolvers returns a wait until some changes to a redirect's target are seen, and what is left of earlier ones, or nil.
func (p *planner) awaitResolvers(z *world.ChangedZone, name string, changes []*schedule.Step, left time.Duration) *schedule.Step {
	if len(changes) == 0 && left == 0 {
		return nil
	}
	return p.Steps.Pause(schedule.Label{
		ID: p.Steps.RecordID("resolve", z.Ref, name), Action: "let cached records expire", Subject: name,
		Reason: "Resolvers keep the old answer, or the lack of one, and a redirect to this name must wait for them.",
	}, p.cacheTime(p.path(z, name, beforePlan)), changes...).Left(left)
}

func (p *planner) hasLongServed(name string) bool {
	if !p.World.Live.History.ReadAt.IsZero() {
		return p.Before.Serves(name) && schedule.UntilServed(p.World, p.LB, p.Before, name) == 0 && !slices.ContainsFunc(p.Before.Offers(name), p.isJustIssued)
	}
	return p.Before.Serves(name) && slices.ContainsFunc(p.Before.Offers(name), func(c *certset.Certificate) bool {
		isRecent := p.World.Live.ObservedAt.Sub(view.Resource(p.World.Live.Resources[c.Ref]).Created()) < recently
		return world.ListSource([]*certset.Certificate{c}).Serves(name) && !isRecent
	})
}

// isJustIssued allows the margin that a write needs.
func (p *planner) isJustIssued(c *certset.Certificate) bool {
	return p.World.FirstIssued(c.Ref).Known && p.World.Live.Issued(c.Ref).Left(schedule.CertificateDelay) > 0
}

// awaitRedirectTarget notes the take-over of a host that this load balancer redirects to another of its names.
func (p *planner) awaitRedirectTarget(s *schedule.Step, host string) {
	router := p.router(p.URLMap)
	if router == nil {
		return
	}
	result := router.Match(routes.Request{Scheme: "https", Host: world.ProbeName(host), Path: "/"})
	for _, target := range lists.Map(p.World.URLMap(p.URLMap).RedirectHostsOf(result.Matcher), view.RedirectHost) {
		if p.wanted[target] {
			p.redirected = append(p.redirected, redirectedTakeOver{s, target})
		}
	}
}

// A redirectedTakeOver brings a name here that is then redirected to another.
type redirectedTakeOver struct {
	step   *schedule.Step
	target string
}

// tieRedirectedTakeOvers holds each such take-over back until its target works, unless that is served elsewhere meanwhile.
func (p *planner) tieRedirectedTakeOvers() {
	for _, takeOver := range p.redirected {
		leadsElsewhere := func(z *world.Zone) bool {
			_, answer := p.resolve(p.changed[z], takeOver.target, beforePlan)
			return p.addresses.Destination(answer).Elsewhere()
		}
		if slices.ContainsFunc(p.Zones.ForAddress(takeOver.target), leadsElsewhere) {
			continue
		}
		for _, earlier := range p.reachable(schedule.Reachable{Name: takeOver.target}) {
			p.order.followIfFree(takeOver.step, earlier)
		}
	}
}

// outliveEndedRedirects lets a name lose its last address, or its certificate, only once no front end redirects to it.
func (p *planner) outliveEndedRedirects() {
	targets := func(urlMaps ...view.URLMap) (hosts []string) {
		for _, urlMap := range urlMaps {
			hosts = append(hosts, lists.Map(urlMap.RedirectHosts(), view.RedirectHost)...)
		}
		return lists.Distinct(hosts)
	}
	before := targets(p.World.Before.URLMap(p.LB.URLMap).WithoutWarmUp(), p.World.Before.URLMapOf(p.LB.HTTP).WithoutWarmUp())
	if len(before) == 0 {
		return
	}
	var endings []*schedule.Step
	for _, name := range lists.OnlyIn(before, targets(p.World.URLMap(p.URLMap), p.World.URLMapOf(p.HTTP))) {
		endings = append(endings, p.endingsOf(name)...)
	}
	if len(endings) == 0 {
		return
	}
	moves := lists.Filter(p.Steps.All(), func(s *schedule.Step) bool { return s.Write != nil && s.Write.Routes != nil })
	if len(moves) == 0 {
		return
	}
	ended := p.Steps.Pause(schedule.Label{
		ID: p.Steps.ID("unredirect", p.URLMap), Action: "let routes spread", Subject: p.URLMap.Name,
		Reason: "A redirect must have ended everywhere before its target goes.",
	}, schedule.ConfigDelay, moves...)
	for _, s := range endings {
		p.order.followIfFree(s, ended)
	}
}

// endingsOf returns the steps that take a name out of service.
func (p *planner) endingsOf(name string) (steps []*schedule.Step) {
	if p.Before.Serves(name) && !p.After.MayServe(name) {
		steps = p.certificateLosses(name)
	}
	for _, zone := range p.Zones.ForAddress(name) {
		z := p.changed[zone]
		if _, answer := p.resolve(z, name, afterPlan); !p.addresses.Destination(answer).Elsewhere() && !p.endsHere(z, name) {
			steps = append(steps, p.addressChanges(p.path(z, name, beforePlan))...)
		}
	}
	return lists.Filter(steps, func(s *schedule.Step) bool { return s != nil })
}
