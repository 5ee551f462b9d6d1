package cloudapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/safelb/safelb/refs"
)

const (
	// retryLimit bounds the pauses between attempts. It outlasts quotas, which refill each minute.
	retryLimit = 3 * time.Minute
	// dialRetryLimit is shorter, since a host that cannot be reached is most often a wrong one.
	dialRetryLimit = 15 * time.Second
)

// retry calls attempt until it ends in something other than a transient error.
func (c *Client) retry(ctx context.Context, about refs.Ref, attempt func() error) error {
	backoff := gax.Backoff{Initial: time.Second, Max: 30 * time.Second, Multiplier: 2}
	var paused time.Duration
	for attempts := 1; ; attempts++ {
		err := attempt()
		if !IsTransient(err) || is[*gaveUpError](err) {
			return err
		}
		neverReachedAPI := isDialError(err) || isTokenError(err)
		if paused >= retryLimit || neverReachedAPI && paused >= dialRetryLimit {
			return &gaveUpError{err, attempts}
		}
		pause := backoff.Pause()
		paused += pause
		c.log.WarnContext(ctx, "retrying", "resource", about.String(), "attempt", attempts, "pause", pause, "error", err.Error())
		if err := c.clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func isDialError(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// gaveUpError is a transient failure that lasted. An outer loop does not retry it again.
type gaveUpError struct {
	err      error
	attempts int
}

func (e *gaveUpError) Error() string {
	return fmt.Sprintf("%v, still after %d attempts", e.err, e.attempts)
}

func (e *gaveUpError) Unwrap() error { return e.err }

// cadence is how often something is looked at again.
type cadence struct{ least, most time.Duration }

// interval grows with the age of what is awaited, so that its end is noticed
// within a small share of the time that it took.
func (c *Client) interval(every cadence, age time.Duration) time.Duration {
	if c.instant {
		every.least = 10 * time.Millisecond
	}
	return min(max(age/15, every.least), every.most)
}
