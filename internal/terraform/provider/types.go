package provider

import (
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

type scope int

const (
	global scope = iota
	regional
	zonal
	located // globally or in a region, as its location says
)

// A resourceType says what one of the provider's types is in the API.
type resourceType struct {
	Kind   refs.Kind
	scope  scope
	parent string // the attribute that names what it lives under
}

// SSLProxies belong to another kind of load balancer, and are read to learn what they keep in use.
const SSLProxies refs.Kind = "targetSslProxies"

var types = map[string]resourceType{
	"compute_global_address":         {Kind: refs.Addresses},
	"compute_address":                {Kind: refs.Addresses, scope: regional},
	"compute_global_forwarding_rule": {Kind: refs.ForwardingRules},
	"compute_forwarding_rule":        {Kind: refs.ForwardingRules, scope: regional},

	"compute_target_http_proxy":       {Kind: refs.TargetHTTPProxies},
	"compute_target_https_proxy":      {Kind: refs.TargetHTTPSProxies},
	"compute_target_ssl_proxy":        {Kind: SSLProxies},
	"compute_url_map":                 {Kind: refs.URLMaps},
	"compute_backend_service":         {Kind: refs.BackendServices},
	"compute_backend_bucket":          {Kind: refs.BackendBuckets},
	"compute_health_check":            {Kind: refs.HealthChecks},
	"compute_http_health_check":       {Kind: refs.HTTPHealthChecks},
	"compute_https_health_check":      {Kind: refs.HTTPSHealthChecks},
	"compute_security_policy":         {Kind: refs.SecurityPolicies},
	"compute_ssl_policy":              {Kind: refs.SSLPolicies},
	"compute_ssl_certificate":         {Kind: refs.SSLCertificates},
	"compute_managed_ssl_certificate": {Kind: refs.SSLCertificates},
	"compute_network":                 {Kind: refs.Networks},
	"compute_subnetwork":              {Kind: refs.Subnetworks, scope: regional},

	"compute_instance_group":                {Kind: refs.InstanceGroups, scope: zonal},
	"compute_instance_group_manager":        {Kind: refs.InstanceGroups, scope: zonal},
	"compute_network_endpoint_group":        {Kind: refs.NetworkEndpointGroups, scope: zonal},
	"compute_global_network_endpoint_group": {Kind: refs.NetworkEndpointGroups},
	"compute_network_endpoint":              {refs.NetworkEndpoints, zonal, "network_endpoint_group"},
	"compute_region_network_endpoint":       {refs.NetworkEndpoints, regional, "region_network_endpoint_group"},
	"compute_global_network_endpoint":       {refs.NetworkEndpoints, global, "global_network_endpoint_group"},
	"cloud_run_service":                     {Kind: refs.CloudRunServices, scope: located},
	"cloud_run_v2_service":                  {Kind: refs.CloudRunServices, scope: located},

	"certificate_manager_certificate":           {Kind: refs.Certificates, scope: located},
	"certificate_manager_dns_authorization":     {Kind: refs.DNSAuthorizations, scope: located},
	"certificate_manager_certificate_map":       {Kind: refs.CertificateMaps},
	"certificate_manager_certificate_map_entry": {refs.CertificateMapEntries, global, "map"},

	"network_security_server_tls_policy":             {Kind: refs.ServerTLSPolicies, scope: located},
	"network_security_client_tls_policy":             {Kind: refs.ClientTLSPolicies, scope: located},
	"network_security_backend_authentication_config": {Kind: refs.BackendAuthenticationConfigs, scope: located},
	"network_services_service_lb_policies":           {Kind: refs.ServiceLBPolicies, scope: located},
	"network_services_service_binding":               {Kind: refs.ServiceBindings},

	"dns_managed_zone": {Kind: refs.ManagedZones},
	"dns_record_set":   {refs.RecordSets, global, "managed_zone"},
}

// typeOf also knows the regional twin of each type, which has region_ in its name.
func typeOf(name string) (resourceType, bool) {
	name, isGoogles := strings.CutPrefix(name, "google_")
	t, isKnown := types[name]
	if twin, isRegional := strings.CutPrefix(name, "compute_region_"); !isKnown && isRegional {
		t, isKnown = types["compute_"+twin]
		t.scope = regional
	}
	return t, isKnown && isGoogles
}

// renamed gives the fields whose attributes differ by more than their case and a plural.
var renamed = map[refs.Kind]map[string]string{
	refs.TargetHTTPSProxies: {managerCertificates: "sslCertificates"},
	refs.BackendServices:    {"connection_draining_timeout_sec": "connectionDraining.drainingTimeoutSec"},
	refs.Certificates:       {"certificate_pem": "pemCertificate"},
	SSLProxies:              {"backend_service": "service"},
}

// The two attributes that hold a proxy's list of certificates.
const (
	computeCertificates = "ssl_certificates"
	managerCertificates = "certificate_manager_certificates"
)

func setOf(names string) map[string]bool { return lists.Set(strings.Fields(names)) }

var (
	isWriteOnly = setOf("private_key private_key_wo pem_private_key private_key_pem oauth2_client_secret oauth2_client_secret_sha256 access_key")
	// The provider marks a chain as sensitive. Only the names in it are shown, as to any client.
	isChain = setOf("certificate pem_certificate certificate_pem")
	// A zonal group's size is out of date as soon as the same apply adds endpoints.
	isIgnored = setOf("id project region zone timeouts size")
	// The order of these blocks is that of their hashes.
	isSet = setOf("backend host_rule networks")
	// Whether a request is served does not depend on these, so it does no harm that their values are unknown.
	// The last two are unknown in each new route action of a global URL map.
	isInert = setOf(`name description labels effective_labels oauth2_client_id access_key_id test header_action custom_request_headers log_config ttl
		timeout max_stream_duration`)
	// The provider gives 0 for a number that is not set. These can be set to 0.
	canBeZero = setOf("capacity_scaler weight priority range_start range_end percentage")
	// Cloud DNS has no descriptors. Of its blocks that are read, these repeat.
	isRepeated = setOf("networks wrr geo backup_geo internal_load_balancers")
)

var fieldsByName sync.Map // by descriptor

// fieldOf returns the field of an attribute, or nil.
func fieldOf(message protoreflect.MessageDescriptor, attribute string) protoreflect.FieldDescriptor {
	cached, isCached := fieldsByName.Load(message)
	if !isCached {
		byName := map[string]protoreflect.FieldDescriptor{}
		for i := range message.Fields().Len() {
			field := message.Fields().Get(i)
			name := SnakeCase(field.JSONName())
			if byName[name] = field; field.IsList() && byName[strings.TrimSuffix(name, "s")] == nil {
				byName[strings.TrimSuffix(name, "s")] = field // a block is named for one element
			}
		}
		cached, _ = fieldsByName.LoadOrStore(message, byName)
	}
	byName, _ := cached.(map[string]protoreflect.FieldDescriptor)
	return byName[attribute]
}

// SnakeCase spells the API's fields as the provider does: IPAddress is ip_address, and enableCDN is enable_cdn.
func SnakeCase(fields string) string {
	isUpper := func(i int) bool { return i < len(fields) && fields[i] >= 'A' && fields[i] <= 'Z' }
	isLower := func(i int) bool { return i < len(fields) && fields[i] >= 'a' && fields[i] <= 'z' }
	var out strings.Builder
	for i := range len(fields) {
		if isUpper(i) && i > 0 && fields[i-1] != '.' && (!isUpper(i-1) || isLower(i+1)) {
			out.WriteByte('_')
		}
		out.WriteByte(fields[i])
	}
	return strings.ToLower(out.String())
}

func camelCase(attribute string) string {
	words := strings.Split(attribute, "_")
	for i, word := range words[1:] {
		if word != "" {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
