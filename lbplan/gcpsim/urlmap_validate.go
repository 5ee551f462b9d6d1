package gcpsim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

func compileURLMap(body object, kind routes.Type) (*routes.Router, error) {
	var urlMap computepb.UrlMap
	if err := lenientJSON.Unmarshal(encode(body), &urlMap); err != nil {
		return nil, err
	}
	return routes.Compile(&urlMap, kind)
}

// runTests returns the failures of a URL map's own tests, as validate reports them.
func (w *write) runTests(f flavour) (failures []object) {
	if !w.body.has("tests") {
		return nil
	}
	router, err := compileURLMap(w.body, f.routesType())
	if err != nil {
		w.fail(badRequest("The URL map cannot be loaded: %v", err))
		return nil
	}
	for _, test := range w.body.objects("tests") {
		if failure := runTest(router, test); failure != nil {
			failures = append(failures, failure)
		}
	}
	return failures
}

func runTest(router *routes.Router, test object) (failure object) {
	header := http.Header{}
	for _, h := range test.objects("headers") {
		header.Add(h.text("name"), h.text("value"))
	}
	path := cmp.Or(test.text("path"), "/")
	result := router.Match(routes.Request{Host: test.text("host"), Path: path, Header: header})
	service, code, url := test.text("service"), int(test.number("expectedRedirectResponseCode")), test.text("expectedOutputUrl")
	sameURL := url == result.URL
	if result.RedirectCode == 0 { // the scheme counts only in a redirect
		sameURL = withoutScheme(url) == withoutScheme(result.URL)
	}
	reached := slices.ContainsFunc(result.Targets, func(t routes.Target) bool { return t.Backend == service })
	if (service == "" || reached) && (code == 0 || code == result.RedirectCode) && (url == "" || sameURL) {
		return nil
	}
	failure = object{"host": test["host"], "path": path, "actualOutputUrl": result.URL}
	failure.inherit(test, "headers", "expectedOutputUrl", "expectedRedirectResponseCode")
	if service != "" {
		failure["expectedService"] = service
	}
	if len(result.Targets) > 0 {
		failure["actualService"] = result.Targets[0].Backend
	} else {
		failure["actualRedirectResponseCode"] = result.RedirectCode
	}
	return failure
}

func withoutScheme(url string) string {
	return strings.TrimPrefix(strings.TrimPrefix(url, "http://"), "https://")
}

func describeFailure(f object) string {
	expected := cmp.Or(f.text("expectedService"), f.text("expectedOutputUrl"), fmt.Sprint(f["expectedRedirectResponseCode"]))
	return fmt.Sprintf("Test failure: Expect URL 'http://%s%s' to map to '%s', but actually mapped to '%s'.",
		f["host"], f["path"], expected, cmp.Or(f.text("actualService"), f.text("actualOutputUrl")))
}

// validateURLMap answers the validate method, which reports most failures with a 200.
func (s *Server) validateURLMap(c *call, ref refs.Ref) ([]byte, *apiError) {
	w := s.newWrite(ref, "validate")
	w.body = c.body.object("resource").copy()
	w.fail(checkTypes(encode(w.body), computeKinds[refs.URLMaps].message))
	if w.resolveLinks(computeKinds[refs.URLMaps].links); w.err != nil {
		return nil, w.err
	}
	urlMapDefaults(w.body)
	f := flavour{regional: !ref.IsGlobal()}
	for _, scheme := range c.body.texts("loadBalancingSchemes") {
		f.scheme = scheme
	}
	for _, backend := range sortedRefs(w.links.all) {
		f.scheme = cmp.Or(f.scheme, schemeOf(s.body(backend)))
	}
	if ref.IsGlobal() {
		f.scheme = cmp.Or(f.scheme, classicScheme)
	}
	var failures []object
	if w.checkRouting(f); w.err == nil {
		failures = w.runTests(f)
	}
	result := object{"loadSucceeded": w.err == nil, "testPassed": w.err == nil && failures == nil, "testFailures": jsonList(failures)}
	if w.err != nil {
		result["loadErrors"] = []any{w.err.message}
	}
	return encode(object{"result": result.copy()}), nil
}
