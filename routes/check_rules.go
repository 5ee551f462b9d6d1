package routes

import (
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"golang.org/x/net/http/httpguts"
)

func (c *checker) pathRuleFields(matcher field, rules []*computepb.PathRule) {
	predicates := 0
	for i, rule := range rules {
		at := matcher.item("pathRules", i)
		if len(rule.GetPaths()) == 0 {
			c.errorf(CodeInvalidPath, at.dot("paths"), "add a path, or remove the rule", "the path rule has no paths")
		}
		predicates += len(rule.GetPaths())
		for j, path := range rule.GetPaths() {
			if !strings.HasPrefix(path, "/") || strings.ContainsAny(strings.TrimSuffix(path, "/*"), "*?#") {
				c.errorf(CodeInvalidPath, at.item("paths", j), "write /a or /a/*, or use route rules",
					"path %q must start with /, have no ? or #, and have * only in a final /*", path)
			}
		}
	}
	c.limit(matcher.dot("pathRules"), "paths", predicates, maxPredicates)
}

// usage counts what the limits on a matcher's route rules apply to.
type usage struct{ predicates, templates, regexes int }

func (c *checker) routeRuleFields(matcher field, rules []*computepb.HttpRouteRule) {
	var used usage
	sorted := true
	for i, rule := range rules {
		at := matcher.item("routeRules", i)
		if rule.GetPriority() < 0 {
			c.errorf(CodeInvalidValue, at.dot("priority"), "use a number from 0 to 2147483647", "priority %d is negative", rule.GetPriority())
		}
		if sorted && i > 0 && rule.GetPriority() < rules[i-1].GetPriority() {
			sorted = false
			c.warnf(CodePriorityOrder, at.dot("priority"), "list the rules by rising priority, as safelb does when it sends them",
				"priority %d is listed after %d, and the API does not sort", rule.GetPriority(), rules[i-1].GetPriority())
		}
		c.length(at.dot("description"), rule.GetDescription(), maxDescriptionLength)
		if len(rule.GetMatchRules()) == 0 {
			c.warnf(CodeNoMatchRules, at, `add a match rule with prefixMatch "/"`, "the rule has no matchRules, and is taken to match every request")
		}
		for j, match := range rule.GetMatchRules() {
			c.matchRule(at.item("matchRules", j), match, &used)
		}
	}
	at := matcher.dot("routeRules")
	c.limit(at, "tests of paths, headers and query parameters", used.predicates, maxPredicates)
	c.limit(at, "path templates", used.templates, maxTemplatesPerMatcher)
	if c.typ != GlobalExternal && c.typ != Classic {
		c.limit(at, "regexes", used.regexes, maxRegexesPerMatcher)
	}
	c.regexCount += used.regexes
}

func (c *checker) matchRule(at field, m *computepb.HttpRouteRuleMatch, used *usage) {
	used.predicates += 1 + len(m.GetHeaderMatches()) + len(m.GetQueryParameterMatches())
	c.path(at, "prefixMatch", m.GetPrefixMatch())
	c.path(at, "fullPathMatch", m.GetFullPathMatch())
	used.regexes += c.regexField(at, "regexMatch", m.GetRegexMatch())
	if template := m.GetPathTemplateMatch(); template != "" {
		used.templates++
		c.length(at.dot("pathTemplateMatch"), template, maxPathLength)
		if c.typ == Classic {
			c.unsupported(at.dot("pathTemplateMatch"), "path templates")
		}
	}
	if m.GetIgnoreCase() && m.GetRegexMatch() != "" {
		c.errorf(CodeConflict, at.dot("ignoreCase"), "remove ignoreCase", "ignoreCase cannot be used with regexMatch")
	}
	if len(m.GetMetadataFilters()) > 0 {
		c.warnf(CodeUnsupported, at.dot("metadataFilters"), "remove them", "metadata filters apply only to Cloud Service Mesh, and are ignored here")
	}
	for i, h := range m.GetHeaderMatches() {
		headerAt := at.item("headerMatches", i)
		if name := h.GetHeaderName(); name != "" {
			c.headerName(headerAt.dot("headerName"), strings.TrimPrefix(name, ":"))
		}
		used.regexes += c.regexField(headerAt, "regexMatch", h.GetRegexMatch())
		if h.GetRangeMatch() != nil && c.typ == Classic {
			c.unsupported(headerAt.dot("rangeMatch"), "range matches")
		}
	}
	for i, q := range m.GetQueryParameterMatches() {
		used.regexes += c.regexField(at.item("queryParameterMatches", i), "regexMatch", q.GetRegexMatch())
	}
}

// path checks an optional field that holds a path.
func (c *checker) path(parent field, name, path string) {
	if path == "" {
		return
	}
	c.length(parent.dot(name), path, maxPathLength)
	if path[0] == '/' {
		return
	}
	// Only for these does the API document that a slash must come first.
	report := c.warnf
	if name == "prefixMatch" || name == "path" {
		report = c.errorf
	}
	report(CodeInvalidPath, parent.dot(name), "start it with /", "path %q does not start with /", path)
}

func (c *checker) headerName(at field, name string) {
	if !httpguts.ValidHeaderFieldName(name) {
		c.errorf(CodeInvalidValue, at, "use letters, digits and hyphens", "%q is not a header name", name)
	}
}

// regexField checks an optional field that holds a regex, and returns how many it holds.
func (c *checker) regexField(parent field, name, source string) int {
	if source == "" {
		return 0
	}
	at := parent.dot(name)
	c.length(at, source, maxRegexLength)
	if c.typ == Classic {
		c.unsupported(at, "regexes")
	} else if re := c.regexes[source]; re != nil && re.repeatsGroup {
		c.warnf(CodeRegexMayBeRefused, at, "repeat single characters or classes only", "regex %q repeats a group, which is outside the part of RE2 that Google documents", source)
	}
	return 1
}
