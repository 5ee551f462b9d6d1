package routes

import (
	"net/http"
	"slices"
	"strings"
)

// A comparison finds each pair of entries, one before and one after, that some request to
// a group of hosts is won by, and that differ in effect.
type comparison struct {
	*differ
	group *hostGroup
	space *space
	paths []pathWitness // sorted by lower

	moves   []*move
	byPair  map[[2]*entry]*move
	skipped []*entry // scratch
}

type pathWitness struct {
	path, lower string
	first       [2]*entry // the first entries that match it, before and after
}

// A move is a pair of entries that is not proven to have the same effect.
type move struct {
	before, after *entry
	example       *Request // nil while none shows a difference
}

func (c *comparison) run() error {
	g := c.group
	var tests []*predicate
	for _, e := range slices.Concat(g.before.entries, g.after.entries) {
		tests = append(tests, &e.path)
	}
	paths, err := witnesses(tests, c.before.typ.paths(), c.budget)
	if err != nil {
		return err
	}
	c.space, err = newSpace(c.budget, func(tests []*predicate) ([]string, error) { return c.authorities(g, tests) }, g.before, g.after)
	if err != nil {
		return err
	}
	c.byPair = map[[2]*entry]*move{}
	c.paths = make([]pathWitness, 0, len(paths))
	defer func() { sortBy(c.paths, func(w pathWitness) string { return w.lower }) }()
	var before, after []*entry
	for _, path := range paths {
		before, after = g.before.contenders(before, path, c.budget), g.after.contenders(after, path, c.budget)
		c.paths = append(c.paths, pathWitness{path, lowerASCII(path), [2]*entry{before[0], after[0]}})
		if err := c.comparePath(path, before, after); err != nil {
			return err
		}
	}
	return nil
}

// comparePath tries the pairs of contenders. It uses up after.
func (c *comparison) comparePath(path string, before, after []*entry) error {
	for i, a := range before {
		box := c.space.boxes[a]
		for j, b := range after {
			if err := c.comparePair(path, a, b, before[:i], after[:j]); err != nil {
				return err
			}
			if box != nil && box == c.space.boxes[b] {
				// No request that matches a gets past b, and none that gets past a matches b.
				copy(after[1:], after[:j])
				after = after[1:]
				break
			}
		}
	}
	return nil
}

func (c *comparison) comparePair(path string, a, b *entry, aheadOfA, aheadOfB []*entry) error {
	const stepsPerPair = 4
	if err := c.budget.spend(stepsPerPair); err != nil || c.sameEffect(c.group, a, b) || !c.space.overlap(a, b) {
		return err
	}
	m := c.byPair[[2]*entry{a, b}]
	if m != nil && m.example != nil {
		return nil
	}
	c.skipped = append(append(c.skipped[:0], aheadOfA...), aheadOfB...)
	settings, found, err := c.space.find([]*entry{a, b}, c.skipped)
	if !found {
		return err
	}
	if m == nil {
		m = &move{before: a, after: b}
		c.byPair[[2]*entry{a, b}], c.moves = m, append(c.moves, m)
	}
	m.example = c.example(m, newRequest(c.group.hosts[0], path, settings))
	const stepsPerMove, stepsPerDetail = 500, 20
	details := len(a.action.policies) + len(b.action.policies) + len(a.action.targets) + len(b.action.targets) + len(settings)
	return c.budget.spend(stepsPerMove + stepsPerDetail*details + len(c.group.patterns))
}

func newRequest(host, path string, settings []setting) Request {
	r := Request{Method: http.MethodGet, Scheme: "https", Host: host, Path: path}
	for _, s := range settings {
		switch name := s.subject.name; {
		case s.subject.inQuery:
			r.Path = withParameter(r.Path, name+"="+s.value)
		case name == authorityHeader:
			r.Host = s.value
		case name == methodHeader:
			r.Method = s.value
		case name == schemeHeader:
			r.Scheme = s.value
		case name != pathHeader:
			if r.Header == nil {
				r.Header = http.Header{}
			}
			r.Header[name] = []string{s.value}
		}
	}
	return r
}

func withParameter(path, parameter string) string {
	if strings.Contains(path, "?") {
		return path + "&" + parameter
	}
	return path + "?" + parameter
}

// example returns a request like r on which the move shows a difference, or nil.
// Two ways to change a URL may agree on r and still differ on its neighbours.
func (c *comparison) example(m *move, r Request) *Request {
	if c.shows(m, r) {
		return &r
	}
	for _, other := range c.neighbours(m, r) {
		if c.shows(m, other) {
			return &other
		}
	}
	return nil
}

func (c *comparison) neighbours(m *move, r Request) []Request {
	path, _, _ := strings.Cut(r.Path, "?")
	query := r.Path[len(path):]
	var list []Request
	for _, other := range []string{path + "x", path + "/x", path + "y/z", strings.ToUpper(path), lowerASCII(path), m.before.path.sample(), m.after.path.sample()} {
		list = append(list, Request{r.Method, r.Scheme, r.Host, other + query, r.Header})
	}
	for _, host := range []string{c.group.hosts[len(c.group.hosts)-1], "x" + r.Host, withoutPort(r.Host) + ":8080"} {
		list = append(list, Request{r.Method, r.Scheme, host, r.Path, r.Header})
	}
	return append(list,
		Request{r.Method, "http", r.Host, r.Path, r.Header},
		Request{r.Method, r.Scheme, r.Host, withParameter(r.Path, "x=1"), r.Header})
}

// shows routes r through both maps, so an example never rests on the analysis alone.
func (c *comparison) shows(m *move, r Request) bool {
	parsed := parseRequest(r, c.before.typ)
	g := c.group
	if c.budget.spend(g.before.cost(&parsed)+g.after.cost(&parsed)) != nil {
		return false
	}
	return !strings.Contains(parsed.path, "/../") && c.matchersFor(parsed.host) == [2]*matcher{g.before, g.after} &&
		g.before.match(&parsed) == m.before && g.after.match(&parsed) == m.after &&
		(!c.sameTreatment(m.before.action, m.after.action) || m.before.url(&parsed) != m.after.url(&parsed))
}
