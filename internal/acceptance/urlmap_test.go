package acceptance

import (
	"strings"
	"testing"
)

// twoServices is a site whose URL map has the given fields beside its default, web.
func twoServices(fields string) string {
	return www + zone + `urlMap: {defaultService: web, ` + fields + `}
healthChecks: [{name: check, httpHealthCheck: {requestPath: /}}]
backendServices:
  - {name: web, healthChecks: [check], backends: [{group: g1}]}
  - {name: api, healthChecks: [check], backends: [{group: g2}]}
`
}

// No request reaches a matcher without a host rule, so its backend must still be warmed when one does.
func TestUnusedMatcherComesIntoUse(t *testing.T) {
	const matchers = `pathMatchers: [
  {name: paths, defaultService: web, pathRules: [{paths: [/a], service: web}]},
  {name: routes, defaultService: web, routeRules: [{priority: 1, matchRules: [{prefixMatch: /}], service: api}]}]`
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		unused := twoServices("hostRules: [{hosts: [www.example.com], pathMatcher: paths}], " + matchers)
		w.wantText(w.plan(w.spec(unused)).String(), `no host rule uses path matcher "routes"`)
		w.apply(unused)

		used := twoServices("hostRules: [{hosts: [old.example.com], pathMatcher: paths}, {hosts: [www.example.com], pathMatcher: routes}], " + matchers)
		plan := w.plan(w.spec(used))
		w.wantText(plan.String(), "add a warm-up route")
		if strings.Contains(plan.String(), "urlMap.pathMatchers") {
			w.Fatalf("matchers of both kinds give a warning:\n%s", plan)
		}
		w.apply(used)
		w.wantServed("https://www.example.com/")
	})
}

func TestFailingTestStopsAllButARegionalInternalMap(t *testing.T) {
	failing := twoServices("tests: [{host: www.example.com, service: api}]")
	inProject(t, func(w *world) {
		w.refuses(failing, `urlMap.tests\[0\]`, "should go to api")
		w.refuses(regional+failing, `urlMap.tests\[0\]`, "should go to api")

		failing = types["regional-internal"] + failing
		w.wantText(w.plan(w.spec(failing)).String(), `urlMap.tests\[0\]: test failed`)
		w.apply(failing)
	})
}
