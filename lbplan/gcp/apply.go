package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/internal/runner"
	"github.com/safelb/safelb/lbplan"
)

// Apply runs a plan: each step once those that it follows are done, and all that can side by side.
//
// Nothing is written if the plan was altered, has hazards that were not allowed
// ([*HazardError]), lacks a secret, is [ErrUnsafe], or no longer matches what is live ([ErrStale]).
// Later, ErrStale stops the run, and any other failure only the steps that follow it.
// The error then holds a [*Failure] for the steps that failed.
//
// A forwarding rule whose deletion is [lbplan.Unproven] and not allowed stays, with all that
// follows it, while the rest is done: see [lbplan.Plan.Clearance]. It is listed as [Waiting].
//
// The result is never nil. With no error it is [Result.Complete], has [Result.Reached] the stage
// that was asked for, or says what is still awaited.
// When ctx is done no new step starts, and Apply returns its error at once.
func (c *Client) Apply(ctx context.Context, plan *lbplan.Plan, opts ...ApplyOption) (*Result, error) {
	if c.isZero() {
		return &Result{}, errNoClient
	}
	if plan == nil {
		return &Result{}, errors.New("there is no plan to apply")
	}
	var s settings
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	clearance := plan.Clearance(s.allows)
	if err := cmp.Or(s.check(), accept(plan, clearance)); err != nil {
		return resultOf(plan, c.newRun(plan, &s, route{}, clearance).Report()), err
	}
	route := c.routeOf(ctx, plan, &s)
	run := c.newRun(plan, &s, route, clearance)
	err := run.Execute(ctx)
	report := run.Report()
	result := resultOf(plan, report)
	if err == nil || errors.Is(err, ErrStale) {
		result.NextPass = nextPass(report, c.clock.Now())
	}
	if result.Skipped = route.skipped(report); err == nil && route.isReached(report) {
		result.Reached = s.until
	}
	var interrupted error
	if !result.Complete() && ctx.Err() != nil {
		interrupted = fmt.Errorf("the run was interrupted: %w", ctx.Err())
	}
	return result, errors.Join(err, summarize(result.Failed), interrupted)
}

func (c *Client) newRun(plan *lbplan.Plan, s *settings, route route, clearance lbplan.Clearance) *runner.Run {
	send := func(event Event) {
		event.At = c.clock.Now()
		for _, listener := range s.listeners {
			listener(event)
		}
	}
	preflight := c.preflight
	if s.skipTimers && plan.OnlyWaits() {
		// It only looks, so reading everything again would protect nothing.
		preflight = func(context.Context, *lbplan.Plan) error { return nil }
	}
	return runner.New(plan, cloud{c.api, c.api.NewSession(), preflight, s.allows, ownersAddresses(plan)}, runner.Options{
		Clock: c.clock, MaxWrites: cloudapi.MaxOperations(), Timeout: cmp.Or(s.timeout, s.passLimit), StartFor: s.startFor,
		Instant: c.instant, CheckOnce: s.checkOnce, SkipTimers: s.skipTimers,
		Steps: route.Steps, Dropped: route.Dropped, Goal: route.goal, Held: reasonsToHold(clearance), Veto: s.veto,
		OnStep:   func(state runner.StepState) { send(eventOf(state)) },
		OnRecord: func(record lbplan.OwnerRecord) { send(Event{Kind: RecordKnown, Record: &record}) },
		OnBlocked: func(tasks []string) {
			send(Event{Kind: Blocked, Message: "only a person can end this wait: " + cloudapi.ListSome(tasks, "; ")})
		},
	})
}

// accept makes the checks that need no request.
func accept(plan *lbplan.Plan, clearance lbplan.Clearance) error {
	if err := plan.Check(); err != nil {
		return err
	}
	if len(clearance.Refused) > 0 {
		return &HazardError{Hazards: clearance.Refused}
	}
	for i := range plan.Steps {
		if w := plan.Steps[i].Write; w != nil {
			if _, err := plan.Request(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// failures is the error of a run in which steps failed. It is a struct, because == panics on errors that are slices.
type failures struct{ all []error }

func summarize(failed []Failure) error {
	if len(failed) == 0 {
		return nil
	}
	all := make([]error, len(failed))
	for i := range failed {
		all[i] = &failed[i]
	}
	// What stopped the run comes first.
	if i := slices.IndexFunc(all, func(err error) bool { return errors.Is(err, ErrStale) }); i > 0 {
		all[0], all[i] = all[i], all[0]
	}
	return &failures{all}
}

func (f *failures) Error() string {
	lines := make([]string, len(f.all))
	for i, err := range f.all {
		lines[i] = err.Error()
	}
	return cloudapi.ListSome(lines, "\n")
}

func (f *failures) Unwrap() []error { return f.all }
