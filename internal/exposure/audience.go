package exposure

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// An audience says whether any client uses a route. A URL map may have some that no served name
// leads to, such as a host rule that has outlived its name, and those can lose nothing.
type audience int

const (
	nobody   audience = iota
	perhaps           // no known name leads there, and nothing shows that no other does
	somebody          // a served name does
)

// flagFor adds a hazard as far as some route has clients. What keeps people out counts
// on every route, since anyone can send any Host header.
func (c *comparison) flagFor(audienceOf func(needsHTTPS bool) audience, f Finding) {
	code, a := loss(f.Loss), somebody
	if !c.presumesClients && !code.guardsAccess() {
		a = audienceOf(code == hstsLoss) // browsers ignore that header on plain HTTP
	}
	switch a {
	case somebody:
		c.add(f)
	case perhaps:
		if f.Kind != hazard.Unproven {
			f.Kind, f.Message = hazard.Unproven, f.Message+" No name that is known to be served goes that way. Check in the logs that it gets no requests."
		}
		c.uncertain = append(c.uncertain, f)
	case nobody:
	}
}

// addUncertain adds the hazards of routes that may have clients, but for those that another route has made certain.
func (c *comparison) addUncertain() {
	for _, f := range c.uncertain {
		isCertain := func(kind hazard.Kind) bool {
			return c.found[hazard.Hazard{Kind: kind, Subject: f.Subject, Loss: f.Loss}]
		}
		if !isCertain(hazard.Outage) && !isCertain(hazard.WeakensSecurity) {
			c.add(f)
		}
	}
}

// flagEntrance is flagFor for all that comes through an entrance.
func (c *comparison) flagEntrance(e *entrance, h hazard.Hazard, causes ...refs.Ref) {
	c.flagFor(func(bool) audience { return c.audienceOfEntrance(e) }, Finding{Hazard: h, Causes: causes})
}

// flagClass is flagFor for a class of requests.
func (c *comparison) flagClass(r rerouting, class class, f Finding) {
	c.flagFor(func(needsHTTPS bool) audience { return c.audienceOfClass(r, class, needsHTTPS) }, f)
}

// flagBackend is flagFor for all the routes to a backend.
func (c *comparison) flagBackend(backend refs.Ref, h hazard.Hazard, causes ...refs.Ref) {
	c.flagFor(func(needsHTTPS bool) audience { return c.audienceOfBackend(backend, needsHTTPS) }, Finding{Hazard: h, Causes: causes})
}

func (c *comparison) audienceOfClass(r rerouting, class class, needsHTTPS bool) (most audience) {
	if !class.isExact && slices.Contains(class.hosts, anyHost) {
		most = c.audienceOfEntrance(r.from)
	}
	for _, pattern := range lists.Filter(class.hosts, r.hadRequests) {
		most = max(most, c.audienceOfHosts(r, pattern))
	}
	switch {
	case !needsHTTPS || r.from.https:
		return most
	case c.isReachedDirectly(r.from):
		return nobody
	}
	return min(most, perhaps) // a proxy in front may pass the answer on over HTTPS
}

// audienceOfHosts is for the hosts that fall under a pattern. Where no name is known
// at all, or Host headers carry a port, names cannot tell one route from another.
// The default route and a wildcard take hosts that nothing spells, so only a single name can be ruled out.
func (c *comparison) audienceOfHosts(r rerouting, pattern string) audience {
	e := r.from
	mayResolve := func(name string) bool { return c.mayResolve(e, name) }
	switch {
	case slices.ContainsFunc(r.names[pattern], func(name string) bool { return !r.isGuess[name] && mayResolve(name) }):
		return somebody
	case len(r.names) == 0, e.port != httpPort && e.port != httpsPort, e.https && c.before.hasUnreadCertificates(e), pattern != anyHost && !isName(pattern):
		return c.audienceOfEntrance(e)
	case len(r.names[pattern]) > 0, pattern == anyHost, certset.IsWildcard(pattern), mayResolve(pattern), !c.isReachedDirectly(e):
		return perhaps
	}
	return nobody
}

// isReachedDirectly reports whether the zones send each of an entrance's names straight to it. If not,
// a proxy may stand in front and send a Host header of its own, or clients may have DNS that was not read.
func (c *comparison) isReachedDirectly(e *entrance) bool {
	isDirect, known := c.direct[e]
	if !known {
		c.Wanted.DNS = true
		names := c.namesAt(e)
		isDirect = !e.private && len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
			return certset.IsWildcard(name) || !slices.Contains(c.before.dns.resolve(internet, name).addresses, e.ip)
		})
		c.direct[e] = isDirect
	}
	return isDirect
}

// audienceOfEntrance is never nobody: a load balancer that serves no name now is most likely meant to.
func (c *comparison) audienceOfEntrance(e *entrance) audience {
	names := c.namesAt(e)
	hasKnownCertificates := func(other *entrance) bool { return other.https && !c.before.hasUnreadCertificates(other) }
	if slices.ContainsFunc(names, func(name string) bool { return c.mayResolve(e, name) }) ||
		slices.ContainsFunc(c.before.dns.hosts(), func(name string) bool { return c.mayHaveServed(e, name) }) ||
		len(names) == 0 && !slices.ContainsFunc(c.before.byIP[e.ip], hasKnownCertificates) {
		return somebody
	}
	return perhaps
}

// mayResolve is false if the zones show that a name has no address. The clients of an internal entrance may have DNS of their own.
func (c *comparison) mayResolve(e *entrance, name string) bool {
	return e.private || slices.ContainsFunc(c.before.dns.viewpoints(), func(viewpoint string) bool {
		was := c.before.dns.resolve(viewpoint, name)
		c.Wanted.DNS = c.Wanted.DNS || was.outside != "" // another of the project's zones may have it
		return !was.isDark()
	})
}

// audienceOfBackend looks at the routes before the change and after it, since a write to the backend may meet either.
func (c *comparison) audienceOfBackend(backend refs.Ref, needsHTTPS bool) (most audience) {
	isRouted := false
	for _, h := range slices.Concat(c.order, c.fallbacks) {
		leadsThere := func(s *side, e *entrance, pattern string) bool {
			router := s.router(e.routing)
			return router == nil || slices.Contains(backendsOfHost(router, pattern), backend)
		}
		patterns := lists.Filter(slices.Concat(c.before.URLMap(h.from.urlMap).Hosts(), c.after.URLMap(h.to.urlMap).Hosts(), []string{anyHost}), func(pattern string) bool {
			return leadsThere(c.before, h.from, pattern) || leadsThere(c.after, h.to, pattern)
		})
		if len(patterns) > 0 {
			isRouted, most = true, max(most, c.audienceOfClass(c.reroutingOf(h), class{hosts: patterns, isExact: true}, needsHTTPS))
		}
	}
	if !isRouted || c.before.hasOpaqueUser(backend) {
		return somebody
	}
	return most
}
