package gcpsim

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/safelb/safelb/refs"
)

// destination is the map itself, a path matcher or a rule: anything that says where
// requests go. The first two spell their fields with "default".
type destination struct {
	field     string // ends in a dot, unless it is empty
	body      object
	isDefault bool
}

func (d destination) key(name string) string {
	if d.isDefault {
		return "default" + capitalize(name)
	}
	return name
}

func (d destination) action() object   { return d.body.object(d.key("routeAction")) }
func (d destination) redirect() object { return d.body.object(d.key("urlRedirect")) }

func destinations(urlMap object) []destination {
	all := []destination{{"", urlMap, true}}
	for i, matcher := range urlMap.objects("pathMatchers") {
		field := indexed("pathMatchers", i) + "."
		all = append(all, destination{field, matcher, true})
		for _, list := range [...]string{"pathRules", "routeRules"} {
			for j, rule := range matcher.objects(list) {
				all = append(all, destination{indexed(field+list, j) + ".", rule, false})
			}
		}
	}
	return all
}

func urlMapDefaults(body object) {
	for _, d := range destinations(body) {
		d.redirect().fill(object{"redirectResponseCode": "MOVED_PERMANENTLY_DEFAULT"})
		d.action().object("retryPolicy").fill(object{"numRetries": 1})
		d.action().object("retryPolicy").object("perTryTimeout").fill(object{"nanos": 0})
	}
	for _, test := range body.objects("tests") {
		test.fill(object{"description": ""})
	}
}

// keepTestServices returns a function that undoes the respelling of the services in a
// URL map's tests. Unlike every other reference, they read back as they were sent.
func keepTestServices(body object) (restore func()) {
	tests := body.objects("tests")
	sent := mapSlice(tests, object.copy)
	return func() {
		for i, test := range tests {
			test.inherit(sent[i], "service")
		}
	}
}

// showURLMap adds the quota usage. Google does not say how it counts units.
func (s *Server) showURLMap(r *resource) object {
	rules := 0
	for proxy := range s.users[r.ref] {
		rules += len(s.users[proxy])
	}
	units := strconv.Itoa(len(destinations(r.body)) + len(r.body.list("hostRules")))
	return r.body.with(object{"status": object{"quotaUsage": object{"forwardingRules": rules, "units": units}}})
}

func (w *write) checkURLMap() {
	urlMap := w.find(w.ref)
	f := w.flavourOf(urlMap, urlMap)
	w.checkRouting(f)
	for user := range w.server.users[w.ref] {
		if user.Kind == refs.TargetHTTPSProxies {
			w.checkNoHTTPSRedirect(w.body)
		}
	}
	// A regional internal map stores its tests and does not run them. A regional map
	// without services may yet become one.
	storesTestsOnly := f.regional && (f.isInternal() || f.scheme == "")
	if w.err != nil || storesTestsOnly {
		return
	}
	if failures := w.runTests(f); len(failures) > 0 {
		w.require(false, "tests", "", describeFailure(failures[0]))
	}
}

// checkRouting checks all of a URL map but its tests' outcomes.
func (w *write) checkRouting(f flavour) {
	for _, key := range words("defaultService service backendService errorService") {
		w.requireSamePlace(key)
	}
	w.checkHostRules()
	w.checkMatchers()
	for _, d := range destinations(w.body) {
		w.checkDestination(d)
	}
	for i, test := range w.body.objects("tests") {
		valid := test.has("host") && test.count("service", "expectedRedirectResponseCode") < 2 &&
			test.count("service", "expectedRedirectResponseCode", "expectedOutputUrl") > 0
		w.require(valid, indexed("tests", i), "", "A test needs a host, and either a service or a redirect to expect.")
	}
	w.require(len(w.links.all) <= 2500, "pathMatchers", len(w.links.all), "At most 2500 backend services and buckets can be used.")
	w.checkBackendsFit(w.find(w.ref), f)
	w.checkFeatures(w.body, f)
}

func (c *checker) checkNoHTTPSRedirect(urlMap object) {
	for _, d := range destinations(urlMap) {
		c.require(!d.redirect().flag("httpsRedirect"), d.field+d.key("urlRedirect")+".httpsRedirect", true,
			"It cannot be set in a URL map that a TargetHttpsProxy uses.")
	}
}

var hostPattern = regexp.MustCompile(`^(\*|(\*[-.])?[a-z0-9]([-a-z0-9.]*[a-z0-9])?)(:[0-9]{1,5})?$`)

func (w *write) checkHostRules() {
	matchers, hosts := map[string]bool{}, map[string]bool{}
	for i, matcher := range w.body.objects("pathMatchers") {
		name := matcher.text("name")
		w.require(labelPattern.MatchString(name) && !matchers[name], indexed("pathMatchers", i)+".name", name, "Each path matcher needs its own valid name.")
		matchers[name] = true
	}
	for i, rule := range w.body.objects("hostRules") {
		field, name := indexed("hostRules", i), rule.text("pathMatcher")
		w.require(matchers[name], field+".pathMatcher", name, "The path matcher does not exist.")
		w.require(rule.has("hosts") && len(rule.list("hosts")) <= 1000, field+".hosts", len(rule.list("hosts")), "Between 1 and 1000 hosts must be specified.")
		for _, host := range mapSlice(rule.texts("hosts"), strings.ToLower) {
			w.require(hostPattern.MatchString(host), field+".hosts", host, "Invalid host.")
			w.require(!hosts[host], field+".hosts", host, "Duplicate host.")
			hosts[host] = true
		}
	}
}

