package world

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// AddressOf returns the reserved address that a forwarding rule with the given content uses, if any.
func (w *World) AddressOf(rule refs.Ref, content view.Rule) refs.Ref {
	ip := content.IP()
	if !ip.IsValid() {
		return w.Live.Resolve(rule, refs.Addresses, content.AddressSpelling())
	}
	// Two networks can hold the same internal address.
	subnetwork := w.Live.Resolve(rule, refs.Subnetworks, content.SubnetworkSpelling())
	for _, address := range w.byIP[ip] {
		if len(w.byIP[ip]) == 1 || w.Address(address).Subnetwork() == subnetwork {
			return address
		}
	}
	return refs.Ref{}
}

// PlannedAddressOf is like AddressOf, for the rule as planned so far.
func (w *World) PlannedAddressOf(rule refs.Ref) refs.Ref { return w.AddressOf(rule, w.Raw(rule)) }

// Addresses are where a load balancer answers.
type Addresses struct {
	// IPv4 and IPv6 are the final ones. Each is an IP address, or a placeholder for one that is yet to be reserved.
	IPv4, IPv6 []string
	// Ours is every address that is or was the load balancer's.
	Ours []netip.Addr
}

// Any reports whether the load balancer will have an address.
func (a Addresses) Any() bool { return len(a.IPv4)+len(a.IPv6) > 0 }

// AddressesOf returns a load balancer's addresses, given its final rules.
// They include those of other proxies that serve the same certificate map.
func (w *World) AddressesOf(lb *LoadBalancer, finalRules []refs.Ref) Addresses {
	var a Addresses
	peerRules := w.RulesOf(lb.Peers...)
	for _, rule := range slices.Concat(lb.Rules, peerRules) {
		a.Ours = append(a.Ours, w.Before.Rule(rule).IP())
	}
	for _, address := range w.byKind[refs.Addresses] {
		if w.OwnerBefore(address) == w.Owner {
			a.Ours = append(a.Ours, w.Before.Address(address).IP())
		}
	}
	for _, rule := range slices.Concat(finalRules, peerRules) {
		reserved := w.PlannedAddressOf(rule)
		value, isV6 := placeholder.Field(reserved, view.AddressIPField), w.Address(reserved).AsksForIPv6()
		if ip := cmp.Or(w.Rule(rule).IP(), w.Address(reserved).IP()); ip.IsValid() {
			value, isV6, a.Ours = ip.String(), ip.Is6(), append(a.Ours, ip)
		}
		if isV6 {
			a.IPv6 = append(a.IPv6, value)
		} else {
			a.IPv4 = append(a.IPv4, value)
		}
	}
	return Addresses{IPv4: lists.Distinct(a.IPv4), IPv6: lists.Distinct(a.IPv6), Ours: lists.Filter(lists.Distinct(a.Ours), netip.Addr.IsValid)}
}

// Destination is where a name leads, as seen from the load balancer.
type Destination struct {
	Here    bool         // one of its addresses is the load balancer's
	Others  []netip.Addr // those that are not
	Outside string       // the name that another zone has to answer, which could lead anywhere
}

// Destination says where an answer leads.
func (a Addresses) Destination(answer dnszone.Answer) Destination {
	others := lists.OnlyIn(answer.Addresses, a.Ours)
	return Destination{Here: len(others) < len(answer.Addresses), Others: others, Outside: answer.Outside}
}

// OnlyHere reports whether every address is the load balancer's.
func (d Destination) OnlyHere() bool { return d.Here && len(d.Others) == 0 }

// MaybeHere reports whether some clients may come to the load balancer.
func (d Destination) MaybeHere() bool { return d.Here || d.Outside != "" }

// Elsewhere reports whether some clients may go to something else.
func (d Destination) Elsewhere() bool { return len(d.Others) > 0 || d.Outside != "" }

// Away reports whether the name leaves the zone, or has addresses of which none is the load balancer's.
func (d Destination) Away() bool { return d.Outside != "" || len(d.Others) > 0 && !d.Here }
