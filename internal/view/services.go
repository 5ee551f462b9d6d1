package view

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// Service is a backend service. A backend bucket has some of the same fields, and is viewed as one too.
type Service body.Object

// Fields of a backend service that the planner handles whole.
const (
	ServiceBackendsField  = "backends"
	ServiceCDNPolicyField = "cdnPolicy"
	SchemeField           = "loadBalancingScheme"
)

// Scheme returns the load balancing scheme, which is the classic one where none is stated.
func (s Service) Scheme() lbtype.Scheme { return cmp.Or(s.StatedScheme(), lbtype.ClassicScheme) }

// StatedScheme returns the scheme, or "".
func (s Service) StatedScheme() lbtype.Scheme { return lbtype.Scheme(body.String(s, SchemeField)) }

// SetScheme sets the scheme.
func (s Service) SetScheme(scheme lbtype.Scheme) { s[SchemeField] = string(scheme) }

// BucketName returns the Cloud Storage bucket of a backend bucket.
func (s Service) BucketName() string { return body.String(s, "bucketName") }

// Backends returns the service's groups with their settings.
func (s Service) Backends() []Backend { return elements[Backend](s, ServiceBackendsField) }

// SetsBackends reports whether a request sets the backends, or clears them.
func (s Service) SetsBackends() bool {
	_, sets := s[ServiceBackendsField]
	return sets
}

// WithBackends returns a copy with other backends.
func (s Service) WithBackends(backends []Backend) Service {
	return body.Apply(s, body.Object{ServiceBackendsField: list(backends)})
}

// WithBackendsOf returns a copy with another's backends.
func (s Service) WithBackendsOf(other Service) Service {
	return body.WithFields(s, other, ServiceBackendsField)
}

// Groups returns the service's groups.
func (s Service) Groups() []refs.Ref { return groupsOf(s.Backends()) }

// GroupsWithCapacity returns those whose capacityScaler is not 0.
func (s Service) GroupsWithCapacity() []refs.Ref {
	return groupsOf(slices.DeleteFunc(s.Backends(), func(b Backend) bool { return b.Capacity() == 0 }))
}

func groupsOf(backends []Backend) []refs.Ref {
	return lists.Filter(lists.Map(backends, Backend.Group), func(group refs.Ref) bool { return !group.IsZero() })
}

// HealthCheckSpellings returns the health checks as they are spelled.
func (s Service) HealthCheckSpellings() []string { return body.Elements[string](s, "healthChecks") }

// HealthChecks returns the health checks, of which the API allows one.
func (s Service) HealthChecks() []refs.Ref { return lists.Map(s.HealthCheckSpellings(), ParseLink) }

// SetHealthChecks sets the health checks.
func (s Service) SetHealthChecks(checks []refs.Ref) {
	s["healthChecks"] = body.List(lists.Map(checks, refs.Ref.Link))
}

// Protocol returns what a service speaks to its groups.
func (s Service) Protocol() string { return cmp.Or(body.String(s, "protocol"), "HTTP") }

// PortName returns the named port of its instance groups that gets the requests.
func (s Service) PortName() string { return cmp.Or(body.String(s, "portName"), "http") }

// HasOwnPortName reports whether the port name is not the default.
func (s Service) HasOwnPortName() bool { return s.PortName() != Service(nil).PortName() }

// HasOwnTimeout reports whether the timeout is not the default.
func (s Service) HasOwnTimeout() bool {
	return has(kinds.Of(refs.BackendServices).Normal(s), "timeoutSec")
}

// ProbedDifferently reports whether a group that is healthy under one service's settings might fail under the other's.
func (s Service) ProbedDifferently(other Service) bool {
	changed := lists.Set(kinds.Of(refs.BackendServices).Changed(s, other))
	return changed["healthChecks"] || changed["portName"] || changed["protocol"]
}

// TrialCopy returns what decides the health of the service's groups, and its protection.
func (s Service) TrialCopy() Service {
	trial := body.WithFields(nil, s, SchemeField, ServiceBackendsField, "protocol", "portName", "healthChecks", "securityPolicy", "edgeSecurityPolicy")
	if s.HasIAP() {
		trial["iap"] = body.Object{"enabled": true}
	}
	return trial
}

// HasIAP reports whether Identity-Aware Proxy is on.
func (s Service) HasIAP() bool { return body.As[bool](s, "iap.enabled") }

// HasOwnOAuthClient reports whether IAP uses a client other than Google's.
func (s Service) HasOwnOAuthClient() bool {
	return has(kinds.Of(refs.BackendServices).Normal(s), "iap.oauth2ClientId")
}

// HasOAuthSecret reports whether IAP's client secret is given. It never reads back.
func (s Service) HasOAuthSecret() bool { return has(s, "iap.oauth2ClientSecret") }

// OAuthClientID returns the ID of IAP's own client, or "".
func (s Service) OAuthClientID() string { return body.String(s, "iap.oauth2ClientId") }

