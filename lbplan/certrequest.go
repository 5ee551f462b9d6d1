package lbplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// The longest names that a DNS authorization takes, globally and in a region.
const (
	maxFixedDomain      = 237
	maxPerProjectDomain = 220
)

// authorizationFor returns how the names of a new certificate prove control.
func (p *planner) authorizationFor(names []string) Authorization {
	byDNS := func(name string) bool {
		hasOne := slices.ContainsFunc(p.certs.before.byHost[name], func(c *certificate) bool { return len(p.authorizationsOf(c)) > 0 })
		return certset.IsWildcard(name) || p.publicZone(name) != nil || p.certs.before.serves(name) || hasOne
	}
	switch {
	case p.certs.mode == ComputeMode:
		return LoadBalancerAuthorization
	case p.Certificates.Authorization != "":
		return p.Certificates.Authorization
	case p.certs.mode == ListMode || slices.ContainsFunc(names, byDNS):
		return DNSAuthorization
	}
	return LoadBalancerAuthorization
}

// requestCertificate creates a managed certificate under a name that a rerun derives again.
func (p *planner) requestCertificate(c *certificate) {
	authorization, at := p.authorizationFor(c.Names), p.domainPath(c.Names[0])
	byTraffic := authorization == LoadBalancerAuthorization
	p.enforce(at,
		refusal{p.certs.mode == ComputeMode && p.lb.region != "", "", c.Names[0] + " needs a managed certificate, and on a regional type only Certificate Manager has them: set certificates.mode: list"},
		refusal{byTraffic && slices.ContainsFunc(c.Names, certset.IsWildcard), "", "a wildcard needs DNS authorization: use certificates.mode: map, with authorization: dns"},
		refusal{byTraffic && p.certs.mode == ListMode, "", "on the type " + string(p.lb.typ) + " only authorization: dns works"},
		refusal{byTraffic && p.certs.switching && p.certs.mode == MapMode && slices.ContainsFunc(c.Names, p.certs.before.serves), "",
			c.Names[0] + " is served now, and the load balancer can authorize its certificate only once the map has taken over, which leaves a gap: use authorization: dns"},
	)
	c.Ref = p.derivedRef(c, authorization)
	if p.exists(c.Ref) && len(lists.OnlyIn(c.Names, p.certificate(c.Ref).Names)) == 0 {
		c.State = p.certificate(c.Ref).State
		p.register(c)
		return
	}
	c.Created = p.live.ObservedAt
	p.register(c)

	managed := body.Object{"domains": body.List(c.Names)}
	content := body.Object{"managed": managed}
	if c.Ref.Kind == refs.SSLCertificates {
		content["type"] = "MANAGED"
	} else if !byTraffic {
		managed["dnsAuthorizations"] = body.List(lists.Map(lists.Distinct(lists.Map(c.Names, certset.Base)), p.authorize))
	}
	reason := "The name has no certificate of its own yet."
	switch {
	case c.Retry:
		reason = "It replaces, once, a certificate that has failed or cannot renew."
	case p.certs.switching:
		reason = "The name needs a certificate for mode: " + string(p.certs.mode) + "."
	case len(p.certs.before.byHost[c.Names[0]]) > 0:
		reason = "It replaces a certificate that cannot stay, such as one that also has a name which is no longer wanted."
	}
	p.insertCertificate(c, content, reason)
}

func (p *planner) derivedRef(c *certificate, authorization Authorization) refs.Ref {
	suffix := ""
	if c.Retry {
		suffix = retrySuffix
	}
	identity := strings.Join(slices.Sorted(slices.Values(c.Names)), " ") + " " + string(authorization) + " " + p.certificateScope()
	return p.scoped(p.certificateKind(), deriveName(p.Name+"-"+c.Names[0], identity, suffix))
}

// hasDerivedName reports whether the spec would ask for a certificate under this name, as for one that has lost its mark.
func (p *planner) hasDerivedName(r refs.Ref) bool {
	c, authorization := p.certificate(r), DNSAuthorization
	if p.needsTraffic(c) {
		authorization = LoadBalancerAuthorization
	}
	return c.Managed && len(c.Names) > 0 && p.derivedRef(c, authorization) == r
}

func (p *planner) register(c *certificate) {
	c.Own = p.certificate(c.Ref).Own || !p.exists(c.Ref)
	p.certs.known[c.Ref] = c
}

func (p *planner) insertCertificate(c *certificate, content body.Object, reason string) {
	if scope := p.certificateScope(); scope != "" {
		content["scope"] = scope
	}
	p.insert(c.Ref, content, reason).about("", subjectOf(c))
}

// authorize returns the path of a domain's authorization. A project can have only one
// of a type, so one that exists is used, whoever made it.
func (p *planner) authorize(domain string) string {
	place := p.scoped(refs.DNSAuthorizations, "")
	if p.certs.authorizations == nil {
		p.certs.authorizations = map[string]refs.Ref{}
		for _, r := range p.byKind[refs.DNSAuthorizations] {
			if name := hostName(body.String(p.raw(r), "domain")); r.Collection() == place {
				p.certs.authorizations[name] = cmp.Or(p.certs.authorizations[name], r)
			}
		}
	}
	r, found := p.certs.authorizations[domain]
	if !found {
		if len(domain) > maxFixedDomain || len(domain) > maxPerProjectDomain && !place.IsGlobal() {
			p.problem(p.domainPath(domain), "it is too long for a DNS authorization, which takes %d characters, or %d in a region", maxFixedDomain, maxPerProjectDomain)
		}
		r = place.Named(deriveName(p.Name+"-"+domain, domain, ""))
		p.certs.authorizations[domain] = r
		p.insert(r, body.Object{"domain": domain}, "It gives the CNAME that proves control of the name.").about("", domain)
	}
	return r.String()
}
