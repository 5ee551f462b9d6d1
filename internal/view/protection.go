package view

import (
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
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

// ArmorPolicy returns a service's Cloud Armor policy.
func (s Service) ArmorPolicy() refs.Ref { return link(s, "securityPolicy") }

// EdgePolicy returns the policy that filters requests before the cache.
func (s Service) EdgePolicy() refs.Ref { return link(s, "edgeSecurityPolicy") }

// UsesTLS reports whether requests are encrypted on their way to the groups.
func (s Service) UsesTLS() bool { return s.Protocol() == "HTTPS" || s.Protocol() == "HTTP2" }

// ForcesCaching reports whether Cloud CDN caches every answer, whatever the origin says.
func (s Service) ForcesCaching() bool { return s.HasCDN() && s.CDNPolicy().Mode() == CacheAll }

// HSTSHeader tells browsers to use only HTTPS for a host.
const HSTSHeader = "strict-transport-security"

// SetsHSTS reports whether a backend adds that header to its answers.
func (s Service) SetsHSTS() bool {
	return slices.ContainsFunc(body.Elements[string](s, "customResponseHeaders"), func(header string) bool {
		name, value, _ := strings.Cut(header, ":")
		return strings.EqualFold(strings.TrimSpace(name), HSTSHeader) && IsHSTSOn(value)
	})
}

var lastingMaxAge = regexp.MustCompile(`(?i)max-age\s*=\s*\\?"?0*[1-9]`)

// IsHSTSOn is false for a value of the header that tells browsers to forget it.
func IsHSTSOn(value string) bool { return lastingMaxAge.MatchString(value) }

// MentionsHSTS reports whether any of a URL map's header actions is about that header.
func (m URLMap) MentionsHSTS() bool {
	return strings.Contains(strings.ToLower(body.Text(m)), HSTSHeader)
}

// ServerTLSPolicy returns the policy by which a proxy asks clients for certificates.
func (p Proxy) ServerTLSPolicy() refs.Ref { return link(p, "serverTlsPolicy") }

// AuthorizationPolicy returns the policy by which a proxy admits requests.
func (p Proxy) AuthorizationPolicy() refs.Ref { return link(p, ProxyAuthorizationField) }

// Extensions returns the service extensions that are bound to a rule, which only the server sets.
func (r Rule) Extensions() []string {
	return lists.Map(body.Elements[body.Object](r, "attachedExtensions"), func(extension body.Object) string { return body.String(extension, "reference") })
}
