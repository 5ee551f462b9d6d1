package view

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

const servingPort = "USE_SERVING_PORT"

func (c HealthCheck) probe() body.Object { return body.As[body.Object](c, c.ProbeField()) }

// typeFor returns the type of check that speaks a service's protocol: this check's own, if that does.
func (c HealthCheck) typeFor(service Service) string {
	switch own, protocol := body.String(c, "type"), service.Protocol(); {
	case protocol == "H2C" && own == "GRPC", protocol == "HTTP2" && own == "GRPC_WITH_TLS":
		return own
	case kinds.Probes[protocol] != "":
		return protocol
	}
	return "TCP" // no other type of check speaks H2C
}

// ProbesAsRequestsGo reports whether the check uses the protocol and the port that a service's requests do.
func (c HealthCheck) ProbesAsRequestsGo(service Service) bool {
	return body.String(c, "type") == c.typeFor(service) && c.probe()["portSpecification"] == servingPort
}

// WithProbeFor returns a check that uses the protocol and the port that a service's requests do.
// It asks what this one asks, as far as its type can.
func (c HealthCheck) WithProbeFor(service Service) HealthCheck {
	check := HealthCheck(body.WithFields(body.Object{"type": c.typeFor(service)}, c, "checkIntervalSec", "timeoutSec"))
	var kept []string
	switch {
	case check.asksForPath() && c.asksForPath():
		kept = []string{"host", "requestPath", "response"}
	case check.ProbeField() == c.ProbeField():
		kept = []string{"grpcServiceName"}
	}
	check[check.ProbeField()] = body.WithFields(body.Object{"portSpecification": servingPort}, c.probe(), kept...)
	return check
}

func (c HealthCheck) asksForPath() bool {
	t := body.String(c, "type")
	return t == "HTTP" || t == "HTTPS" || t == "HTTP2"
}

// Contradicts reports whether the check probes the very port to which a service sends a
// group's requests, and only one of the two speaks TLS. Hardly any server answers both.
func (c HealthCheck) Contradicts(service Service, group Group) bool {
	kind := body.String(c, "type")
	speaksTLS := kind != "HTTP" && kind != "GRPC"
	if c.ProbeField() == "" || kind == "TCP" || speaksTLS == service.UsesTLS() {
		return false
	}
	if name := body.String(c.probe(), "portName"); c.probe()["portSpecification"] == servingPort || name != "" {
		return name == "" || name == service.PortName()
	}
	return slices.Contains(group.PortsNamed(service.PortName()), kinds.Of(refs.HealthChecks).Number(c, c.ProbeField()+".port"))
}
