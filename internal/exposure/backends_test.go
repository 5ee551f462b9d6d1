package exposure_test

import (
	"testing"

	"github.com/safelb/safelb/refs"
)

const (
	emptyGreen = "zones/us-east1-b/networkEndpointGroups/green: {size: 0}\n"
	// otherSite is a second load balancer, which nobody has marked, in front of the service open.
	otherSite = `
global/urlMaps/other: {description: "", defaultService: ~/global/backendServices/open}
global/targetHttpProxies/other: {description: "", urlMap: ~/global/urlMaps/other}
global/forwardingRules/other:
  {description: "", IPAddress: 203.0.113.9, IPProtocol: TCP, portRange: 80-80, loadBalancingScheme: EXTERNAL_MANAGED, target: ~/global/targetHttpProxies/other}
`
	webOnCloudRun = `
regions/us-east1/networkEndpointGroups/run: {networkEndpointType: SERVERLESS, cloudRun: {service: shop}}
global/backendServices/web: {healthChecks: null, backends: [{group: ~/regions/us-east1/networkEndpointGroups/run}]}
`
	openOnAFunction = `
regions/us-east1/networkEndpointGroups/fn: {networkEndpointType: SERVERLESS, cloudFunction: {function: open}}
global/backendServices/open: {loadBalancingScheme: EXTERNAL_MANAGED, backends: [{group: ~/regions/us-east1/networkEndpointGroups/fn}]}
`
	toShopV2 = "networkEndpointGroups: [{name: run, region: us-east1, cloudRun: {service: shop-v2}}]"
)

func TestTrafficGoesOnlyWhereItCanBeServed(t *testing.T) {
	shopV2 := []refs.Ref{{Project: "acme", Region: "us-east1", Kind: refs.CloudRunServices, Name: "shop-v2"}}
	checkPlannedChanges(t, []plannedChange{
		{name: "all requests go to an empty service", live: openService + emptyGreen, spec: "urlMap: {defaultService: open}", want: []string{"outage=open"}},
		{name: "an empty service that a path names already gets the rest", live: openService + emptyGreen + openOnAPath,
			spec: "urlMap: {defaultService: open}", want: []string{"outage=open"}},
		{name: "an empty canary gets a share", live: openService + emptyGreen, spec: splitWith("open"), want: []string{"outage=open"}},
		{name: "requests leave an empty service", live: openService + emptyGreen + "global/urlMaps/shop: {defaultService: ~/global/backendServices/open}",
			spec: "urlMap: {defaultService: web}"},
		{name: "the last group goes", spec: "backendServices: [{name: web, backends: []}]", want: []string{"outage=web"}},
		{name: "the only group with endpoints is drained", live: emptyGreen,
			spec: "backendServices: [{name: web, backends: [{group: blue, capacityScaler: 0}, {group: green, balancingMode: RATE, maxRatePerEndpoint: 10}]}]",
			want: []string{"outage=web"}},
		{name: "the last group of another load balancer's service goes", live: openService + otherSite,
			spec: "backendServices: [{name: web}, {name: open, backends: []}]", want: []string{"outage=open"}},
		{name: "the last group of an idle service goes", live: openService, spec: "backendServices: [{name: web}, {name: open, backends: []}]"},
		{name: "a check changes", spec: "healthChecks: [{name: web, httpHealthCheck: {requestPath: /up}}]"},
		{name: "a check that another load balancer shares changes", live: openService + otherSite,
			spec: "healthChecks: [{name: web, httpHealthCheck: {requestPath: /up}}]", want: []string{"unproven=open"}},
		{name: "a check that another owner's service shares changes", live: openService + "  description: '[safelb:blog]'\n" + otherSite,
			spec: "healthChecks: [{name: web, httpHealthCheck: {requestPath: /up}}]", want: []string{"unproven=open"}},
		{name: "a Cloud Run service takes over", live: webOnCloudRun, spec: toShopV2},
		{name: "a function takes over", live: webOnCloudRun, spec: "networkEndpointGroups: [{name: run, region: us-east1, cloudFunction: {function: shop}}]",
			want: []string{"unproven=web"}},
		{name: "a function that has requests gets more", live: openOnAFunction + openOnAPath, spec: "urlMap: {defaultService: open}"},
		{name: "a mistyped Cloud Run service takes over", live: webOnCloudRun, spec: toShopV2, absent: shopV2, want: []string{"outage=web"}},
		{name: "a Cloud Run service that may not be read takes over", live: webOnCloudRun, spec: toShopV2, denied: shopV2, want: []string{"unproven=web"}},
	})
}
