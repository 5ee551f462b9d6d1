package exposure_test

import (
	"testing"

	"github.com/safelb/safelb/refs"
)

// These are live beside the site, whose one service is web, with the group blue.
const (
	openService = `
global/backendServices/open: &open
  loadBalancingScheme: EXTERNAL_MANAGED
  protocol: HTTP
  healthChecks: [~/global/healthChecks/web]
  backends: [{group: ~/zones/us-east1-b/networkEndpointGroups/green, balancingMode: RATE, maxRatePerEndpoint: 10}]
`
	openOnAPath = `
global/urlMaps/shop:
  hostRules: [{hosts: ["*"], pathMatcher: all}]
  pathMatchers: [{name: all, defaultService: ~/global/backendServices/web, pathRules: [{paths: [/open/*], service: ~/global/backendServices/open}]}]
`
	armorPolicies = `
global/securityPolicies/strict: {description: ""}
global/securityPolicies/lax: {description: ""}
`
	webBehindIAP   = "global/backendServices/web: {iap: {enabled: true}}\n"
	webBehindArmor = armorPolicies + "global/backendServices/web: {securityPolicy: ~/global/securityPolicies/strict}\n"
	maintenance    = "global/backendBuckets/sorry: {bucketName: sorry}\n"
	blueAndGreen   = "[{group: blue}, {group: green, balancingMode: RATE, maxRatePerEndpoint: 10}]"
)

func splitWith(backend string) string {
	return "urlMap: {defaultRouteAction: {weightedBackendServices: [{backendService: web, weight: 99}, {backendService: " + backend + ", weight: 1}]}}\n"
}

