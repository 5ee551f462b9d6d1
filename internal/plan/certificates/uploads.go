package certificates

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// uploaded finds each of the spec's certificates by its chain, or uploads it.
func (p *planner) uploaded() (pinned []*certificate) {
	if len(p.Spec.Uploads) == 0 {
		return nil
	}
	byChain := map[string]*certificate{}
	names := lists.Set(lists.Map(p.Spec.Uploads, func(u intent.Upload) string { return u.Name }))
	reusable := lists.Filter(p.World.OfKind(p.kind()), func(r refs.Ref) bool { return p.World.IsOurs(r) || names[r.Name] })
	for _, c := range slices.Concat(p.Before.All, lists.Map(reusable, p.World.Certificate)) {
		if c.Managed || !p.fits(c) {
			continue
		}
		if chain, err := certset.ParseChain(view.Certificate(p.World.Raw(c.Ref)).Chain()); err == nil {
			byChain[chain.ID] = cmp.Or(byChain[chain.ID], c)
		}
	}
	for _, u := range p.Spec.Uploads {
		if id := u.Chain.ID; byChain[id] == nil {
			byChain[id] = p.upload(u)
		} else if byChain[id].State == certset.Failed {
			p.Warn("The certificate %s expired on %s.", u.Name, u.Chain.NotAfter.Format(time.DateOnly))
		}
		pinned = append(pinned, byChain[u.Chain.ID])
	}
	return pinned
}

func (p *planner) checkUpload(u intent.Upload) {
	keys := []string{"RSA-2048", "P-256"}
	if p.mode != intent.ComputeMode || p.LB.Region != "" {
		keys = append(keys, "RSA-3072", "RSA-4096", "P-384")
	}
	check := p.At(u.Path)
	if now := p.World.Live.ObservedAt; !now.IsZero() {
		check.RefuseIf(!u.Chain.NotAfter.After(now), "", "it expired at "+u.Chain.NotAfter.Format(time.RFC3339))
		check.RefuseIf(u.Chain.NotBefore.After(now), "", "it is not valid until "+u.Chain.NotBefore.Format(time.RFC3339))
	}
	check.RefuseIf(!slices.Contains(keys, u.Chain.Key), "", "its key is "+u.Chain.Key+", and here Google takes "+strings.Join(keys, ", "))
}

func (p *planner) upload(u intent.Upload) *certificate {
	p.checkUpload(u)
	content := view.NewUploadedCertificate(p.kind(), u.Chain.PEM, u.Key)
	reason := "No live certificate has this chain. It is valid until " + u.Chain.NotAfter.Format(time.DateOnly) + "."
	if c := p.renewable(u); c != nil {
		p.UsableAfter(c.Ref, p.Write(c.Ref, schedule.Patch, content, p.World.Config(c.Ref), reason).ShowAction("renew certificate").ShowSubject(subjectOf(c)))
		c.State = certset.Issued
		return c
	}
	c := &certificate{Ref: p.LB.Scoped(p.kind(), u.Name), Names: u.Chain.Names, State: certset.Issued}
	mark := p.Mark()
	if p.World.Exists(c.Ref) {
		c.Ref.Name, mark.Logical = naming.Derive(u.Name, u.Chain.ID, ""), u.Name
	}
	p.SetCertificate(c)
	view.Resource(content).SetDescription(mark.Describe(""))
	p.insert(c, content, reason)
	return c
}

// renewable returns the certificate that an upload renews in place, wherever it is used, or nil.
// Only Certificate Manager can do that, and only for the same names.
func (p *planner) renewable(u intent.Upload) *certificate {
	r := p.Physical(p.LB.Scoped(p.kind(), u.Name))
	if r.Kind != refs.Certificates || !p.MayChange(r) || p.LastWrite(r) != nil {
		return nil
	}
	c := p.World.Certificate(r)
	if c.Managed || !p.fits(c) || !maps.Equal(lists.Set(c.Names), lists.Set(u.Chain.Names)) {
		return nil
	}
	return c
}
