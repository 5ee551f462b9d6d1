package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// Clock tells the time and lets it pass.
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

// Options says how a plan is run. Clock and MaxWrites are required.
type Options struct {
	Clock     Clock
	MaxWrites map[refs.Service]int // under way at a time, for each API
	Timeout   time.Duration        // of the whole run; zero for none
	StartFor  time.Duration        // after which no step starts; zero for no limit

	Instant    bool // timed waits take no time
	CheckOnce  bool // conditions are not polled again
	SkipTimers bool // timed waits are not sat out

	// Held are steps that must not start, each with the reason. What follows them does not start either.
	Held map[lbplan.StepID]string

	// Veto, unless nil, is asked about each step as it becomes ready. An error fails the step.
	Veto func(*lbplan.Step) error

	// Steps, unless nil, are run in place of the plan's. They have the same writes, in another graph.
	Steps []lbplan.Step
	// Dropped are waits that end as soon as they start.
	Dropped map[lbplan.StepID]bool
	// Goal, unless nil, are the only steps that the run stays for. It holds all that they follow.
	Goal map[lbplan.StepID]bool

	// OnStep gets each change in a step's state, and OnRecord each owner record once its
	// value is known. OnBlocked gets what people must do, once the run waits for nothing else.
	// They are called on the goroutine of Execute, and may be nil.
	OnStep    func(StepState)
	OnRecord  func(lbplan.OwnerRecord)
	OnBlocked func(tasks []string)
}

// Run is one run of a plan. Only the goroutine that calls Execute touches it: calls to the
// Cloud are made by tasks, each of which hands back a function that records what it found.
// A step that waits is only an entry in a list.
type Run struct {
	options Options
	cloud   Cloud
	plan    *lbplan.Plan
	ctx     Contexts
	abort   context.CancelCauseFunc // ends ctx.Running

	nodes  []*node
	ready  []*node
	active int // steps that are ready or under way, and that the run will stay for
	tasks  int
	inbox  chan func()

	activeInGoal int
	began        time.Time // when the first steps started
	goalEnded    time.Time // when the last step of the goal stopped being active

	ownerRecords map[string][]lbplan.OwnerRecord // by domain
	blocked      map[*node]bool                  // the active waits that need a person
	isBlocked    bool                            // they are all that is active

	now  time.Time // when this pass of the loop began
	wake time.Time // when the next one is due, even with no news

	apiQueues      map[refs.Service]*apiQueue
	digests        map[refs.Ref]string  // of resources as this run's last write left them
	resourceQueues map[refs.Ref][]*node // the ready writes to a resource; only the first may run
	issued         []refs.Ref           // the awaited certificates, as they were seen issued
	zones          map[refs.Ref]*zoneQueue
	watchers       map[watchKey]*watcher
	timers         []*node // by when they end

	sources    map[refs.Ref]body.Object // the resources that placeholders stand on, nil until they exist
	publishing map[refs.Ref][]int       // the owner records that wait for each
}

// inboxSize is how many tasks can end between two passes of the loop without waiting for it.
const inboxSize = 256

// New returns a run that has not started. The plan must have passed its Check before Execute is called.
func New(plan *lbplan.Plan, cloud Cloud, options Options) *Run {
	if options.Steps == nil {
		options.Steps = plan.Steps
	}
	r := &Run{
		options: options, cloud: cloud, plan: plan, nodes: link(options.Steps), inbox: make(chan func(), inboxSize),
		apiQueues: map[refs.Service]*apiQueue{}, digests: map[refs.Ref]string{}, resourceQueues: map[refs.Ref][]*node{},
		zones: map[refs.Ref]*zoneQueue{}, watchers: map[watchKey]*watcher{},
		ownerRecords: byDomain(plan.Publish), blocked: map[*node]bool{},
	}
	r.findPlaceholders()
	return r
}

