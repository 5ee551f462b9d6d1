package conformance

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/encoding/protojson"
)

const (
	region      = "us-central1"
	computeZone = region + "-a"

	byPathRule  = `'pathRules': [{'paths': ['/safelb-warm-x'], 'service': '%s'}]`
	byRouteRule = `'routeRules': [{'priority': 1, 'matchRules': [{'fullPathMatch': '/safelb-warm-x'}], 'service': '%s'}]`
)

// warmingMap refers to a service as safelb does to warm it: from one path of a host that
// cannot exist. All other requests are redirected.
func (p *project) warmingMap(rule, service string) *computepb.UrlMap {
	p.Helper()
	text := `{'defaultUrlRedirect': {'hostRedirect': 'safelb.invalid'},
		'hostRules': [{'hosts': ['shop.warm.safelb.invalid'], 'pathMatcher': 'safelb-warm'}],
		'pathMatchers': [{'name': 'safelb-warm', 'defaultUrlRedirect': {'hostRedirect': 'safelb.invalid'}, ` + fmt.Sprintf(rule, service) + `}]}`
	urlMap := &computepb.UrlMap{}
	p.check(protojson.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), urlMap))
	return urlMap
}

func (p *project) newNetwork() (link string) {
	p.Helper()
	client, name := connect(p, compute.NewNetworksRESTClient), p.name("net")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteNetworkRequest{Project: p.id, Network: name}))
	})
	p.check(wait(client.Insert(p.ctx, &computepb.InsertNetworkRequest{
		Project: p.id, NetworkResource: &computepb.Network{Name: &name, AutoCreateSubnetworks: new(false)},
	})))
	return p.link("networks", name)
}

// newProbedGroup makes a hybrid group, the one kind that is probed and needs no machine.
// Its endpoint is in an empty network of the test's own, so the probes reach nobody.
func (p *project) newProbedGroup() (link string) {
	p.Helper()
	network := p.newNetwork()
	client, name := connect(p, compute.NewNetworkEndpointGroupsRESTClient), p.name("hybrid")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteNetworkEndpointGroupRequest{Project: p.id, Zone: computeZone, NetworkEndpointGroup: name}))
	})
	p.check(wait(client.Insert(p.ctx, &computepb.InsertNetworkEndpointGroupRequest{
		Project: p.id, Zone: computeZone,
		NetworkEndpointGroupResource: &computepb.NetworkEndpointGroup{Name: &name, Network: &network, NetworkEndpointType: new("NON_GCP_PRIVATE_IP_PORT")},
	})))
	p.check(wait(client.AttachNetworkEndpoints(p.ctx, &computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: p.id, Zone: computeZone, NetworkEndpointGroup: name,
		NetworkEndpointGroupsAttachEndpointsRequestResource: &computepb.NetworkEndpointGroupsAttachEndpointsRequest{
			NetworkEndpoints: []*computepb.NetworkEndpoint{{IpAddress: new("10.0.0.2"), Port: new(int32(80))}},
		},
	})))
	return p.linkIn("zones/"+computeZone, "networkEndpointGroups", name)
}

// newHealthCheck states its port, as safelb does.
func (p *project) newHealthCheck() (link string) {
	p.Helper()
	client, name := connect(p, compute.NewHealthChecksRESTClient), p.name("check")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteHealthCheckRequest{Project: p.id, HealthCheck: name}))
	})
	p.check(wait(client.Insert(p.ctx, &computepb.InsertHealthCheckRequest{Project: p.id, HealthCheckResource: &computepb.HealthCheck{
		Name: &name, Type: new("HTTP"), HttpHealthCheck: &computepb.HTTPHealthCheck{Port: new(int32(80))},
	}})))
	return p.link("healthChecks", name)
}

