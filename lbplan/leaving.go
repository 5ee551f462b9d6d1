package lbplan

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A leaver is a domain on its way out: its certificate is let go, its records go, their TTL
// passes, and then its certificate and authorization go. Until then those two tell
// the next run that the domain was ours.
type leaver struct {
	dnszone.Leaving
	after  []*step // what its records' removal follows
	before []*step // what follows that removal
}

func (r *recordPlanner) leaver(domain string) *leaver {
	if r.leaving[domain] == nil {
		r.leaving[domain] = &leaver{Leaving: dnszone.Leaving{Domain: domain}}
	}
	return r.leaving[domain]
}

func (r *recordPlanner) findLeavers() {
	r.findLeavingCertificates()
	noneLeft := len(r.front.rules) == 0 && len(r.front.departures) > 0
	if noneLeft || r.Domains != nil && len(r.lb.rules) > 0 && (r.lb.https.IsZero() || r.HTTPS == None) {
		// With no certificates to go by, a record is ours if it holds our address.
		for _, z := range r.zones {
			for _, name := range r.namesAtOurAddresses(z) {
				if noneLeft || !r.wanted[name] && !isUnderWildcard(name, r.wanted) {
					r.leaver(name).Addresses = true
				}
			}
		}
	}
	for _, z := range r.zones {
		// A name that a listed CNAME leads to keeps its address.
		for _, record := range z.spec.Records {
			for _, target := range lists.Map(record.Data, hostName) {
				if l := r.leaving[target]; l != nil && strings.EqualFold(record.Type, "CNAME") && !noneLeft {
					l.Addresses, z.site.Keep = false, append(z.site.Keep, target)
				}
			}
		}
	}
	for _, domain := range slices.Sorted(maps.Keys(r.leaving)) {
		for _, z := range append(r.zonesOf(domain, false), r.zonesOf(domain, true)...) {
			z.site.Leaving = append(z.site.Leaving, r.leaving[domain].Leaving)
		}
	}
}

func (r *recordPlanner) findLeavingCertificates() {
	var deleted []refs.Ref
	for _, s := range r.steps {
		if s.Write != nil && s.Write.Method == Delete && slices.Contains([]refs.Kind{refs.Certificates, refs.SSLCertificates}, s.Write.Resource.Kind) {
			deleted = append(deleted, s.Write.Resource)
		}
	}
	if len(deleted)+len(r.certs.letGo) == 0 && !slices.ContainsFunc(r.byKind[refs.DNSAuthorizations], r.isDeleted) {
		return
	}
	final := r.finalSource()
	// A managed certificate stops renewing if one of its names leaves DNS.
	renewing := certset.NewIndex(lists.Filter(final.all, func(c *certificate) bool { return c.Managed })...)
	leaves := func(name string) bool {
		return r.Domains != nil && !r.wanted[name] && final.byHost[name] == nil && renewing[name] == nil
	}
	for _, name := range lists.Filter(slices.Collect(maps.Keys(r.certs.letGo)), leaves) {
		l := r.leaver(name)
		l.Addresses, l.after = true, append(l.after, r.certs.letGo[name])
	}
	for _, c := range lists.Distinct(append(lists.Map(deleted, r.certificate), lists.OnlyIn(r.certs.before.all, final.all)...)) {
		var leavers []*leaver
		for _, name := range lists.Filter(c.Names, leaves) {
			r.leaver(name).Addresses = true
			leavers = append(leavers, r.leaver(name))
		}
		for _, authorization := range lists.Filter(r.authorizationsOf(c), r.isDeleted) {
			leavers = append(leavers, r.leaver(r.challengeOf(authorization).Domain))
		}
		for _, l := range leavers {
			l.after = append(l.after, lists.Filter(r.released[c.Ref], r.isLettingGo)...)
			if r.isDeleted(c.Ref) {
				l.before = append(l.before, r.last[c.Ref])
			}
		}
	}
	for _, authorization := range lists.Filter(r.byKind[refs.DNSAuthorizations], r.isDeleted) {
		challenge := r.challengeOf(authorization)
		l := r.leaver(challenge.Domain)
		l.Challenges, l.before = append(l.Challenges, challenge), append(l.before, r.last[authorization])
	}
}

// isLettingGo tells a write that takes a certificate out of use from the clearing up after
// it, which can wait for an old frontend, and so for the records.
func (p *planner) isLettingGo(s *step) bool {
	r := s.Write.Resource
	return s.Write.Method != Delete || r.Kind == refs.CertificateMapEntries && !p.unwanted[r]
}

func (p *planner) isDeleted(r refs.Ref) bool { return p.last[r] != nil && !p.exists(r) }

func isUnderWildcard(name string, domains map[string]bool) bool {
	for _, parent, ok := strings.Cut(certset.Base(name), "."); ok; _, parent, ok = strings.Cut(parent, ".") {
		if domains["*."+parent] {
			return true
		}
	}
	return false
}

func (r *recordPlanner) namesAtOurAddresses(z *zonePlan) (names []string) {
	for _, set := range lists.Filter(z.sets, isAddressSet) {
		if len(set.Data) > 0 && len(lists.OnlyIn(lists.Map(set.Data, parseIP), r.ours)) == 0 {
			names = append(names, hostName(set.Name))
		}
	}
	return lists.Distinct(names)
}

func (r *recordPlanner) tieRetire(change dnszone.Change, s *step) {
	l := r.leaving[change.Domain]
	if l == nil {
		return
	}
	s.follow(l.after...)
	for _, deletion := range l.before {
		deletion.follow(r.expired(s))
	}
	served := r.certs.before.serves(change.Domain) || r.lb.https.IsZero() && len(r.lb.rules) > 0
	covered := len(r.front.rules) > 0 && r.wanted[certset.Wildcard(change.Domain)]
	if l.Addresses && served && !covered && slices.ContainsFunc(change.Delete, isAddressSet) {
		s.Hazards = append(s.Hazards, dropHazard(change.Domain))
	}
}
