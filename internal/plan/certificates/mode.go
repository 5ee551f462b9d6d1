package certificates

import (
	"cmp"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

var modeByKind = map[refs.Kind]intent.CertificateMode{refs.SSLCertificates: intent.ComputeMode, refs.Certificates: intent.ListMode}

// chooseMode returns the mode, and the map if it has one.
func (p *planner) chooseMode() (mode intent.CertificateMode, certMap refs.Ref) {
	mode = p.impliedMode()
	t, hasMaps := string(p.LB.Type), lbtype.IsEdge(p.LB.Type)
	check := p.At("certificates.mode")
	check.RefuseIf(mode == intent.MapMode && !hasMaps,
		"", "the type "+t+" has no certificate maps: use mode: list; for a map, "+lbtype.WhoCan(lbtype.Edge))
	check.RefuseIf(mode == intent.ListMode && hasMaps,
		"", "the type "+t+" takes Certificate Manager certificates only through mode: map; the regional and internal types take a list")
	check.RefuseIf(mode == intent.ComputeMode && p.LB.Type == routes.CrossRegionInternal,
		"", "the type "+t+" takes no Compute certificates: use mode: list; every other type takes them")
	if mode != intent.MapMode {
		return mode, refs.Ref{}
	}
	certMap = cmp.Or(p.Before.Map, p.LB.Scoped(refs.CertificateMaps, p.Spec.Name+"-certs"))
	if stated := p.Spec.Certificates.Map; stated != "" {
		certMap = p.World.Live.Resolve(certMap, refs.CertificateMaps, stated)
	}
	isInProject, exists := certMap.Collection() == p.LB.Scoped(refs.CertificateMaps, ""), p.World.Exists(certMap)
	check = p.At("certificates.map")
	check.RefuseIf(!isInProject || !exists && !naming.IsValid(certMap.Name), "", "it must be the name of a certificate map in the spec's project")
	if p.Proxy.IsZero() && !exists {
		p.As(report.NoLoadBalancer).Problem("certificates.map", "there is no such map, and no load balancer to make one for")
	}
	return mode, certMap
}

// impliedMode returns the mode that the spec states, or else the one that suits what exists.
func (p *planner) impliedMode() intent.CertificateMode {
	stated := p.Spec.Certificates
	var existing, live intent.CertificateMode
	if len(stated.Existing) > 0 {
		existing = modeByKind[p.World.Live.Resolve(p.LB.Scoped(refs.Certificates, ""), "", stated.Existing[0]).Kind]
	}
	if !p.Before.Map.IsZero() {
		live = intent.MapMode
	} else if len(p.Before.All) > 0 {
		live = modeByKind[p.Before.All[0].Ref.Kind]
	}
	switch hasMaps := lbtype.IsEdge(p.LB.Type); {
	case stated.Mode != "":
		return stated.Mode
	case stated.Map != "":
		return intent.MapMode
	case hasMaps && existing == intent.ComputeMode:
		return cmp.Or(live, intent.ComputeMode)
	case hasMaps:
		return cmp.Or(live, intent.MapMode)
	case p.LB.Type == routes.CrossRegionInternal:
		return intent.ListMode
	}
	return cmp.Or(existing, live, intent.ListMode)
}

// kind returns the kind of certificate that the mode takes.
func (p *planner) kind() refs.Kind {
	if p.mode == intent.ComputeMode {
		return refs.SSLCertificates
	}
	return refs.Certificates
}

// slots returns how many certificates a proxy's list holds in the mode.
func (p *planner) slots() int {
	if p.mode == intent.ComputeMode {
		return certset.ComputeSlots
	}
	return certset.ManagerSlots
}

// scope is Certificate Manager's scope for the type, with "" for the default.
func (p *planner) scope() string {
	if p.LB.Type == routes.CrossRegionInternal {
		return "ALL_REGIONS"
	}
	return ""
}

// whyUnfit says why the proxy cannot use a certificate, or returns "".
func (p *planner) whyUnfit(r refs.Ref) string {
	has, needs := view.Certificate(p.World.Raw(r)).Scope(), cmp.Or(p.scope(), view.DefaultScope)
	switch {
	case r.Kind != p.kind() && r.Kind == refs.SSLCertificates:
		return "it is a Compute certificate, which cannot be mixed with the Certificate Manager ones of mode: " + string(p.mode)
	case r.Kind != p.kind():
		return "it is a Certificate Manager certificate, which cannot be mixed with the Compute ones of mode: compute"
	case r.Collection() != p.LB.Scoped(r.Kind, ""):
		return "it must be in the load balancer's project and scope, which is " + p.LB.Scope()
	case has != needs:
		return "the type " + string(p.LB.Type) + " needs the scope " + needs + ", and it has " + has
	}
	return ""
}

func (p *planner) fits(c *certificate) bool { return p.whyUnfit(c.Ref) == "" }
