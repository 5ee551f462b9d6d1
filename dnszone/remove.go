package dnszone

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// retire plans the removal of one leaving domain's records.
func (p *planner) retire(domain string) {
	l := p.leaving[domain]
	d := p.begin(Retire, domain)
	for _, c := range l.Challenges {
		name := c.key()
		if _, wanted := p.challenges[name]; !wanted && !p.isListed(name, typeCNAME) {
			d.drop(name, func(s RecordSet) bool { return sameData(s, c.set()) })
		}
	}
	ours := func(s RecordSet) bool { return isIP(s.Type) && p.holdsOurs(s) && !p.isListed(domain, s.Type) }
	if l.Addresses && slices.ContainsFunc(p.work.at(domain), ours) {
		d.release(domain, ours)
		d.tidy(domain)
	}
	if l.Addresses {
		d.unmix(domain)
	}
	for _, e := range slices.Clone(d.edits) {
		d.tidy(e.name)
	}
	d.commit("%s is leaving the load balancer", domain)
}

// prune plans the removal of all that nothing asks for.
func (p *planner) prune() {
	p.guardAll()
	unclaimed := func(name string, s RecordSet) bool { return !p.claimed(name, s) }
	for _, name := range p.work.names(wildcardsFirst, unclaimed) {
		d := p.begin(Prune, name)
		isCopy := heldBy(p.work.sourceSets(name))
		d.drop(name, func(s RecordSet) bool { return unclaimed(name, s) && !s.isAddress() && !isCopy(s) })
		if addresses := lists.Filter(p.work.at(name), RecordSet.isAddress); all(addresses, func(s RecordSet) bool { return unclaimed(name, s) }) {
			d.release(name, RecordSet.isAddress)
		} else {
			d.drop(name, func(s RecordSet) bool { return s.isAddress() && unclaimed(name, s) })
		}
		d.tidy(name)
		d.commit("%s has records that are not listed, and the zone is pruned", name)
	}
}

func (p *planner) isListed(name, typ string) bool {
	_, ok := p.listed[name].find(typ)
	return ok
}

// claimed reports whether s has a reason of its own to stay.
func (p *planner) claimed(name string, s RecordSet) bool {
	_, challenged := p.challenges[name]
	switch {
	case challenged || p.isListed(name, s.Type) || s.routed():
		return true
	case s.Type == typeSOA || s.Type == typeNS || s.Type == typeDS:
		return name == p.origin || p.delegates[name]
	}
	return s.isAddress() && (p.hosts[name] || p.guarded[name]) || isChallenge(name, s)
}

// isChallenge reports whether s authorizes some certificate, which could not renew without it.
func isChallenge(name string, s RecordSet) bool {
	return s.Type == typeCNAME && strings.HasPrefix(name, "_acme-challenge") &&
		len(s.Data) == 1 && hostname.Within(hostname.Fold(s.Data[0]), "authorize.certificatemanager.goog")
}
