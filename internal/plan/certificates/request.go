package certificates

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// authorizationFor returns how the names of a new certificate prove control.
func (p *planner) authorizationFor(names []string) intent.Authorization {
	isAuthorizedByDNS := func(c *certificate) bool { return len(p.World.AuthorizationsOf(c)) > 0 }
	prefersDNS := func(name string) bool {
		return certset.IsWildcard(name) || p.Zones.Public(name) != nil || p.Before.Serves(name) ||
			slices.ContainsFunc(p.Before.ByHost[name], isAuthorizedByDNS)
	}
	switch {
	case p.mode == intent.ComputeMode:
		return intent.ByLoadBalancer
	case p.Spec.Certificates.Authorization != "":
		return p.Spec.Certificates.Authorization
	case p.mode == intent.ListMode || slices.ContainsFunc(names, prefersDNS):
		return intent.ByDNS
	}
	return intent.ByLoadBalancer
}

// request creates a managed certificate under a name that a rerun derives again.
func (p *planner) request(c *certificate) {
	config := p.issuerFor(c.Names)
	byDNS := false
	if config.IsZero() {
		authorization := p.authorizationFor(c.Names)
		p.checkRequest(c, authorization)
		byDNS = authorization != intent.ByLoadBalancer
	}
	domains := lists.Distinct(lists.Map(c.Names, certset.Base))
	c.Ref = p.derivedRef(c, methodOf(config, byDNS))
	if byDNS && p.World.IsLive(c.Ref) && p.hasWrongAuthorization(p.World.Certificate(c.Ref)) {
		c.Ref = p.derivedRef(c, methodBy(lists.Map(domains, func(domain string) refs.Ref { r, _ := p.chooseAuthorization(domain); return r })))
	}
	if p.World.Exists(c.Ref) && len(lists.OnlyIn(c.Names, p.World.Certificate(c.Ref).Names)) == 0 {
		c.State = p.World.Certificate(c.Ref).State
		p.SetCertificate(c)
		return
	}
	c.Created = p.World.Live.ObservedAt
	p.SetCertificate(c)
	var authorizations []refs.Ref
	if byDNS {
		authorizations = lists.Map(domains, p.authorize)
	}
	s := p.insert(c, view.NewManagedCertificate(c.Ref.Kind, c.Names, authorizations, config), p.whyRequested(c))
	if byDNS {
		// A lookup before the CNAME exists would be cached as a miss, and delay issuance.
		s.Require(schedule.Validatable{Certificate: c.Ref})
	}
}

func (p *planner) checkRequest(c *certificate, authorization intent.Authorization) {
	check := p.At(p.Spec.DomainPath(c.Names[0]))
	check.RefuseIf(p.mode == intent.ComputeMode && p.LB.Region != "",
		"", c.Names[0]+" needs a managed certificate, and on a regional type only Certificate Manager has them: set certificates.mode: list")
	if authorization != intent.ByLoadBalancer {
		return
	}
	check.RefuseIf(slices.ContainsFunc(c.Names, certset.IsWildcard), "", "a wildcard needs DNS authorization: use certificates.mode: map, with authorization: dns")
	check.RefuseIf(p.mode == intent.ListMode, "", "on the type "+string(p.LB.Type)+" only authorization: dns works")
	if p.switching && p.mode == intent.MapMode && slices.ContainsFunc(c.Names, p.Before.Serves) {
		p.refuseGap(c.Names[0])
	}
}

func (p *planner) refuseGap(name string) {
	p.ProblemOf(report.ErrGap, p.Spec.DomainPath(name), "%s is served now, and the load balancer can authorize its certificate only once the map has taken over, "+
		"which leaves a gap: use authorization: dns", name)
}

func (p *planner) whyRequested(c *certificate) string {
	switch {
	case c.Retry:
		return "It replaces, once, a certificate that has failed or cannot renew."
	case p.switching:
		return "The name needs a certificate for mode: " + string(p.mode) + "."
	case slices.ContainsFunc(p.Before.Offers(c.Names[0]), p.hasWrongIssuer):
		return "It replaces a certificate from another authority than the spec says."
	case slices.ContainsFunc(p.Before.Offers(c.Names[0]), p.hasWrongAuthorization):
		return "It replaces a certificate whose DNS authorization cannot stay."
	case len(p.Before.ByHost[c.Names[0]]) > 0:
		return "It replaces a certificate that cannot stay, such as one that also has a name which is no longer wanted."
	}
	return converge.IsMissing
}

// methodOf spells how a certificate is issued, which is a part of its derived name.
func methodOf(config refs.Ref, byDNS bool) string {
	switch {
	case !config.IsZero():
		return "private " + config.Name
	case byDNS:
		return string(intent.ByDNS)
	}
	return string(intent.ByLoadBalancer)
}

// methodBy is like methodOf, where a certificate with other authorizations has taken the name which that gives.
func methodBy(authorizations []refs.Ref) string {
	return strings.Join(slices.Sorted(slices.Values(lists.Map(authorizations, func(r refs.Ref) string { return r.Name }))), " ")
}

func (p *planner) derivedRef(c *certificate, method string) refs.Ref {
	suffix := ""
	if c.Retry {
		suffix = naming.RetrySuffix
	}
	identity := strings.Join(slices.Sorted(slices.Values(c.Names)), " ") + " " + method + " " + p.scope()
	return p.LB.Scoped(p.kind(), naming.Derive(p.Spec.Name+"-"+c.Names[0], identity, suffix))
}

// hasDerivedName reports whether the spec would ask for a certificate under this name, as for one that has lost its mark.
func (p *planner) hasDerivedName(c *certificate) bool {
	methods := []string{methodOf(p.World.IssuanceConfigOf(c), !p.World.NeedsTraffic(c)), methodBy(p.World.AuthorizationsOf(c))}
	return c.Managed && len(c.Names) > 0 && slices.ContainsFunc(methods, func(method string) bool { return p.derivedRef(c, method) == c.Ref })
}

func (p *planner) insert(c *certificate, content view.Certificate, reason string) *schedule.Step {
	if scope := p.scope(); scope != "" {
		content.SetScope(scope)
	}
	return p.Insert(c.Ref, content, reason).ShowSubject(subjectOf(c))
}
