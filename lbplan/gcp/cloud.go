package gcp

import (
	"context"
	"errors"
	"net/netip"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/runner"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// cloud lets one run of a plan use the APIs. Neither of the two packages that it joins imports the other.
type cloud struct {
	*cloudapi.Client
	session   *cloudapi.Session
	preflight func(context.Context, *lbplan.Plan) error
	allowed   func(lbplan.Hazard) bool
	owed      map[string][]netip.Addr // see [ownersAddresses]
}

// ownersAddresses returns the addresses that owners must point each name at, as far as a plan knows them.
func ownersAddresses(plan *lbplan.Plan) map[string][]netip.Addr {
	owed := map[string][]netip.Addr{}
	for _, record := range plan.Publish {
		for _, value := range record.Data {
			if address, err := netip.ParseAddr(value); err == nil {
				owed[record.Domain] = append(owed[record.Domain], address)
			}
		}
	}
	return owed
}

func (c cloud) Preflight(ctx context.Context, plan *lbplan.Plan) error { return c.preflight(ctx, plan) }

func (c cloud) Write(ctx runner.Contexts, order runner.WriteOrder) runner.WriteOutcome {
	return runner.WriteOutcome(c.session.Write(cloudapi.Contexts(ctx), cloudapi.WriteOrder(order)))
}

func (c cloud) ChangeRecords(ctx runner.Contexts, zone refs.Ref, changes []dnszone.Change) []runner.RecordOutcome {
	outcomes := c.Client.ChangeRecords(cloudapi.Contexts(ctx), zone, changes)
	return lists.Map(outcomes, func(o cloudapi.RecordOutcome) runner.RecordOutcome { return runner.RecordOutcome(o) })
}

func (c cloud) Poll(ctx context.Context, until lbplan.Condition, waits []*lbplan.Wait) ([]runner.Verdict, error) {
	verdicts, err := c.Client.Poll(ctx, until, waits, c.allowed)
	return lists.Map(verdicts, func(v cloudapi.Verdict) runner.Verdict {
		if failure, ok := errors.AsType[*cloudapi.IssuanceFailure](v.Err); ok {
			v.Err = &IssuanceError{Problem: failure.Problem}
		}
		if !v.ByDNS && len(v.Unseen) == 0 { // Google takes a while to say that it cannot reach a name
			v.Unseen = c.Astray(ctx, lists.Filter(v.Validating, func(name string) bool { return c.owed[name] != nil }), c.owed)
		}
		return runner.Verdict(v)
	}), err
}

func (cloud) Severity(err error) runner.Severity {
	switch {
	case errors.Is(err, ErrStale):
		return runner.Fatal
	case cloudapi.IsTransient(err):
		return runner.Transient
	default:
		return runner.FailsStep
	}
}
