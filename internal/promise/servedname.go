package promise

import (
	"errors"
	"slices"
)

// servedName is one name, as one client sees it.
type servedName struct {
	*verifier
	lookup             // its name may be a wildcard
	host        string // what the client asks for
	isCertified bool   // a certificate or an entry has exactly this name

	before, after reachability
	zonesAsked    []*zone                 // those that have answered for it, or for what it is an alias of
	listings      map[*listener][]listing // see listingsAt
	following     []*records              // the aliases that the search is inside
	isAnswerOld   bool                    // the search is following a record set from before the plan
	lastAsked     string                  // the name, or the target of an alias, whose answer the search is following

	// See resolveOutside.
	outside          []outsideRecord
	isGuessed        bool
	trustsOnlyZones  bool // records that were not observed are taken to lead to another provider
	isRedirectTarget bool
}

func (v *verifier) newServedName(name string, c client) *servedName {
	return &servedName{verifier: v, lookup: lookup{name, c}, host: exampleHost(name), isCertified: v.certified[name]}
}

// reachability is how a name is served at the start or at the end.
type reachability struct {
	addresses []string
	routes    []*route // those that work
	dangles   bool     // some clients get no address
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
		h := handshake{servedName: n, state: s, fail: func(string, *history) error { return errUnserved }}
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
	_ = n.resolve(s, anyFamily, func(address string) error {
		found.dangles = found.dangles || address == noAddress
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

// like returns the route on a listener or, failing that, one on its port, in its IP family if possible.
func (s reachability) like(l *listener) *route {
	if r := s.on(l.address, l.port); r != nil {
		return r
	}
	for _, r := range s.routes {
		if r.port == l.port && r.family == l.family {
			return r
		}
	}
	return s.on(noAddress, l.port)
}

func (n *servedName) isForeign(address string) bool { return n.listeners[address] == nil }

// isTakenOver reports whether the name leads to something other than these load balancers at the start.
func (n *servedName) isTakenOver() bool { return slices.ContainsFunc(n.before.addresses, n.isForeign) }

func (n *servedName) hadClientsOn(port string) bool {
	return n.isTakenOver() || n.before.on(noAddress, port) != nil
}

// check checks the name on each port that serves it before and after. isLossJudged says
// that checkRecordChanges has seen where the name goes if it leaves.
func (n *servedName) check(isLossJudged bool) error {
	n.before = n.reachabilityAt(n.start)
	hasNothingToLose := len(n.before.routes) == 0 && !n.isTakenOver()
	if hasNothingToLose || n.isNamedIn(n.Drops) {
		return nil
	}
	n.after = n.reachabilityAt(n.end)
	if n.isDropped() {
		// A certificate may list a name that was served as one of a wildcard's.
		if isLossJudged || n.Drops[wildcardOver(n.name)] {
			return nil
		}
		return n.silentDrop()
	}
	if err := n.checkIssuers(); err != nil {
		return err
	}
	for _, r := range n.after.routes {
		isFirstOnPort := r == n.after.on(noAddress, r.port)
		if !isFirstOnPort || !n.hadClientsOn(r.port) {
			continue
		}
		s := n.stateAt(anyTime)
		if err := n.resolve(s, anyFamily, func(address string) error { return n.checkAt(s, address, r.port) }); err != nil {
			return err
		}
	}
	if len(n.after.routes) == 0 || !n.isDNSChanged {
		return nil
	}
	return n.checkFamilies()
}

func (n *servedName) silentDrop() error {
	return n.violation(Served, n.everyStep(), "it is served now and would not be afterwards, and the plan has no hazard for that")
}

// isNamedIn reports whether a hazard has the name as its subject, or the wildcard that alone serves it.
func (n *servedName) isNamedIn(subjects map[string]bool) bool {
	return subjects[n.name] || !n.isCertified && subjects[wildcardOver(n.name)]
}

func (n *servedName) outageAllowed() bool {
	isDeclared := func(z *zone) bool {
		subject := z.ref.Name
		if z.ref.Project != n.Project && n.Project != "" {
			subject = z.ref.Project + "/" + subject
		}
		return n.DeletedZones[subject] || n.Outages[subject]
	}
	return slices.ContainsFunc(n.zonesAsked, isDeclared) ||
		n.isNamedIn(n.Outages) || n.before.isIn(n.Outages) || n.after.isIn(n.Outages)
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
	l, err := n.reach(s, address, port)
	if l == nil || err != nil {
		return err
	}
	before, after := n.before.like(l), n.after.like(l)
	if err := n.checkRedirects(s, l, before, after); err != nil {
		return err
	}
	for _, host := range n.hostHeaders(n.name, port) {
		if n.alwaysRoutes(l, before, after, host) {
			continue
		}
		t := traffic{verifier: n.verifier, state: s, lookup: n.lookup, host: host, before: before, after: after}
		t.outageAllowed, t.weakeningAllowed = n.outageAllowed(), n.isNamedIn(n.Weakenings)
		if err := n.eachRoute(s, l, t.check); err != nil {
			return err
		}
	}
	return nil
}

// reach checks that a client can connect to an address and port. It returns the listener
// there, or nil if the promise says nothing more about it.
func (n *servedName) reach(s *partialState, address, port string) (*listener, error) {
	isOld, isNew := slices.Contains(n.before.addresses, address), slices.Contains(n.after.addresses, address)
	servedBefore, servedAfter := n.before.on(address, port) != nil, n.after.on(address, port) != nil
	l := listenerOn(n.listeners[address], port)
	switch {
	case n.isDeadEnd(address, port):
		return nil, nil
	case address == noAddress && n.before.dangles && len(n.before.addresses) > 0:
		return nil, nil // a routing policy sends some clients nowhere even before the plan
	case address == noAddress:
		return nil, n.outage(s, "it may not resolve%s", n.hiddenBy())
	case isOld && !servedBefore, isNew && !isOld && !servedAfter:
		return nil, nil // someone else's, or broken with or without the plan
	case isNew && !servedAfter && len(n.routesAt(n.end, address)) > 0:
		return nil, nil // this frontend gives up the port
	case l == nil:
		return nil, n.outage(s, "it may resolve to %s, where nothing listens on port %s", address, port)
	}
	return l, n.connect(s, l, func(why string) error { return n.outage(s, "it may resolve to %s, where %s", l.address, why) })
}

// isDeadEnd reports whether an old answer has led to a port that does not serve the name even at the start.
func (n *servedName) isDeadEnd(address, port string) bool {
	return n.isAnswerOld && reachability{routes: n.routesAt(n.start, address)}.on(address, port) == nil
}

// hiddenBy names the private zone that comes to answer for the name, if there is one.
func (n *servedName) hiddenBy() string {
	if n.client.network == "" || !n.changesZone(n.client, n.host) {
		return ""
	}
	return ", as the private zone " + n.zonesFor(n.client, n.host)[0].ref.Name + " starts or stops answering for it"
}

func (n *servedName) outage(s *partialState, format string, args ...any) error {
	if n.outageAllowed() {
		return nil
	}
	return n.violation(Served, s.done, format, args...)
}

// connect calls fail in each state in which l does not listen, or has no valid certificate for the name.
func (n *servedName) connect(s *partialState, l *listener, fail func(why string) error) error {
	h := handshake{servedName: n, state: s, wasServed: n.isAnswerOld || n.before.on(l.address, l.port) != nil}
	if rule := l.rules.candidates[0]; !h.wasServed && !s.hasWaited(n.Past.left(configDelay, rule.createdAt())) {
		return fail(rule.ref.Short() + " is new, and may not be listening yet")
	}
	h.fail = func(why string, atFault *history) error { return fail(atFault.ref.Short() + " " + why) }
	return h.at(l)
}
