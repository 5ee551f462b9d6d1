package exposure

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
)

// compareRenewals flags the names that stay served until their certificate runs out, since records keep it from being renewed.
func (c *comparison) compareRenewals() {
	isCAA := func(set dnszone.RecordSet) bool { return set.Type == "CAA" }
	isChallenge := func(set dnszone.RecordSet) bool { return strings.HasPrefix(hostname.Fold(set.Name), "_acme-challenge") }
	if !c.changesSets(func(change dnszone.Change) bool {
		return slices.ContainsFunc(slices.Concat(change.Add, change.Delete), isCAA) || slices.ContainsFunc(change.Delete, isChallenge)
	}) {
		return
	}
	c.Wanted.DNS = true // for the load balancers
	for _, e := range lists.Filter(c.after.entrances, isHTTPS) {
		source := c.after.source(e)
		for _, name := range source.ServedNames() {
			certificate := world.Best(source.Offers(name))
			if !certificate.Managed || view.Certificate(c.After.Raw(certificate.Ref)).IsPrivate() || c.isDropped(name) {
				continue
			}
			if owner, why := c.after.whyNotRenewed(name, certificate); why != "" {
				if _, was := c.before.whyNotRenewed(name, certificate); was == "" {
					h := hazard.New(hazard.Unproven, name, "The certificate of %s could not be renewed: %s, or replace the certificate before it expires.", name, why)
					c.add(Finding{Hazard: h, Names: slices.Collect(hostname.Suffixes(owner)), ByDNS: true})
				}
			}
		}
	}
}

func (c *comparison) changesSets(test func(dnszone.Change) bool) bool {
	return slices.ContainsFunc(c.Records, func(z *world.ChangedZone) bool { return slices.ContainsFunc(z.Changes, test) })
}

// whyNotRenewed says which name's records keep a managed certificate from being validated, and how. Both are "" if none do.
func (s *side) whyNotRenewed(name string, certificate *certset.Certificate) (owner, why string) {
	if z := s.dns.zoneFor(internet, certset.Base(name)); z != nil && !z.index.AllowsCA(name, s.IssuersOf(certificate, name)...) {
		return certset.Base(name), "its CAA records would exclude Google's authorities. Add `0 issue \"pki.goog\"`"
	}
	for _, challenge := range lists.Map(s.AuthorizationsOf(certificate), s.ChallengeOf) {
		owner = hostname.Fold(challenge.Name)
		isRight := func(set dnszone.RecordSet) bool { return world.IsCNAMETo(set, hostname.Fold(challenge.Target)) }
		if z := s.dns.zoneFor(internet, owner); z != nil && !z.index.Delegated(owner) && !slices.ContainsFunc(z.index.At(owner), isRight) {
			return owner, "the CNAME at " + owner + " would no longer prove the domain. Keep it"
		}
	}
	return "", ""
}
