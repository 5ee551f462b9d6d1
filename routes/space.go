package routes

import (
	"math/bits"
	"net/http"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
)

// A set holds indexes into the values of a dimension.
type set []uint64

func newSet(size int) set    { return make(set, (size+63)/64) }
func (s set) add(i int)      { s[i/64] |= 1 << (i % 64) }
func (s set) has(i int) bool { return s[i/64]&(1<<(i%64)) != 0 }

// first returns the least member, or -1.
func (s set) first() int {
	for i, word := range s {
		if word != 0 {
			return i*64 + bits.TrailingZeros64(word)
		}
	}
	return -1
}

// relate reports whether s has members in t, and members outside t.
func (s set) relate(t set) (inside, outside bool) {
	var in, out uint64
	for i, word := range s {
		in |= word & t[i]
		out |= word &^ t[i]
	}
	return in != 0, out != 0
}

// filter returns the members of s that are in t, or those that are not.
func (s set) filter(t set, inside bool) set {
	kept := make(set, len(s))
	for i, word := range s {
		if kept[i] = word & t[i]; !inside {
			kept[i] ^= word
		}
	}
	return kept
}

// A dimension is a header or query parameter, with one value for each way in which the
// conditions on it can come out. If it may be absent, value 0 stands for that.
type dimension struct {
	subject  subject
	optional bool
	values   []string
	indexes  map[string]int
	left     set // the values that the search under way has not ruled out
}

// A box is the set of requests that satisfy the conditions of an entry.
// Entries with the same conditions share one.
type box struct{ sides []side }

// A side is the values that a box admits in one dimension.
type side struct {
	*dimension
	admits set
}

// A space turns questions about headers and query parameters into ones about finite sets.
type space struct {
	boxes  map[*entry]*box // nil for an entry without conditions
	trail  []side          // the earlier values of dimension.left
	budget *budget
}

// newSpace covers the conditions of the matchers. Given tests of :authority, hosts returns
// their witnesses; if it is nil, any host is possible.
func newSpace(b *budget, hosts func([]*predicate) ([]string, error), matchers ...*matcher) (*space, error) {
	var subjects []subject
	var conditional []*entry
	tests := map[subject][]*predicate{}
	for _, m := range matchers {
		for _, e := range m.entries {
			for i, c := range e.conditions {
				if tests[*c.subject] == nil {
					subjects = append(subjects, *c.subject)
				}
				tests[*c.subject] = append(tests[*c.subject], &e.conditions[i].predicate)
			}
			if len(e.conditions) > 0 {
				conditional = append(conditional, e)
			}
		}
	}
	dimensions := map[subject]*dimension{}
	for _, s := range subjects {
		d, err := newDimension(s, tests[s], hosts, b)
		if err != nil {
			return nil, err
		}
		dimensions[s] = d
	}
	s := &space{boxes: make(map[*entry]*box, len(conditional)), budget: b}
	return s, s.addBoxes(conditional, dimensions)
}

func newDimension(s subject, tests []*predicate, hosts func([]*predicate) ([]string, error), b *budget) (*dimension, error) {
	d := &dimension{subject: s, optional: true}
	var err error
	switch {
	case s.inQuery && (!queryValues.contains(s.name) || strings.Contains(s.name, "=")):
		// No request can have it.
	case s.inQuery:
		d.values, err = witnesses(tests, queryValues, b)
	case s.name == schemeHeader:
		d.optional, d.values = false, []string{"https", "http"}
	case s.name == authorityHeader && hosts != nil:
		d.optional = false
		d.values, err = hosts(tests)
	case s.name == methodHeader:
		d.optional = false
		d.values, err = witnesses(append(tests, &predicate{kind: isExactly}), tokens, b)
		d.values = append([]string{http.MethodGet, http.MethodPost}, slices.DeleteFunc(d.values, func(v string) bool { return v == "" })...)
	default:
		d.optional = s.name != authorityHeader && s.name != pathHeader
		d.values, err = witnesses(tests, headerValues, b)
	}
	d.indexes = make(map[string]int, len(d.values))
	distinct := make([]string, lists.Count(d.optional), len(d.values)+1)
	for _, v := range d.values {
		if _, seen := d.indexes[v]; !seen {
			d.indexes[v], distinct = len(distinct), append(distinct, v)
		}
	}
	d.values, d.left = distinct, newSet(len(distinct))
	for i := range distinct {
		d.left.add(i)
	}
	return d, err
}

