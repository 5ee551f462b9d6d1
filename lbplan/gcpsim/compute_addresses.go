package gcpsim

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

// addressPool knows every IP address that has been a project's, and who has had it.
type addressPool struct {
	holders map[netip.Addr][]refs.Ref // addresses and forwarding rules, deleted ones included
	cursors map[netip.Prefix]netip.Addr
}

func newAddressPool() addressPool {
	return addressPool{holders: map[netip.Addr][]refs.Ref{}, cursors: map[netip.Prefix]netip.Addr{}}
}

// The ranges that addresses come from. None is routed on the internet.
var (
	externalIPv4 = netip.MustParsePrefix("198.18.0.0/15")
	externalIPv6 = netip.MustParsePrefix("2001:db8:5afe::/48")
	foreignRange = netip.MustParsePrefix("10.128.0.0/9") // for a subnet that the simulator does not hold
)

// ipOf returns the IP address of an address or a forwarding rule.
func ipOf(body object) netip.Addr {
	text, _, _ := strings.Cut(body.text("address")+body.text("IPAddress"), "/")
	ip, _ := netip.ParseAddr(text)
	return ip
}

// holding returns the resources of a kind that have ip now.
func (s *Server) holding(ip netip.Addr, kind refs.Kind) (found []*resource) {
	for _, ref := range s.holders[ip] {
		if r := s.get(ref); r != nil && ref.Kind == kind && ipOf(r.body) == ip {
			found = append(found, r)
		}
	}
	return found
}

func (s *Server) recordAddress(r *resource) {
	if ip := ipOf(r.body); ip.IsValid() {
		if !slices.Contains(s.holders[ip], r.ref) {
			s.holders[ip] = append(s.holders[ip], r.ref)
		}
		s.touch(topic{ip: ip})
	}
}

// allocate returns an address that nothing has had yet, so a released one never comes back.
func (w *write) allocate(internal bool) netip.Addr {
	pool := externalIPv4
	if internal {
		pool = w.subnetRange()
	} else if w.body.text("ipVersion") == "IPV6" {
		pool = externalIPv6
	}
	ip, ok := w.server.cursors[pool]
	if !ok {
		ip = pool.Addr().Next() // the first two of a subnet are reserved
	}
	for ip = ip.Next(); w.server.holders[ip] != nil; {
		ip = ip.Next()
	}
	w.server.cursors[pool] = ip
	w.check(pool.Contains(ip), "subnetwork", "The IP space of the subnetwork is exhausted.")
	return ip
}

func (w *write) subnetRange() netip.Prefix {
	if prefix, err := netip.ParsePrefix(w.find(w.links.one("subnetwork")).body.text("ipCidrRange")); err == nil {
		return prefix.Masked()
	}
	return foreignRange
}

func (w *write) checkInSubnet(field string, ip netip.Addr) {
	pool := w.subnetRange()
	w.check(pool == foreignRange || pool.Contains(ip), field, "Requested internal IP address is outside the subnetwork CIDR range.")
}

func isProxyOnly(subnet object) bool {
	return strings.HasSuffix(subnet.text("purpose"), "_MANAGED_PROXY")
}

func addressDefaults(body object) {
	body.fill(object{"addressType": "EXTERNAL", "networkTier": "PREMIUM", "description": "", "status": "RESERVED"})
	if body.text("addressType") == "INTERNAL" {
		body.fill(object{"purpose": "GCE_ENDPOINT"})
	}
}

func (w *write) checkAddress() {
	if w.old != nil {
		return
	}
	internal, subnet := w.body.text("addressType") == "INTERNAL", w.links.one("subnetwork")
	w.check(w.body.text("networkTier") == "PREMIUM" || !internal && !w.ref.IsGlobal(), "networkTier", "Only regional external addresses can be in the STANDARD tier.")
	if internal {
		w.check(!w.ref.IsGlobal(), "addressType", "An internal address for a load balancer must be regional.")
		w.requireField("subnetwork")
		w.requireSamePlace("subnetwork")
		w.check(!isProxyOnly(w.find(subnet).body), "subnetwork", "A proxy-only subnetwork cannot hold addresses.")
	} else {
		w.check(!w.body.has("purpose"), "purpose", "An external address has no purpose.")
		w.check(subnet.IsZero() || w.body.text("ipVersion") == "IPV6", "subnetwork", "An external IPv4 address has no subnetwork.")
	}
	if w.body.text("address") == "" {
		w.body["address"] = w.allocate(internal).String()
	} else {
		w.checkChosenAddress(internal)
	}
	w.effect = w.adoptRules
}

func (w *write) checkChosenAddress(internal bool) {
	ip := ipOf(w.body)
	w.check(ip.IsValid(), "address", "Must be a valid IP address.")
	w.check(len(w.server.holding(ip, refs.Addresses)) == 0, "address", "Specified IP address is already reserved.")
	if internal {
		w.checkInSubnet("address", ip)
		return
	}
	// An external address can be chosen only to promote an ephemeral one.
	promotes := slices.ContainsFunc(w.server.holding(ip, refs.ForwardingRules), func(rule *resource) bool {
		return rule.ref.Project == w.ref.Project && samePlace(rule.ref, w.ref)
	})
	w.check(promotes, "address", "Specified IP address is not allocated to the project or does not belong to the specified scope.")
}

// adoptRules makes the rules on a promoted address its users.
func (w *write) adoptRules() {
	for _, rule := range w.server.holding(ipOf(w.body), refs.ForwardingRules) {
		w.server.linkAddress(rule, w.ref)
	}
}

func (s *Server) linkAddress(rule *resource, address refs.Ref) {
	rule.links.add("IPAddress", address)
	s.put(rule.ref, rule.body, rule.links)
}

func (s *Server) showAddress(r *resource) object {
	// Users that the simulator does not model, such as instances, stay as they were seeded.
	users := slices.DeleteFunc(r.body.texts("users"), func(user string) bool { return strings.Contains(user, "/forwardingRules/") })
	users = append(users, mapSlice(sortedRefs(s.users[r.ref]), refs.Ref.Link)...)
	status := "RESERVED"
	if len(users) > 0 {
		status = "IN_USE"
	}
	return r.body.with(object{"status": status, "users": jsonList(users)})
}

func (w *write) checkSubnetwork() {
	w.requireField("network")
	prefix, err := netip.ParsePrefix(w.body.text("ipCidrRange"))
	w.check(err == nil, "ipCidrRange", "Must be a valid CIDR range.")
	if isProxyOnly(w.body) {
		w.requireField("role")
		w.check(prefix.Bits() <= 26, "ipCidrRange", "A proxy-only subnetwork must be /26 or larger.")
		taken := w.server.hasProxySubnet(w.links.one("network"), w.ref.Region, w.body.text("purpose"))
		w.check(w.body.text("role") != "ACTIVE" || !taken, "role", "There is an active subnetwork with this purpose already.")
	}
}

func (s *Server) hasProxySubnet(network refs.Ref, region, purpose string) bool {
	return slices.ContainsFunc(s.list(refs.Ref{Project: network.Project, Region: region, Kind: refs.Subnetworks}), func(r *resource) bool {
		return r.links.one("network") == network && r.body.text("purpose") == purpose && r.body.text("role") == "ACTIVE"
	})
}
