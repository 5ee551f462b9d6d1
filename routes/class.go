package routes

import (
	"slices"
	"sort"
	"strings"

	"github.com/safelb/safelb/internal/human"
)

// changes merges the moves between the same two rules into one change.
func (c *comparison) changes() []Change {
	var changes []Change
	indexes := map[[2]*action]int{}
	hosts := c.describeHosts()
	for _, m := range c.moves {
		if m.example == nil {
			continue
		}
		rules := [2]*action{m.before.action, m.after.action}
		i, seen := indexes[rules]
		if !seen {
			i, indexes[rules] = len(changes), len(changes)
			parsed := parseRequest(*m.example, c.before.typ)
			changes = append(changes, Change{Hosts: c.group.patterns, Example: *m.example, Before: m.before.result(&parsed), After: m.after.result(&parsed)})
		}
		changes[i].Matches = append(changes[i].Matches, c.describe(m))
	}
	for i := range changes {
		changes[i].Matches = slices.Compact(changes[i].Matches)
		changes[i].Class = hosts + ": " + joinSome(changes[i].Matches, "; or ")
	}
	return changes
}

func (c *comparison) undecided() []Undecided {
	var list []Undecided
	for _, m := range c.moves {
		if m.example == nil {
			list = append(list, Undecided{
				Class:  c.describeHosts() + ": " + c.describe(m),
				Hosts:  c.group.patterns,
				Reason: "no request shows a difference between " + m.before.action.rule + " and " + m.after.action.rule + ", but none is ruled out",
				Before: backendsOf(&matcher{entries: []*entry{m.before}}),
				After:  backendsOf(&matcher{entries: []*entry{m.after}}),
			})
		}
	}
	return list
}

func (c *comparison) describeHosts() string {
	return describeHosts(c.group.patterns, len(c.group.patterns) == len(c.patterns))
}

func describeHosts(patterns []string, all bool) string {
	if all {
		return "any host"
	}
	named, others := patterns, ""
	if last := len(patterns) - 1; patterns[last] == "*" {
		named, others = patterns[:last], " or any unlisted host"
	}
	if len(named) == 0 {
		return "any unlisted host"
	}
	return "host " + human.Escape(joinSome(named, ", ")) + others
}

// describe says which requests match both entries of a move.
func (c *comparison) describe(m *move) string {
	var parts []string
	broad, narrow := &m.before.path, &m.after.path
	if narrow.covers(broad) {
		broad, narrow = narrow, broad
	}
	if !broad.covers(narrow) {
		parts = append(parts, "path "+broad.String())
	}
	if !narrow.covers(&predicate{}) {
		parts = append(parts, "path "+narrow.String())
	}
	conditions := append(m.before.describeConditions(), m.after.describeConditions()...)
	slices.Sort(conditions)
	parts = append(parts, slices.Compact(conditions)...)
	switch partial := c.hasExceptions(m); {
	case len(parts) == 0 && partial:
		return "requests that no other rule takes"
	case len(parts) == 0:
		return "all requests"
	case partial:
		return strings.Join(parts, " and ") + ", unless another rule takes it"
	default:
		return strings.Join(parts, " and ")
	}
}

// hasExceptions reports whether other entries come first for a path that both entries match.
func (c *comparison) hasExceptions(m *move) bool {
	head := max(lowerASCII(m.before.path.head()), lowerASCII(m.after.path.head()))
	first := sort.Search(len(c.paths), func(i int) bool { return c.paths[i].lower >= head })
	for _, w := range c.paths[first:] {
		if !strings.HasPrefix(w.lower, head) {
			break
		}
		if w.first == [2]*entry{m.before, m.after} {
			continue
		}
		if c.budget.spend(m.before.path.cost(w.path)+m.after.path.cost(w.path)) != nil || m.before.path.matches(w.path) && m.after.path.matches(w.path) {
			return true
		}
	}
	return false
}

func (e *entry) describeConditions() []string {
	texts := make([]string, len(e.conditions))
	for i := range e.conditions {
		texts[i] = e.conditions[i].String()
	}
	return texts
}
