package exposure

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// compareCertificates finds the names that lose their certificate where they are, or that get one which clients refuse.
func (c *comparison) compareCertificates() {
	changesSources := c.wrote(refs.CertificateMapEntries, refs.Certificates, refs.SSLCertificates, refs.SSLPolicies)
	compared := map[[2]refs.Ref]bool{}
	for _, h := range c.order {
		proxies := [2]refs.Ref{h.from.proxy, h.to.proxy}
		isUntouched := h.from.proxy == h.to.proxy && !c.written[h.from.proxy] && !changesSources
		if !h.from.https || compared[proxies] || isUntouched {
			continue
		}
		compared[proxies] = true
		for _, name := range c.compareSources(c.before.source(h.from), c.after.source(h.to), h.from, h.to.proxy, h.to.rule) {
			c.compareHandshake(name, h.from, h.to)
		}
	}
	for _, certMap := range c.loneMaps() {
		if changesSources && c.After.Exists(certMap) {
			c.compareSources(c.Before.MapSource(certMap), c.After.MapSource(certMap), nil, certMap)
		}
	}
}

// loneMaps returns the certificate maps that no proxy of the project has. They may be in use somewhere that was not read.
func (c *comparison) loneMaps() []refs.Ref {
	return lists.Filter(c.Before.OfKind(refs.CertificateMaps), func(certMap refs.Ref) bool {
		return len(c.Before.UsersOf(certMap, refs.TargetHTTPSProxies)) == 0 && len(c.After.UsersOf(certMap, refs.TargetHTTPSProxies)) == 0
	})
}

// compareSources flags the names that one source serves and another will not. It returns those that stay served.
// from is where the first one serves, if that is known.
func (c *comparison) compareSources(before, after world.CertificateSource, from *entrance, causes ...refs.Ref) (staying []string) {
	leavesMap := !before.Map.IsZero() && after.Map.IsZero()
	for _, name := range lists.Filter(lists.Distinct(append(before.Names(), after.Names()...)), before.Serves) {
		// That the PRIMARY entry happens to cover a name does not keep it.
		fallsToPrimary := after.Key(name) == world.Primary && before.Key(name) != world.Primary
		// Google issues nothing for a list while a map overrides it.
		lapses := leavesMap && c.After.AwaitsTraffic(world.Best(after.Offers(name)))
		// No plan waits for the certificate of someone else's wildcard, unless the spec lists that.
		key := after.Key(name)
		fallsToUnissued := key != name && !after.Serves(name) && c.Before.IsOurs(before.Entries[name]) &&
			!c.After.IsOurs(after.Entries[key]) && !slices.Contains(c.Domains, key)
		switch {
		case after.MayServe(name) && !fallsToPrimary && !fallsToUnissued && !lapses:
			staying = append(staying, name)
		case from == nil || !c.isServedByAnother(name, from):
			c.add(Finding{Hazard: hazard.Dropped(name), Names: []string{before.Key(name), name}, Causes: causes})
		}
	}
	return staying
}

// isServedByAnother reports whether a name has left an entrance already, for another load balancer that serves it.
func (c *comparison) isServedByAnother(name string, e *entrance) bool {
	for _, viewpoint := range c.before.dns.viewpoints() {
		was := c.before.dns.resolve(viewpoint, name)
		isNotServed := func(ip netip.Addr) bool {
			other := c.after.at(ip, e.port)
			return other == nil || !other.https || slices.Contains(c.LB.Proxies, other.proxy) || other.proxy == e.proxy || !c.after.source(other).Serves(name)
		}
		if len(was.addresses) == 0 || !was.sameAs(c.after.dns.resolve(viewpoint, name)) || slices.ContainsFunc(was.addresses, isNotServed) {
			return false
		}
	}
	return !certset.IsWildcard(name)
}

// compareHandshake flags a name whose clients would refuse what it is served with, or could not agree on a cipher.
// from is nil for a name that comes from outside the project, where it must be taken to be publicly trusted.
func (c *comparison) compareHandshake(name string, from, to *entrance) {
	var had, seen []*certset.Certificate
	if from != nil {
		had = lists.Filter(c.before.source(from).Offers(name), (*certset.Certificate).Works)
		seen = c.before.source(from).Preferred(name, had)
	}
	offered := lists.Filter(c.after.source(to).Offers(name), world.IsNotFailed)
	preferred := c.after.source(to).Preferred(name, offered)
	for _, next := range offered {
		// A wildcard that the name's own certificate hid is new to its clients, once nothing hides it.
		predecessors := had
		if slices.Contains(preferred, next) {
			predecessors = seen
		}
		isKept := slices.ContainsFunc(predecessors, func(old *certset.Certificate) bool { return old.Ref == next.Ref }) && c.Chains[next.Ref] == ""
		if isKept {
			continue
		}
		// Google picks among a name's certificates with no regard for their faults, so each must do.
		if doubt := c.doubtOf(next, predecessors); doubt.why != "" {
			h := hazard.New(doubt.kind, name, "%s would be served with %s, and %s", name, next.Ref.Short(), doubt.why)
			c.add(Finding{Hazard: h, Names: []string{name}, Causes: []refs.Ref{next.Ref, to.proxy}})
		}
	}
	policy := c.after.Proxy(to.proxy).SSLPolicy()
	if c.canShakeHands(c.after, policy, offered) || from != nil && !c.canShakeHands(c.before, c.before.Proxy(from.proxy).SSLPolicy(), had) {
		return
	}
	c.flag(hazard.New(hazard.Outage, name, "%s allows no cipher that the key of %s's certificate can use, so clients without TLS 1.3 would fail. "+
		"A managed certificate has an RSA key.", policy.Short(), name), policy, to.proxy)
}

func (c *comparison) chainOf(s *side, certificate refs.Ref) string {
	if s == c.after && c.Chains[certificate] != "" {
		return c.Chains[certificate]
	}
	return view.Certificate(s.Raw(certificate)).Chain()
}

// canShakeHands reports whether an SSL policy has a cipher for one of the certificates. All but custom ones do.
func (c *comparison) canShakeHands(s *side, policy refs.Ref, certificates []*certset.Certificate) bool {
	ciphers := view.SSLPolicy(s.Config(policy)).CustomCiphers()
	return len(ciphers) == 0 || len(certificates) == 0 || slices.ContainsFunc(certificates, func(certificate *certset.Certificate) bool {
		isECDSA := false
		if !certificate.Managed {
			chain, err := certset.ParseChain(c.chainOf(s, certificate.Ref))
			if err != nil {
				return true
			}
			isECDSA = !strings.HasPrefix(chain.Key, "RSA")
		}
		return slices.ContainsFunc(ciphers, func(cipher string) bool { return strings.Contains(cipher, "_ECDSA_") == isECDSA })
	})
}
