package gcpsim

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

// Outage is a time in which some requests for a name that had served could fail.
type Outage struct {
	Host   string   `json:"host"` // *.d for a wildcard; * for plain HTTP with no known name
	From   float64  `json:"from"` // simulated seconds since the start
	To     *float64 `json:"to"`   // nil while it lasts
	Reason string   `json:"reason"`
}

const (
	// probeLabel makes a name that only a wildcard answers.
	probeLabel  = "any-other-name"
	unnamedHost = probeLabel
)

func probeFor(name string) string { return strings.Replace(name, "*", probeLabel, 1) }

// watchKey is a name as the internet or a private network sees it, or an address
// that serves plain HTTP.
type watchKey struct {
	host    string
	private bool
	ip      netip.Addr
}

// watch follows one name through every change.
type watch struct {
	watchKey
	name     string // as outages give it
	observer *observer

	secure, plain, elsewhere bool // how it has been served
	undelegated              bool // the zone made for it has not answered for it yet
	excused                  refSet
	answer                   answer
	stale                    []cachedAnswer // earlier answers that resolvers may still give
	urlMap                   refs.Ref       // what a watched address last served
	outage                   int            // 1 + the index of its open outage, or 0
}

type cachedAnswer struct {
	answer
	until moment
}

func (w *watch) hasServed() bool { return w.secure || w.plain || w.elsewhere }

// watchNames starts to follow names. It comes before the write that brings them up, so
// that it sees how a wildcard served them until then.
func (s *Server) watchNames(names ...string) {
	for _, name := range names {
		if strings.HasPrefix(name, "_") || strings.Contains(name, "._") || !hasValidLengths(name) {
			continue
		}
		host := probeFor(name)
		s.startWatch(watchKey{host: host}, name)
		if s.lookAt(s.now).zoneFor(host, true) != nil {
			s.startWatch(watchKey{host: host, private: true}, name)
		}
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
	w := &watch{watchKey: key, name: name, excused: refSet{}}
	w.observer = s.newObserver(func(l *look) { s.outages = w.update(l, s.outages) })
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
		if zone.text("visibility") == "public" && !w.private && w.hasServed() && isUnder(w.host, apex) && s.lookAt(s.now).zoneFor(w.host, false) == nil {
			w.undelegated = true
		}
	}
}

// update opens or closes the watch's outage.
func (w *watch) update(l *look, outages []Outage) []Outage {
	judge := w.judgeName
	if w.ip.IsValid() {
		judge = w.judgeAddress
	}
	switch fault := judge(l); {
	case fault == "" && w.outage != 0:
		outages[w.outage-1].To, w.outage = new(l.at.Seconds()), 0
	case fault == "" || w.outage != 0:
	case w.fellWithWildcard(l):
		w.secure, w.plain, w.elsewhere = false, false, false
	default:
		outages = append(outages, Outage{Host: w.name, From: l.at.Seconds(), Reason: fault})
		w.outage = len(outages)
	}
	return outages
}

// answers returns the name's answer, and the earlier ones that may still be cached.
func (w *watch) answers(l *look) []answer {
	now := answer{}
	if z := l.zoneFor(w.host, w.private); z != nil || !w.private {
		now = l.resolve(w.host, w.private)
		if w.undelegated && z != nil && len(l.answering(z, w.host)) > 0 && len(now.hops) > 0 {
			w.undelegated = false
		}
	}
	if stale := w.answer.staleFor(now); stale > 0 {
		w.stale = append(w.stale, cachedAnswer{w.answer, l.at + stale})
	}
	w.answer = now
	w.stale = slices.DeleteFunc(w.stale, func(c cachedAnswer) bool { return l.reached(c.until) })
	return append(mapSlice(w.stale, func(c cachedAnswer) answer { return c.answer }), now)
}

