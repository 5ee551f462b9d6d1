package routes

import (
	"slices"
	"strings"
)

// A reach finds out which entries of a matcher can win a request.
type reach struct {
	matcher *matcher
	typ     Type
	paths   domain
	space   *space
	budget  *budget
	scratch []*entry
}

func (c *checker) reachability(at field, m *matcher, b *budget) {
	b.nextQuestion()
	space, err := newSpace(b, nil, m)
	r := reach{matcher: m, typ: c.typ, paths: c.typ.paths(), space: space, budget: b}
	rules := m.entries[:len(m.entries)-1]
	var dead []*entry
	hiders, alive := map[*entry][]string{}, map[*action]bool{}
	for i := 0; i < len(rules) && err == nil; i++ {
		var wins bool
		var ahead []string
		e := rules[i]
		if wins, ahead, err = r.canWin(e); wins {
			alive[e.action] = true
		} else {
			dead, hiders[e] = append(dead, e), ahead
		}
	}
	if err != nil {
		c.warnf(CodeUndecided, at, "simplify its regexes and conditions", "could not decide whether every rule can match: %v", err)
		return
	}
	c.reportUnreachable(dead, hiders, alive)
}

// reportUnreachable names a whole rule if none of its entries can win.
func (c *checker) reportUnreachable(dead []*entry, hiders map[*entry][]string, alive map[*action]bool) {
	var places []field
	rivals := map[field][]string{}
	for _, e := range dead {
		at := e.action.at
		if alive[e.action] {
			at = e.field()
		}
		if _, seen := rivals[at]; !seen {
			places = append(places, at)
		}
		rivals[at] = append(rivals[at], hiders[e]...)
	}
	for _, at := range places {
		if slices.Sort(rivals[at]); len(rivals[at]) == 0 {
			c.warnf(CodeUnreachable, at, "correct or remove it", "it can never match: no request passes all its tests")
		} else {
			c.warnf(CodeUnreachable, at, "give it a lower priority number than what hides it, or remove it",
				"it can never match: its requests all go to %s", joinSome(slices.Compact(rivals[at]), ", "))
		}
	}
}

// canWin reports whether e wins some request and, if not, the rules that take its requests.
func (r *reach) canWin(e *entry) (wins bool, hiders []string, err error) {
	if sample := e.path.sample(); r.paths.contains(sample) && e.path.matches(sample) {
		if r.winsPlainly(e, sample) {
			return true, nil, nil
		}
		if wins, hiders, err = r.winsAt(e, sample, nil); wins || err != nil {
			return wins, nil, err
		}
		if last := r.scratch[len(r.scratch)-1]; last.rank < e.rank && last.path.covers(&e.path) {
			return false, hiders, nil
		}
	}
	tests := []*predicate{&e.path}
	head := lowerASCII(e.path.head())
	for _, b := range r.matcher.buckets {
		if strings.HasPrefix(head, b.head) || strings.HasPrefix(b.head, head) {
			for _, rival := range b.entries {
				if rival.rank < e.rank {
					tests = append(tests, &rival.path)
				}
			}
		}
	}
	r.budget.charge(len(r.matcher.entries))
	paths, err := witnesses(tests, r.paths, r.budget)
	for i := 0; i < len(paths) && !wins && err == nil; i++ {
		if r.budget.charge(e.path.cost(paths[i])); e.path.matches(paths[i]) {
			wins, hiders, err = r.winsAt(e, paths[i], hiders)
		}
	}
	return wins, hiders, err
}

// winsPlainly tries a request made for e alone, which settles most rules without a search.
func (r *reach) winsPlainly(e *entry, path string) bool {
	settings, found, _ := r.space.find([]*entry{e}, nil)
	request := parseRequest(newRequest("example.com", path, settings), r.typ)
	return found && r.budget.spend(r.matcher.cost(&request)) == nil && r.matcher.match(&request) == e
}

// winsAt reports whether e wins some request for a path that it matches.
// If not, it adds to hiders.
func (r *reach) winsAt(e *entry, path string, hiders []string) (bool, []string, error) {
	r.scratch = r.matcher.contenders(r.scratch, path, r.budget)
	n, _ := slices.BinarySearchFunc(r.scratch, e.rank, func(e *entry, rank int) int { return e.rank - rank })
	ahead := r.scratch[:n]
	_, wins, err := r.space.find([]*entry{e}, ahead)
	if wins || err != nil {
		return wins, hiders, err
	}
	for _, rival := range ahead {
		if r.space.overlap(rival, e) {
			hiders = append(hiders, rival.action.rule)
			if r.space.boxes[rival] == r.space.boxes[e] {
				break
			}
		}
	}
	const stepsPerHider = 20
	return false, hiders, r.budget.spend(stepsPerHider * len(hiders))
}
