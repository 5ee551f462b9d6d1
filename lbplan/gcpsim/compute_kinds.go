package gcpsim

import (
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/refs"
)

// Proxies of other load balancers. They can be seeded and read, and hold what they use.
const (
	targetTCPProxies  refs.Kind = "targetTcpProxies"
	targetSSLProxies  refs.Kind = "targetSslProxies"
	targetGRPCProxies refs.Kind = "targetGrpcProxies"
)

type locking int

const (
	noFingerprint locking = iota
	optionalFingerprint
	requiredFingerprint
)

// computeKind is what differs between Compute's collections.
type computeKind struct {
	singular                string
	message                 proto.Message
	global, regional, zonal []string // the methods in each scope
	aggregated              string   // the kind of an aggregated list, if there is one
	listKind                string   // if it is not the singular and List
	locking                 locking
	labels                  bool
	links                   linkKeys
	output                  []string // fields that requests cannot set
	patchable               []string // if not all fields are
	immutable               []string
	enums                   map[string][]string
}

func readOnly() []string { return words("get list") }

func methods(more string) []string { return words("get list insert delete " + more) }

var (
	backendKinds     = []refs.Kind{refs.BackendServices, refs.BackendBuckets}
	schemes          = words("EXTERNAL EXTERNAL_MANAGED INTERNAL INTERNAL_MANAGED INTERNAL_SELF_MANAGED")
	migrationStates  = words("PREPARE TEST_BY_PERCENTAGE TEST_ALL_TRAFFIC")
	tiers            = words("PREMIUM STANDARD")
	ipVersions       = words("IPV4 IPV6")
	compressionModes = words("AUTOMATIC DISABLED")
	networkLinks     = linkKeys{"network": {refs.Networks}, "subnetwork": {refs.Subnetworks}}
	proxyLinks       = linkKeys{
		"urlMap": {refs.URLMaps}, "sslPolicy": {refs.SSLPolicies}, "certificateMap": {refs.CertificateMaps},
		"sslCertificates": {refs.SSLCertificates, refs.Certificates}, "service": {refs.BackendServices},
	}
)

