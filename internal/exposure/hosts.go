package exposure

import (
	"slices"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// ownHosts is the share of a URL map that bears the mark of the spec that makes the change.
func (c *comparison) ownHosts() view.Share {
	return view.Share{Owners: c.Before.Names(), OnlyHosts: true}
}

func (c *comparison) isOwnHost(r rerouting, host string) bool {
	return slices.Contains(c.ownHosts().Of(c.before.URLMap(r.from.urlMap)).Hosts(), host)
}

// compareOthersHosts flags each of another spec's hosts that loses its rule, as it does when the URL map is deleted.
func (c *comparison) compareOthersHosts() {
	for _, r := range lists.Filter(c.Written, func(r refs.Ref) bool { return r.Kind == refs.URLMaps }) {
		staying := lists.Set(c.after.URLMap(r).Hosts())
		for _, claim := range c.ownHosts().Others(c.before.URLMap(r).Marked()).Claims() {
			if !staying[claim.Host] {
				c.flag(hazard.New(hazard.DropsDomain, claim.Host, "%s belongs to the spec %q, and would lose its routes in %s.", claim.Host, claim.Owner, r.Short()), r)
			}
		}
	}
}
