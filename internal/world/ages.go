package world

import (
	"math"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// ChangedLast returns the age of the last write to any of the resources. A zero Ref is passed over.
func (l *Live) ChangedLast(resources ...refs.Ref) Age {
	age := Age{Known: true, AtLeast: math.MaxInt64}
	for _, r := range resources {
		if !r.IsZero() {
			age = Latest(age, l.Changed(r))
		}
	}
	return age
}

// Unsettled returns what remains of a delay after the last write that the record shows to any of the resources.
func (l *Live) Unsettled(delay time.Duration, resources ...refs.Ref) (left time.Duration) {
	for _, r := range resources {
		left = max(left, l.Changed(r).Shown(delay))
	}
	return left
}

// rounding is what an age can lose because ReadAt, and then the age itself, are cut to whole seconds.
const rounding = 2 * time.Second

// Stamped returns the age of a resource by its creation time alone, with no margin.
func (l *Live) Stamped(r refs.Ref) Age {
	return l.History.ageOf(view.Resource(l.Resources[r]).Created(), -rounding)
}

// FirstIssued is like [Live.Issued] with no margin, and unknown for a leaf that renews an earlier one.
func (w *World) FirstIssued(certificate refs.Ref) Age {
	if w.Live.History.ReadAt.IsZero() { // no age is known, so parsing the leaf would be wasted
		return Age{}
	}
	age, isRemembered := w.firstIssued[certificate]
	if !isRemembered {
		age = w.Live.firstIssued(certificate)
		w.firstIssued[certificate] = age
	}
	return age
}

func (l *Live) firstIssued(certificate refs.Ref) Age {
	o := l.Resources[certificate]
	// No authority renews before half of a leaf's life is over.
	if l.Stamped(certificate).AtLeast > issuance.Expiry(o).Sub(l.History.ReadAt)/2 {
		return Age{}
	}
	return l.History.ageOf(issuance.IssuedBy(view.Certificate(o).Chain()), -issuance.ActivationMargin-rounding)
}

// Rerouted returns the age of the last write that can have changed which backends a load balancer uses.
func (l *Live) Rerouted(lb *LoadBalancer) Age {
	// A classic rule on the Standard tier is in a region whose record is not read.
	rules := lists.Filter(lb.Rules, func(rule refs.Ref) bool { return rule.Region == lb.Region })
	return l.ChangedLast(slices.Concat([]refs.Ref{lb.URLMap}, lb.Proxies, rules)...)
}

// LetGo returns the age of the last write that can have stopped referring to r. The record does
// not say what a write changed, so any write to a kind that can refer to it counts. The deletion
// of a certificate map's entry leaves no record, so a certificate may be of unknown age.
func (w *World) LetGo(lb *LoadBalancer, r refs.Ref) Age {
	if w.MayHaveLeftAnEntry(r) {
		return Age{}
	}
	age := w.Live.ChangedLast()
	for _, kind := range HolderKinds(r.Kind) {
		if kind.Service() == refs.Compute {
			age = Latest(age, w.Live.ChangedAny(lb.Scoped(kind, "")))
		}
	}
	return age
}

// MayHaveLeftAnEntry reports whether r is a certificate that a map could have held.
func (w *World) MayHaveLeftAnEntry(r refs.Ref) bool {
	return r.Kind == refs.Certificates && r.IsGlobal() && len(w.OfKind(refs.CertificateMaps)) > 0
}

// HolderKinds returns the kinds through which requests reach a resource of the given kind.
func HolderKinds(kind refs.Kind) []refs.Kind {
	holders := []refs.Kind{
		refs.ForwardingRules, refs.TargetHTTPSProxies, refs.TargetHTTPProxies, refs.URLMaps, refs.BackendServices, refs.CertificateMapEntries,
	}
	return lists.Filter(holders, func(holder refs.Kind) bool {
		isPassthrough := holder == refs.ForwardingRules && kind == refs.BackendServices
		return !isPassthrough && slices.ContainsFunc(kinds.Of(holder).References, func(to kinds.Reference) bool { return slices.Contains(to.Kinds, kind) })
	})
}
