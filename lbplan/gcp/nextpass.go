package gcp

import (
	"errors"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/internal/runner"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// How soon it is worth looking again at what no clock predicts.
const (
	recheckCloud  = time.Minute
	recheckPerson = 5 * time.Minute
)

// nextPass returns the earliest time at which another run may write something, or find a certificate issued.
// With neither left to do, that is when the last wait is over. It is zero if time alone moves nothing on.
func nextPass(report runner.Report, now time.Time) time.Time {
	f := forecast{now: now, ends: map[lbplan.StepID]time.Time{}, lags: map[lbplan.StepID]time.Duration{}}
	var news, waits []time.Time
	for _, s := range report.Steps {
		f.lags[s.ID] = f.lagOf(s.Step)
		if s.Status == runner.Done || s.Status == runner.Skipped {
			f.ends[s.ID] = now
			continue
		}
		end := f.endOf(s)
		if end.IsZero() {
			continue
		}
		if f.ends[s.ID] = end; s.Wait == nil || s.Wait.Until == lbplan.Issued || end.Equal(now) {
			news = append(news, end)
		} else {
			waits = append(waits, end)
		}
	}
	if len(news) > 0 {
		return slices.MinFunc(news, time.Time.Compare).UTC()
	}
	return slices.MaxFunc(append(waits, time.Time{}), time.Time.Compare).UTC()
}

// A forecast goes through a plan's steps in order, as a later run would find them.
type forecast struct {
	now  time.Time
	ends map[lbplan.StepID]time.Time     // the earliest, for each step that can end with no help
	lags map[lbplan.StepID]time.Duration // how much later than this run a later plan may take each step to have ended
}

// endOf returns the earliest end of a step that is not done, or zero.
func (f forecast) endOf(s runner.StepState) time.Time {
	switch {
	case errors.Is(s.Err, ErrStale):
		return f.now
	case s.Status == runner.NotStarted:
		start := f.startOf(s.Step)
		if start.After(f.now) && s.Wait != nil && s.Wait.Until == lbplan.Elapsed {
			return start.Add(s.Wait.Duration)
		}
		return start
	case s.Needs != "":
		return f.now.Add(recheckPerson)
	case !s.Until.IsZero():
		return s.Until.Add(f.lags[s.ID])
	case s.Status == runner.Started, s.Status == runner.Waiting, s.Status == runner.Failed && cloudapi.IsTransient(s.Err):
		return f.now.Add(recheckCloud)
	}
	return time.Time{}
}

// startOf returns the earliest time by which the steps that s follows have ended, or zero.
func (f forecast) startOf(s *lbplan.Step) time.Time {
	ends := f.endsOf(s.After)
	if len(ends) < len(s.After) {
		return time.Time{}
	}
	if s.Wait != nil && s.Wait.Count > 0 {
		among := f.endsOf(s.Wait.Among)
		if len(among) < s.Wait.Count {
			return time.Time{}
		}
		slices.SortFunc(among, time.Time.Compare)
		ends = append(ends, among[s.Wait.Count-1])
	}
	return slices.MaxFunc(append(ends, f.now), time.Time.Compare)
}

func (f forecast) endsOf(steps []lbplan.StepID) (ends []time.Time) {
	for _, id := range steps {
		if end, canEnd := f.ends[id]; canEnd {
			ends = append(ends, end)
		}
	}
	return ends
}

func (f forecast) lagOf(s *lbplan.Step) time.Duration {
	switch {
	case s.Write != nil:
		return world.WriteLag(s.Write.Resource.Kind.Service())
	case s.Wait == nil:
		return world.WriteLag(refs.DNS)
	case s.Wait.Until == lbplan.Issued:
		return world.IssuanceLag
	}
	lag := world.WriteLag(refs.Compute) // any age is rounded
	for _, id := range s.After {
		lag = max(lag, f.lags[id])
	}
	return lag
}
