package cloudapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/lbplan"
)

// A sighting is what DNS says of one name.
type sighting struct {
	obstacle  string       // it gives an old address, or could not be looked up
	failed    bool         // it is the latter
	arrived   bool         // it gives a final address
	addresses []netip.Addr // all that it gave
}

// moved asks whether names have left the old addresses for those of the final rules. A name that
// gives neither may still reach the old ones, through a proxy or other DNS, so only consent lets it pass.
func (c *Client) moved(ctx context.Context, wait *lbplan.Wait, allowed func(lbplan.Hazard) bool) (Verdict, error) {
	final, err := c.addressesOfRules(ctx, wait)
	if err != nil {
		return Verdict{Err: err}, ctx.Err()
	}
	sightings, err := sideBySide(ctx, wait.Names, func(ctx context.Context, name string) (sighting, error) {
		return c.lookFor(ctx, name, wait.Addresses, final), ctx.Err()
	})
	if err != nil {
		return Verdict{}, err
	}
	var obstacles, flags, vouchedFor, unmoved []string
	for i, seen := range sightings {
		name := wait.Names[i]
		doubt := lbplan.Hazard{Kind: lbplan.Unproven, Subject: name, Message: name + " gives " + describeOthers(seen.addresses)}
		switch {
		case seen.obstacle != "":
			if obstacles = append(obstacles, seen.obstacle); !seen.failed {
				unmoved = append(unmoved, name)
			}
		case seen.arrived, len(wait.Rules) == 0, world.StandsForMany(name): // it has moved, or leaving is all that is asked of it
		case allowed(doubt):
			vouchedFor = append(vouchedFor, name)
		default:
			obstacles, flags = append(obstacles, doubt.Message), append(flags, doubt.AllowFlag())
			unmoved = append(unmoved, name)
		}
	}
	verdict := Verdict{Met: len(obstacles) == 0, Why: "in public DNS, " + ListSome(obstacles, ", "), Unseen: unmoved}
	if len(flags) > 0 && len(wait.Addresses) == 0 {
		verdict.Why += fmt.Sprintf(". Point DNS at %s, or check that it is served, as through a proxy or private DNS, and then add %s", describeFinal(final), ListSome(flags, " "))
	} else if len(flags) > 0 {
		verdict.Why += fmt.Sprintf("; a proxy or CDN in front, or private DNS, may still send requests to %s. Point DNS at %s, or check that nothing uses the old address and then add %s",
			joinAddresses(wait.Addresses), describeFinal(final), ListSome(flags, " "))
	}
	if len(vouchedFor) > 0 {
		verdict.Unconfirmed = "DNS does not show that " + ListSome(vouchedFor, ", ") + " moved; that was allowed as unproven"
	}
	return verdict, nil
}

// addressesOfRules reads the addresses of those of a wait's rules that exist.
func (c *Client) addressesOfRules(ctx context.Context, wait *lbplan.Wait) ([]netip.Addr, error) {
	rules, err := sideBySide(ctx, wait.Rules, c.Get)
	var addresses []netip.Addr
	for _, rule := range rules {
		addresses = append(addresses, view.Rule(rule).IP())
	}
	return lists.Distinct(lists.Filter(addresses, netip.Addr.IsValid)), err
}

func (c *Client) lookFor(ctx context.Context, name string, old, final []netip.Addr) (seen sighting) {
	// The final dot keeps search domains out.
	host := hostname.Fold(world.ProbeName(name)) + "."
	oldNetworks := networksOf(old)
	// Asked together, a failure of one family would pass for its having no addresses.
	for i, network := range lists.Distinct(slices.Concat(oldNetworks, networksOf(final))) {
		if seen.arrived && i >= len(oldNetworks) {
			break
		}
		found, err := c.resolver.LookupNetIP(ctx, network, host)
		if failure, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !failure.IsNotFound) {
			return sighting{obstacle: fmt.Sprintf("%s could not be looked up (%v)", name, err), failed: true}
		}
		for _, address := range lists.Map(found, netip.Addr.Unmap) {
			if slices.Contains(old, address) {
				return sighting{obstacle: fmt.Sprintf("%s still points at %s", name, address)}
			}
			seen.arrived, seen.addresses = seen.arrived || slices.Contains(final, address), append(seen.addresses, address)
		}
	}
	return seen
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

func describeOthers(addresses []netip.Addr) string {
	if len(addresses) == 0 {
		return "no address"
	}
	return "someone else's address (" + joinAddresses(addresses) + ")"
}

func describeFinal(addresses []netip.Addr) string {
	if len(addresses) == 0 {
		return "the new frontend once it exists"
	}
	return joinAddresses(addresses)
}

// joinAddresses sorts, so that a resolver's rotation does not look like news.
func joinAddresses(addresses []netip.Addr) string {
	sorted := slices.SortedFunc(slices.Values(addresses), netip.Addr.Compare)
	return ListSome(lists.Map(sorted, netip.Addr.String), ", ")
}
