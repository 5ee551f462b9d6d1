package runner

import "time"

// cleanUpGrace is how long after its goal a run goes on starting writes that are due.
const cleanUpGrace = 20 * time.Second

// count notes that a step has become active, or is no longer.
func (r *Run) count(n *node, change int) {
	if r.active += change; r.options.Goal[n.ID] {
		r.activeInGoal += change
	}
}

// windDown ends the run once no step of its goal can move on. It stays for no more waits, but
// makes the writes that are due, or else a job that always stops early would never clean up.
func (r *Run) windDown() {
	if r.options.Goal == nil || r.activeInGoal > 0 {
		return
	}
	if r.goalEnded.IsZero() {
		r.goalEnded = r.now
		r.options.CheckOnce, r.options.SkipTimers = true, true
		r.leaveWaits()
	}
	switch end := r.goalEnded.Add(cleanUpGrace); {
	case len(r.options.Goal) == 0: // clean-up is all that the run is for
	case r.now.Before(end):
		r.wakeBy(end)
	default:
		r.ctx.Halt()
	}
}

func (r *Run) leaveWaits() {
	left := r.timers
	r.timers = nil
	for _, w := range r.watchers {
		left, w.waits = append(left, w.waits...), nil
	}
	for _, n := range left {
		r.leave(n)
	}
}

// limitStarts ends the run once its time for starting steps is up. Accepted writes are seen through.
func (r *Run) limitStarts() {
	if r.began.IsZero() {
		r.began = r.now
	}
	switch end := r.began.Add(r.options.StartFor); {
	case r.options.StartFor == 0:
	case r.now.Before(end):
		r.wakeBy(end)
	default:
		r.ctx.Halt()
	}
}
