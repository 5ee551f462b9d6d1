package certificates

import (
	"cmp"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Check reports what Google would refuse of one certificate, entry or proxy that another tool writes.
// It changes the draft's spec.
func Check(d *converge.Draft, r refs.Ref, content body.Object) {
	p := &planner{Draft: d, Input: Input{Proxy: r}}
	switch r.Kind {
	case refs.TargetHTTPSProxies:
		p.checkSource(content)
	case refs.SSLCertificates, refs.Certificates:
		p.checkCertificate(r, content)
	case refs.CertificateMapEntries:
		p.checkEntry(content)
	}
}

func (p *planner) checkEntry(entry view.Entry) {
	p.mode = intent.MapMode
	if n := len(entry.Certificates()); n > maxEntryCertificates {
		p.Problem(view.EntryCertificatesField, "an entry holds at most %d certificates, and it would have %d", maxEntryCertificates, n)
	}
	for _, ref := range lists.Filter(lists.Map(entry.Certificates(), view.ParseLink), p.World.Exists) {
		if c := p.World.Certificate(ref); entry.Host() != world.Primary && len(c.Names) > 0 && !c.Covers(entry.Host()) {
			p.Problem(view.EntryCertificatesField, "%s does not cover %s", ref.Short(), entry.Host())
		} else if p.whyUnfit(ref) != "" && p.LB.Type != "" {
			p.Problem(view.EntryCertificatesField, "%s cannot be used: %s", ref.Short(), p.whyUnfit(ref))
		}
	}
}

func (p *planner) checkSource(proxy view.Proxy) {
	list, certMap := proxy.Certificates(), proxy.CertificateMap()
	if p.mode = modeByKind[cmp.Or(list...).Kind]; len(list) > p.slots() {
		p.Problem("", "a proxy holds at most %d such certificates, and it would have %d", p.slots(), len(list))
	}
	p.At("").RefuseIf(len(lists.Distinct(list)) < len(list), "", "a certificate is listed twice")
	if len(list) == 0 && certMap.IsZero() && proxy.ServerTLSPolicy().IsZero() {
		p.Problem("", "an HTTPS proxy needs a certificate")
	}
	if p.LB.Type == "" {
		return
	}
	if !certMap.IsZero() {
		p.Spec.Certificates = intent.Certificates{Mode: intent.MapMode, Map: certMap.String()}
		p.chooseMode()
	}
	if len(list) > 0 {
		p.Spec.Certificates.Mode = p.mode
		p.chooseMode()
	}
	for _, r := range list {
		if why := p.whyUnfit(r); why != "" && p.World.Exists(r) && !p.Refused() {
			p.Problem("", "%s cannot be used: %s", r.Short(), why)
		}
	}
}

func (p *planner) checkCertificate(r refs.Ref, content view.Certificate) {
	c := &certificate{Names: content.Names()}
	if p.mode = intent.MapMode; r.Kind == refs.SSLCertificates {
		p.mode = intent.ComputeMode
	} else if !r.IsGlobal() || content.Scope() != view.DefaultScope {
		p.mode = intent.ListMode
	}
	switch chain, err := certset.ParseChain(content.Chain()); {
	case content.IsManaged() && len(c.Names) > 0:
		authorization := intent.ByLoadBalancer
		if content.IsIssuedWithoutTraffic() {
			authorization = intent.ByDNS
		}
		p.checkRequest(c, authorization)
		check := p.At("")
		check.RefuseIf(c.HasTooManyNames(), "", "a managed certificate holds at most 100 names, of 6,300 bytes in all")
		check.RefuseIf(len(lists.Distinct(c.Names)) < len(c.Names), "", "a domain is listed twice")
		check.RefuseIf(r.Kind == refs.Certificates && authorization == intent.ByLoadBalancer && len(c.Names) > maxNamesByLoadBalancer,
			"", "without DNS authorizations it holds at most 5 names")
		p.checkAuthorizations(c.Names, p.World.Targets(r, content))
	case err == nil:
		p.checkUpload(intent.Upload{Chain: chain})
	}
}

const maxNamesByLoadBalancer = 5

// checkAuthorizations needs one for each name, if a certificate has any and all are known.
func (p *planner) checkAuthorizations(names []string, authorizations []refs.Ref) {
	if len(authorizations) == 0 || len(lists.Filter(authorizations, p.World.Exists)) < len(authorizations) {
		return
	}
	domains := lists.Map(authorizations, func(r refs.Ref) string { return view.Authorization(p.World.Raw(r)).Domain() })
	if missing := lists.OnlyIn(lists.Map(names, certset.Base), domains); len(missing) > 0 {
		p.Problem("", "none of its DNS authorizations is for %s", human.Some(missing))
	}
}
