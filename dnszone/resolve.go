package dnszone

import (
	"net/netip"
	"slices"

	"github.com/miekg/dns"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// Answer is what a resolver learns from one zone about a name's addresses.
type Answer struct {
	// Addresses holds the A and AAAA values, sorted, with all that a routing policy may give.
	Addresses []netip.Addr
	// Outside is the name, without the final dot, that another zone has to
	// answer: the target of a CNAME or ALIAS, or a name that is delegated.
	Outside string
	// AlsoOutside holds the other such names, where a routing policy picks among CNAMEs.
	AlsoOutside []string
	// Partial is set if some of those CNAMEs lead to no address, though others may.
	Partial bool
	// Wildcard is set if the name has no node of its own and a wildcard answers for it.
	Wildcard bool
	// TTL is how many seconds the answer may stay cached: the longest TTL on
	// the way, counting the negative-cache time if there is no address.
	TTL int64
	// Routed is set if a routing policy picks the answer, so that clients may get different ones.
	Routed bool
}

// maxChain is more CNAMEs than resolvers follow.
const maxChain = 16

// Resolve looks name up as a resolver would, with wildcards (RFC 4592), empty
// non-terminals, delegations, and CNAME chains inside the zone.
func (x *Index) Resolve(name string) Answer {
	var a Answer
	var outside []string
	branches := x.branches(hostname.Fold(name))
	first := branches[0][0]
	a.Wildcard = first.node != nil && first.node.name != first.name
	for _, hops := range branches {
		found := len(a.Addresses)
		for _, h := range hops {
			for _, s := range lists.Filter(h.sets(), RecordSet.isAddress) {
				a.TTL, a.Routed, a.Addresses = max(a.TTL, s.TTL), a.Routed || s.routed(), append(a.Addresses, s.addresses()...)
			}
		}
		switch last := hops[len(hops)-1].name; {
		case !x.covers(last):
			outside = append(outside, last)
		case x.cut(last) != nil:
			servers, _ := find(x.cut(last).sets, typeNS)
			outside, a.TTL = append(outside, last), max(a.TTL, servers.TTL)
		case len(a.Addresses) == found:
			a.TTL, a.Partial = max(a.TTL, x.negativeTTL()), true
		}
	}
	slices.SortFunc(a.Addresses, netip.Addr.Compare)
	a.Addresses = slices.Compact(a.Addresses)
	a.Partial = a.Partial && len(a.Addresses)+len(outside) > 0
	if outside = slices.Compact(slices.Sorted(slices.Values(outside))); len(outside) > 0 {
		a.Outside, a.AlsoOutside = outside[0], append(a.AlsoOutside, outside[1:]...)
	}
	return a
}

// Path returns the names whose records decide how name resolves: those of its chain of
// aliases, each followed by the wildcard, if any, that answers for it.
func (x *Index) Path(name string) (names []string) {
	for _, h := range slices.Concat(x.branches(hostname.Fold(name))...) {
		if names = append(names, h.name); h.node != nil && h.node.name != h.name {
			names = append(names, h.node.name)
		}
	}
	return names
}

// hop is one name on the way to an answer, and the node that answers for it, if any.
type hop struct {
	name string
	node *node
}

func (h hop) sets() []RecordSet {
	if h.node == nil {
		return nil
	}
	return h.node.sets
}

// trace follows the aliases from name. It ends where they end or leave the zone, or after maxChain.
func (x *Index) trace(name string, follows func(typ string) bool) []hop {
	var hops []hop
	for {
		h := hop{name, x.answering(name)}
		hops = append(hops, h)
		i := slices.IndexFunc(h.sets(), func(s RecordSet) bool { return follows(s.Type) })
		if i < 0 || len(hops) > maxChain {
			return hops
		}
		targets := h.node.sets[i].Values()
		if len(targets) == 0 {
			return hops
		}
		name = hostname.Fold(targets[0])
	}
}

// branches returns the trace from name, and then one from each further target that a routing policy on the way offers.
func (x *Index) branches(name string) [][]hop {
	branches := [][]hop{x.trace(name, isAlias)}
	var seen map[string]bool // made when first needed, as few names branch
	for i := 0; i < len(branches); i++ {
		for _, h := range branches[i] {
			alias, _ := find(h.sets(), typeCNAME)
			if !alias.routed() || seen[h.node.name] {
				continue
			}
			if seen == nil {
				seen = map[string]bool{}
			}
			seen[h.node.name] = true
			for j, target := range alias.Values() {
				if j > 0 {
					branches = append(branches, x.trace(hostname.Fold(target), isAlias))
				}
			}
		}
	}
	return branches
}

// answering returns name's own node, or else the wildcard at its closest encloser.
func (x *Index) answering(name string) *node {
	if x.outside(name) {
		return nil
	}
	if x.exists(name) {
		return x.nodes[name]
	}
	for !x.exists(name) {
		name = hostname.Parent(name)
	}
	if w := x.nodes[name].wildcard; w != nil && w.load > 0 {
		return w
	}
	return nil
}

// NegativeTTL returns how many seconds resolvers may remember that a name has no record.
func (x *Index) NegativeTTL() int64 {
	if x == nil || x.negativeTTL == nil {
		return defaultTTL
	}
	return x.negativeTTL()
}

// parseNegativeTTL returns how long the lack of a record is cached (RFC 2308).
func (x *Index) parseNegativeTTL() int64 {
	set, _ := find(x.at(x.origin), typeSOA)
	if soas := parsed[*dns.SOA](set); len(soas) > 0 {
		return min(set.TTL, int64(soas[0].Minttl))
	}
	return defaultTTL
}

// parsed returns those of the set's records that can be parsed.
func parsed[T dns.RR](s RecordSet) []T {
	var records []T
	for _, data := range s.Values() {
		if rr, err := parseRR(s.Type, data, ""); err == nil {
			records = append(records, rr.(T))
		}
	}
	return records
}

func (s RecordSet) addresses() []netip.Addr {
	var addrs []netip.Addr
	for _, value := range s.Values() {
		if addr, err := netip.ParseAddr(value); err == nil {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// Values returns every record that the set may answer with: its data, or all that its routing policy holds.
func (s RecordSet) Values() []string {
	if s.routed() {
		return s.Policy().Values()
	}
	return s.Data
}
