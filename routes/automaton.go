package routes

import (
	"encoding/binary"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// An automaton runs many tests side by side, as one nondeterministic program.
type automaton struct {
	program []syntax.Inst
	starts  []uint32
	banned  uint32 // instructions below this belong to the domain's banned sequences
	domain  domain
	budget  *budget

	visited []uint32 // the round in which each instruction was last reached
	round   uint32
}

func newAutomaton(tests []*predicate, d domain, b *budget) (*automaton, error) {
	a := &automaton{domain: d, budget: b}
	for _, sequence := range d.sequences {
		a.addLiteral(&predicate{kind: hasSuffix, text: sequence})
	}
	a.banned = a.next()
	seen := make(map[predicateKey]bool, len(tests))
	for _, p := range tests {
		if seen[p.key()] {
			continue
		}
		seen[p.key()] = true
		const stepsPerInstruction = 10
		size := len(a.program)
		if err := a.add(p); err != nil {
			return nil, err
		}
		if err := b.spend(stepsPerInstruction * (len(a.program) - size)); err != nil {
			return nil, err
		}
	}
	a.visited = make([]uint32, len(a.program))
	return a, nil
}

func (a *automaton) next() uint32 { return uint32(len(a.program)) }

func (a *automaton) add(p *predicate) error {
	switch p.kind {
	case isAnything:
	case fitsRegex:
		return a.addProgram(p.regex.program)
	case fitsTemplate:
		return a.addRegexes(p.template.regex())
	case inRange:
		return a.addRegexes(`[+-]?\d+`, integersBeyond(p.start), integersBeyond(p.end))
	default:
		a.addLiteral(p)
	}
	return nil
}

// integersBeyond returns a regex that tells the integers below n from the others.
func integersBeyond(n int64) string {
	sign, least := `\+?`, uint64(n)
	if n <= 0 {
		sign, least = "-", 1-uint64(n)
	}
	digits := fmt.Sprint(least)
	choices := []string{digits, fmt.Sprintf(`[1-9]\d{%d,}`, len(digits))}
	for i := range len(digits) {
		if digits[i] < '9' {
			choices = append(choices, fmt.Sprintf(`%s[%c-9]\d{%d}`, digits[:i], digits[i]+1, len(digits)-i-1))
		}
	}
	return sign + "0*(?:" + strings.Join(choices, "|") + ")"
}

func (a *automaton) addRegexes(sources ...string) error {
	for _, source := range sources {
		re, err := parseRegex(source)
		if err != nil {
			return err
		}
		if err := a.addProgram(re.program); err != nil {
			return err
		}
	}
	return nil
}

func (a *automaton) addProgram(p *syntax.Prog) error {
	base := a.next()
	a.starts = append(a.starts, base+uint32(p.Start))
	for _, inst := range p.Inst {
		inst.Out += base
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			inst.Arg += base
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0 {
				return errWordBoundary
			}
		}
		a.program = append(a.program, inst)
	}
	return nil
}

func (a *automaton) addLiteral(p *predicate) {
	a.starts = append(a.starts, a.next())
	if p.kind == hasSuffix {
		a.addAnyText()
	}
	runes := []rune(p.text)
	for i, r := range runes {
		inst := syntax.Inst{Op: syntax.InstRune1, Out: a.next() + 1, Rune: runes[i : i+1]}
		if p.ignoreCase && 'a' <= r && r <= 'z' {
			upper := unicode.ToUpper(r)
			inst.Op, inst.Rune = syntax.InstRune, []rune{upper, upper, r, r}
		}
		a.program = append(a.program, inst)
	}
	if p.kind == hasPrefix {
		a.addAnyText()
	}
	a.program = append(a.program, syntax.Inst{Op: syntax.InstMatch})
}

func (a *automaton) addAnyText() {
	loop := a.next()
	a.program = append(a.program, syntax.Inst{Op: syntax.InstAlt, Out: loop + 1, Arg: loop + 2}, syntax.Inst{Op: syntax.InstRuneAny, Out: loop})
}

// No domain has a line break, so lines begin and end with the text.
const (
	atStart = syntax.EmptyBeginText | syntax.EmptyBeginLine
	atEnd   = syntax.EmptyEndText | syntax.EmptyEndLine
)

// follow adds to threads the instructions that pc reaches without reading a character.
func (a *automaton) follow(threads []uint32, pc uint32, at syntax.EmptyOp) []uint32 {
	for a.visited[pc] != a.round {
		a.visited[pc] = a.round
		a.budget.charge(1)
		inst := &a.program[pc]
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			threads = a.follow(threads, inst.Arg, at)
		case syntax.InstCapture, syntax.InstNop:
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^at != 0 {
				return append(threads, pc) // it may yet hold at the end
			}
		default:
			return append(threads, pc)
		}
		pc = inst.Out
	}
	return threads
}

