package routes

import (
	"cmp"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"
)

// Compile prepares m for matching. The router keeps no reference to m.
//
// It fails, with an [*InvalidError], only if m does not say where requests go: for a
// duplicate priority, say, or a rule without a destination. Use [Check] to learn
// whether the API would accept m.
func Compile(m *computepb.UrlMap, t Type) (*Router, error) {
	c := newCompiler(t)
	if c.admit(m) {
		if router := c.compile(m); router != nil {
			return router, nil
		}
	}
	return nil, &InvalidError{c.findings}
}

// A compiler builds a router, and reports the errors that leave a map without a meaning.
type compiler struct {
	report
	typ         Type
	bytes       int
	subjects    map[subject]*subject
	regexes     map[string]*regex
	programSize int
	inherited   int // bytes
}

func newCompiler(t Type) *compiler {
	return &compiler{typ: t, subjects: map[subject]*subject{}, regexes: map[string]*regex{}}
}

// admit reports whether m is fit to be read at all.
func (c *compiler) admit(m *computepb.UrlMap) bool {
	if !slices.Contains(Types(), c.typ) {
		c.errorf(CodeUnknownType, "", "name one of the types", "load balancer type %q is not one of %v", c.typ, Types())
	}
	if c.bytes = proto.Size(m); c.bytes > maxInputBytes {
		c.errorf(CodeTooLarge, "", "split the map", "the map takes %d bytes, and none above %d is read", c.bytes, maxInputBytes)
	}
	return len(c.findings) == 0
}

// compile returns nil if it reports anything.
func (c *compiler) compile(m *computepb.UrlMap) *Router {
	top := defaultSite("", m)
	outer := c.inherit(scope{}, top)
	r := newRouter(c.typ, newMatcher([]*entry{c.defaultEntry(top, outer)}))
	byName := map[string]*matcher{}
	for i, pm := range m.GetPathMatchers() {
		at := matcherField(i)
		if byName[pm.GetName()] != nil {
			c.errorf(CodeDuplicateMatcher, at.dot("name"), "rename one of them", "two path matchers are named %q", pm.GetName())
		}
		r.matchers = append(r.matchers, c.matcher(at, pm, outer))
		byName[pm.GetName()] = r.matchers[i]
	}
	c.hostRules(r, m.GetHostRules(), byName)
	if len(c.findings) > 0 {
		return nil
	}
	return r
}

func (c *compiler) hostRules(r *Router, rules []*computepb.HostRule, byName map[string]*matcher) {
	owners := map[string]int{}
	spellings := map[string]string{}
	for i, rule := range rules {
		at := field("").item("hostRules", i)
		m := byName[rule.GetPathMatcher()]
		if m == nil {
			c.errorf(CodeUnknownMatcher, at.dot("pathMatcher"), "add it to pathMatchers, or correct the name",
				"no path matcher is named %q", rule.GetPathMatcher())
		}
		for j, host := range rule.GetHosts() {
			host = lowerASCII(host)
			if owner, taken := owners[host]; taken && owner != i {
				c.errorf(CodeDuplicateHost, at.item("hosts", j), "keep it in one host rule", "host %q is also in hostRules[%d]", host, owner)
			}
			owners[host] = i
			if !validWildcard(host) {
				c.errorf(CodeInvalidHost, at.item("hosts", j), "write *, *.example.com or *-dev.example.com",
					"in host %q, * must come first and be alone or followed by . or -", host)
			}
			pattern := host
			if c.typ == Classic {
				pattern = withoutPort(host)
			}
			// Of hosts that differ only in an ignored port the least wins, wherever it is listed.
			if rival, taken := spellings[pattern]; !taken || host < rival {
				spellings[pattern] = host
				r.addHost(pattern, m)
			}
		}
	}
}

func validWildcard(host string) bool {
	rest, wild := strings.CutPrefix(host, "*")
	return !strings.Contains(rest, "*") && (!wild || rest == "" || rest[0] == '.' || rest[0] == '-')
}

func (r *Router) addHost(pattern string, m *matcher) {
	switch suffix, wild := strings.CutPrefix(pattern, "*"); {
	case !wild:
		r.exact[pattern] = m
	case suffix == "":
		r.unmatched = m
	default:
		r.wildcards[suffix] = m
	}
}

func (c *compiler) matcher(at field, pm *computepb.PathMatcher, outer scope) *matcher {
	if len(pm.GetPathRules()) > 0 && len(pm.GetRouteRules()) > 0 {
		c.errorf(CodeConflict, at, "rewrite the path rules as route rules", "path matcher %q has both pathRules and routeRules", pm.GetName())
	}
	own := defaultSite(at, pm)
	inner := c.inherit(outer, own)
	inner.matcher = pm.GetName()
	entries := append(c.pathRules(at, pm.GetPathRules(), inner), c.routeRules(at, pm.GetRouteRules(), inner)...)
	return newMatcher(append(entries, c.defaultEntry(own, inner)))
}

func (c *compiler) defaultEntry(s site, in scope) *entry {
	return c.entry(s, c.action(s, in), 0, predicate{}, nil)
}

func pathRuleTest(path string) predicate {
	if strings.HasSuffix(path, "/*") {
		return predicate{kind: hasPrefix, text: path[:len(path)-1]}
	}
	return predicate{kind: isExactly, text: path}
}

// precedence orders the paths of path rules: exact ones first, and then the longest prefixes.
func precedence(a, b *predicate) int {
	if order := cmp.Or(int(a.kind)-int(b.kind), len(b.text)-len(a.text)); order != 0 {
		return order
	}
	return strings.Compare(a.text, b.text)
}

func (c *compiler) pathRules(at field, rules []*computepb.PathRule, in scope) []*entry {
	var entries []*entry
	for i, rule := range rules {
		s := pathRuleSite(at, i, rule)
		a := c.action(s, c.inherit(in, s))
		a.items = pathItems
		for j, path := range rule.GetPaths() {
			entries = append(entries, c.entry(s, a, j, pathRuleTest(path), nil))
		}
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return precedence(&a.path, &b.path) })
	for i := 1; i < len(entries); i++ {
		if first, e := entries[i-1], entries[i]; first.path == e.path {
			c.errorf(CodeDuplicatePath, e.field(), "keep it in one path rule",
				"the same path is already at %s", first.field())
		}
	}
	return entries
}

func (c *compiler) routeRules(at field, rules []*computepb.HttpRouteRule, in scope) []*entry {
	order := make([]int, len(rules))
	for i := range order {
		order[i] = i
	}
	sortBy(order, func(i int) int32 { return rules[i].GetPriority() })
	var entries []*entry
	for n, i := range order {
		rule := rules[i]
		s := routeRuleSite(at, i, rule)
		if n > 0 && rules[order[n-1]].GetPriority() == rule.GetPriority() {
			c.errorf(CodeDuplicatePriority, s.at.dot("priority"), "give each rule its own priority",
				"priority %d is used twice in path matcher %q, here and in routeRules[%d]", rule.GetPriority(), in.matcher, order[n-1])
		}
		a := c.action(s, c.inherit(in, s))
		a.items, a.rule = matchItems, ruleWithPriority(s.at, rule.GetPriority())
		for j, match := range matchRules(rule) {
			matchAt := s.at.item(matchItems, j)
			entries = append(entries, c.entry(s, a, j, c.pathTest(matchAt, match), c.conditions(matchAt, match)))
		}
	}
	return entries
}
