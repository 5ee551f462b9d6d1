package view

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
)

// Protection is a setting of a backend or a proxy that guards requests.
type Protection struct {
	Name string // for messages
	path string
	// with are the top-level fields that must change together with it, its own among them.
	with []string
}

// Protections lists every protection.
var Protections = []*Protection{
	{"IAP", "iap.enabled", []string{"iap", "enableCDN", "cdnPolicy"}},
	{"Cloud Armor policy", "securityPolicy", []string{"securityPolicy"}},
	{"edge security policy", "edgeSecurityPolicy", []string{"edgeSecurityPolicy"}},
	{"mutual TLS", "serverTlsPolicy", []string{"serverTlsPolicy"}},
	{"authorization policy", ProxyAuthorizationField, []string{ProxyAuthorizationField}},
	{"SSL policy", "sslPolicy", []string{"sslPolicy"}},
}

// Guards reports whether a resource has the protection.
func (p *Protection) Guards(o body.Object) bool {
	v := body.Get(o, p.path)
	return v != nil && v != false && v != ""
}

// KeptFrom returns a copy of wanted that has the protection as live has it.
func (p *Protection) KeptFrom(live, wanted body.Object) body.Object {
	return body.WithFields(wanted, live, p.with...)
}

// ProtectionsOnlyIn returns the protections that one resource has and another lacks.
func ProtectionsOnlyIn(o, other body.Object) []*Protection {
	return lists.Filter(Protections, func(p *Protection) bool { return p.Guards(o) && !p.Guards(other) })
}
