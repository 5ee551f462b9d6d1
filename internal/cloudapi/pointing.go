package cloudapi

import (
	"context"
	"net/netip"
)

// Astray returns those of some names for which public DNS gives none of their wanted addresses.
// A name that cannot be looked up is not among them.
func (c *Client) Astray(ctx context.Context, names []string, wanted map[string][]netip.Addr) (astray []string) {
	sightings, err := sideBySide(ctx, names, func(ctx context.Context, name string) (sighting, error) {
		return c.lookFor(ctx, name, nil, wanted[name]), ctx.Err()
	})
	for i, seen := range sightings {
		if err == nil && !seen.failed && !seen.arrived {
			astray = append(astray, names[i])
		}
	}
	return astray
}
