package gcpsim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// viewpoint is where a client is: on the internet, or in the network with this path.
type viewpoint string

const (
	internet viewpoint = ""
	// everyNetwork sees all private zones that some network does.
	everyNetwork viewpoint = "every"
	// unnamedNetwork sees the private zones for which a snapshot gives no network.
	unnamedNetwork viewpoint = "unnamed"
)

func networksOf(zone object) []viewpoint {
	return mapSlice(zone.object("privateVisibilityConfig").objects("networks"), func(network object) viewpoint {
		_, path, _ := strings.Cut(network.text("networkUrl"), "projects/")
		return viewpoint(cmp.Or(path, network.text("networkUrl"), string(unnamedNetwork)))
	})
}

// isSeenFrom reports whether a zone is among those that a client asks first.
func (z *zone) isSeenFrom(from viewpoint) bool {
	if from == internet {
		return !z.private
	}
	return slices.Contains(z.networks, from) || from == everyNetwork && len(z.networks) > 0
}

// bind shows a private zone to the networks in its body. First it starts to follow, from
// those networks, the names that the zone may hide.
func (s *Server) bind(z *zone, body object) {
	if !z.private {
		return
	}
	networks := networksOf(body)
	if s.seeding && len(networks) == 0 || slices.Contains(z.networks, unnamedNetwork) {
		networks = append(networks, unnamedNetwork)
	}
	watches := slices.SortedFunc(maps.Values(s.watches), func(a, b *watch) int { return a.observer.serial - b.observer.serial })
	for _, w := range watches {
		leadsHere := slices.ContainsFunc(w.answer.hops, func(h hop) bool { return isUnder(h.data, z.apex) })
		if !w.ip.IsValid() && (isUnder(w.host, z.apex) || leadsHere) {
			for _, network := range networks {
				s.startWatch(watchKey{host: w.host, from: network}, w.name)
			}
		}
	}
	z.networks = networks
}

// networksAround returns the networks that have a private zone at or above one of the names.
func (s *Server) networksAround(names ...string) (networks []viewpoint) {
	for _, name := range names {
		for apex := range lineage(name) {
			for _, z := range s.byApex[apex] {
				networks = append(networks, z.networks...)
			}
		}
	}
	return networks
}
