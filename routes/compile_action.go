package routes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/lists"
)

func (c *compiler) action(s site, in scope) *action {
	a := &action{at: s.at, rule: string(s.at), matcher: in.matcher}
	weighted := s.action.GetWeightedBackendServices()
	if n := lists.Count(s.service != "", s.redirect != nil, len(weighted) > 0); n != 1 {
		c.errorf(CodeDestination, s.field("service"), "set exactly one", "there are %d of %s, %s and %s.weightedBackendServices, and there must be one",
			n, s.name("service"), s.name("urlRedirect"), s.name("routeAction"))
	}
	destination := "service"
	switch {
	case s.redirect != nil:
		destination = "urlRedirect"
		c.redirect(a, s)
	case len(weighted) > 0:
		destination = "routeAction"
		a.targets = c.weightedTargets(s.field(destination), weighted)
	default:
		a.targets = []Target{{s.service, 1}}
	}
	if s.redirect == nil {
		c.rewrite(a, s)
	}
	if s.isDefault {
		a.rule = string(s.field(destination))
	}
	a.policies = c.policies(s, in, a.targets)
	return a
}

func (c *compiler) weightedTargets(at field, weighted []*computepb.WeightedBackendService) []Target {
	var targets []Target
	for i, w := range weighted {
		if w.GetBackendService() == "" {
			c.errorf(CodeInvalidBackend, at.item("weightedBackendServices", i).dot("backendService"), "name a backend service", "the backend service is missing")
		}
		if w.GetWeight() > 0 {
			targets = append(targets, Target{w.GetBackendService(), w.GetWeight()})
		}
	}
	if len(targets) == 0 {
		c.errorf(CodeInvalidWeight, at.dot("weightedBackendServices"), "give at least one backend a weight", "every weight is zero")
	}
	return targets
}

func (c *compiler) redirect(a *action, s site) {
	r := s.redirect
	a.host, a.stripQuery = lowerASCII(r.GetHostRedirect()), r.GetStripQuery()
	if r.GetHttpsRedirect() {
		a.scheme = "https"
	}
	if a.redirectCode = redirectCodes[cmp.Or(r.GetRedirectResponseCode(), defaultRedirectCode)]; a.redirectCode == 0 {
		c.errorf(CodeInvalidValue, s.field("urlRedirect").dot("redirectResponseCode"),
			"use one of "+strings.Join(slices.Sorted(maps.Keys(redirectCodes)), ", "), "%q is not a redirect code", r.GetRedirectResponseCode())
	}
	if r.GetPathRedirect() != "" && r.GetPrefixRedirect() != "" {
		c.errorf(CodeConflict, s.field("urlRedirect"), "keep one", "a redirect takes only one of pathRedirect and prefixRedirect")
	}
}

func (c *compiler) rewrite(a *action, s site) {
	r := s.action.GetUrlRewrite()
	a.host = lowerASCII(r.GetHostRewrite())
	if lists.Count(r.GetPathPrefixRewrite() != "", r.GetPathTemplateRewrite() != "", r.GetRegexRewrite() != nil) > 1 {
		c.errorf(CodeConflict, s.rewriteField(), "keep one", "a rewrite takes only one of pathPrefixRewrite, pathTemplateRewrite and regexRewrite")
	}
}

func (s site) rewriteField() field { return s.field("routeAction").dot("urlRewrite") }

func (c *compiler) entry(s site, a *action, item int, path predicate, conditions []condition) *entry {
	e := &entry{item: item, path: path, conditions: conditions, action: a}
	switch rewrite := s.action.GetUrlRewrite(); {
	case s.redirect.GetPathRedirect() != "":
		e.edit = pathEdit{kind: replacePath, text: s.redirect.GetPathRedirect()}
	case s.redirect != nil:
		e.edit = prefixEdit(path, s.redirect.GetPrefixRedirect())
	case rewrite.GetPathTemplateRewrite() != "":
		e.edit = c.templateEdit(s, path, rewrite.GetPathTemplateRewrite())
	case rewrite.GetRegexRewrite() != nil:
		pattern := c.regex(s.rewriteField().dot("regexRewrite.pathPattern"), rewrite.GetRegexRewrite().GetPathPattern())
		e.edit = pathEdit{kind: replaceRegex, pattern: &pattern, text: rewrite.GetRegexRewrite().GetPathSubstitution()}
	default:
		e.edit = prefixEdit(path, rewrite.GetPathPrefixRewrite())
	}
	return e
}

// prefixEdit replaces the part of the path that the test matched. A default matches none of it.
func prefixEdit(test predicate, replacement string) pathEdit {
	switch {
	case replacement == "":
		return pathEdit{}
	case test.kind == isAnything:
		return pathEdit{text: strings.TrimSuffix(replacement, "/")}
	case test.kind == hasPrefix:
		return pathEdit{length: len(test.text), text: replacement}
	default:
		return pathEdit{kind: replacePath, text: replacement}
	}
}

func (c *compiler) templateEdit(s site, test predicate, source string) pathEdit {
	at := s.rewriteField().dot("pathTemplateRewrite")
	if !c.admitPattern(at, source) {
		return pathEdit{}
	}
	if test.kind != fitsTemplate {
		c.errorf(CodeInvalidTemplate, at, "use pathPrefixRewrite, or match with templates only",
			"pathTemplateRewrite needs a valid pathTemplateMatch in every match rule")
		return pathEdit{}
	}
	pieces, err := test.template.parseRewrite(source)
	if err != nil {
		c.errorf(CodeInvalidTemplate, at, "write a path with variables of the match, such as /files/{rest}", "rewrite %q is invalid: %v", source, err)
	}
	// A rewrite that only replaces what comes before its operator is a prefix rewrite, and Diff can compare it with one.
	if t := test.template; len(t.operators) == 1 && len(pieces) == 1 && pieces[0].start.operators == 0 && pieces[0].end == (mark{1, len(t.tail)}) {
		return pathEdit{length: pieces[0].start.offset, text: pieces[0].text}
	}
	return pathEdit{kind: expandTemplate, pieces: pieces}
}
