package lbplan

import (
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
)

// graphOf returns, for each step, the indexes of its [Step.earlier] steps. If the steps form
// no graph, it returns [ErrAltered] for the first fault, beside the edges that are sound.
func graphOf(steps []Step) (follows [][]int, err error) {
	index := make(map[StepID]int, len(steps))
	follows = make([][]int, len(steps))
	for i := range steps {
		step := &steps[i]
		for _, id := range step.earlier() {
			if earlier, isBefore := index[id]; isBefore {
				follows[i] = append(follows[i], earlier)
			} else if err == nil {
				err = fmt.Errorf("%w: step %q follows %q, which does not come before it", ErrAltered, step.ID, id)
			}
		}
		if _, isRepeated := index[step.ID]; err == nil && (isRepeated || !step.isWellFormed()) {
			err = fmt.Errorf("%w: step %q is repeated, or is not one write or one wait", ErrAltered, step.ID)
		}
		index[step.ID] = i
	}
	return follows, err
}

// earlier returns the steps that s follows, and then those of which it needs only some.
func (s *Step) earlier() []StepID { return append(slices.Clip(s.After), s.among()...) }

// among returns the steps of which a wait needs only some.
func (s *Step) among() []StepID {
	if s.Wait == nil {
		return nil
	}
	return s.Wait.Among
}

func (s *Step) isWellFormed() bool {
	switch w := s.Wait; {
	case lists.Count(s.Write != nil, s.Records != nil, w != nil) != 1:
		return false
	case s.Write != nil && s.Write.Edit != nil:
		return s.Write.Method == Patch && s.Write.Body == nil && schedule.ListField(s.Write.Resource.Kind) != ""
	case w != nil && w.Until == Enough:
		return w.Count > 0 && w.Count <= len(w.Among) && len(lists.Distinct(w.Among)) == len(w.Among)
	}
	return len(s.among()) == 0
}
