package promise

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

// links returns what a version refers to. An entry refers to its map, and a rule to its address.
func (w *world) links(h *history, i int) []link {
	v := &h.versions[i]
	if v.hasLinks || v.object == nil {
		return v.links
	}
	v.hasLinks = true
	add := func(field string, r refs.Ref) {
		if !r.IsZero() {
			v.links = append(v.links, link{field, w.history(r)})
		}
	}
	kinds.Of(h.ref.Kind).EachReference(v.object, func(reference kinds.Reference, spelling string) {
		add(reference.Path, w.Resolve(h.ref, reference.Kinds[0], spelling))
	})
	add("", h.ref.Container())
	if h.ref.Kind == refs.ForwardingRules {
		add("IPAddress", w.reservation(h.ref, v.object))
	}
	return v.links
}

// linked returns what one field of a version refers to.
func (w *world) linked(h *history, version int, field string) []*history {
	var all []*history
	for _, l := range w.links(h, version) {
		if l.field == field {
			all = append(all, l.to)
		}
	}
	return all
}

// target is like linked for a field with one reference. It returns nil if the field is not set.
func (w *world) target(h *history, version int, field string) *history {
	for _, l := range w.links(h, version) {
		if l.field == field {
			return l.to
		}
	}
	return nil
}

// uses reports whether a version needs target to serve. A URL map's tests need nothing.
func (w *world) uses(h *history, version int, target *history) bool {
	return slices.ContainsFunc(w.links(h, version), func(l link) bool { return l.to == target && l.field != "tests.service" })
}

func (w *world) register(h *history) {
	for i := range h.versions {
		for _, l := range w.links(h, i) {
			// A reference to a wrong kind is left out, so that referrers never form a ring.
			if n := len(l.to.referrers); (n == 0 || l.to.referrers[n-1] != h) && canReferTo(h.ref.Kind, l.to.ref) {
				l.to.referrers = append(l.to.referrers, h)
			}
		}
	}
}

// referrersOf returns the resources that refer to target in any version.
func (w *world) referrersOf(target *history) []*history {
	if isNew := target.isWritten() && !target.exists(0); isNew || w.isIndexed[target.ref.Kind] {
		return target.referrers
	}
	w.isIndexed[target.ref.Kind] = true
	for _, kind := range slices.Sorted(maps.Keys(w.liveByKind())) {
		if w.hasReferrers[kind] || !canReferTo(kind, target.ref) {
			continue
		}
		w.hasReferrers[kind] = true
		for _, h := range w.all(kind) {
			if !h.isTouched() {
				w.register(h)
			}
		}
	}
	return target.referrers
}

func canReferTo(kind refs.Kind, target refs.Ref) bool {
	return kind == refs.ForwardingRules && target.Kind == refs.Addresses ||
		kind == refs.CertificateMapEntries && target.Kind == refs.CertificateMaps ||
		slices.ContainsFunc(kinds.Of(kind).References, func(r kinds.Reference) bool { return slices.Contains(r.Kinds, target.Kind) })
}

func (w *world) liveByKind() map[refs.Kind][]refs.Ref {
	if w.live == nil {
		w.live = map[refs.Kind][]refs.Ref{}
		for r := range w.Resources {
			w.live[r.Kind] = append(w.live[r.Kind], r)
		}
	}
	return w.live
}

// all returns the resources of a kind that exist at any time, in a fixed order.
func (w *world) all(kind refs.Kind) []*history {
	all, listed := w.byKind[kind]
	if listed {
		return all
	}
	for _, r := range w.liveByKind()[kind] {
		all = append(all, w.history(r))
	}
	slices.SortFunc(all, func(a, b *history) int {
		if order := strings.Compare(a.ref.Name, b.ref.Name); order != 0 {
			return order
		}
		return refs.Compare(a.ref, b.ref)
	})
	for _, h := range w.touched {
		if h.ref.Kind == kind && !h.exists(0) {
			all = append(all, h)
		}
	}
	w.byKind[kind] = all
	return all
}

// upstreamOf returns the resources that requests pass just before they need h.
func (w *world) upstreamOf(h *history) []*history {
	switch h.ref.Kind {
	case refs.CertificateMapEntries:
		return []*history{w.history(h.ref.Container())}
	case refs.DNSAuthorizations, refs.Addresses:
		return nil
	case refs.CertificateMaps:
		var proxies []*history
		for _, proxy := range w.all(refs.TargetHTTPSProxies) {
			if w.everUses(proxy, h) {
				proxies = append(proxies, proxy)
			}
		}
		return proxies
	default:
		return w.referrersOf(h)
	}
}

func (w *world) everUses(h, target *history) bool {
	for i := range h.versions {
		if w.uses(h, i, target) {
			return true
		}
	}
	return false
}
