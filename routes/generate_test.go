package routes_test

import (
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/safelb/safelb/routes"
)

// The vocabulary is small, so that rules and requests often collide.
var (
	hostPatterns = []string{"*", "*.a.com", "*.b.a.com", "*-x.a.com", "a.com", "b.a.com", "B.com", "a.com:81"}
	requestHosts = []string{"a.com", "b.a.com", "c.a.com", "c.b.a.com", "c-x.a.com", "b.COM", "a.com:81", "b.a.com:82", "z"}
	rulePaths    = []string{"/", "/a", "/a/", "/ab", "/a/b", "/a/b/", "/A", "/b"}
	pathRegexes  = []string{"/a.*", ".*b", "/[ab]+/?", "(?i)/a/.", "^/a$|/b/.*"}
	templates    = []string{"/{v}", "/a/{v=**}", "/*/{v}", "/{v=**}b", "/{v=a/*}/**"}
	values       = []string{"", "1", "12", "2", "21", "-1", "07", "x"}
	backends     = []string{"one", "two", "three"}
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }
func upTo(t *rapid.T, n int) int             { return rapid.IntRange(0, n).Draw(t, "number") }

func someOf(t *rapid.T, choices []string, most int) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(choices), 0, most, rapid.ID).Draw(t, "some")
}

func genRequest(t *rapid.T) routes.Request {
	r := routes.Request{Method: pick(t, "GET", "POST"), Scheme: pick(t, "http", "https"), Host: pick(t, requestHosts...), Header: http.Header{}}
	r.Path = pick(t, rulePaths...) + pick(t, "", "", "b", "/", "/b", "x/y", "B")
	if upTo(t, 1) == 1 {
		r.Path += "?q=" + pick(t, values...)
	}
	for _, name := range someOf(t, []string{"H", "G"}, 2) {
		r.Header.Set(name, pick(t, values...))
	}
	return r
}

func genRequests(t *rapid.T) []routes.Request {
	return rapid.SliceOfN(rapid.Custom(genRequest), 30, 30).Draw(t, "requests")
}

// genMatch uses no regex, template or test of :authority if plain.
func genMatch(t *rapid.T, plain bool) *computepb.HttpRouteRuleMatch {
	m := &computepb.HttpRouteRuleMatch{}
	switch kind := upTo(t, 5); {
	case kind == 4 && !plain:
		m.RegexMatch = new(pick(t, pathRegexes...))
	case kind == 5 && !plain:
		m.PathTemplateMatch = new(pick(t, templates...))
	case kind == 3:
		m.FullPathMatch, m.IgnoreCase = new(pick(t, rulePaths...)), new(upTo(t, 3) == 3)
	case kind > 0:
		m.PrefixMatch, m.IgnoreCase = new(pick(t, rulePaths...)), new(upTo(t, 3) == 3)
	}
	for range upTo(t, 2) {
		m.HeaderMatches = append(m.HeaderMatches, genHeaderMatch(t, plain))
	}
	if upTo(t, 3) == 3 {
		m.QueryParameterMatches = append(m.QueryParameterMatches, pick(t,
			&computepb.HttpQueryParameterMatch{Name: new("q"), PresentMatch: new(true)},
			&computepb.HttpQueryParameterMatch{Name: new("q"), ExactMatch: new(pick(t, values...))}))
	}
	return m
}

func genHeaderMatch(t *rapid.T, plain bool) *computepb.HttpHeaderMatch {
	h := &computepb.HttpHeaderMatch{HeaderName: new(pick(t, "h", "H", "g")), InvertMatch: new(upTo(t, 2) == 2)}
	switch kind := upTo(t, 7); {
	case kind == 1:
		h.PrefixMatch = new(pick(t, values[1:]...))
	case kind == 2:
		h.SuffixMatch = new(pick(t, values[1:]...))
	case kind == 3:
		h.PresentMatch = new(true)
	case kind == 4:
		h.RangeMatch = &computepb.Int64RangeMatch{RangeStart: new(pick[int64](t, -1, 0, 2)), RangeEnd: new(pick[int64](t, 0, 8, 21))}
	case kind == 5:
		h.HeaderName, h.ExactMatch = new(":method"), new(pick(t, "GET", "POST"))
	case kind == 6 && !plain:
		h.RegexMatch = new(pick(t, "1.*", "[0-9]", ".?"))
	case kind == 7 && !plain:
		h.HeaderName, h.PrefixMatch = new(":authority"), new(pick(t, "c", "b.a", "a.com:"))
	default:
		h.ExactMatch = new(pick(t, values...))
	}
	return h
}

