package routes

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/seeded"
)

// Everything that Diff proves rests on this.
func TestEveryStringPassesTheTestsOfSomeWitness(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("axX/.é")), 0, 4, -1)
	bound := rapid.SampledFrom([]int64{math.MinInt64, -100, -9, 0, 1, 90, 109, math.MaxInt64})
	seeded.Check(t, func(t *rapid.T) {
		c := newCompiler(Classic)
		d := rapid.SampledFrom([]domain{headerValues, Classic.paths(), GlobalExternal.paths()}).Draw(t, "domain")
		var tests []*predicate
		for range rapid.IntRange(1, 6).Draw(t, "tests") {
			s := d.start + text.Draw(t, "text")
			tests = append(tests, new(rapid.SampledFrom([]predicate{
				{kind: isExactly, text: s}, {kind: hasPrefix, text: s}, {kind: hasSuffix, text: s},
				{kind: isExactly, text: lowerASCII(s), ignoreCase: true}, {kind: hasPrefix, text: lowerASCII(s), ignoreCase: true},
				{kind: inRange, start: bound.Draw(t, "start"), end: bound.Draw(t, "end")},
				c.regex("", s+"[^a]*$"), c.regex("", "(?i)^"+s+"|a"), c.template("", s+"*"),
			}).Draw(t, "test")))
		}
		outcome := func(s string) (passed string) {
			for _, p := range tests {
				passed += fmt.Sprint(p.matches(s))
			}
			return passed
		}
		found, err := witnesses(tests, d, newBudget())
		if err != nil {
			t.Fatal(err)
		}
		outcomes := map[string]bool{}
		for _, w := range found {
			if outcomes[outcome(w)] = true; !d.contains(w) {
				t.Fatalf("witness %q is outside the domain", w)
			}
		}
		for _, p := range tests {
			number := strconv.FormatInt(bound.Draw(t, "number")+rapid.Int64Range(-1, 1).Draw(t, "offset"), 10)
			for _, s := range []string{number, p.text, p.text + text.Draw(t, "more"), d.start + text.Draw(t, "other")} {
				if d.contains(s) && !outcomes[outcome(s)] {
					t.Fatalf("none of %q passes the same of %v as %q", found, tests, s)
				}
			}
		}
	})
}
