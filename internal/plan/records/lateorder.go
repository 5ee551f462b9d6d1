package records

import (
	"maps"

	"github.com/safelb/safelb/internal/schedule"
)

// A lateOrder adds edges to a graph that has all its others, and leaves out any that would close a
// circle: names that lead to each other have no order in which each is ready before the rest.
// It holds the ancestors of the steps that it has looked at.
type lateOrder map[*schedule.Step]map[*schedule.Step]bool

// isFree reports whether s can follow another step.
func (o lateOrder) isFree(s, earlier *schedule.Step) bool {
	if earlier == nil || earlier == s {
		return false
	}
	if o[earlier] == nil {
		o[earlier] = schedule.Ancestors(earlier)
	}
	return !o[earlier][s]
}

func (o lateOrder) followIfFree(s, earlier *schedule.Step) {
	if o.isFree(s, earlier) {
		s.Follow(earlier)
		maps.DeleteFunc(o, func(step *schedule.Step, ancestors map[*schedule.Step]bool) bool { return step == s || ancestors[s] })
	}
}
