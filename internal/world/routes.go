package world

import (
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// DiffRoutes says which requests move from one URL map to another. stated is after as a message,
// by whose order the rules are named. If the maps cannot be compared, every request is undecided.
func DiffRoutes(before, after view.URLMap, stated *computepb.UrlMap, t routes.Type) (difference routes.Difference) {
	live, err := before.Message()
	if err == nil {
		difference, err = routes.Diff(live, stated, t)
	}
	if err != nil {
		return AllUndecided(before, after, err)
	}
	return difference
}

// AllUndecided is the difference between two URL maps that an error keeps from being compared.
func AllUndecided(before, after view.URLMap, why error) routes.Difference {
	return routes.Difference{Undecided: []routes.Undecided{{
		Class: "every request", Reason: why.Error(),
		Before: lists.Map(before.ServingBackends(), refs.Ref.Link),
		After:  lists.Map(after.ServingBackends(), refs.Ref.Link),
	}}}
}

// BackendsOf returns the backends of a route's targets.
func BackendsOf(targets []routes.Target) []refs.Ref {
	return lists.Map(targets, func(t routes.Target) refs.Ref { return view.ParseLink(t.Backend) })
}

// ShareOf returns the part of a route's requests that goes to some backends.
func ShareOf(targets []routes.Target, backends ...refs.Ref) float64 {
	var theirs, all float64
	for _, target := range targets {
		if all += float64(target.Weight); slices.Contains(backends, view.ParseLink(target.Backend)) {
			theirs += float64(target.Weight)
		}
	}
	return theirs / max(all, 1)
}
