package routes

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"
)

// ErrEdit is wrapped by the errors of a [Builder] for a step that does not fit the map.
var ErrEdit = errors.New("cannot edit URL map")

// Builder changes a copy of a URL map, step by step. If a step fails, [Builder.Build]
// returns its error. A nil or zero Builder starts from an empty map.
type Builder struct {
	m   *computepb.UrlMap
	err error
}

// Edit starts from a copy of m, or from an empty map if m is nil.
func Edit(m *computepb.UrlMap) *Builder {
	return &Builder{m: proto.CloneOf(m)}
}

func (b *Builder) urlMap() *computepb.UrlMap {
	if b.m == nil {
		b.m = &computepb.UrlMap{}
	}
	return b.m
}

// Build returns the map, with each matcher's route rules in order of priority.
// It does not [Check] the map.
func (b *Builder) Build() (*computepb.UrlMap, error) {
	b = cmp.Or(b, &Builder{})
	if b.err != nil {
		return nil, b.err
	}
	m := proto.CloneOf(b.urlMap())
	for _, pm := range m.PathMatchers {
		sortBy(pm.RouteRules, (*computepb.HttpRouteRule).GetPriority)
	}
	return m, nil
}

func (b *Builder) fail(format string, args ...any) *Builder {
	if b.err == nil {
		b.err = fmt.Errorf("%w: %s", ErrEdit, fmt.Sprintf(format, args...))
	}
	return b
}

// Default sets what happens to requests for hosts that the map does not list.
func (b *Builder) Default(to Action) *Builder {
	b = cmp.Or(b, &Builder{})
	m := b.urlMap()
	m.DefaultService, m.DefaultRouteAction, m.DefaultUrlRedirect = b.replacing(to, m.DefaultRouteAction)
	return b
}

// Host sets what happens to the requests for host that no route takes, and adds the host
// if the map does not list it.
func (b *Builder) Host(host string, to Action) *Builder {
	b = cmp.Or(b, &Builder{})
	pm := b.ownMatcher(host)
	if pm == nil {
		pm = b.addMatcher(host, &computepb.PathMatcher{})
	}
	pm.DefaultService, pm.DefaultRouteAction, pm.DefaultUrlRedirect = b.replacing(to, pm.DefaultRouteAction)
	return b
}

// Alias adds a host that shares the rules of one that the map lists. Call it last: a later
// step for either host gives that host its own copy of the rules.
func (b *Builder) Alias(host, of string) *Builder {
	b = cmp.Or(b, &Builder{})
	rule := b.hostRule(of)
	switch {
	case rule == nil:
		return b.fail("it does not list host %q", of)
	case b.hostRule(host) != nil:
		return b.fail("it already lists host %q", host)
	}
	rule.Hosts = append(rule.Hosts, host)
	return b
}

// RemoveHost takes a listed host out of the map, with the tests that go through it, and with its
// path matcher if no other host uses that. Its requests then go to a wildcard or to the default.
func (b *Builder) RemoveHost(host string) *Builder {
	b = cmp.Or(b, &Builder{})
	rule := b.hostRule(host)
	if rule == nil {
		return b.fail("it does not list host %q", host)
	}
	takes := b.takenBy(host)
	b.m.Tests = slices.DeleteFunc(b.m.Tests, func(test *computepb.UrlMapTest) bool { return takes(test.GetHost()) })
	b.unlist(host, rule)
	name := rule.GetPathMatcher()
	if !slices.ContainsFunc(b.m.HostRules, func(r *computepb.HostRule) bool { return r.GetPathMatcher() == name }) {
		b.m.PathMatchers = slices.DeleteFunc(b.m.PathMatchers, func(pm *computepb.PathMatcher) bool { return pm.GetName() == name })
	}
	return b
}

// takenBy returns a test for whether pattern is the listed host that a request's host fits best.
func (b *Builder) takenBy(pattern string) func(host string) bool {
	r, own, other := newRouter("", nil), &matcher{}, &matcher{}
	for _, rule := range b.m.HostRules {
		for _, listed := range rule.Hosts {
			r.addHost(lowerASCII(listed), other)
		}
	}
	r.addHost(lowerASCII(pattern), own)
	return func(host string) bool { return r.matcherFor(lowerASCII(host)) == own }
}

// Route sends the matching requests for a listed host somewhere. It replaces the action of
// a rule that has just this match. Otherwise it adds a rule: before the first that would
// hide it, or else last, so that narrower rules keep their requests.
//
// Other hosts that share the host's path matcher are not affected: the host gets its own
// copy. Path rules in that matcher become route rules that do the same.
func (b *Builder) Route(host string, when Match, to Action) *Builder {
	b = cmp.Or(b, &Builder{})
	pm := b.ownMatcher(host)
	if pm == nil {
		return b.fail("it does not list host %q", host)
	}
	convertPathRules(pm)
	sortBy(pm.RouteRules, (*computepb.HttpRouteRule).GetPriority)
	rule := &computepb.HttpRouteRule{MatchRules: []*computepb.HttpRouteRuleMatch{when.message()}}
	i, same, err := place(pm.RouteRules, rule.MatchRules[0])
	if err != nil {
		return b.fail("%v", err)
	}
	if same {
		rule = pm.RouteRules[i]
	} else {
		pm.RouteRules = slices.Insert(pm.RouteRules, i, rule)
		assignPriority(pm.RouteRules, i)
	}
	rule.Service, rule.RouteAction, rule.UrlRedirect = b.replacing(to, rule.RouteAction)
	return b
}

func (b *Builder) hostRule(host string) *computepb.HostRule {
	for _, rule := range b.urlMap().HostRules {
		if slices.ContainsFunc(rule.Hosts, func(h string) bool { return strings.EqualFold(h, host) }) {
			return rule
		}
	}
	return nil
}

