package routes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/routes"
)

// effect is a result without the rule that gave it, for maps that spell each backend one way.
func effect(r routes.Result) string {
	var total float64
	for _, t := range r.Targets {
		total += float64(t.Weight)
	}
	shares := map[string]float64{}
	for _, t := range r.Targets {
		shares[t.Backend] += float64(t.Weight) / total
	}
	return fmt.Sprint(shares, r.RedirectCode, r.URL, r.Policies)
}

func TestDiffIsSoundAndComplete(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		typ, plain := pick(t, routes.Types()...), pick(t, false, true)
		before := genMap(t, plain)
		after := genEdited(t, before, plain)
		a, b := compile(t, before, typ), compile(t, after, typ)
		d := diff(t, before, after, typ)
		// Two rewrites under ignoreCase may agree only because earlier rules take the other spellings.
		if plain && slices.ContainsFunc(d.Undecided, func(u routes.Undecided) bool {
			return !strings.Contains(u.Class, "in any case") || !strings.Contains(u.Reason, "no request shows")
		}) {
			t.Fatalf("undecided without regexes or templates:\n%v", d.Undecided)
		}
		requests := genRequests(t)
		for _, c := range d.Changes {
			if !cmp.Equal(a.Match(c.Example), c.Before) || !cmp.Equal(b.Match(c.Example), c.After) || effect(c.Before) == effect(c.After) {
				t.Fatalf("the example does not show the change:\n%v", c)
			}
		}
		for _, c := range diff(t, after, before, typ).Changes {
			requests = append(requests, c.Example)
		}
		for _, r := range requests {
			was, is, pattern := a.Match(r), b.Match(r), mostSpecific(r.Host, typ, before, after)
			reported := slices.ContainsFunc(d.Changes, func(c routes.Change) bool {
				return slices.Contains(c.Hosts, pattern) && c.Before.Rule == was.Rule && c.After.Rule == is.Rule
			}) || slices.ContainsFunc(d.Undecided, func(u routes.Undecided) bool { return slices.Contains(u.Hosts, pattern) })
			if effect(was) != effect(is) && !reported {
				t.Fatalf("%v\nwas %v\nis  %v\nbut is in no class of\n%v", r, was, is, d)
			}
		}
	})
}

func TestNormalizeKeepsEveryMatch(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		typ, m := pick(t, routes.Types()...), genMap(t, false)
		normal := routes.Normalize(m)
		if !proto.Equal(normal, routes.Normalize(normal)) {
			t.Fatalf("normalizing twice changes %v", normal)
		}
		if d := diff(t, m, normal, typ); !d.Empty() {
			t.Fatalf("the normal form differs:\n%v", d)
		}
		a, b := compile(t, m, typ), compile(t, normal, typ)
		for _, r := range genRequests(t) {
			if was, is := a.Match(r), b.Match(r); effect(was) != effect(is) {
				t.Fatalf("%v\nwas %v\nis  %v", r, was, is)
			}
		}
	})
}

// A rule can win if and only if marking it with a backend of its own changes something.
func TestUnreachableRulesAreThoseThatNeverWin(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		typ, plain := pick(t, routes.Types()...), pick(t, false, true)
		m := genMap(t, plain)
		m.HostRules = []*computepb.HostRule{{Hosts: []string{"*"}, PathMatcher: new("n")}}
		router, findings, requests := compile(t, m, typ), routes.Check(m, typ), genRequests(t)
		for i := range m.PathMatchers[0].RouteRules {
			at := fmt.Sprintf("pathMatchers[0].routeRules[%d]", i)
			unreachable := slices.ContainsFunc(findings, func(f routes.Finding) bool { return f.Code == routes.CodeUnreachable && f.Path == at })
			for _, r := range requests {
				if unreachable && strings.HasPrefix(router.Match(r).Rule, at) {
					t.Fatalf("%s is called unreachable, but wins %v", at, r)
				}
			}
			marked := proto.CloneOf(m)
			rule := marked.PathMatchers[0].RouteRules[i]
			rule.Service, rule.RouteAction, rule.UrlRedirect = new("marked"), nil, nil
			if d := diff(t, m, marked, typ); unreachable && !d.Empty() || plain && !unreachable && d.Empty() {
				t.Fatalf("%s is called unreachable: %v, but marking it gives\n%v", at, unreachable, d)
			}
		}
	})
}

// The index must find the rule that trying each alone, by priority, finds.
func TestFirstMatchingRuleWins(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		m := genMap(t, false)
		m.HostRules = []*computepb.HostRule{{Hosts: []string{"*"}, PathMatcher: new("n")}}
		m = routes.Normalize(m)
		var alone []*routes.Router
		for _, rule := range m.PathMatchers[1].RouteRules {
			single := proto.CloneOf(m)
			single.PathMatchers[1].RouteRules = []*computepb.HttpRouteRule{rule}
			alone = append(alone, compile(t, single, routes.Classic))
		}
		router := compile(t, m, routes.Classic)
		for _, r := range genRequests(t) {
			want := slices.IndexFunc(alone, func(a *routes.Router) bool { return strings.Contains(a.Match(r).Rule, "routeRules") })
			got := router.Match(r).Rule
			if want < 0 && strings.Contains(got, "routeRules") || want >= 0 && !strings.Contains(got, fmt.Sprintf("routeRules[%d]", want)) {
				t.Fatalf("%v is won by %s, want route rule %d", r, got, want)
			}
		}
	})
}

func TestRouteMovesOnlyItsOwnRequests(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		before := genMap(t, false)
		before.HostRules = append(before.HostRules, &computepb.HostRule{Hosts: []string{"own.com", "other.com"}, PathMatcher: new("n")})
		prefix := pick(t, rulePaths...)
		after, err := routes.Edit(before).Route("own.com", routes.Prefix(prefix).Header("new", "1"), routes.To("added")).Build()
		if err != nil {
			t.Fatalf("Build: %v", err)
		}
		for _, c := range diff(t, before, after, routes.RegionalExternal).Changes {
			if !slices.Equal(c.Hosts, []string{"own.com"}) || !strings.HasPrefix(c.Example.Path, prefix) || c.After.Targets[0].Backend != "added" {
				t.Fatalf("unasked change:\n%v", c)
			}
		}
	})
}
