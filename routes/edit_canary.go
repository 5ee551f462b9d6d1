package routes

import (
	"cmp"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"
)

// Canary sends percent of the traffic of stable to canary, in every rule and default that
// forwards to stable, alone or with canary. It can be repeated to move the share.
// Another backend of weight 0, as an earlier release leaves, is taken out of those rules.
func (b *Builder) Canary(stable, canary string, percent uint32) *Builder {
	b = cmp.Or(b, &Builder{})
	m := b.urlMap()
	all := []destination{{&m.DefaultService, &m.DefaultRouteAction}}
	for _, pm := range m.PathMatchers {
		all = append(all, destinationsOf(pm)...)
	}
	return b.split(all, stable, canary, percent)
}

// CanaryHost is like [Builder.Canary], for the requests to one listed host.
// If the host shares a path matcher, it gets its own copy.
func (b *Builder) CanaryHost(host, stable, canary string, percent uint32) *Builder {
	b = cmp.Or(b, &Builder{})
	pm := b.ownMatcher(host)
	if pm == nil {
		return b.fail("it does not list host %q", host)
	}
	return b.split(destinationsOf(pm), stable, canary, percent)
}

// A destination is the fields in which a rule or a default names its backends.
type destination struct {
	service **string
	action  **computepb.HttpRouteAction
}

func destinationsOf(pm *computepb.PathMatcher) []destination {
	all := []destination{{&pm.DefaultService, &pm.DefaultRouteAction}}
	for _, rule := range pm.PathRules {
		all = append(all, destination{&rule.Service, &rule.RouteAction})
	}
	for _, rule := range pm.RouteRules {
		all = append(all, destination{&rule.Service, &rule.RouteAction})
	}
	return all
}

func (b *Builder) split(destinations []destination, stable, canary string, percent uint32) *Builder {
	if percent > 100 {
		return b.fail("a canary cannot take %d%%", percent)
	}
	ids := identify(b.urlMap(), &computepb.UrlMap{Tests: []*computepb.UrlMapTest{{Service: &stable}, {Service: &canary}}})
	if stable == "" || canary == "" || ids[stable] == ids[canary] {
		return b.fail("%q and %q are not two backends", stable, canary)
	}
	found := false
	for _, d := range destinations {
		found = d.shift([]Target{{stable, 100 - percent}, {canary, percent}}, ids) || found
	}
	if !found {
		return b.fail("no rule forwards to %q, alone or with %q", stable, canary)
	}
	return b
}

// shift gives d the shares, if it has the first of their backends and no third that takes traffic.
func (d destination) shift(shares []Target, ids identities) bool {
	current := (*d.action).GetWeightedBackendServices()
	if service := *d.service; service != nil && *service != "" {
		current = []*computepb.WeightedBackendService{{BackendService: service, Weight: new(uint32(1))}}
	}
	next := make([]*computepb.WeightedBackendService, len(shares))
	for _, w := range current {
		if i := slices.IndexFunc(shares, func(t Target) bool { return ids[t.Backend] == ids[w.GetBackendService()] }); i >= 0 {
			next[i] = w
		} else if w.GetWeight() > 0 {
			return false
		}
	}
	if next[0] == nil {
		return false
	}
	for i, share := range shares {
		next[i] = cmp.Or(next[i], &computepb.WeightedBackendService{BackendService: new(share.Backend)})
		next[i].Weight = new(share.Weight)
	}
	*d.service, *d.action = nil, cmp.Or(*d.action, &computepb.HttpRouteAction{})
	(*d.action).WeightedBackendServices = next
	return true
}