// step puts in next the threads that are left after reading r.
func (a *automaton) step(next, threads []uint32, r rune) []uint32 {
	a.round++
	next = next[:0]
	for _, pc := range threads {
		switch inst := &a.program[pc]; {
		case inst.Op == syntax.InstRune1 && inst.Rune[0] == r, inst.Op == syntax.InstRune && inst.MatchRune(r),
			inst.Op == syntax.InstRuneAny, inst.Op == syntax.InstRuneAnyNotNL:
			next = a.follow(next, inst.Out, 0)
		}
	}
	slices.Sort(next)
	return next
}

// passed puts in matches the tests that pass if the text ends here.
func (a *automaton) passed(matches, threads []uint32, at syntax.EmptyOp) []uint32 {
	a.round++
	matches = matches[:0]
	for _, pc := range threads {
		if op := a.program[pc].Op; op == syntax.InstMatch || op == syntax.InstEmptyWidth {
			matches = a.follow(matches, pc, at)
		}
	}
	return slices.DeleteFunc(matches, func(pc uint32) bool { return a.program[pc].Op != syntax.InstMatch })
}

// witnesses visits every reachable state, breadth first, and keeps the first text for
// each set of tests passed.
func (a *automaton) witnesses() ([]string, error) {
	type state struct {
		threads []uint32
		text    string
	}
	const stepsPerState, stepsPerEdge = 50, 8
	var (
		found          []string
		scratch        []uint32
		key            []byte
		letters        []rune
		states, passes = map[string]bool{}, map[string]bool{}
	)
	isNew := func(set map[string]bool, threads []uint32) bool {
		key = key[:0]
		for _, pc := range threads {
			key = binary.LittleEndian.AppendUint32(key, pc)
		}
		if set[string(key)] {
			return false
		}
		set[string(key)] = true
		return true
	}
	for queue := []state{{a.initial(), a.domain.start}}; len(queue) > 0; queue = queue[1:] {
		s, at := queue[0], atEnd
		if s.text == "" {
			at |= atStart
		}
		if scratch = a.passed(scratch, s.threads, at); len(scratch) > 0 && scratch[0] < a.banned {
			continue
		}
		if isNew(passes, scratch) {
			found = append(found, s.text)
		}
		letters = a.alphabet(letters, s.threads)
		if err := a.budget.spend(stepsPerState + len(s.text)/8 + len(letters)*(stepsPerEdge+len(s.threads))); err != nil {
			return nil, err
		}
		for _, r := range letters {
			if scratch = a.step(scratch, s.threads, r); isNew(states, scratch) {
				queue = append(queue, state{slices.Clone(scratch), s.text + string(r)})
			}
		}
	}
	return found, nil
}

func (a *automaton) initial() []uint32 {
	a.round++
	var threads []uint32
	for _, pc := range a.starts {
		threads = a.follow(threads, pc, atStart)
	}
	for _, r := range a.domain.start {
		threads = a.step(nil, threads, r)
	}
	return threads
}

// alphabet returns one character of each range that the threads treat alike, the more
// readable first. It reuses the memory of bounds.
func (a *automaton) alphabet(bounds []rune, threads []uint32) []rune {
	bounds = append(bounds[:0], 0, unicode.MaxRune+1)
	for _, pc := range threads {
		inst := &a.program[pc]
		if len(inst.Rune) != 1 {
			for i, r := range inst.Rune {
				bounds = append(bounds, r+rune(i%2))
			}
			continue
		}
		first := inst.Rune[0]
		bounds = append(bounds, first, first+1)
		if inst.Op == syntax.InstRune { // which has a single rune only to fold its case
			for r := unicode.SimpleFold(first); r != first; r = unicode.SimpleFold(r) {
				bounds = append(bounds, r, r+1)
			}
		}
	}
	a.budget.charge(2 * len(bounds))
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	letters := bounds[:0]
	for i := range len(bounds) - 1 {
		if r, ok := a.domain.pick(bounds[i], bounds[i+1]); ok {
			letters = append(letters, r)
		}
	}
	slices.SortStableFunc(letters, func(a, b rune) int { return readability(a) - readability(b) })
	return letters
}

// readable lists ranges of characters, the best for examples first.
var readable = [...]struct{ first, last rune }{{'x', 'x'}, {'a', 'z'}, {'0', '9'}, {'A', 'Z'}, {'-', '/'}, {'!', '~'}, {0, unicode.MaxRune}}

func readability(r rune) (rank int) {
	for r < readable[rank].first || r > readable[rank].last {
		rank++
	}
	return rank
}

// pick returns the most readable character of the domain from start to below end.
func (d domain) pick(start, end rune) (rune, bool) {
	for _, span := range readable {
		for r := max(start, span.first); r < end && r <= span.last; r++ {
			if d.allows(r) {
				return r, true
			}
		}
	}
	return 0, false
}
