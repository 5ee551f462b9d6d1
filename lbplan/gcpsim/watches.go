package gcpsim

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

const (
	// probeLabel makes a name that only a wildcard answers.
	probeLabel  = "any-other-name"
	unnamedHost = probeLabel
)

func probeFor(name string) string { return strings.Replace(name, "*", probeLabel, 1) }

// watchKey is a name as the internet or a private network sees it, or an address
// that serves plain HTTP.
type watchKey struct {
	host string
	from viewpoint
	ip   netip.Addr
}

// watch follows one name through every change.
type watch struct {
	watchKey
	name     string // as outages give it
	observer *observer

	secure, plain, elsewhere bool // how it has been served
	undelegated              bool // the zone made for it has not answered for it yet
	wasPrivate               bool // a private zone has answered for it
	excused                  map[excuse]bool
	answer                   answer
	stale                    []cachedAnswer // earlier answers that resolvers may still give
	urlMap                   refs.Ref       // what a watched address last served
	outage                   int            // 1 + the index of its open outage, or 0
	gaps                     map[string]int // the indexes of the open outages that only some of its clients have

	// These are replaced whole, never edited, since a clone shares them.
	entrances []entrance // that have served it
	roots     []anchor   // that its clients trust
	exposure  exposure
	movedTo   []identity   // IAP services that took requests from another
	held      []netip.Addr // its addresses that a project holds
}

type cachedAnswer struct {
	answer
	until moment
}

func (w *watch) hasServed() bool { return w.secure || w.plain || w.elsewhere }

func (w *watch) clone() *watch {
	c := *w
	c.excused, c.stale, c.gaps = maps.Clone(w.excused), slices.Clone(w.stale), maps.Clone(w.gaps)
	return &c
}

// watchNames starts to follow names. It comes before the write that brings them up, so
// that it sees how a wildcard served them until then.
func (s *Server) watchNames(names ...string) {
	for _, name := range names {
		if strings.HasPrefix(name, "_") || strings.Contains(name, "._") || !hasValidLengths(name) {
			continue
		}
		host := probeFor(name)
		s.startWatch(watchKey{host: host}, name)
		aliases := mapSlice(s.watches[watchKey{host: host}].answer.hops, func(h hop) string { return h.data })
		for _, network := range s.networksAround(append(aliases, host)...) {
			s.startWatch(watchKey{host: host, from: network}, name)
		}
	}
}

// watchNamesIn follows the names of a certificate, a map entry or a URL map.
func (s *Server) watchNamesIn(kind refs.Kind, body object) {
	s.watchNames(namesIn(kind, body)...)
	if kind == refs.URLMaps {
		s.watchNames(slices.DeleteFunc(namedHosts(body), func(host string) bool { return !isHostname(host) })...)
	}
}

// watchNode follows a record's name and those between it and the apex, which exist once it does.
func (s *Server) watchNode(z *zone, name string) {
	for node := range lineage(name) {
		if s.watchNames(node); node == z.apex {
			return
		}
	}
}

func (s *Server) watchAddress(ip netip.Addr) {
	if key := (watchKey{host: unnamedHost, ip: ip}); ip.IsValid() && s.watches[key] == nil {
		s.wake(s.newWatch(key, "*").observer)
	}
}

func (s *Server) startWatch(key watchKey, name string) {
	if s.watches[key] == nil {
		s.runObserver(s.newWatch(key, name).observer)
	}
}

func (s *Server) newWatch(key watchKey, name string) *watch {
	w := &watch{watchKey: key, name: name, excused: map[excuse]bool{}, gaps: map[string]int{}}
	w.observer = s.newObserver(func(l *look) { w.update(l, &s.harm) })
	s.watches[key] = w
	return w
}

// awaitDelegation keeps the names under a new public zone on the DNS that they had, as
// their owner would until the zone holds their records.
func (s *Server) awaitDelegation(zone object) {
	apex := domainKey(zone.text("dnsName"))
	if s.lookAt(s.now).isUndelegated(apex) {
		return
	}
	for _, w := range s.watches {
		if zone.text("visibility") == "public" && w.from == internet && w.hasServed() && isUnder(w.host, apex) && s.lookAt(s.now).zoneFor(w.host, internet) == nil {
			w.undelegated = true
		}
	}
}
