package routes

import (
	"cmp"
	"net/http"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/lists"
)

func (c *compiler) pathTest(at field, m *computepb.HttpRouteRuleMatch) predicate {
	prefix, full, regex, template := m.GetPrefixMatch(), m.GetFullPathMatch(), m.GetRegexMatch(), m.GetPathTemplateMatch()
	if lists.Count(prefix != "", full != "", regex != "", template != "") > 1 {
		c.errorf(CodeConflict, at, "keep one, or use several match rules",
			"a match rule takes only one of prefixMatch, fullPathMatch, regexMatch and pathTemplateMatch")
	}
	test := predicate{kind: hasPrefix, text: cmp.Or(prefix, "/"), ignoreCase: m.GetIgnoreCase()}
	switch {
	case regex != "":
		return c.regex(at.dot("regexMatch"), regex)
	case template != "":
		return c.template(at.dot("pathTemplateMatch"), template)
	case full != "":
		test.kind, test.text = isExactly, full
	}
	if test.ignoreCase {
		test.text = lowerASCII(test.text)
	}
	return test
}

func (c *compiler) admitPattern(at field, source string) bool {
	if len(source) > maxPatternLength {
		c.errorf(CodeTooLarge, at, "shorten it", "the pattern has %d characters, and none above %d is read", len(source), maxPatternLength)
	}
	return len(source) <= maxPatternLength
}

func (c *compiler) template(at field, source string) predicate {
	if !c.admitPattern(at, source) {
		return predicate{}
	}
	t, err := parseTemplate(source)
	if err != nil {
		c.errorf(CodeInvalidTemplate, at, "write a template such as /users/{id}/files/{rest=**}", "template %q is invalid: %v", source, err)
		return predicate{}
	}
	return predicate{kind: fitsTemplate, text: source, template: t}
}

func (c *compiler) regex(at field, source string) predicate {
	if c.regexes[source] == nil {
		if c.programSize > maxRegexProgram || !c.admitPattern(at, source) {
			return predicate{}
		}
		re, err := parseRegex(source)
		if err != nil {
			c.errorf(CodeInvalidRegex, at, "use RE2 syntax", "regex %q is invalid: %v", source, err)
			return predicate{}
		}
		if c.programSize += len(re.program.Inst); c.programSize > maxRegexProgram {
			c.errorf(CodeTooLarge, at, "use fewer counted repetitions", "the regexes of the map compile to over %d instructions", maxRegexProgram)
		}
		c.regexes[source] = re
	}
	return predicate{kind: fitsRegex, text: source, regex: c.regexes[source]}
}

func (c *compiler) conditions(at field, m *computepb.HttpRouteRuleMatch) []condition {
	var conditions []condition
	for i, h := range m.GetHeaderMatches() {
		conditions = append(conditions, c.headerCondition(at.item("headerMatches", i), cmp.Or(h, &computepb.HttpHeaderMatch{})))
	}
	for i, q := range m.GetQueryParameterMatches() {
		conditions = append(conditions, c.queryCondition(at.item("queryParameterMatches", i), cmp.Or(q, &computepb.HttpQueryParameterMatch{})))
	}
	// A fixed order lets Diff see that two match rules are the same.
	sortBy(conditions, func(c condition) string { return c.subject.String() })
	return conditions
}

// headerTests says which tests h has, not counting empty ones, which tools send beside the real one.
func headerTests(h *computepb.HttpHeaderMatch) []bool {
	return []bool{h.GetExactMatch() != "", h.GetPrefixMatch() != "", h.GetSuffixMatch() != "", h.GetRegexMatch() != "",
		h.GetPresentMatch(), h.GetRangeMatch() != nil}
}

func queryTests(q *computepb.HttpQueryParameterMatch) []bool {
	return []bool{q.GetExactMatch() != "", q.GetRegexMatch() != "", q.GetPresentMatch()}
}

func (c *compiler) headerCondition(at field, h *computepb.HttpHeaderMatch) condition {
	name := lowerASCII(h.GetHeaderName())
	if name == "host" {
		name = authorityHeader
	}
	cond := condition{subject: c.subject(at.dot("headerName"), subject{name: http.CanonicalHeaderKey(name)}), invert: h.GetInvertMatch()}
	tests := lists.Count(headerTests(h)...)
	switch {
	case tests > 1, tests == 0 && cmp.Or(h.ExactMatch, h.PrefixMatch, h.SuffixMatch, h.RegexMatch) == nil && h.PresentMatch == nil:
		c.errorf(CodeConflict, at, "set exactly one",
			"a header match needs exactly one of exactMatch, prefixMatch, suffixMatch, regexMatch, presentMatch and rangeMatch")
	case h.GetPrefixMatch() != "":
		cond.predicate = predicate{kind: hasPrefix, text: h.GetPrefixMatch()}
	case h.GetSuffixMatch() != "":
		cond.predicate = predicate{kind: hasSuffix, text: h.GetSuffixMatch()}
	case h.GetRegexMatch() != "":
		cond.predicate = c.regex(at.dot("regexMatch"), h.GetRegexMatch())
	case h.RangeMatch != nil:
		cond.predicate = predicate{kind: inRange, start: h.RangeMatch.GetRangeStart(), end: h.RangeMatch.GetRangeEnd()}
	case h.GetPresentMatch():
	case cmp.Or(h.ExactMatch, h.RegexMatch) != nil:
		cond.predicate = predicate{kind: isExactly, text: h.GetExactMatch()}
	case cmp.Or(h.PrefixMatch, h.SuffixMatch) == nil: // presentMatch: false
		cond.invert = !cond.invert
	}
	return cond
}

func (c *compiler) queryCondition(at field, q *computepb.HttpQueryParameterMatch) condition {
	cond := condition{subject: c.subject(at.dot("name"), subject{q.GetName(), true})}
	tests := lists.Count(queryTests(q)...)
	switch {
	case tests > 1, tests == 0 && cmp.Or(q.ExactMatch, q.RegexMatch) == nil && q.PresentMatch == nil:
		c.errorf(CodeConflict, at, "set exactly one", "a query parameter match needs exactly one of presentMatch, exactMatch and regexMatch")
	case q.GetRegexMatch() != "":
		cond.predicate = c.regex(at.dot("regexMatch"), q.GetRegexMatch())
	case !q.GetPresentMatch() && cmp.Or(q.ExactMatch, q.RegexMatch) != nil:
		cond.predicate = predicate{kind: isExactly, text: q.GetExactMatch()}
	}
	return cond
}

func (c *compiler) subject(at field, s subject) *subject {
	if s.name == "" {
		c.errorf(CodeInvalidValue, at, "name what to match", "the name is missing")
	}
	if c.subjects[s] == nil {
		c.subjects[s] = new(s)
	}
	return c.subjects[s]
}
