package lbplan

import (
	"slices"
	"time"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// defaultRate is Certificate Manager's quota of requests a minute, unless it was raised.
const defaultRate = 300

// Duration estimates how long the plan waits: the longest chain of waits in its graph, with the
// time for which Certificate Manager's default quota holds requests back. Writes add some seconds each.
func (p *Plan) Duration() time.Duration { return p.Remaining(nil) }

// Remaining is like [Plan.Duration] for a plan under way.
// It takes the time left of each step that has started or is over.
func (p *Plan) Remaining(left map[StepID]time.Duration) (longest time.Duration) {
	// Writes compete for the quota if the same length of waiting comes before them.
	waited := make(map[StepID]time.Duration, len(p.steps()))
	requests := map[time.Duration]int{}
	ends := make(map[StepID]time.Duration, len(p.steps()))
	for i := range p.steps() {
		step := &p.Steps[i]
		takes, started := left[step.ID]
		if !started && step.Wait != nil {
			takes = step.Wait.Duration
		}
		due, start := step.startGiven(waited), step.startGiven(ends)
		if n := step.pacedRequests(); n > 0 && !started {
			requests[due] += n
			start = max(start, due+time.Duration((requests[due]-1)/defaultRate)*time.Minute)
		}
		waited[step.ID], ends[step.ID] = due+max(takes, 0), start+max(takes, 0)
		longest = max(longest, ends[step.ID])
	}
	return longest
}

// startGiven returns when a step can start, given when the earlier ones end.
func (s *Step) startGiven(ends map[StepID]time.Duration) (start time.Duration) {
	for _, id := range s.After {
		start = max(start, ends[id])
	}
	if among := lists.Map(s.among(), func(id StepID) time.Duration { return ends[id] }); len(among) > 0 && s.isWellFormed() {
		slices.Sort(among)
		start = max(start, among[s.Wait.Count-1])
	}
	return start
}

// pacedRequests returns how much of Certificate Manager's quota a step uses.
func (s *Step) pacedRequests() int {
	switch {
	case s.Write == nil || s.Write.Resource.Kind.Service() != refs.CertificateManager:
		return 0
	case s.Write.Method == Insert:
		return 1
	}
	return 2 // it reads the resource first
}
