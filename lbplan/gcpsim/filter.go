package gcpsim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type predicate func(object) bool

const maxFilterLength = 8192

var filterToken = regexp.MustCompile(`"[^"]*"|'[^']*'|[()]|[!<>]=|[=<>:]|[^\s()=!<>:"']+|\S`)

// filterParser reads comparisons joined by AND and OR, or matches by eq and ne.
type filterParser struct {
	tokens            []string
	bad               bool
	compares, matches bool
}

// parseFilter returns nil for an empty filter.
func parseFilter(text string) (predicate, *apiError) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if len(text) > maxFilterLength {
		return nil, invalidField("filter", text, "The filter is too long.")
	}
	p := filterParser{tokens: filterToken.FindAllString(text, -1)}
	keep := p.all()
	if p.bad || len(p.tokens) > 0 || p.compares && p.matches {
		return nil, invalidField("filter", text, "Invalid list filter expression.")
	}
	return keep, nil
}

func (p *filterParser) next() (token string) {
	if len(p.tokens) == 0 {
		p.bad = true
		return ""
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *filterParser) take(token string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == token && p.next() == token
}

// all reads a conjunction. In Google's filters OR binds more tightly than AND.
func (p *filterParser) all() predicate {
	terms := []predicate{p.either()}
	for p.take("AND") || len(p.tokens) > 0 && p.tokens[0] != ")" {
		terms = append(terms, p.either())
	}
	return func(o object) bool { return !slices.ContainsFunc(terms, func(t predicate) bool { return !t(o) }) }
}

func (p *filterParser) either() predicate {
	terms := []predicate{p.term()}
	for p.take("OR") {
		terms = append(terms, p.term())
	}
	return func(o object) bool { return slices.ContainsFunc(terms, func(t predicate) bool { return t(o) }) }
}

func (p *filterParser) term() predicate {
	if p.take("(") {
		inner := p.all()
		p.bad = !p.take(")") || p.bad
		return inner
	}
	path, operator, want := strings.Split(p.next(), "."), p.next(), strings.Trim(p.next(), `"'`)
	test := p.test(operator, want)
	return func(o object) bool {
		for _, key := range path[:len(path)-1] {
			o = o.object(key)
		}
		if value := o[path[len(path)-1]]; value != nil {
			return test(fmt.Sprint(value))
		}
		return test("")
	}
}

// comparisons lists the results of [cmp.Compare] that each operator accepts.
var comparisons = map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, ">": {1}, "<=": {-1, 0}, ">=": {0, 1}, ":": {0}}

func (p *filterParser) test(operator, want string) func(string) bool {
	if operator == "eq" || operator == "ne" {
		pattern, err := regexp.Compile("^(?:" + want + ")$")
		p.matches, p.bad = true, p.bad || err != nil
		return func(got string) bool { return pattern.MatchString(got) == (operator == "eq") }
	}
	p.compares, p.bad = true, p.bad || comparisons[operator] == nil
	if operator == ":" && want == "*" {
		return func(got string) bool { return got != "" }
	}
	return func(got string) bool { return slices.Contains(comparisons[operator], compareValues(got, want)) }
}

func compareValues(a, b string) int {
	x, errX := strconv.ParseInt(a, 10, 64)
	y, errY := strconv.ParseInt(b, 10, 64)
	if errX == nil && errY == nil {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(a, b)
}
