package schedule

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// Earlier returns the steps that s follows so far, and then those of which it needs only some.
func (s *Step) Earlier() []*Step {
	if s.Wait == nil {
		return s.after
	}
	return append(slices.Clip(s.after), s.Wait.Among...)
}

// Ancestors returns all that the steps follow, even indirectly.
func Ancestors(steps ...*Step) map[*Step]bool {
	before := map[*Step]bool{}
	for queue := slices.Clone(steps); len(queue) > 0; queue = queue[1:] {
		for _, earlier := range queue[0].Earlier() {
			if !before[earlier] {
				before[earlier], queue = true, append(queue, earlier)
			}
		}
	}
	return before
}

// FollowsAnyOf returns a test for whether a step is, or comes after, one of the given ones.
// It remembers its answers, so it does not see edges that are added later.
func FollowsAnyOf(steps ...*Step) func(*Step) bool {
	known := lists.Set(steps)
	var follows func(*Step) bool
	follows = func(s *Step) bool {
		if _, isKnown := known[s]; !isKnown {
			known[s] = false // ends a cycle, which sorting the steps reports
			known[s] = slices.ContainsFunc(s.Earlier(), follows)
		}
		return known[s]
	}
	return follows
}
