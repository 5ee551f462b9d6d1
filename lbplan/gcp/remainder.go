package gcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/safelb/safelb/internal/course"
	"github.com/safelb/safelb/lbplan"
)

// Remainder returns what is left of a saved plan, ready for [Client.Apply]. It writes nothing.
// The spec is the one that the plan was made from, and supplies its secrets.
//
// What is left is planned afresh, so its waits count from the cloud's record and it is verified as
// things stand. It writes only to what the saved plan writes to, ends where that ends, and has no
// other hazard. It is the saved plan itself if all of that is still to do, and empty if none is.
// The error is [ErrStale] if anything else has changed what the saved plan writes or builds on.
func (c *Client) Remainder(ctx context.Context, saved *lbplan.Plan, spec *lbplan.Spec) (*lbplan.Plan, error) {
	if c.isZero() {
		return nil, errNoClient
	}
	if saved == nil || spec == nil {
		return nil, errors.New("the remainder needs a saved plan and its spec")
	}
	if err := cmp.Or(saved.Bind(spec), accept(saved, lbplan.Clearance{})); err != nil {
		return nil, err
	}
	if saved.Empty() {
		return saved, nil
	}
	live, err := c.Observe(ctx, spec)
	if err != nil {
		return nil, err
	}
	rest, mismatch := planRest(saved, spec, live)
	if mismatch == nil {
		return rest, nil
	}
	// The spec may have moved on. A plan that has not begun does without it.
	switch err := c.api.CheckUnchanged(ctx, saved); {
	case errors.Is(err, ErrStale):
		return nil, fmt.Errorf("nothing was written: %w: %w; plan again, and review what has changed", ErrStale, mismatch)
	case err != nil:
		return nil, err
	}
	return saved, nil
}

func planRest(saved *lbplan.Plan, spec *lbplan.Spec, live *lbplan.State) (*lbplan.Plan, error) {
	if err := course.CheckUnderWay(saved, live); err != nil {
		return nil, err
	}
	var mismatch error
	// A plan does not say which of the two made it.
	for _, planner := range []func(*lbplan.Spec, *lbplan.State) (*lbplan.Plan, error){lbplan.New, lbplan.Destroy} {
		rest, err := planner(spec, live)
		if err == nil {
			err = course.CheckRest(saved, rest, live)
		}
		switch {
		case err != nil:
			mismatch = cmp.Or(mismatch, err)
		case doAlike(saved, rest):
			return saved, nil
		default:
			return rest, nil
		}
	}
	return nil, mismatch
}

// doAlike reports whether two plans have the same steps, and expect the same of the URL map's other owners.
func doAlike(a, b *lbplan.Plan) bool {
	first, errA := json.Marshal([]any{a.Steps, a.Share})
	second, errB := json.Marshal([]any{b.Steps, b.Share})
	return errA == nil && errB == nil && bytes.Equal(first, second)
}
