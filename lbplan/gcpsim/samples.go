package gcpsim

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/safelb/safelb/routes"
)

// samples returns a request for each rule that the host's path matcher has. The first is
// for the root, and the second for a path that no rule names.
func (v *version) samples(router *routes.Router, scheme, host string) []routes.Request {
	all := []routes.Request{{Path: "/"}, {Path: "/" + probeLabel}}
	if !v.body.has("pathMatchers") {
		all = all[:1]
	} else {
		if v.samplesByMatcher == nil {
			v.samplesByMatcher = map[string][]routes.Request{}
			for _, matcher := range v.body.objects("pathMatchers") {
				v.samplesByMatcher[matcher.text("name")] = samplesOf(matcher)
			}
		}
		all = append(all, v.samplesByMatcher[router.Match(routes.Request{Host: host, Path: "/"}).Matcher]...)
	}
	for i := range all {
		all[i].Scheme, all[i].Host = scheme, host
	}
	return all
}

func samplesOf(matcher object) (all []routes.Request) {
	for _, rule := range matcher.objects("pathRules") {
		for _, path := range rule.texts("paths") {
			all = append(all, routes.Request{Path: strings.Replace(path, "*", probeLabel, 1)})
		}
	}
	for _, rule := range matcher.objects("routeRules") {
		for _, match := range rule.objects("matchRules") {
			all = append(all, sampleOf(match))
		}
	}
	return all
}

func sampleOf(match object) routes.Request {
	request := routes.Request{Path: cmp.Or(match.text("fullPathMatch"), fitRegex(match.text("regexMatch")), fitTemplate(match.text("pathTemplateMatch")))}
	if request.Path == "" {
		request.Path = cmp.Or(match.text("prefixMatch"), "/") + probeLabel
	} else if request.Path[0] != '/' {
		request.Path = "/" + request.Path
	}
	request.Header = http.Header{}
	for _, test := range match.objects("headerMatches") {
		switch name := test.text("headerName"); {
		case test.flag("invertMatch") || test["presentMatch"] == false:
		case name == ":method":
			request.Method = fitValue(test)
		default:
			request.Header.Set(name, fitValue(test))
		}
	}
	query := url.Values{}
	for _, test := range match.objects("queryParameterMatches") {
		query.Set(test.text("name"), fitValue(test))
	}
	if len(query) > 0 {
		request.Path += "?" + query.Encode()
	}
	return request
}

func fitValue(test object) string {
	return cmp.Or(test.text("exactMatch"), test.text("prefixMatch"), test.text("suffixMatch"),
		fitRegex(test.text("regexMatch")), test.object("rangeMatch").text("rangeStart"), "0")
}

func fitTemplate(template string) string {
	return templateOperator.ReplaceAllStringFunc(template, func(operator string) string {
		_, pattern, _ := strings.Cut(strings.Trim(operator, "{}"), "=")
		return strings.NewReplacer("**", "x", "*", "x").Replace(cmp.Or(pattern, "*"))
	})
}

// fitRegex returns a short text that a regular expression matches.
func fitRegex(text string) string {
	re, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return ""
	}
	return fit(re)
}

func fit(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if bounds[1] >= '0' {
				return string(max(bounds[0], '0'))
			}
		}
		return string(re.Rune[:min(1, len(re.Rune))])
	case syntax.OpRepeat:
		return strings.Repeat(fit(re.Sub[0]), re.Min)
	case syntax.OpPlus, syntax.OpCapture, syntax.OpAlternate:
		return fit(re.Sub[0])
	case syntax.OpConcat:
		return strings.Join(mapSlice(re.Sub, fit), "")
	}
	return ""
}

// namedHosts returns the hosts of a URL map's host rules that a client can have a name for.
func namedHosts(urlMap object) (hosts []string) {
	for _, rule := range urlMap.objects("hostRules") {
		for _, host := range rule.texts("hosts") {
			if !strings.HasSuffix(host, ".invalid") {
				hosts = append(hosts, strings.ToLower(host))
			}
		}
	}
	return hosts
}
