package routes_test

import (
	"fmt"
	"net/http"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/routes"
)

// A shape adds rule number i to a matcher.
type shape func(pm *computepb.PathMatcher, i int, backend string)

func addRoute(pm *computepb.PathMatcher, i int, backend string, match *computepb.HttpRouteRuleMatch) {
	pm.RouteRules = append(pm.RouteRules, &computepb.HttpRouteRule{Priority: new(int32(i)), Service: &backend, MatchRules: []*computepb.HttpRouteRuleMatch{match}})
}

func section(i int) string { return fmt.Sprintf("/api/section-%d/items/", i) }

func prefixRules(pm *computepb.PathMatcher, i int, backend string) {
	addRoute(pm, i, backend, &computepb.HttpRouteRuleMatch{PrefixMatch: new(section(i))})
}

func pathRules(pm *computepb.PathMatcher, i int, backend string) {
	pm.PathRules = append(pm.PathRules, &computepb.PathRule{Service: &backend, Paths: []string{section(i) + "*", section(i)[:len(section(i))-1]}})
}

func headerRules(pm *computepb.PathMatcher, i int, backend string) {
	addRoute(pm, i, backend, &computepb.HttpRouteRuleMatch{HeaderMatches: []*computepb.HttpHeaderMatch{{HeaderName: new("x-tenant"), ExactMatch: new(fmt.Sprint("tenant-", i))}}})
}

// mixedRules are mostly prefixes, with a template in ten, a prefix in any case, and a regex.
func mixedRules(pm *computepb.PathMatcher, i int, backend string) {
	match := &computepb.HttpRouteRuleMatch{PrefixMatch: new(section(i)), IgnoreCase: new(i == 2)}
	if i == 4 {
		match = &computepb.HttpRouteRuleMatch{RegexMatch: new(`/static/.*\.(?:png|css)`)}
	} else if i%10 == 1 {
		match = &computepb.HttpRouteRuleMatch{PathTemplateMatch: new(section(i) + "{id}/**")}
	}
	addRoute(pm, i, backend, match)
}

func largeMap(hosts, rules int, backend string, add shape) *computepb.UrlMap {
	m := &computepb.UrlMap{DefaultService: new(link + "web")}
	for h := range hosts {
		pm := &computepb.PathMatcher{Name: new(fmt.Sprint("m", h)), DefaultService: m.DefaultService}
		for i := range rules {
			add(pm, i, fmt.Sprint(link, backend, i))
		}
		m.PathMatchers = append(m.PathMatchers, pm)
		m.HostRules = append(m.HostRules, &computepb.HostRule{Hosts: []string{fmt.Sprintf("host-%d.example.com", h)}, PathMatcher: pm.Name})
	}
	return m
}

// eachLargeMap runs a benchmark on maps of about 1 MB, and on a quarter of one to show the growth.
func eachLargeMap(b *testing.B, run func(b *testing.B, build func(backend string) *computepb.UrlMap, rules int)) {
	for _, c := range []struct {
		name         string
		hosts, rules int
		add          shape
	}{
		{"prefixes", 250, 6, prefixRules}, {"prefixes", 1000, 6, prefixRules}, {"prefixes", 7, 1000, prefixRules},
		{"paths", 1000, 5, pathRules}, {"headers", 14, 500, headerRules}, {"mixed", 1000, 6, mixedRules}, {"mixed", 7, 1000, mixedRules},
	} {
		b.Run(fmt.Sprintf("%s/%dx%d", c.name, c.hosts, c.rules), func(b *testing.B) {
			build := func(backend string) *computepb.UrlMap { return largeMap(c.hosts, c.rules, backend, c.add) }
			b.ReportAllocs()
			run(b, build, c.rules)
			b.ReportMetric(float64(proto.Size(build("a")))/1e6, "MB")
		})
	}
}

func BenchmarkMatch(b *testing.B) {
	eachLargeMap(b, func(b *testing.B, build func(string) *computepb.UrlMap, rules int) {
		router := compile(b, build("a"), routes.CrossRegionInternal)
		last := routes.Request{Host: "host-6.example.com", Path: section(rules-1) + "42?q=1", Header: http.Header{"X-Tenant": {fmt.Sprint("tenant-", rules-1)}}}
		for b.Loop() {
			router.Match(last)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	eachLargeMap(b, func(b *testing.B, build func(string) *computepb.UrlMap, _ int) {
		m := build("a")
		for b.Loop() {
			if findings := routes.Check(m, routes.CrossRegionInternal); len(findings) > 0 {
				b.Fatal(findings[0])
			}
		}
	})
}

func benchmarkDiff(b *testing.B, before, after *computepb.UrlMap) {
	for b.Loop() {
		if d := diff(b, before, after, routes.CrossRegionInternal); len(d.Changes) == 0 || len(d.Undecided) > 0 {
			b.Fatalf("%d changes, and undecided: %v", len(d.Changes), d.Undecided)
		}
	}
}

func BenchmarkDiffOneRule(b *testing.B) {
	eachLargeMap(b, func(b *testing.B, build func(string) *computepb.UrlMap, _ int) {
		after := build("a")
		after.PathMatchers[3].DefaultService = new("other")
		benchmarkDiff(b, build("a"), after)
	})
}

func BenchmarkDiffEveryRule(b *testing.B) {
	eachLargeMap(b, func(b *testing.B, build func(string) *computepb.UrlMap, _ int) {
		benchmarkDiff(b, build("a"), build("b"))
	})
}

// Every matcher is too hard, so this uses up all the steps of a call.
func BenchmarkDiffPathological(b *testing.B) {
	hard := func(pm *computepb.PathMatcher, i int, backend string) {
		addRoute(pm, i, backend, &computepb.HttpRouteRuleMatch{RegexMatch: new("/.*" + pm.GetName() + "|/.*a.{30}")})
	}
	before, after := largeMap(1000, 1, "a", hard), largeMap(1000, 1, "b", hard)
	for b.Loop() {
		if d := diff(b, before, after, routes.CrossRegionInternal); len(d.Undecided) == 0 {
			b.Fatal("nothing is undecided")
		}
	}
}