func (w *write) checkMatchers() {
	for i, matcher := range w.body.objects("pathMatchers") {
		field := indexed("pathMatchers", i)
		w.require(!matcher.has("pathRules") || !matcher.has("routeRules"), field, matcher["name"], "pathRules and routeRules cannot both be used in one path matcher.")
		predicates := w.checkPathRules(field, matcher.objects("pathRules")) + w.checkRouteRules(field, matcher.objects("routeRules"))
		w.require(predicates <= 1000 && len(matcher.list("routeRules")) <= 1000, field, predicates, "At most 1000 rules and predicates are allowed.")
	}
}

var pathPattern = regexp.MustCompile(`^(/[^*?#]*|(/[^*?#]*)?/\*)$`)

func (w *write) checkPathRules(matcher string, rules []object) (predicates int) {
	seen := map[string]bool{}
	for i, rule := range rules {
		field := indexed(matcher+".pathRules", i) + ".paths"
		w.require(rule.has("paths"), field, "", "At least one path must be specified.")
		for _, path := range rule.texts("paths") {
			w.require(pathPattern.MatchString(path) && len(path) <= 1024, field, path, "Invalid path pattern.")
			w.require(!seen[path], field, path, "Duplicate path.")
			seen[path] = true
		}
	}
	return len(seen)
}

func (w *write) checkRouteRules(matcher string, rules []object) (predicates int) {
	previous := -1.0
	for i, rule := range rules {
		field, priority := indexed(matcher+".routeRules", i), rule.number("priority")
		w.require(priority >= 0 && priority <= math.MaxInt32, field+".priority", rule["priority"], "Must be between 0 and 2147483647.")
		w.require(priority > previous, field+".priority", int64(priority),
			"Within a pathMatcher, a route rule must have a priority that's higher than the previous route rule's priority")
		previous = priority
		w.require(len(rule.text("description")) <= 1024, field+".description", "", "Must be at most 1024 characters.")
		rewrite := rule.object("routeAction").object("urlRewrite").text("pathTemplateRewrite")
		w.require(rewrite == "" || rule.has("matchRules"), field+".matchRules", "", "pathTemplateRewrite needs a pathTemplateMatch.")
		for j, match := range rule.objects("matchRules") {
			w.checkMatch(indexed(field+".matchRules", j), match, rewrite)
			predicates += 1 + len(match.list("headerMatches")) + len(match.list("queryParameterMatches"))
		}
	}
	return predicates
}

var redirectCodes = setOf("MOVED_PERMANENTLY_DEFAULT", "FOUND", "SEE_OTHER", "TEMPORARY_REDIRECT", "PERMANENT_REDIRECT")

func (w *write) checkDestination(d destination) {
	action, redirect := d.action(), d.redirect()
	actionField, redirectField := d.field+d.key("routeAction"), d.field+d.key("urlRedirect")
	w.require(d.body.count(d.key("service"), d.key("urlRedirect"))+action.count("weightedBackendServices") == 1, d.field+d.key("service"), d.body[d.key("service")],
		fmt.Sprintf("Exactly one of %s, %s and %s.weightedBackendServices must be specified.", d.key("service"), d.key("urlRedirect"), d.key("routeAction")))
	if redirect != nil {
		w.require(action == nil, actionField, "", "A redirect cannot have a route action.")
		w.require(redirect.count("pathRedirect", "prefixRedirect") < 2, redirectField, "", "Only one of pathRedirect and prefixRedirect can be specified.")
		w.require(redirectCodes[redirect.text("redirectResponseCode")], redirectField+".redirectResponseCode", redirect["redirectResponseCode"], "Unknown response code.")
		w.checkLengths(redirectField, redirect, 255, "hostRedirect")
		w.checkLengths(redirectField, redirect, 1024, "pathRedirect", "prefixRedirect")
	}
	rewrite, field := action.object("urlRewrite"), actionField+".urlRewrite"
	w.require(rewrite.count("pathPrefixRewrite", "pathTemplateRewrite", "regexRewrite") < 2, field, "", "Only one path rewrite can be specified.")
	w.require(!rewrite.has("pathTemplateRewrite") || strings.Contains(d.field, "routeRules"), field, "", "pathTemplateRewrite needs a pathTemplateMatch.")
	w.checkLengths(field, rewrite, 255, "hostRewrite")
	w.checkLengths(field, rewrite, 1024, "pathPrefixRewrite", "pathTemplateRewrite")
	w.checkWeights(actionField+".weightedBackendServices", action.objects("weightedBackendServices"))
}

func (w *write) checkLengths(field string, o object, most int, keys ...string) {
	for _, key := range keys {
		if n := len(o.text(key)); o.has(key) && (n < 1 || n > most) {
			w.require(false, field+"."+key, o[key], fmt.Sprintf("Must be between 1 and %d characters.", most))
		}
	}
}

func (w *write) checkWeights(field string, weighted []object) {
	var sum float64
	for i, target := range weighted {
		weight := target.number("weight")
		sum += weight
		w.require(target.has("backendService"), indexed(field, i)+".backendService", "", "A backend service must be specified.")
		w.require(weight <= 1000, indexed(field, i)+".weight", weight, "Must be between 0 and 1000.")
	}
	w.require(len(weighted) <= 10, field, len(weighted), "At most 10 weighted backend services are allowed.")
	w.require(len(weighted) == 0 || sum > 0, field, sum, "At least one weight must be above 0.")
}