// Execute runs the plan until nothing more can be done, its time is up, or ctx is done.
// No goroutine outlives it. The failures of steps are in the [Report], and not in its error.
func (r *Run) Execute(ctx context.Context) error {
	var timekeeper sync.WaitGroup
	defer timekeeper.Wait()
	r.ctx.Running, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	r.ctx.Starting, r.ctx.Halt = context.WithCancel(r.ctx.Running)
	defer r.ctx.Halt()
	if r.options.Timeout != 0 {
		timekeeper.Go(func() {
			if r.sleep(r.ctx.Running, r.options.Timeout) {
				r.abort(nil)
			}
		})
	}

	if err := r.cloud.Preflight(r.ctx.Running, r.plan); err != nil && r.ctx.Running.Err() == nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	r.loop()
	if err := context.Cause(r.ctx.Running); errors.Is(err, errClock) {
		return err
	}
	return nil
}

var errClock = errors.New("the clock failed")

// sleep reports whether d has passed. A clock that fails, as a simulator's can, ends the run.
func (r *Run) sleep(ctx context.Context, d time.Duration) bool {
	err := r.options.Clock.Sleep(ctx, max(0, d))
	if err != nil && ctx.Err() == nil {
		r.abort(fmt.Errorf("%w: %w", errClock, err))
	}
	return err == nil
}

func (r *Run) isHalted() bool { return r.ctx.Starting.Err() != nil }

// isCutShort reports whether an error only says that the run is ending.
func (r *Run) isCutShort(err error) bool { return r.isHalted() && errors.Is(err, r.ctx.Starting.Err()) }

// hasWork reports whether a task is out, or a step can still move on.
func (r *Run) hasWork() bool { return r.tasks > 0 || r.active > 0 && !r.isHalted() }

// spawn runs a task, and then on the run's goroutine the function that it returns.
func (r *Run) spawn(task func() (record func())) {
	r.tasks++
	go func() { r.inbox <- task() }()
}

func (r *Run) loop() {
	if r.isHalted() {
		return
	}
	for i := range r.plan.Publish {
		r.announce(i)
	}
	for _, n := range r.nodes {
		if why, isHeld := r.options.Held[n.ID]; isHeld {
			n.unmet++ // and nothing will meet that
			r.setState(n, StepState{Status: Held, Remark: why})
		}
		if n.unmet == 0 {
			r.enqueue(n)
		}
	}
	timer := alarm{sleep: r.sleep, ring: make(chan struct{}, 1)}
	defer timer.stop()
	halted := r.ctx.Starting.Done()
	for r.advance(); r.hasWork(); r.advance() {
		timer.set(r.ctx.Starting, r.wake, r.options.Clock.Now())
		select {
		case record := <-r.inbox:
			r.take(record)
		case <-timer.ring:
			timer.stop()
		case <-halted:
			halted = nil
		}
	}
}

// take records all the news that is in, so that steps which become ready together start together.
func (r *Run) take(record func()) {
	r.tasks--
	record()
	for range len(r.inbox) {
		r.tasks--
		(<-r.inbox)()
	}
}

// advance starts all that can start now.
func (r *Run) advance() {
	r.now, r.wake = r.options.Clock.Now(), time.Time{}
	for r.endTimers(); len(r.ready) > 0 && !r.isHalted(); r.endTimers() {
		n := r.ready[0]
		r.ready = r.ready[1:]
		r.start(n)
	}
	r.windDown()
	r.limitStarts()
	r.announceBlock()
	if len(r.timers) > 0 {
		r.wakeBy(r.timers[0].Until)
	}
	for service, q := range r.apiQueues {
		r.startWrites(service, q)
	}
	for zone, q := range r.zones {
		r.startChange(zone, q)
	}
	for key, w := range r.watchers {
		r.startPoll(key, w)
	}
}

// start hands a ready step to whatever runs its kind, unless the caller vetoes it.
func (r *Run) start(n *node) {
	var veto error
	if r.options.Veto != nil {
		veto = r.options.Veto(n.Step)
	}
	switch {
	case veto != nil:
		r.setNearlyReady(n, false)
		r.fail(n, veto)
	case n.Write != nil:
		r.queueWrite(n)
	case n.Records != nil:
		r.queueRecords(n)
	default:
		r.startWait(n)
	}
}

func (r *Run) wakeBy(t time.Time) {
	if r.wake.IsZero() || t.Before(r.wake) {
		r.wake = t
	}
}
