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
	start, end   *partialState
	listeners    map[string][]*listener
	addresses    []string // the keys of listeners, sorted
	zones        map[string][]*zone
	entries      map[entryKey][]*history
	certified    map[string]bool // the names on the listeners' certificates and entries
	hosts        map[string]bool // the host patterns of their URL maps
	awaitedNames map[int]map[string]bool
	endRoutes    map[endRouteKey]*route
	routing
}

type endRouteKey struct {
	*listener
	moment
}

// checkNames checks the first three guarantees.
func (w *world) checkNames() (err error) {
	v := &verifier{
		world: w, start: w.stateAt(atStart), end: w.stateAt(atEnd), listeners: w.touchedListeners(),
		certified: map[string]bool{}, hosts: map[string]bool{anyHost: true},
		awaitedNames: map[int]map[string]bool{}, endRoutes: map[endRouteKey]*route{}, routing: w.newRouting(),
	}
	if len(v.listeners) == 0 || !v.mayServeAtStart() {
		return nil
	}
	if v.zones, err = w.readZones(); err != nil {
		return err
	}
	v.addresses, v.entries = slices.Sorted(maps.Keys(v.listeners)), w.indexEntries()
	v.collectNames()
	for _, name := range v.affectedNames() {
		zones := v.zonesOf(name)
		if len(zones) == 0 {
			zones = []*zone{nil}
		}
		for _, z := range zones {
			n := servedName{verifier: v, name: name, host: exampleHost(name), isCertified: v.certified[name], zone: z}
			if err := n.check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayServeAtStart reports whether any name can be served at the start, here or elsewhere.
func (v *verifier) mayServeAtStart() bool {
	for _, listeners := range v.listeners {
		if slices.ContainsFunc(listeners, func(l *listener) bool { return v.routeOf(v.start, l) != nil }) {
			return true
		}
	}
	hasAddresses := func(set body.Object) bool { return givesAddresses(set["type"]) }
	for collection, sets := range v.Collections {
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
				if pattern, _, _ = strings.Cut(hostname.Fold(pattern), ":"); !strings.HasSuffix(pattern, ".invalid") {
					v.hosts[pattern] = true
				}
			}
		}
	}
}

// affectedNames returns, sorted, the names whose service may depend on a step.
func (v *verifier) affectedNames() []string {
	touched, everything := v.touchedNames()
	everything = everything || !v.routesEveryHost()
	affected := map[string]bool{}
	consider := func(name string) {
		if strings.HasPrefix(name, "_") { // a challenge or a service record, which no client asks for
			return
		}
		isTouched := everything || touched[name] || touched[wildcardOver(name)]
		if isTouched || v.recordsMayChange(name) {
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
				for ; len(owner) >= len(z.apex) && owner != ""; owner = parentName(owner) {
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
				if after != nil && !v.alwaysRoutes(l, before, after, exampleHost(pattern)) {
					return false
				}
			}
		}
	}
	return true
}

// recordsMayChange reports whether a change of records may change where a name leads.
func (v *verifier) recordsMayChange(name string) bool {
	return len(v.edits) > 0 && slices.ContainsFunc(v.zonesOf(name), func(z *zone) bool { return !z.isFixed(name) })
}
