package certificates

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

const (
	maxEntryCertificates = 4
	maxCertificateUses   = 100
)

// A mapPlanner gives each name its entry in one certificate map.
type mapPlanner struct {
	*planner
	live     world.CertificateSource
	inUse    bool // a proxy has the map, so each write to it must be safe by itself
	wanted   map[string]bool
	beneath  map[string][]string       // wanted exact names, by the wildcard that covers them
	early    map[string]*schedule.Step // new entries that come before their certificates serve
	removals []*schedule.Step
}

// planMap plans the certificates and entries of a map, and moves the proxy to it if need be.
// Entries that the spec may not change are spared.
func (p *planner) planMap(desired certset.Wish, certMap refs.Ref) {
	m := mapPlanner{planner: p, live: p.Before, wanted: lists.Set(desired.Domains), beneath: map[string][]string{}, early: map[string]*schedule.Step{}}
	if m.live.Map != certMap {
		m.live = p.World.MapSource(certMap)
	}
	m.inUse = len(p.World.UsersOf(certMap, refs.TargetHTTPSProxies)) > 0
	if !p.World.Exists(certMap) {
		p.Insert(certMap, body.Object{}, converge.IsMissing)
	}
	for _, name := range desired.Domains {
		m.beneath[certset.Wildcard(name)] = append(m.beneath[certset.Wildcard(name)], name)
	}
	hosts := m.live.Hosts()
	desired = m.narrow(desired, hosts)
	selection := certset.Select(desired)
	p.takeSelection(selection)
	p.keep(desired.Pinned...)
	// Exact names go first: the entry of a new wildcard follows theirs.
	for _, isWildcard := range []bool{false, true} {
		for _, name := range desired.Domains {
			if certset.IsWildcard(name) == isWildcard {
				m.planEntry(name, selection.For[name], desired.Pinned)
			}
		}
	}
	m.checkClaims(desired.Pinned)
	m.planPrimary()
	for _, host := range hosts {
		if !m.wanted[host] && m.World.IsOurs(m.live.Entries[host]) {
			m.removeEntry(host)
		}
	}
	for _, c := range desired.Pinned {
		if uses := len(p.World.UsersOf(c.Ref)); uses > maxCertificateUses {
			p.Problem("domains", "%s would be in %d entries, and Google allows %d: list its wildcard as the domain", c.Ref.Short(), uses, maxCertificateUses)
		}
	}
	m.attach()
}

// narrow leaves the names whose entries the spec may write, and adds the certificates in those.
func (m *mapPlanner) narrow(desired certset.Wish, hosts []string) certset.Wish {
	spared := map[string]bool{}
	for _, host := range hosts {
		entry, certificates := m.live.Entries[host], m.live.ByHost[host]
		isOurs, mayChange := m.World.IsOurs(entry), m.MayChange(entry)
		switch {
		case m.wanted[host] && mayChange:
			desired.Attached = append(desired.Attached, certificates...)
		case m.wanted[host]:
			spared[host], m.Final[host] = true, world.Best(certificates)
			m.checkSpared(host, desired.Pinned)
		case mayChange && !isOurs && m.Spec.Domains != nil:
			m.Note("%s is not among the domains, but is still served: something else made its entry, so that is left behind.", host)
		}
		if !isOurs {
			desired.Tolerated = append(desired.Tolerated, host)
		}
	}
	for _, name := range desired.Domains {
		if c := m.foreignPrimaryFor(name, desired.Pinned); c != nil && (m.MayRelyOn(m.live.Entries[world.Primary]) || slices.Contains(desired.Pinned, c)) {
			spared[name], m.Final[name] = true, c
			desired.Tolerated = append(desired.Tolerated, name)
		}
	}
	desired.Attached, desired.Using = lists.Distinct(desired.Attached), m.live.ByHost
	desired.Spare = m.claimable(m.live.Map, lists.OnlyIn(desired.Spare, desired.Attached))
	desired.Domains = lists.Filter(desired.Domains, func(name string) bool { return !spared[name] })
	return desired
}

