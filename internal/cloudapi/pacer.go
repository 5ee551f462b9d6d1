package cloudapi

import (
	"context"
	"sync"
	"time"

	"github.com/safelb/safelb/refs"
)

// quotaWindow is a minute, and a little for clocks that differ.
const quotaWindow = time.Minute + 100*time.Millisecond

// pacer keeps requests under a quota a minute. A request counts from when it is let
// through until a minute after its answer, so no delay on the way can bunch requests up
// at the server. A token bucket could promise that only by giving up bursts, which are
// what makes a small change quick. A nil pacer lets everything through.
type pacer struct {
	clock         Clock
	reads, writes line
	// Until warm, room is left for what an earlier process has just read.
	warm    time.Time
	earlier int

	mu       sync.Mutex
	inFlight int
	expiries []time.Time // rising
}

// line is a queue of requests that may go while fewer than limit are counted.
type line struct {
	head  chan struct{}
	limit int
}

func newPacer(clock Clock, perMinute int) *pacer {
	if perMinute <= 0 {
		return nil
	}
	limit := max(2, perMinute-perMinute/50) // the rest is for the next process
	return &pacer{
		clock: clock,
		// Writes leave room for the reads that they need in order to finish.
		reads:   line{make(chan struct{}, 1), limit},
		writes:  line{make(chan struct{}, 1), limit - max(1, perMinute/40)},
		warm:    clock.Now().Add(quotaWindow),
		earlier: perMinute / 20,
	}
}

// admit waits for a request's turn. Call done once its answer is in; more calls do nothing.
func (p *pacer) admit(ctx context.Context, write bool) (done func(), err error) {
	if p == nil {
		return func() {}, ctx.Err()
	}
	l := p.reads
	if write {
		l = p.writes
	}
	if err := acquire(ctx, l.head); err != nil {
		return nil, err
	}
	defer func() { <-l.head }()
	for wait := p.take(l.limit); wait > 0; wait = p.take(l.limit) {
		if err := p.clock.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
	return sync.OnceFunc(p.answered), nil
}

// take counts one request and returns 0, or says when to try again.
func (p *pacer) take(limit int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.clock.Now()
	switch {
	case p.counted(now) < limit:
		p.inFlight++
		return 0
	case len(p.expiries) == 0:
		return time.Second
	case now.Before(p.warm):
		return p.warm.Sub(now)
	default:
		return p.expiries[0].Sub(now)
	}
}

func (p *pacer) counted(now time.Time) int {
	for len(p.expiries) > 0 && !p.expiries[0].After(now) {
		p.expiries = p.expiries[1:]
	}
	if now.Before(p.warm) {
		return p.inFlight + len(p.expiries) + p.earlier
	}
	return p.inFlight + len(p.expiries)
}

func (p *pacer) answered() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight--
	p.expiries = append(p.expiries, p.clock.Now().Add(quotaWindow))
}

// isBusy reports whether so much of the quota is in use that polls should hold back.
func (p *pacer) isBusy() bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counted(p.clock.Now()) > p.writes.limit*2/3
}

// acquire takes a place in a semaphore.
func acquire(ctx context.Context, semaphore chan<- struct{}) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// busyGap spaces Certificate Manager's polls while writes need its quota.
const busyGap = 10 * time.Second

// PollGap is the least time that polls of an API should now leave between them, to spare its quota.
func (c *Client) PollGap(service refs.Service) time.Duration {
	if c.pacerOf(service).isBusy() {
		return busyGap
	}
	return 0
}
