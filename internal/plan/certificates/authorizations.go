package certificates

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// A project can have two DNS authorizations for a domain. The fixed one has its CNAME at _acme-challenge,
// which every other project and ACME client wants too. The per-project one has a name of its own.

// authorize returns a domain's authorization. One that exists is used, whoever made it.
func (p *planner) authorize(domain string) refs.Ref {
	r, isPerProject := p.chooseAuthorization(domain)
	if p.World.Exists(r) {
		return r
	}
	if why := intent.WhyNotAuthorizable(domain, isPerProject); why != "" {
		for _, name := range []string{domain, "*." + domain} {
			p.At(p.Spec.DomainPath(name)).RefuseIf(slices.Contains(p.Names, name), "", why)
		}
	}
	reason := "It gives the CNAME that proves control of the name."
	if r.IsGlobal() && p.isChallengeTaken(domain) {
		reason += " It is a per-project one, since something else uses " + view.FixedChallengeName(domain)
	}
	p.Insert(r, view.NewAuthorization(domain, isPerProject && r.IsGlobal()), reason).ShowSubject(domain)
	return r
}

// chooseAuthorization returns the authorization that a new certificate would use, which may be yet to be made.
func (p *planner) chooseAuthorization(domain string) (r refs.Ref, isPerProject bool) {
	place, candidates := p.LB.Scoped(refs.DNSAuthorizations, ""), p.authorizationsFor(domain)
	if isPerProject = p.needsPerProject(domain); isPerProject {
		candidates = lists.Filter(candidates, p.World.IsPerProject)
	}
	if len(candidates) > 0 {
		r = slices.MaxFunc(candidates, func(a, b refs.Ref) int { return p.proofOf(a) - p.proofOf(b) })
		return r, p.World.IsPerProject(r)
	}
	identity := domain
	if isPerProject && place.IsGlobal() {
		identity += " per-project"
	}
	return place.Named(naming.Derive(p.Spec.Name+"-"+domain, identity, "")), isPerProject
}

func (p *planner) needsPerProject(domain string) bool {
	return p.LB.Region != "" || p.Spec.Certificates.Authorization == intent.ByPerProjectDNS || p.isChallengeTaken(domain)
}

// authorizationsFor returns a domain's live authorizations in the load balancer's scope.
func (p *planner) authorizationsFor(domain string) []refs.Ref {
	if p.authorizations == nil {
		p.authorizations = map[string][]refs.Ref{}
		for _, r := range p.World.OfKind(refs.DNSAuthorizations) {
			if name := view.Authorization(p.World.Raw(r)).Domain(); r.Collection() == p.LB.Scoped(refs.DNSAuthorizations, "") {
				p.authorizations[name] = append(p.authorizations[name], r)
			}
		}
	}
	return p.authorizations[domain]
}

// How well it is known that an authorization's CNAME is published.
const (
	noProof = iota
	hasIssued
	isInZone
)

func (p *planner) proofOf(authorization refs.Ref) int {
	if !p.World.IsLive(authorization) {
		return noProof
	}
	challenge := p.World.ChallengeOf(authorization)
	isIts := func(set dnszone.RecordSet) bool { return world.IsCNAMETo(set, hostname.Fold(challenge.Target)) }
	isIssued := func(user refs.Ref) bool {
		return p.World.IsLive(user) && p.World.Certificate(user).State == certset.Issued
	}
	switch zone := p.Zones.Public(challenge.Domain); {
	case zone != nil && slices.ContainsFunc(zone.Index.At(challenge.Name), isIts):
		return isInZone
	case slices.ContainsFunc(p.World.UsersOf(authorization, refs.Certificates), isIssued):
		return hasIssued
	}
	return noProof
}

// isChallengeTaken reports whether a domain's _acme-challenge has records, live or listed, that are not those of the
// project's fixed authorization. Whoever put them there could not renew without them. A set that the spec removes does not count.
func (p *planner) isChallengeTaken(domain string) bool {
	zone := p.Zones.Public(domain)
	if zone == nil {
		return false
	}
	return slices.ContainsFunc(zone.WithListed(view.FixedChallengeName(domain)), func(set dnszone.RecordSet) bool {
		return !slices.ContainsFunc(p.authorizationsFor(domain), func(r refs.Ref) bool {
			isServedByDelegate := set.Type == "NS" && p.proofOf(r) == hasIssued
			return !p.World.IsPerProject(r) && (isServedByDelegate || world.IsCNAMETo(set, hostname.Fold(p.World.ChallengeOf(r).Target)))
		})
	})
}

// hasWrongAuthorization reports whether one of the spec's certificates should make way for one with other authorizations.
// One that serves does only if its CNAME would displace someone else's records.
func (p *planner) hasWrongAuthorization(c *certificate) bool {
	return slices.ContainsFunc(p.World.AuthorizationsOf(c), func(used refs.Ref) bool {
		if !p.World.IsLive(used) {
			return false
		}
		domain := view.Authorization(p.World.Raw(used)).Domain()
		if c.State != certset.Pending {
			return c.Works() && !p.World.IsPerProject(used) && p.isChallengeTaken(domain)
		}
		chosen, _ := p.chooseAuthorization(domain)
		return p.needsPerProject(domain) && !p.World.IsPerProject(used) || p.proofOf(chosen) > p.proofOf(used)
	})
}
