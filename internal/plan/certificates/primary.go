package certificates

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

const primaryServesUntilThen = "Some front ends serve the name from the PRIMARY entry until then."

// planPrimary gives a map that is not in use yet an entry for clients that send no name,
// and keeps the spec's own on a certificate that stays.
func (m *mapPlanner) planPrimary() {
	if !m.mayWritePrimary() {
		return
	}
	entry, have := m.live.Entries[world.Primary], m.live.ByHost[world.Primary]
	candidates := m.primaryCandidates()
	best := world.Best(candidates)
	goes := func(c *certificate) bool { return !m.kept[c.Ref] && (c == have[0] || c.Own) }
	if len(have) > 0 && !slices.ContainsFunc(have, goes) {
		if canImprove := !have[0].Works() && best != nil && best.Works(); !canImprove {
			return
		}
	}
	if best == nil && !m.World.IsOurs(entry) {
		return
	}
	after := m.namesLeavePrimary()
	var s *schedule.Step
	if best == nil {
		s = m.Delete(entry, "No certificate is left for it.")
	} else {
		s = m.movePrimary(candidates)
	}
	s.Follow(after...)
	for _, c := range have {
		for _, name := range c.Names {
			m.letGo[name] = cmp.Or(m.letGo[name], s)
		}
	}
}

// foreignPrimaryFor returns the certificate by which another's PRIMARY entry serves a name, if that
// can go on, so that the name needs no entry. Other tools often make a map with only that entry.
func (m *mapPlanner) foreignPrimaryFor(name string, pinned []*certificate) *certificate {
	c := world.Best(m.live.ByHost[world.Primary])
	if c == nil || !m.inUse || m.live.Key(name) != world.Primary || m.World.OwnerOf(m.live.Entries[world.Primary]) != "" {
		return nil
	}
	isUnwanted := func(name string) bool { return !m.wanted[name] }
	isPinned := slices.Contains(pinned, c)
	hasRival := slices.ContainsFunc(pinned, func(other *certificate) bool {
		// Among pinned certificates, one that has the name itself goes before a wildcard.
		return other != c && (slices.Contains(other.Names, name) || !isPinned && other.Overlaps(c))
	})
	stays := !c.Own && c.Works() && (c.Managed && !slices.ContainsFunc(c.Names, isUnwanted) || isPinned)
	if !stays || hasRival || !slices.Contains(c.Names, name) {
		return nil
	}
	// The entry of a wildcard would take the name away from the PRIMARY one.
	if wildcard := certset.Wildcard(name); !certset.IsWildcard(name) && m.wanted[wildcard] && m.foreignPrimaryFor(wildcard, pinned) == nil {
		return nil
	}
	return c
}

// mayWritePrimary reports whether the PRIMARY entry is the spec's to make or to change.
func (m *mapPlanner) mayWritePrimary() bool {
	entry, exists := m.live.Entries[world.Primary]
	if !exists {
		// An interrupted run may have given the map to a frontend's own proxy first, which has no rule yet.
		isInService := func(proxy refs.Ref) bool { return proxy == m.Proxy || m.World.HasRules(proxy) }
		return !m.Proxy.IsZero() && !slices.ContainsFunc(m.World.UsersOf(m.live.Map, refs.TargetHTTPSProxies), isInService)
	}
	if m.World.IsOurs(entry) {
		return true
	}
	// Another's entry follows only a certificate that the spec replaces.
	first := cmp.Or(m.live.ByHost[world.Primary]...)
	if first == nil || !m.isBeingReplaced(first) {
		return false
	}
	if !m.MayChange(entry) {
		m.Warn("The PRIMARY entry stays on %s, which is being replaced, unless the spec adopts %s.", first.Ref.Short(), entry)
	}
	return m.MayChange(entry)
}

// isBeingReplaced reports whether a wanted name gives up a certificate for another.
func (m *mapPlanner) isBeingReplaced(c *certificate) bool {
	return !m.kept[c.Ref] && slices.ContainsFunc(m.Names, func(name string) bool {
		if c.Own { // an earlier run may have taken it out of the name's entry already
			return isValidFor(name)(c) && m.Final[name] != c
		}
		// In the spec's own entry, another's certificate may only be on loan until the name's own is issued.
		entry := m.live.Entries[name]
		return slices.Contains(m.live.ByHost[name], c) && m.MayChange(entry) && !m.World.IsOurs(entry)
	})
}

