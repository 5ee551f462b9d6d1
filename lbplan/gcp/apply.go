package gcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/safelb/safelb/lbplan"
)

// Apply runs a plan: each step once those that it follows are done, and all that can side by side.
//
// Nothing is written if the plan was altered, has hazards that were not allowed
// ([*HazardError]), lacks a secret, or no longer matches what is live ([ErrStale]).
// Later, ErrStale stops the run, and any other failure only the steps that follow it.
// The error then holds a [*Failure] for the steps that failed.
//
// The result is never nil. With no error it is either [Result.Complete], or says what is
// still awaited. When ctx is done no new step starts, and Apply returns its error at once.
func (c *Client) Apply(ctx context.Context, plan *lbplan.Plan, opts ...ApplyOption) (*Result, error) {
	if plan == nil {
		return &Result{}, errors.New("there is no plan to apply")
	}
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	r := newRun(c, plan, s)
	if err := r.accept(); err != nil {
		return r.result(), err
	}
	err := r.execute(ctx)
	result := r.result()
	var interrupted error
	if !result.Complete() && ctx.Err() != nil {
		interrupted = fmt.Errorf("the run was interrupted: %w", ctx.Err())
	}
	return result, errors.Join(err, summarize(result.Failed), interrupted)
}

// accept makes the checks that need no request.
func (r *run) accept() error {
	if err := r.plan.Check(); err != nil {
		return err
	}
	if err := r.refuse(r.plan); err != nil {
		return err
	}
	for i := range r.plan.Steps {
		if w := r.plan.Steps[i].Write; w != nil {
			if _, err := r.plan.Request(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// execute checks the plan against what is live, and runs it. No goroutine outlives it.
func (r *run) execute(ctx context.Context) error {
	var timekeeper sync.WaitGroup
	defer timekeeper.Wait()
	r.ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	r.starting, r.halt = context.WithCancel(r.ctx)
	defer r.halt()
	if r.timeout != 0 {
		timekeeper.Go(func() {
			if r.sleep(r.ctx, r.timeout) {
				r.abort(nil)
			}
		})
	}

	if err := r.client.preflight(r.ctx, r.plan); err != nil && r.ctx.Err() == nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	r.loop()
	if err := context.Cause(r.ctx); errors.Is(err, errClock) {
		return err
	}
	return nil
}

var errClock = errors.New("the clock failed")

// sleep reports whether d has passed. A clock that fails, as a simulator's can, ends the run.
func (r *run) sleep(ctx context.Context, d time.Duration) bool {
	err := r.client.clock.Sleep(ctx, max(0, d))
	if err != nil && ctx.Err() == nil {
		r.abort(fmt.Errorf("%w: %w", errClock, err))
	}
	return err == nil
}

// failures is the error of a run in which steps failed.
type failures []error

func summarize(failed []Failure) error {
	if len(failed) == 0 {
		return nil
	}
	all := make(failures, len(failed))
	for i := range failed {
		all[i] = &failed[i]
	}
	// What stopped the run comes first.
	if i := slices.IndexFunc(all, func(err error) bool { return errors.Is(err, ErrStale) }); i > 0 {
		all[0], all[i] = all[i], all[0]
	}
	return all
}

func (f failures) Error() string {
	lines := make([]string, len(f))
	for i, err := range f {
		lines[i] = err.Error()
	}
	return listSome(lines, "\n")
}

func (f failures) Unwrap() []error { return f }
