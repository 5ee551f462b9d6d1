package quotas

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

// deleteFirst makes each creation that a quota has no room for follow a deletion, as far as there
// are deletions that can come first. It returns the highest usage, and how many creations it delayed.
func deleteFirst(q world.Quota, creations, deletions []*schedule.Step) (peak, delayed int) {
	if q.Usage+len(creations) <= q.Limit {
		return q.Usage + len(creations), 0
	}
	// A creation that follows a deletion already takes that one's place.
	spare := lists.Set(deletions)
	isSpare := func(s *schedule.Step) bool { return spare[s] }
	creations = lists.Filter(creations, func(s *schedule.Step) bool {
		taken := cmp.Or(lists.Filter(s.Earlier(), isSpare)...)
		delete(spare, taken)
		return taken == nil
	})
	// Replacements go first, since each lets its predecessor be deleted.
	replacements := schedule.Ancestors(deletions...)
	creations = firstThose(creations, func(s *schedule.Step) bool { return replacements[s] })
	// What is unused already goes sooner than what must first be replaced.
	needsCreation := schedule.FollowsAnyOf(creations...)
	deletions = firstThose(lists.Filter(deletions, isSpare), func(s *schedule.Step) bool { return !needsCreation(s) })

	waiting := creations[min(max(q.Limit-q.Usage, 0), len(creations)):]
	overdrawn := max(q.Usage-q.Limit, 0) // so many deletions only bring the usage down to the limit
	var repaying []*schedule.Step
	for len(waiting) > 0 {
		isHeldUp := schedule.FollowsAnyOf(waiting...)
		usable := lists.Filter(deletions, func(s *schedule.Step) bool { return spare[s] && !isHeldUp(s) })
		if len(usable) == 0 {
			return q.Limit + len(waiting) + overdrawn - len(repaying), delayed
		}
		for _, deletion := range usable {
			if delete(spare, deletion); len(repaying) < overdrawn {
				repaying = append(repaying, deletion)
			} else if len(waiting) > 0 {
				waiting[0].Follow(deletion).Follow(repaying...)
				waiting, delayed = waiting[1:], delayed+1
			}
		}
	}
	return q.Limit, delayed
}

// firstThose returns the values that pass a test, and then the others.
func firstThose[T any](values []T, test func(T) bool) []T {
	return slices.Concat(lists.Filter(values, test), slices.DeleteFunc(slices.Clone(values), test))
}
