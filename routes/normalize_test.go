package routes_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/safelb/safelb/routes"
)

func TestNormalize(t *testing.T) {
	const written = `
id: 5
kind: compute#urlMap
fingerprint: abc
selfLink: x
description: ""
defaultUrlRedirect: {httpsRedirect: true, stripQuery: false, hostRedirect: ""}
headerAction: {}
hostRules: [{hosts: [c.com], pathMatcher: b}, {hosts: [B.com, a.com], pathMatcher: a}]
pathMatchers:
- {name: b, defaultService: web, defaultRouteAction: {urlRewrite: {}}, pathRules: [{paths: [/z], service: z}, {paths: [/b, /a], service: a}]}
- name: a
  defaultService: web
  routeRules:
  - priority: 2
    matchRules: [{prefixMatch: "", ignoreCase: false, headerMatches: [{headerName: b, exactMatch: ""}, {headerName: a, exactMatch: x, presentMatch: false}]}]
    headerAction: {requestHeadersToAdd: [{headerName: b, headerValue: "{client_region}"}, {headerName: a, headerValue: v}]}
    routeAction:
      retryPolicy: {retryConditions: [connect-failure, 5xx]}
      timeout: {nanos: 5}
      weightedBackendServices: [{backendService: global/backendServices/z, weight: 1}, {backendService: w}]
  - {service: all}`
	want := parse(t, `
defaultUrlRedirect: {httpsRedirect: true, redirectResponseCode: MOVED_PERMANENTLY_DEFAULT}
hostRules: [{hosts: [a.com, b.com], pathMatcher: a}, {hosts: [c.com], pathMatcher: b}]
pathMatchers:
- name: a
  defaultService: web
  routeRules:
  - {priority: 0, service: all, matchRules: [{prefixMatch: /}]}
  - priority: 2
    matchRules: [{prefixMatch: /, headerMatches: [{headerName: a, exactMatch: x}, {headerName: b, exactMatch: ""}]}]
    headerAction: {requestHeadersToAdd: [{headerName: a, headerValue: v, replace: true}, {headerName: b, headerValue: "{client_region}", replace: false}]}
    routeAction:
      retryPolicy: {numRetries: 1, retryConditions: [5xx, connect-failure]}
      timeout: {seconds: 0, nanos: 5}
      weightedBackendServices: [{backendService: w, weight: 0}, {backendService: global/backendServices/z, weight: 1}]
- {name: b, defaultService: web, pathRules: [{paths: [/a, /b], service: a}, {paths: [/z], service: z}]}`)
	m := parse(t, written)
	if d := cmp.Diff(want, routes.Normalize(m), protocmp.Transform()); d != "" {
		t.Errorf("normal form (-want +got):\n%s", d)
	}
	if d := cmp.Diff(parse(t, written), m, protocmp.Transform()); d != "" {
		t.Errorf("the argument changed:\n%s", d)
	}
}

func TestReferences(t *testing.T) {
	got := routes.References(parse(t, `
defaultService: a
defaultCustomErrorResponsePolicy: {errorService: b}
pathMatchers:
- {defaultRouteAction: {weightedBackendServices: [{backendService: c}]}, pathRules: [{service: d}]}
- routeRules: [{urlRedirect: {}}, {service: e, routeAction: {requestMirrorPolicy: {backendService: f}}}]
tests: [{service: g}]`))
	want := []routes.Reference{
		{Path: "defaultService", Value: "a"},
		{Path: "defaultCustomErrorResponsePolicy.errorService", Value: "b"},
		{Path: "pathMatchers[0].defaultRouteAction.weightedBackendServices[0].backendService", Value: "c"},
		{Path: "pathMatchers[0].pathRules[0].service", Value: "d"},
		{Path: "pathMatchers[1].routeRules[1].service", Value: "e"},
		{Path: "pathMatchers[1].routeRules[1].routeAction.requestMirrorPolicy.backendService", Value: "f"},
		{Path: "tests[0].service", Value: "g"},
	}
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}
