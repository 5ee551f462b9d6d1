package gcp

import (
	"context"
	"errors"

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
