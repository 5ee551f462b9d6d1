package lbplan

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// certificateWish gathers all but the attached certificates, which depend on the mode.
func (p *planner) certificateWish() certset.Desired {
	w := certset.Desired{Pinned: lists.Distinct(slices.Concat(p.existingCertificates(), p.uploadedCertificates()))}
	own := lists.Map(lists.Filter(p.byKind[p.certificateKind()], p.isOurs), p.certificate)
	// A failure counts whoever's it is, if it holds the name that the next attempt would take.
	failed := lists.Filter(p.byKind[p.certificateKind()], func(r refs.Ref) bool { return p.certificate(r).HasFailed() && p.hasDerivedName(r) })
	w.Spare = lists.Filter(lists.Distinct(slices.Concat(own, lists.Map(failed, p.certificate), p.certs.before.all)), p.fits)
	w.Failing = p.failingAmong(own)
	w.Withdrawn = lists.Filter(lists.OnlyIn(lists.Distinct(slices.Concat(w.Spare, p.certs.before.all)), w.Pinned), p.isWithdrawn)
	if w.Domains = p.Domains; w.Domains == nil {
		withdrawn := lists.Set(w.Withdrawn)
		pinned := certset.NewIndex(w.Pinned...)
		w.Domains = lists.Filter(p.certs.before.names(), func(name string) bool {
			return slices.ContainsFunc(pinned.Covering(name), isNotFailed) || slices.ContainsFunc(p.certs.before.offers(name), func(c *certificate) bool {
				return c.Managed || c.Works() && !withdrawn[c]
			})
		})
		for _, c := range lists.Filter(w.Pinned, isNotFailed) {
			w.Domains = append(w.Domains, c.Names...)
		}
		w.Domains = lists.Distinct(w.Domains)
		for _, c := range lists.OnlyIn(p.certs.before.all, w.Pinned) {
			if c.Managed && p.Certificates.Existing != nil && !p.isOurs(c.Ref) {
				p.note("%s is not listed, and stays while its names are needed: with no domains in the spec, they are all kept.", c.Ref.Short())
			}
		}
	}
	p.certs.wanted = w.Domains
	return w
}

// failingAmong returns the names that fail validation. An attempt under way has the last word on its names.
func (p *planner) failingAmong(certificates []*certificate) (failing []string) {
	attached := lists.Set(p.certs.before.all)
	// Where the load balancer authorizes, every name of a detached one fails through no fault of its own.
	certificates = lists.Filter(certificates, func(c *certificate) bool { return c.State != certset.Issued && (attached[c] || !p.needsTraffic(c)) })
	underWay := certset.NewIndex(lists.Filter(certificates, func(c *certificate) bool { return c.State == certset.Pending })...)
	for _, c := range certificates {
		failing = append(failing, lists.Filter(p.failingNames(c), func(name string) bool { return c.State == certset.Pending || underWay[name] == nil })...)
	}
	return lists.Distinct(failing)
}

// isWithdrawn reports whether the spec takes a certificate out of use, whatever its names.
func (p *planner) isWithdrawn(c *certificate) bool {
	spec := p.Certificates
	switch {
	case !c.Managed && p.isOurs(c.Ref):
		return spec.SelfManaged != nil
	case !c.Managed:
		return spec.Existing != nil && p.Domains == nil
	case c.State != certset.Pending || !p.isOurs(c.Ref):
		return false
	case c.Ref.Kind != refs.Certificates:
		return false
	case p.needsTraffic(c):
		return spec.Authorization == DNSAuthorization || p.certs.switching && slices.ContainsFunc(c.Names, p.certs.before.serves) ||
			spec.Authorization == "" && slices.ContainsFunc(c.Names, p.isServedElsewhere)
	}
	return spec.Authorization == LoadBalancerAuthorization && !slices.ContainsFunc(c.Names, certset.IsWildcard)
}

func (p *planner) existingCertificates() (pinned []*certificate) {
	for i, spelling := range p.Certificates.Existing {
		at := element("certificates.existing", i)
		r, err := p.lookUp(spelling, p.certificateKind(), refs.SSLCertificates, refs.Certificates)
		if own := p.scoped(p.certificateKind(), spelling); p.exists(own) {
			r, err = own, nil
		}
		switch {
		case !r.IsZero() && p.whyUnfit(r) != "" && (err == nil || r.Collection() != p.scoped(p.certificateKind(), "")):
			p.problem(at, "%s cannot be used: %s", r, p.whyUnfit(r))
		case err != nil:
			p.problem(at, "%v", err)
		case p.certificate(r).State == certset.Failed && !slices.Contains(p.certs.before.all, p.certificate(r)):
			p.problem(at, "%s has expired, or failed for good", r)
		default:
			pinned = append(pinned, p.certificate(r))
		}
	}
	return pinned
}
