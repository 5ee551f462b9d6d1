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
	var keepers []*certificate
	for _, name := range slices.Concat(lists.Filter(m.certs.before.names(), m.certs.before.serves), lists.Filter(m.certs.wanted, m.certs.before.serves), m.certs.wanted) {
		if keeper := m.certs.keepers[name]; keeper != nil && keeper.State != certset.Failed {
			keepers = append(keepers, keeper)
		}
	}
	best := bestOf(keepers)
	stays := len(have) > 0 && m.certs.kept[have[0].Ref] && (have[0].Works() || best == nil || !best.Works())
	if stays || best == nil && !m.isOurs(entry) {
		return
	}
	var after []*step
	for _, name := range m.certs.wanted {
		if m.inUse && m.live.key(name) == primary && m.certs.hasTraffic(name) {
			served, _ := m.serves(name)
			after = append(after, served)
		}
	}
	if best == nil {
		m.letGoOfPrimary(m.remove(entry, "No certificate is left for it.").follow(after...))
		return
	}
	if m.inUse && slices.ContainsFunc(have, (*certificate).Works) && !best.Works() {
		after = append(after, m.spread(best))
	}
	for _, name := range best.Names {
		after = append(after, m.earlyUnder(name)...)
	}
	m.letGoOfPrimary(m.writeEntry(primary, []*certificate{best}, "It serves clients that send no name.").follow(after...))
}

func (m *mapPlanner) letGoOfPrimary(s *step) {
	for _, c := range m.live.byHost[primary] {
		for _, name := range c.Names {
			m.certs.letGo[name] = cmp.Or(m.certs.letGo[name], s)
		}
	}
}
