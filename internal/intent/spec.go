package intent

import (
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/routes"
)

// Spec is lbplan.Spec, which documents the fields, as this package takes it in.
type Spec struct {
	Settings

	SSLPolicy  *computepb.SslPolicy
	HTTPSProxy *computepb.TargetHttpsProxy
	HTTPProxy  *computepb.TargetHttpProxy
	Frontends  []FrontendSpec

	URLMap, HTTPURLMap    *computepb.UrlMap
	Hosts                 []HostSpec
	BackendServices       []*computepb.BackendService
	BackendBuckets        []*computepb.BackendBucket
	NetworkEndpointGroups []EndpointGroupSpec
	HealthChecks          []*computepb.HealthCheck

	Clear []string
}

// Settings are the parts of a spec that are not Google's messages. An [Intent] has them too.
type Settings struct {
	Project      string
	Name         string
	Formerly     []string
	Adopt        Adoption
	Omitted      Omitted
	Keep         []string
	Type         routes.Type
	Region       string
	Domains      []string
	Certificates Certificates
	SSLPolicyRef string
	HTTPS, HTTP  Listener
	Zones        []dnszone.Zone
}

// Names returns the spec's name, and then its former ones.
func (s *Settings) Names() []string { return append([]string{s.Name}, s.Formerly...) }

// Adoption says which resources that something else made the spec may change.
type Adoption struct {
	All  bool
	Only []string
}

// Omitted says what becomes of a field that the spec leaves out. "" asks before it resets one.
type Omitted string

// The choices.
const (
	Reset Omitted = "reset"
	Keep  Omitted = "keep"
)

// Listener says what a load balancer does with one protocol. "" keeps what it does.
type Listener string

// The listeners.
const (
	Serve    Listener = "serve"
	Redirect Listener = "redirect"
	None     Listener = "none"
)

// FrontendSpec is one address with its forwarding rules.
type FrontendSpec struct {
	Address     *computepb.Address
	AddressRef  string
	HTTPS, HTTP *computepb.ForwardingRule

	HTTPSProxy   *computepb.TargetHttpsProxy
	SSLPolicy    *computepb.SslPolicy
	SSLPolicyRef string
}

// EndpointGroupSpec is a network endpoint group with its endpoints.
type EndpointGroupSpec struct {
	Group     *computepb.NetworkEndpointGroup
	Endpoints []*computepb.NetworkEndpoint
}

// Certificates says how the domains get their certificates.
type Certificates struct {
	Mode           CertificateMode
	Map            string
	Authorization  Authorization
	IssuanceConfig string
	Existing       []string
	SelfManaged    []SelfManaged
}

// CertificateMode says how certificates are attached to the proxy.
type CertificateMode string

// The certificate modes.
const (
	ComputeMode CertificateMode = "compute"
	MapMode     CertificateMode = "map"
	ListMode    CertificateMode = "list"
)

// Authorization says how control of a domain is proved.
type Authorization string

// The ways to authorize a domain.
const (
	ByDNS           Authorization = "dns"
	ByPerProjectDNS Authorization = "dns-per-project"
	ByLoadBalancer  Authorization = "load-balancer"
)

// IsByDNS reports whether it asks for a DNS authorization of either type.
func (a Authorization) IsByDNS() bool { return a == ByDNS || a == ByPerProjectDNS }

// SelfManaged is a certificate to upload.
type SelfManaged struct {
	Name, Certificate, PrivateKey string
}