var computeKinds = map[refs.Kind]*computeKind{
	refs.Addresses: {
		singular: "address", message: (*computepb.Address)(nil), aggregated: "addressAggregatedList",
		global: methods("setLabels"), regional: methods("setLabels"),
		labels: true, links: networkLinks, output: words("status users"),
		enums: map[string][]string{"addressType": words("EXTERNAL INTERNAL"), "ipVersion": ipVersions, "networkTier": tiers},
	},
	refs.ForwardingRules: {
		singular: "forwardingRule", message: (*computepb.ForwardingRule)(nil), aggregated: "forwardingRuleAggregatedList",
		global: methods("patch setTarget setLabels"), regional: methods("patch setTarget setLabels"),
		locking: optionalFingerprint, labels: true,
		links: linkKeys{
			"target":  {refs.TargetHTTPProxies, refs.TargetHTTPSProxies, targetTCPProxies, targetSSLProxies, targetGRPCProxies},
			"network": {refs.Networks}, "subnetwork": {refs.Subnetworks}, "backendService": {refs.BackendServices},
		},
		output:    words("selfLinkWithId serviceName pscConnectionId pscConnectionStatus baseForwardingRule attachedExtensions"),
		patchable: []string{"loadBalancingScheme", ruleStages.state, ruleStages.percentage},
		enums: map[string][]string{
			"loadBalancingScheme": schemes, "ipVersion": ipVersions, "networkTier": tiers, ruleStages.state: migrationStates,
		},
	},
	refs.TargetHTTPProxies: {
		singular: "targetHttpProxy", message: (*computepb.TargetHttpProxy)(nil), aggregated: "targetHttpProxyAggregatedList",
		global: methods("patch setUrlMap"), regional: methods("setUrlMap"),
		locking: requiredFingerprint, links: proxyLinks, patchable: words("urlMap httpKeepAliveTimeoutSec"),
	},
	refs.TargetHTTPSProxies: {
		singular: "targetHttpsProxy", message: (*computepb.TargetHttpsProxy)(nil), aggregated: "targetHttpsProxyAggregatedList",
		global:   methods("patch setUrlMap setSslCertificates setSslPolicy setCertificateMap setQuicOverride"),
		regional: methods("patch setUrlMap setSslCertificates"),
		locking:  requiredFingerprint, links: proxyLinks,
		patchable: words("urlMap sslCertificates sslPolicy certificateMap quicOverride tlsEarlyData serverTlsPolicy authorizationPolicy httpKeepAliveTimeoutSec"),
		enums: map[string][]string{
			"quicOverride": words("NONE ENABLE DISABLE"), "tlsEarlyData": words("DISABLED PERMISSIVE STRICT UNRESTRICTED"),
		},
	},
	refs.URLMaps: {
		singular: "urlMap", message: (*computepb.UrlMap)(nil), aggregated: "urlMapsAggregatedList",
		global: methods("patch update validate invalidateCache"), regional: methods("patch update validate"),
		locking: requiredFingerprint, output: words("status"),
		links: linkKeys{"defaultService": backendKinds, "service": backendKinds, "backendService": backendKinds, "errorService": {refs.BackendBuckets}},
	},
	refs.BackendServices: {
		singular: "backendService", message: (*computepb.BackendService)(nil), aggregated: "backendServiceAggregatedList",
		global:   methods("patch update getHealth setSecurityPolicy setEdgeSecurityPolicy addSignedUrlKey deleteSignedUrlKey"),
		regional: methods("patch update getHealth setSecurityPolicy"),
		locking:  requiredFingerprint, output: words("securityPolicy edgeSecurityPolicy usedBy params"), immutable: words("network"),
		links: linkKeys{
			"group": {refs.InstanceGroups, refs.NetworkEndpointGroups}, "network": {refs.Networks},
			"healthChecks":   {refs.HealthChecks, refs.HTTPHealthChecks, refs.HTTPSHealthChecks},
			"securityPolicy": {refs.SecurityPolicies}, "edgeSecurityPolicy": {refs.SecurityPolicies},
		},
		enums: map[string][]string{
			"loadBalancingScheme": schemes, serviceStages.state: migrationStates, "compressionMode": compressionModes,
			"protocol":         words("HTTP HTTPS HTTP2 H2C GRPC SSL TCP UDP UNSPECIFIED"),
			"localityLbPolicy": words("ROUND_ROBIN LEAST_REQUEST RING_HASH RANDOM ORIGINAL_DESTINATION MAGLEV WEIGHTED_MAGLEV WEIGHTED_ROUND_ROBIN WEIGHTED_GCP_RENDEZVOUS"),
			"sessionAffinity":  words("NONE CLIENT_IP CLIENT_IP_NO_DESTINATION CLIENT_IP_PORT_PROTO CLIENT_IP_PROTO GENERATED_COOKIE HEADER_FIELD HTTP_COOKIE STRONG_COOKIE_AFFINITY"),
		},
	},
	refs.BackendBuckets: {
		singular: "backendBucket", message: (*computepb.BackendBucket)(nil), aggregated: "backendBucketAggregatedList",
		global: methods("patch update setEdgeSecurityPolicy addSignedUrlKey deleteSignedUrlKey"), regional: methods("patch"),
		links: linkKeys{"edgeSecurityPolicy": {refs.SecurityPolicies}}, output: words("edgeSecurityPolicy usedBy params"),
		immutable: words("loadBalancingScheme"),
		enums:     map[string][]string{"loadBalancingScheme": words("EXTERNAL_MANAGED INTERNAL_MANAGED"), "compressionMode": compressionModes},
	},
	refs.HealthChecks: {
		singular: "healthCheck", message: (*computepb.HealthCheck)(nil), aggregated: "healthChecksAggregatedList",
		global: methods("patch update"), regional: methods("patch update"),
	},
	// Google's client has no message for a legacy check. That of a probe has its host, port and path.
	refs.HTTPHealthChecks:  {singular: "httpHealthCheck", message: (*computepb.HTTPHealthCheck)(nil), global: methods("patch update")},
	refs.HTTPSHealthChecks: {singular: "httpsHealthCheck", message: (*computepb.HTTPSHealthCheck)(nil), global: methods("patch update")},
	refs.NetworkEndpointGroups: {
		singular: "networkEndpointGroup", message: (*computepb.NetworkEndpointGroup)(nil), aggregated: "networkEndpointGroupAggregatedList",
		global: endpointMethods, regional: endpointMethods, zonal: endpointMethods,
		links: networkLinks, output: words("size"),
	},
	refs.SSLPolicies: {
		singular: "sslPolicy", message: (*computepb.SslPolicy)(nil), aggregated: "sslPoliciesAggregatedList", listKind: "sslPoliciesList",
		global: methods("patch"), regional: methods("patch"),
		locking: requiredFingerprint, output: words("enabledFeatures warnings"),
		patchable: words("profile minTlsVersion customFeatures postQuantumKeyExchange"),
		enums: map[string][]string{
			"profile": words("COMPATIBLE MODERN RESTRICTED FIPS_202205 CUSTOM"), "minTlsVersion": words("TLS_1_0 TLS_1_1 TLS_1_2 TLS_1_3"),
		},
	},
	refs.SSLCertificates: {
		singular: "sslCertificate", message: (*computepb.SslCertificate)(nil), aggregated: "sslCertificateAggregatedList",
		global: methods(""), regional: methods(""), output: words("subjectAlternativeNames expireTime"),
		enums: map[string][]string{"type": words("MANAGED SELF_MANAGED")},
	},
	refs.InstanceGroups: {
		singular: "instanceGroup", message: (*computepb.InstanceGroup)(nil), aggregated: "instanceGroupAggregatedList",
		regional: words("get list setNamedPorts"), zonal: methods("setNamedPorts"), locking: optionalFingerprint, links: networkLinks,
	},
	refs.Networks: {singular: "network", message: (*computepb.Network)(nil), global: methods("")},
	refs.Subnetworks: {
		singular: "subnetwork", message: (*computepb.Subnetwork)(nil), aggregated: "subnetworkAggregatedList",
		regional: methods(""), locking: requiredFingerprint, links: linkKeys{"network": {refs.Networks}},
	},
	refs.SecurityPolicies: {
		singular: "securityPolicy", message: (*computepb.SecurityPolicy)(nil), aggregated: "securityPoliciesAggregatedList",
		global: methods("patch setLabels"), regional: methods("patch setLabels"), locking: requiredFingerprint, labels: true, immutable: words("type"),
	},
	targetTCPProxies: {
		singular: "targetTcpProxy", aggregated: "targetTcpProxyAggregatedList", global: readOnly(), regional: readOnly(), links: proxyLinks,
	},
	targetSSLProxies:  {singular: "targetSslProxy", global: readOnly(), links: proxyLinks},
	targetGRPCProxies: {singular: "targetGrpcProxy", global: readOnly(), links: proxyLinks},
	computeOperations: {
		singular: "operation", aggregated: "operationAggregatedList",
		global: operationMethods, regional: operationMethods, zonal: operationMethods,
	},
}

