package routes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/routes"
)

// summarize gives "SEVERITY CODE PATH" for each finding, without the path's leading matcher.
func summarize(t *testing.T, findings []routes.Finding) string {
	t.Helper()
	var lines []string
	for _, f := range findings {
		if f.Message == "" || f.Fix == "" {
			t.Errorf("%v lacks a message or a fix", f)
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.Code, " ", strings.TrimPrefix(f.Path, "pathMatchers[0]."))))
	}
	return strings.Join(lines, "; ")
}

func withHosts(hosts string) string {
	return `{defaultService: web, hostRules: [{hosts: [` + hosts + `], pathMatcher: m}], pathMatchers: [{name: m, defaultService: web}]}`
}

func withTest(fields string) string {
	return strings.TrimSuffix(withRoutes(
		`{priority: 1, matchRules: [{prefixMatch: /old/}], urlRedirect: {httpsRedirect: true, prefixRedirect: /new/}}`,
		`{priority: 2, matchRules: [{headerMatches: [{headerName: a, exactMatch: b}]}], service: `+link+`beta, routeAction: {urlRewrite: {hostRewrite: n}}}`,
	), "}") + `, tests: [{host: h, ` + fields + `}]}`
}

// repeat joins n copies of format, each with its number for #.
func repeat(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ", ")
}

