package routing

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// hazardsOf flags the requests that the new routes leave with less protection, or with no backend.
func (p *planner) hazardsOf(moved routes.Difference) (found []hazard.Hazard) {
	if !p.LB.TakesTraffic() {
		return nil
	}
	takesPlainHTTP := len(p.World.UsersOf(p.LB.URLMap, refs.TargetHTTPProxies)) > 0
	for _, change := range moved.Changes {
		found = append(found, p.lostProtection(change.Before.Targets, change.After.Targets, true)...)
		stopsRedirecting := change.Before.RedirectCode != 0 && len(change.After.Targets) > 0
		if takesPlainHTTP && stopsRedirecting && p.upgradedScheme(change.Example) {
			found = append(found, hazard.New(hazard.WeakensSecurity, p.LB.URLMap.Name, "Some plain HTTP requests would be served, and no longer redirected to HTTPS."))
		}
	}
	evenly := func(backend string) routes.Target { return routes.Target{Backend: backend, Weight: 1} }
	for _, undecided := range moved.Undecided {
		found = append(found, p.lostProtection(lists.Map(undecided.Before, evenly), lists.Map(undecided.After, evenly), false)...)
	}
	for _, backend := range p.World.URLMap(p.URLMap).ServingBackends() {
		if !p.LB.Serving[backend] && !p.World.CanServe(backend, p.World.Service(backend)) {
			found = append(found, hazard.New(hazard.Outage, backend.Name,
				"%s would take traffic, and has no group with endpoints and capacity. Give it one first.", backend.Short()))
		}
	}
	return found
}

// upgradedScheme reports whether the live map sends a plain HTTP request to HTTPS.
func (p *planner) upgradedScheme(request routes.Request) bool {
	router, err := routes.Compile(p.URLMapMessage(p.World.Before.URLMap(p.LB.URLMap)), p.LB.Type)
	request.Scheme = "http"
	return err != nil || strings.HasPrefix(router.Match(request).URL, "https:")
}

// lostProtection flags a class of requests of which a larger share would go unguarded.
// Where the shares are not exact, any unguarded backend counts.
func (p *planner) lostProtection(before, after []routes.Target, exact bool) (found []hazard.Hazard) {
	for _, protection := range view.Protections {
		had := guardedShare(protection, before, p.World.Before.Config)
		if had == 0 || exact && guardedShare(protection, after, p.finalConfig) >= had {
			continue
		}
		for _, target := range after {
			if backend := view.ParseLink(target.Backend); !protection.Guards(p.finalConfig(backend)) {
				found = append(found, hazard.New(hazard.WeakensSecurity, backend.Name,
					"Requests that have %s now would go to %s, which has none.", protection.Name, backend.Short()))
			}
		}
	}
	return found
}

func guardedShare(protection *view.Protection, targets []routes.Target, config func(refs.Ref) body.Object) float64 {
	var guarded, all float64
	for _, target := range targets {
		weight := float64(max(target.Weight, 1))
		if all += weight; protection.Guards(config(view.ParseLink(target.Backend))) {
			guarded += weight
		}
	}
	return guarded / max(all, 1)
}

// finalConfig returns a backend without the protection that is taken away last.
func (p *planner) finalConfig(backend refs.Ref) body.Object {
	if i := slices.IndexFunc(p.Weakened, func(d converge.Decision) bool { return d.Ref == backend }); i >= 0 {
		return p.Weakened[i].Want
	}
	return p.World.Config(backend)
}
