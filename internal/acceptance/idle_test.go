package acceptance

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// idleAfter is longer than any step takes that ends by itself, the delays of dawdle included.
const idleAfter = 130 * time.Minute

// A drowsyClock is a simulator on whose clock a run that has long been idle polls once an
// hour. A run that waits in vain for two days would otherwise cost more than all others.
type drowsyClock struct {
	*gcpsim.Server
	lastProgress atomic.Pointer[time.Time] // nil outside applyPatiently
}

func (c *drowsyClock) Sleep(ctx context.Context, d time.Duration) error {
	if last := c.lastProgress.Load(); last != nil && time.Since(*last) > idleAfter {
		d = max(d, time.Hour)
	}
	return c.Server.Sleep(ctx, d)
}

// applyPatiently applies a plan that may wait until its timeout, with every hazard allowed.
func (w *world) applyPatiently(ctx context.Context, plan *lbplan.Plan, options ...gcp.ApplyOption) (*gcp.Result, error) {
	w.clock.lastProgress.Store(new(time.Now()))
	defer w.clock.lastProgress.Store(nil)
	return w.cloud.Apply(ctx, plan, append(options, allowAll, gcp.OnEvent(func(e gcp.Event) {
		if e.Kind == gcp.StepDone {
			w.clock.lastProgress.Store(new(time.Now()))
		}
	}))...)
}
