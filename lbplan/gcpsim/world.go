package gcpsim

import (
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/refs"
)

// world is what the simulator is told about everything outside the three APIs.
type world struct {
	stuck        map[string]bool
	unhealthy    refSet
	failingPaths map[string]bool
	external     map[string][]netip.Addr
	undelegated  map[string]bool
	listeners    map[refs.Ref][]listener
	iapAccess    refSet
}

func newWorld() world {
	return world{map[string]bool{}, refSet{}, map[string]bool{}, map[string][]netip.Addr{}, nil, map[refs.Ref][]listener{}, nil}
}

// worldTopic is touched by every change to the world.
var worldTopic = topic{}

// worldFacts is the _sim key of a snapshot.
type worldFacts struct {
	StuckDomains    []string                `json:"stuckDomains,omitempty"`
	UnhealthyGroups []refs.Ref              `json:"unhealthyGroups,omitempty"`
	FailingPaths    []string                `json:"failingPaths,omitempty"`
	ExternalDNS     map[string][]netip.Addr `json:"externalDNS,omitempty"`
	Undelegated     []string                `json:"undelegatedZones,omitempty"`
	Listeners       map[refs.Ref][]listener `json:"listeners,omitempty"`
	IAPAccess       []refs.Ref              `json:"iapAccess,omitempty"`
}

func (w *world) facts() worldFacts {
	return worldFacts{
		slices.Sorted(maps.Keys(w.stuck)), sortedRefs(w.unhealthy), slices.Sorted(maps.Keys(w.failingPaths)), w.external,
		slices.Sorted(maps.Keys(w.undelegated)), w.listeners, sortedRefs(w.iapAccess),
	}
}

func (w *world) readFacts(data []byte) error {
	var facts worldFacts
	if json.Unmarshal(data, &facts) != nil {
		return errors.New("expected lists of stuckDomains, undelegatedZones, unhealthyGroups, failingPaths and iapAccess, externalDNS from names to IP addresses, and listeners from groups to ports and protocols")
	}
	w.stuck = setOf(mapSlice(facts.StuckDomains, domainKey)...)
	w.undelegated = setOf(mapSlice(facts.Undelegated, domainKey)...)
	w.unhealthy, w.failingPaths = setOf(facts.UnhealthyGroups...), setOf(facts.FailingPaths...)
	w.iapAccess = setOf(facts.IAPAccess...)
	for group, listeners := range facts.Listeners {
		if err := checkListeners(listeners); err != nil {
			return err
		}
		w.listeners[group] = listeners
	}
	for name, addresses := range facts.ExternalDNS {
		w.external[domainKey(name)] = addresses
	}
	return nil
}

func (s *Server) changeWorld(change func()) {
	s.lock()
	defer s.unlock()
	change()
	s.touch(worldTopic)
}

// SetStuckDomains replaces the domains that never pass validation.
func (s *Server) SetStuckDomains(domains ...string) {
	s.changeWorld(func() { s.stuck = setOf(mapSlice(domains, domainKey)...) })
}

// SetUnhealthyGroups replaces the instance groups and network endpoint groups that are down.
func (s *Server) SetUnhealthyGroups(groups ...refs.Ref) {
	s.changeWorld(func() { s.unhealthy = setOf(groups...) })
}

// SetFailingPaths replaces the request paths on which every health check fails.
func (s *Server) SetFailingPaths(paths ...string) {
	s.changeWorld(func() { s.failingPaths = setOf(paths...) })
}

// SetExternalDNS sets the public addresses of a name outside the simulator's zones.
// With none, the name does not resolve.
func (s *Server) SetExternalDNS(name string, addresses ...netip.Addr) {
	s.changeWorld(func() {
		s.external[domainKey(name)] = slices.Clone(addresses)
		s.watchNames(domainKey(name))
	})
}
