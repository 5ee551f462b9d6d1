package world

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// IssuersOf returns the authorities, as CAA records name them, that may issue a managed certificate for a name.
// Only Google's own takes per-project authorizations, and only the other takes international names.
func (w *World) IssuersOf(c *certset.Certificate, name string) []string {
	isPerProject := func(r refs.Ref) bool {
		return w.IsPerProject(r) && view.Authorization(w.known(r)).Domain() == certset.Base(name)
	}
	switch {
	case !c.Ref.IsGlobal() || slices.ContainsFunc(w.AuthorizationsOf(c), isPerProject):
		return []string{"pki.goog"}
	case c.Ref.Kind == refs.SSLCertificates && strings.Contains(name, "xn--"):
		return []string{"letsencrypt.org"}
	}
	return []string{"pki.goog", "letsencrypt.org"}
}

// known returns a resource as planned so far or, if the plan deletes it, as it was.
func (w *World) known(r refs.Ref) body.Object {
	if o := w.Raw(r); o != nil {
		return o
	}
	return w.Live.Resources[r]
}

// IsPerProject reports whether a DNS authorization has its CNAME under a name that only its project uses.
func (w *World) IsPerProject(authorization refs.Ref) bool {
	return !authorization.IsGlobal() || view.Authorization(w.known(authorization)).StatesPerProject()
}

// IssuanceConfigOf returns the private authority of a managed certificate, or the zero Ref for any other.
func (w *World) IssuanceConfigOf(c *certset.Certificate) refs.Ref {
	spelling := view.Certificate(w.known(c.Ref)).IssuanceConfigSpelling()
	if spelling == "" {
		return refs.Ref{}
	}
	config := w.Live.Resolve(c.Ref, refs.CertificateIssuanceConfigs, spelling)
	config.Project = c.Ref.Project // it comes back as a number, and can be no other
	return config
}

// IssuanceConfigFor returns the private authority that a spec names, or the zero Ref.
func (w *World) IssuanceConfigFor(lb *LoadBalancer, spec *intent.Intent) refs.Ref {
	if spec.Certificates.IssuanceConfig == "" {
		return refs.Ref{}
	}
	return w.Live.Resolve(lb.Scoped(refs.Certificates, ""), refs.CertificateIssuanceConfigs, spec.Certificates.IssuanceConfig)
}
