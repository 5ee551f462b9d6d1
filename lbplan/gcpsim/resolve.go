package gcpsim

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/safelb/safelb/refs"
)

const (
	externalTTL  = 5 * time.Minute
	maxAliasHops = 8
)

// elsewhere stands for the address of a CNAME's target that the simulator knows nothing of.
var elsewhere = netip.MustParseAddr("192.0.2.254")

// answer is the outcome of resolving a name's addresses.
type answer struct {
	hops      []hop
	addresses []netip.Addr
	assumed   string // the name, if it ends at one that is taken to have the records it needs
}

// hop is one link of a CNAME chain, which resolvers cache on its own.
type hop struct {
	data string
	ttl  time.Duration
}

// staleFor returns how long resolvers may still give a after the records became next.
func (a answer) staleFor(next answer) time.Duration {
	for i, h := range a.hops {
		if i >= len(next.hops) || h != next.hops[i] {
			return h.ttl
		}
	}
	return 0
}

// zoneFor returns the zone that answers for name: of those that resolvers reach, the oldest with the longest match.
func (l *look) zoneFor(name string, from viewpoint) *zone {
	for apex := range lineage(name) {
		l.read(topic{name: apex})
		for _, z := range l.byApex[apex] {
			if !z.isSeenFrom(from) || !z.private && !l.isReached(z) {
				continue
			}
			if l.isDelegatedAway(z, name) || z.private && passesQueriesOn(l.body(z.ref)) {
				return nil
			}
			return z
		}
	}
	return nil
}

func (l *look) node(z *zone, name string) map[string]object {
	l.read(topic{zone: z, name: name})
	return z.nodes[name]
}

func (l *look) isDelegatedAway(z *zone, name string) bool {
	for ; name != z.apex; name = parentOf(name) {
		if l.node(z, name)["NS"] != nil {
			return true
		}
	}
	return false
}

// answering returns the record sets that answer for name. A wildcard stands in only
// below the closest name that exists, and a name exists if any below it does (RFC 4592).
func (l *look) answering(z *zone, name string) map[string]object {
	for encloser := range lineage(name) {
		node := l.node(z, encloser)
		if z.weight[encloser] > 0 && encloser == name {
			return node
		} else if z.weight[encloser] > 0 {
			return l.node(z, "*."+encloser)
		}
	}
	return nil
}

// isBogus reports whether the parent zone still vouches for a zone that is not signed.
func (l *look) isBogus(z *zone) bool {
	parent := l.zoneFor(parentOf(z.apex), internet)
	return !z.private && parent != nil && l.node(parent, z.apex)["DS"] != nil && isSigned(l.body(parent.ref)) && !isSigned(l.body(z.ref))
}

// resolve asks the authoritative servers, from the internet or from inside a network.
func (l *look) resolve(name string, from viewpoint) answer { return l.resolveOn(name, from, answer{}) }

// resolveOn goes on from the aliases that have led to name.
func (l *look) resolveOn(name string, from viewpoint, a answer) answer {
	for len(a.hops) < maxAliasHops {
		var z *zone
		if from != internet {
			z = l.zoneFor(name, from)
		}
		if z == nil {
			z = l.zoneFor(name, internet)
		}
		if z == nil {
			return l.resolveOutside(name, a)
		}
		node := l.answering(z, name)
		if l.isBogus(z) {
			node = nil
		}
		if w := l.watches[watchKey{host: name}]; w != nil && w.undelegated && !z.private && node["A"] == nil && node["AAAA"] == nil && node["CNAME"] == nil {
			return l.resolveOutside(name, a)
		}
		alias := node["CNAME"]
		if alias == nil && node["A"] == nil && node["AAAA"] == nil {
			alias = node["ALIAS"]
		}
		targets := recordData(alias)
		if len(targets) == 0 {
			return l.addAddresses(a, z, node)
		}
		if len(targets) > 1 {
			return l.resolveEach(mapSlice(targets, domainKey), l.ttl(alias), from, a)
		}
		name = domainKey(targets[0])
		a.hops = append(a.hops, hop{name, l.ttl(alias)})
	}
	return a
}

// resolveEach follows each CNAME that a routing policy may give. If one leads nowhere, that is the answer, since some clients get it.
func (l *look) resolveEach(targets []string, ttl time.Duration, from viewpoint, a answer) answer {
	choice := hop{strings.Join(targets, " "), ttl}
	if slices.Contains(a.hops, choice) {
		return a // the aliases form a loop
	}
	a.hops = append(slices.Clip(a.hops), choice)
	all := answer{hops: slices.Clone(a.hops)}
	for _, target := range targets {
		branch := l.resolveOn(target, from, answer{hops: slices.Clone(a.hops)})
		addresses := l.addressesOf("", branch)
		if len(addresses) == 0 {
			return branch
		}
		all.hops, all.addresses = append(all.hops, branch.hops[len(a.hops):]...), append(all.addresses, addresses...)
	}
	slices.SortFunc(all.addresses, netip.Addr.Compare)
	all.addresses = slices.Compact(all.addresses)
	return all
}

func (l *look) ttl(set object) time.Duration {
	if l.instant {
		return 0
	}
	return time.Duration(min(max(set.number("ttl"), 0), 1<<31)) * time.Second
}

