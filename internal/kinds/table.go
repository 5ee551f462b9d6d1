package kinds

import (
	"slices"

	"cloud.google.com/go/certificatemanager/apiv1/certificatemanagerpb"
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

var commonOutput = []string{
	"id", "kind", "selfLink", "selfLinkWithId", "region", "zone", "fingerprint", "labelFingerprint",
	"creationTimestamp", "createTime", "updateTime", "creationTime", "usedBy",
}

var table = map[refs.Kind]*Kind{
	refs.Addresses: {
		Noun: "address", Message: &computepb.Address{},
		References:     []Reference{to("network", refs.Networks), to("subnetwork", refs.Subnetworks)},
		Output:         []string{"status", "users"},
		Assigned:       []string{"address", "prefixLength"},
		Setters:        map[string]string{"labels": "setLabels"},
		SetAfterInsert: []string{"labels"},
		Defaults:       map[string]any{"addressType": "EXTERNAL", "networkTier": "PREMIUM", "ipVersion": "IPV4"},
		whenOmitted:    addressFates(),
	},
	refs.ForwardingRules: {
		Noun: "forwarding rule", Message: &computepb.ForwardingRule{},
		References: []Reference{
			to("target", refs.TargetHTTPSProxies, refs.TargetHTTPProxies), to("backendService", refs.BackendServices),
			to("network", refs.Networks), to("subnetwork", refs.Subnetworks),
		},
		Output: []string{
			"attachedExtensions", "availabilityGroup", "baseForwardingRule", "childForwardingRules",
			"parentForwardingRule", "pscConnectionId", "pscConnectionStatus", "serviceName",
		},
		Assigned: []string{
			"ipVersion", "externalManagedBackendBucketMigrationState", "externalManagedBackendBucketMigrationTestingPercentage",
		},
		Wiring: []string{
			"target", "backendService", "IPAddress", "ipVersion", "loadBalancingScheme",
			"externalManagedBackendBucketMigrationState", "externalManagedBackendBucketMigrationTestingPercentage",
		},
		Setters:        map[string]string{"labels": "setLabels", "target": "setTarget"},
		SetAfterInsert: []string{"labels"},
		Defaults:       map[string]any{"IPProtocol": "TCP", "networkTier": "PREMIUM"},
		whenOmitted:    ruleFates(),
	},
	refs.TargetHTTPProxies: {
		Noun: "HTTP proxy", Message: &computepb.TargetHttpProxy{},
		References: []Reference{to("urlMap", refs.URLMaps)},
		Wiring:     []string{"urlMap"},
		Update:     "patch",
		Setters:    map[string]string{"urlMap": "setUrlMap"},
		Immutable:  []string{"description", "proxyBind"},
		Defaults:   map[string]any{"httpKeepAliveTimeoutSec": 610.0},
	},
	refs.TargetHTTPSProxies: {
		Noun: "HTTPS proxy", Message: &computepb.TargetHttpsProxy{},
		References: []Reference{
			to("urlMap", refs.URLMaps), to("sslPolicy", refs.SSLPolicies), to("certificateMap", refs.CertificateMaps),
			to("sslCertificates", refs.SSLCertificates, refs.Certificates),
			to("serverTlsPolicy", refs.ServerTLSPolicies), to("authorizationPolicy", refs.AuthorizationPolicies),
		},
		Wiring: []string{"urlMap", "sslCertificates", "sslPolicy", "certificateMap"},
		// Patch is the one method that both scopes have and that takes a fingerprint.
		Update: "patch", RegionalUpdate: "patch",
		Immutable: []string{"description", "proxyBind"},
		Naming:    []string{"tlsEarlyData"},
		Defaults:  map[string]any{"quicOverride": "NONE", "tlsEarlyData": "DISABLED", "httpKeepAliveTimeoutSec": 610.0},
	},
	refs.URLMaps: {
		Noun: "URL map", Message: &computepb.UrlMap{},
		References: urlMapReferences(),
		Output:     []string{"status"},
		Update:     "update", RegionalUpdate: "update",
		whenOmitted: urlMapFates(),
	},
	refs.BackendServices: {
		Noun: "backend service", Message: &computepb.BackendService{},
		References: []Reference{
			to("backends.group", refs.NetworkEndpointGroups, refs.InstanceGroups),
			to("healthChecks", refs.HealthChecks, refs.HTTPHealthChecks, refs.HTTPSHealthChecks),
			to("securityPolicy", refs.SecurityPolicies), to("edgeSecurityPolicy", refs.SecurityPolicies),
			to("network", refs.Networks),
			to("securitySettings.clientTlsPolicy", refs.ClientTLSPolicies), to("tlsSettings.authenticationConfig", refs.BackendAuthenticationConfigs),
			to("serviceLbPolicy", refs.ServiceLBPolicies), to("serviceBindings", refs.ServiceBindings),
		},
		Output:    []string{"cdnPolicy.signedUrlKeyNames", "iap.oauth2ClientSecretSha256"},
		InputOnly: []string{"params"},
		Assigned:  []string{"externalManagedMigrationState", "externalManagedMigrationTestingPercentage"},
		Wiring:    []string{"externalManagedMigrationState", "externalManagedMigrationTestingPercentage"},
		// Patch spares the write-only secrets, which an update might drop.
		Update: "patch", RegionalUpdate: "patch",
		Setters:        map[string]string{"securityPolicy": "setSecurityPolicy", "edgeSecurityPolicy": "setEdgeSecurityPolicy"},
		SetAfterInsert: []string{"securityPolicy", "edgeSecurityPolicy"},
		Immutable:      []string{"loadBalancingScheme", "network"},
		ListKeys:       map[string]string{"backends": "group", "customMetrics": "name", "backends.customMetrics": "name"},
		Sets:           []string{"backends", "customRequestHeaders", "customResponseHeaders"},
		Defaults: withCDNDefaults(map[string]any{
			"loadBalancingScheme": "EXTERNAL", "protocol": "HTTP", "timeoutSec": 30.0, "port": 80.0, "portName": "http",
			"sessionAffinity": "NONE", "affinityCookieTtlSec": 0.0, "connectionDraining.drainingTimeoutSec": 0.0,
			"backends.capacityScaler": 1.0, "backends.balancingMode": "UTILIZATION",
			"logConfig.sampleRate": 1.0, "logConfig.optionalMode": "EXCLUDE_ALL_OPTIONAL", "iap.oauth2ClientId": " ",
			"cdnPolicy.cacheKeyPolicy.includeHost": true, "cdnPolicy.cacheKeyPolicy.includeProtocol": true,
			"cdnPolicy.cacheKeyPolicy.includeQueryString": true,
		}),
		ClearedAs: withCDNCleared(map[string]any{"iap": body.Object{"enabled": false}, "iap.enabled": false}),
		Secrets: map[string]string{
			"iap.oauth2ClientSecret":                         "oauth2ClientSecretSha256",
			"securitySettings.awsV4Authentication.accessKey": "",
		},
		// No source says what an omitted key means. If it is false, hosts share one cache.
		Explicit:    []string{"cdnPolicy.cacheKeyPolicy.includeHost", "cdnPolicy.cacheKeyPolicy.includeProtocol", "cdnPolicy.cacheKeyPolicy.includeQueryString"},
		Exclusive:   slices.Concat(cdnExclusions, backendExclusions()),
		whenOmitted: serviceFates(),
	},
	refs.BackendBuckets: {
		Noun: "backend bucket", Message: &computepb.BackendBucket{},
		References: []Reference{to("edgeSecurityPolicy", refs.SecurityPolicies)},
		Output:     []string{"cdnPolicy.signedUrlKeyNames"},
		InputOnly:  []string{"params"},
		Update:     "patch", RegionalUpdate: "patch",
		Setters:        map[string]string{"edgeSecurityPolicy": "setEdgeSecurityPolicy"},
		SetAfterInsert: []string{"edgeSecurityPolicy"},
		Immutable:      []string{"loadBalancingScheme"},
		Sets:           []string{"customResponseHeaders"},
		Defaults:       withCDNDefaults(map[string]any{}),
		ClearedAs:      withCDNCleared(map[string]any{}),
		Exclusive:      cdnExclusions,
		whenOmitted:    bucketFates(),
	},
	refs.HealthChecks: {
		Noun: "health check", Message: &computepb.HealthCheck{},
		Update: "update", RegionalUpdate: "update",
		Sets:        []string{"sourceRegions"},
		Defaults:    healthCheckDefaults(),
		Explicit:    probePorts(),
		Exclusive:   healthCheckExclusions(),
		whenOmitted: healthCheckFates(),
	},
	refs.NetworkEndpointGroups: {
		Noun: "network endpoint group", Message: &computepb.NetworkEndpointGroup{},
		References: []Reference{to("network", refs.Networks), to("subnetwork", refs.Subnetworks)},
		Output:     []string{"size", "pscData.consumerPscAddress", "pscData.pscConnectionId", "pscData.pscConnectionStatus"},
		Exclusive: slices.Concat(oneOf("", "cloudRun", "appEngine", "cloudFunction", "pscTargetService"), []Exclusion{
			{When: "networkEndpointType", Is: []any{"SERVERLESS"}, Fields: []string{"defaultPort", "network", "subnetwork", "pscTargetService", "pscData"}},
			{When: "networkEndpointType", Is: []any{"INTERNET_FQDN_PORT", "INTERNET_IP_PORT"}, Fields: []string{"cloudRun", "appEngine", "cloudFunction", "pscTargetService", "pscData"}},
		}),
		whenOmitted: groupFates(),
	},
	refs.SSLPolicies: {
		Noun: "SSL policy", Message: &computepb.SslPolicy{},
		Output: []string{"enabledFeatures", "warnings"},
		Update: "patch", RegionalUpdate: "patch",
		Immutable:   []string{"description"},
		Sets:        []string{"customFeatures"},
		Defaults:    map[string]any{"profile": "COMPATIBLE", "minTlsVersion": "TLS_1_0", "postQuantumKeyExchange": "DEFAULT"},
		Exclusive:   []Exclusion{{When: "profile", Is: []any{"COMPATIBLE", "MODERN", "RESTRICTED", "FIPS_202205"}, Fields: []string{"customFeatures"}}},
		whenOmitted: fates{"customFeatures": staysWhile("profile", "CUSTOM")},
	},
	refs.SSLCertificates: {
		Noun: "certificate", Message: &computepb.SslCertificate{},
		Output:  []string{"expireTime", "subjectAlternativeNames", "certificate", "managed.status", "managed.domainStatus"},
		Secrets: map[string]string{"selfManaged.privateKey": ""},
	},
	refs.Certificates: {
		Noun: "certificate", Message: &certificatemanagerpb.Certificate{},
		References: []Reference{to("managed.dnsAuthorizations", refs.DNSAuthorizations)},
		Output: []string{
			"expireTime", "sanDnsnames", "pemCertificate",
			"managed.state", "managed.provisioningIssue", "managed.authorizationAttemptInfo",
		},
		Secrets: map[string]string{"selfManaged.pemPrivateKey": ""},
	},
	refs.DNSAuthorizations: {Noun: "DNS authorization", Message: &certificatemanagerpb.DnsAuthorization{}, Output: []string{"dnsResourceRecord"}},
	refs.CertificateMaps:   {Noun: "certificate map", Message: &certificatemanagerpb.CertificateMap{}, Output: []string{"gclbTargets"}},
	refs.CertificateMapEntries: {
		Noun: "certificate map entry", Message: &certificatemanagerpb.CertificateMapEntry{},
		References: []Reference{to("certificates", refs.Certificates)},
		Output:     []string{"state"},
		Update:     "patch",
		Immutable:  []string{"hostname", "matcher"},
	},
	refs.ManagedZones:     {Noun: "zone", Update: "update"},
	refs.InstanceGroups:   {Noun: "instance group"},
	refs.SecurityPolicies: {Noun: "Cloud Armor policy"},
	refs.Subnetworks:      {Noun: "subnetwork"},
	refs.Networks:         {Noun: "network"},

	refs.ServerTLSPolicies:            {Noun: "server TLS policy"},
	refs.ClientTLSPolicies:            {Noun: "client TLS policy"},
	refs.AuthorizationPolicies:        {Noun: "proxy authorization policy"},
	refs.BackendAuthenticationConfigs: {Noun: "backend authentication config"},
	refs.ServiceLBPolicies:            {Noun: "service load balancing policy"},
	refs.ServiceBindings:              {Noun: "service binding"},

	// Other load balancers' proxies are read only to learn what they keep alive.
	"targetSslProxies": {
		Noun: "SSL proxy",
		References: []Reference{
			to("service", refs.BackendServices), to("sslCertificates", refs.SSLCertificates),
			to("sslPolicy", refs.SSLPolicies), to("certificateMap", refs.CertificateMaps),
		},
	},
}

func to(path string, kinds ...refs.Kind) Reference { return Reference{Path: path, Kinds: kinds} }
