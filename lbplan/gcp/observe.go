package gcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/safelb/safelb/lbplan"
)

// Plan observes the spec's load balancer and plans its change. It gives what [Client.Observe] and
// then [lbplan.New] do, and is quicker, since observing has already made most of the plan.
func (c *Client) Plan(ctx context.Context, spec *lbplan.Spec) (*lbplan.Plan, error) {
	var finish func() (*lbplan.Plan, error)
	_, err := c.observe(ctx, spec, func(spec *lbplan.Spec, soFar *lbplan.State) (needed []lbplan.Read) {
		needed, finish = lbplan.Try(spec, soFar)
		return needed
	})
	if err != nil {
		return nil, err
	}
	return finish()
}

// Observe reads what planning the spec needs, with a few list calls side by side.
// It writes nothing. A zone or a region that is down is named in [lbplan.State.Unreachable];
// any other gap in a list is an error. If Certificate Manager has lately refused one of this
// client's creations for a quota, [lbplan.State.Quotas] has the limit which that showed.
func (c *Client) Observe(ctx context.Context, spec *lbplan.Spec) (*lbplan.State, error) {
	return c.observe(ctx, spec, lbplan.Reads)
}

// ObserveToDestroy is like [Client.Observe], for [lbplan.Destroy].
func (c *Client) ObserveToDestroy(ctx context.Context, spec *lbplan.Spec) (*lbplan.State, error) {
	return c.observe(ctx, spec, lbplan.ReadsToDestroy)
}

func (c *Client) observe(ctx context.Context, spec *lbplan.Spec, reads func(*lbplan.Spec, *lbplan.State) []lbplan.Read) (*lbplan.State, error) {
	if c.isZero() {
		return nil, errNoClient
	}
	if spec == nil || spec.Project == "" {
		return nil, errors.New("observing needs a spec with a project")
	}
	live, err := c.api.Observe(ctx, func(soFar *lbplan.State) []lbplan.Read {
		c.api.StateLimits(spec.Project, soFar)
		return reads(spec, soFar)
	})
	if err != nil {
		return nil, err
	}
	c.latest.Store(&observation{project: spec.Project, name: spec.Name, live: live})
	return live, nil
}

// observation is the state that Observe returned for a spec.
type observation struct {
	project, name string
	live          *lbplan.State
}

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
