package routes_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/routes"
)

func build(t *testing.T, b *routes.Builder) *computepb.UrlMap {
	t.Helper()
	m, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range routes.Check(m, routes.RegionalExternal) {
		if f.Severity == routes.Error || f.Code == routes.CodeUnreachable || f.Code == routes.CodePriorityOrder {
			t.Errorf("the built map has %v", f)
		}
	}
	return m
}

func wantResults(t *testing.T, m *computepb.UrlMap, want map[string]string) {
	t.Helper()
	router := compile(t, m, routes.RegionalExternal)
	for text, start := range want {
		if got := router.Match(request(text)).String(); !strings.HasPrefix(got, start) {
			t.Errorf("%s: got %s, want %s", text, got, start)
		}
	}
}

func TestBuilder(t *testing.T) {
	m := build(t, routes.Edit(nil).
		Default(routes.RedirectToHTTPS()).
		Host("a.com", routes.To("web")).
		Route("a.com", routes.Prefix("/api/"), routes.To("old")).
		Route("a.com", routes.Prefix("/api/"), routes.To("api").RewritePrefix("/")).
		Route("a.com", routes.Prefix("/api/").Header("beta", "1").Query("v", "2"), routes.To("beta")).
		Route("a.com", routes.Template("/api/{id}/x"), routes.Redirect(302, "b.com", "/x")).
		Route("a.com", routes.Regex("/[0-9]+"), routes.Split(routes.Target{Backend: "a", Weight: 1}, routes.Target{Backend: "b", Weight: 3})).
		Alias("www.a.com", "a.com").
		Route("www.a.com", routes.Path("/only"), routes.To("only")))
	wantResults(t, m, map[string]string{
		"z/":                    "redirect 301 to https://z/",
		"a.com/api/v":           "api as http://a.com/v",
		"a.com/api/?v=2 beta:1": "beta as",
		"www.a.com/api/1/x":     "redirect 302 to http://b.com/x",
		"a.com/12":              "a 25%, b 75%",
		"www.a.com/only":        "only as",
		"a.com/only":            "web as",
	})
}

func TestBuilderRenumbersWhenPrioritiesRunOut(t *testing.T) {
	b := routes.Edit(parse(t, withRoutes(`{priority: 0, service: a, matchRules: [{prefixMatch: /a/}]}`, `{priority: 2147483647, service: z, matchRules: [{prefixMatch: /z/}]}`)))
	b.Route("*", routes.Prefix("/last/"), routes.To("last"))
	want := map[string]string{"/a/": "a as", "/last/": "last as"}
	for depth := 1; depth < 12; depth++ {
		prefix, backend := "/a/"+strings.Repeat("b/", depth), fmt.Sprint("b", depth)
		b.Route("*", routes.Prefix(prefix), routes.To(backend))
		want[prefix] = backend + " as"
	}
	wantResults(t, build(t, b), want)
}

func TestCanary(t *testing.T) {
	written := withPaths(`{paths: [/a], service: "`+link+`web", routeAction: {timeout: {seconds: 3}}}`,
		`{paths: [/b], routeAction: {weightedBackendServices: [{backendService: web, weight: 1}, {backendService: third, weight: 1}]}}`)
	m := parse(t, written)
	wantResults(t, build(t, routes.Edit(m).Canary("web", "next", 5).Canary("web", "next", 25)), map[string]string{
		"/": "web 75%, next 25%", "/a": "web 75%, next 25% as http://h/a; timeout 3s", "/b": "web 50%, third 50%"})
	wantResults(t, build(t, routes.Edit(m).Canary("web", "next", 100).Canary("web", "next", 0)), map[string]string{"/": "web as"})
	if !proto.Equal(m, parse(t, written)) {
		t.Error("the argument changed")
	}
}

func TestBuilderErrors(t *testing.T) {
	m := parse(t, withHosts("a.com"))
	for name, b := range map[string]*routes.Builder{
		"unlisted host":  routes.Edit(m).Route("b.com", routes.Match{}, routes.To("a")),
		"bad template":   routes.Edit(m).Route("a.com", routes.Template("/{"), routes.To("a")),
		"alias of none":  routes.Edit(m).Alias("c.com", "b.com"),
		"alias twice":    routes.Edit(m).Alias("A.com", "a.com"),
		"over 100%":      routes.Edit(m).Canary("web", "next", 101),
		"unknown stable": routes.Edit(m).Canary("wbe", "next", 1),
		"same backend":   routes.Edit(m).Canary("web", link+"web", 1),
	} {
		if _, err := b.Build(); !errors.Is(err, routes.ErrEdit) {
			t.Errorf("%s: got %v, want ErrEdit", name, err)
		}
	}
}
