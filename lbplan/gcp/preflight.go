package gcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/safelb/safelb/lbplan"
)

// recent is how long an observation stands for what a plan relies on but does not change.
const recent = 10 * time.Second

// preflight checks that all that the plan changes or builds on is as it expects, and that its steps
// keep the promise from where things stand now.
func (c *Client) preflight(ctx context.Context, plan *lbplan.Plan) error {
	if plan.Empty() {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.api.CheckUnchanged(ctx, plan) })
	var violation error
	group.Go(func() error {
		live, err := c.stateFor(ctx, plan)
		if err == nil {
			violation = lbplan.Verify(plan, live)
		}
		return err
	})
	// A changed resource explains more than the violation that it leads to.
	if err := group.Wait(); err != nil {
		return err
	}
	// The planner's own plans passed Verify against what was observed, so only a change can make them fail.
	switch wasNeverVerified := plan.Edited || plan.ObservedAt.IsZero(); {
	case violation != nil && wasNeverVerified:
		return fmt.Errorf("%w: %w; plan again", ErrUnsafe, violation)
	case errors.Is(violation, lbplan.ErrUndecided):
		return fmt.Errorf("%w, or the plan cannot be shown to be safe: %w; plan again, and if that is refused too, make the change in smaller parts", ErrStale, violation)
	case violation != nil:
		return fmt.Errorf("%w: as things stand now, %w; plan again, and review what has changed", ErrStale, violation)
	}
	return nil
}

// stateFor returns a state to verify the plan against: the one that it was made from,
// if this client has only just observed that, and else a new one.
func (c *Client) stateFor(ctx context.Context, plan *lbplan.Plan) (*lbplan.State, error) {
	seen := c.latest.Load()
	isPlansOwn := seen != nil && seen.project == plan.Project && seen.name == plan.Name && seen.live.ObservedAt.Equal(plan.ObservedAt)
	isRecent := c.clock.Now().Sub(plan.ObservedAt) < recent
	// An observation serves one run only, since that run changes what it shows.
	if isPlansOwn && c.latest.CompareAndSwap(seen, nil) && isRecent {
		// Observe read the record beside the lists, so it may lack a write that they show.
		live := *seen.live
		live.History = c.api.History(ctx, plan.Reads)
		return &live, ctx.Err()
	}
	return c.api.Observe(ctx, func(*lbplan.State) []lbplan.Read { return plan.Reads })
}