// serve puts a URL map behind a public forwarding rule on port 80.
func (p *project) serve(urlMap *computepb.UrlMap, scheme string) {
	p.Helper()
	p.check(p.createURLMap(urlMap))
	proxies, rules, name := connect(p, compute.NewTargetHttpProxiesRESTClient), connect(p, compute.NewGlobalForwardingRulesRESTClient), p.name("http")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(proxies.Delete(ctx, &computepb.DeleteTargetHttpProxyRequest{Project: p.id, TargetHttpProxy: name}))
	})
	p.check(wait(proxies.Insert(p.ctx, &computepb.InsertTargetHttpProxyRequest{
		Project: p.id, TargetHttpProxyResource: &computepb.TargetHttpProxy{Name: &name, UrlMap: new(p.link("urlMaps", urlMap.GetName()))},
	})))
	p.removeLater(name, func(ctx context.Context) error {
		return wait(rules.Delete(ctx, &computepb.DeleteGlobalForwardingRuleRequest{Project: p.id, ForwardingRule: name}))
	})
	p.check(wait(rules.Insert(p.ctx, &computepb.InsertGlobalForwardingRuleRequest{Project: p.id, ForwardingRuleResource: &computepb.ForwardingRule{
		Name: &name, Target: new(p.link("targetHttpProxies", name)), PortRange: new("80"), LoadBalancingScheme: &scheme, NetworkTier: new("PREMIUM"),
	}})))
}

func (p *project) healthOf(service, group string) []*computepb.HealthStatus {
	p.Helper()
	health, err := p.services().GetHealth(p.ctx, &computepb.GetHealthBackendServiceRequest{
		Project: p.id, BackendService: service, ResourceGroupReferenceResource: &computepb.ResourceGroupReference{Group: &group},
	})
	p.check(err)
	return health.GetHealthStatus()
}

// If no report came, the health gate before a new backend takes traffic would be a mere pause.
func TestTheWarmUpHostBringsHealthReports(t *testing.T) {
	const patience, pause = 15 * time.Minute, 10 * time.Second
	for _, scheme := range []string{"EXTERNAL_MANAGED", "EXTERNAL"} {
		t.Run(scheme, func(t *testing.T) {
			probe(t, func(p *project) {
				group, check, name := p.newProbedGroup(), p.newHealthCheck(), p.name("web")
				p.insertService(name, &computepb.BackendService{
					LoadBalancingScheme: &scheme, HealthChecks: []string{check},
					Backends: []*computepb.Backend{{Group: &group, BalancingMode: new("RATE"), MaxRatePerEndpoint: new(float32(10))}},
				})
				if reports := p.healthOf(name, group); len(reports) > 0 {
					p.Errorf("a service that no URL map uses reports %v", reports)
				}

				p.serve(p.warmingMap(byPathRule, p.link("backendServices", name)), scheme)
				began := time.Now()
				reports := p.healthOf(name, group)
				for ; len(reports) == 0 && time.Since(began) < patience; reports = p.healthOf(name, group) {
					p.check(gax.Sleep(p.ctx, pause))
				}
				if len(reports) != 1 || reports[0].GetHealthState() == "" {
					p.Fatalf("got %v, want the state of one endpoint", reports)
				}
				p.Logf("the first report came after %s", time.Since(began))
			})
		})
	}
}

func TestTheWarmUpRouteIsTakenAndHidesItsBackend(t *testing.T) {
	for name, rule := range map[string]string{"as a path rule": byPathRule, "as a route rule": byRouteRule} {
		t.Run(name, func(t *testing.T) {
			probe(t, func(p *project) {
				service := p.newService("web").GetSelfLink()
				urlMap := p.warmingMap(rule, service)
				// Google runs a map's tests before it takes the map.
				urlMap.Tests = []*computepb.UrlMapTest{
					{Host: new("shop.warm.safelb.invalid"), Path: new("/safelb-warm-x"), Service: &service},
					{Host: new("shop.warm.safelb.invalid"), Path: new("/admin"), ExpectedOutputUrl: new("http://safelb.invalid/admin"), ExpectedRedirectResponseCode: new(int32(301))},
				}
				p.check(p.createURLMap(urlMap))
			})
		})
	}
}