func (l *look) addAddresses(a answer, z *zone, node map[string]object) answer {
	data := slices.Concat(recordData(node["A"]), recordData(node["AAAA"]))
	for _, text := range data {
		if ip, err := netip.ParseAddr(text); err == nil {
			a.addresses = append(a.addresses, ip)
		}
	}
	ttl := max(l.ttl(node["A"]), l.ttl(node["AAAA"]))
	if len(data) == 0 {
		ttl = l.negativeTTL(z.nodes[z.apex]["SOA"])
	}
	a.hops = append(a.hops, hop{strings.Join(data, " "), ttl})
	return a
}

func (l *look) negativeTTL(soa object) time.Duration {
	text := strings.Join(soa.texts("rrdatas"), "")
	minimum, _ := strconv.ParseUint(text[strings.LastIndexByte(text, ' ')+1:], 10, 31)
	return min(l.ttl(soa), time.Duration(minimum)*time.Second)
}

// policyParts are the keys that lead from a record set to the answers of its routing policy.
var policyParts = words("routingPolicy wrr geo primaryBackup primaryTargets backupGeoTargets items healthCheckedTargets internalLoadBalancers")

// recordData returns a set's data, with all that its routing policy may answer.
func recordData(value any) (data []string) {
	if list, ok := value.([]any); ok {
		return slices.Concat(mapSlice(list, recordData)...)
	}
	o := asObject(value)
	data = slices.Concat(o.texts("rrdatas"), o.texts("externalEndpoints"))
	for _, key := range policyParts {
		if o.has(key) {
			data = append(data, recordData(o[key])...)
		}
	}
	if o.has("ipAddress") {
		data = append(data, o.text("ipAddress"))
	}
	return data
}

func (l *look) resolveOutside(name string, a answer) answer {
	l.read(worldTopic)
	addresses, known := l.external[name]
	if !known {
		addresses, known = l.external[wildcardOver(name)]
	}
	if !known && !l.isUndelegated(name) {
		a.assumed = name
		return a
	}
	a.addresses = addresses
	a.hops = append(a.hops, hop{strings.Join(mapSlice(addresses, netip.Addr.String), " "), l.ttl(object{"ttl": int(externalTTL.Seconds())})})
	return a
}

// addressesOf returns where clients connect for host, given its answer.
func (l *look) addressesOf(host string, a answer) []netip.Addr {
	if a.assumed == "" {
		return a.addresses
	}
	// A name that DNS leads out of the zones is ours only if its target is.
	candidates := l.frontendsFor(a.assumed)
	if len(candidates) == 0 && a.assumed != host {
		return []netip.Addr{elsewhere}
	}
	// Nobody would move a name to a frontend that is not up yet, so those come last.
	var open, opening []netip.Addr
	for _, ip := range candidates {
		if l.isOpening(ip) {
			opening = append(opening, ip)
		} else {
			open = append(open, ip)
		}
	}
	var secure, plain, failing []netip.Addr
	for _, ip := range append(open, opening...) {
		if slices.ContainsFunc(secure, func(other netip.Addr) bool { return other.Is4() == ip.Is4() }) {
			continue
		}
		if v := l.visit(ip, host, nil); v.secure.serves() {
			secure = append(secure, ip)
		} else if v.plain.serves() {
			plain = append(plain, ip)
		} else if v.secure.settled || v.plain.settled {
			failing = append(failing, ip)
		}
	}
	if secure != nil {
		return secure
	}
	return slices.Concat(plain, failing, candidates)[:min(1, len(candidates))]
}

// isOpening reports whether a new forwarding rule at ip has yet to reach some front end.
func (l *look) isOpening(ip netip.Addr) bool {
	l.read(topic{ip: ip})
	return slices.ContainsFunc(l.holders[ip], func(rule refs.Ref) bool {
		views := l.views(rule)
		return views[0].body == nil && views[len(views)-1].body != nil
	})
}

func (s *Server) publicAddresses(host string) []netip.Addr {
	if host = domainKey(host); !hasValidLengths(host) {
		return nil
	}
	s.lock()
	defer s.unlock()
	l := s.lookAt(s.now)
	a := l.resolve(host, internet)
	if a.assumed != "" {
		// Its owner may have chosen any frontend that serves it, so only a sole one is known.
		idle := func(ip netip.Addr) bool { v := l.visit(ip, host, nil); return !v.secure.serves() && !v.plain.serves() }
		if len(slices.DeleteFunc(slices.Clone(l.frontendsFor(a.assumed)), idle)) > 1 {
			return nil
		}
	}
	return slices.Clone(l.addressesOf(host, a))
}

// LookupNetIP resolves host in public DNS, as a resolver with an empty cache would.
// The network is "ip", "ip4" or "ip6". With no address, the error is a [*net.DNSError].
func (s *Server) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return lookupResult(s.publicAddresses(host), network, host)
}

func lookupResult(addresses []netip.Addr, network, host string) ([]netip.Addr, error) {
	if network != "ip" && network != "ip4" && network != "ip6" {
		return nil, net.UnknownNetworkError(network)
	}
	addresses = slices.DeleteFunc(addresses, func(ip netip.Addr) bool { return network != "ip" && ip.Is4() != (network == "ip4") })
	if len(addresses) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return addresses, nil
}
