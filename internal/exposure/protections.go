package exposure

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// A loss is the code by which a user allows the loss of one protection, and no other on the same subject.
type loss string

const (
	httpsLoss         loss = "https"
	redirectLoss      loss = "redirect"
	sslPolicyLoss     loss = "ssl-policy"
	mutualTLSLoss     loss = "mutual-tls"
	authorizationLoss loss = "authorization-policy"
	extensionLoss     loss = "extension"
	iapLoss           loss = "iap"
	iapAccessLoss     loss = "iap-access"
	armorLoss         loss = "cloud-armor"
	edgePolicyLoss    loss = "edge-policy"
	hstsLoss          loss = "hsts"
	originTLSLoss     loss = "origin-tls"
	cachingLoss       loss = "forced-caching"
)

func lost(subject string, code loss, format string, args ...any) hazard.Hazard {
	h := hazard.New(hazard.WeakensSecurity, subject, format, args...)
	h.Loss = string(code)
	return h
}

// A protection is something that guards requests. One that names a policy is kept only by the same policy.
type protection struct {
	loss   loss
	policy refs.Ref
}

var protectionNames = map[loss]string{
	mutualTLSLoss: "mutual TLS", authorizationLoss: "authorization policy", iapLoss: "IAP", armorLoss: "Cloud Armor policy",
	edgePolicyLoss: "edge security policy", hstsLoss: "HSTS header", originTLSLoss: "TLS to the origin",
	cachingLoss: "respect for the origin's Cache-Control (FORCE_CACHE_ALL caches private answers for everyone)",
}

// String names the protection for a message.
func (p protection) String() string {
	return strings.TrimSpace(protectionNames[p.loss] + " " + p.policy.Name)
}

// forAnother ends a sentence on a lost policy, if another takes its place.
func forAnother(policy refs.Ref) string {
	if policy.IsZero() {
		return ""
	}
	return ", and nothing shows that " + policy.Short() + ", which takes its place, is as strict"
}

// guardsAccess reports whether a protection decides who gets through to the endpoints.
func (p protection) guardsAccess() bool {
	return p.loss == iapLoss || p.loss == armorLoss || p.loss == edgePolicyLoss
}

// protectionsOf returns what a backend guards its requests with.
func (s *side) protectionsOf(r refs.Ref) (all []protection) {
	backend := s.Service(r)
	add := func(has bool, p protection) {
		if has {
			all = append(all, p)
		}
	}
	add(backend.HasIAP(), protection{loss: iapLoss})
	add(!backend.ArmorPolicy().IsZero(), protection{armorLoss, backend.ArmorPolicy()})
	add(!backend.EdgePolicy().IsZero(), protection{edgePolicyLoss, backend.EdgePolicy()})
	add(backend.SetsHSTS(), protection{loss: hstsLoss})
	add(s.hasOrigin(r) && backend.UsesTLS(), protection{loss: originTLSLoss})
	add(r.Kind == refs.BackendServices && !backend.ForcesCaching(), protection{loss: cachingLoss})
	return all
}

// policyFor returns the policy by which a backend has some protection, or the zero Ref.
func (s *side) policyFor(r refs.Ref, code loss) refs.Ref {
	return cmp.Or(lists.Filter(s.protectionsOf(r), func(p protection) bool { return p.loss == code })...).policy
}

// hasOrigin is false where requests never leave Google's own services, so that the protocol means nothing.
func (s *side) hasOrigin(r refs.Ref) bool {
	return r.Kind == refs.BackendServices && s.TypeOfGroups(s.Service(r)) != view.ServerlessGroups
}

// keeps reports whether a backend has a protection, or has no need of it.
func (s *side) keeps(r refs.Ref, p protection) bool {
	isMoot := p.loss == originTLSLoss && !s.hasOrigin(r) || p.loss == cachingLoss && r.Kind == refs.BackendBuckets
	return isMoot || slices.Contains(s.protectionsOf(r), p)
}

// compareFront compares what guards requests before they reach the URL map.
func (c *comparison) compareFront(h handOver) {
	from, to := h.from, h.to
	extensions := func(rule refs.Ref) []string { return view.Rule(c.Before.Live.Resources[rule]).Extensions() }
	if missing := lists.OnlyIn(extensions(from.rule), extensions(to.rule)); len(missing) > 0 {
		c.flag(lost(from.rule.Name, extensionLoss, "%s has the service extension %s, and %s, which takes its requests, has not. "+
			"Keep both frontends in the spec until the extension is bound to the new rule.", from.rule.Short(), human.Some(lists.Map(missing, path.Base)), to.rule.Name), to.rule, from.rule)
	}
	if !from.https {
		return
	}
	was, now := c.before.Proxy(from.proxy), c.after.Proxy(to.proxy)
	for _, p := range [][2]protection{
		{{mutualTLSLoss, was.ServerTLSPolicy()}, {mutualTLSLoss, now.ServerTLSPolicy()}},
		{{authorizationLoss, was.AuthorizationPolicy()}, {authorizationLoss, now.AuthorizationPolicy()}},
	} {
		if !p[0].policy.IsZero() && !c.isSamePolicy(p[0].policy, p[1].policy) {
			c.flag(lost(to.proxy.Name, p[0].loss, "%s would lose its %s%s.", to.proxy.Short(), p[0], forAnother(p[1].policy)), to.proxy, to.rule)
		}
	}
	old, next := was.SSLPolicy(), now.SSLPolicy()
	switch how := loosening(c.Before.Raw(old), c.After.Raw(next)); {
	case old.IsZero():
	case next.IsZero():
		c.flagEntrance(from, lost(to.proxy.Name, sslPolicyLoss, "%s would lose its SSL policy.", to.proxy.Short()), to.proxy, to.rule)
	case how != "" && old == next:
		c.flagEntrance(from, lost(next.Name, sslPolicyLoss, "%s would allow %s.", next.Short(), how), next)
	case how != "":
		c.flagEntrance(from, lost(to.proxy.Name, sslPolicyLoss, "The new SSL policy of %s would allow %s.", to.proxy.Short(), how), to.proxy, to.rule)
	}
}

// isSamePolicy allows for a project that is spelled by a number which could not be read.
func (c *comparison) isSamePolicy(live, next refs.Ref) bool {
	if live.HasProjectNumber() && c.Before.Live.ProjectNumber == "" {
		live.Project = next.Project
	}
	return live == next
}

var profileStrength = map[string]int{"COMPATIBLE": 0, "MODERN": 1, "CUSTOM": 2, "RESTRICTED": 2, "FIPS_202205": 3}

// loosening says what one SSL policy allows that another, as the API returned it, did not. It returns "" if nothing.
func loosening(before, after view.SSLPolicy) string {
	added := lists.OnlyIn(after.CustomCiphers(), slices.Concat(before.EnabledCiphers(), before.CustomCiphers()))
	switch isCustom := after.Profile() == "CUSTOM"; {
	case after.MinVersion() < before.MinVersion():
		return after.MinVersion() + ", where the least was " + before.MinVersion()
	case isCustom && before.Profile() != "COMPATIBLE" && len(added) > 0:
		return "the ciphers " + strings.Join(added, ", ")
	case !isCustom && profileStrength[after.Profile()] < profileStrength[before.Profile()]:
		return "the ciphers of " + after.Profile() + ", where it had " + before.Profile()
	}
	return ""
}
