package routes_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/safelb/safelb/routes"
)

func rewriting(match, rewrite string) string {
	return withRoutes(`{service: a, matchRules: [{` + match + `}], routeAction: {urlRewrite: {` + rewrite + `}}}`)
}

func TestDiffProvesNoChange(t *testing.T) {
	const header = `headerAction: {requestHeadersToAdd: [{headerName: a, headerValue: b}]}`
	for name, maps := range map[string][2]string{
		"bare name and link": {`{defaultService: web}`, `{defaultService: "` + link + `web"}`},
		"partial and beta":   {`{defaultService: global/backendServices/web}`, `{defaultService: "https://compute.googleapis.com/compute/beta/projects/acme/global/backendServices/web"}`},
		"one weighted":       {`{defaultService: a}`, `{defaultRouteAction: {weightedBackendServices: [{backendService: a, weight: 7}, {backendService: b}]}}`},
		"scaled weights": {`{defaultRouteAction: {weightedBackendServices: [{backendService: a, weight: 3}, {backendService: b, weight: 1}]}}`,
			`{defaultRouteAction: {weightedBackendServices: [{backendService: b, weight: 25}, {backendService: a, weight: 75}]}}`},
		"a host like the default": {`{defaultService: web}`, withHosts(`a.com, "*.b.com"`)},
		"path and route rules":    {withPaths(`{paths: [/a, /a/*], service: hit}`), withRoutes(`{service: hit, matchRules: [{prefixMatch: /a/}, {fullPathMatch: /a}]}`)},
		"regex and prefix":        {withMatch(`regexMatch: "^/a/.*$"`), withMatch(`prefixMatch: /a/`)},
		"regex and template":      {withMatch(`regexMatch: "/u/[^/]+"`), withMatch(`pathTemplateMatch: "/u/{id}"`)},
		"regex and ignoreCase":    {withMatch(`regexMatch: "(?i)/ab"`), withMatch(`fullPathMatch: /AB, ignoreCase: true`)},
		"range and regex":         {withMatch(`headerMatches: [{headerName: a, rangeMatch: {rangeStart: 10, rangeEnd: 30}}]`), withMatch(`headerMatches: [{headerName: A, regexMatch: '\+?0*[12]\d'}]`)},
		"longer prefix rewrite": {rewriting(`prefixMatch: /a/`, `pathPrefixRewrite: /x/`), withRoutes(
			`{priority: 1, service: a, matchRules: [{prefixMatch: /a/b/}], routeAction: {urlRewrite: {pathPrefixRewrite: /x/b/}}}`,
			`{priority: 2, service: a, matchRules: [{prefixMatch: /a/}], routeAction: {urlRewrite: {pathPrefixRewrite: /x/}}}`)},
		"case known from the other rule": {rewriting(`prefixMatch: /a/, ignoreCase: true`, `pathPrefixRewrite: /a/`), withRoutes(
			`{priority: 1, service: a, matchRules: [{prefixMatch: /a/}]}`,
			`{priority: 2, service: a, matchRules: [{prefixMatch: /A/}], routeAction: {urlRewrite: {pathPrefixRewrite: /a/}}}`)},
		"template and prefix rewrite": {rewriting(`prefixMatch: /a/`, `pathPrefixRewrite: /`), rewriting(`pathTemplateMatch: "/a/{r=**}"`, `pathTemplateRewrite: "/{r}"`)},
		"renamed variables":           {rewriting(`pathTemplateMatch: "/{a}/{b}"`, `pathTemplateRewrite: "/{b}/{a}"`), rewriting(`pathTemplateMatch: "/{x}/{y}"`, `pathTemplateRewrite: "/{y}/{x}"`)},
		"header action moves":         {`{defaultService: web, ` + header + `}`, withMatcher(header)},
		"explicit defaults":           {withAction(`retryPolicy: {}, requestMirrorPolicy: {backendService: m}`), withAction(`retryPolicy: {numRetries: 1}, requestMirrorPolicy: {backendService: "` + link + `m"}`)},
		"authority and host rule": {withMatch(`headerMatches: [{headerName: ":authority", exactMatch: a.com}]`),
			`{defaultService: web, hostRules: [{hosts: [a.com], pathMatcher: m}], pathMatchers: [{name: m, defaultService: hit}]}`},
		"an untouched hard regex": {withMatch(`regexMatch: '/.*a.{30}\b'`), withMatch(`regexMatch: '/.*a.{30}\b'`)},
	} {
		if d := diff(t, parse(t, maps[0]), parse(t, maps[1]), routes.RegionalExternal); !d.Empty() {
			t.Errorf("%s:\n%v", name, d)
		}
	}
}

