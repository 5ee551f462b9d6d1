package promise

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

// anyHost stands for the hosts that nothing lists.
const anyHost = "*"

// verifier finds the names that the plan may affect, and holds what their checks share.
type verifier struct {
	*world
	*dns
	start, end    *partialState
	listeners     map[string][]*listener
	addresses     []string // the keys of listeners, sorted
	entries       map[entryKey][]*history
	certified     map[string]bool // the names on the listeners' certificates and entries
	hosts         map[string]bool // the host patterns of their URL maps
	awaitedNames  map[int]map[string]bool
	endRoutes     map[endRouteKey]*route
	hostsWithPort map[string]bool // those that have a port, with it
	redirects     map[*listener]redirectKinds
	targets       map[lookup]*servedName // see redirectTarget
	isDNSChanged  bool
	hasPrivate    bool // some certificate is from a private authority
	routing
}

type endRouteKey struct {
	*listener
	moment
}

func (w *world) newVerifier(listeners map[string][]*listener, d *dns) *verifier {
	v := &verifier{
		world: w, dns: d, isDNSChanged: w.changesDNS(), hasPrivate: w.hasPrivateCertificates(), start: w.stateAt(atStart), end: w.stateAt(atEnd),
		listeners: listeners, addresses: slices.Sorted(maps.Keys(listeners)), entries: w.indexEntries(),
		certified: map[string]bool{}, hosts: map[string]bool{anyHost: true}, hostsWithPort: map[string]bool{},
		awaitedNames: map[int]map[string]bool{}, endRoutes: map[endRouteKey]*route{},
		redirects: map[*listener]redirectKinds{}, targets: map[lookup]*servedName{}, routing: w.newRouting(),
	}
	v.collectNames()
	return v
}

