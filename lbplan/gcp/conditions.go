package gcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

var conditionCadences = map[lbplan.Condition]cadence{
	lbplan.Issued:  {5 * time.Second, time.Minute},
	lbplan.Active:  {time.Second, 15 * time.Second},
	lbplan.Healthy: {time.Second, 15 * time.Second},
	lbplan.Moved:   {5 * time.Second, time.Minute},
}

// verdict is what one look says about one wait.
type verdict struct {
	met    bool
	why    string // it is not
	silent bool   // nothing speaks against it, so it holds once the wait's duration has passed
	doubt  string // what is then still not known
	err    error  // it never will
}

// look checks waits that share a watchKey.
func (c *Client) look(ctx context.Context, until lbplan.Condition, waits []*node) ([]verdict, error) {
	switch until {
	case lbplan.Issued:
		now := c.clock.Now()
		return c.lookAtResources(ctx, waits, func(live body.Object) verdict { return issued(live, now) })
	case lbplan.Active:
		return c.lookAtResources(ctx, waits, active)
	case lbplan.Healthy:
		return sideBySide(ctx, waits, c.healthy)
	case lbplan.Moved:
		return sideBySide(ctx, waits, c.moved)
	default:
		return nil, fmt.Errorf("a wait until %q: %w", until, errors.ErrUnsupported)
	}
}

func (c *Client) lookAtResources(ctx context.Context, waits []*node, judge func(body.Object) verdict) ([]verdict, error) {
	resources := make([]refs.Ref, len(waits))
	for i, n := range waits {
		resources[i] = n.Wait.Resource
	}
	found, err := c.getAll(ctx, resources)
	if err != nil {
		return nil, err
	}
	verdicts := make([]verdict, len(waits))
	for i, live := range found {
		if live == nil {
			// The pages of a list are no snapshot, so only a get proves that it is gone.
			if live, err = c.get(ctx, resources[i]); err != nil {
				return nil, err
			}
		}
		if live == nil {
			verdicts[i].err = stalef("%s was deleted while the plan waited for it", resources[i])
		} else {
			verdicts[i] = judge(live)
		}
	}
	return verdicts, nil
}

func active(entry body.Object) verdict {
	return verdict{met: body.String(entry, "state") == "ACTIVE", why: "the certificate map entry is not ACTIVE yet"}
}

func (c *Client) healthy(ctx context.Context, n *node) (verdict, error) {
	service := n.Wait.Resource
	reports, err := sideBySide(ctx, n.Wait.Groups, func(ctx context.Context, group refs.Ref) ([]body.Object, error) {
		return c.health(ctx, service, group)
	})
	if err != nil {
		return verdict{err: err}, ctx.Err()
	}
	var unhealthy, silent []string
	for i, endpoints := range reports {
		switch name := n.Wait.Groups[i].Name; {
		case len(endpoints) == 0:
			silent = append(silent, name)
		case !slices.ContainsFunc(endpoints, isHealthy):
			unhealthy = append(unhealthy, name)
		}
	}
	switch {
	case len(unhealthy) > 0:
		return verdict{why: fmt.Sprintf("backend service %s has no healthy endpoint in %s; check the health check, its firewall rule and the application",
			service.Name, listSome(unhealthy, ", "))}, nil
	case len(silent) > 0:
		return verdict{silent: true, why: fmt.Sprintf("backend service %s reports no health for %s, so it gets %s",
			service.Name, listSome(silent, ", "), n.Wait.Duration), doubt: unconfirmed(service, listSome(silent, ", "))}, nil
	case len(reports) == 0:
		return verdict{silent: true, why: fmt.Sprintf("backend service %s gets %s to become ready", service.Name, n.Wait.Duration),
			doubt: unconfirmed(service, "any group")}, nil
	default:
		return verdict{met: true}, nil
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
	if isTransient(err) || !hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		return body.Elements[body.Object](answer, "healthStatus"), err
	}
	// A group that has no health checks can be refused like one that is not a backend.
	live, err := c.get(ctx, service)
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

func (c *Client) moved(ctx context.Context, n *node) (verdict, error) {
	obstacles, err := sideBySide(ctx, n.Wait.Names, func(ctx context.Context, name string) (string, error) {
		return c.stillAt(ctx, name, n.Wait.Addresses), ctx.Err()
	})
	obstacles = slices.DeleteFunc(obstacles, func(obstacle string) bool { return obstacle == "" })
	return verdict{met: len(obstacles) == 0, why: "in public DNS, " + listSome(obstacles, ", ")}, err
}

// stillAt says why a name has not left the addresses, or returns "" if it has.
func (c *Client) stillAt(ctx context.Context, name string, addresses []netip.Addr) string {
	// Resolvers refuse a star, and the final dot keeps search domains out.
	host := foldName(strings.Replace(name, "*", "safelb-probe", 1)) + "."
	// Asked together, a failure of one family would pass for its having no addresses.
	for _, network := range networksOf(addresses) {
		found, err := c.resolver.LookupNetIP(ctx, network, host)
		if failure, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !failure.IsNotFound) {
			return fmt.Sprintf("%s could not be looked up (%v)", name, err)
		}
		for _, address := range found {
			if slices.Contains(addresses, address.Unmap()) {
				return fmt.Sprintf("%s still points at %s", name, address.Unmap())
			}
		}
	}
	return ""
}

func networksOf(addresses []netip.Addr) (networks []string) {
	if slices.ContainsFunc(addresses, netip.Addr.Is4) {
		networks = append(networks, "ip4")
	}
	if slices.ContainsFunc(addresses, netip.Addr.Is6) {
		networks = append(networks, "ip6")
	}
	return networks
}