func (s *space) addBoxes(entries []*entry, dimensions map[subject]*dimension) error {
	shared := map[string]*box{}
	for _, e := range entries {
		key := strings.Join(e.describeConditions(), "\n")
		if shared[key] == nil {
			b := &box{}
			for i := range e.conditions {
				c := &e.conditions[i]
				d := dimensions[*c.subject]
				admits, err := d.admitted(c, s.budget)
				if err != nil {
					return err
				}
				// Conditions are sorted by subject.
				if last := len(b.sides) - 1; last >= 0 && b.sides[last].dimension == d {
					b.sides[last].admits = admits.filter(b.sides[last].admits, true)
				} else {
					b.sides = append(b.sides, side{d, admits})
				}
			}
			shared[key] = b
		}
		s.boxes[e] = shared[key]
	}
	return nil
}

func (d *dimension) admitted(c *condition, b *budget) (set, error) {
	passing := newSet(len(d.values))
	if c.kind == isExactly {
		if i, found := d.indexes[c.text]; found {
			passing.add(i)
		}
	} else {
		for i := lists.Count(d.optional); i < len(d.values); i++ {
			if err := b.spend(c.cost(d.values[i])); err != nil {
				return nil, err
			}
			if c.matches(d.values[i]) {
				passing.add(i)
			}
		}
	}
	return d.left.filter(passing, !c.invert), b.spend(len(passing))
}

// A setting gives a value to a header or query parameter.
type setting struct {
	subject subject
	value   string
}

// find looks for a request that satisfies the conditions of each of within, and those of
// no entry in outside. It returns the headers and query parameters that the request has.
func (s *space) find(within, outside []*entry) (settings []setting, found bool, err error) {
	defer s.undo(0)
	for _, e := range within {
		if !s.enter(e) {
			return nil, false, s.budget.spend(1)
		}
	}
	boxes := make([]*box, len(outside))
	for i, e := range outside {
		boxes[i] = s.boxes[e]
	}
	if found, err = s.escape(boxes); !found {
		return nil, false, err
	}
	seen := map[*dimension]bool{}
	for _, side := range s.trail {
		if i := side.left.first(); !seen[side.dimension] && (i > 0 || !side.optional) {
			seen[side.dimension] = true
			settings = append(settings, setting{side.subject, side.values[i]})
		}
	}
	return settings, true, nil
}

// overlap reports whether some request satisfies the conditions of both entries.
func (s *space) overlap(a, b *entry) bool {
	if len(a.conditions)+len(b.conditions) == 0 {
		return true
	}
	defer s.undo(0)
	if !s.enter(a) {
		return false
	}
	_, overlaps, _ := s.exits(s.boxes[b])
	return overlaps
}

// enter narrows the dimensions to the box of e, and reports whether anything is left.
func (s *space) enter(e *entry) bool {
	for _, side := range s.boxes[e].all() {
		if s.narrow(side, true); side.left.first() < 0 {
			return false
		}
	}
	return true
}

func (b *box) all() []side {
	if b == nil {
		return nil
	}
	return b.sides
}

func (s *space) narrow(by side, inside bool) {
	s.budget.charge(5 + len(by.left))
	s.trail = append(s.trail, side{by.dimension, by.left})
	by.left = by.left.filter(by.admits, inside)
}

func (s *space) undo(mark int) {
	for _, earlier := range slices.Backward(s.trail[mark:]) {
		earlier.left = earlier.admits
	}
	s.trail = s.trail[:mark]
}

// escape narrows the dimensions until their first values lie outside all the boxes. This is
// the satisfiability problem, so it backtracks, and only the budget bounds its time.
func (s *space) escape(boxes []*box) (bool, error) {
	var tightest []side // the ways out of the box that holds the first values and has the fewest
	var open []*box
	for _, b := range boxes {
		exits, overlaps, holdsFirst := s.exits(b)
		if !overlaps {
			continue
		}
		if len(exits) == 0 {
			return false, s.budget.spend(1)
		}
		if len(exits) == 1 {
			s.narrow(exits[0], false)
			continue
		}
		if open = append(open, b); holdsFirst && (tightest == nil || len(exits) < len(tightest)) {
			tightest = exits
		}
	}
	switch err := s.budget.spend(1); {
	case err != nil:
		return false, err
	case len(open) > 0 && len(open) < len(boxes):
		return s.escape(open) // what was learnt of the earlier boxes may be stale
	case tightest == nil:
		return true, nil
	}
	for _, exit := range tightest {
		mark := len(s.trail)
		s.narrow(exit, false)
		if found, err := s.escape(open); found || err != nil {
			return found, err
		}
		s.undo(mark)
		s.narrow(exit, true)
	}
	return false, nil
}

// exits returns the sides through which what is left of the dimensions sticks out of b.
func (s *space) exits(b *box) (exits []side, overlaps, holdsFirst bool) {
	holdsFirst = true
	for _, side := range b.all() {
		s.budget.charge(2 + len(side.left)/4)
		inside, outside := side.left.relate(side.admits)
		if !inside {
			return nil, false, false
		}
		if outside {
			exits = append(exits, side)
			holdsFirst = holdsFirst && side.admits.has(side.left.first())
		}
	}
	return exits, true, holdsFirst
}