// genAction returns a rule with only its destination and treatment.
func genAction(t *rapid.T) *computepb.HttpRouteRule {
	rule := &computepb.HttpRouteRule{Service: new(pick(t, backends...))}
	switch upTo(t, 8) {
	case 5:
		rule.RouteAction = &computepb.HttpRouteAction{Timeout: &computepb.Duration{Seconds: new(pick[int64](t, 1, 2))}}
	case 6:
		rule.RouteAction = &computepb.HttpRouteAction{UrlRewrite: &computepb.UrlRewrite{
			PathPrefixRewrite: new(pick(t, "", "/", "/a/", "/a")), HostRewrite: new(pick(t, "", "a.com"))}}
	case 7:
		rule.Service, rule.UrlRedirect = nil, &computepb.HttpRedirectAction{HttpsRedirect: new(pick(t, false, true)), StripQuery: new(pick(t, false, true))}
		*pick(t, &rule.UrlRedirect.PathRedirect, &rule.UrlRedirect.PrefixRedirect) = new(pick(t, "", "/", "/a"))
	case 8:
		rule.Service, rule.RouteAction = nil, &computepb.HttpRouteAction{WeightedBackendServices: []*computepb.WeightedBackendService{
			{BackendService: new("two"), Weight: new(pick[uint32](t, 1, 2))}, {BackendService: new("one"), Weight: new(pick[uint32](t, 0, 1, 2))}}}
	}
	return rule
}

func genRouteRule(t *rapid.T, priority int32, plain bool) *computepb.HttpRouteRule {
	rule := genAction(t)
	rule.Priority = &priority
	for range 1 + upTo(t, 1) {
		rule.MatchRules = append(rule.MatchRules, genMatch(t, plain))
	}
	if rule.Service != nil && !slices.ContainsFunc(rule.MatchRules, func(m *computepb.HttpRouteRuleMatch) bool { return m.PathTemplateMatch == nil }) {
		rule.RouteAction = &computepb.HttpRouteAction{UrlRewrite: &computepb.UrlRewrite{PathTemplateRewrite: new(pick(t, "/{v}", "/a/{v}", "/a"))}}
	}
	return rule
}

func genMatcher(t *rapid.T, name string, plain bool) *computepb.PathMatcher {
	action := genAction(t)
	pm := &computepb.PathMatcher{Name: &name, DefaultService: action.Service, DefaultRouteAction: action.RouteAction, DefaultUrlRedirect: action.UrlRedirect}
	if upTo(t, 3) == 3 {
		for _, path := range someOf(t, slices.Concat(rulePaths, []string{"/*", "/a/*", "/a/b/*"}), 5) {
			a := genAction(t)
			pm.PathRules = append(pm.PathRules, &computepb.PathRule{Paths: []string{path}, Service: a.Service, RouteAction: a.RouteAction, UrlRedirect: a.UrlRedirect})
		}
		return pm
	}
	for _, priority := range rapid.Permutation([]int32{0, 1, 2, 30, 40}).Draw(t, "priorities")[upTo(t, 5):] {
		pm.RouteRules = append(pm.RouteRules, genRouteRule(t, priority, plain))
	}
	return pm
}

func genHostRules(t *rapid.T) (rules []*computepb.HostRule) {
	for _, host := range rapid.Permutation(hostPatterns).Draw(t, "hosts")[upTo(t, len(hostPatterns)):] {
		rules = append(rules, &computepb.HostRule{Hosts: []string{host}, PathMatcher: new(pick(t, "n", "m"))})
	}
	return rules
}

func genMap(t *rapid.T, plain bool) *computepb.UrlMap {
	return &computepb.UrlMap{
		DefaultService: new(pick(t, backends...)),
		HostRules:      genHostRules(t),
		PathMatchers:   []*computepb.PathMatcher{genMatcher(t, "n", plain), genMatcher(t, "m", plain)},
	}
}

// genEdited returns a map like m, since small differences are the easiest to miss.
func genEdited(t *rapid.T, m *computepb.UrlMap, plain bool) *computepb.UrlMap {
	m = proto.CloneOf(m)
	for range 1 + upTo(t, 1) {
		i := upTo(t, 1)
		rules := m.PathMatchers[i].RouteRules
		switch kind := upTo(t, 4); {
		case kind == 4:
			m.HostRules = genHostRules(t)
		case kind == 3 || len(rules) == 0:
			m.PathMatchers[i] = genMatcher(t, m.PathMatchers[i].GetName(), plain)
		case kind == 2:
			a, b := pick(t, rules...), pick(t, rules...)
			a.Priority, b.Priority = b.Priority, a.Priority
		case kind == 1:
			rule := pick(t, rules...)
			rule.MatchRules[0].HeaderMatches = []*computepb.HttpHeaderMatch{genHeaderMatch(t, plain)}
		default:
			j := upTo(t, len(rules)-1)
			rules[j] = genRouteRule(t, rules[j].GetPriority(), plain)
		}
	}
	return m
}

// mostSpecific returns the pattern that host belongs to, among those of the maps.
func mostSpecific(host string, typ routes.Type, maps ...*computepb.UrlMap) string {
	clean := func(s string) string {
		if typ == routes.Classic {
			s, _, _ = strings.Cut(s, ":")
		}
		return strings.ToLower(s)
	}
	host, best := clean(host), "*"
	for _, m := range maps {
		for _, rule := range m.HostRules {
			for _, pattern := range rule.Hosts {
				if pattern = clean(pattern); pattern == host {
					return pattern
				} else if pattern[0] == '*' && strings.HasSuffix(host, pattern[1:]) && len(pattern) > len(best) {
					best = pattern
				}
			}
		}
	}
	return best
}
