// Package world shows the live state as the writes planned so far will leave it.
//
// What was read from the cloud goes in, as a [Live]. Out come typed, read-only views of each
// resource, before the plan and as planned, with who refers to it and whose mark it has.
// On top of those, [Discover] finds the load balancer that a spec is about, a
// [CertificateSource] says which certificate serves a name, and [Zones] say where a name leads.
//
// Only an [Editor] changes a World, and only package converge has one.
package world

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// World is the live state, indexed, with the planned writes laid over it.
// What its methods return must not be changed.
type World struct {
	// Views show each resource's configuration as planned so far, and Before shows it as observed.
	Views
	Before Views

	Live           *Live
	Project, Owner string   // of the spec
	formerly       []string // its earlier names, whose marks count as its own

	byKind       map[refs.Kind][]refs.Ref // live resources, sorted
	byName       map[refs.Kind]map[string][]refs.Ref
	byIP         map[netip.Addr][]refs.Ref // reserved addresses
	replacements map[refs.Ref][]refs.Ref   // the spec's live ones, by logical name
	referrers    map[refs.Ref][]refs.Ref

	observedReferrers map[refs.Ref][]refs.Ref // of those whose referrers a planned write has changed

	configs   map[refs.Ref]body.Object // as observed, made when first asked for
	planned   map[refs.Ref]body.Object // nil once deleted
	deleted   map[refs.Ref]body.Object // what the plan deletes, as it last was
	endpoints map[refs.Ref][]view.Endpoint

	certificates   map[refs.Ref]*certset.Certificate
	authorizations map[*certset.Certificate][]refs.Ref
	firstIssued    map[refs.Ref]Age
	ruleTargets    map[refs.Ref]refs.Kind // as observed
}

// Views give a resource's configuration: its writable fields, with references and
// addresses in one spelling. It is nil for a resource that does not exist.
type Views struct{ Config func(refs.Ref) body.Object }

// Address views an address.
func (v Views) Address(r refs.Ref) view.Address { return v.Config(r) }

// Rule views a forwarding rule.
func (v Views) Rule(r refs.Ref) view.Rule { return v.Config(r) }

// Proxy views an HTTP or HTTPS proxy.
func (v Views) Proxy(r refs.Ref) view.Proxy { return v.Config(r) }

// URLMap views a URL map.
func (v Views) URLMap(r refs.Ref) view.URLMap { return v.Config(r) }

// URLMapOf views a proxy's URL map.
func (v Views) URLMapOf(proxy refs.Ref) view.URLMap { return v.URLMap(v.Proxy(proxy).URLMap()) }

// Service views a backend service or a backend bucket.
func (v Views) Service(r refs.Ref) view.Service { return v.Config(r) }

// New indexes the live state for the spec of that project and name, and with any former names.
func New(live *Live, project, owner string, formerly ...string) *Editor {
	w := &World{
		Live: live, Project: project, Owner: owner, formerly: formerly,
		byKind: map[refs.Kind][]refs.Ref{}, byName: map[refs.Kind]map[string][]refs.Ref{}, byIP: map[netip.Addr][]refs.Ref{},
		replacements: map[refs.Ref][]refs.Ref{}, referrers: make(map[refs.Ref][]refs.Ref, len(live.Resources)),
		configs: map[refs.Ref]body.Object{}, planned: map[refs.Ref]body.Object{}, deleted: map[refs.Ref]body.Object{},
		endpoints:         map[refs.Ref][]view.Endpoint{},
		observedReferrers: map[refs.Ref][]refs.Ref{}, authorizations: map[*certset.Certificate][]refs.Ref{},
		firstIssued: map[refs.Ref]Age{}, ruleTargets: map[refs.Ref]refs.Kind{},
	}
	w.Views, w.Before = Views{w.plannedConfig}, Views{w.observedConfig}
	for r := range live.Resources {
		w.byKind[r.Kind] = append(w.byKind[r.Kind], r)
	}
	for _, list := range w.byKind {
		slices.SortFunc(list, refs.Compare)
	}
	for _, r := range w.byKind[refs.Addresses] {
		ip := view.Address(live.Resources[r]).IP()
		w.byIP[ip] = append(w.byIP[ip], r)
	}
	for _, list := range w.byKind {
		for _, r := range list {
			w.index(r, live.Resources[r])
		}
	}
	return &Editor{w}
}

func (w *World) index(r refs.Ref, o view.Resource) {
	if mark := w.markOf(o); mark.Owner == w.Owner && mark.Logical != "" {
		w.replacements[r.Named(mark.Logical)] = append(w.replacements[r.Named(mark.Logical)], r)
	}
	for _, target := range w.Targets(r, o) {
		w.referrers[target] = append(w.referrers[target], r)
	}
	if r.Kind.Service() != refs.Compute {
		return
	}
	// Only the server knows of referrers in other projects, and of kinds that are not read.
	for _, spelling := range o.ComputeUsers() {
		user := w.Live.Resolve(r, refs.URLMaps, spelling)
		if !user.IsZero() && (user.Project != r.Project || len(kinds.Of(user.Kind).References) == 0) {
			w.referrers[r] = append(w.referrers[r], user)
		}
	}
}

// AsObserved returns the world with none of the planned writes.
func (w *World) AsObserved() *World {
	observed := *w
	observed.Views, observed.planned, observed.endpoints = w.Before, nil, nil
	observed.referrers, observed.certificates = maps.Clone(w.referrers), maps.Clone(w.certificates)
	maps.Copy(observed.referrers, w.observedReferrers)
	for r := range w.planned {
		delete(observed.certificates, r)
	}
	return &observed
}

// OfKind returns the live resources of a kind, sorted.
func (w *World) OfKind(kind refs.Kind) []refs.Ref { return w.byKind[kind] }

// Raw returns a resource as planned so far, or nil. Until it is written it has its output fields too.
func (w *World) Raw(r refs.Ref) body.Object {
	if o, ok := w.planned[r]; ok {
		return o
	}
	return w.Live.Resources[r]
}

// Exists reports whether a resource exists, as planned so far.
func (w *World) Exists(r refs.Ref) bool { return w.Raw(r) != nil }

// IsLive reports whether a resource existed when the state was read.
func (w *World) IsLive(r refs.Ref) bool { return w.Live.Resources[r] != nil }

func (w *World) plannedConfig(r refs.Ref) body.Object {
	if o, ok := w.planned[r]; ok {
		return o
	}
	return w.observedConfig(r)
}

func (w *World) observedConfig(r refs.Ref) body.Object {
	if w.configs[r] == nil && w.IsLive(r) {
		k := kinds.Of(r.Kind)
		o := k.Writable(w.Live.Resources[r])
		k.RewriteReferences(o, func(reference kinds.Reference, spelling string) string {
			if target := w.Live.Resolve(r, reference.Kinds[0], spelling); !target.IsZero() {
				return view.Spell(r.Kind, target)
			}
			return spelling
		})
		view.Resource(o).NormalizeIPs()
		view.Resource(o).DropWaitingLabel()
		w.configs[r] = o
	}
	return w.configs[r]
}
