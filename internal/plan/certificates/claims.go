package certificates

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// The domains of a guest, which only adds to someone else's map, may have been typed by strangers.
// What others made proves that they control a name, and not that the guest does.

// claimable returns the certificates that the spec may take up for its names on a map, or whose authority it may inherit.
func (p *planner) claimable(certMap refs.Ref, certificates []*certificate) []*certificate {
	if !p.IsGuestOn(certMap) {
		return certificates
	}
	return lists.Filter(certificates, func(c *certificate) bool { return p.MayRelyOn(c.Ref) || p.hasDerivedName(c) })
}

// predecessorsOf returns the certificates that a new one for a name would replace.
func (p *planner) predecessorsOf(name string) []*certificate {
	if p.MayRelyOn(p.Before.Entries[p.Before.Key(name)]) {
		return p.Before.Offers(name)
	}
	return p.claimable(p.Before.Map, p.Before.Offers(name))
}

// checkClaims refuses each of a guest's names that would be served on the strength of what others made.
// It must come after the entries are planned.
func (m *mapPlanner) checkClaims(pinned []*certificate) {
	if !m.IsGuestOn(m.live.Map) {
		return
	}
	for _, name := range m.Spec.Domains {
		entry, hasEntry := m.live.Entries[name]
		switch final := m.Final[name]; {
		case final == nil || slices.Contains(pinned, final) || hasEntry && !m.World.IsOurs(entry):
		case !hasEntry && len(m.entryWrites[name]) == 0 && final.Works(): // the spec adopts the PRIMARY entry
		case !hasEntry && m.World.AwaitsTraffic(final) && len(m.servingNow(name)) > 0:
			// The entry would hold the certificate that serves it now, and its traffic would pass for proof.
			if above := m.live.Entries[m.live.Key(name)]; !m.MayRelyOn(above) {
				m.refuseClaim(name, above)
			}
		default:
			m.checkAuthorization(name, final, hasEntry && m.live.Serves(name))
		}
	}
}

func (m *mapPlanner) checkAuthorization(name string, c *certificate, isServed bool) {
	for _, r := range m.World.AuthorizationsOf(c) {
		switch {
		case m.MayRelyOn(r) || view.Authorization(m.World.Raw(r)).Domain() != certset.Base(name):
		case isServed:
			m.As(report.DomainTaken).About(name).Warn("%s is served on the strength of %s, which the spec did not make. Adopt that, or drop the name.", name, r)
		default:
			m.refuseClaim(name, r)
		}
	}
}

func (m *mapPlanner) refuseClaim(name string, r refs.Ref) {
	maker := "something else"
	if owner := m.World.OwnerOf(r); owner != "" {
		maker = "the spec " + owner
	}
	m.As(report.DomainTaken).Problem(m.Spec.DomainPath(name), "%s would rely on the %s %s, which %s made: drop the name, or list %s under adopt",
		name, kinds.Of(r.Kind).Noun, r.Name, maker, r)
}