func TestCheck(t *testing.T) {
	const match = "routeRules[0].matchRules[0]"
	global, classic, regional, internal := routes.GlobalExternal, routes.Classic, routes.RegionalExternal, routes.CrossRegionInternal
	rule := func(priority int, match string) string {
		return fmt.Sprintf(`{priority: %d, service: a, matchRules: [%s]}`, priority, match)
	}
	for _, c := range []struct {
		typ          routes.Type
		urlMap, want string
	}{
		{global, `{defaultService: web}`, ""},
		{global, `{}`, "error destination defaultService"},
		{global, `{defaultService: web, defaultUrlRedirect: {}}`, "error destination defaultService"},
		{global, `{defaultUrlRedirect: {hostRedirect: n}, defaultRouteAction: {timeout: {seconds: 1}}}`, "error conflict defaultUrlRedirect"},
		{global, `{defaultUrlRedirect: {pathRedirect: /a, prefixRedirect: /b}}`, "error conflict defaultUrlRedirect"},
		{global, `{defaultUrlRedirect: {redirectResponseCode: "301"}}`, "error invalid-value defaultUrlRedirect.redirectResponseCode"},
		{global, `{defaultService: "a b"}`, "error invalid-backend defaultService"},
		{global, `{defaultService: global/healthChecks/a}`, "error invalid-backend defaultService"},
		{global, `{defaultService: compute/v1/projects/p/global/backendBuckets/a}`, ""},
		{regional, `{defaultService: global/backendServices/a}`, "warning invalid-backend defaultService"},

		{global, withHosts(`"*", "*.a.com", "*-b.a.com", "a.com:80"`), ""},
		{global, withHosts(`"a.*.com"`), "error invalid-host hostRules[0].hosts[0]"},
		{global, withHosts(`"*a.com"`), "error invalid-host hostRules[0].hosts[0]"},
		{global, withHosts(`"https://a.com"`), "error invalid-host hostRules[0].hosts[0]"},
		{global, withHosts(`"a.com:99999"`), "error invalid-host hostRules[0].hosts[0]"},
		{global, withHosts(``), "error invalid-host hostRules[0].hosts"},
		{global, withHosts(`a.com, A.com`), "warning duplicate-host hostRules[0].hosts[1]"},
		{classic, withHosts(`"a.com:80"`), "warning ignored-port hostRules[0].hosts[0]"},
		{global, withHosts(repeat(1000, "h#")), ""},
		{global, withHosts(repeat(1001, "h#")), "error limit hostRules[0].hosts"},
		{global, `{defaultService: web, hostRules: [{hosts: [a], pathMatcher: m}, {hosts: [A], pathMatcher: x}], pathMatchers: [{name: m, defaultService: a}, {name: m, defaultService: a}]}`,
			"error duplicate-matcher pathMatchers[1].name; error unknown-matcher hostRules[1].pathMatcher; error duplicate-host hostRules[1].hosts[0]"},
		{global, `{defaultService: web, pathMatchers: [{name: m, defaultService: a}]}`, "warning unused-matcher pathMatchers[0]"},

		{global, withPaths(`{paths: [/a, /a/*, /*, /], service: a}`), ""},
		{global, withPaths(`{paths: [/a*], service: a}`), "error invalid-path pathRules[0].paths[0]"},
		{global, withPaths(`{paths: [/a], service: a}`, `{paths: [/a], service: b}`), "error duplicate-path pathRules[1].paths[0]"},
		{global, withPaths(`{paths: [/], service: a}`), "warning lone-slash pathRules[0].paths[0]"},
		{global, withPaths(`{paths: [/a/*], service: a}`), "warning missing-bare-path pathRules[0].paths[0]"},
		{global, withPaths(`{paths: [/a/*], routeAction: {weightedBackendServices: [{backendService: web, weight: 1}, {backendService: a, weight: 1}]}}`),
			"warning missing-bare-path pathRules[0].paths[0]"},
		{global, withPaths(`{paths: [/a/b/*], service: web}`, `{paths: [/a, /a/*], service: a}`), "warning missing-bare-path pathRules[0].paths[0]"},
		{global, withPaths(`{paths: [/a/b/*], service: `+link+`a}`, `{paths: [/a, /a/*], service: a}`), ""},
		{global, withPaths(`{paths: [/a/*], service: a}`, `{paths: [/a], service: b}`), ""},
		{global, withPaths(`{paths: [/a/*], service: web, routeAction: {timeout: {seconds: 9}}}`), ""},
		{global, withPaths(`{paths: [/a/*], service: global/backendBuckets/files}`), ""},
		{global, withPaths(`{paths: [/a/*], urlRedirect: {hostRedirect: n}}`), ""},
		{global, `{defaultService: web, hostRules: [{hosts: [a], pathMatcher: p}, {hosts: [b], pathMatcher: r}], pathMatchers: [
			{name: p, defaultService: web, pathRules: [{paths: [/a], service: a}]}, {name: r, defaultService: web, routeRules: [` + rule(1, "{}") + `]}]}`, ""},
		{global, withPaths(`{paths: [/a//b], service: a}`), "warning unreachable pathRules[0]"},
		{classic, withPaths(`{paths: [/a//b], service: a}`), ""},
		{global, withPaths(`{paths: [` + repeat(1001, "/p#") + `], service: a}`), "error limit pathRules"},
		{classic, withPaths(`{paths: [` + repeat(100, "/#"+strings.Repeat("p", 700)) + `], service: a}`), "error limit"},
		{global, withMatcher(`pathRules: [{paths: [/a], service: a}], routeRules: [` + rule(1, "{}") + `]`), "error conflict pathMatchers[0]"},

		{global, withRoutes(rule(2, "{prefixMatch: /a/}"), rule(1, "{prefixMatch: /b/}")), "warning priority-order routeRules[1].priority"},
		{global, withRoutes(rule(-1, "{}")), "error invalid-value routeRules[0].priority"},
		{global, withRoutes(rule(1, "")), "warning no-match-rules routeRules[0]"},
		{global, withMatch(`prefixMatch: /a/, fullPathMatch: /a`), "error conflict " + match},
		{global, withMatch(`prefixMatch: a/`), "error invalid-path " + match + ".prefixMatch; warning unreachable routeRules[0]"},
		{global, withMatch(`fullPathMatch: /` + strings.Repeat("a", 1024)), "error limit " + match + ".fullPathMatch"},
		{global, withMatch(`prefixMatch: /api`), "warning open-prefix " + match + ".prefixMatch"},
		{global, withMatch(`prefixMatch: /api/*`), "warning literal-star " + match},
		{global, withMatch(`headerMatches: [{headerName: a}]`), "error conflict " + match + ".headerMatches[0]"},
		{global, withMatch(`headerMatches: [{headerName: "a b", presentMatch: true}]`), "error invalid-value " + match + ".headerMatches[0].headerName"},
		{global, withMatch(`queryParameterMatches: [{name: a, presentMatch: true, exactMatch: b}]`), "error conflict " + match + ".queryParameterMatches[0]"},
		{classic, withMatch(`headerMatches: [{headerName: a, rangeMatch: {rangeEnd: 1}}]`), "error unsupported " + match + ".headerMatches[0].rangeMatch"},

		{regional, withMatch(`regexMatch: "/a.*"`), ""},
		{global, withMatch(`regexMatch: "/a.*"`), "warning limit"},
		{classic, withMatch(`regexMatch: "/a.*"`), "error unsupported " + match + ".regexMatch"},
		{regional, withMatch(`regexMatch: "/a("`), "error invalid-regex " + match + ".regexMatch"},
		{regional, withMatch(`regexMatch: "/(ab)+"`), "warning regex-may-be-refused " + match + ".regexMatch"},
		{regional, withMatch(`regexMatch: /a, ignoreCase: true`), "error conflict " + match + ".ignoreCase"},
		{regional, withMatch(`regexMatch: /` + strings.Repeat("a", 5000)), "error too-large " + match + ".regexMatch; error limit " + match + ".regexMatch"},
		{regional, withRoutes(rule(1, repeat(6, "{regexMatch: /r#}"))), "error limit routeRules"},
		{global, withRoutes(rule(1, repeat(101, "{pathTemplateMatch: /t#/*}"))), "error limit routeRules"},
		{classic, withMatch(`pathTemplateMatch: /*`), "error unsupported " + match + ".pathTemplateMatch"},
		{global, withMatch(`pathTemplateMatch: /**/*`), "error invalid-template " + match + ".pathTemplateMatch"},
		{global, withMatch(`pathTemplateMatch: /*/*/*/*/*/*`), "error invalid-template " + match + ".pathTemplateMatch"},
		{global, withMatch(`pathTemplateMatch: "/{a}/{a}"`), "error invalid-template " + match + ".pathTemplateMatch"},
		{global, withMatch(`pathTemplateMatch: "/{1a}"`), "error invalid-template " + match + ".pathTemplateMatch"},
		{global, withRoutes(`{service: a, matchRules: [{pathTemplateMatch: "/{a}"}], routeAction: {urlRewrite: {pathTemplateRewrite: "/{b}"}}}`),
			"error invalid-template routeRules[0].routeAction.urlRewrite.pathTemplateRewrite"},
		{global, withAction(`urlRewrite: {pathTemplateRewrite: /a}`), "error invalid-template defaultRouteAction.urlRewrite.pathTemplateRewrite"},

		{global, `{defaultRouteAction: {weightedBackendServices: [{backendService: a}]}}`, "error invalid-weight defaultRouteAction.weightedBackendServices"},
		{global, `{defaultRouteAction: {weightedBackendServices: [{backendService: a, weight: 1001}]}}`, "error invalid-weight defaultRouteAction.weightedBackendServices[0].weight"},
		{global, `{defaultRouteAction: {weightedBackendServices: [` + repeat(11, "{backendService: b#, weight: 1}") + `]}}`, "error limit defaultRouteAction.weightedBackendServices"},
		{classic, `{defaultRouteAction: {weightedBackendServices: [{backendService: a, weight: 1}]}}`, "error unsupported defaultRouteAction.weightedBackendServices"},
		{classic, withAction(`urlRewrite: {hostRewrite: n}, timeout: {seconds: 1}`), "error unsupported defaultRouteAction.timeout"},
		{global, withAction(`retryPolicy: {numRetries: 0, retryConditions: [5XX]}`),
			"error invalid-value defaultRouteAction.retryPolicy.numRetries; warning invalid-value defaultRouteAction.retryPolicy.retryConditions[0]"},
		{global, withAction(`faultInjectionPolicy: {abort: {httpStatus: 503, percentage: 101}}`), "error invalid-value defaultRouteAction.faultInjectionPolicy.abort.percentage"},
		{global, withAction(`requestMirrorPolicy: {backendService: global/backendBuckets/b}`), "error invalid-backend defaultRouteAction.requestMirrorPolicy.backendService"},
		{global, withAction(`cachePolicy: {defaultTtl: {seconds: 9}, maxTtl: {seconds: 1}}`), "error conflict defaultRouteAction.cachePolicy.defaultTtl"},
		{internal, withAction(`cachePolicy: {cacheMode: FORCE_CACHE_ALL}`), "error unsupported defaultRouteAction.cachePolicy"},
		{classic, `{defaultService: a, headerAction: {requestHeadersToRemove: [a]}}`, "error unsupported headerAction"},
		{global, `{defaultService: a, headerAction: {requestHeadersToRemove: [` + repeat(257, "h#") + `]}}`, "error too-large headerAction"},
		{global, `{defaultService: a, defaultCustomErrorResponsePolicy: {errorService: b, errorResponseRules: [{matchResponseCodes: [3xx], path: /e}]}}`,
			"error invalid-value defaultCustomErrorResponsePolicy.errorResponseRules[0].matchResponseCodes[0]"},

		{global, `{defaultUrlRedirect: {prefixRedirect: /a}}`, "warning redirect-loop defaultUrlRedirect"},
		{global, withPaths(`{paths: [/*], urlRedirect: {pathRedirect: /home}}`), "warning redirect-loop pathRules[0].paths[0]"},
		{global, withPaths(`{paths: [/*], urlRedirect: {pathRedirect: /home}}`, `{paths: [/home], service: a}`), ""},
		{global, withRoutes(`{service: a, matchRules: [{prefixMatch: /a}], routeAction: {urlRewrite: {pathPrefixRewrite: /}}}`),
			"warning open-prefix " + match + ".prefixMatch; warning double-slash " + match + ".prefixMatch"},

		{global, withRoutes(rule(1, "{prefixMatch: /a/}"), rule(2, "{fullPathMatch: /a/b}")), "warning unreachable routeRules[1]"},
		{global, withRoutes(rule(1, "{prefixMatch: /a/}"), rule(2, "{fullPathMatch: /a/b, ignoreCase: true}")), ""},
		{global, withRoutes(rule(1, "{prefixMatch: /a/}"), rule(2, "{fullPathMatch: /b}, {prefixMatch: /a/b/}")), "warning unreachable routeRules[1].matchRules[1]"},
		{regional, withRoutes(rule(1, `{regexMatch: "/a/.+"}, {fullPathMatch: /a/}`), rule(2, "{pathTemplateMatch: /a/**}")), "warning unreachable routeRules[1]"},
		{global, withRoutes(rule(1, "{headerMatches: [{headerName: a, rangeMatch: {rangeEnd: 50}}]}, {headerMatches: [{headerName: a, rangeMatch: {rangeStart: 50, rangeEnd: 100}}]}"),
			rule(2, "{headerMatches: [{headerName: A, rangeMatch: {rangeStart: 10, rangeEnd: 100}}]}")), "warning unreachable routeRules[1]"},
		{global, withMatch(`headerMatches: [{headerName: a, exactMatch: b}, {headerName: a, exactMatch: c}]`), "warning unreachable routeRules[0]"},
		{regional, withMatch(`headerMatches: [{headerName: a, regexMatch: '\bb'}]`), "warning undecided pathMatchers[0]"},

		{global, withTest(`path: /, service: web, expectedOutputUrl: "https://h/"`), ""},
		{global, withTest(`path: "/x?q", headers: [{name: A, value: b}], service: beta, expectedOutputUrl: "http://n/x?q"`), ""},
		{global, withTest(`path: /old/x, expectedRedirectResponseCode: 301, expectedOutputUrl: "https://h/new/x"`), ""},
		{global, withTest(`path: /old/x, expectedRedirectResponseCode: 301, expectedOutputUrl: "http://h/new/x"`), "error test-failed tests[0]"},
		{global, withTest(`path: /old/x, expectedRedirectResponseCode: 302`), "error test-failed tests[0]"},
		{global, withTest(`path: /, service: beta`), "error test-failed tests[0]"},
		{global, withTest(`path: /, service: web, expectedRedirectResponseCode: 301`), "error invalid-test tests[0]"},
		{global, withTest(`path: /, service: web, headers: [{name: Host, value: other}]`), "error invalid-test tests[0].headers[0]"},
		{global, withTest(`service: web, expectedOutputUrl: "http://h/"`), ""},
		{global, withTest(`service: beta`), "error test-failed tests[0]"},
		{global, withTest(`path: x, service: web`), "error invalid-test tests[0]"},
		{routes.RegionalInternal, `{defaultService: a, tests: [{host: h, service: a}]}`, ""},
		{routes.RegionalInternal, `{defaultService: a, tests: [{host: h, service: b}]}`, "warning test-failed tests[0]"},
		{regional, `{defaultService: a, tests: [{host: h, service: b}]}`, "error test-failed tests[0]; warning unsupported tests"},
		{internal, withTest(`path: /, service: web`), "warning unsupported tests"},
		{global, `{defaultService: a, tests: [` + repeat(101, "{host: h, path: /#, service: a}") + `]}`, "error limit tests"},
		{classic, `{defaultService: a, tests: [` + repeat(101, "{host: h, path: /#, service: a}") + `]}`, "warning limit tests"},
	} {
		if got := summarize(t, routes.Check(parse(t, c.urlMap), c.typ)); got != c.want {
			t.Errorf("%s %.400s\ngot  %s\nwant %s", c.typ, c.urlMap, got, c.want)
		}
	}
}

