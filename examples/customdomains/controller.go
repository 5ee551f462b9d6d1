package main

import (
	"context"
	"errors"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

// controller keeps customers' domains on a certificate map that something else made.
// It changes only the entries, certificates and authorizations that carry its name.
// It keeps nothing between passes, since waits count from the cloud's own record.
type controller struct {
	cloud                         *gcp.Client
	project, name, certificateMap string
	now                           func() time.Time // the clock of cloud
}

// reconcile makes one pass: it does what can be done now, and waits for nothing.
// The result says what each domain still waits for, and what its owner must publish.
func (c *controller) reconcile(ctx context.Context, domains []string) (*gcp.Result, error) {
	spec := &lbplan.Spec{
		Project: c.project,
		Name:    c.name,
		Domains: append([]string{}, domains...), // nil would mean "leave them as they are"
		// With DNS authorization a customer has a certificate before moving any traffic.
		Certificates: lbplan.Certificates{Map: c.certificateMap, Authorization: lbplan.DNSAuthorization},
	}
	live, err := c.cloud.Observe(ctx, spec)
	if err != nil {
		return nil, err
	}
	plan, err := lbplan.New(spec, live)
	if err != nil {
		return nil, err
	}
	// A domain that has left the list is meant to stop being served. No other hazard is.
	result, err := c.cloud.Apply(ctx, plan, gcp.NeverBlock(), gcp.AllowAll(lbplan.DropsDomain))
	if errors.Is(err, gcp.ErrStale) {
		return result, nil // the next pass plans from what is there by then
	}
	return result, err
}
