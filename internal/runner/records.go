package runner

import (
	"fmt"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/refs"
)

// batchDelay is how long ready records wait for others whose values are on their way.
const batchDelay = 5 * time.Second

// zoneQueue gathers a zone's ready record steps into few changes, sent one at a time.
type zoneQueue struct {
	steps       []*node
	changes     []dnszone.Change // of those steps, with their placeholders filled
	since       time.Time        // when the first of them became ready
	nearlyReady int              // record steps that are about to be ready
	sending     bool
}

func (r *Run) zoneOf(n *node) *zoneQueue {
	if r.zones[n.Records.Zone] == nil {
		r.zones[n.Records.Zone] = &zoneQueue{}
	}
	return r.zones[n.Records.Zone]
}

// noteNearlyDone tells the followers of a step that it is a write under way, or done.
func (r *Run) noteNearlyDone(n *node) {
	for _, follower := range n.followers {
		follower.notUnderWay--
		if awaitsOnlyValues := follower.notUnderWay == 0 && follower.Records != nil; awaitsOnlyValues && len(sourcesOf(follower.Records)) > 0 {
			r.setNearlyReady(follower, true)
		}
	}
}

func (r *Run) setNearlyReady(n *node, nearlyReady bool) {
	switch {
	case nearlyReady && !n.nearlyReady:
		r.zoneOf(n).nearlyReady++
	case !nearlyReady && n.nearlyReady:
		r.zoneOf(n).nearlyReady--
	}
	n.nearlyReady = nearlyReady
}

func (r *Run) queueRecords(n *node) {
	r.setNearlyReady(n, false)
	change, err := r.fillChange(n.Records)
	if err != nil {
		r.fail(n, err)
		return
	}
	q := r.zoneOf(n)
	if len(q.steps) == 0 {
		q.since = r.now
	}
	q.steps, q.changes = append(q.steps, n), append(q.changes, change)
}

func (r *Run) startChange(zone refs.Ref, q *zoneQueue) {
	if q.sending || len(q.steps) == 0 || r.isHalted() {
		return
	}
	if latest := q.since.Add(batchDelay); q.nearlyReady > 0 && r.now.Before(latest) {
		r.wakeBy(latest)
		return
	}
	size := max(1, dnszone.Batch(q.changes))
	steps, changes := q.steps[:size], q.changes[:size:size]
	q.steps, q.changes, q.sending = q.steps[size:], q.changes[size:], true
	for _, n := range steps {
		r.begin(n)
	}
	r.spawn(func() func() {
		outcomes := r.cloud.ChangeRecords(r.ctx, zone, changes)
		return func() {
			q.sending = false
			r.concludeChange(zone, steps, outcomes)
		}
	})
}

// concludeChange ends the steps of a change that was sent, some only once it is no longer pending.
func (r *Run) concludeChange(zone refs.Ref, steps []*node, outcomes []RecordOutcome) {
	pending := map[string][]*node{}
	for i, outcome := range outcomes {
		if outcome.Pending != "" {
			pending[outcome.Pending] = append(pending[outcome.Pending], steps[i])
		} else {
			r.conclude(steps[i], outcome.Err, outcome.Unsure)
		}
	}
	for id, steps := range pending {
		r.spawn(func() func() {
			err := r.cloud.AwaitChange(r.ctx.Running, zone, id)
			if err != nil {
				err = fmt.Errorf("the change was accepted, but was not seen to be done: %w", err)
			}
			return func() {
				for _, n := range steps {
					r.conclude(n, err, true)
				}
			}
		})
	}
}