func TestDiffFindsChanges(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          []string
	}{
		{`{defaultService: "` + link + `web"}`, `{defaultService: projects/other/global/backendServices/web}`, []string{"any host: all requests", "after:   projects/other/"}},
		{`{defaultService: global/backendServices/a}`, `{defaultService: global/backendBuckets/a}`, []string{"after:   global/backendBuckets/a"}},
		{`{selfLink: projects/acme/global/urlMaps/m, defaultService: projects/other/global/backendServices/web}`, `{defaultService: web}`, []string{"before:  projects/other/"}},
		{`{defaultService: top}`, withHosts(`"*.a.com", b.com`), []string{"host *.a.com, b.com: all requests", "https://other.a.com/"}},
		{withMatch(`prefixMatch: /api`), withMatch(`prefixMatch: /api/`), []string{`path starts with "/api", unless another rule takes it`}},
		{withMatch(`fullPathMatch: /a`), withMatch(`fullPathMatch: /a, ignoreCase: true`), []string{"https://other.example/A\n"}},
		{withMatch(`regexMatch: "/v[0-9]+"`), withMatch(`regexMatch: "/v[0-9]{1,3}"`), []string{"/v0000\n"}},
		{withMatch(`headerMatches: [{headerName: a, rangeMatch: {rangeEnd: 100}}]`), withMatch(`headerMatches: [{headerName: a, rangeMatch: {rangeEnd: 101}}]`), []string{`[A: "100"]`}},
		{withMatcher(``), withMatch(`headerMatches: [{headerName: ":method", exactMatch: GET, invertMatch: true}], queryParameterMatches: [{name: q, exactMatch: "1"}]`), []string{"POST https://other.example/?q=1"}},
		{`{defaultUrlRedirect: {hostRedirect: n}}`, `{defaultUrlRedirect: {hostRedirect: n, httpsRedirect: true}}`, []string{"GET http://", "redirect 301 to https://n/"}},
		{`{defaultUrlRedirect: {hostRedirect: n}}`, `{defaultUrlRedirect: {hostRedirect: n, stripQuery: true}}`, []string{"https://n/?x=1"}},
		{rewriting(`pathTemplateMatch: "/{a}/{b}"`, `pathTemplateRewrite: "/{b}/{a}"`), rewriting(`pathTemplateMatch: "/{a}/{b}"`, `pathTemplateRewrite: "/{a}/{b}"`), []string{"a as https://other.example/xx/x"}},
		{withAction(`timeout: {seconds: 5}, retryPolicy: {}`), withAction(`timeout: {seconds: 9}, retryPolicy: {}`), []string{"web; timeout 5s, by", "web; timeout 9s, by"}},
		{withAction(``), withAction(`corsPolicy: {allowOrigins: [b, a]}`), []string{`corsPolicy {"allowOrigins":["a","b"]}`}},
		{withPaths(`{paths: [/a, /b], service: a}`), withPaths(`{paths: [/b, /a], service: b}`), []string{`path is "/a"; or path is "/b"`}},
	} {
		d := diff(t, parse(t, c.before), parse(t, c.after), routes.RegionalExternal)
		missing := slices.ContainsFunc(c.want, func(want string) bool { return !strings.Contains(d.String(), want) })
		if missing || len(d.Undecided) > 0 {
			t.Errorf("from %s\nto %s\ngot %v\nwant changes with %q", c.before, c.after, d, c.want)
		}
		var decoded routes.Difference
		if data, err := json.Marshal(d); err != nil || json.Unmarshal(data, &decoded) != nil || !cmp.Equal(d, decoded) {
			t.Errorf("%v does not survive JSON", d)
		}
	}
}

// pigeonholes returns rules that together take every request, for a reason that
// backtracking needs exponential time to find.
func pigeonholes(holes int) []string {
	var matches []string
	header := func(pigeon, hole int, absent bool) string {
		return fmt.Sprintf(`{headerName: p%d-%d, presentMatch: true, invertMatch: %v}`, pigeon, hole, absent)
	}
	for pigeon := range holes + 1 {
		var nowhere []string
		for hole := range holes {
			nowhere = append(nowhere, header(pigeon, hole, true))
			for other := range pigeon {
				matches = append(matches, header(pigeon, hole, false)+", "+header(other, hole, false))
			}
		}
		matches = append(matches, strings.Join(nowhere, ", "))
	}
	for i, match := range matches {
		matches[i] = fmt.Sprintf(`{priority: %d, service: hit, matchRules: [{headerMatches: [%s]}]}`, i, match)
	}
	return matches
}

func TestDiffSaysWhatItCannotDecide(t *testing.T) {
	const all = `{priority: 9999, service: hit}`
	if d := diff(t, parse(t, withRoutes(pigeonholes(3)...)), parse(t, withRoutes(all)), routes.RegionalExternal); !d.Empty() {
		t.Errorf("a small puzzle was not solved:\n%v", d)
	}
	for name, maps := range map[string][2]string{
		"exponential regex": {withMatch(`regexMatch: "/.*a.{30}"`), withMatch(`regexMatch: "/.*a.{29}."`)},
		"word boundary":     {withMatch(`regexMatch: '/a\b'`), withMatch(`fullPathMatch: /a`)},
		"hard conditions":   {withRoutes(pigeonholes(11)...), withRoutes(all)},
	} {
		d := diff(t, parse(t, maps[0]), parse(t, maps[1]), routes.RegionalExternal)
		if d.Empty() || len(d.Changes) > 0 || !slices.Equal(d.Undecided[0].Before, []string{"hit", "web"}) || !strings.Contains(d.String(), "could not decide") {
			t.Errorf("%s: got %v, want undecided with both backends", name, d)
		}
	}
	d := diff(t, parse(t, rewriting(``, `regexRewrite: {pathPattern: "q+", pathSubstitution: r}`)), parse(t, rewriting(``, ``)), routes.RegionalExternal)
	if d.Empty() {
		t.Error("a regex rewrite that no example triggers was taken for no change")
	}
}