var (
	endpointMethods  = methods("attachNetworkEndpoints detachNetworkEndpoints listNetworkEndpoints")
	operationMethods = words("get list wait")
)

func (k *computeKind) has(method string, at refs.Ref) bool {
	switch {
	case k == nil:
		return false
	case at.Zone != "":
		return slices.Contains(k.zonal, method)
	case at.Region != "":
		return slices.Contains(k.regional, method)
	}
	return slices.Contains(k.global, method)
}

// fillDefaults makes the changes that the server makes to any body of a kind.
func fillDefaults(ref refs.Ref, body object) {
	switch ref.Kind {
	case refs.Addresses:
		addressDefaults(body)
	case refs.ForwardingRules:
		ruleDefaults(body)
	case refs.TargetHTTPSProxies:
		body.fill(object{"tlsEarlyData": "DISABLED"})
		if ref.IsGlobal() {
			body.fill(object{"quicOverride": "NONE"})
		}
	case refs.URLMaps:
		urlMapDefaults(body)
	case refs.BackendServices:
		serviceDefaults(ref, body)
	case refs.BackendBuckets:
		bucketDefaults(body)
	case refs.HealthChecks:
		healthCheckDefaults(body)
	case refs.NetworkEndpointGroups:
		body.fill(object{"networkEndpointType": "GCE_VM_IP_PORT", "size": 0})
	case refs.SSLPolicies:
		sslPolicyDefaults(body)
	case refs.SSLCertificates:
		body.fill(object{"type": "SELF_MANAGED"})
	case refs.Subnetworks:
		body.fill(object{"purpose": "PRIVATE"})
	case refs.SecurityPolicies:
		body.fill(object{"type": "CLOUD_ARMOR"})
	}
}

// checkKind applies the rules of the resource's own kind.
func (w *write) checkKind() {
	switch w.ref.Kind {
	case refs.Addresses:
		w.checkAddress()
	case refs.ForwardingRules:
		w.checkRule()
	case refs.TargetHTTPProxies, refs.TargetHTTPSProxies:
		w.checkProxy()
	case refs.URLMaps:
		w.checkURLMap()
	case refs.BackendServices:
		w.checkService()
	case refs.BackendBuckets:
		w.checkBucket()
	case refs.HealthChecks:
		w.checkHealthCheck()
	case refs.NetworkEndpointGroups:
		w.checkEndpointGroup()
	case refs.SSLPolicies:
		w.checkSSLPolicy()
	case refs.SSLCertificates:
		w.checkSSLCertificate()
	case refs.Subnetworks:
		w.checkSubnetwork()
	}
}
