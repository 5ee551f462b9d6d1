package lbplan

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
)

// planPrimary gives a map that is not in use yet an entry for clients that send no name,
// and keeps the spec's own on a certificate that stays.
func (m *mapPlanner) planPrimary() {
	entry, exists := m.live.entries[primary]
	have := m.live.byHost[primary]
	if !exists && (m.inUse || m.front.https.IsZero()) {
		return
	}
	// Another's entry follows only a certificate that the spec replaces.
	if exists && !m.isOurs(entry) {
		if len(have) == 0 || m.certs.kept[have[0].Ref] || !slices.Contains(m.managed, have[0]) {
			return
		}
		if !m.mayChange(entry) {
			m.warn("The PRIMARY entry stays on %s, which is being replaced, unless the spec adopts %s.", have[0].Ref.Short(), entry)
			return
		}
	}
	heirs := m.primaryHeirs()
	best := bestOf(heirs)
	goes := func(c *certificate) bool { return !m.certs.kept[c.Ref] && (c == have[0] || c.Own) }
	stays := len(have) > 0 && !slices.ContainsFunc(have, goes) && (have[0].Works() || best == nil || !best.Works())
	if stays || best == nil && !m.isOurs(entry) {
		return
	}
	var after []*step
	for _, name := range m.certs.wanted {
		switch key := m.live.key(name); {
		case !m.inUse || !slices.ContainsFunc(have, (&certificate{Names: []string{name}}).Overlaps):
		case key != primary:
			after = append(after, m.inForce(key))
		case m.certs.hasTraffic(name):
			served, _ := m.serves(name)
			after = append(after, served)
		}
	}
	if best == nil {
		m.letGoOfPrimary(m.remove(entry, "No certificate is left for it.").follow(after...))
	} else {
		m.letGoOfPrimary(m.movePrimary(heirs).follow(after...))
	}
}

// inForce returns a wait until a live entry has taken its name from the PRIMARY entry everywhere, or nil if it has.
// Unlike entryActive, it follows no write of this plan, which might wait for a stuck certificate.
func (m *mapPlanner) inForce(host string) *step {
	entry := m.live.entries[host]
	if m.planner.live.resources[entry]["state"] != "PENDING" {
		return nil
	}
	return m.wait(Step{
		ID: stepID("in force", entry), Action: "wait for a map entry", Subject: host, Reason: "Some front ends serve the name from the PRIMARY entry until then.",
	}, Wait{Until: Active, Duration: configDelay, Resource: entry})
}

// movePrimary gives the PRIMARY entry the best of the heirs. While it serves and none of them
// does, that is the first to be issued, since any other may be stuck.
func (m *mapPlanner) movePrimary(heirs []*certificate) *step {
	const reason = "It serves clients that send no name."
	have, best := m.live.byHost[primary], bestOf(heirs)
	serves := m.inUse && slices.ContainsFunc(have, (*certificate).Works)
	heirs = lists.Filter(heirs, func(c *certificate) bool { return c.Own && m.canBeIssued(c) })
	var s *step
	if serves && !best.Works() && len(heirs) > 1 && !m.certs.switching {
		edit := ListEdit{Detach: lists.Map(lists.OnlyIn(have, heirs), refOf), Heirs: lists.Map(heirs, refOf)}
		s = m.editList(m.entryOf(primary), edit, reason+" It gets the certificate that is issued first.").about("", "PRIMARY").follow(m.firstToServe(heirs))
	} else {
		heirs = []*certificate{best}
		s = m.writeEntry(primary, heirs, reason)
		if serves && (!best.Works() || best.Managed && best.Overlaps(have[0])) {
			s.follow(m.spread(best))
		}
	}
	for _, heir := range heirs {
		for _, name := range heir.Names {
			s.follow(m.earlyUnder(name)...).follow(m.early[certset.Wildcard(name)])
		}
	}
	return s
}

// primaryHeirs returns the certificates that the PRIMARY entry may move to, those of served names first.
// One that serves is followed by its successors, if it has any, so that its clients get their name.
func (m *mapPlanner) primaryHeirs() []*certificate {
	keepersOf := func(names ...[]string) []*certificate {
		keepers := lists.Map(slices.Concat(names...), func(name string) *certificate { return m.certs.keepers[name] })
		return lists.Distinct(lists.Filter(keepers, func(c *certificate) bool { return c != nil && isNotFailed(c) }))
	}
	if old := bestOf(m.live.byHost[primary]); old != nil && old.Works() && m.inUse {
		if successors := keepersOf(lists.Filter(m.certs.wanted, func(name string) bool { return slices.Contains(m.live.offers(name), old) })); len(successors) > 0 {
			return successors
		}
	}
	return keepersOf(lists.Filter(slices.Concat(m.certs.before.names(), m.certs.wanted), m.certs.before.serves), m.certs.wanted)
}

func (m *mapPlanner) letGoOfPrimary(s *step) {
	for _, c := range m.live.byHost[primary] {
		for _, name := range c.Names {
			m.certs.letGo[name] = cmp.Or(m.certs.letGo[name], s)
		}
	}
}
