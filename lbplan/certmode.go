package lbplan

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// chooseMode returns the mode, and the map if it has one.
func (p *planner) chooseMode() (mode CertificateMode, certMap refs.Ref) {
	spec, before, hasMaps := p.Certificates, p.certs.before, slices.Contains(edgeTypes, p.lb.typ)
	byKind := map[refs.Kind]CertificateMode{refs.SSLCertificates: ComputeMode, refs.Certificates: ListMode}
	var existing, live CertificateMode
	if len(spec.Existing) > 0 {
		existing = byKind[p.live.resolve(p.scoped(refs.Certificates, ""), "", spec.Existing[0]).Kind]
	}
	if !before.certMap.IsZero() {
		live = MapMode
	} else if len(before.all) > 0 {
		live = byKind[before.all[0].Ref.Kind]
	}
	switch {
	case spec.Mode != "":
		mode = spec.Mode
	case spec.Map != "":
		mode = MapMode
	case hasMaps && existing == ComputeMode:
		mode = cmp.Or(live, ComputeMode)
	case hasMaps:
		mode = cmp.Or(live, MapMode)
	case p.lb.typ == routes.CrossRegionInternal:
		mode = ListMode
	default:
		mode = cmp.Or(existing, live, ListMode)
	}
	t := string(p.lb.typ)
	p.enforce("certificates.mode",
		refusal{mode == MapMode && !hasMaps, "", "the type " + t + " has no certificate maps: use mode: list; for a map, " + whoCan(edgeTypes)},
		refusal{mode == ListMode && hasMaps, "", "the type " + t + " takes Certificate Manager certificates only through mode: map; the regional and internal types take a list"},
		refusal{mode == ComputeMode && p.lb.typ == routes.CrossRegionInternal, "", "the type " + t + " takes no Compute certificates: use mode: list; every other type takes them"},
	)
	if mode != MapMode {
		return mode, refs.Ref{}
	}
	certMap = cmp.Or(before.certMap, p.scoped(refs.CertificateMaps, p.Name+"-certs"))
	if spec.Map != "" {
		certMap = p.live.resolve(certMap, refs.CertificateMaps, spec.Map)
	}
	p.enforce("certificates.map",
		refusal{certMap.Collection() != p.scoped(refs.CertificateMaps, "") || !p.exists(certMap) && !namePattern.MatchString(certMap.Name), "", "it must be the name of a certificate map in the spec's project"},
		refusal{p.front.https.IsZero() && !p.exists(certMap), "", "there is no such map, and no load balancer to make one for"},
	)
	return mode, certMap
}

func (p *planner) certificateKind() refs.Kind {
	if p.certs.mode == ComputeMode {
		return refs.SSLCertificates
	}
	return refs.Certificates
}

// certificateScope is Certificate Manager's scope for the type, with "" for the default.
func (p *planner) certificateScope() string {
	if p.lb.typ == routes.CrossRegionInternal {
		return "ALL_REGIONS"
	}
	return ""
}

// whyUnfit says why the proxy cannot use a certificate, or returns "".
func (p *planner) whyUnfit(r refs.Ref) string {
	scope := body.String(p.raw(r), "scope")
	switch {
	case r.Kind != p.certificateKind() && r.Kind == refs.SSLCertificates:
		return "it is a Compute certificate, which cannot be mixed with the Certificate Manager ones of mode: " + string(p.certs.mode)
	case r.Kind != p.certificateKind():
		return "it is a Certificate Manager certificate, which cannot be mixed with the Compute ones of mode: compute"
	case r.Collection() != p.scoped(r.Kind, ""):
		return "it must be in the load balancer's project and scope, which is " + cmp.Or(p.lb.region, "global")
	case cmp.Or(scope, "DEFAULT") != cmp.Or(p.certificateScope(), "DEFAULT"):
		return "the type " + string(p.lb.typ) + " needs the scope " + cmp.Or(p.certificateScope(), "DEFAULT") + ", and it has " + cmp.Or(scope, "DEFAULT")
	}
	return ""
}

func (p *planner) fits(c *certificate) bool { return p.whyUnfit(c.Ref) == "" }