func (m *mapPlanner) checkSpared(host string, pinned []*certificate) {
	entry := m.live.Entries[host]
	m.Locate(entry, m.Spec.DomainPath(host))
	lacksPinned := len(lists.OnlyIn(world.IndexByName(pinned...).Covering(host), m.live.ByHost[host])) > 0
	switch owner, final := m.World.OwnerOf(entry), m.Final[host]; {
	case m.Spec.Domains != nil && !m.MayRelyOn(entry):
		m.refuseClaim(host, entry)
	case lacksPinned:
		m.RequireChangeable(entry)
	case owner != "":
		m.Warn("%s has an entry of the spec %q, which can take it away.", host, owner)
	case final == nil || final.HasFailed():
		m.As(report.IssuanceFailed).About(host).Warn("The certificate of %s has failed, and is replaced only if the spec adopts %s.", host, entry)
	}
}

// planEntry moves a name to its final certificates without a moment in which its entry,
// which hides any wildcard, has none that serves.
func (m *mapPlanner) planEntry(name string, selected, pinned []*certificate) {
	have := m.live.ByHost[name]
	want := lists.Filter(have, func(c *certificate) bool { return slices.Contains(selected, c) })
	if slices.Contains(pinned, selected[0]) {
		want = slices.Concat(want, lists.OnlyIn(selected, want))
	} else if len(want) == 0 {
		want = selected[:1]
	}
	want = want[:min(len(want), maxEntryCertificates)]
	final := world.Best(want)
	m.Final[name] = final
	if final.State == certset.Failed {
		m.keep(have...)
		return
	}
	if m.keep(want...); slices.Equal(have, want) {
		return
	}
	serving := m.servingNow(name)
	isNewUpload := !final.Managed && !slices.Contains(have, final) // which serves as soon as the entry does
	var spread *schedule.Step
	if m.inUse && len(lists.OnlyIn(serving, want)) > 0 && !isNewUpload {
		if !final.Works() && m.World.NeedsTraffic(final) && !slices.Contains(have, final) {
			old := world.Best(serving)
			m.writeEntry(name, []*certificate{old, final}, "The load balancer authorizes a certificate only once it is in an entry. "+old.Ref.Name+" serves meanwhile.")
		}
		spread = m.spread(final)
	}
	s := m.writeEntry(name, want, converge.AsSpecSays).Follow(spread)
	if isNewEntry := have == nil; isNewEntry {
		if spread == nil {
			m.early[name] = s.Follow(m.leftPrimary(name)...)
		}
		s.Follow(m.earlyUnder(name)...)
	}
	// A name that another entry serves loses nothing by this write.
	loses := func(other string) bool { return m.live.Key(other) == name || !m.live.Serves(other) }
	m.noteLetGoBy(s, loses, lists.OnlyIn(have, want))
}

// servingNow returns the certificates that serve a name now, or may by the time that its entry is written.
func (m *mapPlanner) servingNow(name string) []*certificate {
	if have := m.live.ByHost[name]; have != nil {
		return lists.Filter(have, (*certificate).Works)
	}
	serving := lists.Filter(m.live.Offers(name), world.IsNotFailed)
	if !certset.IsWildcard(name) {
		return serving
	}
	// A new wildcard also hides the PRIMARY entry from the names under it that have no entry to go by.
	isHidden := func(exact string) bool { return certset.Wildcard(exact) == name && !m.hasEntrySoon(exact) }
	return append(serving, lists.Filter(m.live.ByHost[world.Primary], func(c *certificate) bool {
		return c.Works() && slices.ContainsFunc(c.Names, isHidden)
	})...)
}

// hasEntrySoon reports whether a wanted name has an entry of its own, or gets one with no wait for a certificate.
func (m *mapPlanner) hasEntrySoon(name string) bool {
	return m.wanted[name] && (m.World.IsLive(m.live.Entries[name]) || m.early[name] != nil)
}

