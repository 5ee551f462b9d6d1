package routes

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// A regex is compiled for matching only when first needed, which Check and Diff often avoid.
type regex struct {
	program       *syntax.Prog
	repeatsGroup  bool
	first, widest func() *regexp.Regexp // the one prefers the first alternative, the other the longest
}

func parseRegex(source string) (*regex, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	// MustCompile runs the steps that have just succeeded.
	return &regex{
		program:      program,
		repeatsGroup: repeatsGroup(tree),
		first:        sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) }),
		widest: sync.OnceValue(func() *regexp.Regexp {
			re := regexp.MustCompile(source)
			re.Longest()
			return re
		}),
	}, nil
}

func repeatsGroup(re *syntax.Regexp) bool {
	repeats := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat
	if repeats && (len(re.Sub[0].Sub) > 0 || re.Sub[0].Op == syntax.OpLiteral && len(re.Sub[0].Rune) > 1) {
		return true
	}
	return slices.ContainsFunc(re.Sub, repeatsGroup)
}

func (r *regex) matchesWhole(s string) bool {
	span := r.widest().FindStringIndex(s)
	return span != nil && span[0] == 0 && span[1] == len(s)
}

var groupReference = regexp.MustCompile(`\\(\d)`)

// replace replaces every match in s. As in RE2, \1 in substitution stands for the first group.
func (r *regex) replace(s, substitution string) string {
	substitution = groupReference.ReplaceAllString(strings.ReplaceAll(substitution, "$", "$$"), "$${$1}")
	return r.first().ReplaceAllString(s, substitution)
}
