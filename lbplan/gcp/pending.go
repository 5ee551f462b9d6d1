package gcp

import (
	"context"
	"errors"

	"github.com/safelb/safelb/lbplan"
)

type observation struct{}

// Observe reads what planning the spec needs.
func (c *Client) Observe(ctx context.Context, spec *lbplan.Spec) (*lbplan.State, error) {
	return nil, errors.ErrUnsupported
}

// Apply runs a plan. The result is never nil, even with an error.
func (c *Client) Apply(ctx context.Context, plan *lbplan.Plan, opts ...ApplyOption) (*Result, error) {
	return &Result{}, errors.ErrUnsupported
}
