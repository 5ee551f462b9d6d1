package view

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/refs"
)

// The network tiers.
const (
	PremiumTier  = "PREMIUM"
	StandardTier = "STANDARD"
)

// Address is a reserved IP address.
type Address body.Object

// AddressIPField is filled in by Google when an address is reserved.
const AddressIPField = "address"

// NewInternalAddress returns an internal address that several rules can share.
func NewInternalAddress() Address {
	return Address{"addressType": "INTERNAL", "purpose": "SHARED_LOADBALANCER_VIP"}
}

// IP returns the address, which is not valid until it is reserved.
func (a Address) IP() netip.Addr { return ParseIP(body.String(a, AddressIPField)) }

// HasIP reports whether an address is given, valid or not.
func (a Address) HasIP() bool { return has(a, AddressIPField) }

// SetIP sets the address.
func (a Address) SetIP(ip netip.Addr) { a[AddressIPField] = ip.String() }

// AsksForIPv6 reports whether it states the version IPv6.
func (a Address) AsksForIPv6() bool { return a["ipVersion"] == "IPV6" }

// IsInUse is false only if the API says that nothing uses the address.
func (a Address) IsInUse() bool { return body.String(a, "status") != "RESERVED" }

// IsInternal reports whether it is private to a network.
func (a Address) IsInternal() bool { return a["addressType"] == "INTERNAL" }

// IsShareable reports whether an internal address can have more than one rule.
func (a Address) IsShareable() bool { return a["purpose"] == "SHARED_LOADBALANCER_VIP" }

// Tier returns the network tier, or "" if none is stated.
func (a Address) Tier() string { return body.String(a, "networkTier") }

// SetTier sets the network tier or, with "", leaves it out.
func (a Address) SetTier(tier string) { setText(a, "networkTier", tier) }

// Network returns the network that it names, if any.
func (a Address) Network() refs.Ref { return link(a, "network") }

// Subnetwork returns an internal address's subnet.
func (a Address) Subnetwork() refs.Ref { return link(a, "subnetwork") }

// SetSubnetwork sets the subnet or, with the zero Ref, leaves it out.
func (a Address) SetSubnetwork(subnet refs.Ref) { setLink(a, "subnetwork", subnet) }

// HasSubnetwork reports whether it names a subnet, in any spelling.
func (a Address) HasSubnetwork() bool { return has(a, "subnetwork") }

// WithPlaceOf returns a copy that reserves a rule's ephemeral address where it stands.
func (a Address) WithPlaceOf(rule Rule) Address {
	reserved := Address(body.WithFields(a, rule, "subnetwork", "networkTier"))
	reserved.SetIP(rule.IP())
	return reserved
}

// Rule is a forwarding rule.
type Rule body.Object

// NewRule returns a TCP rule with no address or target yet.
func NewRule(port int, scheme lbtype.Scheme) Rule {
	rule := Rule{"IPProtocol": "TCP", "loadBalancingScheme": string(scheme)}
	rule.SetPort(port)
	return rule
}

// Target returns the proxy.
func (r Rule) Target() refs.Ref { return link(r, "target") }

// SetTarget sets the proxy.
func (r Rule) SetTarget(proxy refs.Ref) { r["target"] = proxy.Link() }

// IsHTTPS reports whether it leads to an HTTPS proxy.
func (r Rule) IsHTTPS() bool { return r.Target().Kind == refs.TargetHTTPSProxies }

// AddressSpelling returns an IP address or, before the rule exists, a reference to a reserved one.
func (r Rule) AddressSpelling() string { return body.String(r, "IPAddress") }

// SetAddressSpelling sets what [Rule.AddressSpelling] returns.
func (r Rule) SetAddressSpelling(spelling string) { r["IPAddress"] = spelling }

// IP returns the address, which is not valid for a rule that is yet to be made.
func (r Rule) IP() netip.Addr { return ParseIP(r.AddressSpelling()) }

// HasPortRange reports whether ports are given, valid or not.
func (r Rule) HasPortRange() bool { return has(r, "portRange") }

// PortRange returns the ports as they are spelled.
func (r Rule) PortRange() string { return body.String(r, "portRange") }

// Port reads "443" or "443-443", and returns 0 for anything but one valid port.
func (r Rule) Port() int {
	first, last, isRange := strings.Cut(r.PortRange(), "-")
	port, err := strconv.ParseUint(first, 10, 16)
	if err != nil || isRange && last != first {
		return 0
	}
	return int(port)
}

// SetPort sets the port, in the spelling that the API answers with.
func (r Rule) SetPort(port int) { r["portRange"] = fmt.Sprintf("%d-%d", port, port) }

// Scheme returns the load balancing scheme.
func (r Rule) Scheme() lbtype.Scheme { return Service(r).Scheme() }

// Tier returns the network tier, or "" if none is stated.
func (r Rule) Tier() string { return body.String(r, "networkTier") }

// SetTier sets the network tier.
func (r Rule) SetTier(tier string) { setText(r, "networkTier", tier) }

// AllowsGlobalAccess reports whether an internal rule takes clients from other regions.
func (r Rule) AllowsGlobalAccess() bool { return r["allowGlobalAccess"] == true }

// Network returns the network of a rule that has one.
func (r Rule) Network() refs.Ref { return link(r, "network") }

// SetNetwork sets the network or, with the zero Ref, leaves it out.
func (r Rule) SetNetwork(network refs.Ref) { setLink(r, "network", network) }

// SubnetworkSpelling returns the subnet as it is spelled.
func (r Rule) SubnetworkSpelling() string { return body.String(r, "subnetwork") }

// Subnetwork returns an internal rule's subnet.
func (r Rule) Subnetwork() refs.Ref { return ParseLink(r.SubnetworkSpelling()) }

// SetSubnetwork sets the subnet or, with the zero Ref, leaves it out.
func (r Rule) SetSubnetwork(subnet refs.Ref) { setLink(r, "subnetwork", subnet) }

// Subnet is a subnetwork.
type Subnet body.Object

// Network returns the network that it belongs to.
func (s Subnet) Network() refs.Ref { return link(s, "network") }

// Purpose says what the subnet is reserved for.
func (s Subnet) Purpose() string { return body.String(s, "purpose") }

// IsBackup reports whether it is a proxy-only subnet that is not in use.
func (s Subnet) IsBackup() bool { return s["role"] == "BACKUP" }
