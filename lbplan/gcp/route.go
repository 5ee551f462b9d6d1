package gcp

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/course"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/runner"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// EmergencySkips returns the waits of a plan that [Emergency] moves traffic ahead of.
func EmergencySkips(plan *lbplan.Plan) []lbplan.Step {
	if plan == nil {
		return nil
	}
	bypassed := course.Hurry(plan.Steps).Bypassed
	return lists.Filter(plan.Steps, func(s lbplan.Step) bool { return bypassed[s.ID] })
}

// route is the way that one run takes through a plan. The zero route does all of it, as planned.
type route struct {
	course.Hurried
	goal course.Set // nil unless the run ends at a stage
}

func (s *settings) check() error {
	if s.until != "" && s.until != Switched && s.until != Spread {
		return fmt.Errorf("there is no stage %q: a run can end once %s or %s", s.until, Switched, Spread)
	}
	return nil
}

func (c *Client) routeOf(ctx context.Context, plan *lbplan.Plan, s *settings) (r route) {
	if r.Steps = plan.Steps; s.emergency {
		r.Hurried = course.Hurry(plan.Steps)
	}
	switch s.until {
	case Switched:
		r.goal = course.Switch(r.Steps, r.Bypassed)
	case Spread:
		r.Steps, r.goal = course.Spread(r.Steps, r.Bypassed, c.agesOfParts(ctx, plan))
	}
	return r
}

// agesOfParts returns how long ago the recently written parts of a plan's load balancer were written.
// Where Google's record cannot be read, that may have been just now.
func (c *Client) agesOfParts(ctx context.Context, plan *lbplan.Plan) map[refs.Ref]time.Duration {
	history, ages := c.api.History(ctx, plan.Reads), map[refs.Ref]time.Duration{}
	writes := schedule.WritesConcerning((*schedule.Share)(plan.Share).OwnersOr(plan.Name), history.Writes, history.Writers)
	for r := range plan.Relies {
		_, isRecorded := history.Since[refs.Ref{Project: r.Project, Region: r.Region, Zone: r.Zone, Kind: refs.Operations}]
		if at, isListed := writes[r]; isListed {
			ages[r] = history.ReadAt.Sub(at).Truncate(time.Second)
		} else if !isRecorded && r.Project == plan.Project && r.Kind == refs.URLMaps {
			ages[r] = 0
		}
	}
	return ages
}

func (r route) isReached(report runner.Report) bool {
	isLeft := func(s runner.StepState) bool {
		return r.goal[s.ID] && s.Status != runner.Done && s.Status != runner.Skipped
	}
	return r.goal != nil && !slices.ContainsFunc(report.Steps, isLeft)
}

// skipped returns the bypassed waits that the run has come to.
func (r route) skipped(report runner.Report) (ids []lbplan.StepID) {
	for _, s := range report.Steps {
		if r.Bypassed[s.ID] && s.Status != runner.NotStarted {
			ids = append(ids, s.ID)
		}
	}
	return ids
}
