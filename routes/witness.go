package routes

import (
	"errors"
	"slices"
	"strings"
)

// Reasons why a question was left undecided.
var (
	errTooComplex   = errors.New("the rules are too complex to analyze in the allowed number of steps")
	errWordBoundary = errors.New(`a regex uses \b or \B, which is not analyzed`)
)

// Work is counted in steps of very roughly ten nanoseconds, and not timed, so that
// the same input always gives the same answer.
const (
	stepsPerQuestion = 20_000_000
	stepsPerCall     = 100_000_000
)

// A budget bounds the work on one question, such as a pair of matchers, and on all of a call.
type budget struct{ question, call int }

func newBudget() *budget { return &budget{stepsPerQuestion, stepsPerCall} }

func (b *budget) nextQuestion() { b.question = stepsPerQuestion }

// charge counts work whose caller will soon spend, and so learn if the budget is gone.
func (b *budget) charge(steps int) {
	b.question -= steps
	b.call -= steps
}

func (b *budget) spend(steps int) error {
	b.charge(steps)
	if b.question < 0 || b.call < 0 {
		return errTooComplex
	}
	return nil
}

// A domain is the set of strings that a well-formed request can have in some place.
// From start on, every prefix of a member is a member.
type domain struct {
	start     string
	banned    string // characters, besides control characters other than the tab
	sequences []string
}

var (
	headerValues = domain{}
	queryValues  = domain{banned: " \t&#"}
	tokens       = domain{banned: " \t"}
)

// paths is the domain of the paths that reach the rules, after normalization.
func (t Type) paths() domain {
	if t == GlobalExternal {
		return domain{"/", " \t?#\\", []string{"/../", "//"}}
	}
	return domain{"/", " \t?#", []string{"/../"}}
}

func (d domain) allows(r rune) bool {
	const firstSurrogate, lastSurrogate = 0xD800, 0xDFFF
	isControl := r < ' ' && r != '\t' || r == 0x7F
	return !isControl && (r < firstSurrogate || r > lastSurrogate) && !strings.ContainsRune(d.banned, r)
}

func (d domain) contains(s string) bool {
	return strings.HasPrefix(s, d.start) &&
		!strings.ContainsFunc(s, func(r rune) bool { return !isAlphanumeric(r) && !d.allows(r) }) &&
		!slices.ContainsFunc(d.sequences, func(sequence string) bool { return strings.Contains(s, sequence) })
}

func isAlphanumeric(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' }

// witnesses returns strings of the domain such that every string of the domain passes
// exactly the same tests as one of them. Trying each witness thus amounts to trying all strings.
func witnesses(tests []*predicate, d domain, b *budget) ([]string, error) {
	const stepsPerTest = 10
	if err := b.spend(stepsPerTest * len(tests)); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(tests, func(p *predicate) bool { return !p.isLiteral() }) {
		return literalWitnesses(tests, d), nil
	}
	a, err := newAutomaton(tests, d, b)
	if err != nil {
		return nil, err
	}
	return a.witnesses()
}

func (p *predicate) isLiteral() bool {
	return p.kind == isAnything || (p.kind == isExactly || p.kind == hasPrefix) && !p.ignoreCase
}

// literalWitnesses needs no automaton: the tests that a string passes depend only on the
// exact text that it equals or, failing that, on the longest prefix that it has.
func literalWitnesses(tests []*predicate, d domain) []string {
	type uses struct{ exact, prefix bool }
	texts := make(map[string]uses, len(tests)+1)
	texts[d.start] = uses{prefix: true}
	for _, p := range tests {
		if p.kind != isAnything && d.contains(p.text) {
			u := texts[p.text]
			texts[p.text] = uses{u.exact || p.kind == isExactly, u.prefix || p.kind == hasPrefix}
		}
	}
	found := make([]string, 0, len(texts))
	for text, u := range texts {
		found = append(found, text)
		for r := 'x'; u.exact && u.prefix; r++ {
			if longer := text + string(r); d.allows(r) && texts[longer] == (uses{}) {
				found = append(found, longer)
				break
			}
		}
	}
	slices.Sort(found)
	return found
}
