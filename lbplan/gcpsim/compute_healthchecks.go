package gcpsim

import "strings"

// probes maps a health check's type to its sub-message.
var probes = map[string]string{
	"HTTP": "httpHealthCheck", "HTTPS": "httpsHealthCheck", "HTTP2": "http2HealthCheck", "TCP": "tcpHealthCheck",
	"SSL": "sslHealthCheck", "GRPC": "grpcHealthCheck", "GRPC_WITH_TLS": "grpcTlsHealthCheck",
}

var probePorts = map[string]int{"HTTP": 80, "TCP": 80, "HTTPS": 443, "HTTP2": 443, "SSL": 443}

func probeOf(check object) object { return check.object(probes[check.text("type")]) }

func healthCheckDefaults(body object) {
	body.fill(object{"checkIntervalSec": 5, "timeoutSec": 5, "healthyThreshold": 2, "unhealthyThreshold": 2})
	kind, probe := body.text("type"), probeOf(body)
	if port, ok := probePorts[kind]; ok {
		probe.fill(object{"proxyHeader": "NONE"})
		if how := probe.text("portSpecification"); (how == "" || how == "USE_FIXED_PORT") && !probe.has("portName") {
			probe.fill(object{"port": port})
		}
	}
	if strings.HasPrefix(kind, "HTTP") {
		probe.fill(object{"requestPath": "/"})
	}
}

func (w *write) checkHealthCheck() {
	w.requireField("type")
	probe, given := probeOf(w.body), 0
	for _, field := range probes {
		given += w.body.count(field)
	}
	w.check(probe != nil && given == 1, "type", "Exactly one protocol-specific health check must be specified, and it must match the type.")
	for _, field := range words("checkIntervalSec timeoutSec") {
		w.check(w.body.number(field) >= 1 && w.body.number(field) <= 300, field, "Must be between 1 and 300.")
	}
	for _, field := range words("healthyThreshold unhealthyThreshold") {
		w.check(w.body.number(field) >= 1 && w.body.number(field) <= 10, field, "Must be between 1 and 10.")
	}
	w.check(w.body.number("timeoutSec") <= w.body.number("checkIntervalSec"), "timeoutSec", "It cannot exceed checkIntervalSec.")
	field := probes[w.body.text("type")]
	w.require(probe.text("portSpecification") != "USE_SERVING_PORT" || probe.number("port") == 0, field+".port", probe["port"], "It cannot be specified with USE_SERVING_PORT.")
	w.checkRange(probe, field+".", "port", 1, 65535)
	w.require(!probe.has("requestPath") || strings.HasPrefix(probe.text("requestPath"), "/"), field+".requestPath", probe["requestPath"], "Must start with '/'.")
}
