package exposure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// endpointsOf returns what stands behind a backend. Two groups that lead to one Cloud Run service are the same endpoints.
func (s *side) endpointsOf(backend refs.Ref) []refs.Ref {
	if bucket := s.Service(backend).BucketName(); bucket != "" {
		return []refs.Ref{{Kind: "buckets", Name: bucket}}
	}
	return lists.Map(s.UndrainedGroups(s.Service(backend)), func(group refs.Ref) refs.Ref { return cmp.Or(s.CloudRunServiceOf(group), group) })
}

// compareEndpoints flags endpoints that every request reached only through some guard, and that a backend without it would lead to.
func (c *comparison) compareEndpoints(was, now map[refs.Ref]bool) {
	users := map[refs.Ref][]refs.Ref{}
	for _, backend := range slices.SortedFunc(maps.Keys(was), refs.Compare) {
		for _, endpoints := range c.before.endpointsOf(backend) {
			users[endpoints] = append(users[endpoints], backend)
		}
	}
	for _, backend := range slices.SortedFunc(maps.Keys(now), refs.Compare) {
		for _, endpoints := range c.after.endpointsOf(backend) {
			if slices.Contains(users[endpoints], backend) {
				continue
			}
			if endpoints.Kind == refs.CloudRunServices && len(users[endpoints]) == 0 {
				c.compareCloudRun(backend, endpoints)
			}
			for _, p := range c.guardsOfAll(users[endpoints]) {
				if !c.after.keeps(backend, p) {
					c.flag(lost(backend.Name, p.loss, "%s can be reached only behind %s now, and %s, which has not, would lead there too.", endpoints.Short(), p, backend.Short()),
						backend, c.FinalURLMap)
				}
			}
		}
	}
}

// guardsOfAll returns the guards that each of the backends had.
func (c *comparison) guardsOfAll(backends []refs.Ref) []protection {
	if len(backends) == 0 {
		return nil
	}
	return lists.Filter(c.before.protectionsOf(backends[0]), func(p protection) bool {
		return p.loss.guardsAccess() && !slices.ContainsFunc(backends, func(backend refs.Ref) bool { return !c.before.keeps(backend, p) })
	})
}

// compareCloudRun is for a Cloud Run service that starts to get requests. A wait shows that it is ready, if it can be read.
func (c *comparison) compareCloudRun(backend, service refs.Ref) {
	c.Wanted.Resources = append(c.Wanted.Resources, service)
	live, hasTraffic := c.Before.Live, c.servingBefore()[backend] || c.LB.TakesTraffic()
	missing := fmt.Sprintf("%s would send requests to the Cloud Run service %s, and %s has none of that name.", backend.Short(), service.Name, service.Region)
	switch {
	case slices.Contains(live.Absent, service) && hasTraffic:
		c.flag(hazard.New(hazard.Outage, backend.Name, "%s Correct the name, or deploy it first.", missing), backend, c.FinalURLMap)
	case slices.Contains(live.Absent, service):
		c.Warnings = append(c.Warnings, missing)
	case slices.Contains(live.Denied, service) && hasTraffic:
		c.flag(hazard.New(hazard.Unproven, backend.Name, "%s would send requests to the Cloud Run service %s in %s, which could not be read. "+
			"Check that it is ready, or enable the Cloud Run API and grant roles/run.viewer.", backend.Short(), service.Name, service.Region), backend, c.FinalURLMap)
	}
}
