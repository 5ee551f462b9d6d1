package converge

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// A spec may name a backend or a health check that another spec made, and has since replaced under a derived name.

var lentKinds = []refs.Kind{refs.BackendServices, refs.BackendBuckets, refs.HealthChecks}

// referent is like [Draft.Physical], and also knows other specs' replacements. One of those stands in
// for an original that is gone. A spec with hosts moves to it at once, so that the original can go.
func (d *Draft) referent(logical refs.Ref) refs.Ref {
	w, named := d.World, d.Physical(logical)
	if _, isDefined := d.physical[logical]; isDefined || !slices.Contains(lentKinds, logical.Kind) || !named.IsZero() && d.Spec.Hosts == nil {
		return named
	}
	if d.lent == nil {
		d.lent = w.OthersReplacements(lentKinds...)
	}
	replacements := d.lent[logical]
	lenders := lists.Distinct(lists.Map(replacements, w.OwnerOf))
	if len(lenders) != 1 || !named.IsZero() && w.OwnerOf(named) != lenders[0] {
		return named
	}
	// The lender's own routes show which one it has come to trust.
	share := view.Share{Owners: lenders, OnlyHosts: w.OwnerOf(d.LB.URLMap) != lenders[0]}
	serving := share.Of(w.Before.URLMap(d.LB.URLMap)).ServingBackends()
	trusted := lists.Filter(append([]refs.Ref{named}, replacements...), func(r refs.Ref) bool { return slices.Contains(serving, r) })
	return cmp.Or(d.LB.Prefer(trusted), d.LB.Prefer(replacements))
}
