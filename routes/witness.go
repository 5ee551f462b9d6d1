package routes

import (
	"errors"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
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
	// Only strings under the head of a pattern can match it, so only they need an automaton.
	heads := patternHeads(tests)
	found := literalWitnesses(tests, heads, d)
	if len(heads) == 0 {
		return found, nil
	}
	var near []*predicate
	for _, p := range tests {
		if under, above := heads.locate(p.head()); under || above {
			near = append(near, p)
		}
		if !p.isLiteral() { // keeps witnesses under the head, away from the tests left out
			near = append(near, &predicate{kind: hasPrefix, text: lowerASCII(p.head()), ignoreCase: true})
		}
	}
	a, err := newAutomaton(near, d, b)
	if err != nil {
		return nil, err
	}
	more, err := a.witnesses()
	return append(found, lists.OnlyIn(more, found)...), err
}

// A headList is sorted and in lower case, and no head in it is a prefix of another.
type headList []string

func patternHeads(tests []*predicate) headList {
	var all, shortest headList
	for _, p := range tests {
		if !p.isLiteral() {
			all = append(all, lowerASCII(p.head()))
		}
	}
	slices.Sort(all)
	for _, head := range all {
		if len(shortest) == 0 || !strings.HasPrefix(head, shortest[len(shortest)-1]) {
			shortest = append(shortest, head)
		}
	}
	return shortest
}

// locate reports whether s starts with one of the heads, and whether one starts with s.
func (h headList) locate(s string) (under, above bool) {
	s = lowerASCII(s)
	i, found := slices.BinarySearch(h, s)
	return found || i > 0 && strings.HasPrefix(s, h[i-1]), i < len(h) && strings.HasPrefix(h[i], s)
}

func (p *predicate) isLiteral() bool {
	return p.kind == isAnything || (p.kind == isExactly || p.kind == hasPrefix) && !p.ignoreCase
}

// literalWitnesses covers the strings under none of the heads. The tests that such a string
// passes depend only on the exact text that it equals or, failing that, on its longest prefix.
func literalWitnesses(tests []*predicate, heads headList, d domain) []string {
	type uses struct{ exact, prefix bool }
	texts := make(map[string]uses, len(tests)+1)
	texts[d.start] = uses{prefix: true}
	for _, p := range tests {
		if p.kind != isAnything && p.isLiteral() && d.contains(p.text) {
			u := texts[p.text]
			texts[p.text] = uses{u.exact || p.kind == isExactly, u.prefix || p.kind == hasPrefix}
		}
	}
	found := make([]string, 0, len(texts))
	for text, u := range texts {
		if under, _ := heads.locate(text); under {
			continue
		}
		found = append(found, text)
		for r := 'x'; u.exact && u.prefix; r++ {
			longer := text + string(r)
			if under, _ := heads.locate(longer); !under && d.allows(r) && texts[longer] == (uses{}) {
				found = append(found, longer)
				break
			}
		}
	}
	slices.Sort(found)
	return found
}