func TestCheckMessages(t *testing.T) {
	const catchAll = `{priority: 50, service: web, matchRules: [{prefixMatch: /}]}`
	for urlMap, want := range map[string]string{
		withRoutes(catchAll, catchAll):                                       `priority 50 is used twice in path matcher "site"`,
		withRoutes(catchAll, `{priority: 60, service: a, matchRules: [{}]}`): `all go to pathMatchers[0].routeRules[0] (priority 50)`,
		withTest(`path: /old/, service: web`):                                `test failed: GET http://h/old/ should go to web, but gets redirect 301 to https://h/new/, by pathMatchers[0].routeRules[0] (priority 1)`,
		withTest(`path: "/old/\e[2J", service: web`):                         `/old/\x1b[2J`,
	} {
		findings := routes.Check(parse(t, urlMap), routes.GlobalExternal)
		if len(findings) != 1 || !strings.Contains(findings[0].String(), want) {
			t.Errorf("got %v, want one finding with %q", findings, want)
		}
	}
}

func TestCheckLimitsOfTheWholeMap(t *testing.T) {
	m := largeMap(1001, 0, "web", prefixRules)
	if got := summarize(t, routes.Check(m, routes.GlobalExternal)); got != "error limit hostRules; error limit pathMatchers" {
		t.Errorf("1001 hosts on an external type: got %q", got)
	}
	if got := summarize(t, routes.Check(m, routes.CrossRegionInternal)); got != "" {
		t.Errorf("1001 hosts on an internal type: got %q", got)
	}
	m.HeaderAction = &computepb.HttpHeaderAction{RequestHeadersToRemove: []string{strings.Repeat("x", 200<<10)}}
	if got := summarize(t, routes.Check(m, routes.CrossRegionInternal)); !strings.HasPrefix(got, "error too-large") {
		t.Errorf("200 KB inherited 1001 times: got %q", got)
	}
	m.Description = new(strings.Repeat("x", 17<<20))
	if got := summarize(t, routes.Check(m, routes.GlobalExternal)); got != "error too-large" {
		t.Errorf("17 MB: got %q", got)
	}
}