// checkNames checks the first three guarantees.
func (w *world) checkNames() error {
	if !w.mayServeAtStart() {
		return nil
	}
	listeners := w.touchedListeners()
	if len(listeners) == 0 && !w.changesDNS() {
		return nil
	}
	d, err := w.readZones()
	if err != nil {
		return err
	}
	var judged map[lookup]bool
	if w.changesDNS() {
		if judged, err = w.checkRecordChanges(d, listeners); err != nil {
			return err
		}
	}
	if len(listeners) == 0 {
		return nil
	}
	v := w.newVerifier(listeners, d)
	for _, name := range v.affectedNames() {
		for _, c := range d.clientsOf(name) {
			if err := v.newServedName(name, c).check(judged[lookup{name, c}]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *world) changesDNS() bool {
	return len(w.edits) > 0 || slices.ContainsFunc(w.touched, func(h *history) bool { return h.ref.Kind == refs.ManagedZones })
}

// mayServeAtStart reports whether any name can be served at the start, here or elsewhere.
func (w *world) mayServeAtStart() bool {
	if len(w.liveByKind()[refs.ForwardingRules]) > 0 {
		return true
	}
	hasAddresses := func(set body.Object) bool { return givesAddresses(set["type"]) }
	for collection, sets := range w.Collections {
		if collection.Kind == refs.RecordSets && slices.ContainsFunc(sets, hasAddresses) {
			return true
		}
	}
	return false
}

// routeOf returns the one route of a listener at the start or at the end, or nil.
func (v *verifier) routeOf(s *partialState, l *listener) *route {
	key := endRouteKey{l, s.moment}
	found, known := v.endRoutes[key]
	if !known {
		_ = v.eachRoute(s, l, func(r route) error { found = &r; return nil })
		v.endRoutes[key] = found
	}
	return found
}

// collectNames walks every version of everything behind the listeners.
func (v *verifier) collectNames() {
	seen := map[*history]bool{}
	var walk func(h *history)
	walk = func(h *history) {
		if seen[h] {
			return
		}
		seen[h] = true
		for version := range h.versions {
			v.noteNames(h, version)
			if h.ref.Kind != refs.URLMaps {
				for _, l := range v.links(h, version) {
					walk(l.to)
				}
			}
		}
	}
	for _, listeners := range v.listeners {
		for _, l := range listeners {
			for _, rule := range l.rules.candidates {
				walk(rule)
			}
		}
	}
	attached := map[entryKey]bool{}
	for h := range seen {
		if h.ref.Kind == refs.CertificateMaps {
			attached[entryKey{project: h.ref.Project, certificateMap: h.ref.Name}] = true
		}
	}
	for key := range v.entries {
		if key.hostname != "" && attached[entryKey{project: key.project, certificateMap: key.certificateMap}] {
			v.certified[key.hostname] = true
		}
	}
	for primary := range attached {
		for _, entry := range v.entries[primary] {
			walk(entry)
		}
	}
}

func (v *verifier) noteNames(h *history, version int) {
	switch h.ref.Kind {
	case refs.SSLCertificates, refs.Certificates:
		for _, name := range v.certificate(h, version).names {
			v.certified[name] = true
		}
	case refs.URLMaps:
		for _, rule := range body.Elements[body.Object](h.versions[version].object, "hostRules") {
			for _, pattern := range body.Elements[string](rule, "hosts") {
				host, _, hasPort := strings.Cut(hostname.Fold(pattern), ":")
				if !strings.HasSuffix(host, ".invalid") {
					v.hosts[host] = true
				}
				if hasPort {
					v.hostsWithPort[hostname.Fold(pattern)] = true
				}
			}
		}
	}
}

// affectedNames returns, sorted, the names whose service may depend on a step.
func (v *verifier) affectedNames() []string {
	touched, everything := v.touchedNames()
	mayChangeTargets := len(touched) > 0 || v.isDNSChanged
	everything = everything || mayChangeTargets && v.rewritesRedirects() || !v.routesEveryHost()
	return v.namesWhere(func(name string) bool {
		return everything || touched[name] || touched[wildcardOver(name)] || v.recordsMayChange(name)
	})
}

// namesWhere returns, sorted, the known names that pass a test.
func (v *verifier) namesWhere(test func(name string) bool) []string {
	affected := map[string]bool{}
	consider := func(name string) {
		if strings.HasPrefix(name, "_") { // a challenge or a service record, which no client asks for
			return
		}
		if !affected[name] && test(name) {
			affected[name] = true
		}
	}
	for name := range v.certified {
		consider(name)
	}
	for name := range v.hosts {
		consider(name)
	}
	for _, zones := range v.zones {
		for _, z := range zones {
			for owner := range z.live {
				if !v.certified[owner] {
					consider(owner)
				}
			}
			for owner := range z.edited {
				for ; len(owner) >= len(z.apex) && owner != ""; owner = hostname.Parent(owner) {
					consider(owner)
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(affected))
}

// touchedNames returns the names of the certificates and entries that the plan touches,
// and whether it touches something that every name depends on.
func (v *verifier) touchedNames() (names map[string]bool, everything bool) {
	names = map[string]bool{}
	for _, h := range v.touched {
		for version := range h.versions {
			switch h.ref.Kind {
			case refs.ForwardingRules, refs.TargetHTTPProxies, refs.TargetHTTPSProxies, refs.CertificateMaps:
				return nil, true
			case refs.CertificateMapEntries:
				if h.exists(version) {
					names[entryKeyOf(h, version).hostname] = true
				}
			case refs.SSLCertificates, refs.Certificates:
				for _, name := range v.certificate(h, version).names {
					names[name] = true
				}
			}
		}
	}
	const primary = ""
	return names, names[primary] || len(v.moves) > 0
}

// routesEveryHost reports whether the second and third guarantees hold for every host,
// served or not. It saves asking name by name, and needs rules and proxies to be untouched.
func (v *verifier) routesEveryHost() bool {
	for _, listeners := range v.listeners {
		for _, l := range listeners {
			before, after := v.routeOf(v.start, l), v.routeOf(v.end, l)
			for pattern := range v.hosts {
				for _, host := range v.hostHeaders(pattern, l.port) {
					if after != nil && !v.alwaysRoutes(l, before, after, host) {
						return false
					}
				}
			}
		}
	}
	return true
}

// hostHeaders returns what the clients of a name send to a port, as far as a host rule tells it apart.
func (v *verifier) hostHeaders(name, port string) []string {
	host := exampleHost(name)
	if len(v.hostsWithPort) > 0 && (v.hostsWithPort[name+":"+port] || v.hostsWithPort[wildcardOver(name)+":"+port]) {
		return []string{host, host + ":" + port}
	}
	return []string{host}
}

// recordsMayChange reports whether a change of records or zones may change where a name leads.
func (v *verifier) recordsMayChange(name string) bool {
	mayChange := func(c client) bool {
		return slices.ContainsFunc(v.zonesFor(c, name), func(z *zone) bool { return !z.isFixed(name) })
	}
	return v.isDNSChanged && slices.ContainsFunc(v.clientsOf(name), mayChange)
}
