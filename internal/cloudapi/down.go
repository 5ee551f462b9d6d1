package cloudapi

import (
	"context"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// seenDown returns the backend service that a read of health is about, if each of its groups reports
// on its endpoints and none is healthy. Silence or an error shows nothing, and a plan can do without.
func (c *Client) seenDown(ctx context.Context, service refs.Ref) []refs.Ref {
	service.Kind = refs.BackendServices
	live, err := c.Get(ctx, service)
	if err != nil {
		return nil
	}
	reports, err := sideBySide(ctx, view.Service(live).Groups(), func(ctx context.Context, group refs.Ref) ([]body.Object, error) {
		return c.health(ctx, service, group)
	})
	mayServe := func(endpoints []body.Object) bool {
		return len(endpoints) == 0 || slices.ContainsFunc(endpoints, func(e body.Object) bool { return isHealthy(e) || e["healthState"] != "UNHEALTHY" })
	}
	if err != nil || len(reports) == 0 || slices.ContainsFunc(reports, mayServe) {
		return nil
	}
	return []refs.Ref{service}
}
