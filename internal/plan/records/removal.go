package records

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// A removedDomain is one on its way out: its certificate is let go, its records go, their TTL
// passes, and then its certificate and authorization go. Until then those two tell
// the next run that the domain was ours.
type removedDomain struct {
	dnszone.Leaving
	after    []*schedule.Step // what the removal of its records follows
	outlived []refs.Ref       // the certificates and authorizations whose deletion follows that
}

func (p *planner) removedDomain(domain string) *removedDomain {
	if p.removed[domain] == nil {
		p.removed[domain] = &removedDomain{Leaving: dnszone.Leaving{Domain: domain}}
	}
	return p.removed[domain]
}

func (p *planner) findRemovedDomains() {
	p.findRemovedByCertificates()
	noRuleStays := len(p.Rules) == 0 && len(p.Retired) > 0
	listsPlainDomains := p.Domains != nil && len(p.LB.Rules) > 0 && (p.LB.HTTPS.IsZero() || p.Spec.HTTPS == intent.None)
	if noRuleStays || listsPlainDomains {
		// With no certificates to go by, a record is ours if it holds our address.
		// One that has others too is left alone while ours still answers.
		isOurs := func(d world.Destination) bool { return d.OnlyHere() || d.Here && noRuleStays }
		for _, z := range p.Zones.All {
			for _, name := range p.namesLeading(z, isOurs) {
				if noRuleStays || !p.wanted[name] && !world.IsUnderWildcard(name, p.wanted) {
					p.removedDomain(name).Addresses = true
				}
			}
		}
	}
	if !noRuleStays {
		p.keepAliasTargets()
	}
	for _, domain := range slices.Sorted(maps.Keys(p.removed)) {
		for _, z := range answeringZones(p.Zones, domain) {
			p.sites[z].Leaving = append(p.sites[z].Leaving, p.removed[domain].Leaving)
		}
	}
}

// keepAliasTargets lets a name that a listed alias leads to keep our address, in this run and in later ones.
func (p *planner) keepAliasTargets() {
	for _, z := range p.Zones.All {
		for _, record := range z.Spec.Records {
			if !world.IsAliasSet(dnszone.RecordSet{Type: strings.ToUpper(record.Type)}) {
				continue
			}
			for _, target := range lists.Map(slices.Concat(record.Data, record.RoutingPolicy.Values()), hostname.Fold) {
				p.keepAddress(target, append(p.Zones.ForAddress(target), z))
			}
		}
	}
}

func (p *planner) keepAddress(name string, holders []*world.Zone) {
	if removed := p.removed[name]; removed != nil {
		removed.Addresses = false
	}
	for _, z := range holders {
		if p.destination(z.Index, name).Here {
			p.sites[z].Keep = append(p.sites[z].Keep, name)
		}
	}
}

func (p *planner) deletedCertificates() (deleted []*certset.Certificate) {
	for _, s := range p.Steps.All() {
		if s.Does(schedule.Delete) && (s.Write.Resource.Kind == refs.Certificates || s.Write.Resource.Kind == refs.SSLCertificates) {
			deleted = append(deleted, p.World.Certificate(s.Write.Resource))
		}
	}
	return deleted
}

func (p *planner) findRemovedByCertificates() {
	deleted, deletedAuthorizations := p.deletedCertificates(), lists.Filter(p.World.OfKind(refs.DNSAuthorizations), p.IsDeleted)
	if len(deleted)+len(p.LetGo)+len(deletedAuthorizations) == 0 {
		return
	}
	// A managed certificate stops renewing if one of its names leaves DNS.
	renewing := world.IndexByName(lists.Filter(p.After.All, func(c *certset.Certificate) bool { return c.Managed })...)
	isRemoved := func(name string) bool {
		return p.Domains != nil && !p.wanted[name] && p.After.ByHost[name] == nil && renewing[name] == nil
	}
	for _, name := range lists.Filter(p.LetGo, isRemoved) {
		removed := p.removedDomain(name)
		removed.Addresses, removed.after = true, append(removed.after, p.Steps.StepsFor(schedule.LetGo{Name: name})...)
	}
	for _, c := range lists.Distinct(append(deleted, lists.OnlyIn(p.Before.All, p.After.All)...)) {
		domains := lists.Map(lists.Filter(slices.Concat(c.Names, p.namesOnlyUnder(c)), isRemoved), p.removedDomain)
		for _, removed := range domains {
			removed.Addresses = true
		}
		for _, authorization := range lists.Filter(p.World.AuthorizationsOf(c), p.IsDeleted) {
			domains = append(domains, p.removedDomain(p.World.ChallengeOf(authorization).Domain))
		}
		for _, removed := range domains {
			removed.after = append(removed.after, lists.Filter(p.Releases(c.Ref), p.takesOutOfUse)...)
			removed.outlived = append(removed.outlived, lists.Filter([]refs.Ref{c.Ref}, p.IsDeleted)...)
		}
	}
	for _, authorization := range deletedAuthorizations {
		challenge := p.World.ChallengeOf(authorization)
		removed := p.removedDomain(challenge.Domain)
		removed.Challenges, removed.outlived = append(removed.Challenges, challenge), append(removed.outlived, authorization)
	}
}

// namesOnlyUnder returns the names that lead here, and that nothing covers once an uploaded wildcard has gone.
// No certificate names them, so only their records show that they were served.
func (p *planner) namesOnlyUnder(c *certset.Certificate) (names []string) {
	if c.Managed || !slices.ContainsFunc(c.Names, certset.IsWildcard) {
		return nil
	}
	for _, z := range p.Zones.All {
		names = append(names, lists.Filter(p.namesLeading(z, func(d world.Destination) bool { return d.Here }), func(name string) bool {
			return !slices.Contains(c.Names, name) && slices.Contains(p.Before.Offers(name), c) && len(p.After.Offers(name)) == 0
		})...)
	}
	return lists.Distinct(names)
}

// takesOutOfUse tells a write that takes a certificate out of use from the clearing up after
// it, which can wait for an old frontend, and so for the records.
func (p *planner) takesOutOfUse(s *schedule.Step) bool {
	r := s.Write.Resource
	return !s.Does(schedule.Delete) || r.Kind == refs.CertificateMapEntries && !p.IsDiscarded(r)
}

// certificateLosses returns the writes that take away the certificates of a name which is to have none.
func (p *planner) certificateLosses(name string) []*schedule.Step {
	losses := p.Steps.StepsFor(schedule.LetGo{Name: name}, schedule.LetGo{Name: certset.Wildcard(name)})
	for _, c := range p.Before.Offers(name) {
		losses = append(losses, lists.Filter(p.Releases(c.Ref), p.takesOutOfUse)...)
	}
	return losses
}

func (p *planner) tieRemoval(change dnszone.Change, s *schedule.Step) {
	removed := p.removed[change.Domain]
	if removed == nil {
		return
	}
	s.Follow(removed.after...)
	for _, r := range removed.outlived {
		p.expiring[r] = append(p.expiring[r], p.expired(s))
	}
}

// outliveRemovedRecords keeps what a removed domain leaves until resolvers have dropped the records that an earlier run removed.
func (p *planner) outliveRemovedRecords() {
	for _, domain := range slices.Sorted(maps.Keys(p.removed)) {
		removed := p.removed[domain]
		sets := p.old.addressesOf(domain)
		for _, challenge := range removed.Challenges {
			sets = append(sets, p.old.byName[hostname.Fold(challenge.Name)]...)
		}
		for _, r := range removed.outlived {
			p.expiring[r] = append(p.expiring[r], p.forgotten("the domain "+domain, sets))
		}
	}
}
