package kinds

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// The parts of the table that are built from a pattern.

// Probes maps each type of health check to the field that configures it.
var Probes = map[string]string{
	"HTTP": "httpHealthCheck", "HTTPS": "httpsHealthCheck", "HTTP2": "http2HealthCheck", "TCP": "tcpHealthCheck",
	"SSL": "sslHealthCheck", "GRPC": "grpcHealthCheck", "GRPC_WITH_TLS": "grpcTlsHealthCheck",
}

// RouteFields are the fields in which one part of a URL map names backends.
type RouteFields struct{ Service, Action, ErrorPolicy string }

// A URL map and each of its path matchers have a default route. Each path rule and route rule has a route.
var (
	DefaultRoute = RouteFields{"defaultService", "defaultRouteAction", "defaultCustomErrorResponsePolicy"}
	RuleRoute    = RouteFields{"service", "routeAction", "customErrorResponsePolicy"}
)

func urlMapReferences() []Reference {
	references := []Reference{to("tests.service", refs.BackendServices, refs.BackendBuckets)}
	add := func(holder string, route RouteFields) {
		references = append(references,
			to(holder+route.Service, refs.BackendServices, refs.BackendBuckets),
			to(holder+route.Action+".weightedBackendServices.backendService", refs.BackendServices),
			to(holder+route.Action+".requestMirrorPolicy.backendService", refs.BackendServices),
			to(holder+route.ErrorPolicy+".errorService", refs.BackendBuckets),
		)
	}
	add("", DefaultRoute)
	add("pathMatchers.", DefaultRoute)
	add("pathMatchers.pathRules.", RuleRoute)
	add("pathMatchers.routeRules.", RuleRoute)
	return references
}

func withCDNDefaults(defaults map[string]any) map[string]any {
	maps.Copy(defaults, map[string]any{
		"cdnPolicy.cacheMode": "CACHE_ALL_STATIC", "cdnPolicy.requestCoalescing": true,
		"cdnPolicy.clientTtl": 3600.0, "cdnPolicy.defaultTtl": 3600.0, "cdnPolicy.maxTtl": 86400.0,
	})
	return defaults
}

// withCDNCleared turns off the settings whose server default is not known for sure.
func withCDNCleared(cleared map[string]any) map[string]any {
	maps.Copy(cleared, map[string]any{
		"cdnPolicy.negativeCaching": false, "cdnPolicy.serveWhileStale": 0.0, "cdnPolicy.signedUrlCacheMaxAgeSec": "0",
	})
	return cleared
}

var cdnExclusions = []Exclusion{
	{When: "cdnPolicy.cacheMode", Is: []any{"USE_ORIGIN_HEADERS"}, Fields: []string{"clientTtl", "defaultTtl", "maxTtl"}},
	{When: "cdnPolicy.cacheMode", Is: []any{"FORCE_CACHE_ALL"}, Fields: []string{"maxTtl"}},
	{When: "cdnPolicy.negativeCaching", Is: []any{false}, Fields: []string{"negativeCachingPolicy"}},
}

func backendExclusions() []Exclusion {
	rate := []string{"maxRate", "maxRatePerInstance", "maxRatePerEndpoint"}
	connections := []string{"maxConnections", "maxConnectionsPerInstance", "maxConnectionsPerEndpoint"}
	inFlight := []string{"maxInFlightRequests", "maxInFlightRequestsPerInstance", "maxInFlightRequestsPerEndpoint"}
	utilization := []string{"maxUtilization"}
	return slices.Concat(
		oneOf("backends", rate...), oneOf("backends", connections...), oneOf("backends", inFlight...),
		oneOf("cdnPolicy.cacheKeyPolicy", "queryStringWhitelist", "queryStringBlacklist"),
		oneOf("consistentHash", "httpCookie", "httpHeaderName"),
		[]Exclusion{
			{When: "backends.balancingMode", Is: []any{"RATE"}, Fields: slices.Concat(utilization, connections, inFlight)},
			{When: "backends.balancingMode", Is: []any{"CONNECTION"}, Fields: slices.Concat(utilization, rate, inFlight)},
			{When: "backends.balancingMode", Is: []any{"IN_FLIGHT"}, Fields: slices.Concat(utilization, rate, connections)},
			{When: "logConfig.enable", Is: []any{false}, Fields: []string{"sampleRate", "optionalMode", "optionalFields"}},
			{When: "logConfig.optionalMode", Is: []any{"EXCLUDE_ALL_OPTIONAL", "INCLUDE_ALL_OPTIONAL"}, Fields: []string{"optionalFields"}},
			{When: "sessionAffinity", Is: []any{"NONE", "CLIENT_IP", "GENERATED_COOKIE", "HEADER_FIELD", "HTTP_COOKIE"}, Fields: []string{"strongSessionAffinityCookie"}},
			{When: "cdnPolicy.cacheKeyPolicy.includeQueryString", Is: []any{false}, Fields: []string{"queryStringWhitelist", "queryStringBlacklist"}},
		},
	)
}

func healthCheckDefaults() map[string]any {
	defaults := map[string]any{"checkIntervalSec": 5.0, "timeoutSec": 5.0, "healthyThreshold": 2.0, "unhealthyThreshold": 2.0}
	for probe, port := range map[string]float64{"HTTP": 80, "TCP": 80, "HTTPS": 443, "HTTP2": 443, "SSL": 443} {
		defaults[Probes[probe]+".port"] = port
		defaults[Probes[probe]+".proxyHeader"] = "NONE"
		if probe != "TCP" && probe != "SSL" {
			defaults[Probes[probe]+".requestPath"] = "/"
		}
	}
	return defaults
}

func healthCheckExclusions() []Exclusion {
	fields := slices.Sorted(maps.Values(Probes))
	exclusions := oneOf("", fields...)
	for _, probe := range slices.Sorted(maps.Keys(Probes)) {
		field := Probes[probe]
		exclusions = append(exclusions,
			Exclusion{When: "type", Is: []any{probe}, Fields: lists.OnlyIn(fields, []string{field})},
			Exclusion{When: field + ".portSpecification", Is: []any{"USE_SERVING_PORT"}, Fields: []string{"port"}},
			Exclusion{When: field + ".port", Fields: []string{"portSpecification"}},
		)
	}
	return exclusions
}

// oneOf makes each of the fields under parent exclude the others.
func oneOf(parent string, fields ...string) []Exclusion {
	var exclusions []Exclusion
	for _, field := range fields {
		exclusions = append(exclusions, Exclusion{When: body.Join(parent, field), Fields: lists.OnlyIn(fields, []string{field})})
	}
	return exclusions
}

func probePorts() (paths []string) {
	for _, probe := range Probes {
		paths = append(paths, probe+".port")
	}
	return paths
}
