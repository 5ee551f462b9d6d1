package promise

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// A socket is where a forwarding rule listens. An address that is not known yet is
// spelled as the path of the resource that will hold it.
type socket struct{ address, port, protocol, network string }

// A listener is a socket, with the rules that hold it at one time or another.
type listener struct {
	socket
	family   family
	reserved *history // the address resource, or nil
	rules    slot
}

// reservation returns the address resource that a rule uses, or the zero Ref.
func (w *world) reservation(rule refs.Ref, o body.Object) refs.Ref {
	spelling := body.String(o, "IPAddress")
	if r, ok := w.Placeholder(spelling); ok {
		return r
	}
	ip := literal(spelling)
	if ip == "" {
		return w.Resolve(rule, refs.Addresses, spelling)
	}
	for _, address := range w.all(refs.Addresses) {
		reserved := address.versions[0].object
		if literal(body.String(reserved, "address")) == ip && sameIfBothSet(reserved, o, "subnetwork") {
			return address.ref
		}
	}
	return refs.Ref{}
}

func sameIfBothSet(a, b body.Object, field string) bool {
	x, y := lastSegment(body.String(a, field)), lastSegment(body.String(b, field))
	return x == "" || y == "" || x == y
}

func lastSegment(link string) string { return link[strings.LastIndexByte(link, '/')+1:] }

// literal returns the one spelling of an IP address, or "" for anything else.
func literal(spelling string) string {
	spelling, _, _ = strings.Cut(spelling, "/")
	ip, err := netip.ParseAddr(spelling)
	if err != nil {
		return ""
	}
	return ip.String()
}

// addressOf returns the IP address of an address resource or of a rule.
func (w *world) addressOf(h *history) string {
	o := h.versions[h.lastMade()].object
	return cmp.Or(literal(body.String(o, "address")), literal(body.String(o, "IPAddress")), h.ref.String())
}

func (w *world) socket(rule *history, version int) socket {
	o := rule.versions[version].object
	s := socket{address: literal(body.String(o, "IPAddress")), protocol: cmp.Or(body.String(o, "IPProtocol"), "TCP")}
	if s.address == "" {
		s.address = w.addressOf(cmp.Or(w.target(rule, version, "IPAddress"), rule))
	}
	s.port, _, _ = strings.Cut(body.String(o, "portRange"), "-")
	s.port = cmp.Or(s.port, strings.Join(body.Elements[string](o, "ports"), ","))
	s.network = lastSegment(body.String(o, "subnetwork")) // private addresses repeat
	return s
}

// familyOf returns the IP family of a rule, whose address may not be assigned yet.
func (w *world) familyOf(rule *history, version int, address string) family {
	holder := cmp.Or(w.target(rule, version, "IPAddress"), rule)
	if strings.Contains(address, ":") || body.String(holder.versions[holder.lastMade()].object, "ipVersion") == "IPV6" {
		return ipv6
	}
	return ipv4
}

// proxyOf returns the HTTP or HTTPS proxy of a version of a rule, or nil.
func (w *world) proxyOf(rule *history, version int) *history {
	proxy := w.target(rule, version, "target")
	if proxy == nil || !isSecure(proxy) && proxy.ref.Kind != refs.TargetHTTPProxies {
		return nil
	}
	return proxy
}

func isSecure(proxy *history) bool { return proxy.ref.Kind == refs.TargetHTTPSProxies }

// touchedListeners returns the listeners of the load balancers that the plan touches, by address.
// Rules that share an address, a proxy or a URL map are one load balancer.
func (w *world) touchedListeners() map[string][]*listener {
	if len(w.touched) == 0 {
		return nil
	}
	parts := map[any][]*history{}
	for _, rule := range w.all(refs.ForwardingRules) {
		for _, part := range w.partsOf(rule) {
			parts[part] = append(parts[part], rule)
		}
	}
	seen := map[*history]bool{}
	var climb func(h *history)
	climb = func(h *history) {
		if seen[h] {
			return
		}
		seen[h] = true
		next := w.upstreamOf(h)
		if h.ref.Kind == refs.ForwardingRules {
			for _, part := range w.partsOf(h) {
				next = slices.Concat(next, parts[part])
				delete(parts, part)
			}
		}
		for _, holder := range next {
			climb(holder)
		}
	}
	for _, h := range w.touched {
		climb(h)
	}
	listeners := map[string][]*listener{}
	for _, rule := range w.all(refs.ForwardingRules) {
		if seen[rule] {
			w.addListeners(listeners, rule)
		}
	}
	return listeners
}

