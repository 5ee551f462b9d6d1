package lbplan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// uploadedCertificates finds each of the spec's certificates by its chain, or uploads it.
func (p *planner) uploadedCertificates() (pinned []*certificate) {
	if len(p.uploads) == 0 {
		return nil
	}
	byChain := map[string]*certificate{}
	names := lists.Set(lists.Map(p.uploads, func(u upload) string { return u.Name }))
	reusable := lists.Filter(p.byKind[p.certificateKind()], func(r refs.Ref) bool { return p.isOurs(r) || names[r.Name] })
	for _, c := range slices.Concat(p.certs.before.all, lists.Map(reusable, p.certificate)) {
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
		if c := p.certificate(r); !c.Managed && p.fits(c) && len(lists.OnlyIn(c.Names, u.chain.Names))+len(lists.OnlyIn(u.chain.Names, c.Names)) == 0 {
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
