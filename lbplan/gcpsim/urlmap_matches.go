package gcpsim

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

func (w *write) checkMatch(field string, match object, templateRewrite string) {
	w.require(match.count("prefixMatch", "fullPathMatch", "regexMatch", "pathTemplateMatch") < 2, field, "", "Only one path match can be specified.")
	prefix := match.text("prefixMatch")
	w.require(prefix == "" || prefix[0] == '/' && len(prefix) <= 1024, field+".prefixMatch", prefix, "Must start with '/' and be at most 1024 characters.")
	w.checkLengths(field, match, 1024, "fullPathMatch", "pathTemplateMatch")
	w.require(!match.flag("ignoreCase") || !match.has("regexMatch"), field+".ignoreCase", true, "It cannot be used with regexMatch.")
	w.checkRegex(field, match)
	w.checkTemplate(field+".pathTemplateMatch", match.text("pathTemplateMatch"), templateRewrite)
	for i, header := range match.objects("headerMatches") {
		tests := header.count("exactMatch", "prefixMatch", "suffixMatch", "regexMatch", "presentMatch", "rangeMatch")
		w.require(header.text("headerName") != "" && tests == 1, indexed(field+".headerMatches", i), "", "A header name and exactly one match must be specified.")
		w.checkRegex(indexed(field+".headerMatches", i), header)
	}
	for i, query := range match.objects("queryParameterMatches") {
		tests := query.count("exactMatch", "regexMatch", "presentMatch")
		w.require(query.text("name") != "" && tests == 1, indexed(field+".queryParameterMatches", i), "", "A name and exactly one match must be specified.")
		w.checkRegex(indexed(field+".queryParameterMatches", i), query)
	}
}

func (w *write) checkRegex(field string, match object) {
	if !match.has("regexMatch") {
		return
	}
	text := match.text("regexMatch")
	if len(text) > 250 {
		w.require(false, field+".regexMatch", text, "Must be at most 250 characters.")
		return
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	w.require(err == nil && !repeatsGroup(parsed), field+".regexMatch", text, "The regular expression is invalid, or repeats a group.")
}

func repeatsGroup(re *syntax.Regexp) bool {
	if re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat {
		if op := re.Sub[0].Op; op == syntax.OpCapture || op == syntax.OpConcat || op == syntax.OpAlternate {
			return true
		}
	}
	return slices.ContainsFunc(re.Sub, repeatsGroup)
}

var (
	templateOperator = regexp.MustCompile(`\{([^{}=]*)(?:=([^{}]*))?\}|\*\*?`)
	variablePattern  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)
)

func (w *write) checkTemplate(field, template, rewrite string) {
	w.require(rewrite == "" || template != "", field, "", "pathTemplateRewrite needs a pathTemplateMatch.")
	if template == "" {
		return
	}
	operators, variables := templateOperator.FindAllStringSubmatch(template, -1), map[string]bool{}
	literal := templateOperator.ReplaceAllString(template, "")
	w.require(template[0] == '/' && !strings.ContainsAny(literal, "{}"), field, template, "Invalid path template.")
	w.require(len(operators) <= 5, field, template, "At most 5 operators are allowed.")
	for i, operator := range operators {
		w.require(!strings.Contains(operator[0], "**") || i == len(operators)-1, field, template, "'**' must be the last operator.")
		if name := operator[1]; operator[0][0] == '{' {
			w.require(variablePattern.MatchString(name) && !variables[name], field, template, "Each variable needs its own valid name.")
			variables[name] = true
		}
	}
	for _, operator := range templateOperator.FindAllStringSubmatch(rewrite, -1) {
		w.require(variables[operator[1]], field, template, "pathTemplateRewrite uses a variable that the template does not define.")
	}
}
