package exposure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/hazard"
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

// guardsAccess reports whether what is lost decides who gets through to the endpoints.
func (l loss) guardsAccess() bool { return l == iapLoss || l == armorLoss || l == edgePolicyLoss }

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
