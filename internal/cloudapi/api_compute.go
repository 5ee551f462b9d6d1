package cloudapi

import (
	"cmp"

	compute "cloud.google.com/go/compute/apiv1"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

const (
	computePageSize uint32 = 500

	listEndpoints lbplan.Method = "listNetworkEndpoints"
)

type level int

const (
	global level = iota
	regional
	zonal
	everywhere // the client that has the kind's aggregated list
)

func levelOf(r refs.Ref) level {
	switch {
	case r.Region == lbplan.Any:
		return everywhere
	case r.Zone != "":
		return zonal
	case r.Region != "":
		return regional
	default:
		return global
	}
}

func callCompute(x *exchange) error {
	r := x.request
	target, method := r.target, r.method
	switch {
	case method == getOperation:
		target.Kind, target.Name = refs.Operations, r.id
	case target.Kind == refs.NetworkEndpoints:
		target, method = target.Container(), listEndpoints
	}
	call := computeAPIs[place{target.Kind, levelOf(target)}]
	if call == nil {
		return r.unsupported()
	}
	return call(x, method, func(m protoreflect.Message) {
		set(m, "project", target.Project)
		set(m, "region", target.Region)
		set(m, "zone", target.Zone)
		setName(m, target.Name, "project", "region", "zone")
		set(m, "include_all_scopes", true) // else older kinds list only the scopes that they first had
		set(m, "request_id", r.id)
		set(m, "max_results", cmp.Or(uint32(r.pageSize), computePageSize))
		set(m, "page_token", r.pageToken)
		if method == listNewest {
			set(m, "order_by", "creationTimestamp desc")
		}
	})
}

type place struct {
	kind  refs.Kind
	level level
}

// computeAPIs holds the client for each kind at each level.
var computeAPIs = map[place]api{
	{refs.Addresses, global}: bind(compute.NewGlobalAddressesRESTClient, func(c *compute.GlobalAddressesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.SetLabels: one(c.SetLabels),
		}
	}),
	{refs.Addresses, regional}: bind(compute.NewAddressesRESTClient, func(c *compute.AddressesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.SetLabels: one(c.SetLabels),
		}
	}),
	{refs.ForwardingRules, global}: bind(compute.NewGlobalForwardingRulesRESTClient, func(c *compute.GlobalForwardingRulesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Patch: one(c.Patch), lbplan.SetLabels: one(c.SetLabels), lbplan.SetTarget: one(c.SetTarget),
		}
	}),
	{refs.ForwardingRules, regional}: bind(compute.NewForwardingRulesRESTClient, func(c *compute.ForwardingRulesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Patch: one(c.Patch), lbplan.SetLabels: one(c.SetLabels), lbplan.SetTarget: one(c.SetTarget),
		}
	}),
	{refs.TargetHTTPProxies, global}: bind(compute.NewTargetHttpProxiesRESTClient, func(c *compute.TargetHttpProxiesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Patch: one(c.Patch), lbplan.SetURLMap: one(c.SetUrlMap),
		}
	}),
	{refs.TargetHTTPProxies, regional}: bind(compute.NewRegionTargetHttpProxiesRESTClient, func(c *compute.RegionTargetHttpProxiesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.SetURLMap: one(c.SetUrlMap),
		}
	}),
	{refs.TargetHTTPSProxies, global}: bind(compute.NewTargetHttpsProxiesRESTClient, func(c *compute.TargetHttpsProxiesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Patch: one(c.Patch), lbplan.SetURLMap: one(c.SetUrlMap),
		}
	}),
	{refs.TargetHTTPSProxies, regional}: bind(compute.NewRegionTargetHttpsProxiesRESTClient, func(c *compute.RegionTargetHttpsProxiesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Patch: one(c.Patch), lbplan.SetURLMap: one(c.SetUrlMap),
		}
	}),
	{refs.URLMaps, global}: bind(compute.NewUrlMapsRESTClient, func(c *compute.UrlMapsClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Update: one(c.Update), lbplan.Patch: one(c.Patch),
		}
	}),
	{refs.URLMaps, regional}: bind(compute.NewRegionUrlMapsRESTClient, func(c *compute.RegionUrlMapsClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Update: one(c.Update), lbplan.Patch: one(c.Patch),
		}
	}),
	{refs.BackendServices, global}: bind(compute.NewBackendServicesRESTClient, func(c *compute.BackendServicesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			getHealth: one(c.GetHealth), lbplan.Update: one(c.Update), lbplan.Patch: one(c.Patch),
			lbplan.SetSecurityPolicy: one(c.SetSecurityPolicy), lbplan.SetEdgeSecurityPolicy: one(c.SetEdgeSecurityPolicy),
		}
	}),
	{refs.BackendServices, regional}: bind(compute.NewRegionBackendServicesRESTClient, func(c *compute.RegionBackendServicesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			getHealth: one(c.GetHealth), lbplan.Update: one(c.Update), lbplan.Patch: one(c.Patch),
			lbplan.SetSecurityPolicy: one(c.SetSecurityPolicy),
		}
	}),
	{refs.BackendBuckets, global}: bind(compute.NewBackendBucketsRESTClient, func(c *compute.BackendBucketsClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Update: one(c.Update), lbplan.Patch: one(c.Patch), lbplan.SetEdgeSecurityPolicy: one(c.SetEdgeSecurityPolicy),
		}
	}),
	{refs.BackendBuckets, regional}: bind(compute.NewRegionBackendBucketsRESTClient, func(c *compute.RegionBackendBucketsClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Patch: one(c.Patch),
		}
	}),
	{refs.HealthChecks, global}: bind(compute.NewHealthChecksRESTClient, func(c *compute.HealthChecksClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Update: one(c.Update), lbplan.Patch: one(c.Patch),
		}
	}),
	{refs.HealthChecks, regional}: bind(compute.NewRegionHealthChecksRESTClient, func(c *compute.RegionHealthChecksClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Update: one(c.Update), lbplan.Patch: one(c.Patch),
		}
	}),
	{refs.NetworkEndpointGroups, global}: bind(compute.NewGlobalNetworkEndpointGroupsRESTClient, func(c *compute.GlobalNetworkEndpointGroupsClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			listEndpoints: page(c.ListNetworkEndpoints), lbplan.AttachEndpoints: one(c.AttachNetworkEndpoints),
			lbplan.DetachEndpoints: one(c.DetachNetworkEndpoints),
		}
	}),
	{refs.NetworkEndpointGroups, regional}: bind(compute.NewRegionNetworkEndpointGroupsRESTClient, func(c *compute.RegionNetworkEndpointGroupsClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			listEndpoints: page(c.ListNetworkEndpoints), lbplan.AttachEndpoints: one(c.AttachNetworkEndpoints),
			lbplan.DetachEndpoints: one(c.DetachNetworkEndpoints),
		}
	}),
	{refs.NetworkEndpointGroups, zonal}: bind(compute.NewNetworkEndpointGroupsRESTClient, func(c *compute.NetworkEndpointGroupsClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			listEndpoints: page(c.ListNetworkEndpoints), lbplan.AttachEndpoints: one(c.AttachNetworkEndpoints),
			lbplan.DetachEndpoints: one(c.DetachNetworkEndpoints),
		}
	}),
	{refs.SSLCertificates, global}: bind(compute.NewSslCertificatesRESTClient, func(c *compute.SslCertificatesClient) methods {
		return methods{get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete)}
	}),
	{refs.SSLCertificates, regional}: bind(compute.NewRegionSslCertificatesRESTClient, func(c *compute.RegionSslCertificatesClient) methods {
		return methods{get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete)}
	}),
	{refs.SSLPolicies, global}: bind(compute.NewSslPoliciesRESTClient, func(c *compute.SslPoliciesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Patch: one(c.Patch),
		}
	}),
	{refs.SSLPolicies, regional}: bind(compute.NewRegionSslPoliciesRESTClient, func(c *compute.RegionSslPoliciesClient) methods {
		return methods{
			get: one(c.Get), list: page(c.List), lbplan.Insert: one(c.Insert), lbplan.Delete: one(c.Delete),
			lbplan.Patch: one(c.Patch),
		}
	}),
	{refs.SecurityPolicies, global}: bind(compute.NewSecurityPoliciesRESTClient, func(c *compute.SecurityPoliciesClient) methods {
		return methods{get: one(c.Get), list: page(c.List)}
	}),
	{refs.SecurityPolicies, regional}: bind(compute.NewRegionSecurityPoliciesRESTClient, func(c *compute.RegionSecurityPoliciesClient) methods {
		return methods{get: one(c.Get), list: page(c.List)}
	}),
	{refs.InstanceGroups, regional}: bind(compute.NewRegionInstanceGroupsRESTClient, func(c *compute.RegionInstanceGroupsClient) methods {
		return methods{get: one(c.Get), list: page(c.List)}
	}),
	{refs.InstanceGroups, zonal}: bind(compute.NewInstanceGroupsRESTClient, func(c *compute.InstanceGroupsClient) methods {
		return methods{get: one(c.Get), list: page(c.List)}
	}),
	{refs.Subnetworks, regional}: bind(compute.NewSubnetworksRESTClient, func(c *compute.SubnetworksClient) methods {
		return methods{list: page(c.List)}
	}),
	{"targetSslProxies", global}: bind(compute.NewTargetSslProxiesRESTClient, func(c *compute.TargetSslProxiesClient) methods {
		return methods{list: page(c.List)}
	}),
	{lbplan.Quotas, global}: bind(compute.NewProjectsRESTClient, func(c *compute.ProjectsClient) methods {
		return methods{get: one(c.Get)}
	}),
	{lbplan.Quotas, regional}: bind(compute.NewRegionsRESTClient, func(c *compute.RegionsClient) methods {
		return methods{get: one(c.Get)}
	}),
	{refs.Operations, global}: bind(compute.NewGlobalOperationsRESTClient, func(c *compute.GlobalOperationsClient) methods {
		return methods{getOperation: one(c.Wait), listNewest: page(c.List)}
	}),
	{refs.Operations, regional}: bind(compute.NewRegionOperationsRESTClient, func(c *compute.RegionOperationsClient) methods {
		return methods{getOperation: one(c.Wait), listNewest: page(c.List)}
	}),
	{refs.Operations, zonal}: bind(compute.NewZoneOperationsRESTClient, func(c *compute.ZoneOperationsClient) methods {
		return methods{getOperation: one(c.Wait)}
	}),

	{refs.Addresses, everywhere}: bind(compute.NewAddressesRESTClient, func(c *compute.AddressesClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.ForwardingRules, everywhere}: bind(compute.NewForwardingRulesRESTClient, func(c *compute.ForwardingRulesClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.TargetHTTPProxies, everywhere}: bind(compute.NewTargetHttpProxiesRESTClient, func(c *compute.TargetHttpProxiesClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.TargetHTTPSProxies, everywhere}: bind(compute.NewTargetHttpsProxiesRESTClient, func(c *compute.TargetHttpsProxiesClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.URLMaps, everywhere}: bind(compute.NewUrlMapsRESTClient, func(c *compute.UrlMapsClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.BackendServices, everywhere}: bind(compute.NewBackendServicesRESTClient, func(c *compute.BackendServicesClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.BackendBuckets, everywhere}: bind(compute.NewBackendBucketsRESTClient, func(c *compute.BackendBucketsClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.HealthChecks, everywhere}: bind(compute.NewHealthChecksRESTClient, func(c *compute.HealthChecksClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.NetworkEndpointGroups, everywhere}: bind(compute.NewNetworkEndpointGroupsRESTClient, func(c *compute.NetworkEndpointGroupsClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.SSLCertificates, everywhere}: bind(compute.NewSslCertificatesRESTClient, func(c *compute.SslCertificatesClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.SSLPolicies, everywhere}: bind(compute.NewSslPoliciesRESTClient, func(c *compute.SslPoliciesClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.SecurityPolicies, everywhere}: bind(compute.NewSecurityPoliciesRESTClient, func(c *compute.SecurityPoliciesClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.InstanceGroups, everywhere}: bind(compute.NewInstanceGroupsRESTClient, func(c *compute.InstanceGroupsClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
	{refs.Subnetworks, everywhere}: bind(compute.NewSubnetworksRESTClient, func(c *compute.SubnetworksClient) methods {
		return methods{list: page(c.AggregatedList)}
	}),
}
