package gcp

import (
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

func (r *run) startWait(n *node) {
	r.begin(n)
	if n.Wait.Until == lbplan.Enough {
		r.finish(n) // it leaves no progress: other steps may end it in the next run
		return
	}
	if n.progress.Since.IsZero() && !isBarrier(n) {
		n.progress.Since = r.now.UTC().Round(0)
	}
	if n.Wait.Until != lbplan.Elapsed {
		r.watch(n)
		return
	}
	end := r.endOf(n)
	if !end.After(r.now) {
		r.finish(n)
		return
	}
	r.hold(n, "waiting "+human.Duration(n.Wait.Duration)+", until "+end.Format(time.RFC3339), end)
	if r.skipTimers {
		r.leave()
		return
	}
	place := sort.Search(len(r.timers), func(i int) bool { return r.timers[i].until.After(end) })
	r.timers = slices.Insert(r.timers, place, n)
}

// endOf returns when a wait's duration has passed.
func (r *run) endOf(n *node) time.Time {
	if r.client.instant {
		return time.Time{}
	}
	return n.progress.Since.Add(n.Wait.Duration)
}

func (r *run) endTimers() {
	for len(r.timers) > 0 && !r.timers[0].until.After(r.now) {
		n := r.timers[0]
		r.timers = r.timers[1:]
		r.finish(n)
	}
}

// watchKey is what one look can answer for: a condition, and a collection or a backend service.
type watchKey struct {
	until lbplan.Condition
	where refs.Ref
}

// watcher polls for all the waits that share a key.
type watcher struct {
	waits   []*node // less those in the look under way
	looking bool
	newest  time.Time // when a wait last joined
	looked  time.Time // when the last look ended
	due     time.Time
}

func (r *run) watch(n *node) {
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

func (r *run) startLook(key watchKey, w *watcher) {
	if w.looking || len(w.waits) == 0 || r.starting.Err() != nil {
		return
	}
	due := w.due
	// Issuance takes long, so its polls give way even to those of operations.
	if spared := w.looked.Add(4 * r.client.holdBack(key.where.Kind.Service())); spared.After(due) {
		due = spared
	}
	if r.now.Before(due) {
		r.wakeBy(due)
		return
	}
	waits, asked := w.waits, r.now
	w.waits, w.looking = nil, true
	r.spawn(func() func() {
		verdicts, err := r.client.look(r.starting, key.until, waits)
		return func() {
			w.looking, w.looked = false, r.client.clock.Now()
			if len(w.waits) == 0 { // else a newcomer is due
				w.due = w.looked.Add(r.client.interval(conditionCadences[key.until], w.looked.Sub(w.newest)))
			}
			for i, n := range waits {
				v := verdict{err: err}
				if err == nil {
					v = verdicts[i]
				}
				r.judge(w, n, v, asked)
			}
		}
	})
}

// judge ends a wait, or hands it back to its watcher.
func (r *run) judge(w *watcher, n *node, v verdict, asked time.Time) {
	var end time.Time
	switch {
	case v.err != nil && r.starting.Err() != nil && errors.Is(v.err, r.starting.Err()):
		return
	case isTransient(v.err) && !r.checkOnce:
		// A wait of hours outlasts a bad quarter of an hour at Google.
		v.why = "it could not be checked: " + v.err.Error()
	case v.err != nil:
		n.progress.Met = false
		r.fail(n, v.err)
		return
	case v.silent:
		end = r.endOf(n)
		v.met = !end.After(asked)
	}
	if n.progress.Met = v.met; v.met {
		n.doubt = v.doubt
		r.finish(n)
		return
	}
	restartFollowers(n)
	r.hold(n, v.why, end)
	if r.checkOnce && (!v.silent || r.skipTimers) {
		r.leave()
		return
	}
	w.waits = append(w.waits, n)
	if v.silent && end.Before(w.due) {
		w.due = end
	}
}
