package gcp

import (
	"context"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// contexts holds the two ways in which a run ends early.
type contexts struct {
	ctx      context.Context // done: drop everything
	starting context.Context // done: send no more writes, but see through those that were accepted
	halt     func()          // ends starting
}

// run is one call of Apply. Only the goroutine of that call touches it: requests are
// made by tasks, each of which hands back a function that records what it found.
// A step that waits is only an entry in a list.
type run struct {
	settings
	contexts
	abort  context.CancelCauseFunc // ends ctx
	client *Client
	plan   *lbplan.Plan

	nodes  []*node
	ready  []*node
	active int // steps that are ready or under way, and that the run will stay for
	tasks  int
	inbox  chan func()

	now  time.Time // when this pass of the loop began
	wake time.Time // when the next one is due, even with no news

	lanes    map[refs.Service]*lane
	shared   map[refs.Ref]shared
	digests  map[refs.Ref]string  // of resources as this run's last write left them
	turns    map[refs.Ref][]*node // the ready writes to a resource; the first has its turn
	issued   []refs.Ref           // the awaited certificates, as they were seen issued
	zones    map[refs.Ref]*zoneQueue
	watchers map[watchKey]*watcher
	timers   []*node // by when they end

	made       map[refs.Ref]body.Object // the resources that placeholders stand on, nil until they exist
	publishing map[refs.Ref][]int       // the owner records that wait for each
}

func newRun(c *Client, plan *lbplan.Plan, s settings) *run {
	r := &run{
		settings: s, client: c, plan: plan, nodes: link(plan), inbox: make(chan func(), maxReads),
		lanes: map[refs.Service]*lane{}, shared: map[refs.Ref]shared{}, digests: map[refs.Ref]string{},
		turns: map[refs.Ref][]*node{}, zones: map[refs.Ref]*zoneQueue{}, watchers: map[watchKey]*watcher{},
	}
	r.findPlaceholders()
	r.resume()
	return r
}

// spawn runs a task, and then on the run's goroutine the function that it returns.
func (r *run) spawn(task func() (record func())) {
	r.tasks++
	go func() { r.inbox <- task() }()
}

func (r *run) loop() {
	if r.starting.Err() != nil {
		return
	}
	for i := range r.plan.Publish {
		r.announce(i)
	}
	for _, n := range r.nodes {
		if n.unmet == 0 {
			r.enqueue(n)
		}
	}
	bell := alarm{sleep: r.sleep, ring: make(chan struct{}, 1)}
	defer bell.stop()
	halted := r.starting.Done()
	for r.advance(); r.tasks > 0 || r.active > 0 && r.starting.Err() == nil; r.advance() {
		bell.set(r.starting, r.wake, r.client.clock.Now())
		select {
		case record := <-r.inbox:
			r.take(record)
		case <-bell.ring:
			bell.stop()
		case <-halted:
			halted = nil
		}
	}
}

// take records all the news that is in, so that steps which become ready together start together.
func (r *run) take(record func()) {
	r.tasks--
	record()
	for range len(r.inbox) {
		r.tasks--
		(<-r.inbox)()
	}
}

// advance starts all that can start now.
func (r *run) advance() {
	r.now, r.wake = r.client.clock.Now(), time.Time{}
	for r.endTimers(); len(r.ready) > 0 && r.starting.Err() == nil; r.endTimers() {
		n := r.ready[0]
		r.ready = r.ready[1:]
		switch {
		case n.Write != nil:
			r.queueWrite(n)
		case n.Records != nil:
			r.queueRecords(n)
		default:
			r.startWait(n)
		}
	}
	if len(r.timers) > 0 {
		r.wakeBy(r.timers[0].until)
	}
	for service, l := range r.lanes {
		r.startWrites(service, l)
	}
	for zone, q := range r.zones {
		r.startChange(zone, q)
	}
	for key, w := range r.watchers {
		r.startLook(key, w)
	}
}

func (r *run) wakeBy(t time.Time) {
	if r.wake.IsZero() || t.Before(r.wake) {
		r.wake = t
	}
}
