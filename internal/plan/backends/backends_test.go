package backends_test

import (
	"testing"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/plan/backends"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/schedule"
)

func plan(t *testing.T, spec string, changes ...string) (*converge.Draft, backends.Result) {
	t.Helper()
	d := plantest.Draft(t, spec, append([]string{plantest.Site}, changes...)...)
	plantest.Stub[schedule.Probed](d)
	plantest.Stub[schedule.Routed](d)
	return d, backends.Plan(d)
}

const green = "[{group: green, balancingMode: RATE, maxRatePerEndpoint: 10}]"

func TestOrder(t *testing.T) {
	for _, c := range []struct {
		name, spec string
		want       []string
	}{
		{"a check comes before its service",
			"healthChecks: [{name: api, type: TCP}]\nbackendServices: [{name: web}, {name: api, healthChecks: [api], backends: " + green + "}]",
			[]string{"create .*healthChecks/api", "create .*backendServices/api"}},
		{"a new group is healthy before the old one leaves",
			"backendServices: [{name: web, backends: " + green + "}]",
			[]string{"^change .*Services/web", "^healthy .*web", "^change .*Services/web"}},
		{"a new probe is tried on a copy",
			"healthChecks: [{name: web, httpHealthCheck: {requestPath: /up}}]\nbackendServices: [{name: web}]",
			[]string{"create .*healthChecks/web-trial", "create .*Services/web-trial", "^healthy .*web-trial", "^change .*healthChecks/web$"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, _ := plan(t, c.spec)
			plantest.Finish(t, d).WantOrder(c.want[0], c.want[1:]...)
		})
	}
}

func TestRestatedServiceNeedsNoStep(t *testing.T) {
	d, _ := plan(t, "backendServices: [{name: web, protocol: HTTP}]")
	plantest.Finish(t, d).WantNone(".")
}

func TestBackendIsReadyOnceProbedAndHealthy(t *testing.T) {
	d, _ := plan(t, "backendServices: [{name: web}, {name: api, healthChecks: [web], backends: "+green+"}]")
	plantest.Await(d, schedule.Ready{Backend: plantest.Ref("global/backendServices/api")})
	g := plantest.Finish(t, d)
	g.WantOrder("stub Probed .*api", "^healthy .*api", "await Ready")
	g.WantOrder("create .*api", "^warm .*api", "await Ready")
}

func TestProtectionGoesOnlyAfterTheRoutes(t *testing.T) {
	d, result := plan(t, "urlMap: {defaultService: web}\nbackendServices: [{name: web, iap: {enabled: false}}]", "global/backendServices/web: {iap: {enabled: true}}")
	web := plantest.Ref("global/backendServices/web")
	if len(result.Weakened) != 1 || result.Weakened[0].Ref != web || !d.World.Service(web).HasIAP() {
		t.Fatalf("weakened: %v; the service: %v", result.Weakened, d.World.Service(web))
	}
	backends.Weaken(d, result.Weakened, d.LB.URLMap)
	plantest.Finish(t, d).WantOrder("stub Routed", "^unprotect", "^change .*web")
}

func TestBucketNeedsItsName(t *testing.T) {
	d, _ := plan(t, "backendBuckets: [{name: assets}]")
	plantest.WantProblem(t, d, `backendBuckets\[0\]: .*bucketName`)
}
