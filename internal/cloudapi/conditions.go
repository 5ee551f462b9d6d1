package cloudapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

var conditionCadences = map[lbplan.Condition]cadence{
	lbplan.Issued:  {5 * time.Second, time.Minute},
	lbplan.Active:  {time.Second, 15 * time.Second},
	lbplan.Healthy: {time.Second, 15 * time.Second},
	lbplan.Ready:   {time.Second, 15 * time.Second},
	lbplan.Moved:   {5 * time.Second, time.Minute},
}

// Verdict is what one poll says about one wait.
type Verdict struct {
	Met bool
	Why string // it is not met
	// Silent says that nothing speaks for or against it, so that it holds once the wait's
	// duration has passed. Unconfirmed is what to tell the user then.
	Silent      bool
	Unconfirmed string
	Err         error // it could not be checked, or never will be met

	Validating []string // the names of a certificate that is not issued yet
	ByDNS      bool     // DNS authorizations validate them, and not the load balancer
	Unseen     []string // the names for which public DNS was found not to be as the wait needs it
}

// PollInterval returns how long to leave between polls of a condition that has been awaited for so long.
func (c *Client) PollInterval(until lbplan.Condition, age time.Duration) time.Duration {
	return c.interval(conditionCadences[until], age)
}

// Poll checks waits for one condition. For Issued and Active, their resources must be in one collection.
// Allowed is the run's consent, which can stand in for evidence.
func (c *Client) Poll(ctx context.Context, until lbplan.Condition, waits []*lbplan.Wait, allowed func(lbplan.Hazard) bool) ([]Verdict, error) {
	switch until {
	case lbplan.Issued:
		now := c.clock.Now()
		return c.pollResources(ctx, waits, func(live body.Object) Verdict { return issued(live, now) })
	case lbplan.Active:
		return c.pollResources(ctx, waits, active)
	case lbplan.Healthy:
		return sideBySide(ctx, waits, c.healthy)
	case lbplan.Ready:
		return sideBySide(ctx, waits, c.ready)
	case lbplan.Moved:
		return sideBySide(ctx, waits, func(ctx context.Context, wait *lbplan.Wait) (Verdict, error) {
			return c.moved(ctx, wait, allowed)
		})
	default:
		return nil, fmt.Errorf("a wait until %q: %w", until, errors.ErrUnsupported)
	}
}

func (c *Client) pollResources(ctx context.Context, waits []*lbplan.Wait, verdictOn func(body.Object) Verdict) ([]Verdict, error) {
	resources := make([]refs.Ref, len(waits))
	for i, wait := range waits {
		resources[i] = wait.Resource
	}
	found, err := c.getAll(ctx, resources)
	if err != nil {
		return nil, err
	}
	verdicts := make([]Verdict, len(waits))
	for i, live := range found {
		if live == nil {
			// The pages of a list are no snapshot, so only a get proves that it is gone.
			if live, err = c.Get(ctx, resources[i]); err != nil {
				return nil, err
			}
		}
		if live == nil {
			verdicts[i].Err = stalef("%s was deleted while the plan waited for it", resources[i])
		} else {
			verdicts[i] = verdictOn(live)
		}
	}
	return verdicts, nil
}

func active(entry body.Object) Verdict {
	return Verdict{Met: body.String(entry, "state") == "ACTIVE", Why: "the certificate map entry is not ACTIVE yet"}
}

func (c *Client) healthy(ctx context.Context, wait *lbplan.Wait) (Verdict, error) {
	service := wait.Resource
	reports, err := sideBySide(ctx, wait.Groups, func(ctx context.Context, group refs.Ref) ([]body.Object, error) {
		return c.health(ctx, service, group)
	})
	if err != nil {
		return Verdict{Err: err}, ctx.Err()
	}
	var unhealthy, silent []string
	for i, endpoints := range reports {
		switch name := wait.Groups[i].Name; {
		case len(endpoints) == 0:
			silent = append(silent, name)
		case !slices.ContainsFunc(endpoints, isHealthy):
			unhealthy = append(unhealthy, name)
		}
	}
	switch {
	case len(unhealthy) > 0:
		return Verdict{Why: fmt.Sprintf("backend service %s has no healthy endpoint in %s; check the health check, its firewall rule and the application",
			service.Name, ListSome(unhealthy, ", "))}, nil
	case len(silent) > 0:
		return Verdict{Silent: true, Why: fmt.Sprintf("backend service %s reports no health for %s, so it gets %s",
			service.Name, ListSome(silent, ", "), wait.Duration), Unconfirmed: unconfirmed(service, ListSome(silent, ", "))}, nil
	case len(reports) == 0:
		return Verdict{Silent: true, Why: fmt.Sprintf("backend service %s gets %s to become ready", service.Name, wait.Duration),
			Unconfirmed: unconfirmed(service, "any group")}, nil
	default:
		return Verdict{Met: true}, nil
	}
}

func unconfirmed(service refs.Ref, groups string) string {
	scope := "--global"
	if service.Region != "" {
		scope = "--region=" + service.Region
	}
	return fmt.Sprintf("no health was reported for %s, so the wait ended on time alone; check with `gcloud compute backend-services get-health %s %s --project=%s`",
		groups, service.Name, scope, service.Project)
}

func isHealthy(endpoint body.Object) bool {
	return endpoint["healthState"] == "HEALTHY" || endpoint["ipv6HealthState"] == "HEALTHY"
}

// health returns what a backend service reports on the endpoints of one group.
func (c *Client) health(ctx context.Context, service, group refs.Ref) ([]body.Object, error) {
	answer, err := c.read(ctx, &request{method: getHealth, target: service, body: body.Object{"group": group.Link()}})
	if IsTransient(err) || !hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		return body.Elements[body.Object](answer, "healthStatus"), err
	}
	// A group that has no health checks can be refused like one that is not a backend.
	live, err := c.Get(ctx, service)
	if err != nil {
		return nil, err
	}
	if !holdsGroup(live, group) {
		return nil, stalef("%s is no longer a backend of %s", group, service)
	}
	return nil, nil
}

func holdsGroup(service body.Object, group refs.Ref) bool {
	return slices.ContainsFunc(body.Elements[body.Object](service, "backends"), func(backend body.Object) bool {
		return sameResource(backend["group"], group.Link())
	})
}
