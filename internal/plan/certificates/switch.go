package certificates

import (
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// attach gives the proxy the map once that covers all that is served, and empties the list once the map has spread.
func (m *mapPlanner) attach() {
	certMap := m.live.Map
	if m.After = m.live; len(m.entryWrites)+len(m.letGo) > 0 || !m.inUse {
		m.After = m.World.MapSource(certMap)
	}
	if m.Proxy.IsZero() {
		return
	}
	m.findMirrors(certMap, nil)
	if m.Before.Map != certMap {
		m.switchToMap()
	}
	list, stated := m.World.ListOf(m.Proxy), m.Spec.Certificates
	asksForMapAlone := stated.Mode == intent.MapMode || stated.Map != "" && m.World.IsOurs(m.Proxy)
	if len(list) == 0 || m.switched == nil && !asksForMapAlone {
		m.keep(list...)
		return
	}
	// A mirror whose list an earlier run has emptied needs no wait, so that write starts none.
	withLists := lists.Filter(append([]refs.Ref{m.Proxy}, m.mirrors...), func(proxy refs.Ref) bool { return len(m.World.ListOf(proxy)) > 0 })
	spread := m.Steps.Pause(schedule.Label{
		ID: m.Steps.ID("take over", certMap), Action: "let the certificate map spread", Subject: certMap.Name,
		Reason: "Some front ends serve from the list until then.",
	}, schedule.CertificateDelay, m.switched).Since(m.World.Live.ChangedLast(withLists...))
	m.patchProxies(view.CertificateListPatch(nil), "The map serves alone.", spread).ShowAction("empty the certificate list")
}

func (m *mapPlanner) switchToMap() {
	after, exists := m.mapFilled(), m.World.Exists(m.Proxy)
	m.switched = m.patchProxies(view.CertificateMapPatch(m.live.Map), "The map covers every name that is served.", after...)
	if exists {
		m.switched.ShowAction("attach the certificate map")
	}
	m.noteSwitch(nil)
	for _, name := range m.Names {
		if final := m.Final[name]; m.World.AwaitsTraffic(final) {
			m.attachments[final] = append(m.attachments[final], m.switched)
		}
	}
}

// mapFilled returns the steps after which the map can take over every name at once.
func (m *mapPlanner) mapFilled() []*schedule.Step {
	certMap := m.live.Map
	after := slices.Concat([]*schedule.Step{m.Usable(certMap)}, m.entryWrites[world.Primary], m.removals)
	for _, name := range m.Names {
		// These writes were planned for a map with no traffic.
		if len(m.live.Offers(name)) > 0 {
			after = append(after, m.entryWrites[name]...)
		}
	}
	served := slices.Concat(m.namesAtStake(), m.replacingBeforeSwitch())
	if len(served) == 0 {
		return after
	}
	var left time.Duration
	for _, name := range served {
		final := m.CertificateFor(name)
		m.checkNoGap(name, final)
		after = append(after, m.ready(name)...)
		if final != nil {
			entries := []refs.Ref{m.live.Entries[m.live.Key(name)], m.live.Entries[world.Primary]}
			left = max(left, m.leftToLoad(final), m.World.Live.ChangedLast(entries...).Left(schedule.CertificateDelay))
		}
	}
	return []*schedule.Step{m.Steps.Pause(schedule.Label{
		ID: m.Steps.ID("fill", certMap), Action: "let certificates spread", Subject: certMap.Name,
		Reason: "The map takes over every name at once, so each must be served from it first.",
	}, schedule.CertificateDelay, append(after, m.entryActive(world.Primary))...).Left(left)}
}

// namesAtStake returns the names that a switch could take down: those that are served now,
// if only by a mirror, with another certificate than their final one.
func (p *planner) namesAtStake() []string {
	mirrors := lists.Map(p.mirrors, p.World.SourceOf)
	return lists.Filter(p.Names, func(name string) bool {
		return p.hasTraffic(name) || slices.ContainsFunc(mirrors, func(mirror world.CertificateSource) bool {
			return mirror.Serves(name) && !slices.Contains(mirror.Offers(name), p.Final[name])
		})
	})
}

// checkNoGap refuses to move a served name to a map whose certificate for it, if any, is issued only afterwards.
func (m *mapPlanner) checkNoGap(name string, final *certificate) {
	switch at := m.Spec.DomainPath(name); {
	case final == nil:
		m.ProblemOf(report.ErrGap, at, "%s is served now, and the map has no certificate for it that can be issued beforehand", name)
	case m.World.AwaitsTraffic(final):
		m.refuseGap(name)
	}
}

// switchToList leaves a map, or a list of the other kind, once the new list covers all that is served.
func (p *planner) switchToList(live, final []*certificate) {
	var needed []*certificate
	for _, name := range p.namesAtStake() {
		c := p.Final[name]
		if c.State == certset.Failed || p.World.AwaitsTraffic(c) {
			p.ProblemOf(report.ErrGap, p.Spec.DomainPath(name), "%s is served now and has no valid certificate for mode: %s. Google issues none while a map is "+
				"attached, so the way back would leave a gap. Bridge it with one under certificates.selfManaged or certificates.existing", name, p.mode)
			return
		}
		needed = append(needed, c)
	}
	needed = slices.Concat(needed, p.servingUnwantedNames(final), lists.Map(p.replacingBeforeSwitch(), p.CertificateFor))
	after := lists.Map(lists.Distinct(needed), p.spread)
	if !final[0].Works() {
		first := []*certificate{world.Best(append(needed, final...))}
		final = slices.Concat(first, lists.OnlyIn(final, first))
	}
	if p.Before.Map.IsZero() {
		p.switched = p.writeLists(final, after...)
	} else {
		p.detachMap(live, final, after)
	}
	p.noteSwitch(final)
}

// detachMap writes the list behind the map, and lets it take over once the waits are done.
func (p *planner) detachMap(live, final []*certificate, waits []*schedule.Step) {
	if !slices.Equal(live, final) {
		s := p.writeLists(final)
		for _, wait := range waits {
			wait.Follow(s)
		}
	}
	p.switched = p.patchProxies(view.CertificateMapPatch(refs.Ref{}), "The list covers every name that is still wanted.", waits...)
	p.switched.ShowAction("detach the certificate map")
	for _, c := range lists.Filter(final, p.World.NeedsTraffic) {
		p.attachments[c] = append(p.attachments[c], p.switched)
	}
}

// servingUnwantedNames returns the certificates of a list that take over names which the spec no longer has.
func (p *planner) servingUnwantedNames(list []*certificate) (successors []*certificate) {
	final := world.ListSource(list)
	unwanted := lists.OnlyIn(lists.Distinct(append(p.Before.Names(), final.Names()...)), p.Names)
	for _, name := range lists.Filter(unwanted, p.Before.Serves) {
		if successor := world.Best(final.Offers(name)); successor != nil && successor.State != certset.Failed && !p.World.AwaitsTraffic(successor) {
			successors = append(successors, successor)
		}
	}
	return successors
}
