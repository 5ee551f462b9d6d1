package view

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// HealthCheck says how a backend service probes its groups. It has one type, and the settings of that type.
type HealthCheck body.Object

// ProbeField returns the field that holds the settings of the check's type, or "".
func (c HealthCheck) ProbeField() string { return kinds.Probes[body.String(c, "type")] }

func (c HealthCheck) probeCount() int {
	return countSet(c, slices.Collect(maps.Values(kinds.Probes))...)
}

// HasOneProbe reports whether it has the settings of its type, and no others.
func (c HealthCheck) HasOneProbe() bool { return has(c, c.ProbeField()) && c.probeCount() == 1 }

// SetTypeFromProbe states the type, if only its settings are stated.
func (c HealthCheck) SetTypeFromProbe() {
	for probe, field := range kinds.Probes {
		if has(c, field) && !has(c, "type") && c.probeCount() == 1 {
			c["type"] = probe
		}
	}
}

// SetProbeFromType states the default settings, if only the type is stated.
func (c HealthCheck) SetProbeFromType() {
	if field := c.ProbeField(); field != "" && c.probeCount() == 0 {
		c[field] = body.Object{}
	}
}

// Timeout returns how many seconds a probe may take.
func (c HealthCheck) Timeout() float64 { return kinds.Of(refs.HealthChecks).Number(c, "timeoutSec") }

// Interval returns the seconds between probes.
func (c HealthCheck) Interval() float64 {
	return kinds.Of(refs.HealthChecks).Number(c, "checkIntervalSec")
}

// HasTwoPorts reports whether it states a port, and also asks for the one that serves.
func (c HealthCheck) HasTwoPorts() bool {
	return c.probe()["portSpecification"] == servingPort && has(c.probe(), "port")
}

// MayFailUnder reports whether a backend that passes this check might fail another.
func (c HealthCheck) MayFailUnder(other HealthCheck) bool {
	harmless := []string{DescriptionField, "logConfig", "checkIntervalSec", "healthyThreshold", "unhealthyThreshold"}
	if other.Timeout() >= c.Timeout() {
		harmless = append(harmless, "timeoutSec")
	}
	return len(lists.OnlyIn(kinds.Of(refs.HealthChecks).Changed(c, other), harmless)) > 0
}
