package gcpsim

import (
	"cmp"
	"net/netip"
	"slices"
)

// Outage is a time in which some requests for a name that had served could fail.
type Outage struct {
	Host   string   `json:"host"` // *.d for a wildcard; * for plain HTTP with no known name
	From   float64  `json:"from"` // simulated seconds since the start
	To     *float64 `json:"to"`   // nil while it lasts
	Reason string   `json:"reason"`
}

// harm is what the watches have found.
type harm struct {
	outages []Outage
	losses  []Loss
}

// update opens or closes the watch's outages, and records its losses.
func (w *watch) update(l *look, h *harm) {
	judge := w.judgeName
	if w.ip.IsValid() {
		judge = w.judgeAddress
	}
	fault, stops := judge(l)
	switch {
	case fault == "" && w.outage != 0:
		h.outages[w.outage-1].To, w.outage = new(l.at.Seconds()), 0
	case fault == "" || w.outage != 0:
	case w.fellWithWildcard(l):
		w.secure, w.plain, w.elsewhere = false, false, false
	default:
		h.outages = append(h.outages, Outage{Host: w.name, From: l.at.Seconds(), Reason: fault})
		w.outage = len(h.outages)
	}
	w.checkDangling(l, h)
	if !w.hasServed() {
		stops = nil
	}
	var passages []passage
	for _, s := range stops {
		for _, offered := range s.doors {
			passages = append(passages, offered.passages...)
		}
	}
	w.compare(l, passages, h)
	w.forgetLeftFamilies(stops)
	if w.outage == 0 {
		gaps := map[string]string{"trust": w.distrust(passages), "access": w.lockedOut(l)}
		w.checkEntrances(l, stops, gaps)
		w.updateGaps(l, gaps, h)
	}
}

// updateGaps keeps an outage of its own for each fault that only some clients meet. One
// that never ends, such as that of a port closed on purpose, then hides no later one.
func (w *watch) updateGaps(l *look, faults map[string]string, h *harm) {
	for key, i := range w.gaps {
		if faults[key] == "" {
			h.outages[i].To = new(l.at.Seconds())
			delete(w.gaps, key)
		}
	}
	for key, fault := range faults {
		if _, open := w.gaps[key]; fault != "" && !open {
			w.gaps[key] = len(h.outages)
			h.outages = append(h.outages, Outage{Host: w.name, From: l.at.Seconds(), Reason: fault})
		}
	}
}

// answers returns the name's answer, and the earlier ones that may still be cached.
func (w *watch) answers(l *look) []answer {
	now, z := l.resolve(w.host, w.from), l.zoneFor(w.host, w.from)
	if w.undelegated && z != nil && len(l.answering(z, w.host)) > 0 && len(now.hops) > 0 {
		w.undelegated = false
	}
	if w.wasPrivate = w.wasPrivate || z != nil && z.private; w.wasPrivate && z == nil && now.assumed == w.host {
		now = answer{} // nobody keeps public records for a private name
	}
	if stale := w.answer.staleFor(now); stale > 0 {
		w.stale = append(w.stale, cachedAnswer{w.answer, l.at + stale})
	}
	w.answer = now
	w.stale = slices.DeleteFunc(w.stale, func(c cachedAnswer) bool { return l.reached(c.until) })
	return append(mapSlice(w.stale, func(c cachedAnswer) answer { return c.answer }), now)
}

