package world

import (
	"slices"

	"github.com/safelb/safelb/refs"
)

// LoadBalancerKinds are read in every scope, since a referrer can be anywhere.
var LoadBalancerKinds = []refs.Kind{
	refs.ForwardingRules, refs.Addresses, refs.TargetHTTPSProxies, refs.TargetHTTPProxies, refs.URLMaps,
	refs.BackendServices, refs.BackendBuckets, refs.HealthChecks, refs.NetworkEndpointGroups,
	refs.SSLCertificates, refs.SSLPolicies,
}

// IsRead reports whether a kind is read whenever a spec refers to it, so that one which was not found does not exist.
func IsRead(kind refs.Kind) bool {
	isUsedByReference := kind == refs.InstanceGroups || kind == refs.Subnetworks || kind == refs.SecurityPolicies
	return slices.Contains(LoadBalancerKinds, kind) || kind.Service() == refs.CertificateManager || isUsedByReference
}

// IsPolicy reports whether a kind lives in an API that is referred to and never read.
// A live reference to one may spell the project as a number.
func IsPolicy(kind refs.Kind) bool {
	return kind.Service() == refs.NetworkSecurity || kind.Service() == refs.NetworkServices
}

// IsLegacyCheck reports whether r is one of the old kinds of health check, which are not read.
func IsLegacyCheck(r refs.Ref) bool {
	return r.Kind == refs.HTTPHealthChecks || r.Kind == refs.HTTPSHealthChecks
}
