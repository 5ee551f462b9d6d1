package runner

import (
	"slices"
	"sort"
	"time"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

func (r *Run) startWait(n *node) {
	if r.options.Dropped[n.ID] {
		r.leave(n)
		r.setState(n, StepState{Status: Skipped})
		r.free(n)
		return
	}
	r.begin(n)
	if n.Wait.Until == lbplan.Enough {
		r.finish(n, "")
		return
	}
	n.since = r.now.UTC().Round(0)
	if n.Wait.Until != lbplan.Elapsed {
		r.watch(n)
		return
	}
	end := r.endOf(n)
	if !end.After(r.now) {
		r.finish(n, "")
		return
	}
	r.hold(n, human.Duration(n.Wait.Duration)+", until "+end.Format(time.RFC3339), end)
	if r.options.SkipTimers {
		r.leave(n)
		return
	}
	place := sort.Search(len(r.timers), func(i int) bool { return r.timers[i].Until.After(end) })
	r.timers = slices.Insert(r.timers, place, n)
}

// endOf returns when a wait's duration has passed.
func (r *Run) endOf(n *node) time.Time {
	if r.options.Instant {
		return time.Time{}
	}
	return n.since.Add(n.Wait.Duration)
}

func (r *Run) endTimers() {
	for len(r.timers) > 0 && !r.timers[0].Until.After(r.now) {
		n := r.timers[0]
		r.timers = r.timers[1:]
		r.finish(n, "")
	}
}

// watchKey is what one poll can answer for: a condition, and a collection or a backend service.
type watchKey struct {
	until lbplan.Condition
	where refs.Ref
}

// watcher polls for all the waits that share a key.
type watcher struct {
	waits   []*node // less those in the poll under way
	polling bool
	newest  time.Time // when a wait last joined
	polled  time.Time // when the last poll ended
	due     time.Time
}

func (r *Run) watch(n *node) {
	key := watchKey{n.Wait.Until, n.Wait.Resource}
	if key.until != lbplan.Healthy {
		key.where = key.where.Collection()
	}
	if r.watchers[key] == nil {
		r.watchers[key] = &watcher{}
	}
	w := r.watchers[key]
	w.waits, w.newest, w.due = append(w.waits, n), r.now, r.now
}

func (r *Run) startPoll(key watchKey, w *watcher) {
	if w.polling || len(w.waits) == 0 || r.isHalted() {
		return
	}
	due := w.due
	// Issuance takes long, so its polls give way even to those of operations.
	if earliest := w.polled.Add(4 * r.cloud.PollGap(key.where.Kind.Service())); earliest.After(due) {
		due = earliest
	}
	if r.now.Before(due) {
		r.wakeBy(due)
		return
	}
	waits, asked := w.waits, r.now
	w.waits, w.polling = nil, true
	r.spawn(func() func() {
		verdicts, err := r.cloud.Poll(r.ctx.Starting, key.until, lists.Map(waits, func(n *node) *lbplan.Wait { return n.Wait }))
		return func() {
			w.polling, w.polled = false, r.options.Clock.Now()
			if len(w.waits) == 0 { // else a wait that has just joined is due
				w.due = w.polled.Add(r.cloud.PollInterval(key.until, w.polled.Sub(w.newest)))
			}
			for i, n := range waits {
				v := Verdict{Err: err}
				if err == nil {
					v = verdicts[i]
				}
				r.applyVerdict(w, n, v, asked)
			}
		}
	})
}

// applyVerdict ends a wait, or hands it back to its watcher.
func (r *Run) applyVerdict(w *watcher, n *node, v Verdict, asked time.Time) {
	var end time.Time
	switch {
	case r.isCutShort(v.Err):
		return
	case v.Err != nil && r.cloud.Severity(v.Err) == Transient && !r.options.CheckOnce:
		// A wait of hours outlasts a bad quarter of an hour at Google.
		v.Why = "it could not be checked: " + v.Err.Error()
	case v.Err != nil:
		r.fail(n, v.Err)
		return
	case v.Silent:
		end = r.endOf(n)
		v.Met = !end.After(asked)
	}
	if v.Met {
		r.finish(n, v.Unconfirmed)
		return
	}
	if v.Err == nil {
		r.setTask(n, r.ownersTask(v))
	}
	r.hold(n, v.Why, end)
	if sitsOutTimer := v.Silent && !r.options.SkipTimers; r.options.CheckOnce && !sitsOutTimer {
		r.leave(n)
		return
	}
	w.waits = append(w.waits, n)
	if v.Silent && end.Before(w.due) {
		w.due = end
	}
}
