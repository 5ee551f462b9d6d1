package world

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Targets returns what the resource r, with the content o, refers to or lives under.
func (w *World) Targets(r refs.Ref, o body.Object) []refs.Ref {
	if o == nil {
		return nil
	}
	var targets []refs.Ref
	kinds.Of(r.Kind).EachReference(o, func(reference kinds.Reference, spelling string) {
		if target := w.Live.Resolve(r, reference.Kinds[0], spelling); !target.IsZero() {
			targets = append(targets, target)
		}
	})
	if r.Parent != "" {
		targets = append(targets, r.Container())
	}
	if r.Kind == refs.ForwardingRules {
		if address := w.AddressOf(r, o); !address.IsZero() {
			targets = append(targets, address)
		}
	}
	// Most resources have one or two, which need no set to tell them apart.
	if len(targets) > 2 || len(targets) == 2 && targets[0] == targets[1] {
		return lists.Distinct(targets)
	}
	return targets
}

// TargetsOf returns what a resource refers to, as planned so far.
func (w *World) TargetsOf(r refs.Ref) []refs.Ref { return w.Targets(r, w.Raw(r)) }

// UsersOf returns the resources that refer to r as planned so far, sorted.
// If kinds are given, it returns only those of these kinds.
func (w *World) UsersOf(r refs.Ref, only ...refs.Kind) []refs.Ref {
	users := lists.Filter(w.referrers[r], func(user refs.Ref) bool { return len(only) == 0 || slices.Contains(only, user.Kind) })
	slices.SortFunc(users, refs.Compare)
	return users
}

// IsUsed reports whether anything that still exists refers to r.
func (w *World) IsUsed(r refs.Ref) bool { return slices.ContainsFunc(w.referrers[r], w.Exists) }

// Reachable returns the roots and all that requests can reach from them, as planned so far.
func (w *World) Reachable(roots ...refs.Ref) map[refs.Ref]bool {
	reached := map[refs.Ref]bool{}
	var reach func(refs.Ref)
	reach = func(r refs.Ref) {
		if r.IsZero() || reached[r] {
			return
		}
		reached[r] = true
		o := w.Raw(r)
		if r.Kind == refs.URLMaps {
			o = view.URLMap(o).WithoutWarmUp()
		}
		for _, target := range w.Targets(r, o) {
			reach(target)
		}
	}
	for _, root := range roots {
		reach(root)
	}
	return reached
}

// RulesOf returns the forwarding rules that lead to the proxies, as planned so far.
func (w *World) RulesOf(proxies ...refs.Ref) (rules []refs.Ref) {
	for _, proxy := range proxies {
		rules = append(rules, w.UsersOf(proxy, refs.ForwardingRules)...)
	}
	return rules
}

// HasRules reports whether a forwarding rule leads to a proxy, as planned so far.
func (w *World) HasRules(proxy refs.Ref) bool { return len(w.RulesOf(proxy)) > 0 }

// TakesTraffic reports whether a forwarding rule leads to a URL map, as planned so far.
func (w *World) TakesTraffic(urlMap refs.Ref) bool {
	return slices.ContainsFunc(w.UsersOf(urlMap), w.HasRules)
}
