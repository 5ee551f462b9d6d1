package acceptance

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/refs"
)

func TestRequestsLeaveABackendThatIsDownAtOnce(t *testing.T) {
	inProject(t, func(w *world) {
		site := func(oldGroups, routes string) *lbplan.Spec {
			return w.spec(`omitted: reset
domains: [www.example.com]
zones: [{name: example, dnsName: example.com, description: Made by hand}]
healthChecks: [{name: http, httpHealthCheck: {port: 80}}]
backendServices:
- {name: old, healthChecks: [http], backends: [` + oldGroups + `]}
- {name: api, healthChecks: [http], backends: [{group: g2}]}
- {name: next, healthChecks: [http], backends: [{group: g3}]}
urlMap:
  defaultService: api
  hostRules: [{hosts: [www.example.com], pathMatcher: www}]
  pathMatchers: [{name: www, ` + routes + "}]")
		}
		const (
			before = "defaultService: old, pathRules: [{paths: [/api, /api/*], service: api}]"
			after  = "defaultService: next, pathRules: [{paths: [/api, /api/*], service: api}]"
		)
		wantWarmUp := func(spec *lbplan.Spec, want bool) *lbplan.Plan {
			w.Helper()
			plan := w.plan(spec)
			if strings.Contains(plan.String(), "add a warm-up route") != want {
				w.Fatalf("want a warm-up: %v\n%s", want, plan)
			}
			return plan
		}
		w.applySpec(site("{group: g1}", before))
		wantWarmUp(site("{group: g1}", after), true)

		g1 := must(refs.Parse(groups + "g1"))
		w.sim.SetUnhealthyGroups(g1)
		wantWarmUp(site("{group: g1}", "defaultService: next"), true) // which takes requests from api too
		plan := wantWarmUp(site("{group: g1}", after), false)
		w.sim.SetUnhealthyGroups()
		time.Sleep(time.Minute)
		if _, err := w.cloud.Apply(context.Background(), plan); !errors.Is(err, gcp.ErrStale) {
			w.Fatalf("got %v once the backend has recovered", err)
		}

		w.sim.SetUnhealthyGroups(g1)
		start := time.Now()
		if must(w.cloud.Apply(context.Background(), plan, gcp.Until(gcp.Switched))); time.Since(start) > 30*time.Second {
			w.Fatalf("the switch took %v", time.Since(start))
		}
		w.sim.SetUnhealthyGroups()
		w.applySpec(site("{group: g1}", before))

		w.run(w.plan(site("", before)), lbplan.Outage)
		time.Sleep(time.Hour)
		if plan := wantWarmUp(site("", after), false); !w.run(plan).Complete() {
			w.Fatalf("still waiting:\n%s", plan)
		}
	})
}