// judgeName says why a request may fail that would have worked before, or is empty.
func (w *watch) judgeName(l *look) (fault string) {
	secure, plain, resolves, foreign := true, true, true, false
	var ours []netip.Addr
	for _, a := range w.answers(l) {
		addresses := l.addressesOf(w.host, a)
		if len(addresses) == 0 {
			resolves, fault = false, cmp.Or(fault, a.noAddress())
		}
		for _, ip := range addresses {
			if l.read(topic{ip: ip}); l.holders[ip] == nil {
				foreign = true
				continue
			}
			v := l.visit(ip, w.host, w.excused)
			ours, secure, plain = append(ours, ip), secure && v.secure.serves(), plain && v.plain.serves()
			fault = cmp.Or(fault, w.loss(v))
		}
	}
	if !w.hasServed() {
		fault = ""
	}
	switch {
	case !resolves || fault != "":
	case ours == nil:
		w.secure, w.plain, w.elsewhere = false, false, true
	case secure || plain:
		w.secure, w.plain, w.elsewhere = w.secure || secure, w.plain || plain, foreign
		w.claim(l, ours)
	}
	return fault
}

func (a answer) noAddress() string {
	if a.assumed != "" {
		return "no forwarding rule leads to a certificate for the name"
	}
	return "the name has no address in DNS"
}

// claim notes that the addresses serve a known name, so they need no watch of their own.
func (w *watch) claim(l *look, addresses []netip.Addr) {
	for _, ip := range addresses {
		if l.observer != nil {
			l.namedAt[ip] = true
		}
	}
}

// loss compares a visit with how the name has been served. A name on HTTPS may lose
// its HTTP rule, but not have a broken one.
func (w *watch) loss(v visit) string {
	switch {
	case w.secure || w.elsewhere && v.secure.offered:
		if v.secure.serves() && w.plain && v.plain.settled {
			return v.plain.fault
		}
		return v.secure.fault
	case v.secure.serves() && !v.plain.settled:
		return ""
	}
	return v.plain.fault
}

// judgeAddress stands in for the unknown names of a plain HTTP load balancer.
func (w *watch) judgeAddress(l *look) string {
	v := l.visit(w.ip, w.host, w.excused)
	if l.namedAt[w.ip] || v.secure.offered {
		w.plain = false
		return ""
	}
	if !v.plain.settled && w.plain {
		// The names have moved if another address serves the same URL map.
		seen := refSet{}
		l.climb(w.urlMap, seen)
		if slices.ContainsFunc(l.addressesAmong(seen), func(ip netip.Addr) bool { return l.visit(ip, w.host, w.excused).plain.serves() }) {
			w.plain = false
		}
	}
	if v.plain.serves() {
		w.plain, w.urlMap = true, v.plain.urlMap
	}
	if !w.plain {
		return ""
	}
	return v.plain.fault
}

// fellWithWildcard reports whether the name has nothing of its own any more, and the
// wildcard that served it is down too. That outage is the wildcard's.
func (w *watch) fellWithWildcard(l *look) bool {
	wildcard := l.watches[watchKey{host: probeFor(wildcardOver(w.host)), private: w.private}]
	if wildcard == nil || wildcard.watchKey == w.watchKey || w.ip.IsValid() || wildcard.clone().judgeName(l.lookAt(l.at)) == "" {
		return false
	}
	if z := l.zoneFor(w.host, w.private); z != nil && len(z.nodes[w.host]) > 0 {
		return false
	}
	for ref := range l.mentions[w.host] {
		if ref.Kind == refs.CertificateMaps {
			if l.latest(ref.Children(refs.CertificateMapEntries).Named(w.host)).body != nil {
				return false
			}
		} else if l.get(ref) != nil {
			return false
		}
	}
	return true
}

func (w *watch) clone() *watch {
	c := *w
	c.excused, c.stale = maps.Clone(w.excused), slices.Clone(w.stale)
	return &c
}

// Outages returns every outage so far, by start, and those that the writes so far will
// still cause as they spread. It does not move the clock.
func (s *Server) Outages() []Outage {
	s.lock()
	defer s.unlock()
	outages := slices.Clone(s.outages)
	for _, w := range s.watches {
		if w.observer.alarm == never {
			continue
		}
		future := w.clone()
		for l := s.lookAt(w.observer.alarm); l.at != never; l = s.lookAt(l.next) {
			outages = future.update(l, outages)
		}
	}
	slices.SortStableFunc(outages, func(a, b Outage) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Reason, b.Reason))
	})
	return outages
}
