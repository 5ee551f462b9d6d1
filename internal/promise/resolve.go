package promise

import (
	"net/netip"
	"slices"
	"strings"
	"time"
)

// What a name can resolve to, besides an address.
const (
	nowhere   = ""
	elsewhere = "another provider"
)

const maxAliases = 8

// zonesOf returns the zones that may answer for name: the innermost public ones and the innermost private ones.
func (v *survey) zonesOf(name string) []*zone {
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

// resolve calls then with each address that a client may hold for the subject, until it returns an error.
func (n *subject) resolve(s *scene, then func(address string) error) error {
	if n.zone == nil {
		return n.resolveOutside(s, then)
	}
	return n.resolveIn(s, n.zone, n.host, 0, then)
}

func (n *subject) resolveIn(s *scene, z *zone, name string, aliases int, then func(string) error) (err error) {
	if z.isDelegated(name) {
		return n.resolveOutside(s, then)
	}
	for _, a := range z.answers(n.order, s.moment, name) {
		s.suppose(a.done, a.denied, func() { err = n.follow(s, a, aliases, then) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *subject) follow(s *scene, a answer, aliases int, then func(string) error) error {
	switch {
	case a.records == nil || aliases > maxAliases:
		return then(nowhere)
	case len(a.records.values) == 0:
		return n.resolveOutside(s, then)
	case a.kind == "CNAME":
		target := hostName(a.records.values[0])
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

func (v *survey) addressIn(value string) string {
	if v.listeners[value] != nil {
		return value
	}
	if r, ok := v.Placeholder(value); ok {
		return v.addressOf(v.history(r))
	}
	return literal(value)
}

// resolveOutside stands in for records that were not observed. They are taken to give
// the addresses that serve the subject at the start, until a wait has seen them move.
func (n *subject) resolveOutside(s *scene, then func(string) error) (err error) {
	if n.outside == nil {
		n.outside = n.guessOutside()
	}
	for _, o := range n.outside {
		s.suppose(o.done, o.denied, func() { err = then(o.address) })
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
	denied  []fact
}

func (n *subject) guessOutside() []outsideRecord {
	if n.zone != nil && !n.isSpelled {
		return []outsideRecord{{address: elsewhere}}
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
			if n.seesLeave(wait, address) {
				// The name's TTL is not known, so any wait counts.
				record.denied, moves = append(record.denied, fact{wait, time.Nanosecond}), append(moves, wait)
			}
		}
		// With no name to ask public DNS about, a plan can only give such an address up.
		if len(record.denied) > 0 || n.isSpelled || n.spelled[wildcardOver(n.name)] || n.isListening(address) {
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
		return []outsideRecord{{address: elsewhere}}
	default:
		return []outsideRecord{{address: nowhere}}
	}
}

func (v *survey) isListening(address string) bool {
	return slices.ContainsFunc(v.listeners[address], func(l *listener) bool { return v.routeOf(v.end, l) != nil })
}

// seesLeave reports whether a wait ends only once the subject has left an address.
// For a name that no certificate spells, the others stand in.
func (n *subject) seesLeave(wait int, address string) bool {
	return slices.ContainsFunc(n.Steps[wait].Addresses, func(a netip.Addr) bool { return a.String() == address }) &&
		(!n.isSpelled || n.namesOf(wait)[n.name])
}

// namesOf returns the names that a wait asks about, and the wildcards that they probe.
func (v *survey) namesOf(wait int) map[string]bool {
	if v.probed[wait] == nil {
		names := map[string]bool{}
		for _, name := range v.Steps[wait].Names {
			names[hostName(name)], names[wildcardOver(hostName(name))] = true, true
		}
		v.probed[wait] = names
	}
	return v.probed[wait]
}

func wildcardOver(name string) string { return "*." + parentName(name) }

// probe returns a host that only the pattern itself matches.
func probe(pattern string) string {
	const label = "unlisted-by-safelb"
	if pattern == anyHost {
		return label + ".test"
	}
	if rest, isWildcard := strings.CutPrefix(pattern, "*"); isWildcard {
		return label + rest
	}
	return pattern
}