// judgeName says why a request may fail that would have worked before, or is empty.
func (w *watch) judgeName(l *look) (fault string, stops []stop) {
	secure, plain, resolves, foreign := true, true, true, false
	var ours []netip.Addr
	for _, a := range w.answers(l) {
		addresses := l.addressesOf(w.host, a)
		if len(addresses) == 0 {
			resolves, fault = false, cmp.Or(fault, a.noAddress())
		}
		var others []netip.Addr
		if a.assumed != "" {
			others = l.frontendsFor(a.assumed)
		}
		for _, ip := range addresses {
			if l.read(topic{ip: ip}); l.holders[ip] == nil {
				foreign = true
				continue
			}
			v := l.visit(ip, w.host, w)
			stops = append(stops, stop{v, ip, others})
			ours, secure, plain = append(ours, ip), secure && v.secure.serves(), plain && v.plain.serves()
			fault = cmp.Or(fault, w.faultIn(v))
		}
	}
	hadServed := w.hasServed()
	if !hadServed {
		fault = ""
	}
	switch {
	case !resolves || fault != "":
	case ours == nil:
		w.secure, w.plain, w.elsewhere = false, false, true
	case secure || plain:
		w.secure, w.plain, w.elsewhere = w.secure || secure, w.plain || plain, foreign
		l.noteNamed(ours)
		if !hadServed && foreign { // its other answers have HTTPS, so a lack of that here counts from now, not from the next look
			return w.judgeName(l)
		}
	}
	return fault, stops
}

func (a answer) noAddress() string {
	if a.assumed != "" {
		return "no forwarding rule leads to a certificate for the name"
	}
	return "the name has no address in DNS"
}

// noteNamed notes that the addresses serve a known name, so they need no watch of their own.
func (l *look) noteNamed(addresses []netip.Addr) {
	if l.observer == nil { // a look ahead leaves no trace
		return
	}
	for _, ip := range addresses {
		l.namedAt[ip] = true
	}
}

// faultIn compares a visit with the schemes on which the name has been served. A missing
// rule beside one that serves is left to checkEntrances.
func (w *watch) faultIn(v visit) string {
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
func (w *watch) judgeAddress(l *look) (fault string, stops []stop) {
	v := l.visit(w.ip, w.host, w)
	if l.namedAt[w.ip] || v.secure.offered {
		w.plain = false
		return "", nil
	}
	if !v.plain.settled && w.plain {
		// The names have moved if another address serves the same URL map.
		seen := refSet{}
		l.climb(w.urlMap, seen)
		if slices.ContainsFunc(l.addressesAmong(seen), func(ip netip.Addr) bool { return l.visit(ip, w.host, w).plain.serves() }) {
			w.plain = false
		}
	}
	if v.plain.serves() {
		w.plain, w.urlMap = true, v.plain.urlMap
	}
	if !w.plain {
		return "", nil
	}
	return v.plain.fault, []stop{{visit: v, ip: w.ip}}
}

// fellWithWildcard reports whether the name has nothing of its own any more, and the
// wildcard that served it is down too. That outage is the wildcard's.
func (w *watch) fellWithWildcard(l *look) bool {
	wildcard := l.watches[watchKey{host: probeFor(wildcardOver(w.host)), from: w.from}]
	if wildcard == nil || wildcard.watchKey == w.watchKey || w.ip.IsValid() || !wildcard.isDown(l.lookAt(l.at)) {
		return false
	}
	if z := cmp.Or(l.zoneFor(w.host, w.from), l.zoneFor(w.host, internet)); z != nil && len(z.nodes[w.host]) > 0 {
		return false
	}
	return !l.isMentioned(w.host)
}

func (w *watch) isDown(l *look) bool {
	fault, _ := w.clone().judgeName(l)
	return fault != ""
}

// foresee returns the harm so far, and what the writes so far will still do as they spread.
func (s *Server) foresee() harm {
	s.lock()
	defer s.unlock()
	h := harm{slices.Clone(s.outages), slices.Clone(s.losses)}
	for _, w := range s.watches {
		if w.observer.alarm == never {
			continue
		}
		future := w.clone()
		for l := s.lookAt(w.observer.alarm); l.at != never; l = s.lookAt(l.next) {
			future.update(l, &h)
		}
	}
	return h
}

// Outages returns every outage so far, by start, and those that the writes so far will
// still cause as they spread. It does not move the clock.
func (s *Server) Outages() []Outage {
	outages := s.foresee().outages
	slices.SortStableFunc(outages, func(a, b Outage) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Reason, b.Reason))
	})
	return outages
}