// namesLeavePrimary returns the waits after which no wanted name depends on the PRIMARY entry's certificates.
func (m *mapPlanner) namesLeavePrimary() (after []*schedule.Step) {
	for _, name := range m.Names {
		switch host := m.live.Key(name); {
		case !m.inUse || !slices.ContainsFunc(m.live.ByHost[world.Primary], isValidFor(name)):
		case host != world.Primary:
			after = append(after, m.entryInForce(m.live.Entries[host], host, primaryServesUntilThen))
		case m.hasTraffic(name):
			after = append(after, m.afterRules(m.serves(name)))
		}
	}
	return after
}

// leftPrimary returns the waits until the PRIMARY entry's names under a wildcard are served from their own entries.
func (m *mapPlanner) leftPrimary(wildcard string) (waits []*schedule.Step) {
	if !m.inUse || !certset.IsWildcard(wildcard) {
		return nil
	}
	for _, c := range lists.Filter(m.live.ByHost[world.Primary], (*certificate).Works) {
		for _, name := range c.Names {
			switch {
			case certset.Wildcard(name) != wildcard || !m.hasEntrySoon(name):
			case m.early[name] != nil:
				waits = append(waits, m.entryActive(name))
			default:
				waits = append(waits, m.entryInForce(m.live.Entries[name], name, primaryServesUntilThen))
			}
		}
	}
	return waits
}

// movePrimary gives the PRIMARY entry the best of the candidates. While it serves and none of them
// does, that is the first to be issued, since any other may be stuck.
func (m *mapPlanner) movePrimary(candidates []*certificate) *schedule.Step {
	const reason = "It serves clients that send no name."
	have, best := m.live.ByHost[world.Primary], world.Best(candidates)
	serves := m.inUse && slices.ContainsFunc(have, (*certificate).Works)
	candidates = lists.Filter(candidates, func(c *certificate) bool { return c.Own && m.canBeIssued(c, m.Rules) })
	var s *schedule.Step
	if serves && !best.Works() && len(candidates) > 1 && !m.switching {
		edit := schedule.ListEdit{Detach: lists.Map(lists.OnlyIn(have, candidates), refOf), Heirs: lists.Map(candidates, refOf)}
		s = m.editList(m.entryOf(world.Primary), edit, reason+" It gets the certificate that is issued first.")
		s.ShowSubject("PRIMARY").Follow(m.firstToServe(candidates))
	} else {
		candidates = []*certificate{best}
		s = m.writeEntry(world.Primary, candidates, reason)
		if serves && (!best.Works() || best.Managed && best.Overlaps(have[0]) || m.World.FirstIssued(best.Ref).Shown(schedule.CertificateDelay) > 0) {
			s.Follow(m.spread(best))
		}
	}
	for _, c := range candidates {
		for _, name := range c.Names {
			s.Follow(m.earlyUnder(name)...).Follow(m.early[certset.Wildcard(name)])
		}
	}
	return s
}

// primaryCandidates returns the certificates that the PRIMARY entry may move to, those of served names first.
// One that serves is followed by its successors, if it has any, so that its clients get their name.
func (m *mapPlanner) primaryCandidates() []*certificate {
	finalOf := func(names []string) []*certificate {
		final := lists.Map(names, func(name string) *certificate { return m.Final[name] })
		return lists.Distinct(lists.Filter(final, func(c *certificate) bool { return c != nil && world.IsNotFailed(c) }))
	}
	if old := world.Best(m.live.ByHost[world.Primary]); old != nil && old.Works() && m.inUse {
		servedByOld := lists.Filter(m.Names, func(name string) bool { return slices.Contains(m.live.Offers(name), old) })
		if successors := finalOf(servedByOld); len(successors) > 0 {
			return successors
		}
	}
	served := lists.Filter(slices.Concat(m.Before.Names(), m.Names), m.Before.Serves)
	return finalOf(slices.Concat(served, m.Names))
}
