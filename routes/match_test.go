package routes_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/safelb/safelb/routes"
)

const hostsMap = `
defaultService: top
hostRules:
- {hosts: ["*.example.com"], pathMatcher: wild}
- {hosts: ["*.eu.example.com", "*-dev.example.com"], pathMatcher: longer}
- {hosts: [WWW.example.com], pathMatcher: exact}
- {hosts: ["www.example.com:8080"], pathMatcher: port}
pathMatchers:
- {name: wild, defaultService: wild}
- {name: longer, defaultService: longer}
- {name: exact, defaultService: exact, pathRules: [{paths: [/a], service: a}]}
- {name: port, defaultService: port}`

func TestMatchBackend(t *testing.T) {
	paths := withPaths(`{paths: [/a/*], service: a}`, `{paths: [/a/b/*, /c], service: b}`, `{paths: [/a/b/c], service: c}`)
	for name, c := range map[string]struct {
		urlMap string
		typ    routes.Type
		want   map[string]string
	}{
		"hosts": {hostsMap, routes.GlobalExternal, map[string]string{
			"www.EXAMPLE.com/": "exact", "a.b.example.com/": "wild", "example.com/": "top", "a.eu.example.com/": "longer",
			"a-dev.example.com/": "longer", "www.example.com:8080/": "port", "www.example.com:81/": "top", "a_b.example.com/": "top"}},
		"classic ignores ports": {hostsMap, routes.Classic, map[string]string{"www.example.com:8080/": "exact", "a.example.com:81/": "wild"}},
		"path rules": {paths, routes.Classic, map[string]string{
			"/a": "web", "/a/": "a", "/a/b": "a", "/a/b/": "b", "/a/b/c": "c", "/a/b/c?q#f": "c", "/a/b/c/": "b", "/c/": "web", "/A/": "web", "//c": "web"}},
		"slashes merge": {paths, routes.GlobalExternal, map[string]string{"///c": "b", `/a\b/c`: "c", "/a%2Fb": "web"}},
		"priority, not length or order": {withRoutes(
			`{priority: 9, service: long, matchRules: [{prefixMatch: /api/v1}, {fullPathMatch: /v1}]}`,
			`{priority: 2, service: short, matchRules: [{prefixMatch: /api}]}`,
		), routes.Classic, map[string]string{"/api/v1": "short", "/apiary": "short", "/v1": "long", "/v1/": "web"}},
	} {
		router := compile(t, parse(t, c.urlMap), c.typ)
		for text, want := range c.want {
			if got := router.Match(request(text)); got.Targets[0].Backend != want {
				t.Errorf("%s: %s goes to %v, want %s", name, text, got, want)
			}
		}
	}
}

func TestMatchRule(t *testing.T) {
	type list = []string
	for _, c := range []struct {
		match        string
		hits, misses list
	}{
		{``, list{"/", "/x"}, nil},
		{`prefixMatch: /a*`, list{"/a*b"}, list{"/ab"}},
		{`fullPathMatch: /Ab, ignoreCase: true`, list{"/aB", "/ab?x"}, list{"/abc"}},
		{`regexMatch: "/a|/a[0-9]+"`, list{"/a", "/a12?x"}, list{"/a1x", "/x/a"}},
		{`pathTemplateMatch: "/u/{id}/f/**"`, list{"/u/1/f/", "/u/1/f/a/b"}, list{"/u//f/", "/u/1/2/f/", "/u/1/f"}},
		{`pathTemplateMatch: "/{v=a/*}/*.ts"`, list{"/a/b/c.ts"}, list{"/b/b/c.ts", "/a/b/.ts", "/a/b/c/d.ts"}},
		{`headerMatches: [{headerName: x-a, exactMatch: "1,2"}]`, list{"/ X-A:1 X-A:2"}, list{"/", "/ x-a:1"}},
		{`headerMatches: [{headerName: a, exactMatch: ""}]`, list{"/ a:"}, list{"/", "/ a:1"}},
		{`headerMatches: [{headerName: a, prefixMatch: p}, {headerName: a, suffixMatch: s}]`, list{"/ a:ps"}, list{"/ a:p", "/ a:s"}},
		{`headerMatches: [{headerName: a, presentMatch: true}]`, list{"/ a:"}, list{"/"}},
		{`headerMatches: [{headerName: a, presentMatch: false}]`, list{"/"}, list{"/ a:"}},
		{`headerMatches: [{headerName: a, exactMatch: "1", presentMatch: false, invertMatch: true}]`, list{"/", "/ a:2"}, list{"/ a:1"}},
		{`headerMatches: [{headerName: a, rangeMatch: {rangeStart: -5, rangeEnd: 0}}]`, list{"/ a:-5", "/ a:-1"}, list{"/ a:0", "/ a:-3x", "/ a:0.25", "/ a:"}},
		{`headerMatches: [{headerName: ":method", exactMatch: GET}, {headerName: Host, regexMatch: "a.*"}]`, list{"ab/"}, list{"b/"}},
		{`queryParameterMatches: [{name: q, presentMatch: true}]`, list{"/?q", "/?a=1&q="}, list{"/", "/?qq", "/#?q"}},
		{`queryParameterMatches: [{name: q, exactMatch: "1"}]`, list{"/?q=1&q=2"}, list{"/?q=2&q=1", "/?Q=1"}},
	} {
		router := compile(t, parse(t, withMatch(c.match)), routes.RegionalExternal)
		for _, text := range slices.Concat(c.hits, c.misses) {
			if got, want := router.Match(request(text)).Targets[0].Backend == "hit", slices.Contains(c.hits, text); got != want {
				t.Errorf("{%s} matches %s: %v, want %v", c.match, text, got, want)
			}
		}
	}
}

