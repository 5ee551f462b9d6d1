package runner

import (
	"context"
	"sync"
	"time"
)

// alarm is the one timer of a run.
type alarm struct {
	sleep   func(context.Context, time.Duration) bool
	ring    chan struct{}
	at      time.Time // zero unless it is set
	cancel  func()
	sleeper sync.WaitGroup
}

// set makes the alarm ring at that time or earlier.
func (a *alarm) set(ctx context.Context, at, now time.Time) {
	if at.IsZero() || !a.at.IsZero() && !at.Before(a.at) {
		return
	}
	a.stop()
	ctx, a.cancel = context.WithCancel(ctx)
	a.at = at
	a.sleeper.Go(func() {
		if a.sleep(ctx, at.Sub(now)) {
			a.ring <- struct{}{}
		}
	})
}

func (a *alarm) stop() {
	if a.at.IsZero() {
		return
	}
	a.cancel()
	a.sleeper.Wait()
	a.at = time.Time{}
	if len(a.ring) > 0 {
		<-a.ring
	}
}
