package lbplan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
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
		return certset.IsWildcard(name) || p.publicZone(name) != nil || p.certs.before.serves(name)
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
	suffix := ""
	if c.Retry {
		suffix = retrySuffix
	}
	identity := strings.Join(slices.Sorted(slices.Values(c.Names)), " ") + " " + string(authorization) + " " + p.certificateScope()
	c.Ref = p.scoped(p.certificateKind(), deriveName(p.Name+"-"+c.Names[0], identity, suffix))
	if p.exists(c.Ref) && len(onlyIn(c.Names, p.certificate(c.Ref).Names)) == 0 {
		c.State = p.certificate(c.Ref).State
		p.register(c)
		return
	}
	p.register(c)

	managed := body.Object{"domains": body.List(c.Names)}
	content := body.Object{"managed": managed}
	if c.Ref.Kind == refs.SSLCertificates {
		content["type"] = "MANAGED"
	} else if !byTraffic {
		managed["dnsAuthorizations"] = body.List(mapped(distinct(mapped(c.Names, certset.Base)), p.authorize))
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

func (p *planner) register(c *certificate) {
	p.certificate(c.Ref)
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

// uploadedCertificates finds each of the spec's certificates by its chain, or uploads it.
func (p *planner) uploadedCertificates() (pinned []*certificate) {
	if len(p.uploads) == 0 {
		return nil
	}
	byChain := map[string]*certificate{}
	names := setOf(mapped(p.uploads, func(u upload) string { return u.Name }))
	reusable := filter(p.byKind[p.certificateKind()], func(r refs.Ref) bool { return p.isOurs(r) || names[r.Name] })
	for _, c := range slices.Concat(p.certs.before.all, mapped(reusable, p.certificate)) {
		o := p.raw(c.Ref)
		if c.Managed || !p.fits(c) {
			continue
		}
		chain, err := certset.ParseChain(cmp.Or(body.String(o, "pemCertificate"), body.String(o, "certificate"), body.String(o, "selfManaged.certificate")))
		if err == nil {
			byChain[chain.ID] = cmp.Or(byChain[chain.ID], c)
		}
	}
	for _, u := range p.uploads {
		if byChain[u.chain.ID] == nil {
			byChain[u.chain.ID] = p.upload(u)
		} else if byChain[u.chain.ID].State == certset.Failed {
			p.warn("The certificate %s expired on %s.", u.Name, u.chain.NotAfter.Format(time.DateOnly))
		}
		pinned = append(pinned, byChain[u.chain.ID])
	}
	return pinned
}

func (p *planner) upload(u upload) *certificate {
	now := p.live.ObservedAt
	keys := []string{"RSA-2048", "P-256"}
	if p.certs.mode != ComputeMode || p.lb.region != "" {
		keys = append(keys, "RSA-3072", "RSA-4096", "P-384")
	}
	p.enforce(u.path,
		refusal{!now.IsZero() && !u.chain.NotAfter.After(now), "", "it expired at " + u.chain.NotAfter.Format(time.RFC3339)},
		refusal{!now.IsZero() && u.chain.NotBefore.After(now), "", "it is not valid until " + u.chain.NotBefore.Format(time.RFC3339)},
		refusal{!slices.Contains(keys, u.chain.Key), "", "its key is " + u.chain.Key + ", and here Google takes " + strings.Join(keys, ", ")},
	)
	key := secretPlaceholder(string(u.PrivateKey))
	content := body.Object{"selfManaged": body.Object{"pemCertificate": u.chain.PEM, "pemPrivateKey": key}}
	reason := "No live certificate has this chain. It is valid until " + u.chain.NotAfter.Format(time.DateOnly) + "."
	// Certificate Manager renews a certificate in place, wherever it is used.
	if r := p.bearer(p.scoped(p.certificateKind(), u.Name)); r.Kind == refs.Certificates && p.mayChange(r) && p.last[r] == nil {
		if c := p.certificate(r); !c.Managed && p.fits(c) && len(onlyIn(c.Names, u.chain.Names))+len(onlyIn(u.chain.Names, c.Names)) == 0 {
			s := p.write(r, Patch, content, p.view(r), reason).about("renew certificate", subjectOf(c))
			c.State, p.usable[r] = certset.Issued, s
			return c
		}
	}
	c := &certificate{Ref: p.scoped(p.certificateKind(), u.Name), Names: u.chain.Names, State: certset.Issued}
	m := p.ownMark()
	if p.exists(c.Ref) {
		c.Ref.Name, m.logical = deriveName(u.Name, u.chain.ID, ""), u.Name
	}
	p.register(c)
	if c.Ref.Kind == refs.SSLCertificates {
		content = body.Object{"type": "SELF_MANAGED", "selfManaged": body.Object{"certificate": u.chain.PEM, "privateKey": key}}
	}
	content["description"] = m.describe("")
	p.insertCertificate(c, content, reason)
	return c
}
