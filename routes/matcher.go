package routes

import (
	"slices"
	"strings"
)

// A matcher is a path matcher as a list in which the first match wins, whichever kind
// of rule it was written with.
type matcher struct {
	entries []*entry // the last is the default
	buckets []bucket // sorted by head
}

// An entry is one match rule, one path of a path rule, or a default.
type entry struct {
	rank       int // in matcher.entries
	item       int // in the rule's matchRules or paths
	path       predicate
	conditions []condition
	action     *action
	edit       pathEdit
}

// A bucket holds the entries whose paths all start with head, in lower case.
type bucket struct {
	head    string
	entries []*entry // by rank
	parent  int      // the bucket with the longest head that is a prefix of this one, or -1

	// Many rules that ask for one value each of the same header or parameter, such as a
	// tenant, are found by that value. Matching scans only the others.
	subject *subject
	byValue map[string][]*entry
	scanned []*entry

	regexSize int // instructions, in all its entries
}

func (b *bucket) index() {
	const worthwhile = 8
	b.scanned = b.entries
	uses, most := map[*subject]int{}, worthwhile
	for _, e := range b.entries {
		b.regexSize += e.path.regexSize()
		if e.edit.pattern != nil {
			b.regexSize += e.edit.pattern.regexSize()
		}
		for _, c := range e.conditions {
			if b.regexSize += c.regexSize(); c.asksForValue() {
				if uses[c.subject]++; uses[c.subject] > most {
					b.subject, most = c.subject, uses[c.subject]
				}
			}
		}
	}
	if b.subject == nil {
		return
	}
	b.scanned, b.byValue = nil, make(map[string][]*entry, most)
	for _, e := range b.entries {
		if i := slices.IndexFunc(e.conditions, func(c condition) bool { return c.subject == b.subject && c.asksForValue() }); i >= 0 {
			b.byValue[e.conditions[i].text] = append(b.byValue[e.conditions[i].text], e)
		} else {
			b.scanned = append(b.scanned, e)
		}
	}
}

func newMatcher(entries []*entry) *matcher {
	type headed struct {
		head string
		*entry
	}
	sorted := make([]headed, len(entries))
	for i, e := range entries {
		e.rank = i
		sorted[i] = headed{lowerASCII(e.path.head()), e}
	}
	slices.SortFunc(sorted, func(a, b headed) int {
		if order := strings.Compare(a.head, b.head); order != 0 {
			return order
		}
		return a.rank - b.rank
	})
	m := &matcher{entries: entries, buckets: make([]bucket, 0, len(entries))}
	for _, e := range sorted {
		if last := len(m.buckets) - 1; last < 0 || m.buckets[last].head != e.head {
			m.buckets = append(m.buckets, bucket{head: e.head, parent: m.enclosing(last, e.head)})
		}
		b := &m.buckets[len(m.buckets)-1]
		b.entries = append(b.entries, e.entry)
	}
	for i := range m.buckets {
		m.buckets[i].index()
	}
	return m
}

// enclosing climbs from bucket i to the first whose head is a prefix of s.
func (m *matcher) enclosing(i int, s string) int {
	for i >= 0 && !strings.HasPrefix(s, m.buckets[i].head) {
		i = m.buckets[i].parent
	}
	return i
}

// innermost returns the bucket that, with its parents, holds every entry that may match path.
func (m *matcher) innermost(path string) int {
	path = lowerASCII(path)
	i, found := slices.BinarySearchFunc(m.buckets, path, func(b bucket, path string) int { return strings.Compare(b.head, path) })
	if found {
		return i
	}
	return m.enclosing(i-1, path)
}

func (m *matcher) fallback() *entry { return m.entries[len(m.entries)-1] }

func (m *matcher) match(r *parsedRequest) *entry {
	best := m.fallback()
	for i := m.innermost(r.path); i >= 0; i = m.buckets[i].parent {
		b := &m.buckets[i]
		if b.subject != nil {
			value, _ := r.lookup(b.subject)
			best = r.firstMatch(b.byValue[value], best)
		}
		best = r.firstMatch(b.scanned, best)
	}
	return best
}

// firstMatch returns the first entry that matches and ranks before best, or else best.
func (r *parsedRequest) firstMatch(entries []*entry, best *entry) *entry {
	for _, e := range entries {
		if e.rank >= best.rank {
			break
		}
		if r.satisfies(e.conditions) && e.path.matches(r.path) {
			return e
		}
	}
	return best
}

// cost estimates the steps that it takes to match a request.
func (m *matcher) cost(r *parsedRequest) (steps int) {
	size := len(r.host) + len(r.path) + len(r.query)
	for _, values := range r.header {
		for _, value := range values {
			size += len(value)
		}
	}
	for i := m.innermost(r.path); i >= 0; i = m.buckets[i].parent {
		steps += matchCost(len(m.buckets[i].entries), m.buckets[i].regexSize, size)
	}
	return steps
}

// contenders puts in list the entries that may win a request for path, in order.
// The last has no conditions.
func (m *matcher) contenders(list []*entry, path string, b *budget) []*entry {
	list, last := list[:0], m.fallback()
	for i := m.innermost(path); i >= 0; i = m.buckets[i].parent {
		for _, e := range m.buckets[i].entries {
			if e.rank >= last.rank || b.spend(e.path.cost(path)) != nil {
				break
			}
			if !e.path.matches(path) {
				continue
			}
			if len(e.conditions) == 0 {
				last = e
			} else {
				list = append(list, e)
			}
		}
	}
	list = slices.DeleteFunc(list, func(e *entry) bool { return e.rank > last.rank })
	slices.SortFunc(list, func(a, b *entry) int { return a.rank - b.rank })
	return append(list, last)
}
