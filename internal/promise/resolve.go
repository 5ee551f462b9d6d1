package promise

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
)

// What a name can resolve to, besides an address.
const (
	noAddress     = ""
	otherProvider = "another provider"
)

const maxAliases = 8

// resolve calls then with each address in a family that a client may hold for the name, until it returns an error.
func (n *servedName) resolve(s *partialState, f family, then func(address string) error) error {
	return n.resolveAs(s, n.client, n.host, f, 0, then)
}

func (n *servedName) resolveAs(s *partialState, c client, name string, f family, aliases int, then func(string) error) (err error) {
	for _, a := range n.answers(n.order, s.moment, c, name, f) {
		if a.zone != nil && !slices.Contains(n.zonesAsked, a.zone) {
			n.zonesAsked = append(n.zonesAsked, a.zone)
		}
		wasOld := n.isAnswerOld
		n.isAnswerOld, n.lastAsked = wasOld || a.isOld, name
		s.assume(a.done, a.notYet, func() { err = n.follow(s, c, a, f, aliases, then) })
		n.isAnswerOld = wasOld
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *servedName) follow(s *partialState, c client, a answer, f family, aliases int, then func(string) error) error {
	switch {
	case n.isAnswerOld && (a.records == nil || a.kind == passedOn || aliases > maxAliases):
		return nil // an old alias is followed only to a load balancer
	case a.kind == noRecords || aliases > maxAliases:
		return then(noAddress)
	case a.kind == noZone && aliases == 0:
		return n.resolveOutside(s, false, then)
	case a.kind == passedOn && a.zone.isPrivate:
		return then(otherProvider)
	case a.kind == noZone, a.kind == passedOn, len(a.records.values) == 0:
		return n.resolveOutside(s, true, then)
	case a.kind == "CNAME", a.kind == "ALIAS":
		if !a.zone.isPrivate {
			c.network = "" // public servers follow the alias, and see no private zone
		}
		return n.followAliases(s, c, a.records, f, aliases, then)
	}
	for _, value := range a.records.values {
		if err := then(n.addressIn(value)); err != nil {
			return err
		}
	}
	return nil
}

// followAliases follows each target of a set, of which a routing policy can have several.
func (n *servedName) followAliases(s *partialState, c client, set *records, f family, aliases int, then func(string) error) error {
	if slices.Contains(n.following, set) {
		return then(noAddress) // they form a loop
	}
	n.following = append(n.following, set)
	defer func() { n.following = n.following[:len(n.following)-1] }()
	for _, target := range set.values {
		if err := n.resolveAs(s, c, hostname.Fold(target), f, aliases+1, then); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) addressIn(value string) string {
	if v.listeners[value] != nil {
		return value
	}
	if r, ok := v.Placeholder(value); ok {
		return v.addressOf(v.history(r))
	}
	return literal(value)
}

// resolveOutside stands in for records that were not observed. They are taken to give
// the addresses that serve the name at the start, until a wait has seen them move.
// isReferred says that a zone sent the client there, so the name is taken to have some address.
func (n *servedName) resolveOutside(s *partialState, isReferred bool, then func(string) error) (err error) {
	if !n.isGuessed {
		n.outside, n.isGuessed = n.guessOutside(), true
	}
	if len(n.outside) == 0 {
		if isReferred {
			return then(otherProvider)
		}
		return then(noAddress)
	}
	for _, o := range n.outside {
		s.assume(o.done, o.notYet, func() { err = then(o.address) })
		if err != nil {
			return err
		}
	}
	return nil
}

// outsideRecord is an address that a name is taken to have while some steps are done and some facts do not hold.
type outsideRecord struct {
	address string
	done    []int
	notYet  []fact
}

func (n *servedName) guessOutside() []outsideRecord {
	isInZone := len(n.zonesFor(n.client, n.host)) > 0
	if n.trustsOnlyZones || isInZone && !n.isCertified {
		return nil
	}
	var all []outsideRecord
	var others []string
	var moves []int
	for _, address := range n.addresses {
		routes := n.routesAt(n.start, address)
		if len(routes) == 0 {
			others = append(others, address)
			continue
		}
		if n.dependsOnPrivateZone() && routes[0].isInternal() {
			continue // nothing suggests that an internal name resolves without its private zone
		}
		record := outsideRecord{address: address}
		for _, wait := range n.moves {
			if n.awaitsMoveFrom(wait, address) {
				record.notYet, moves = append(record.notYet, fact{wait, n.cachingLeft(address)}), append(moves, wait)
			}
		}
		// With no name to ask public DNS about, a plan can only give such an address up.
		isAwaited, hasCertificate := len(record.notYet) > 0, n.isCertified || n.certified[wildcardOver(n.name)]
		if isAwaited || hasCertificate || n.isListening(address) {
			all = append(all, record)
		}
	}
	// A new name that a redirect leads to is taken to point here already, as nothing shows otherwise.
	isNewTarget := n.isRedirectTarget && !isInZone && len(all) == 0
	for _, address := range others {
		if (len(moves) > 0 || isNewTarget) && len(n.routesAt(n.end, address)) > 0 {
			all = append(all, outsideRecord{address: address, done: moves})
		}
	}
	return all
}

// dependsOnPrivateZone reports whether a private zone answers for the name, though not this client at all times.
func (n *servedName) dependsOnPrivateZone() bool {
	if n.client.network != "" {
		return n.changesZone(n.client, n.host)
	}
	isAlwaysPrivate := func(c client) bool { return c.network != "" && !n.changesZone(c, n.host) }
	return len(n.zonesFor(n.client, n.host)) == 0 && slices.ContainsFunc(n.clientsOf(n.host), isAlwaysPrivate)
}

func (r *route) isInternal() bool {
	return strings.HasPrefix(body.String(r.rule.versions[0].object, "loadBalancingScheme"), "INTERNAL")
}

func (v *verifier) isListening(address string) bool {
	return slices.ContainsFunc(v.listeners[address], func(l *listener) bool { return v.routeOf(v.end, l) != nil })
}

// awaitsMoveFrom reports whether a wait ends only once the name has left an address.
// For a name that no certificate lists, the others stand in.
func (n *servedName) awaitsMoveFrom(wait int, address string) bool {
	return slices.ContainsFunc(n.Steps[wait].Addresses, func(a netip.Addr) bool { return a.String() == address }) &&
		(!n.isCertified || n.namesOf(wait)[n.name])
}

// namesOf returns the names that a wait asks about, and the wildcards that they probe.
func (v *verifier) namesOf(wait int) map[string]bool {
	if v.awaitedNames[wait] == nil {
		names := map[string]bool{}
		for _, name := range v.Steps[wait].Names {
			names[hostname.Fold(name)], names[wildcardOver(hostname.Fold(name))] = true, true
		}
		v.awaitedNames[wait] = names
	}
	return v.awaitedNames[wait]
}

func wildcardOver(name string) string { return "*." + hostname.Parent(name) }

// exampleHost returns a host that only the pattern itself matches.
func exampleHost(pattern string) string {
	const label = "unlisted-by-safelb"
	if pattern == anyHost {
		return label + ".test"
	}
	if rest, isWildcard := strings.CutPrefix(pattern, "*"); isWildcard {
		return label + rest
	}
	return pattern
}
