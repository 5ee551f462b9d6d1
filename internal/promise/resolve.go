package promise

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/hostname"
)

// What a name can resolve to, besides an address.
const (
	noAddress     = ""
	otherProvider = "another provider"
)

const maxAliases = 8

// zonesOf returns the zones that may answer for name: the innermost public ones and the innermost private ones.
func (v *verifier) zonesOf(name string) []*zone {
	var found []*zone
	for ; name != ""; name = parentName(name) {
		inner := found
		for _, z := range v.zones[name] {
			if !slices.ContainsFunc(inner, func(other *zone) bool { return other.isPrivate == z.isPrivate }) {
				found = append(found, z)
			}
		}
	}
	return found
}

// resolve calls then with each address that a client may hold for the name, until it returns an error.
func (n *servedName) resolve(s *partialState, then func(address string) error) error {
	if n.zone == nil {
		return n.resolveOutside(s, then)
	}
	return n.resolveIn(s, n.zone, n.host, 0, then)
}

func (n *servedName) resolveIn(s *partialState, z *zone, name string, aliases int, then func(string) error) (err error) {
	if z.isDelegated(name) {
		return n.resolveOutside(s, then)
	}
	for _, a := range z.answers(n.order, s.moment, name) {
		s.assume(a.done, a.notYet, func() { err = n.follow(s, a, aliases, then) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *servedName) follow(s *partialState, a answer, aliases int, then func(string) error) error {
	switch {
	case a.records == nil || aliases > maxAliases:
		return then(noAddress)
	case len(a.records.values) == 0:
		return n.resolveOutside(s, then)
	case a.kind == "CNAME":
		target := hostname.Fold(a.records.values[0])
		zones := n.zonesOf(target)
		if len(zones) == 0 {
			return n.resolveOutside(s, then)
		}
		alike := slices.IndexFunc(zones, func(z *zone) bool { return z.isPrivate == n.zone.isPrivate })
		return n.resolveIn(s, zones[max(alike, 0)], target, aliases+1, then)
	}
	for _, value := range a.records.values {
		if err := then(n.addressIn(value)); err != nil {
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
func (n *servedName) resolveOutside(s *partialState, then func(string) error) (err error) {
	if n.outside == nil {
		n.outside = n.guessOutside()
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
	if n.zone != nil && !n.isCertified {
		return []outsideRecord{{address: otherProvider}}
	}
	var all []outsideRecord
	var others []string
	var moves []int
	for _, address := range n.addresses {
		if len(n.routesAt(n.start, address)) == 0 {
			others = append(others, address)
			continue
		}
		record := outsideRecord{address: address}
		for _, wait := range n.moves {
			if n.awaitsMoveFrom(wait, address) {
				// The name's TTL is not known, so any wait counts.
				record.notYet, moves = append(record.notYet, fact{wait, time.Nanosecond}), append(moves, wait)
			}
		}
		// With no name to ask public DNS about, a plan can only give such an address up.
		isAwaited, hasCertificate := len(record.notYet) > 0, n.isCertified || n.certified[wildcardOver(n.name)]
		if isAwaited || hasCertificate || n.isListening(address) {
			all = append(all, record)
		}
	}
	for _, address := range others {
		if len(moves) > 0 && len(n.routesAt(n.end, address)) > 0 {
			all = append(all, outsideRecord{address: address, done: moves})
		}
	}
	switch {
	case len(all) > 0:
		return all
	case n.zone != nil:
		return []outsideRecord{{address: otherProvider}}
	default:
		return []outsideRecord{{address: noAddress}}
	}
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

func wildcardOver(name string) string { return "*." + parentName(name) }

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
