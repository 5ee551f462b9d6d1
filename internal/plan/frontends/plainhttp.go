package frontends

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// PlainRoutes is the spec's httpUrlMap, as routing.Plain describes it.
type PlainRoutes struct {
	URLMap    refs.Ref
	Ready     []*schedule.Step
	WarmUpEnd *schedule.Step
}

// takeUpPlainRoutes orders the step that gives HTTP requests the routes of httpUrlMap: a write to the proxy, or else to the map.
func (p *retirer) takeUpPlainRoutes() {
	plain := p.routes.Plain
	if plain.URLMap.IsZero() || !p.World.HadRules(p.LB, p.LB.HTTP) {
		return
	}
	s := cmp.Or(p.pointHTTP(plain.URLMap), p.LastWrite(plain.URLMap))
	if s == nil {
		return
	}
	if s.Write.Resource != plain.URLMap {
		p.awaitPlainMap(s)
	}
	plain.WarmUpEnd.Follow(s)
	if p.World.URLMap(plain.URLMap).HasHTTPSRedirect() && !p.World.Before.URLMapOf(p.LB.HTTP).RedirectsToHTTPS() {
		p.awaitHTTPS(s)
		p.awaitPlainFrontends(s)
	}
}

// awaitPlainMap holds back the step that gives the HTTP proxy the map of httpUrlMap.
func (p *retirer) awaitPlainMap(s *schedule.Step) {
	s.Follow(p.routes.Plain.Ready...)
	// HTTP leaves the main map only once HTTPS has it, or a later run would take that for idle, and warm nothing.
	if !p.World.HadRules(p.LB, p.LB.HTTPS) {
		s.Require(schedule.RulesWritten{})
	}
}

func (p *retirer) startServing() {
	changedBackends := lists.Map(p.World.URLMap(p.routes.URLMap).ServingBackends(), p.Usable)
	s := p.pointHTTP(p.routes.URLMap).Require(schedule.Routed{}).Follow(p.prerequisites...).Follow(changedBackends...)
	p.awaitMainBackends(s)
}

func (p *retirer) startRedirect() {
	if !p.World.URLMapOf(p.HTTP).RedirectsToHTTPS() {
		s := p.pointHTTP(p.redirectMap())
		p.awaitMainBackends(s)
		p.awaitHTTPS(s)
		p.awaitPlainFrontends(s)
	}
}

// awaitMainBackends holds back a step that takes HTTP requests from backends of their own,
// until those of the main URL map, which get the requests instead, are shown to work.
func (p *retirer) awaitMainBackends(s *schedule.Step) {
	plain := p.World.Before.Proxy(p.LB.HTTP).URLMap()
	own := p.World.Before.URLMap(plain).ServingBackends()
	if plain == p.LB.URLMap || len(own) == 0 || !p.World.HadRules(p.LB, p.LB.HTTP) {
		return
	}
	s.Require(schedule.Routed{}) // which covers the backends that had no traffic
	for _, backend := range lists.OnlyIn(p.World.URLMap(p.routes.URLMap).ServingBackends(), own) {
		if p.LB.Serving[backend] {
			s.Require(schedule.Warm{Backend: backend}, schedule.Working{Backend: backend}, schedule.Protected{Backend: backend, Gains: true})
		}
	}
}

// pointHTTP gives the HTTP proxy another URL map, or returns nil if it has that one.
func (p *retirer) pointHTTP(urlMap refs.Ref) *schedule.Step {
	want := view.Proxy(body.Clone(p.World.Config(p.HTTP)))
	want.SetURLMap(urlMap)
	reason := "The spec says http: " + string(p.Spec.HTTP) + "."
	if p.Spec.HTTPURLMap != nil {
		reason = "The spec gives HTTP routes of its own."
	}
	s := p.Converge(p.HTTP, want, reason)
	if p.HTTP != p.LB.HTTP { // until it has the rules, each run would make a replacement like its predecessor again
		s.Require(schedule.RulesWritten{})
	}
	return s
}

// awaitHTTPS holds a step back until no name depends on plain HTTP.
func (p *retirer) awaitHTTPS(s *schedule.Step) {
	s.Require(schedule.Answering{})
	p.PlainHTTPEnds = true
	wanted, addresses := lists.Set(p.names.Names), p.World.AddressesOf(p.LB, p.Rules)
	for _, name := range p.names.Names {
		comesLater := !world.IsUnderWildcard(name, wanted) && p.comesOnceServed(name, addresses)
		if !comesLater && p.names.CertificateFor(name) != nil {
			s.Require(schedule.Serves{Name: name})
		}
	}
}

// comesOnceServed reports whether the spec's zones show that a name does not lead here,
// and need not until HTTPS serves it.
func (p *retirer) comesOnceServed(name string, addresses world.Addresses) bool {
	zones, final := p.names.Zones.ForAddress(name), p.names.Final[name]
	mayLeadHere := func(z *world.Zone) bool { return addresses.Destination(z.Index.Resolve(name)).MaybeHere() }
	isKnownAway := len(zones) > 0 && !slices.ContainsFunc(zones, mayLeadHere) && !certset.IsWildcard(name)
	return isKnownAway && final != nil && !p.World.AwaitsTraffic(final)
}

// awaitPlainFrontends holds a redirect back until the addresses that have no HTTPS are gone.
func (p *retirer) awaitPlainFrontends(s *schedule.Step) {
	for _, f := range p.World.Frontends(p.LB.Rules) {
		hadHTTPS := len(p.World.RulesTo(refs.TargetHTTPSProxies, f.Rules)) > 0
		if hadHTTPS || slices.ContainsFunc(p.finalRulesOn(f.IP, f.Address), p.isHTTPS) {
			continue
		}
		for _, rule := range f.Rules {
			if p.IsDeleted(rule) {
				s.Follow(p.LastWrite(rule))
			}
		}
	}
}
