package lbplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

const (
	maxEntryCertificates = 4
	maxCertificateUses   = 100
)

// A mapPlanner gives each name its entry in one certificate map.
type mapPlanner struct {
	*planner
	live     source
	inUse    bool // a proxy has the map, so each write to it must be safe by itself
	wanted   map[string]bool
	managed  []*certificate      // those in the entries that the spec may write
	beneath  map[string][]string // wanted exact names, by the wildcard that covers them
	early    map[string]*step    // new entries that come before their certificates serve
	removals []*step
}

// planMap plans the certificates and entries of a map, and moves the proxy to it if need be.
// Entries that the spec may not change are spared.
func (p *planner) planMap(w certset.Desired, certMap refs.Ref) {
	m := mapPlanner{planner: p, live: p.certs.before, wanted: lists.Set(w.Domains), beneath: map[string][]string{}, early: map[string]*step{}}
	if m.live.certMap != certMap {
		m.live = p.mapSource(certMap)
	}
	m.inUse = len(p.usersOf(certMap, refs.TargetHTTPSProxies)) > 0
	if !p.exists(certMap) {
		p.insert(certMap, body.Object{}, "It holds an entry for each name.")
	}
	for _, name := range w.Domains {
		m.beneath[certset.Wildcard(name)] = append(m.beneath[certset.Wildcard(name)], name)
	}
	w = m.withEntries(w)
	selection := certset.Select(w)
	p.adoptSelection(selection)
	p.keep(w.Pinned...)
	// Exact names go first: the entry of a new wildcard follows theirs.
	for _, isWildcard := range []bool{false, true} {
		for _, name := range w.Domains {
			if certset.IsWildcard(name) == isWildcard {
				m.planEntry(name, selection.For[name], w.Pinned)
			}
		}
	}
	m.planPrimary()
	m.removeEntries()
	for _, c := range w.Pinned {
		if uses := len(p.referrers[c.Ref]); uses > maxCertificateUses {
			p.problem("domains", "%s would be in %d entries, and Google allows %d: list its wildcard as the domain", c.Ref.Short(), uses, maxCertificateUses)
		}
	}
	m.attach()
}

// withEntries narrows the wish to the names whose entries the spec may write.
func (m *mapPlanner) withEntries(w certset.Desired) certset.Desired {
	spared := map[string]bool{}
	for _, host := range slices.Sorted(maps.Keys(m.live.entries)) {
		entry, certificates := m.live.entries[host], m.live.byHost[host]
		switch {
		case host == primary:
		case m.wanted[host] && m.mayChange(entry):
			w.Attached = append(w.Attached, certificates...)
		case m.wanted[host]:
			spared[host], m.certs.keepers[host] = true, bestOf(certificates)
			m.checkSpared(host, w.Pinned)
		case m.mayChange(entry) && !m.isOurs(entry) && m.Domains != nil:
			m.note("%s is not among the domains, but is still served: something else made its entry, so that is left behind.", host)
		}
		if !m.isOurs(entry) {
			w.Tolerated = append(w.Tolerated, host)
		}
	}
	w.Attached, w.Using = lists.Distinct(w.Attached), m.live.byHost
	m.managed = w.Attached
	w.Spare = lists.OnlyIn(w.Spare, w.Attached)
	w.Domains = lists.Filter(w.Domains, func(name string) bool { return !spared[name] })
	return w
}

func (m *mapPlanner) checkSpared(host string, pinned []*certificate) {
	entry := m.live.entries[host]
	m.paths[entry] = m.domainPath(host)
	if covering := certset.NewIndex(pinned...).Covering(host); len(lists.OnlyIn(covering, m.live.byHost[host])) > 0 {
		m.requireChangeable(entry)
	} else if owner := markOf(m.raw(entry)).owner; owner != "" {
		m.warn("%s has an entry of the spec %q, which can take it away.", host, owner)
	} else if keeper := m.certs.keepers[host]; keeper == nil || keeper.HasFailed() {
		m.warn("The certificate of %s has failed, and is replaced only if the spec adopts %s.", host, entry)
	}
}

// planEntry moves a name to its final certificates without a moment in which its entry,
// which hides any wildcard, has none that serves.
func (m *mapPlanner) planEntry(name string, selected, pinned []*certificate) {
	have := m.live.byHost[name]
	want := lists.Filter(have, func(c *certificate) bool { return slices.Contains(selected, c) })
	if slices.Contains(pinned, selected[0]) {
		want = slices.Concat(want, lists.OnlyIn(selected, want))
	} else if len(want) == 0 {
		want = selected[:1]
	}
	want = want[:min(len(want), maxEntryCertificates)]
	keeper := bestOf(want)
	m.certs.keepers[name] = keeper
	if keeper.State == certset.Failed {
		m.keep(have...)
		return
	}
	if m.keep(want...); slices.Equal(have, want) {
		return
	}

	// What serves the name now, or may by the time of the write.
	serving := lists.Filter(have, (*certificate).Works)
	if have == nil {
		serving = lists.Filter(m.live.offers(name), isNotFailed)
	}
	if have == nil && certset.IsWildcard(name) {
		// It would also hide the PRIMARY entry from names that have, or had until a moment ago, none of their own.
		serving = append(serving, lists.Filter(m.live.byHost[primary], func(c *certificate) bool {
			return c.Works() && slices.Contains(lists.Map(c.Names, certset.Wildcard), name)
		})...)
	}
	var after []*step
	if m.inUse && len(lists.OnlyIn(serving, want)) > 0 && (keeper.Managed || slices.Contains(have, keeper)) {
		if !keeper.Works() && m.needsTraffic(keeper) && !slices.Contains(have, keeper) {
			bridge := bestOf(serving)
			m.writeEntry(name, []*certificate{bridge, keeper}, "The load balancer authorizes a certificate only once it is in an entry. "+bridge.Ref.Name+" serves meanwhile.")
		}
		after = append(after, m.spread(keeper))
	}
	s := m.writeEntry(name, want, "The name needs an entry with its certificate.").follow(after...)
	if have == nil && len(after) == 0 {
		m.early[name] = s
	}
	if have == nil {
		s.follow(m.earlyUnder(name)...)
	}
	m.letGo(s, lists.OnlyIn(have, want)...)
}

