package promise

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

// dns holds the zones in the state, and says which of them answers a client.
type dns struct {
	zones    map[string][]*zone // by apex
	networks []string           // one of each set of networks that see the same zones at all times
	hasIPv6  bool               // some name has an AAAA record at some time
}

// A client is where queries come from.
type client struct {
	network string // "" on the internet
	// public is the zone that answers it, where several public zones have one name.
	public *zone
}

// An authority says when a zone answers for its name. A private zone does while it is bound
// to the client's network, and a public one while its parent delegates to it.
type authority struct {
	timeline timeline
	staleFor lag
	answers  func(version int, network string) bool
}

// privateAuthority follows the networks and GKE clusters that a private zone is bound to.
func privateAuthority(h *history) (a *authority, networks []string) {
	bound := make([][]string, len(h.versions))
	for i, v := range h.versions {
		for _, network := range body.Elements[body.Object](v.object, "privateVisibilityConfig.networks") {
			r, _ := refs.Resolve(body.String(network, "networkUrl"), refs.Ref{Project: h.ref.Project, Kind: refs.Networks})
			bound[i] = append(bound[i], r.String())
		}
		for _, cluster := range body.Elements[body.Object](v.object, "privateVisibilityConfig.gkeClusters") {
			bound[i] = append(bound[i], body.String(cluster, "gkeClusterName"))
		}
	}
	answers := func(version int, network string) bool { return slices.Contains(bound[version], network) }
	return &authority{h.timeline, instant, answers}, slices.Concat(bound...)
}

// delegatedAuthority follows the NS set that a parent has for a zone with these name servers, if they are known.
func delegatedAuthority(delegation *recordSet, servers []string) *authority {
	isZones := func(value string) bool {
		return slices.ContainsFunc(servers, func(server string) bool { return hostname.Fold(server) == hostname.Fold(value) })
	}
	return &authority{
		timeline: delegation.timeline,
		staleFor: func(version int) time.Duration {
			if previous := delegation.versions[version-1]; previous != nil {
				return previous.ttl
			}
			return 0
		},
		answers: func(version int, _ string) bool {
			set := delegation.versions[version]
			return set != nil && (len(servers) == 0 || slices.ContainsFunc(set.values, isZones))
		},
	}
}

// pattern spells the versions in which a zone answers a network, such as "01".
func (a *authority) pattern(network string) string {
	pattern := make([]byte, len(a.timeline))
	for version := range pattern {
		if pattern[version] = '0'; a.answers(version, network) {
			pattern[version] = '1'
		}
	}
	return string(pattern)
}

// everAnswers reports whether a zone answers a network at any time, and whether it does at all times.
func (z *zone) everAnswers(network string) (ever, always bool) {
	if z.authority == nil {
		return true, true
	}
	always = true
	for version := range z.authority.timeline {
		answers := z.authority.answers(version, network)
		ever, always = ever || answers, always && answers
	}
	return ever, always
}

// setAuthorities ties each public zone to its delegation, where the plan changes that, and
// finds the networks. A public zone that the plan makes and does not delegate answers nobody.
func (d *dns) setAuthorities(all []*zone) {
	patterns := map[string]string{}
	for i, z := range all {
		if z.isPrivate {
			var networks []string
			z.authority, networks = privateAuthority(z.history)
			for _, network := range slices.Compact(slices.Sorted(slices.Values(networks))) {
				patterns[network] += fmt.Sprint(i, ":", z.authority.pattern(network), " ")
			}
		} else if delegation := d.editedDelegation(z.apex); delegation != nil {
			z.authority = delegatedAuthority(delegation, body.Elements[string](z.versions[0].object, "nameServers"))
		} else if !z.exists(0) {
			d.zones[z.apex] = slices.DeleteFunc(d.zones[z.apex], func(other *zone) bool { return other == z })
		}
	}
	seen := map[string]bool{}
	for _, network := range slices.Sorted(maps.Keys(patterns)) {
		if !seen[patterns[network]] {
			seen[patterns[network]], d.networks = true, append(d.networks, network)
		}
	}
}

// editedDelegation returns the NS set that a public zone above apex has for it, if the plan changes that.
func (d *dns) editedDelegation(apex string) *recordSet {
	for above := hostname.Parent(apex); above != ""; above = hostname.Parent(above) {
		for _, parent := range d.zones[above] {
			if set := parent.setAt(apex, "NS"); set != nil && len(set.timeline) > 1 && parent.exists(0) {
				return set
			}
		}
	}
	return nil
}

// zonesFor returns the zones that may answer a client for name, in the order in which they
// are tried: private ones hide public ones, and the longest match comes first.
func (d *dns) zonesFor(c client, name string) []*zone {
	var found []*zone
	for _, private := range [...]bool{true, false} {
		if private && c.network == "" {
			continue
		}
		for apex := name; apex != ""; apex = hostname.Parent(apex) {
			for _, z := range d.zones[apex] {
				isRival := !private && z.authority == nil && c.public != nil && c.public != z && c.public.apex == apex
				if z.isPrivate != private || isRival {
					continue
				}
				ever, always := z.everAnswers(c.network)
				if ever {
					found = append(found, z)
				}
				if always {
					return found
				}
			}
		}
	}
	return found
}

// clientsOf returns one client for each way in which name may be answered.
func (d *dns) clientsOf(name string) []client {
	clients := []client{{}}
	if zones := d.zonesFor(client{}, name); len(zones) > 0 {
		first := zones[len(zones)-1]
		for _, z := range d.zones[first.apex] {
			if z != first && !z.isPrivate && z.authority == nil {
				clients = append(clients, client{public: z})
			}
		}
	}
	for _, network := range d.networks {
		c := client{network: network}
		if zones := d.zonesFor(c, name); len(zones) > 0 && zones[0].isPrivate {
			clients = append(clients, c)
		}
	}
	return clients
}

// changesZone reports whether the plan changes which zone answers a client for name.
func (d *dns) changesZone(c client, name string) bool {
	zones := d.zonesFor(c, name)
	if len(zones) == 0 {
		return false
	}
	_, always := zones[0].everAnswers(c.network)
	return !always
}

// answers returns all that a client can be told about the addresses of name, in one family or in any.
func (d *dns) answers(o *order, m moment, c client, name string, f family) []answer {
	q := query{state: partialState{order: o, moment: m}, name: name, family: f}
	q.ask(d.zonesFor(c, name), c.network)
	return q.answers
}

// ask puts the query to the first of the zones that has authority.
func (q *query) ask(zones []*zone, network string) {
	if len(zones) == 0 {
		q.found(nil, noZone, nil)
		return
	}
	z := zones[0]
	if z.authority == nil {
		q.search(z)
		return
	}
	for version := range q.state.views(z.authority.timeline, z.authority.staleFor) {
		if z.authority.answers(version, network) {
			q.search(z)
		} else {
			q.ask(zones[1:], network)
		}
	}
}
