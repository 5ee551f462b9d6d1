package routes

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
)

// Diff says which requests are forwarded, redirected or treated differently by after than
// by before. Every such request is in the class of a Change or of an Undecided; the order
// of rules, their priorities, names, descriptions and spellings do not matter in themselves.
//
// A nil map stands for none, as before a map is created: its results have no target.
//
// It fails if either map does not [Compile]. Its work is bounded: what it cannot settle
// within a fixed number of steps it reports as undecided.
func Diff(before, after *computepb.UrlMap, t Type) (Difference, error) {
	d := differ{treatments: map[*action]string{}, budget: newBudget()}
	var err error
	if d.before, err = compileIfAny(before, t); err != nil {
		return Difference{}, fmt.Errorf("before: %w", err)
	}
	if d.after, err = compileIfAny(after, t); err != nil {
		return Difference{}, fmt.Errorf("after: %w", err)
	}
	d.ids = identify(before, after)
	return d.run(), nil
}

func compileIfAny(m *computepb.UrlMap, t Type) (*Router, error) {
	if m == nil && slices.Contains(Types(), t) {
		return withoutMap(t), nil
	}
	return Compile(m, t)
}

type differ struct {
	before, after *Router
	ids           identities
	treatments    map[*action]string
	budget        *budget
	patterns      []string // the hosts of both maps, and *
}

// A hostGroup is the hosts that go to one matcher before and to one matcher after.
type hostGroup struct {
	before, after *matcher
	patterns      []string
	hosts         []string // one for each pattern
}

func (d *differ) run() Difference {
	var result Difference
	// These proofs come first, so that a hard question cannot use up their steps.
	groups := slices.DeleteFunc(d.hostGroups(), d.sameRules)
	for i, g := range groups {
		d.budget.nextQuestion()
		if d.budget.spend(0) != nil {
			result.Undecided = append(result.Undecided, undecidedHosts(errTooComplex, groups[i:]...))
			break
		}
		c := comparison{differ: d, group: g}
		if err := c.run(); err != nil {
			result.Undecided = append(result.Undecided, undecidedHosts(err, g))
		}
		result.Changes = append(result.Changes, c.changes()...)
		result.Undecided = append(result.Undecided, c.undecided()...)
	}
	return result
}

func undecidedHosts(reason error, groups ...*hostGroup) Undecided {
	var patterns []string
	before, after := map[*matcher]bool{}, map[*matcher]bool{}
	for _, g := range groups {
		patterns = append(patterns, g.patterns...)
		before[g.before], after[g.after] = true, true
	}
	return Undecided{
		Class:  describeHosts(patterns, false),
		Hosts:  patterns,
		Reason: reason.Error(),
		Before: backendsOf(slices.Collect(maps.Keys(before))...),
		After:  backendsOf(slices.Collect(maps.Keys(after))...),
	}
}

// hostGroups relies on this: where a host goes in both maps depends only on the most
// specific pattern of either map that it fits.
func (d *differ) hostGroups() []*hostGroup {
	for _, r := range []*Router{d.before, d.after} {
		d.patterns = slices.AppendSeq(d.patterns, maps.Keys(r.exact))
		for suffix := range r.wildcards {
			d.patterns = append(d.patterns, "*"+suffix)
		}
	}
	slices.Sort(d.patterns)
	d.patterns = append(slices.Compact(d.patterns), "*")
	var groups []*hostGroup
	byMatchers := map[[2]*matcher]*hostGroup{}
	for _, pattern := range d.patterns {
		host := d.exampleHost(pattern)
		pair := d.matchersFor(host)
		g := byMatchers[pair]
		if g == nil {
			g = &hostGroup{before: pair[0], after: pair[1]}
			byMatchers[pair], groups = g, append(groups, g)
		}
		g.patterns, g.hosts = append(g.patterns, pattern), append(g.hosts, host)
	}
	return groups
}

func (d *differ) matchersFor(host string) [2]*matcher {
	return [2]*matcher{d.before.matcherFor(host), d.after.matcherFor(host)}
}

// exampleHost returns a host that fits pattern and no more specific one.
func (d *differ) exampleHost(pattern string) string {
	suffix, wild := strings.CutPrefix(pattern, "*")
	if !wild {
		return pattern
	}
	if suffix == "" && d.before.wildcards[".example"] == nil && d.after.wildcards[".example"] == nil {
		suffix = ".example"
	}
	host := "other" + suffix
	for n := 2; d.before.exact[host] != nil || d.after.exact[host] != nil; n++ {
		host = fmt.Sprint("other", n, suffix)
	}
	return host
}

// finite reports whether g.hosts are all the hosts of the group.
func (d *differ) finite(g *hostGroup) bool {
	return d.before.typ != Classic && slices.Equal(g.patterns, g.hosts)
}

const portPattern = `(?::[0-9]+)?`

// authorities returns hosts of the group that are witnesses for tests of :authority.
func (d *differ) authorities(g *hostGroup, tests []*predicate) ([]string, error) {
	if d.finite(g) {
		return g.hosts, nil
	}
	sources := []string{`[a-z0-9._-]+` + portPattern} // a well-formed host
	for _, pattern := range d.patterns[:len(d.patterns)-1] {
		source := strings.Replace(regexp.QuoteMeta(pattern), `\*`, `[a-z0-9.-]*`, 1)
		if d.before.typ == Classic {
			source += portPattern
		}
		sources = append(sources, source)
	}
	all := slices.Clone(tests)
	for _, source := range sources {
		const stepsPerByte = 50
		if err := d.budget.spend(stepsPerByte * len(source)); err != nil {
			return nil, err
		}
		re, err := parseRegex(source)
		if err != nil {
			return nil, err
		}
		all = append(all, &predicate{kind: fitsRegex, text: source, regex: re})
	}
	hosts, err := witnesses(all, tokens, d.budget)
	wellFormed := all[len(tests)]
	return append(slices.Clone(g.hosts), slices.DeleteFunc(hosts, func(host string) bool {
		return !wellFormed.matches(host) || d.matchersFor(host) != [2]*matcher{g.before, g.after}
	})...), err
}

// sameRules proves the common case quickly, whatever regexes the rules have.
func (d *differ) sameRules(g *hostGroup) bool {
	d.budget.nextQuestion()
	return slices.EqualFunc(g.before.entries, g.after.entries, func(a, b *entry) bool {
		return d.budget.spend(5+len(a.conditions)) == nil && a.path.key() == b.path.key() &&
			slices.EqualFunc(a.conditions, b.conditions, condition.equal) && d.sameEffect(g, a, b)
	})
}
