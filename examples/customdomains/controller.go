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
	quota                         int              // of certificates, authorizations and entries, if they were raised
	now                           func() time.Time // the clock of cloud
}

// outcome is what one pass did. Its size goes by the domains that are not live yet.
type outcome struct {
	*gcp.Result                  // what each domain still waits for, and what its owner must publish
	left        []lbplan.Problem // the domains that are refused, or wait for quota
}

// reconcile makes one pass: it does what can be done now, and waits for nothing.
func (c *controller) reconcile(ctx context.Context, domains []string) (*outcome, error) {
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
	if c.quota > 0 {
		for _, metric := range []string{lbplan.CertificatesQuota, lbplan.AuthorizationsQuota, lbplan.EntriesQuota} {
			live.Quotas = append(live.Quotas, lbplan.Quota{Metric: metric, Limit: c.quota})
		}
	}
	// Customers type these names, so a bad one must hold up no other.
	spec, left, err := lbplan.Admit(spec, live)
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
		err = nil // the next pass plans from what is there by then
	}
	return &outcome{result, left}, err
}
