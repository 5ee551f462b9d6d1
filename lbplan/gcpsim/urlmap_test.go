package gcpsim_test

import "testing"

func TestURLMapsThatGoogleTakes(t *testing.T) {
	const web, next = "'global/backendServices/web'", "'global/backendServices/next'"
	c := newSite(t)
	c.post(global+"urlMaps", `{'name':'mixed','defaultService':`+web+`,
		'hostRules':[{'hosts':['a.test'],'pathMatcher':'paths'},{'hosts':['b.test'],'pathMatcher':'routes'}],
		'pathMatchers':[
			{'name':'paths','defaultService':`+web+`,'pathRules':[{'paths':['/'],'service':`+next+`}]},
			{'name':'routes','defaultService':`+web+`,'routeRules':[{'matchRules':[{'prefixMatch':'/b/'}],'service':`+next+`}]},
			{'name':'unused','defaultService':`+next+`}],
		'tests':[{'host':'a.test','service':`+next+`},{'host':'b.test','path':'/b/1','service':`+next+`}]}`)
	c.want(c.get(global+"urlMaps/mixed"), "pathMatchers.#", "3", "tests.0.path", "")

	// A test without a path still runs, on the root.
	c.wantRefusal(c.send("PATCH", global+"urlMaps/mixed", "{$FP,'tests':[{'host':'a.test','service':"+web+"}]}"), 400, "Test failure")
	c.wantRefusal(c.send("PATCH", global+"urlMaps/mixed", "{$FP,'tests':[{'path':'/','service':"+web+"}]}"), 400, "needs a host")
}

func TestRegionalInternalMapStoresAFailingTest(t *testing.T) {
	const failing = "'tests':[{'host':'a.test','path':'/','expectedRedirectResponseCode':302}]"
	c := newSite(t)
	c.post(regional+"urlMaps", "{'name':'x','defaultService':'regions/eu-west1/backendServices/app',"+failing+"}")
	c.want(c.get(regional+"urlMaps/x"), "tests.#", "1")

	// Nothing shows yet that a map without services will be external.
	c.post(regional+"urlMaps", "{'name':'y','defaultUrlRedirect':{'hostRedirect':'b.test'},"+failing+"}")

	c.post(regional+"backendServices", "{'name':'outer','loadBalancingScheme':'EXTERNAL_MANAGED','protocol':'HTTP'}")
	c.wantRefusal(c.send("POST", regional+"urlMaps", "{'name':'z','defaultService':'regions/eu-west1/backendServices/outer',"+failing+"}"), 400, "Test failure")
}
