package plantest

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
)

func nameOf(m schedule.Milestone) string { return fmt.Sprint(reflect.TypeOf(m).Name(), " ", m) }

// Stub provides each milestone of one type by a step of its own, with an ID such as "stub Serves {www.example.com}".
func Stub[M schedule.Milestone](d *converge.Draft) {
	schedule.Provide(d.Steps, func(m M) []*schedule.Step {
		return []*schedule.Step{d.Steps.Pause(schedule.Label{ID: "stub " + nameOf(m)}, time.Second)}
	})
}

// Await adds a step that requires a milestone, as another phase's would. Its ID is like "await Serves {www.example.com}".
func Await(d *converge.Draft, m schedule.Milestone) *schedule.Step {
	return d.Steps.Pause(schedule.Label{ID: "await " + nameOf(m)}, time.Second).Require(m)
}

// Graph is a draft's finished steps. Its methods take regular expressions for their IDs.
type Graph struct {
	t     testing.TB
	steps []*schedule.Step
}

// Finish sorts the steps. The test ends on a problem, a cycle, or a milestone that nothing provides.
func Finish(t testing.TB, d *converge.Draft) Graph {
	t.Helper()
	check(t, d.Err())
	steps, err := d.Steps.Sorted()
	check(t, err)
	return Graph{t, steps}
}

func (g Graph) matching(pattern string) []*schedule.Step {
	id := regexp.MustCompile(pattern)
	return lists.Filter(g.steps, func(s *schedule.Step) bool { return id.MatchString(s.ID) })
}

// Step returns the first step that matches.
func (g Graph) Step(pattern string) *schedule.Step {
	g.t.Helper()
	found := g.matching(pattern)
	if len(found) == 0 {
		g.t.Fatalf("no step matches %q in\n%s", pattern, g)
	}
	return found[0]
}

// WantOrder checks that a step matches each pattern, and follows one that matches the pattern before.
// Other steps may lie between them.
func (g Graph) WantOrder(first string, later ...string) {
	g.t.Helper()
	g.Step(first)
	reached := g.matching(first)
	for _, pattern := range later {
		earlier := reached
		reached = lists.Filter(g.matching(pattern), func(s *schedule.Step) bool {
			ancestors := schedule.Ancestors(s)
			return slices.ContainsFunc(earlier, func(e *schedule.Step) bool { return ancestors[e] })
		})
		if len(reached) == 0 {
			g.t.Fatalf("no step that matches %q follows %q in\n%s", pattern, earlier, g)
		}
	}
}

// WantNone checks that no step matches.
func (g Graph) WantNone(pattern string) {
	g.t.Helper()
	if found := g.matching(pattern); len(found) > 0 {
		g.t.Errorf("%q should not be in\n%s", found, g)
	}
}

// String gives a line for each step, with those that it follows.
func (g Graph) String() string {
	return strings.Join(lists.Map(g.steps, func(s *schedule.Step) string { return fmt.Sprintf("%s ← %q", s.ID, s.After()) }), "\n")
}
