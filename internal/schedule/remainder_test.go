package schedule_test

import (
	"slices"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

func TestAWaitGetsWhatIsLeftOfIt(t *testing.T) {
	aged := func(d time.Duration) world.Age { return world.Age{Known: true, Recent: true, AtLeast: d} }
	for name, c := range map[string]struct {
		ages       []world.Age
		afterWrite bool
		want       time.Duration // 0 if it is left out
	}{
		"unknown":            {ages: []world.Age{{}}, want: time.Minute},
		"under way":          {ages: []world.Age{aged(20 * time.Second)}, want: 40 * time.Second},
		"over":               {ages: []world.Age{aged(time.Hour)}},
		"the latest counts":  {ages: []world.Age{aged(10 * time.Second), aged(time.Hour)}, want: 50 * time.Second},
		"one unknown":        {ages: []world.Age{{}, aged(time.Hour)}, want: time.Minute},
		"a step of the plan": {ages: []world.Age{aged(time.Hour)}, afterWrite: true, want: time.Minute},
		"no event named":     {want: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s := schedule.New("acme")
			wait := pause(s, "wait")
			for _, age := range c.ages {
				wait.Since(age)
			}
			if c.afterWrite {
				wait.Follow(s.AddWrite(schedule.Label{ID: "write"}, &schedule.Write{}))
			}
			last := s.AddWrite(schedule.Label{ID: "last"}, &schedule.Write{}).Follow(wait)
			steps, err := s.Sorted()
			isKept := c.want > 0
			if err != nil || wait.Wait.Duration != c.want || slices.Contains(steps, wait) != isKept || (last.After() != nil) != isKept {
				t.Errorf("the wait takes %s in %v, %v; want %s", wait.Wait.Duration, steps, err, c.want)
			}
		})
	}
}

func TestAWaitThatIsOverStartsNoOther(t *testing.T) {
	s := schedule.New("acme")
	second := pause(s, "second", pause(s, "first").Left(0)).Left(time.Second)
	wantSorted(t, s, "second")
	if second.Wait.Duration != time.Second {
		t.Errorf("it takes %s", second.Wait.Duration)
	}
}
