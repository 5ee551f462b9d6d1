package routing_test

import (
	"slices"
	"testing"

	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/plan/routing"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

const idleService = `global/backendServices/api: {loadBalancingScheme: EXTERNAL_MANAGED}`

func plan(t *testing.T, spec string, in routing.Input, live ...string) (plantest.Graph, routing.Result) {
	t.Helper()
	d := plantest.Draft(t, spec, live...)
	plantest.Stub[schedule.Ready](d)
	plantest.Stub[schedule.Working](d)
	plantest.Stub[schedule.Protected](d)
	result := routing.Plan(d, in)
	plantest.Await(d, schedule.Probed{Backend: plantest.Ref("global/backendServices/api")})
	plantest.Await(d, schedule.Routed{})
	return plantest.Finish(t, d), result
}

func TestNewBackendIsWarmedBeforeRequestsMove(t *testing.T) {
	g, result := plan(t, "urlMap: {defaultService: api}", routing.Input{}, plantest.Site, idleService)
	g.WantOrder("urlMaps/shop$", "await Probed")
	g.WantOrder("stub Ready .*api", "urlMaps/shop #2", "await Routed")
	warming, final := view.URLMap(g.Step("urlMaps/shop$").Write.Body), view.URLMap(g.Step("urlMaps/shop #2").Write.Body)
	if !warming.HasWarmUp() || warming.ServingBackends()[0].Name != "web" || final.HasWarmUp() || final.ServingBackends()[0].Name != "api" {
		t.Errorf("the map is %v, and then %v", warming, final)
	}
	if result.Moved == nil || !slices.Contains(result.Warming, plantest.Ref("global/backendServices/api")) {
		t.Errorf("got %+v", result)
	}
}

func TestTrialGetsARouteAndLosesIt(t *testing.T) {
	in := routing.Input{Trials: []refs.Ref{plantest.Ref("global/backendServices/api")}}
	g, result := plan(t, "", in, plantest.Site, idleService)
	g.WantOrder("stub Ready .*api", "urlMaps/shop #2")
	if final := view.URLMap(g.Step("urlMaps/shop #2").Write.Body); final.HasWarmUp() || result.Moved != nil {
		t.Errorf("the map ends as %v, and moves %v", final, result.Moved)
	}
}

func TestMapWithNoTrafficNeedsNoWarmUp(t *testing.T) {
	g, _ := plan(t, "urlMap: {defaultService: api}", routing.Input{}, idleService)
	g.WantOrder("create .*urlMaps/shop", "await Routed")
	g.WantNone("^change")
}

func TestRestatedRoutesNeedNoWrite(t *testing.T) {
	g, result := plan(t, "urlMap: {defaultService: web}", routing.Input{}, plantest.Site)
	g.WantNone("urlMaps")
	if result.URLMap != plantest.Ref("global/urlMaps/shop") || result.Moved != nil {
		t.Errorf("got %+v", result)
	}
}

func TestUnknownBackendIsRefused(t *testing.T) {
	d := plantest.Draft(t, "urlMap: {defaultService: typo}", plantest.Site)
	routing.Plan(d, routing.Input{})
	plantest.WantProblem(t, d, `urlMap.defaultService: .*"typo"`)
}
