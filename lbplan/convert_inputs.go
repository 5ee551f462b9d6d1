package lbplan

import (
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
)

// The public types are declared here, and not as aliases of the planner's own, so that their
// fields show in the documentation. This file and convert_results.go copy between the two.

func (s *Spec) internal() *intent.Spec {
	if s == nil {
		return &intent.Spec{}
	}
	c := s.Certificates
	return &intent.Spec{
		Settings: intent.Settings{
			Project: s.Project, Name: s.Name, Adopt: intent.Adoption(s.Adopt), Type: s.Type, Region: s.Region, Domains: s.Domains,
			Omitted: intent.Omitted(s.Omitted), Keep: s.Keep, Formerly: s.Formerly,
			Certificates: intent.Certificates{
				Mode: intent.CertificateMode(c.Mode), Map: c.Map, Authorization: intent.Authorization(c.Authorization),
				IssuanceConfig: c.IssuanceConfig, Existing: c.Existing,
				SelfManaged: convert(c.SelfManaged, func(u SelfManaged) intent.SelfManaged {
					return intent.SelfManaged{Name: u.Name, Certificate: u.Certificate, PrivateKey: string(u.PrivateKey)}
				}),
			},
			SSLPolicyRef: s.SSLPolicyRef, HTTPS: intent.Listener(s.HTTPS), HTTP: intent.Listener(s.HTTP), Zones: s.Zones,
		},
		SSLPolicy: s.SSLPolicy, HTTPSProxy: s.HTTPSProxy, HTTPProxy: s.HTTPProxy,
		Frontends: convert(s.Frontends, func(f Frontend) intent.FrontendSpec { return intent.FrontendSpec(f) }),
		URLMap:    s.URLMap, HTTPURLMap: s.HTTPURLMap, BackendServices: s.BackendServices, BackendBuckets: s.BackendBuckets, HealthChecks: s.HealthChecks,
		Hosts:                 convert(s.Hosts, func(h Host) intent.HostSpec { return intent.HostSpec(h) }),
		NetworkEndpointGroups: convert(s.NetworkEndpointGroups, func(g EndpointGroup) intent.EndpointGroupSpec { return intent.EndpointGroupSpec(g) }),
		Clear:                 s.Clear,
	}
}

func (s *State) internal() *world.Live {
	if s == nil {
		return &world.Live{}
	}
	return &world.Live{
		ObservedAt: s.ObservedAt, ProjectNumber: s.ProjectNumber, Resources: s.resources, Collections: s.collections,
		Unreachable: s.Unreachable, Absent: s.Absent, Denied: s.Denied, Down: s.Down, History: s.History.internal(),
		Quotas: convert(s.Quotas, func(q Quota) world.Quota { return world.Quota(q) }),
	}
}

// convert maps a slice, and keeps nil apart from empty, since those mean different things in a spec.
func convert[T, U any](values []T, f func(T) U) []U {
	if values == nil {
		return nil
	}
	return lists.Map(values, f)
}