// allListeners returns the listeners of every load balancer in the state, by address.
func (w *world) allListeners() map[string][]*listener {
	listeners := map[string][]*listener{}
	for _, rule := range w.all(refs.ForwardingRules) {
		w.addListeners(listeners, rule)
	}
	return listeners
}

// partsOf returns the addresses, proxies and URL maps that a rule ever uses.
func (w *world) partsOf(rule *history) []any {
	var parts []any
	for version := range rule.versions {
		proxy := w.proxyOf(rule, version)
		if proxy == nil {
			continue
		}
		parts = append(parts, w.socket(rule, version).address, proxy)
		for i := range proxy.versions {
			if urlMap := w.target(proxy, i, "urlMap"); urlMap != nil {
				parts = append(parts, urlMap)
			}
		}
	}
	return parts
}

func (w *world) addListeners(listeners map[string][]*listener, rule *history) {
	for version := range rule.versions {
		if w.proxyOf(rule, version) == nil {
			continue
		}
		at := w.socket(rule, version)
		l := listenerOn(listeners[at.address], at.port)
		if l == nil {
			l = w.newListener(at)
			l.family, l.reserved = w.familyOf(rule, version, at.address), w.target(rule, version, "IPAddress")
			listeners[at.address] = append(listeners[at.address], l)
		}
		if !slices.Contains(l.rules.candidates, rule) {
			l.rules.candidates = append(l.rules.candidates, rule)
		}
	}
}

func (w *world) newListener(at socket) *listener {
	type claim struct {
		rule    *history
		version int
	}
	known := map[claim]bool{} // every name asks
	holds := func(rule *history, version int) bool {
		held, ok := known[claim{rule, version}]
		if !ok && w.proxyOf(rule, version) != nil {
			s := w.socket(rule, version)
			held = s.address == at.address && s.port == at.port
			known[claim{rule, version}] = held
		}
		return held
	}
	return &listener{socket: at, rules: slot{staleFor: func(*history) lag { return propagating }, holds: holds}}
}

func listenerOn(listeners []*listener, port string) *listener {
	for _, l := range listeners {
		if l.port == port {
			return l
		}
	}
	return nil
}

// A route is one way from a listener to a URL map.
type route struct {
	*listener
	rule, proxy, urlMap      *history // urlMap is nil if the proxy was not read
	proxyVersion, mapVersion int
}

// eachRoute calls then for each way that a request to l can take. It leaves out the
// versions that do not exist, which are the concern of other checks.
func (w *world) eachRoute(s *partialState, l *listener, then func(route) error) error {
	return s.eachInSlot(l.rules, func(rule *history, version int) error {
		r := route{listener: l, rule: rule, proxy: w.proxyOf(rule, version)}
		return s.eachVersion(r.proxy, propagating, func(version int) error {
			r.proxyVersion, r.urlMap, r.mapVersion = version, w.target(r.proxy, version, "urlMap"), 0
			if r.urlMap == nil {
				return then(r)
			}
			return s.eachVersion(r.urlMap, propagating, func(version int) error {
				r.mapVersion = version
				return then(r)
			})
		})
	}, func() error { return nil })
}

// isIn reports whether any resource on the route is named in subjects.
func (r route) isIn(subjects map[string]bool) bool {
	return slices.ContainsFunc([]*history{r.reserved, r.rule, r.proxy, r.urlMap}, func(h *history) bool { return h != nil && subjects[h.ref.Name] })
}
