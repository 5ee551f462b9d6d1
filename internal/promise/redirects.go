package promise

import (
	"cmp"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

// A redirect sends clients to another host, port or scheme. One that changes only the path is not among them.
type redirect struct {
	host    string // "" for the request's own; may have a port
	toHTTPS bool
}

// redirectsIn returns the redirects of a URL map's path matchers.
func redirectsIn(matchers ...*computepb.PathMatcher) []redirect {
	var all []redirect
	add := func(action *computepb.HttpRedirectAction) {
		r := redirect{hostname.Fold(action.GetHostRedirect()), action.GetHttpsRedirect()}
		if r != (redirect{}) && !strings.HasSuffix(r.host, ".invalid") {
			all = append(all, r)
		}
	}
	for _, matcher := range matchers {
		add(matcher.GetDefaultUrlRedirect())
		for _, rule := range matcher.GetPathRules() {
			add(rule.GetUrlRedirect())
		}
		for _, rule := range matcher.GetRouteRules() {
			add(rule.GetUrlRedirect())
		}
	}
	return all
}

// redirectKinds says which redirects a URL map has in any version, for any host.
type redirectKinds struct{ toOwnHost, toOtherHost bool }

func (v *verifier) redirectKindsOf(urlMaps ...*history) (found redirectKinds) {
	for _, h := range urlMaps {
		for version := range h.versions {
			m := v.routerOf(mapVersion{h, version}).source
			defaults := &computepb.PathMatcher{DefaultUrlRedirect: m.GetDefaultUrlRedirect()}
			for _, r := range append(redirectsIn(m.GetPathMatchers()...), redirectsIn(defaults)...) {
				found.toOwnHost, found.toOtherHost = found.toOwnHost || r.host == "", found.toOtherHost || r.host != ""
			}
		}
	}
	return found
}

// rewritesRedirects reports whether the plan writes a URL map that redirects to another host.
func (v *verifier) rewritesRedirects() bool {
	return slices.ContainsFunc(v.touched, func(h *history) bool {
		return h.ref.Kind == refs.URLMaps && v.redirectKindsOf(h).toOtherHost
	})
}

// destination returns where a client of r goes next. It reports false if that is not known.
func (d redirect) destination(r route, host string) (string, string, bool) {
	defaultPort := "80"
	if d.toHTTPS || r.isSecure() {
		defaultPort = "443"
	}
	if d.host == "" {
		// From any other port, Google does not say whether the Location keeps it.
		return host, defaultPort, r.port == "80"
	}
	host, port, _ := strings.Cut(d.host, ":")
	return host, cmp.Or(port, defaultPort), true
}

// checkRedirects checks that each redirect that the name's clients may get on l leads to something
// that serves. So a redirect starts only once its target is served, and a port stays open until
// no redirect leads to it. before and after are the name's routes on that port.
func (n *servedName) checkRedirects(s *partialState, l *listener, before, after *route) error {
	kinds, known := n.redirects[l]
	if !known {
		kinds = n.redirectKindsOf(n.urlMapsOf(l)...)
		n.redirects[l] = kinds
	}
	mayUpgrade := kinds.toOwnHost && l.port == "80" && !n.isCheckedOn(l.address, "443")
	if !mayUpgrade && !kinds.toOtherHost {
		return nil
	}
	has := func(r *route, d redirect) bool {
		table := n.tableOf(r, n.host)
		return table != nil && slices.Contains(table.redirects, d)
	}
	return n.eachRoute(s, l, func(r route) error {
		table := n.tableOf(&r, n.host)
		for i := 0; table != nil && i < len(table.redirects); i++ {
			d := table.redirects[i]
			host, port, isKnown := d.destination(r, n.host)
			if !isKnown {
				continue
			}
			hop := redirectHop{from: n, route: r, host: host, port: port, atStart: has(before, d), atEnd: has(after, d)}
			if err := hop.check(s); err != nil {
				return err
			}
		}
		return nil
	})
}

// isCheckedOn reports whether the name's own check covers an address and port.
func (n *servedName) isCheckedOn(address, port string) bool {
	if slices.Contains(n.before.addresses, address) {
		return n.before.on(address, port) != nil && n.after.on(noAddress, port) != nil
	}
	return n.after.on(address, port) != nil && n.hadClientsOn(port)
}

// A redirectHop is a client that follows a redirect.
type redirectHop struct {
	from           *servedName
	route          route
	host, port     string
	atStart, atEnd bool // it is redirected like this before the plan, and after it
}

func (h redirectHop) check(s *partialState) error {
	if h.host == h.from.host {
		return h.checkAt(s, h.from, h.route.address)
	}
	target := h.from.redirectTarget(h.host)
	isOurs := len(target.before.routes)+len(target.after.routes) > 0
	if !isOurs || target.outageAllowed() || target.isNamedIn(target.Drops) {
		return nil
	}
	return target.resolve(s, anyFamily, func(address string) error { return h.checkAt(s, target, address) })
}

func (h redirectHop) checkAt(s *partialState, target *servedName, address string) error {
	// A redirect that leads nowhere before the plan, or after it, is no fault of the order.
	hadNoRecord := len(target.before.addresses) == 0 && len(target.zonesFor(target.client, target.host)) > 0
	if h.atStart && (hadNoRecord || target.before.failsAt(address, h.port)) || h.atEnd && target.after.failsAt(address, h.port) {
		return nil
	}
	if target.isDeadEnd(address, h.port) {
		return nil
	}
	fail := func(why string) error {
		if h.route.isIn(target.Outages) {
			return nil
		}
		return h.from.outage(s, "it may redirect to %s on port %s, %s", describeHost(target.name), h.port, why)
	}
	l := listenerOn(target.listeners[address], h.port)
	switch {
	case address == noAddress:
		return fail("which may not resolve")
	case target.isForeign(address):
		return nil
	case l == nil:
		return fail("where nothing listens")
	}
	return target.connect(s, l, func(why string) error { return fail("where " + why) })
}

// failsAt reports whether clients come to an address, or find none, and are not served on a port.
func (s reachability) failsAt(address, port string) bool {
	if address == noAddress {
		return len(s.addresses) == 0
	}
	return slices.Contains(s.addresses, address) && s.on(address, port) == nil
}

// redirectTarget returns a host as the name's clients see it.
func (n *servedName) redirectTarget(host string) *servedName {
	key := lookup{host, n.client}
	target := n.targets[key]
	if target == nil {
		target = n.newServedName(host, n.client)
		target.isRedirectTarget = true
		target.before, target.after = target.reachabilityAt(n.start), target.reachabilityAt(n.end)
		n.targets[key] = target
	}
	return target
}
