package routes_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/safelb/safelb/routes"
)

const link = "https://www.googleapis.com/compute/v1/projects/acme/global/backendServices/"

// tester is what testing.T, testing.B and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t testing.TB, text string) *computepb.UrlMap {
	t.Helper()
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	m := &computepb.UrlMap{}
	if err := protojson.Unmarshal(data, m); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return m
}

// withMatcher returns a map that gives every host to one matcher, with these fields and default "web".
func withMatcher(fields string) string {
	return `{defaultService: top, hostRules: [{hosts: ["*"], pathMatcher: site}], pathMatchers: [{name: site, defaultService: web, ` + fields + `}]}`
}

func withRoutes(rules ...string) string {
	return withMatcher("routeRules: [" + strings.Join(rules, ", ") + "]")
}

func withPaths(rules ...string) string {
	return withMatcher("pathRules: [" + strings.Join(rules, ", ") + "]")
}

// withMatch returns a map whose one route rule sends what the fields match to "hit".
func withMatch(fields string) string {
	return withRoutes(`{service: hit, matchRules: [{` + fields + `}]}`)
}

func withAction(fields string) string {
	return `{defaultService: web, defaultRouteAction: {` + fields + `}}`
}

func compile(t tester, m *computepb.UrlMap, typ routes.Type) *routes.Router {
	t.Helper()
	r, err := routes.Compile(m, typ)
	if err != nil {
		t.Fatalf("Compile: %v", err)
	}
	return r
}

func diff(t tester, before, after *computepb.UrlMap, typ routes.Type) routes.Difference {
	t.Helper()
	d, err := routes.Diff(before, after, typ)
	if err != nil {
		t.Fatalf("Diff: %v", err)
	}
	return d
}

// request reads "[HOST]PATH NAME:VALUE ...".
func request(text string) routes.Request {
	words := strings.Fields(text)
	slash := strings.Index(words[0], "/")
	r := routes.Request{Host: words[0][:slash], Path: words[0][slash:], Header: http.Header{}}
	if r.Host == "" {
		r.Host = "h"
	}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, ":")
		r.Header.Add(name, value)
	}
	return r
}
