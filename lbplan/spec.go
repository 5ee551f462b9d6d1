package lbplan

import (
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/routes"
)

// Spec says what one owner wants: at most one load balancer, and any zones.
//
// It may be partial. A zero field or a nil slice of the Spec itself keeps what is live, and an
// empty slice that is not nil removes what the spec owns. Omitted says what an unset field of
// a message means. Any field is cleared by naming it in Clear.
type Spec struct {
	Project string // the project's ID
	Name    string // the owner: unique in the project, and the stem of default names
	// Formerly lists the spec's earlier names. What bears their marks is this spec's.
	Formerly []string
	Adopt    Adoption
	Type     routes.Type // found from the live load balancer; global external for a new one
	Region   string      // for regional types

	Domains      []string
	Certificates Certificates

	// SSLPolicy is a policy that the spec manages, SSLPolicyRef one that it only uses.
	SSLPolicy    *computepb.SslPolicy
	SSLPolicyRef string

	HTTPSProxy *computepb.TargetHttpsProxy
	HTTPProxy  *computepb.TargetHttpProxy
	HTTPS      Listener // Serve or None
	HTTP       Listener
	Frontends  []Frontend

	// URLMap, if it holds any routing, is the whole routing table.
	// A backend in it is a bare name or any full spelling.
	URLMap *computepb.UrlMap
	// HTTPURLMap gives the HTTP proxy routes of its own.
	HTTPURLMap *computepb.UrlMap
	// Hosts are the spec's own part of the URL map, which may be someone else's.
	Hosts                 []Host
	BackendServices       []*computepb.BackendService
	BackendBuckets        []*computepb.BackendBucket
	NetworkEndpointGroups []EndpointGroup
	HealthChecks          []*computepb.HealthCheck

	Zones []dnszone.Zone

	// Clear lists the fields to clear, as null does in a spec file. A path uses the
	// file's keys, and picks a list's element by its index or its name:
	// "sslPolicy", "backendServices[web].securityPolicy", "zones[0].labels.team".
	Clear []string

	// Omitted says what becomes of a field that is left out of a resource which the spec defines.
	// If it is not set, such a field is kept on an adopted resource, and on one that the
	// spec made it is reset, under the hazard [ResetsField].
	Omitted Omitted
	// Keep lists the fields that are never reset, spelled as in Clear.
	Keep []string
}

// Omitted says what becomes of a field that a spec leaves out.
type Omitted string

// The values of [Spec.Omitted].
const (
	Reset Omitted = "reset" // it goes back to its default, if it has a usable one
	Keep  Omitted = "keep"  // it keeps its live value
)

// Adoption says which resources that something else made the spec may change.
// They are never deleted, and another spec's resources are never adopted.
type Adoption struct {
	All  bool
	Only []string // names or references
}

// Listener says what a load balancer does with one protocol.
type Listener string

// The values of [Spec.HTTP] and [Spec.HTTPS].
const (
	Serve    Listener = "serve"
	Redirect Listener = "redirect" // to HTTPS
	None     Listener = "none"
)

// Frontend is one address with its forwarding rules.
// Each frontend after the first names its parts.
type Frontend struct {
	// Address is an address that the spec manages, AddressRef one that it only uses.
	Address    *computepb.Address
	AddressRef string
	HTTPS      *computepb.ForwardingRule
	HTTP       *computepb.ForwardingRule

	// Any of these gives the frontend an HTTPS proxy of its own, such as one with mutual TLS.
	// It has the main proxy's routes and certificates, and by default its SSL policy.
	HTTPSProxy   *computepb.TargetHttpsProxy
	SSLPolicy    *computepb.SslPolicy
	SSLPolicyRef string
}

// Host is some host names, and the routes for their requests. It is stated whole.
type Host struct {
	Names   []string
	Matcher *computepb.PathMatcher // it needs no name
}

// EndpointGroup is a serverless, internet or Private Service Connect group.
// The message's Region, a bare name or a link, says where it lives.
type EndpointGroup struct {
	Group     *computepb.NetworkEndpointGroup
	Endpoints []*computepb.NetworkEndpoint // of an internet group
}

// Certificates says how the domains get their certificates.
type Certificates struct {
	Mode          CertificateMode
	Map           string // the certificate map's name
	Authorization Authorization
	// IssuanceConfig is the name or path of the private authority's config that managed certificates come from.
	// Without it, a replacement keeps its predecessor's. Clear "certificates.issuanceConfig" for public ones.
	IssuanceConfig string
	Existing       []string // references to certificates that are used and never changed
	SelfManaged    []SelfManaged
}

// CertificateMode says how certificates are attached to the proxy.
type CertificateMode string

// The certificate modes.
const (
	ComputeMode CertificateMode = "compute" // Compute certificates in the proxy's list
	MapMode     CertificateMode = "map"     // a Certificate Manager map
	ListMode    CertificateMode = "list"    // Certificate Manager certificates in the proxy's list
)

// Authorization says how control of a domain is proved to Certificate Manager.
type Authorization string

// The ways to authorize a domain.
const (
	DNSAuthorization           Authorization = "dns"
	PerProjectDNSAuthorization Authorization = "dns-per-project" // its CNAME does not need _acme-challenge
	LoadBalancerAuthorization  Authorization = "load-balancer"
)

// SelfManaged is a certificate to upload.
type SelfManaged struct {
	Name        string
	Certificate string // the PEM chain, leaf first
	PrivateKey  Secret // PEM
}

// Secret is text that prints and marshals as "[redacted]".
type Secret string

// String hides the secret.
func (Secret) String() string { return "[redacted]" }

// GoString hides the secret.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides the secret.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
