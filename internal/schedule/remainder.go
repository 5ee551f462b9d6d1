package schedule

import (
	"slices"
	"time"

	"github.com/safelb/safelb/internal/world"
)

// A timed wait counts from the steps that it follows. An earlier run may have done those, so
// it can also count from events in Google's record. One that follows no step gets only what
// the record leaves of it, and is left out of the plan if that is nothing.

// Since says that a wait's duration also counts from some events before the plan, and returns the wait.
func (s *Step) Since(first world.Age, others ...world.Age) *Step {
	return s.Left(world.Latest(first, others...).Left(s.Wait.Duration))
}

// Left is like Since, given what remains of a delay that began before the plan. The longest counts.
func (s *Step) Left(remainders ...time.Duration) *Step {
	s.isOnRecord, s.left = true, slices.Max(append(remainders, s.left))
	return s
}

// Remainder adds a wait for the rest of a delay that began before the plan. It returns nil if none is left.
func (s *Schedule) Remainder(label Label, left time.Duration) *Step {
	if left <= 0 {
		return nil
	}
	return s.Pause(label, 0).Left(left)
}

// shorten gives each wait its final duration, and removes those that are over. The steps are in order.
func shorten(steps []*Step) []*Step {
	isOver := func(s *Step) bool {
		return s.Wait != nil && s.Wait.Until == UntilElapsed && s.Wait.Duration == 0 && len(s.after) == 0
	}
	for _, s := range steps {
		switch s.after = slices.DeleteFunc(s.after, isOver); {
		case !s.isOnRecord:
		case len(s.after) == 0:
			s.Wait.Duration = s.left
		default:
			s.Wait.Duration = max(s.Wait.Duration, s.left)
		}
	}
	return slices.DeleteFunc(steps, isOver)
}
