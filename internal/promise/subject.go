package promise

import (
	"cmp"
	"errors"
	"slices"
)

// subject is one name, as the clients of one zone see it.
type subject struct {
	*survey
	name      string // may be a wildcard
	host      string // what a client asks for
	isSpelled bool   // a certificate or an entry has exactly this name
	zone      *zone  // nil outside the observed zones

	outside       []outsideRecord // see resolveOutside
	before, after service
}

// service is how a name is served at the start or at the end.
type service struct {
	addresses []string
	routes    []*route // those that work
}

var errUnserved = errors.New("not served")

// routesAt returns the routes on which an address serves the subject at the start or at the end.
// Where there is TLS, plain HTTP counts only beside a certificate that serves.
func (n *subject) routesAt(s *scene, address string) []*route {
	var routes []*route
	hasTLS := false
	for _, l := range n.listeners[address] {
		r := n.routeOf(s, l)
		if r == nil {
			continue
		}
		hasTLS = hasTLS || r.isSecure()
		h := handshake{survey: n.survey, scene: s, host: n.host, fail: func(string, *history) error { return errUnserved }}
		if !r.isSecure() || h.at(l) == nil {
			routes = append(routes, r)
		}
	}
	if hasTLS && !slices.ContainsFunc(routes, (*route).isSecure) {
		return nil
	}
	return routes
}

func (r *route) isSecure() bool { return isSecure(r.proxy) }

func (n *subject) serviceAt(s *scene) service {
	var found service
	_ = n.resolve(s, func(address string) error {
		if address != nowhere && !slices.Contains(found.addresses, address) {
			found.addresses = append(found.addresses, address)
			found.routes = append(found.routes, n.routesAt(s, address)...)
		}
		return nil
	})
	return found
}

func (s service) hasTLS() bool { return slices.ContainsFunc(s.routes, (*route).isSecure) }

func (s service) isIn(subjects map[string]bool) bool {
	return slices.ContainsFunc(s.routes, func(r *route) bool { return r.isIn(subjects) })
}

// on returns the route at an address and port, or nil.
func (s service) on(address, port string) *route {
	for _, r := range s.routes {
		if r.port == port && (r.address == address || address == nowhere) {
			return r
		}
	}
	return nil
}

// like returns the route at an address and port or, failing that, any on the port.
func (s service) like(address, port string) *route {
	return cmp.Or(s.on(address, port), s.on(nowhere, port))
}

func (n *subject) isForeign(address string) bool { return n.listeners[address] == nil }

func (n *subject) check() error {
	n.before = n.serviceAt(n.start)
	takenOver := slices.ContainsFunc(n.before.addresses, n.isForeign)
	if len(n.before.routes) == 0 && !takenOver || n.isNamedIn(n.Drops) {
		return nil
	}
	n.after = n.serviceAt(n.end)
	if n.isDropped() {
		if n.Drops[wildcardOver(n.name)] {
			return nil // a certificate spells it, but it was served as one of the wildcard's names
		}
		return &Violation{Served, n.name, n.everyStep(), "it is served before the plan but not after, and no hazard says so"}
	}
	for _, r := range n.after.routes {
		if r != n.after.on(nowhere, r.port) || !takenOver && n.before.on(nowhere, r.port) == nil {
			continue
		}
		s := n.scene(anyTime)
		if err := n.resolve(s, func(address string) error { return n.checkAt(s, address, r.port) }); err != nil {
			return err
		}
	}
	return nil
}

// isNamedIn reports whether a hazard has the subject as its own, or the wildcard that alone serves it.
func (n *subject) isNamedIn(subjects map[string]bool) bool {
	return subjects[n.name] || !n.isSpelled && subjects[wildcardOver(n.name)]
}

func (n *subject) mayFail() bool {
	return n.isNamedIn(n.Outages) || n.before.isIn(n.Outages) || n.after.isIn(n.Outages) ||
		n.zone != nil && n.DeletedZones[n.zone.name]
}

// isDropped reports whether the plan ends the subject's service without saying so.
func (n *subject) isDropped() bool {
	switch {
	case !n.before.hasTLS() || n.after.hasTLS() || n.mayFail():
		return false
	case len(n.after.routes) > 0: // by plain HTTP alone
		return !n.isNamedIn(n.Weakenings) && !n.before.isIn(n.Weakenings) && !n.after.isIn(n.Weakenings)
	case n.isSpelled:
		return true
	default: // a name under a wildcard is not a domain of its own, so its records may leave
		return n.spelled[wildcardOver(n.name)] && slices.Equal(n.before.addresses, n.after.addresses)
	}
}

func (w *world) everyStep() []int {
	steps := make([]int, len(w.Steps))
	for i := range steps {
		steps[i] = i
	}
	return steps
}

// checkAt checks the requests that go to one address and port in a scene.
func (n *subject) checkAt(s *scene, address, port string) error {
	isOld, isNew := slices.Contains(n.before.addresses, address), slices.Contains(n.after.addresses, address)
	servedBefore, servedAfter := n.before.on(address, port) != nil, n.after.on(address, port) != nil
	l := listenerOn(n.listeners[address], port)
	switch {
	case address == nowhere:
		return n.outage(s, "it may not resolve")
	case isOld && !servedBefore, isNew && !isOld && !servedAfter:
		return nil // someone else's, or broken with or without the plan
	case isNew && !servedAfter && len(n.routesAt(n.end, address)) > 0:
		return nil // this frontend gives up the port
	case l == nil:
		return n.outage(s, "it may resolve to %s, where nothing listens on port %s", address, port)
	}
	if err := n.connect(s, l); err != nil {
		return err
	}
	before, after := n.before.like(address, port), n.after.like(address, port)
	if err := n.checkRedirect(s, l, before); err != nil || n.alwaysRoutes(l, before, after, n.host) {
		return err
	}
	t := traffic{survey: n.survey, scene: s, name: n.name, host: n.host, before: before, after: after}
	t.mayFail, t.mayWeaken = n.mayFail(), n.isNamedIn(n.Weakenings)
	return n.eachRoute(s, l, t.check)
}

func (n *subject) outage(s *scene, format string, args ...any) error {
	if n.mayFail() {
		return nil
	}
	return s.violation(Served, n.name, format, args...)
}

func (n *subject) connect(s *scene, l *listener) error {
	h := handshake{survey: n.survey, scene: s, host: n.host, wasServed: n.before.on(l.address, l.port) != nil}
	h.fail = func(why string, culprit *history) error {
		return n.outage(s, "it may resolve to %s, where %s %s", l.address, culprit.ref.Short(), why)
	}
	return h.at(l)
}

// checkRedirect checks that a name that had only plain HTTP is not sent to HTTPS before that serves it.
func (n *subject) checkRedirect(s *scene, l *listener, before *route) error {
	secure := n.after.on(l.address, "443")
	if before == nil || n.before.hasTLS() || secure == nil || n.redirectsToTLS(*before, n.host) {
		return nil
	}
	return n.eachRoute(s, l, func(r route) error {
		if !n.redirectsToTLS(r, n.host) {
			return nil
		}
		return n.connect(s, secure.listener)
	})
}
