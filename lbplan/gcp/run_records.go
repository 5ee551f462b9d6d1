package gcp

import (
	"fmt"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/refs"
)

// linger is how long ready records wait for others whose values are on their way.
const linger = 5 * time.Second

// zoneQueue gathers a zone's ready record steps into few changes, sent one at a time.
type zoneQueue struct {
	edits    []*edit
	since    time.Time // when the first of them became ready
	imminent int
	sending  bool
}

func (r *run) zoneOf(n *node) *zoneQueue {
	if r.zones[n.Records.Zone] == nil {
		r.zones[n.Records.Zone] = &zoneQueue{}
	}
	return r.zones[n.Records.Zone]
}

// approach tells the followers of a step that it is a write under way, or done.
func (r *run) approach(n *node) {
	for _, follower := range n.followers {
		if follower.distant--; follower.distant == 0 && follower.Records != nil && len(sourcesOf(follower.Records)) > 0 {
			r.setImminent(follower, true)
		}
	}
}

func (r *run) setImminent(n *node, imminent bool) {
	switch {
	case imminent && !n.imminent:
		r.zoneOf(n).imminent++
	case !imminent && n.imminent:
		r.zoneOf(n).imminent--
	}
	n.imminent = imminent
}

func (r *run) queueRecords(n *node) {
	r.setImminent(n, false)
	change, err := r.fillChange(n.Records)
	if err != nil {
		r.fail(n, err)
		return
	}
	q := r.zoneOf(n)
	if len(q.edits) == 0 {
		q.since = r.now
	}
	q.edits = append(q.edits, &edit{Change: change, node: n})
}

func (r *run) startChange(zone refs.Ref, q *zoneQueue) {
	if q.sending || len(q.edits) == 0 || r.starting.Err() != nil {
		return
	}
	if latest := q.since.Add(linger); q.imminent > 0 && r.now.Before(latest) {
		r.wakeBy(latest)
		return
	}
	changes := make([]dnszone.Change, len(q.edits))
	for i, e := range q.edits {
		changes[i] = e.Change
	}
	size := max(1, dnszone.Batch(changes))
	edits := q.edits[:size:size]
	q.edits, q.sending = q.edits[size:], true
	for _, e := range edits {
		r.begin(e.node)
	}
	c := changer{contexts: r.contexts, client: r.client, zone: zone}
	r.spawn(func() func() {
		c.apply(edits)
		return func() {
			q.sending = false
			r.concludeEdits(c, edits)
		}
	})
}

// concludeEdits ends the steps of a change that was sent, some only once it is no longer pending.
func (r *run) concludeEdits(c changer, edits []*edit) {
	pending := map[string][]*edit{}
	for _, e := range edits {
		if e.accepted != "" {
			pending[e.accepted] = append(pending[e.accepted], e)
		} else {
			r.conclude(e.node, e.err, e.unsure)
		}
	}
	for id, edits := range pending {
		r.spawn(func() func() {
			err := c.await(id)
			if err != nil {
				err = fmt.Errorf("the change was accepted, but was not seen to be done: %w", err)
			}
			return func() {
				for _, e := range edits {
					r.conclude(e.node, err, true)
				}
			}
		})
	}
}
