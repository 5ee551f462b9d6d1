package exposure

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
)

// doubtOfIssuer judges a managed certificate that takes over from those which a name had.
// Only a change to, from or between private authorities is in doubt.
func (c *comparison) doubtOfIssuer(next *certset.Certificate, had []*certset.Certificate) doubt {
	config := c.After.IssuanceConfigOf(next)
	managed := lists.Filter(had, func(old *certset.Certificate) bool { return old.Managed })
	hasSameConfig := func(old *certset.Certificate) bool { return c.Before.IssuanceConfigOf(old) == config }
	// No client that checks the chain accepted such a one.
	wasSelfSigned := func(old *certset.Certificate) bool {
		chain := parseChain(c.chainOf(c.before, old.Ref))
		return !old.Managed && len(chain) > 0 && isSelfSigned(chain[0])
	}
	switch {
	case slices.ContainsFunc(managed, hasSameConfig), config.IsZero() && len(managed) == 0:
		return doubt{}
	case config.IsZero():
		return doubt{hazard.Unproven, "that is from a public authority, where the present one is from the private authority " + c.Before.IssuanceConfigOf(managed[0]).Name +
			". The name would be published in Certificate Transparency logs. Check that this is meant, and that every client trusts the public roots."}
	case len(had) > 0 && len(lists.Filter(had, wasSelfSigned)) == len(had):
		return doubt{}
	}
	return doubt{hazard.Unproven, "that is from the private authority " + config.Name + ", which is new to it. Check that every client trusts that authority's root."}
}
