package certificates

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// desired gathers what certset selects from, but for the attached certificates, which depend on the mode.
func (p *planner) desired() certset.Wish {
	w := p.World
	desired := certset.Wish{Domains: p.Spec.Domains, Pinned: lists.Distinct(slices.Concat(p.existing(), p.uploaded()))}
	own := lists.Map(w.Ours(p.kind()), w.Certificate)
	// A failure counts whoever's it is, if it holds the name that the next attempt would take.
	failed := lists.Filter(lists.Map(w.OfKind(p.kind()), w.Certificate), func(c *certificate) bool { return c.HasFailed() && p.hasDerivedName(c) })
	desired.Spare = lists.Filter(lists.Distinct(slices.Concat(own, failed, p.Before.All)), p.fits)
	desired.Failing = p.failingAmong(own)
	desired.Withdrawn = lists.Filter(lists.OnlyIn(lists.Distinct(slices.Concat(desired.Spare, p.Before.All)), desired.Pinned), p.isWithdrawn)
	if desired.Domains == nil {
		desired.Domains = p.impliedDomains(desired)
	}
	return desired
}

// impliedDomains returns the names that there are certificates for, for a spec that lists no domains.
func (p *planner) impliedDomains(desired certset.Wish) []string {
	withdrawn, pinned := lists.Set(desired.Withdrawn), world.IndexByName(desired.Pinned...)
	stays := func(c *certificate) bool { return c.Managed || c.Works() && !withdrawn[c] }
	domains := lists.Filter(p.Before.Names(), func(name string) bool {
		return slices.ContainsFunc(pinned.Covering(name), world.IsNotFailed) || slices.ContainsFunc(p.Before.Offers(name), stays)
	})
	for _, c := range lists.Filter(desired.Pinned, world.IsNotFailed) {
		domains = append(domains, c.Names...)
	}
	for _, c := range lists.OnlyIn(p.Before.All, desired.Pinned) {
		if c.Managed && p.Spec.Certificates.Existing != nil && !p.World.IsOurs(c.Ref) {
			p.Note("%s is not listed, and stays while its names are needed: with no domains in the spec, they are all kept.", c.Ref.Short())
		}
	}
	return lists.Distinct(domains)
}

// failingAmong returns the names that fail validation. An attempt under way has the last word on its names.
func (p *planner) failingAmong(certificates []*certificate) (failing []string) {
	attached := lists.Set(p.Before.All)
	// Where the load balancer authorizes, every name of a detached one fails through no fault of its own.
	certificates = lists.Filter(certificates, func(c *certificate) bool {
		return c.State != certset.Issued && (attached[c] || !p.World.NeedsTraffic(c))
	})
	underWay := world.IndexByName(lists.Filter(certificates, func(c *certificate) bool { return c.State == certset.Pending })...)
	for _, c := range certificates {
		counts := func(name string) bool { return c.State == certset.Pending || underWay[name] == nil }
		failing = append(failing, lists.Filter(p.World.FailingNames(c), counts)...)
	}
	return lists.Distinct(failing)
}

// isWithdrawn reports whether the spec takes a certificate out of use, whatever its names.
func (p *planner) isWithdrawn(c *certificate) bool {
	stated := p.Spec.Certificates
	switch {
	case !c.Managed && p.World.IsOurs(c.Ref):
		return stated.SelfManaged != nil
	case !c.Managed:
		return stated.Existing != nil && p.Spec.Domains == nil
	case p.hasWrongIssuer(c), p.World.IsOurs(c.Ref) && p.hasWrongAuthorization(c):
		return true
	case c.State != certset.Pending || !p.World.IsOurs(c.Ref) || c.Ref.Kind != refs.Certificates || !p.World.IssuanceConfigOf(c).IsZero():
		return false
	case p.World.NeedsTraffic(c):
		// It is not issued yet, and one with DNS authorization is asked for, or would avoid a gap.
		gapInSwitch := p.switching && slices.ContainsFunc(c.Names, p.Before.Serves)
		gapInTakeOver := stated.Authorization == "" && slices.ContainsFunc(c.Names, p.isServedElsewhere)
		return stated.Authorization.IsByDNS() || gapInSwitch || gapInTakeOver
	}
	return stated.Authorization == intent.ByLoadBalancer && !slices.ContainsFunc(c.Names, certset.IsWildcard)
}

// isServedElsewhere reports whether the spec's public zone sends a name to others alone.
func (p *planner) isServedElsewhere(name string) bool {
	zone := p.Zones.Public(name)
	return zone != nil && p.World.AddressesOf(p.LB, p.Rules).Destination(zone.Index.Resolve(name)).Away()
}

// existing returns the certificates that the spec uses and never changes.
func (p *planner) existing() (pinned []*certificate) {
	for i, spelling := range p.Spec.Certificates.Existing {
		at := report.Element("certificates.existing", i)
		r, err := p.LookUp(spelling, p.kind(), refs.SSLCertificates, refs.Certificates)
		if own := p.LB.Scoped(p.kind(), spelling); p.World.Exists(own) {
			r, err = own, nil
		}
		// One in the wrong place is not found, since that place is not read. The place is the better reason.
		isMisplaced := r.Collection() != p.LB.Scoped(p.kind(), "")
		switch {
		case !r.IsZero() && p.whyUnfit(r) != "" && (err == nil || isMisplaced):
			p.Problem(at, "%s cannot be used: %s", r, p.whyUnfit(r))
		case err != nil:
			p.Problem(at, "%v", err)
		case p.World.Certificate(r).State == certset.Failed && !slices.Contains(p.Before.All, p.World.Certificate(r)):
			p.Problem(at, "%s has expired, or failed for good", r)
		default:
			pinned = append(pinned, p.World.Certificate(r))
		}
	}
	return pinned
}
