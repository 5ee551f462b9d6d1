package routes

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"
)

// Check returns what is wrong with m on a load balancer of type t, errors first: broken
// rules and limits of the API, rules that can never match, common traps, and failures of
// m's own tests. Reachability and tests are checked only if m can [Compile].
func Check(m *computepb.UrlMap, t Type) []Finding {
	c := checker{compiler: newCompiler(t)}
	if !c.admit(m) {
		return c.findings
	}
	router := c.compile(m)
	c.size(m)
	c.hosts(m)
	c.matchers(m)
	for s := range sites(m) {
		c.site(s)
	}
	ids := c.references(m)
	c.tests(m.GetTests(), router, ids)
	if router != nil {
		b := newBudget()
		c.redirectLoop(router.fallback, router.fallback.fallback(), b)
		for i, matcher := range router.matchers {
			c.reachability(matcherField(i), matcher, b)
			c.traps(matcher, ids, b)
		}
	}
	sortBy(c.findings, func(f Finding) Severity { return f.Severity })
	return c.findings
}

// A checker adds to the findings of a compiler those that leave a map its meaning.
type checker struct {
	*compiler
	regexCount int // in the whole map
}

func (c *checker) limit(at field, what string, n, limit int) {
	if n > limit {
		c.errorf(CodeLimit, at, "remove some, or split them up", "there are %d %s, and the limit is %d", n, what, limit)
	}
}

func (c *checker) length(at field, value string, limit int) {
	if len(value) > limit {
		c.errorf(CodeLimit, at, "shorten it", "it has %d characters, and the limit is %d", len(value), limit)
	}
}

func (c *checker) unsupported(at field, feature string) {
	c.errorf(CodeUnsupported, at, "remove it, or use a type of load balancer that has it", "a %s load balancer has no %s", c.typ, feature)
}

func (c *checker) size(m *computepb.UrlMap) {
	// Google does not say how it measures. The binary encoding without tests is a low estimate.
	if size := c.bytes - proto.Size(&computepb.UrlMap{Tests: m.GetTests()}); size > c.typ.maxBytes() {
		c.errorf(CodeLimit, "", "remove rules, or split the map", "the map takes at least %d bytes, and the limit is %d", size, c.typ.maxBytes())
	}
	c.limit("hostRules", "host rules", len(m.GetHostRules()), c.typ.maxHostRules())
	c.limit("pathMatchers", "path matchers", len(m.GetPathMatchers()), c.typ.maxHostRules())
}

var hostPattern = regexp.MustCompile(`^(?:\*|(?:\*[.-])?[\w-]+(?:\.[\w-]+)*\.?|\[[0-9a-fA-F:.]+\])$`)

func (c *checker) hosts(m *computepb.UrlMap) {
	used := map[string]bool{}
	for i, rule := range m.GetHostRules() {
		at := field("").item("hostRules", i)
		used[rule.GetPathMatcher()] = true
		if len(rule.GetHosts()) == 0 {
			c.errorf(CodeInvalidHost, at.dot("hosts"), "add a host, or remove the rule", "the host rule has no hosts")
		}
		c.limit(at.dot("hosts"), "hosts in the rule", len(rule.GetHosts()), maxHostsPerRule)
		seen := map[string]bool{}
		for j, host := range rule.GetHosts() {
			if seen[lowerASCII(host)] {
				c.warnf(CodeDuplicateHost, at.item("hosts", j), "list it once", "host %q is listed twice in this rule", host)
			}
			seen[lowerASCII(host)] = true
			if validWildcard(host) { // or else the compiler has reported it
				c.host(at.item("hosts", j), host)
			}
		}
	}
	for i, pm := range m.GetPathMatchers() {
		if !used[pm.GetName()] {
			c.warnf(CodeUnusedMatcher, matcherField(i), "add a host rule for it, or remove it", "no host rule uses path matcher %q", pm.GetName())
		}
	}
}

func (c *checker) host(at field, host string) {
	name := withoutPort(host)
	port, hasPort := strings.CutPrefix(host[len(name):], ":")
	number, err := strconv.ParseUint(port, 10, 16)
	switch {
	case len(host) > maxHostLength:
		c.length(at, host, maxHostLength)
	case !hostPattern.MatchString(name) || hasPort && (err != nil || number == 0):
		c.errorf(CodeInvalidHost, at, "write a name such as www.example.com, in Punycode, with no scheme or path", "%q is not a host name with an optional port", host)
	case strings.Contains(name, "_"):
		c.warnf(CodeInvalidHost, at, "use letters, digits, dots and hyphens", "host %q has an underscore, which the API may refuse", host)
	case hasPort && c.typ == Classic:
		c.warnf(CodeIgnoredPort, at, "remove the port", "a classic load balancer ignores the port of %q", host)
	}
}

// references checks every spelling of a backend, and returns their identities.
func (c *checker) references(m *computepb.UrlMap) identities {
	for _, r := range References(m) {
		c.reference(field(r.Path), r.Value)
	}
	ids := identify(m)
	c.limit("", "distinct backend services and buckets", len(slices.Compact(slices.Sorted(maps.Values(ids)))), maxBackends)
	return ids
}

func (c *checker) matchers(m *computepb.UrlMap) {
	for i, pm := range m.GetPathMatchers() {
		at := matcherField(i)
		if pm.GetName() == "" {
			c.errorf(CodeInvalidValue, at.dot("name"), "name the path matcher", "the name is missing")
		}
		c.limit(at, "rules in the path matcher", len(pm.GetPathRules())+len(pm.GetRouteRules()), maxRulesPerMatcher)
		c.pathRuleFields(at, pm.GetPathRules())
		c.routeRuleFields(at, pm.GetRouteRules())
	}
	if c.typ == GlobalExternal && c.regexCount > 0 {
		c.warnf(CodeLimit, "", "use prefixes or templates",
			"the map has %d regexes, and Google's documents give a %s load balancer either one or none", c.regexCount, c.typ)
	}
}