// earlyUnder returns the entries that a certificate name covers and that do not wait for
// their own certificates. Made later, they would hide the one that has begun to serve.
func (m *mapPlanner) earlyUnder(name string) []*step {
	return lists.Map(append([]string{name}, m.beneath[name]...), func(exact string) *step { return m.early[exact] })
}

func (m *mapPlanner) entryOf(name string) refs.Ref {
	if entry, ok := m.live.entries[name]; ok {
		return entry
	}
	return m.live.certMap.Children(refs.CertificateMapEntries).Named(deriveName(m.Name+"-"+cmp.Or(name, "primary"), name, ""))
}

func (m *mapPlanner) writeEntry(name string, certificates []*certificate, reason string) *step {
	entry := m.entryOf(name)
	content := body.Object{"certificates": body.List(lists.Map(certificates, func(c *certificate) string { return c.Ref.String() }))}
	var s *step
	switch {
	case m.exists(entry):
		s = m.patch(entry, content, reason)
	case name == primary:
		content["matcher"] = "PRIMARY"
		s = m.insert(entry, content, reason)
	default:
		content["hostname"] = name
		s = m.insert(entry, content, reason)
	}
	m.certs.entered[name] = append(m.certs.entered[name], s)
	for _, c := range lists.OnlyIn(certificates, m.live.byHost[name]) {
		if name != primary && len(m.certs.attached[c]) == 0 && m.needsTraffic(c) && c.State == certset.Pending {
			m.certs.attached[c] = []*step{s}
		}
	}
	return s.about("", cmp.Or(name, "PRIMARY")).follow(m.vacated(name))
}

// vacated returns a wait until a map that no proxy has cannot be serving a name any more, or nil.
func (m *mapPlanner) vacated(name string) *step {
	if m.inUse || !m.certs.switching || !m.live.serves(name) && !slices.ContainsFunc(m.live.byHost[name], (*certificate).Works) {
		return nil
	}
	wait := Step{ID: stepID("quiet", m.live.certMap), Action: "let traffic drain", Subject: m.live.certMap.Name, Reason: "The proxy may have had it until a moment ago."}
	return m.pause(wait, certificateDelay)
}

// entryActive returns a wait until a name's entry is ACTIVE, or nil if it is, or there is none.
func (p *planner) entryActive(name string) *step {
	entry := p.certs.before.entries[name]
	writes := p.certs.entered[name]
	if len(writes) > 0 {
		entry = writes[0].Write.Resource
	} else if p.raw(entry)["state"] != "PENDING" {
		return nil
	}
	return p.wait(Step{
		ID: stepID("active", entry), Action: "wait for a map entry", Subject: cmp.Or(name, "PRIMARY"), Reason: "An entry is in use everywhere once it is ACTIVE.",
	}, Wait{Until: Active, Duration: configDelay, Resource: entry}, writes...)
}

// removeEntries deletes the spec's entries for names that it no longer has, once other
// entries serve whatever they served that is still wanted.
func (m *mapPlanner) removeEntries() {
	for _, host := range slices.Sorted(maps.Keys(m.live.entries)) {
		entry := m.live.entries[host]
		if host == primary || m.wanted[host] || !m.isOurs(entry) {
			continue
		}
		heirs := lists.Filter(m.beneath[host], m.live.serves)
		if wildcard := certset.Wildcard(host); m.wanted[wildcard] && m.live.serves(host) {
			heirs = append(heirs, wildcard)
		}
		if !m.inUse {
			heirs = nil
		}
		if i := slices.IndexFunc(heirs, func(name string) bool { c := m.certs.keepers[name]; return c == nil || c.State == certset.Failed }); i >= 0 {
			m.warn("The entry for %s stays, since %s has no certificate that can take over.", host, heirs[i])
			m.keep(m.live.byHost[host]...)
			continue
		}
		s := m.remove(entry, "The spec no longer has this name.").about("", host).follow(m.vacated(host))
		for _, heir := range heirs {
			served, _ := m.serves(heir)
			s.follow(served)
		}
		m.certs.letGo[host], m.removals = s, append(m.removals, s)
		m.expectUnissued(s, lists.Filter(m.live.byHost[host], func(*certificate) bool { return len(m.beneath[host]) > 0 || m.wanted[certset.Wildcard(host)] })...)
	}
}
