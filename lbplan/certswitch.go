package lbplan

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
)

// attach gives the proxy the map once that covers all that is served, and empties the list once the map has spread.
func (m *mapPlanner) attach() {
	c, certMap := &m.certs, m.live.certMap
	if c.after = &m.live; len(c.entered)+len(c.letGo) > 0 || !m.inUse {
		c.after = new(m.mapSource(certMap))
	}
	if m.front.https.IsZero() {
		return
	}
	m.findTwins(certMap, nil)
	if c.before.certMap != certMap {
		after := []*step{m.usable[certMap]}
		after = slices.Concat(after, c.entered[primary], m.removals)
		for _, name := range c.wanted {
			// These writes were planned for a map with no traffic.
			if len(m.live.offers(name)) > 0 {
				after = append(after, c.entered[name]...)
			}
		}
		served := lists.Filter(c.wanted, c.hasTraffic)
		for _, name := range served {
			keeper, ready := m.ready(name)
			if keeper == nil || !keeper.Works() && m.needsTraffic(keeper) {
				m.problem(m.domainPath(name), "%s is served now, and the map has no certificate for it that can be issued beforehand", name)
			}
			after = append(after, ready...)
		}
		if len(served) > 0 {
			wait := Step{ID: stepID("fill", certMap), Action: "let certificates spread", Subject: certMap.Name, Reason: "The map takes over every name at once, so each must be served from it first."}
			after = []*step{m.pause(wait, certificateDelay, append(after, m.entryActive(primary))...)}
		}
		creating := !m.exists(m.front.https)
		if c.switched = m.writeProxies("certificateMap", certMap.Link(), "The map covers every name that is served.", after...); !creating {
			c.switched.about("attach the certificate map", "")
		}
		m.letGoOfSource(nil)
		for _, name := range c.wanted {
			if keeper := c.keepers[name]; keeper != nil && keeper.State == certset.Pending && m.needsTraffic(keeper) {
				c.attached[keeper] = append(c.attached[keeper], c.switched)
			}
		}
	}
	if len(m.listOf(m.front.https)) > 0 && (c.switched != nil || m.Certificates.Mode == MapMode || m.Certificates.Map != "" && m.isOurs(m.front.https)) {
		wait := Step{ID: stepID("take over", certMap), Action: "let the certificate map spread", Subject: certMap.Name, Reason: "Some front ends serve from the list until then."}
		m.writeProxies("sslCertificates", nil, "The map serves alone.", m.pause(wait, certificateDelay, c.switched)).about("empty the certificate list", "")
	} else {
		m.keep(m.listOf(m.front.https)...)
	}
}

// switchToList leaves a map, or a list of the other kind, once the new list covers all that is served.
func (p *planner) switchToList(live, final []*certificate) {
	c := &p.certs
	var needed []*certificate
	for _, name := range lists.Filter(c.wanted, c.hasTraffic) {
		keeper := c.keepers[name]
		if keeper.State == certset.Failed || !keeper.Works() && p.needsTraffic(keeper) {
			p.problem(p.domainPath(name), "%s is served now and has no valid certificate for mode: %s. Google issues none while a map is "+
				"attached, so the way back would leave a gap. Bridge it with one under certificates.selfManaged or certificates.existing", name, c.mode)
			return
		}
		needed = append(needed, keeper)
	}
	heirs, lapsing := p.heirsOfUnwanted(final)
	needed = append(needed, heirs...)
	after := lists.Map(lists.Distinct(needed), p.spread)
	if first := bestOf(append(needed, final...)); !final[0].Works() {
		final = slices.Concat([]*certificate{first}, lists.OnlyIn(final, []*certificate{first}))
	}
	if c.before.certMap.IsZero() {
		c.switched = p.writeLists(final, after...)
	} else {
		if !slices.Equal(live, final) {
			s := p.writeLists(final)
			for _, wait := range after {
				wait.follow(s)
			}
		}
		c.switched = p.writeProxies("certificateMap", nil, "The list covers every name that is still wanted.", after...).about("detach the certificate map", "")
		for _, keeper := range lists.Filter(final, p.needsTraffic) {
			c.attached[keeper] = append(c.attached[keeper], c.switched)
		}
	}
	c.switched.Hazards = append(c.switched.Hazards, lists.Map(lapsing, dropHazard)...)
	p.letGoOfSource(final)
}

// heirsOfUnwanted returns the certificates of a list that go on serving names which are not wanted,
// and the names whose certificate cannot be issued before the list takes over.
func (p *planner) heirsOfUnwanted(list []*certificate) (heirs []*certificate, lapsing []string) {
	before, final := p.certs.before, listSource(list)
	unwanted := lists.OnlyIn(lists.Distinct(append(before.names(), final.names()...)), p.certs.wanted)
	for _, name := range lists.Filter(unwanted, before.serves) {
		switch heir := bestOf(final.offers(name)); {
		case heir == nil || heir.State == certset.Failed:
		case heir.Works() || !p.needsTraffic(heir):
			heirs = append(heirs, heir)
		default:
			lapsing = append(lapsing, name)
		}
	}
	return heirs, lapsing
}
