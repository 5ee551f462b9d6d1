package exposure

import (
	"slices"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
)

// spareNames returns the names that a certificate beside a plain HTTP entrance lists, though the map
// has no entry that gives it to them. Their DNS is outside the zones, so plain HTTP may serve them.
func (c *comparison) spareNames(h handOver) (names []string) {
	if h.from.https {
		return nil
	}
	var sources []world.CertificateSource
	if secure := c.before.httpsAt(h.from.ip); secure != nil {
		sources = append(sources, c.before.source(secure))
	}
	if secure := c.after.httpsAt(h.to.ip); secure != nil {
		sources = append(sources, c.after.source(secure))
	}
	for _, source := range sources {
		for _, certificate := range source.All {
			names = append(names, certificate.Names...)
		}
	}
	slices.Sort(names)
	return lists.Filter(slices.Compact(names), func(name string) bool {
		offers := func(source world.CertificateSource) bool { return len(source.Offers(name)) > 0 }
		return !slices.ContainsFunc(sources, offers) && c.before.serves(h.from, world.ProbeName(name)) && c.before.dns.resolve(internet, name).outside != ""
	})
}

// doubtSpareNames flags the spare names that a class's redirect would send nowhere.
func (c *comparison) doubtSpareNames(r rerouting, class class, flag func(hazard.Hazard)) {
	request := class.example
	request.Scheme = r.to.scheme()
	for _, pattern := range class.hosts {
		for _, name := range r.spare[pattern] {
			request.Host = world.ProbeName(name)
			if _, why := c.newlyLost(r.handOver, request, true); why == "" {
				continue
			}
			c.Wanted.DNS = true // another of the project's zones may have it
			flag(hazard.New(hazard.Unproven, name, "%s is on one of the certificates, so plain HTTP may serve it, and it would be redirected to where it is not served. "+
				"Add it to the domains, or check that it does not lead here.", name))
		}
	}
}
