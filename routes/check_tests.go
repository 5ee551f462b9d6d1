package routes

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
)

// tests checks the form of a map's tests and, if there is a router, runs them.
func (c *checker) tests(tests []*computepb.UrlMapTest, router *Router, ids identities) {
	c.testCount(len(tests))
	b := newBudget()
	for i, test := range tests[:min(len(tests), maxClassicTests)] {
		at := field("").item("tests", i)
		if request, ok := c.testRequest(at, test); ok && router != nil {
			b.nextQuestion()
			parsed := parseRequest(request, c.typ)
			if err := b.spend(router.matcherFor(parsed.host).cost(&parsed)); err != nil {
				c.warnf(CodeUndecided, at, "shorten the test, or simplify the regexes", "the test was not run: %v", err)
			} else {
				c.testResult(at, test, request, router.Match(request), ids)
			}
		}
	}
}

func (c *checker) testResult(at field, test *computepb.UrlMapTest, request Request, result Result, ids identities) {
	want := unmet(test, result, ids)
	if want == "" {
		return
	}
	report, fix := c.errorf, "correct the rules or the test: the API refuses a map whose tests fail"
	if c.typ == RegionalInternal {
		report, fix = c.warnf, "correct the rules or the test: the API does not run the tests of a regional internal map"
	}
	report(CodeTestFailed, at, fix, "test%s failed: %s should %s, but gets %s",
		quotedIfAny(test.GetDescription()), request, want, result.describe(testNames(test, result), true, nil))
}

func quotedIfAny(s string) string {
	if s == "" {
		return ""
	}
	return fmt.Sprintf(" %q", s)
}

// testNames shows whole spellings if another backend has the name of the expected one.
func testNames(test *computepb.UrlMapTest, result Result) func(string) string {
	if slices.ContainsFunc(result.Targets, func(t Target) bool {
		return t.Backend != test.GetService() && path.Base(t.Backend) == path.Base(test.GetService())
	}) {
		return asSpelled
	}
	return path.Base
}

func (c *checker) testCount(n int) {
	const fix = "keep the tests outside the map if the API refuses them"
	switch {
	case c.typ == Classic && n > maxTests && n <= maxClassicTests:
		c.warnf(CodeLimit, "tests", fix, "there are %d tests, and Google's documents give a limit of either %d or %d", n, maxTests, maxClassicTests)
	case c.typ == Classic:
		c.limit("tests", "tests", n, maxClassicTests)
	case n > maxTests:
		c.limit("tests", "tests", n, maxTests)
	case n > 0 && (c.typ == RegionalExternal || c.typ == CrossRegionInternal):
		c.warnf(CodeUnsupported, "tests", fix, "Google's documents disagree on whether a %s load balancer takes tests", c.typ)
	}
}

func (c *checker) testRequest(at field, test *computepb.UrlMapTest) (r Request, ok bool) {
	r = Request{Host: test.GetHost(), Path: cmp.Or(test.GetPath(), "/"), Header: http.Header{}}
	found := len(c.findings)
	if r.Host == "" || !strings.HasPrefix(r.Path, "/") {
		c.errorf(CodeInvalidTest, at, "set the host, and start the path with /", "a test needs a host, and its path, if it has one, starts with /")
	}
	hasService, hasCode := test.GetService() != "", test.GetExpectedRedirectResponseCode() != 0
	if hasService && hasCode || !hasService && !hasCode && test.GetExpectedOutputUrl() == "" {
		c.errorf(CodeInvalidTest, at, "set one of them", "a test expects either a service or an expectedRedirectResponseCode")
	}
	for i, h := range test.GetHeaders() {
		switch name := lowerASCII(h.GetName()); name {
		case "host", authorityHeader:
			if !strings.EqualFold(h.GetValue(), r.Host) {
				c.errorf(CodeInvalidTest, at.item("headers", i), "make them the same", "the test's host header %q is not its host %q", h.GetValue(), r.Host)
			}
		case methodHeader:
			r.Method = h.GetValue()
		default:
			r.Header.Add(name, h.GetValue())
		}
	}
	return r, len(c.findings) == found
}

// unmet returns the first expectation of the test that the result does not meet, or "".
// A weighted rule passes for any of its backends whose weight is above zero.
func unmet(test *computepb.UrlMapTest, result Result, ids identities) string {
	service, code, url := test.GetService(), int(test.GetExpectedRedirectResponseCode()), test.GetExpectedOutputUrl()
	switch {
	case service != "" && !ids.includes(result.Targets, service):
		return "go to " + testNames(test, result)(service)
	case code != 0 && code != result.RedirectCode:
		return fmt.Sprintf("get redirect %d", code)
	case url != "" && !isOutputURL(url, result):
		return "become " + url
	default:
		return ""
	}
}

// isOutputURL compares schemes only for a redirect to HTTPS, since a test has none of its own.
func isOutputURL(expected string, result Result) bool {
	split := func(url string) (scheme, rest string) {
		if scheme, rest, _ = strings.Cut(url, "://"); rest == "" || strings.Contains(scheme, "/") {
			scheme, rest = "", url
		}
		host, path, _ := strings.Cut(rest, "/")
		return lowerASCII(scheme), lowerASCII(host) + "/" + path
	}
	wantScheme, want := split(expected)
	gotScheme, got := split(result.URL)
	return want == got && (gotScheme != "https" || wantScheme == "https")
}
