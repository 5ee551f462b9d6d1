package conformance

import (
	"context"
	"testing"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
)

func (p *project) newSubnet(suffix string, subnet *computepb.Subnetwork) (link string) {
	p.Helper()
	client, name := connect(p, compute.NewSubnetworksRESTClient), p.name(suffix)
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteSubnetworkRequest{Project: p.id, Region: region, Subnetwork: name}))
	})
	subnet.Name = &name
	p.check(wait(client.Insert(p.ctx, &computepb.InsertSubnetworkRequest{Project: p.id, Region: region, SubnetworkResource: subnet})))
	return p.linkIn("regions/"+region, "subnetworks", name)
}

// newRegionalProxy makes an HTTP proxy that redirects every request.
func (p *project) newRegionalProxy() (link string) {
	p.Helper()
	urlMaps, proxies, name := connect(p, compute.NewRegionUrlMapsRESTClient), connect(p, compute.NewRegionTargetHttpProxiesRESTClient), p.name("redirect")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(urlMaps.Delete(ctx, &computepb.DeleteRegionUrlMapRequest{Project: p.id, Region: region, UrlMap: name}))
	})
	p.check(wait(urlMaps.Insert(p.ctx, &computepb.InsertRegionUrlMapRequest{Project: p.id, Region: region, UrlMapResource: &computepb.UrlMap{
		Name: &name, DefaultUrlRedirect: &computepb.HttpRedirectAction{HttpsRedirect: new(true)},
	}})))
	p.removeLater(name, func(ctx context.Context) error {
		return wait(proxies.Delete(ctx, &computepb.DeleteRegionTargetHttpProxyRequest{Project: p.id, Region: region, TargetHttpProxy: name}))
	})
	p.check(wait(proxies.Insert(p.ctx, &computepb.InsertRegionTargetHttpProxyRequest{Project: p.id, Region: region, TargetHttpProxyResource: &computepb.TargetHttpProxy{
		Name: &name, UrlMap: new(p.linkIn("regions/"+region, "urlMaps", name)),
	}})))
	return p.linkIn("regions/"+region, "targetHttpProxies", name)
}

// safelb states the tier on every rule, since the project's default may be Standard.
func TestAnInternalRuleTakesThePremiumTier(t *testing.T) {
	probe(t, func(p *project) {
		network := p.newNetwork()
		subnet := p.newSubnet("subnet", &computepb.Subnetwork{Network: &network, IpCidrRange: new("10.0.0.0/24")})
		p.newSubnet("proxies", &computepb.Subnetwork{Network: &network, IpCidrRange: new("10.0.2.0/23"), Purpose: new("REGIONAL_MANAGED_PROXY"), Role: new("ACTIVE")})
		proxy := p.newRegionalProxy()
		client, name := connect(p, compute.NewForwardingRulesRESTClient), p.name("rule")
		p.removeLater(name, func(ctx context.Context) error {
			return wait(client.Delete(ctx, &computepb.DeleteForwardingRuleRequest{Project: p.id, Region: region, ForwardingRule: name}))
		})
		p.check(wait(client.Insert(p.ctx, &computepb.InsertForwardingRuleRequest{Project: p.id, Region: region, ForwardingRuleResource: &computepb.ForwardingRule{
			Name: &name, Target: &proxy, PortRange: new("80"), LoadBalancingScheme: new("INTERNAL_MANAGED"),
			Network: &network, Subnetwork: &subnet, NetworkTier: new("PREMIUM"),
		}})))
	})
}
