package gcpsim

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/safelb/safelb/refs"
)

// NetworkTier is one of Google's Network Service Tiers.
type NetworkTier string

// The network tiers.
const (
	PremiumTier  NetworkTier = "PREMIUM"
	StandardTier NetworkTier = "STANDARD"
)

// WithDefaultNetworkTier sets the tier that every project gives to a new external address
// or forwarding rule that states none. Without it, that is the snapshot's
// _defaultNetworkTier, or else [PremiumTier].
func WithDefaultNetworkTier(tier NetworkTier) Option { return func(c *config) { c.tier = tier } }

const defaultTierKey = "_defaultNetworkTier"

func (t NetworkTier) isValid() bool { return t == "" || t == PremiumTier || t == StandardTier }

func (s *Server) defaultTier() string { return string(cmp.Or(s.tier, PremiumTier)) }

func (s *Server) readDefaultTier(value []byte) error {
	var tier NetworkTier
	if json.Unmarshal(value, &tier) != nil || !tier.isValid() {
		return errors.New("it is neither PREMIUM nor STANDARD")
	}
	s.tier = cmp.Or(s.tier, tier)
	return nil
}

// takeDefaultTier completes a new address or forwarding rule with the project's tier.
func (w *write) takeDefaultTier() {
	switch {
	case w.ref.Kind == refs.Addresses && w.body.text("addressType") == "INTERNAL":
		w.check(!w.body.has("networkTier"), "networkTier", "An address with type INTERNAL cannot have a network tier.")
	case w.ref.Kind == refs.Addresses || w.ref.Kind == refs.ForwardingRules:
		w.body.fill(object{"networkTier": w.server.defaultTier()})
	}
}
