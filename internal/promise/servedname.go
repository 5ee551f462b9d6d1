package promise

import (
	"cmp"
	"errors"
	"slices"
)

// servedName is one name, as the clients of one zone see it.
type servedName struct {
	*verifier
	name        string // may be a wildcard
	host        string // what a client asks for
	isCertified bool   // a certificate or an entry has exactly this name
	zone        *zone  // nil outside the observed zones

	outside       []outsideRecord // see resolveOutside
	before, after reachability
}

// reachability is how a name is served at the start or at the end.
type reachability struct {
	addresses []string
	routes    []*route // those that work
}

var errUnserved = errors.New("not served")

// routesAt returns the routes on which an address serves the name at the start or at the end.
// Where there is TLS, plain HTTP counts only beside a certificate that serves.
func (n *servedName) routesAt(s *partialState, address string) []*route {
	var routes []*route
	hasTLS := false
	for _, l := range n.listeners[address] {
		r := n.routeOf(s, l)
		if r == nil {
			continue
		}
		hasTLS = hasTLS || r.isSecure()
		h := handshake{verifier: n.verifier, state: s, host: n.host, fail: func(string, *history) error { return errUnserved }}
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

func (n *servedName) reachabilityAt(s *partialState) reachability {
	var found reachability
	_ = n.resolve(s, func(address string) error {
		if address != noAddress && !slices.Contains(found.addresses, address) {
			found.addresses = append(found.addresses, address)
			found.routes = append(found.routes, n.routesAt(s, address)...)
		}
		return nil
	})
	return found
}

func (s reachability) hasTLS() bool { return slices.ContainsFunc(s.routes, (*route).isSecure) }

func (s reachability) isIn(subjects map[string]bool) bool {
	return slices.ContainsFunc(s.routes, func(r *route) bool { return r.isIn(subjects) })
}

// on returns the route at an address and port, or nil.
func (s reachability) on(address, port string) *route {
	for _, r := range s.routes {
		if r.port == port && (r.address == address || address == noAddress) {
			return r
		}
	}
	return nil
}

// like returns the route at an address and port or, failing that, any on the port.
func (s reachability) like(address, port string) *route {
	return cmp.Or(s.on(address, port), s.on(noAddress, port))
}

func (n *servedName) isForeign(address string) bool { return n.listeners[address] == nil }

func (n *servedName) check() error {
	n.before = n.reachabilityAt(n.start)
	takenOver := slices.ContainsFunc(n.before.addresses, n.isForeign)
	hasNothingToLose := len(n.before.routes) == 0 && !takenOver
	if hasNothingToLose || n.isNamedIn(n.Drops) {
		return nil
	}
	n.after = n.reachabilityAt(n.end)
	if n.isDropped() {
		if n.Drops[wildcardOver(n.name)] {
			return nil // a certificate lists it, but it was served as one of the wildcard's names
		}
		return &Violation{Served, n.name, n.everyStep(), "it is served before the plan but not after, and no hazard says so"}
	}
	for _, r := range n.after.routes {
		isFirstOnPort := r == n.after.on(noAddress, r.port)
		hadClients := takenOver || n.before.on(noAddress, r.port) != nil
		if !isFirstOnPort || !hadClients {
			continue
		}
		s := n.stateAt(anyTime)
		if err := n.resolve(s, func(address string) error { return n.checkAt(s, address, r.port) }); err != nil {
			return err
		}
	}
	return nil
}

// isNamedIn reports whether a hazard has the name as its subject, or the wildcard that alone serves it.
func (n *servedName) isNamedIn(subjects map[string]bool) bool {
	return subjects[n.name] || !n.isCertified && subjects[wildcardOver(n.name)]
}

func (n *servedName) outageAllowed() bool {
	zoneGoes := n.zone != nil && n.DeletedZones[n.zone.name]
	return zoneGoes || n.isNamedIn(n.Outages) || n.before.isIn(n.Outages) || n.after.isIn(n.Outages)
}

// isDropped reports whether the plan ends the name's service without saying so.
func (n *servedName) isDropped() bool {
	switch {
	case !n.before.hasTLS() || n.after.hasTLS() || n.outageAllowed():
		return false
	case len(n.after.routes) > 0: // by plain HTTP alone
		return !n.isNamedIn(n.Weakenings) && !n.before.isIn(n.Weakenings) && !n.after.isIn(n.Weakenings)
	case n.isCertified:
		return true
	default: // a name under a wildcard is not a domain of its own, so its records may leave
		return n.certified[wildcardOver(n.name)] && slices.Equal(n.before.addresses, n.after.addresses)
	}
}

func (w *world) everyStep() []int {
	steps := make([]int, len(w.Steps))
	for i := range steps {
		steps[i] = i
	}
	return steps
}

// checkAt checks the requests that go to one address and port in a state.
func (n *servedName) checkAt(s *partialState, address, port string) error {
	isOld, isNew := slices.Contains(n.before.addresses, address), slices.Contains(n.after.addresses, address)
	servedBefore, servedAfter := n.before.on(address, port) != nil, n.after.on(address, port) != nil
	l := listenerOn(n.listeners[address], port)
	switch {
	case address == noAddress:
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
	t := traffic{verifier: n.verifier, state: s, name: n.name, host: n.host, before: before, after: after}
	t.outageAllowed, t.weakeningAllowed = n.outageAllowed(), n.isNamedIn(n.Weakenings)
	return n.eachRoute(s, l, t.check)
}

func (n *servedName) outage(s *partialState, format string, args ...any) error {
	if n.outageAllowed() {
		return nil
	}
	return s.violation(Served, n.name, format, args...)
}

func (n *servedName) connect(s *partialState, l *listener) error {
	h := handshake{verifier: n.verifier, state: s, host: n.host, wasServed: n.before.on(l.address, l.port) != nil}
	h.fail = func(why string, atFault *history) error {
		return n.outage(s, "it may resolve to %s, where %s %s", l.address, atFault.ref.Short(), why)
	}
	return h.at(l)
}

// checkRedirect checks that a name that had only plain HTTP is not sent to HTTPS before that serves it.
func (n *servedName) checkRedirect(s *partialState, l *listener, before *route) error {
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