func TestRequestsKeepTheirProtection(t *testing.T) {
	checkPlannedChanges(t, []plannedChange{
		{name: "IAP is turned off", live: webBehindIAP, spec: "backendServices: [{name: web, iap: {enabled: false}}]",
			want: []string{"weakens-security=web:iap"}},
		{name: "IAP is turned on", spec: "backendServices: [{name: web, iap: {enabled: true}}]"},
		{name: "all requests leave IAP", live: webBehindIAP + openService, spec: "urlMap: {defaultService: open}",
			want: []string{"weakens-security=open:iap"}},
		{name: "one request in a hundred leaves IAP", live: webBehindIAP + openService, spec: splitWith("open"),
			want: []string{"weakens-security=open:iap"}},
		{name: "one header leaves IAP", live: webBehindIAP + openService, spec: `
urlMap:
  defaultService: web
  hostRules: [{hosts: ["*"], pathMatcher: all}]
  pathMatchers: [{name: all, defaultService: web, routeRules: [{priority: 1, service: open, matchRules: [{prefixMatch: /, headerMatches: [{headerName: x-beta, presentMatch: true}]}]}]}]`,
			want: []string{"weakens-security=open:iap"}},
		{name: "a new domain goes to an open service", live: webBehindIAP + openService, spec: `
domains: [www.example.com, blog.example.com]
urlMap: {defaultService: web, hostRules: [{hosts: [blog.example.com], pathMatcher: blog}], pathMatchers: [{name: blog, defaultService: open}]}`},
		{name: "a group behind IAP joins an open service", live: webBehindIAP + openService + openOnAPath,
			spec: "backendServices: [{name: web}, {name: open, backends: [{group: green}, {group: blue, balancingMode: RATE, maxRatePerEndpoint: 10}]}]",
			want: []string{"weakens-security=open:iap"}},
		{name: "an open group joins a service behind IAP", live: webBehindIAP + openService + openOnAPath,
			spec: "backendServices: [{name: web, backends: " + blueAndGreen + "}, {name: open}]"},
		{name: "a service behind IAP is renamed", live: webBehindIAP, spec: `
urlMap: {defaultService: app}
backendServices: [{name: app, iap: {enabled: true}, healthChecks: [web], backends: [{group: blue, balancingMode: RATE, maxRatePerEndpoint: 10}]}]`,
			want: []string{"unproven=app:iap-access"}},
		{name: "IAP and Cloud Armor go, each under its own name", live: armorPolicies + "global/backendServices/web: {iap: {enabled: true}, securityPolicy: ~/global/securityPolicies/strict}",
			spec: "backendServices: [{name: web, iap: {enabled: false}, securityPolicy: null}]",
			want: []string{"weakens-security=web:iap", "weakens-security=web:cloud-armor"}},
		{name: "another Cloud Armor policy takes over", live: webBehindArmor, spec: "backendServices: [{name: web, securityPolicy: lax}]",
			want: []string{"weakens-security=web:cloud-armor"}},
		{name: "requests fall to another Cloud Armor policy", live: webBehindArmor + openService + "  securityPolicy: ~/global/securityPolicies/lax\n",
			spec: "urlMap: {defaultService: open}", want: []string{"weakens-security=open:cloud-armor"}},
		{name: "requests move under one Cloud Armor policy", live: webBehindArmor + openService + "  securityPolicy: ~/global/securityPolicies/strict\n",
			spec: "urlMap: {defaultService: open}"},
		{name: "a maintenance page is left", live: maintenance + webBehindIAP + "global/urlMaps/shop: {defaultService: ~/global/backendBuckets/sorry}",
			spec: "urlMap: {defaultService: web}"},
		{name: "requests leave IAP for a bucket, which anyone can read", live: maintenance + webBehindIAP, spec: "urlMap: {defaultService: sorry}",
			want: []string{"weakens-security=sorry:iap"}},
		{name: "TLS to the origin goes", live: "global/backendServices/web: {protocol: HTTPS}", spec: "backendServices: [{name: web, protocol: HTTP}]",
			want: []string{"weakens-security=web:origin-tls"}},
		{name: "HSTS goes", live: `global/backendServices/web: {customResponseHeaders: ["Strict-Transport-Security: max-age=31536000"]}`,
			spec: "backendServices: [{name: web, customResponseHeaders: []}]", want: []string{"weakens-security=web:hsts"}},
		{name: "a service's answers are cached by force", spec: "backendServices: [{name: web, enableCDN: true, cdnPolicy: {cacheMode: FORCE_CACHE_ALL}}]",
			want: []string{"weakens-security=web:forced-caching"}},
		{name: "static answers are cached", spec: "backendServices: [{name: web, enableCDN: true, cdnPolicy: {cacheMode: CACHE_ALL_STATIC}}]"},
		{name: "mutual TLS goes", live: "global/targetHttpsProxies/shop-https-proxy: {serverTlsPolicy: projects/acme/locations/global/serverTlsPolicies/mtls}",
			spec: "httpsProxy: {serverTlsPolicy: null}", want: []string{"weakens-security=shop-https-proxy:mutual-tls"}},
		{name: "mutual TLS comes", spec: "httpsProxy: {serverTlsPolicy: mtls}"},
	})
}

func TestAnotherProjectsBackend(t *testing.T) {
	const path = "projects/team/global/backendServices/api"
	theirs := refs.Ref{Project: "team", Kind: refs.BackendServices, Name: "api"}
	checkPlannedChanges(t, []plannedChange{
		{name: "open requests move to one that was not read", denied: []refs.Ref{theirs}, spec: "urlMap: {defaultService: " + path + "}"},
		{name: "guarded requests move to one that was not read", live: webBehindArmor, denied: []refs.Ref{theirs}, spec: "urlMap: {defaultService: " + path + "}",
			want: []string{"unproven=api:cloud-armor"}},
		{name: "requests leave one that was not read", denied: []refs.Ref{theirs}, spec: "urlMap: {defaultService: web}",
			live: "global/urlMaps/shop: {defaultService: 'https://www.googleapis.com/compute/v1/" + path + "'}", want: []string{"unproven=api"}},
		{name: "requests move to one that is not there", absent: []refs.Ref{theirs}, spec: "urlMap: {defaultService: " + path + "}", want: []string{"outage=api"}},
	})
}
