package gcpsim

import (
	"fmt"

	"github.com/safelb/safelb/routes"
)

type urlMapLimits struct {
	bytes, hostRules, tests                      int
	templates, regexesInMatcher, regexesInURLMap int
}

var limitsByType = map[routes.Type]urlMapLimits{
	routes.Classic:             {bytes: 64 << 10, hostRules: 1000, tests: 10000},
	routes.GlobalExternal:      {1 << 20, 1000, 100, 100, 1, 1},
	routes.RegionalExternal:    {1 << 20, 1000, 100, 100, 5, 5 * 1000},
	routes.RegionalInternal:    {1 << 20, 2000, 100, 100, 5, 5 * 2000}, // documented as none, but Google accepts tests
	routes.CrossRegionInternal: {1 << 20, 2000, 0, 100, 5, 5 * 2000},
}

var advancedActions = words("weightedBackendServices retryPolicy timeout corsPolicy requestMirrorPolicy faultInjectionPolicy maxStreamDuration")

// checkFeatures applies the limits that depend on the type of load balancer.
func (c *checker) checkFeatures(urlMap object, f flavour) {
	kind := f.routesType()
	limits, unsupported := limitsByType[kind], fmt.Sprintf("It is not supported by %s load balancers.", kind)
	within := func(field, what string, n, most int) {
		if n > most {
			c.require(false, field, n, fmt.Sprintf("A %s load balancer takes at most %d %s.", kind, most, what))
		}
	}
	within("pathMatchers", "bytes in a URL map", len(encode(urlMap.with(object{"tests": nil}))), limits.bytes)
	within("hostRules", "host rules", len(urlMap.list("hostRules")), limits.hostRules)
	within("pathMatchers", "path matchers", len(urlMap.list("pathMatchers")), limits.hostRules)
	within("tests", "tests", len(urlMap.list("tests")), limits.tests)
	regexes := 0
	for i, matcher := range urlMap.objects("pathMatchers") {
		field, uses := indexed("pathMatchers", i), countMatches(matcher)
		regexes += uses.regexes
		within(field, "regular expressions in a path matcher", uses.regexes, limits.regexesInMatcher)
		within(field, "regular expressions in a URL map", regexes, limits.regexesInURLMap)
		within(field, "path templates in a path matcher", uses.templates, limits.templates)
		c.require(uses.ranges == 0 || !f.isClassic(), field, "rangeMatch", unsupported)
	}
	for _, d := range destinations(urlMap) {
		if f.isClassic() {
			c.require(!d.body.has("headerAction"), d.field+"headerAction", "", unsupported)
			for _, key := range advancedActions {
				c.require(!d.action().has(key), d.field+d.key("routeAction")+"."+key, "", unsupported)
			}
		}
		if kind != routes.GlobalExternal {
			c.require(!d.body.has(d.key("customErrorResponsePolicy")), d.field+d.key("customErrorResponsePolicy"), "", unsupported)
			c.require(!d.action().has("cachePolicy"), d.field+d.key("routeAction")+".cachePolicy", "", unsupported)
		}
	}
}

func countMatches(matcher object) (uses struct{ regexes, templates, ranges int }) {
	for _, rule := range matcher.objects("routeRules") {
		for _, match := range rule.objects("matchRules") {
			uses.regexes += match.count("regexMatch")
			uses.templates += match.count("pathTemplateMatch")
			for _, test := range append(match.objects("headerMatches"), match.objects("queryParameterMatches")...) {
				uses.regexes += test.count("regexMatch")
				uses.ranges += test.count("rangeMatch")
			}
		}
	}
	return uses
}