// AccessKeyID returns the ID of the key that signs requests to a private origin, or "".
func (s Service) AccessKeyID() string {
	return body.String(s, "securitySettings.awsV4Authentication.accessKeyId")
}

// HasAccessKey reports whether that key is given. It never reads back.
func (s Service) HasAccessKey() bool { return has(s, "securitySettings.awsV4Authentication.accessKey") }

// RequestHeaderCount returns the number of custom request headers.
func (s Service) RequestHeaderCount() int { return length(s, "customRequestHeaders") }

// ResponseHeaderCount returns the number of custom response headers.
func (s Service) ResponseHeaderCount() int { return length(s, "customResponseHeaders") }

// SetNoHealthCheck drops an inherited health check, unless stated has one.
func (s Service) SetNoHealthCheck(stated Service) { s.dropInherited(stated, "healthChecks") }

// SetServerless drops the inherited settings that serverless groups rule out, unless stated has them.
func (s Service) SetServerless(stated Service) {
	s.dropInherited(stated, "healthChecks", "timeoutSec", "portName")
}

// SetConsistentWith drops the inherited settings that others rule out, where that takes more
// than one field to tell. What stated has stays, to be refused by name.
func (s Service) SetConsistentWith(stated Service) {
	policy := body.String(s, "localityLbPolicy")
	if hasAffinity := cmp.Or(body.String(s, "sessionAffinity"), "NONE") != "NONE"; policy == "" && hasAffinity {
		policy = "MAGLEV"
	}
	if hashes := policy == "MAGLEV" || policy == "RING_HASH" || has(s, "localityLbPolicies"); !hashes {
		s.dropInherited(stated, "consistentHash")
	}
	// IAP and Cloud CDN exclude each other, so turning one on turns the other off.
	if stated.HasIAP() {
		s.dropInherited(stated, "enableCDN")
	}
	if stated.HasCDN() && !has(stated, "iap.enabled") && s.HasIAP() {
		body.As[body.Object](s, "iap")["enabled"] = false
	}
}

func (s Service) dropInherited(stated Service, fields ...string) {
	body.Delete(s, lists.Filter(fields, func(field string) bool { return !has(stated, field) })...)
}

// LogsRequests reports whether logging is on.
func (s Service) LogsRequests() bool { return body.As[bool](s, "logConfig.enable") }

// LogSettings are the fields that count only while logging is on.
var LogSettings = []string{"logConfig.sampleRate", "logConfig.optionalMode", "logConfig.optionalFields"}

// SetLoggingOff keeps a service whose logging is off from being written for [LogSettings].
// The API refuses the optional fields then. It takes a rate, but need not store it.
func (s Service) SetLoggingOff(live Service) {
	wanted, had := body.As[body.Object](s, "logConfig"), body.As[body.Object](live, "logConfig")
	if wanted == nil {
		return
	}
	if live.LogsRequests() {
		had = nil
	}
	body.SetFields(wanted, had, "optionalMode", "optionalFields")
	if had != nil && !has(had, "sampleRate") {
		delete(wanted, "sampleRate")
	}
}

// Backend is one group of a backend service, with the service's settings for it.
type Backend body.Object

// The balancing modes that the planner tells apart.
const (
	UtilizationMode   = "UTILIZATION"
	RateMode          = "RATE"
	CustomMetricsMode = "CUSTOM_METRICS"
)

// GroupSpelling returns the group as it is spelled.
func (b Backend) GroupSpelling() string { return body.String(b, "group") }

// Group returns the group.
func (b Backend) Group() refs.Ref { return ParseLink(b.GroupSpelling()) }

// Mode returns the balancing mode.
func (b Backend) Mode() string { return cmp.Or(body.String(b, "balancingMode"), UtilizationMode) }

// Capacity returns the capacityScaler.
func (b Backend) Capacity() float64 {
	if scaler, stated := b["capacityScaler"].(float64); stated {
		return scaler
	}
	return 1
}

// ChangesCapacity reports whether it states another capacityScaler than live has.
func (b Backend) ChangesCapacity(live Backend) bool { return changes(b, live, "capacityScaler") }

// SetCapacityAs gives it the capacityScaler that live has, or none.
func (b Backend) SetCapacityAs(live Backend) { body.SetFields(b, live, "capacityScaler") }

// HasMaxUtilization reports whether it states a maxUtilization.
func (b Backend) HasMaxUtilization() bool { return has(b, "maxUtilization") }

// ChangesMaxUtilization reports whether it states another maxUtilization than live has.
func (b Backend) ChangesMaxUtilization(live Backend) bool { return changes(b, live, "maxUtilization") }

// RateLimitCount returns how many of the ways to limit its rate are stated.
func (b Backend) RateLimitCount() int {
	return countSet(b, "maxRate", "maxRatePerInstance", "maxRatePerEndpoint")
}

func changes(o, live body.Object, field string) bool {
	return has(o, field) && !body.Equal(o[field], live[field])
}
