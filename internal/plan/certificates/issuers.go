package certificates

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// An issuance config stands for a private authority. The zero Ref stands for Google's public ones.

const issuanceConfigPath = "certificates.issuanceConfig"

// statedIssuer returns the spec's issuance config, and whether it says where certificates come from.
func (p *planner) statedIssuer() (config refs.Ref, isStated bool) {
	return p.World.IssuanceConfigFor(p.LB, p.Spec), p.Spec.Certificates.IssuanceConfig != "" || p.Spec.ClearsIssuanceConfig
}

// checkIssuer refuses an issuance config that the load balancer cannot use.
func (p *planner) checkIssuer(mode intent.CertificateMode) {
	switch config, _ := p.statedIssuer(); {
	case config.IsZero():
	case mode == intent.ComputeMode:
		p.Problem(issuanceConfigPath, "only Certificate Manager has private certificates: set certificates.mode to map, or to list on a regional type")
	case config.Collection() != p.LB.Scoped(config.Kind, ""):
		p.Problem(issuanceConfigPath, "%s must be in the load balancer's project and scope, which is %s", config, p.LB.Scope())
	case slices.Contains(p.World.Live.Absent, config):
		p.Problem(issuanceConfigPath, "%s does not exist: correct its name, or make it with `gcloud certificate-manager issuance-configs create`", config)
	}
}

// hasWrongIssuer reports whether a managed certificate is from another authority than the spec says.
func (p *planner) hasWrongIssuer(c *certificate) bool {
	config, isStated := p.statedIssuer()
	return isStated && c.Managed && p.World.IssuanceConfigOf(c) != config
}

// issuerFor returns the authority of a new certificate. Unless the spec says, it is that of the one which it replaces.
func (p *planner) issuerFor(names []string) refs.Ref {
	if config, isStated := p.statedIssuer(); isStated || p.mode == intent.ComputeMode {
		return config
	}
	if p.private == nil {
		p.private = p.indexPrivate()
	}
	return cmp.Or(lists.Map(names, func(name string) refs.Ref {
		if old := world.Best(p.predecessorsOf(name)); old != nil {
			return p.World.IssuanceConfigOf(old)
		}
		return p.private[name]
	})...)
}

// indexPrivate gives the authority for names that nothing is offered for: those of the spec's detached
// certificates, and the wildcards that take over from a name.
func (p *planner) indexPrivate() map[string]refs.Ref {
	private := map[string]refs.Ref{}
	for _, c := range slices.Concat(lists.Map(p.World.Ours(refs.Certificates), p.World.Certificate), p.claimable(p.Before.Map, p.Before.All)) {
		config := p.World.IssuanceConfigOf(c)
		if config.IsZero() || !p.fits(c) {
			continue
		}
		for _, name := range c.Names {
			if private[name] = config; p.inherited[certset.Wildcard(name)] {
				private[certset.Wildcard(name)] = config
			}
		}
	}
	return private
}

// noteKeptIssuers says which private authorities stay in use, though the spec does not name them.
func (p *planner) noteKeptIssuers() {
	if _, isStated := p.statedIssuer(); isStated {
		return
	}
	own := lists.Filter(p.After.All, func(c *certificate) bool { return p.World.IsOurs(c.Ref) })
	for _, config := range lists.Distinct(lists.Map(own, p.World.IssuanceConfigOf)) {
		if !config.IsZero() {
			p.Note("Certificates from the private authority %s stay with it, but a new name gets a public one. "+
				"State %s for private ones throughout, or null for public ones.", config.Short(), issuanceConfigPath)
		}
	}
}