func TestMatchURL(t *testing.T) {
	rewrite := func(match, fields string) string {
		return withRoutes(`{service: b, matchRules: [{` + match + `}], routeAction: {urlRewrite: {` + fields + `}}}`)
	}
	for _, c := range []struct{ urlMap, request, want string }{
		{`{defaultService: web}`, "/a?q#f", "0 http://h/a?q"},
		{`{defaultService: web}`, "/a/b/../c?q", "302 http://h/a/c?q"},
		{`{defaultUrlRedirect: {httpsRedirect: true}}`, "/a?q", "301 https://h/a?q"},
		{`{defaultUrlRedirect: {hostRedirect: n, prefixRedirect: /new, stripQuery: true, redirectResponseCode: FOUND}}`, "/a?q", "302 http://n/new/a"},
		{withPaths(`{paths: [/a/*], urlRedirect: {prefixRedirect: /b/, redirectResponseCode: SEE_OTHER}}`), "/a/x?q", "303 http://h/b/x?q"},
		{withPaths(`{paths: [/a/*], urlRedirect: {pathRedirect: /b, redirectResponseCode: PERMANENT_REDIRECT}}`), "/a/x?q", "308 http://h/b?q"},
		{rewrite(`prefixMatch: /API/, ignoreCase: true`, `hostRewrite: n, pathPrefixRewrite: /`), "/aPi/X?q", "0 http://n/X?q"},
		{rewrite(`fullPathMatch: /a`, `pathPrefixRewrite: /b`), "/a", "0 http://h/b"},
		{rewrite(`pathTemplateMatch: "/{a}/*/{b=x/*}/{c=**}.ts"`, `pathTemplateRewrite: "/{c}/{b}-{a}"`), "/1/2/x/3/4/5.ts?q", "0 http://h/4/5/x/3-1?q"},
		{rewrite(`pathTemplateMatch: "/a/{r=**}"`, `pathTemplateRewrite: "/b/{r}"`), "/a/1/2", "0 http://h/b/1/2"},
		{rewrite(``, `regexRewrite: {pathPattern: "/v([0-9])", pathSubstitution: '/$\1x'}`), "/v1/a", "0 http://h/$1x/a"},
	} {
		result := compile(t, parse(t, c.urlMap), routes.GlobalExternal).Match(request(c.request))
		if got := fmt.Sprint(result.RedirectCode, " ", result.URL); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.request, c.urlMap, got, c.want)
		}
	}
}

func TestResultHasInheritedPolicies(t *testing.T) {
	m := parse(t, `
defaultService: top
headerAction: {requestHeadersToAdd: [{headerName: A, headerValue: map}], responseHeadersToRemove: [Server]}
defaultCustomErrorResponsePolicy: {errorService: pages, errorResponseRules: [{matchResponseCodes: ["404", 5xx], path: /top}]}
hostRules: [{hosts: ["*"], pathMatcher: site}]
pathMatchers:
- name: site
  defaultService: web
  routeRules:
  - priority: 7
    headerAction: {requestHeadersToAdd: [{headerName: a, headerValue: rule}, {headerName: b, headerValue: "{client_region}"}]}
    customErrorResponsePolicy: {errorResponseRules: [{matchResponseCodes: [4xx], path: /own, overrideResponseCode: 200}]}
    routeAction:
      timeout: {seconds: 1, nanos: 500000000}
      weightedBackendServices: [{backendService: a, weight: 2}, {backendService: b, weight: 1}, {backendService: idle}]`)
	const want = `a 66.67%, b 33.33% as http://h/; request header a set to "map"; request header b gains "{client_region}"; ` +
		`response header server removed; timeout 1.5s; error page for 4xx "/own" with status 200 (pages); error page for 5xx "/top" (pages), ` +
		`by pathMatchers[0].routeRules[0] (priority 7) in "site"`
	router := compile(t, m, routes.GlobalExternal)
	if got := router.Match(request("/")).String(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := router.Backends("H"); !slices.Equal(got, []string{"a", "b", "web"}) {
		t.Errorf("Backends = %v, want a, b and web", got)
	}
}

func TestCompileRefuses(t *testing.T) {
	_, err := routes.Compile(nil, routes.Classic)
	if invalid, ok := errors.AsType[*routes.InvalidError](err); !ok || invalid.Findings[0].Code != routes.CodeDestination {
		t.Errorf("no map: got %v, want a missing destination", err)
	}
	_, err = routes.Compile(parse(t, `{defaultService: web}`), "global")
	if invalid, ok := errors.AsType[*routes.InvalidError](err); !ok || invalid.Findings[0].Code != routes.CodeUnknownType {
		t.Errorf("bad type: got %v, want an unknown type", err)
	}
}

func TestManyValuesOfOneHeaderKeepTheirOrder(t *testing.T) {
	router := compile(t, parse(t, withRoutes(
		repeat(12, `{priority: 1#0, service: t#, matchRules: [{headerMatches: [{headerName: tenant, exactMatch: "#"}]}]}`),
		`{priority: 135, service: debug, matchRules: [{headerMatches: [{headerName: debug, presentMatch: true}]}]}`,
		`{priority: 9000, service: blank, matchRules: [{headerMatches: [{headerName: tenant, exactMatch: ""}]}]}`,
	)), routes.Classic)
	for text, want := range map[string]string{"/ tenant:11": "t11", "/ tenant:3 debug:": "t3", "/ tenant:4 debug:": "debug", "/ tenant:": "blank", "/": "web"} {
		if got := router.Match(request(text)); got.Targets[0].Backend != want {
			t.Errorf("%s goes to %v, want %s", text, got, want)
		}
	}
}
