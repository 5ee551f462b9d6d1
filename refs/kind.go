package refs

// Service is the host name of the Google API that holds a resource.
type Service string

// The APIs whose resources a Ref can name.
const (
	Compute            Service = "compute.googleapis.com"
	CertificateManager Service = "certificatemanager.googleapis.com"
	CloudRun           Service = "run.googleapis.com"
	DNS                Service = "dns.googleapis.com"
	NetworkSecurity    Service = "networksecurity.googleapis.com"
	NetworkServices    Service = "networkservices.googleapis.com"
)

// Kind is the name of a collection as it stands in an API path.
type Kind string

// Compute kinds. A Ref can also hold a Compute kind that is not listed.
const (
	Addresses             Kind = "addresses"
	BackendBuckets        Kind = "backendBuckets"
	BackendServices       Kind = "backendServices"
	ForwardingRules       Kind = "forwardingRules"
	HealthChecks          Kind = "healthChecks"
	HTTPHealthChecks      Kind = "httpHealthChecks"  // legacy
	HTTPSHealthChecks     Kind = "httpsHealthChecks" // legacy
	InstanceGroups        Kind = "instanceGroups"
	NetworkEndpointGroups Kind = "networkEndpointGroups"
	Networks              Kind = "networks"
	Operations            Kind = "operations"
	SecurityPolicies      Kind = "securityPolicies"
	SSLCertificates       Kind = "sslCertificates"
	SSLPolicies           Kind = "sslPolicies"
	Subnetworks           Kind = "subnetworks"
	TargetHTTPProxies     Kind = "targetHttpProxies"
	TargetHTTPSProxies    Kind = "targetHttpsProxies"
	URLMaps               Kind = "urlMaps"

	// NetworkEndpoints is the list of endpoints under a network endpoint group.
	NetworkEndpoints Kind = "networkEndpoints"
)

// Certificate Manager kinds.
const (
	Certificates               Kind = "certificates"
	CertificateIssuanceConfigs Kind = "certificateIssuanceConfigs"
	CertificateMapEntries      Kind = "certificateMapEntries"
	CertificateMaps            Kind = "certificateMaps"
	DNSAuthorizations          Kind = "dnsAuthorizations"
	trustConfigs               Kind = "trustConfigs"
)

// Cloud DNS kinds.
const (
	DNSKeys      Kind = "dnsKeys"
	ManagedZones Kind = "managedZones"
	RecordSets   Kind = "rrsets"
)

// CloudRunServices are what serverless network endpoint groups lead to.
const CloudRunServices Kind = "services"

// Network Security and Network Services kinds, which proxies and backend services refer to.
const (
	AuthorizationPolicies        Kind = "authorizationPolicies"
	BackendAuthenticationConfigs Kind = "backendAuthenticationConfigs"
	ClientTLSPolicies            Kind = "clientTlsPolicies"
	ServerTLSPolicies            Kind = "serverTlsPolicies"

	ServiceBindings   Kind = "serviceBindings"
	ServiceLBPolicies Kind = "serviceLbPolicies"
)

// hasLocations reports whether the API spells a scope as locations/NAME.
func (s Service) hasLocations() bool { return s != Compute && s != DNS }

// Service returns the API that holds resources of this kind.
func (k Kind) Service() Service {
	switch k {
	case Certificates, CertificateIssuanceConfigs, CertificateMapEntries, CertificateMaps, DNSAuthorizations, trustConfigs:
		return CertificateManager
	case DNSKeys, ManagedZones, RecordSets:
		return DNS
	case CloudRunServices:
		return CloudRun
	case AuthorizationPolicies, BackendAuthenticationConfigs, ClientTLSPolicies, ServerTLSPolicies:
		return NetworkSecurity
	case ServiceBindings, ServiceLBPolicies:
		return NetworkServices
	default:
		return Compute
	}
}

// parent returns the kind that resources of this kind live under, if any.
func (k Kind) parent() Kind {
	switch k {
	case CertificateMapEntries:
		return CertificateMaps
	case DNSKeys, RecordSets:
		return ManagedZones
	case NetworkEndpoints:
		return NetworkEndpointGroups
	default:
		return ""
	}
}