func (b *Builder) matcher(name string) *computepb.PathMatcher {
	if i := slices.IndexFunc(b.m.PathMatchers, func(pm *computepb.PathMatcher) bool { return pm.GetName() == name }); i >= 0 {
		return b.m.PathMatchers[i]
	}
	return nil
}

// ownMatcher returns a matcher that serves only host, or nil if the map does not list host.
func (b *Builder) ownMatcher(host string) *computepb.PathMatcher {
	rule := b.hostRule(host)
	if rule == nil {
		return nil
	}
	pm := b.matcher(rule.GetPathMatcher())
	if pm == nil {
		b.fail("no path matcher is named %q", rule.GetPathMatcher())
		return nil
	}
	shared := slices.ContainsFunc(b.m.HostRules, func(r *computepb.HostRule) bool { return r != rule && r.GetPathMatcher() == pm.GetName() })
	if len(rule.Hosts) == 1 && !shared {
		return pm
	}
	b.unlist(host, rule)
	return b.addMatcher(host, proto.CloneOf(pm))
}

// unlist takes host out of its rule, and the rule out of the map if that leaves it empty.
func (b *Builder) unlist(host string, rule *computepb.HostRule) {
	rule.Hosts = slices.DeleteFunc(rule.Hosts, func(h string) bool { return strings.EqualFold(h, host) })
	b.m.HostRules = slices.DeleteFunc(b.m.HostRules, func(r *computepb.HostRule) bool { return r == rule && len(r.Hosts) == 0 })
}

// addMatcher names pm after host, and adds it with a host rule.
func (b *Builder) addMatcher(host string, pm *computepb.PathMatcher) *computepb.PathMatcher {
	const maxStem = 55 // leaves room for a number within the 63 characters of a name
	words := strings.FieldsFunc(strings.ReplaceAll(lowerASCII(host), "*", "any"), func(r rune) bool { return !isAlphanumeric(r) })
	stem := strings.Join(words, "-")
	if stem == "" || stem[0] < 'a' {
		stem = "host-" + stem
	}
	stem = strings.TrimRight(stem[:min(len(stem), maxStem)], "-")
	name := stem
	for n := 2; b.matcher(name) != nil; n++ {
		name = fmt.Sprint(stem, "-", n)
	}
	pm.Name = new(name)
	b.m.PathMatchers = append(b.m.PathMatchers, pm)
	b.m.HostRules = append(b.m.HostRules, &computepb.HostRule{Hosts: []string{host}, PathMatcher: new(name)})
	return pm
}

const priorityGap = 10

// convertPathRules makes a route rule of each path, in the order of their precedence.
func convertPathRules(pm *computepb.PathMatcher) {
	type pathOf struct {
		test predicate
		rule *computepb.PathRule
	}
	var paths []pathOf
	for _, rule := range pm.PathRules {
		for _, path := range rule.Paths {
			paths = append(paths, pathOf{pathRuleTest(path), rule})
		}
	}
	slices.SortStableFunc(paths, func(a, b pathOf) int { return precedence(&a.test, &b.test) })
	for i, p := range paths {
		when := Path(p.test.text)
		if p.test.kind == hasPrefix {
			when = Prefix(p.test.text)
		}
		pm.RouteRules = append(pm.RouteRules, proto.CloneOf(&computepb.HttpRouteRule{
			Priority:   new(int32(i+1) * priorityGap),
			MatchRules: []*computepb.HttpRouteRuleMatch{when.message()},
			Service:    p.rule.Service, RouteAction: p.rule.RouteAction, UrlRedirect: p.rule.UrlRedirect,
			CustomErrorResponsePolicy: p.rule.CustomErrorResponsePolicy,
		}))
	}
	pm.PathRules = nil
}

// place returns the index of the first rule that takes all that match does, or len(rules),
// and whether that rule has just the same match.
func place(rules []*computepb.HttpRouteRule, match *computepb.HttpRouteRuleMatch) (index int, same bool, err error) {
	c := newCompiler(GlobalExternal)
	path, conditions := c.pathTest("", match), c.conditions("", match)
	if len(c.findings) > 0 {
		return 0, false, errors.New(c.findings[0].located())
	}
	for i, rule := range rules {
		for _, other := range matchRules(rule) {
			otherPath, otherConditions := c.pathTest("", other), c.conditions("", other)
			if otherPath.covers(&path) && implies(conditions, otherConditions) {
				return i, len(rule.MatchRules) <= 1 && path.covers(&otherPath) && implies(otherConditions, conditions), nil
			}
		}
	}
	return len(rules), false, nil
}

// implies reports whether it is plain that a request that satisfies given satisfies wanted.
func implies(given, wanted []condition) bool {
	for _, w := range wanted {
		if !slices.ContainsFunc(given, func(g condition) bool {
			if *g.subject != *w.subject || g.invert {
				return g.equal(w)
			}
			return g.equal(w) || w.kind == isAnything && !w.invert || g.kind == isExactly && w.holds(g.text, true)
		}) {
			return false
		}
	}
	return true
}

// assignPriority numbers rules[i] between its neighbours, or renumbers all if there is no room.
func assignPriority(rules []*computepb.HttpRouteRule, i int) {
	var below int64
	if i > 0 {
		below = int64(rules[i-1].GetPriority())
	}
	above := min(below+2*priorityGap, math.MaxInt32)
	if i+1 < len(rules) {
		above = int64(rules[i+1].GetPriority())
	}
	if above-below >= 2 {
		rules[i].Priority = new(int32((below + above) / 2))
		return
	}
	for n, rule := range rules {
		rule.Priority = new(int32(n+1) * priorityGap)
	}
}
