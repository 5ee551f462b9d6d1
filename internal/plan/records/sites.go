package records

import (
	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// describeSites tells each zone what the load balancer needs of it.
func (p *planner) describeSites() {
	for _, z := range p.Zones.All {
		site := &dnszone.Site{Ours: p.addresses.Ours, IPv4: p.addresses.IPv4, IPv6: p.addresses.IPv6}
		if p.Domains == nil && len(p.Spec.Frontends) > 0 {
			// The names that lead here get the spec's frontends, though it does not list them.
			site.Hosts = lists.Filter(p.namesAtOurAddresses(z), func(name string) bool { return p.wanted[name] })
		}
		if z.Spec.Prune && p.Domains == nil {
			site.Keep = append(p.namesAtOurAddresses(z), p.ServedNow()...)
		} else if z.Spec.Prune {
			site.Keep = p.After.Names()
		}
		p.sites[z] = site
	}
	for _, name := range p.Domains {
		// A name that cannot be served stays wherever it is.
		final := p.Final[name]
		cannotServe := !p.addresses.Any() || final != nil && final.State == certset.Failed
		for _, z := range p.Zones.ForAddress(name) {
			if site := p.sites[z]; cannotServe {
				site.Keep = append(site.Keep, name)
			} else {
				site.Hosts = append(site.Hosts, name)
			}
		}
	}
	for _, challenge := range p.challenges() {
		for _, z := range p.Zones.Answering(challenge.Domain, false) {
			p.sites[z].Challenges = append(p.sites[z].Challenges, challenge)
		}
	}
	p.findRemovedDomains()
}

// challenges returns the CNAMEs that the final certificates need, to be issued and renewed.
func (p *planner) challenges() []dnszone.Challenge {
	var authorizations []refs.Ref
	for _, c := range lists.Distinct(lists.Map(p.Names, func(name string) *certset.Certificate { return p.Final[name] })) {
		if c != nil {
			authorizations = append(authorizations, p.World.AuthorizationsOf(c)...)
		}
	}
	return lists.Map(lists.Filter(lists.Distinct(authorizations), p.World.Exists), p.World.ChallengeOf)
}

// namesAtOurAddresses returns the names that have an address set with nothing but the load balancer's addresses.
func (p *planner) namesAtOurAddresses(z *world.Zone) []string {
	return p.namesLeading(z, world.Destination.OnlyHere)
}

// namesLeading returns the names that have an address set whose destination passes a test.
func (p *planner) namesLeading(z *world.Zone, test func(world.Destination) bool) (names []string) {
	for _, set := range lists.Filter(z.Sets, world.IsAddressSet) {
		if test(p.destinationOf(set.Data)) {
			names = append(names, hostname.Fold(set.Name))
		}
	}
	return lists.Distinct(names)
}
