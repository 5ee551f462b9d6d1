package kinds

import (
	"math"

	"github.com/safelb/safelb/refs"
)

// Range holds the least and the greatest value that the API takes for a number.
type Range struct{ Least, Most float64 }

// RangeOf returns the range of the number at a dotted path, if it has one.
// Package routes knows those of a URL map.
func RangeOf(kind refs.Kind, path string) (Range, bool) {
	r, ok := ranges[kind][path]
	return r, ok
}

var ranges = map[refs.Kind]map[string]Range{
	refs.BackendServices:       serviceRanges(),
	refs.BackendBuckets:        cdnRanges(),
	refs.HealthChecks:          healthCheckRanges(),
	refs.NetworkEndpointGroups: {"defaultPort": ports, "endpoints.port": ports, "pscData.producerPort": ports},
}

const day = 24 * 60 * 60

var (
	ports      = Range{1, 65535}
	fraction   = Range{0, 1}
	percentage = Range{0, 100}
	amount     = Range{0, math.MaxInt32}
)

func cdnRanges() map[string]Range {
	ttl := Range{0, 366 * day}
	return map[string]Range{
		"cdnPolicy.clientTtl": ttl, "cdnPolicy.defaultTtl": ttl, "cdnPolicy.maxTtl": ttl,
		"cdnPolicy.serveWhileStale": {0, 7 * day}, "cdnPolicy.negativeCachingPolicy.ttl": {0, 1800},
	}
}

func serviceRanges() map[string]Range {
	all := cdnRanges()
	set := func(r Range, prefix string, fields ...string) {
		for _, field := range fields {
			all[prefix+field] = r
		}
	}
	all["timeoutSec"] = Range{1, math.MaxInt32}
	all["affinityCookieTtlSec"] = Range{0, 14 * day}
	all["connectionDraining.drainingTimeoutSec"] = Range{0, 3600}
	set(fraction, "", "logConfig.sampleRate", "backends.maxUtilization", "backends.customMetrics.maxUtilization")
	set(percentage, "outlierDetection.", "enforcingConsecutiveErrors", "enforcingConsecutiveGatewayFailure", "enforcingSuccessRate", "maxEjectionPercent")
	set(amount, "circuitBreakers.", "maxConnections", "maxPendingRequests", "maxRequests", "maxRequestsPerConnection", "maxRetries")
	for _, limit := range []string{"backends.maxRate", "backends.maxConnections", "backends.maxInFlightRequests"} {
		set(amount, limit, "", "PerInstance", "PerEndpoint")
	}
	for _, duration := range []string{
		"maxStreamDuration", "outlierDetection.interval", "outlierDetection.baseEjectionTime",
		"consistentHash.httpCookie.ttl", "strongSessionAffinityCookie.ttl",
	} {
		all[duration+".seconds"], all[duration+".nanos"] = Range{0, 315_576_000_000}, Range{0, 999_999_999}
	}
	return all
}

func healthCheckRanges() map[string]Range {
	all := map[string]Range{"checkIntervalSec": {1, 300}, "timeoutSec": {1, 300}, "healthyThreshold": {1, 10}, "unhealthyThreshold": {1, 10}}
	for _, probe := range Probes {
		all[probe+".port"] = ports
	}
	return all
}
