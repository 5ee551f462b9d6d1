package routes

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/human"
)

type predicateKind uint8

const (
	isAnything predicateKind = iota
	isExactly
	hasPrefix
	hasSuffix
	fitsRegex
	fitsTemplate
	inRange
)

// A predicate is a test of one string: a path, or the value of a header or query parameter.
type predicate struct {
	kind       predicateKind
	ignoreCase bool
	text       string // as written; in lower case if ignoreCase
	regex      *regex
	template   *template
	start, end int64
}

func (p *predicate) matches(s string) bool {
	switch p.kind {
	case isExactly:
		return len(s) == len(p.text) && p.equals(s)
	case hasPrefix:
		return len(s) >= len(p.text) && p.equals(s[:len(p.text)])
	case hasSuffix:
		return strings.HasSuffix(s, p.text)
	case fitsRegex:
		return p.regex.matchesWhole(s)
	case fitsTemplate:
		return p.template.match(s, nil)
	case inRange:
		n, err := strconv.ParseInt(s, 10, 64)
		return err == nil && p.start <= n && n < p.end
	default:
		return true
	}
}

func (p *predicate) equals(s string) bool {
	return s == p.text || p.ignoreCase && lowerASCII(s) == p.text
}

// head returns text that every matching string starts with, apart from case.
func (p *predicate) head() string {
	switch p.kind {
	case isExactly, hasPrefix:
		return p.text
	case fitsRegex:
		head, _ := p.regex.program.Prefix()
		return head
	case fitsTemplate:
		return p.template.head()
	default:
		return ""
	}
}

// A predicateKey is equal for predicates that are written alike.
type predicateKey struct {
	kind       predicateKind
	ignoreCase bool
	text       string
	start, end int64
}

func (p *predicate) key() predicateKey {
	return predicateKey{p.kind, p.ignoreCase, p.text, p.start, p.end}
}

// covers reports whether it is plain that every path that passes q passes p.
func (p *predicate) covers(q *predicate) bool {
	switch {
	case p.kind == isAnything, p.kind == hasPrefix && p.text == "/", p.key() == q.key():
		return true
	case q.ignoreCase && !p.ignoreCase:
		return false
	default:
		return (p.kind == hasPrefix || q.kind == isExactly && !q.ignoreCase) && p.matches(q.head())
	}
}

// sample returns a path that is likely to pass.
func (p *predicate) sample() string {
	if p.kind == fitsTemplate {
		return p.template.sample()
	}
	return p.head()
}

// cost estimates the steps that it takes to test s.
func (p *predicate) cost(s string) int { return matchCost(1, p.regexSize(), len(s)) }

func matchCost(tests, regexSize, textSize int) int {
	return tests*(1+textSize/64) + regexSize*(1+textSize)/4
}

func (p *predicate) regexSize() int {
	if p.kind != fitsRegex {
		return 0
	}
	return len(p.regex.program.Inst)
}

// String completes a phrase that starts with the subject, such as "path".
func (p *predicate) String() string {
	verb := "is "
	switch p.kind {
	case isAnything:
		return "is present"
	case inRange:
		return fmt.Sprintf("is an integer from %d to below %d", p.start, p.end)
	case hasPrefix:
		verb = "starts with "
	case hasSuffix:
		verb = "ends with "
	case fitsRegex:
		verb = "matches regex "
	case fitsTemplate:
		verb = "matches template "
	}
	if p.ignoreCase {
		return verb + strconv.Quote(p.text) + " in any case"
	}
	return verb + strconv.Quote(p.text)
}

// Pseudo-headers, whose values come from the request line.
const (
	authorityHeader = ":authority"
	methodHeader    = ":method"
	pathHeader      = ":path"
	schemeHeader    = ":scheme"
)

// A subject is a header or a query parameter.
type subject struct {
	name    string // canonical, for a header
	inQuery bool
}

func (s subject) String() string {
	if s.inQuery {
		return "query parameter " + human.Escape(s.name)
	}
	return "header " + human.Escape(lowerASCII(s.name))
}

// A condition is a header match or a query parameter match.
type condition struct {
	subject *subject // one pointer for each subject of a map, to compare them quickly
	predicate
	invert bool
}

func (c *condition) holds(value string, present bool) bool {
	return (present && c.matches(value)) != c.invert
}

func (c *condition) asksForValue() bool { return c.kind == isExactly && !c.invert }

func (c condition) equal(other condition) bool {
	return *c.subject == *other.subject && c.invert == other.invert && c.key() == other.key()
}

func (c *condition) String() string {
	switch {
	case c.invert && c.kind == isAnything:
		return c.subject.String() + " is absent"
	case c.invert:
		return "not (" + c.subject.String() + " " + c.predicate.String() + ")"
	default:
		return c.subject.String() + " " + c.predicate.String()
	}
}

// lowerASCII folds case as HTTP does, which leaves other letters and the length alone.
func lowerASCII(s string) string {
	var lower []byte
	for i := range len(s) {
		if 'A' <= s[i] && s[i] <= 'Z' {
			if lower == nil {
				lower = []byte(s)
			}
			lower[i] += 'a' - 'A'
		}
	}
	if lower == nil {
		return s
	}
	return string(lower)
}
