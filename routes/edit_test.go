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
		"unlisted host":   routes.Edit(m).Route("b.com", routes.Match{}, routes.To("a")),
		"bad template":    routes.Edit(m).Route("a.com", routes.Template("/{"), routes.To("a")),
		"alias of none":   routes.Edit(m).Alias("c.com", "b.com"),
		"alias twice":     routes.Edit(m).Alias("A.com", "a.com"),
		"remove unlisted": routes.Edit(m).RemoveHost("b.com"),
		"canary unlisted": routes.Edit(m).CanaryHost("b.com", "web", "next", 1),
		"zero builder":    new(routes.Builder).Canary("web", "next", 1),
		"over 100%":       routes.Edit(m).Canary("web", "next", 101),
		"unknown stable":  routes.Edit(m).Canary("wbe", "next", 1),
		"same backend":    routes.Edit(m).Canary("web", link+"web", 1),
	} {
		if _, err := b.Build(); !errors.Is(err, routes.ErrEdit) {
			t.Errorf("%s: got %v, want ErrEdit", name, err)
		}
	}
}

func TestCanaryAfterAnEarlierRelease(t *testing.T) {
	released := build(t, routes.Edit(nil).Default(routes.To("v1")).Canary("v1", "v2", 100).Host("a.com", routes.To("v2")))
	second := build(t, routes.Edit(released).Canary("v2", "v3", 10))
	wantResults(t, second, map[string]string{"z/": "v2 90%, v3 10%", "a.com/": "v2 90%, v3 10%"})
	if strings.Contains(fmt.Sprint(routes.References(second)), "v1") {
		t.Error("the first release's backend is still in the map")
	}
	rolledBack := routes.Edit(second).Canary("v2", "v3", 0).Canary("v2", "v4", 50)
	wantResults(t, build(t, rolledBack), map[string]string{"z/": "v2 50%, v4 50%"})
}

func TestCanaryHost(t *testing.T) {
	m := build(t, routes.Edit(nil).Default(routes.To("web")).Host("a.com", routes.To("web")).
		Route("a.com", routes.Prefix("/x/"), routes.To("web")).Alias("b.com", "a.com").
		CanaryHost("B.com", "web", "next", 5).CanaryHost("b.com", "web", "next", 20))
	wantResults(t, m, map[string]string{"z/": "web as", "a.com/": "web as", "a.com/x/": "web as", "b.com/": "web 80%, next 20%", "b.com/x/": "web 80%"})
}

func TestRemoveHost(t *testing.T) {
	m := build(t, routes.Edit(nil).Default(routes.To("web")).Host("*.a.com", routes.To("wild")).Host("x.a.com", routes.To("x")).Alias("y.a.com", "x.a.com"))
	for host, backend := range map[string]string{"w.a.com": "wild", "x.a.com": "x", "y.a.com": "x"} {
		m.Tests = append(m.Tests, &computepb.UrlMapTest{Host: &host, Path: new("/"), Service: &backend})
	}
	m = build(t, routes.Edit(m).RemoveHost("X.a.com"))
	wantResults(t, m, map[string]string{"x.a.com/": "wild as", "y.a.com/": "x as"})
	m = build(t, routes.Edit(m).RemoveHost("*.a.com"))
	if len(m.Tests) != 1 || len(m.PathMatchers) != 1 || len(m.HostRules) != 1 {
		t.Errorf("want only what belongs to y.a.com, got %v", m)
	}
}

func TestNewBackendKeepsPolicies(t *testing.T) {
	const policies = `{timeout: {seconds: 3}, urlRewrite: {pathPrefixRewrite: /v1/, hostRewrite: in}, corsPolicy: {allowOrigins: [x]}}`
	with := func(backend, action string) *computepb.UrlMap {
		return parse(t, withRoutes(`{priority: 1, matchRules: [{prefixMatch: /a/}], service: `+backend+`, routeAction: `+action+`}`))
	}
	for name, test := range map[string]struct {
		to   routes.Action
		want *computepb.UrlMap
	}{
		"backend": {routes.To("next").KeepRewrite(), with("next", policies)},
		"rewrite": {routes.To("next").RewritePrefix("/v2/"), with("next", strings.Replace(policies, "v1", "v2", 1))},
		"dropped": {routes.To("next").DropPolicies(), with("next", "null")},
	} {
		got := build(t, routes.Edit(with("old", policies)).
			Route("*", routes.Prefix("/a/"), routes.Split(routes.Target{Backend: "a", Weight: 1}).KeepRewrite()).Route("*", routes.Prefix("/a/"), test.to))
		if !proto.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
	wantResults(t, build(t, routes.Edit(with("old", policies)).Route("*", routes.Prefix("/a/"), routes.Redirect(302, "b", ""))), map[string]string{"/a/": "redirect 302"})

	m := build(t, routes.Edit(nil).Default(routes.To("a").RewritePrefix("/d")).Host("h", routes.To("a").RewritePrefix("/h")).
		Default(routes.To("b").KeepRewrite()).Host("h", routes.To("b").KeepRewrite()))
	wantResults(t, m, map[string]string{"z/": "b as http://z/d/", "h/": "b as http://h/h/"})
}

// In the first release, a plain To took a prefix rewrite away. It must not keep one unasked.
func TestAPrefixRewriteIsNeverKeptOrDroppedUnasked(t *testing.T) {
	rewriting, api := routes.To("old").RewritePrefix("/"), routes.Prefix("/api/")
	m := build(t, routes.Edit(nil).Default(rewriting).Host("h", rewriting).Route("h", api, rewriting))
	for _, to := range []routes.Action{routes.To("next"), routes.Split(routes.Target{Backend: "next", Weight: 1})} {
		for _, b := range []*routes.Builder{routes.Edit(m).Default(to), routes.Edit(m).Host("h", to), routes.Edit(m).Route("h", api, to)} {
			if _, err := b.Build(); !errors.Is(err, routes.ErrEdit) || !strings.Contains(err.Error(), "KeepRewrite") {
				t.Errorf("got %v", err)
			}
		}
	}

	const others = `{defaultService: %s, defaultRouteAction: {timeout: {seconds: 3}, urlRewrite: {hostRewrite: in}, corsPolicy: {allowOrigins: [x]}}}`
	if got := build(t, routes.Edit(parse(t, fmt.Sprintf(others, "old"))).Default(routes.To("next"))); !proto.Equal(got, parse(t, fmt.Sprintf(others, "next"))) {
		t.Errorf("other policies need no word, but got %v", got)
	}
}

func TestNoMap(t *testing.T) {
	m := build(t, new(routes.Builder).Host("a.com", routes.To("a")).Default(routes.To("web")))
	created, err := routes.Diff(nil, m, routes.GlobalExternal)
	if err != nil || len(created.Changes) != 2 || len(created.Undecided) > 0 || !strings.Contains(created.String(), "nowhere, by no URL map") {
		t.Errorf("from no map: %v, %v", created, err)
	}
	if deleted, err := routes.Diff(m, nil, routes.GlobalExternal); err != nil || len(deleted.Changes) != 2 || deleted.Changes[0].After.Targets != nil {
		t.Errorf("to no map: %v, %v", deleted, err)
	}
	if none, err := routes.Diff(nil, nil, routes.Classic); err != nil || !none.Empty() {
		t.Errorf("no maps: %v, %v", none, err)
	}
	for _, router := range []*routes.Router{nil, {}} {
		if got := router.Match(request("a.com/")); got.Targets != nil || got.RedirectCode != 0 || router.Backends("a.com") != nil {
			t.Errorf("a router with no map gave %v", got)
		}
	}
}