// earlyUnder returns the entries that a certificate name covers and that do not wait for
// their own certificates. Made later, they would hide the one that has begun to serve.
func (m *mapPlanner) earlyUnder(name string) []*schedule.Step {
	return lists.Map(append([]string{name}, m.beneath[name]...), func(exact string) *schedule.Step { return m.early[exact] })
}

func (m *mapPlanner) entryOf(name string) refs.Ref {
	if entry, ok := m.live.Entries[name]; ok {
		return entry
	}
	return m.live.Map.Children(refs.CertificateMapEntries).Named(naming.Derive(m.Spec.Name+"-"+cmp.Or(name, "primary"), name, ""))
}

func (m *mapPlanner) writeEntry(name string, certificates []*certificate, reason string) *schedule.Step {
	entry, content := m.entryOf(name), view.Entry{}
	content.SetCertificates(lists.Map(certificates, refOf))
	var s *schedule.Step
	if m.World.Exists(entry) {
		s = m.Patch(entry, content, reason)
	} else {
		content.SetHost(name)
		s = m.Insert(entry, content, reason)
	}
	m.entryWrites[name] = append(m.entryWrites[name], s)
	for _, c := range lists.OnlyIn(certificates, m.live.ByHost[name]) {
		if name != world.Primary && len(m.attachments[c]) == 0 && m.World.AwaitsTraffic(c) {
			m.attachments[c] = []*schedule.Step{s}
		}
	}
	return s.ShowSubject(cmp.Or(name, "PRIMARY")).Follow(m.vacated(name))
}

// vacated returns a wait until a map that no proxy has cannot be serving a name any more, or nil.
func (m *mapPlanner) vacated(name string) *schedule.Step {
	if m.inUse || !m.switching {
		return nil
	}
	if !m.live.Serves(name) && !slices.ContainsFunc(m.live.ByHost[name], (*certificate).Works) {
		return nil
	}
	label := schedule.Label{ID: m.Steps.ID("quiet", m.live.Map), Action: "let traffic drain", Subject: m.live.Map.Name, Reason: "The proxy may have had it until a moment ago."}
	return m.Steps.Pause(label, schedule.CertificateDelay).Since(m.World.LetGo(m.LB, m.live.Map))
}

// removeEntry deletes the spec's entry for a name that it no longer has, once other
// entries serve whatever it served that is still wanted.
func (m *mapPlanner) removeEntry(host string) {
	wildcard := certset.Wildcard(host)
	var successors []string
	var spreading []*schedule.Step
	if m.inUse {
		successors = lists.Filter(m.beneath[host], m.live.Serves)
		if m.wanted[wildcard] && m.live.Serves(host) {
			successors = append(successors, wildcard)
		} else {
			spreading = m.wildcardServes(m.live, host)
		}
		for _, name := range m.replacedBy[host] {
			switch final := m.CertificateFor(name); {
			case final == nil:
			case m.Before.Serves(name) && !final.Works(): // it need not wait for its next certificate, which may be stuck
				spreading = append(spreading, m.servedAsItIs(name))
			default:
				successors = append(successors, name)
			}
		}
	}
	cannotServe := func(name string) bool { return m.Final[name] == nil || m.Final[name].State == certset.Failed }
	if i := slices.IndexFunc(successors, cannotServe); i >= 0 {
		m.Warn("The entry for %s stays, since %s has no certificate that can take over.", host, successors[i])
		m.keep(m.live.ByHost[host]...)
		return
	}
	s := m.Delete(m.live.Entries[host], converge.IsUnwanted).ShowSubject(host).Follow(m.vacated(host)).Follow(spreading...)
	for _, name := range successors {
		s.Follow(m.afterRules(m.serves(name)))
	}
	m.letGo[host], m.removals = s, append(m.removals, s)
	if overlapsWanted := len(m.beneath[host]) > 0 || m.wanted[wildcard]; overlapsWanted {
		m.expectUnissued(s, m.live.ByHost[host]...)
	}
}
