package gcpsim

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Loss is the moment when some requests for a name, or an endpoint group, lost a protection.
type Loss struct {
	Host       string     `json:"host"` // as in an [Outage]; for a group, its path
	Protection Protection `json:"protection"`
	From       float64    `json:"from"` // simulated seconds since the start
	Detail     string     `json:"detail"`
}

// Losses returns every loss so far, by time, and those that the writes so far will still
// cause as they spread. It does not move the clock.
func (s *Server) Losses() []Loss {
	losses := s.foresee().losses
	slices.SortStableFunc(losses, func(a, b Loss) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Protection, b.Protection), cmp.Compare(a.Detail, b.Detail))
	})
	return losses
}

// lose records a loss, once for each host, protection and moment.
func (h *harm) lose(at moment, host string, g guard, who string) {
	for _, earlier := range slices.Backward(h.losses) {
		if earlier.From != at.Seconds() {
			break
		} else if earlier.Host == host && earlier.Protection == g.kind {
			return
		}
	}
	h.losses = append(h.losses, Loss{host, g.kind, at.Seconds(), strings.TrimSpace(who + " lost " + string(g.kind) + " " + g.which)})
}

// backendView is a version of a backend service or bucket.
type backendView struct {
	*version
	serverless bool
}

// exposure is all that decides how a name's requests are guarded at one moment. Its
// parts never change, so it can be asked later about requests that only a new rule singles out.
type exposure struct {
	passages []passage
	backends map[string][]backendView // by link
}

func (l *look) exposureOf(host string, passages []passage) exposure {
	e := exposure{passages, map[string][]backendView{}}
	for _, p := range passages {
		for _, authority := range p.authorities(host) {
			for _, link := range p.router.Backends(authority) {
				if e.backends[link] == nil {
					e.backends[link] = mapSlice(l.views(p.urlMap.backend(link)), l.viewOfBackend)
				}
			}
		}
	}
	return e
}

func (l *look) viewOfBackend(v *version) backendView {
	group := v.links.one("group")
	return backendView{v, typeOfGroup(group, l.body(group)) == serverlessNEG}
}

// authorities returns the Host headers that the name's requests may carry, with or without the port.
func (p passage) authorities(host string) []string {
	if host == unnamedHost {
		return append(mapSlice(namedHosts(p.urlMap.body), probeFor), host)
	}
	return []string{p.authority(host), p.withPort(host)}
}

func (e exposure) equal(other exposure, host string) bool {
	return maps.EqualFunc(e.backends, other.backends, slices.Equal) && slices.EqualFunc(e.passages, other.passages, func(a, b passage) bool {
		return a.isAlike(b, host)
	})
}

func (e exposure) covers(at door, request routes.Request) (all []cover) {
	for _, p := range e.passages {
		if p.door == at {
			all = append(all, p.covers(request, e.backends)...)
		}
	}
	return all
}

// compare records what each class of request has lost since the watch last looked.
func (w *watch) compare(l *look, passages []passage, h *harm) {
	before, now := w.exposure, l.exposureOf(w.host, withoutAlike(w.host, passages))
	if w.exposure = now; len(before.passages) == 0 || before.equal(now, w.host) {
		return
	}
	var asked []passage
	for _, p := range slices.Concat(before.passages, now.passages) {
		if slices.ContainsFunc(asked, func(q passage) bool { return q.door == p.door && q.router == p.router }) {
			continue
		}
		asked = append(asked, p)
		authorities := p.authorities(w.host)
		// A needless port matters where it was ignored, and may no longer be.
		wasClassic := slices.ContainsFunc(before.passages, func(q passage) bool { return flavourOfRule(q.rule).isClassic() })
		if w.host != unnamedHost && !wasClassic {
			authorities = authorities[:1]
		}
		for _, authority := range authorities {
			for _, request := range p.urlMap.samples(p.router, p.scheme(), authority) {
				old, current := before.covers(p.door, request), now.covers(p.door, request)
				for _, g := range lostGuards(old, current) {
					h.lose(l.at, w.name, g, request.Scheme+"://"+request.Host+request.Path)
				}
				w.noteIAPMove(old, current)
			}
		}
	}
}

// checkDangling records that the name's records lead to a public address that was just released.
func (w *watch) checkDangling(l *look, h *harm) {
	var held []netip.Addr
	for _, ip := range w.answer.addresses {
		switch {
		case l.holders[ip] == nil || ip.IsPrivate():
		case slices.ContainsFunc(l.holders[ip], func(ref refs.Ref) bool { return ipOf(l.body(ref)) == ip }):
			held = append(held, ip)
		case slices.Contains(w.held, ip):
			h.lose(l.at, w.name, guard{OwnAddress, ip.String()}, "a record that still leads there")
		}
	}
	w.held = held
}

// watchGroups follows what stands between the world and each of a service's groups.
func (s *Server) watchGroups(service *resource) {
	for _, group := range service.links.byKey["group"] {
		if s.watchedGroups[group] {
			continue
		}
		s.watchedGroups[group] = true
		var before []cover
		s.wake(s.newObserver(func(l *look) {
			now, settled := l.waysTo(group)
			for _, g := range lostGuards(before, now) {
				s.lose(l.at, group.String(), g, group.Short())
			}
			if before = now; !settled {
				before = nil
			}
		}))
	}
}

// waysTo returns what guards each way from a forwarding rule to a group, and whether
// any of those rules has reached every front end.
func (l *look) waysTo(group refs.Ref) (ways []cover, settled bool) {
	for _, service := range l.versionsUsing(group) {
		for _, urlMap := range l.versionsUsing(service.ref) {
			for _, proxy := range l.versionsUsing(urlMap.ref) {
				for _, rule := range l.versionsUsing(proxy.ref) {
					var c cover
					c.addGate(rule, proxy)
					c.addAccess(service)
					ways, settled = append(ways, c), settled || l.views(rule.ref)[0].body != nil
				}
			}
		}
	}
	return ways, settled
}

func (l *look) versionsUsing(ref refs.Ref) (users []*version) {
	l.read(topic{ref: ref})
	for _, user := range sortedRefs(l.referrers[ref]) {
		for _, v := range l.views(user) {
			if v.links.all[ref] {
				users = append(users, v)
			}
		}
	}
	return users
}