func TestNilElementsAreFindings(t *testing.T) {
	match := &computepb.HttpRouteRuleMatch{HeaderMatches: make([]*computepb.HttpHeaderMatch, 1), QueryParameterMatches: make([]*computepb.HttpQueryParameterMatch, 1)}
	m := &computepb.UrlMap{
		DefaultRouteAction: &computepb.HttpRouteAction{WeightedBackendServices: make([]*computepb.WeightedBackendService, 1)},
		HeaderAction:       &computepb.HttpHeaderAction{RequestHeadersToAdd: make([]*computepb.HttpHeaderOption, 1)},
		HostRules:          make([]*computepb.HostRule, 1),
		Tests:              make([]*computepb.UrlMapTest, 1),
		PathMatchers: []*computepb.PathMatcher{nil, {
			PathRules:  make([]*computepb.PathRule, 1),
			RouteRules: []*computepb.HttpRouteRule{nil, {MatchRules: []*computepb.HttpRouteRuleMatch{nil, match}}},
		}},
	}
	for _, m := range []*computepb.UrlMap{m, routes.Normalize(m), routes.Normalize(nil)} {
		if !slices.ContainsFunc(routes.Check(m, routes.Classic), func(f routes.Finding) bool { return f.Severity == routes.Error }) {
			t.Errorf("no error in %v", m)
		}
	}
}
