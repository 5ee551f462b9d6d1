package preflight_test

import (
	"testing"

	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/plan/preflight"
)

func TestCheck(t *testing.T) {
	const internal = "type: regional-internal\nregion: us-east1\n"
	for _, c := range []struct{ name, spec, live, problem string }{
		{"a field of the type", "backendServices: [{name: web, enableCDN: true}]", plantest.Site, ""},
		{"a field of another type", internal + "backendServices: [{name: web, enableCDN: true}]", "", `backendServices\[0\].enableCDN: the type regional-internal`},
		{"a number out of range", "healthChecks: [{name: web, checkIntervalSec: 301}]", "", `healthChecks\[0\].checkIntervalSec: `},
		{"another type than the live one", "type: classic", plantest.Site, "type: the load balancer is global-external"},
		{"a regional type with no region", "type: regional-external", "", "region: .*needs a region"},
		{"a region with no type", "region: us-east1", "", "type: with a region"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := plantest.Draft(t, c.spec, c.live)
			preflight.Check(d)
			plantest.WantProblem(t, d, c.problem)
		})
	}
}
