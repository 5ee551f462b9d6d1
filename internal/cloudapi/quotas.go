package cloudapi

import (
	"context"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// quotaTimeout is in real time. Quotas only give warnings, so they hold no plan up for long.
const quotaTimeout = 15 * time.Second

// readQuotas returns nil if they cannot be read now.
func (c *Client) readQuotas(ctx context.Context, r *request) body.Object {
	ctx, cancel := context.WithTimeout(ctx, quotaTimeout)
	defer cancel()
	answer, err := c.readOnce(ctx, r)
	if err != nil {
		c.log.DebugContext(ctx, "doing without quotas", "error", err.Error())
	}
	return answer
}

// zoneQuotas returns Cloud DNS's quotas in a project other than the spec's, or none.
func (c *Client) zoneQuotas(ctx context.Context, project string) []lbplan.Quota {
	return dnsQuotas(c.readQuotas(ctx, &request{method: getProject, target: refs.Ref{Project: project}}), project)
}

// computeQuotas returns the quotas of a project or a region, or none if they cannot be read now.
func (c *Client) computeQuotas(ctx context.Context, place refs.Ref) (quotas []lbplan.Quota) {
	answer := c.readQuotas(ctx, &request{method: get, target: place})
	for _, quota := range body.Elements[body.Object](answer, "quotas") {
		// Compute gives -1 for no limit.
		if limit, stated := quota["limit"].(float64); stated && limit >= 0 && limit < noLimit {
			quotas = append(quotas, lbplan.Quota{
				Metric: body.String(quota, "metric"), Region: place.Region, Limit: int(limit), Usage: int(body.As[float64](quota, "usage")),
			})
		}
	}
	return quotas
}

// noLimit is the least of the large numbers that stand for no limit.
const noLimit = 1<<31 - 1

// dnsQuotas returns the limits in Cloud DNS's view of a project, which gives no usage. The ID is "" for the spec's own.
func dnsQuotas(project body.Object, id string) (quotas []lbplan.Quota) {
	for _, metric := range []string{"managedZones", "rrsetsPerManagedZone", "resourceRecordsPerRrset", "nameserversPerDelegation"} {
		if limit, stated := body.Get(project, "quota."+metric).(float64); stated && limit >= 0 {
			quotas = append(quotas, lbplan.Quota{Metric: metric, Limit: int(min(limit, noLimit)), Project: id})
		}
	}
	return quotas
}
