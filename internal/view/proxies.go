package view

import (
	"cmp"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// Proxy is a target HTTP or HTTPS proxy.
type Proxy body.Object

// Top-level fields of a proxy.
const (
	ProxyURLMapField       = "urlMap"
	ProxyCertificatesField = "sslCertificates"
	ProxyKeepAliveField    = "httpKeepAliveTimeoutSec"
)

// IsProxy reports whether r is a proxy of an Application Load Balancer.
func IsProxy(r refs.Ref) bool {
	return r.Kind == refs.TargetHTTPSProxies || r.Kind == refs.TargetHTTPProxies
}

// URLMap returns the proxy's URL map.
func (p Proxy) URLMap() refs.Ref { return link(p, ProxyURLMapField) }

// SetURLMap sets the URL map.
func (p Proxy) SetURLMap(urlMap refs.Ref) { p[ProxyURLMapField] = urlMap.Link() }

// SSLPolicy returns the SSL policy, if any.
func (p Proxy) SSLPolicy() refs.Ref { return link(p, "sslPolicy") }

// SetSSLPolicy sets the SSL policy or, with the zero Ref, says to clear it.
func (p Proxy) SetSSLPolicy(policy refs.Ref) { p["sslPolicy"] = linkOrNull(policy) }

// CertificateMap returns the certificate map, if any. With one, the list of certificates is ignored.
func (p Proxy) CertificateMap() refs.Ref { return link(p, "certificateMap") }

// Certificates returns the list of certificates, in order.
func (p Proxy) Certificates() []refs.Ref { return links(p, ProxyCertificatesField) }

// SetCertificatesOf says to give it another proxy's map or list of certificates.
func (p Proxy) SetCertificatesOf(other Proxy) {
	p["certificateMap"], p[ProxyCertificatesField] = other["certificateMap"], other[ProxyCertificatesField]
}

// KeepAlive returns the keep-alive timeout in seconds, if it is stated.
func (p Proxy) KeepAlive() (seconds float64, stated bool) {
	seconds, stated = p[ProxyKeepAliveField].(float64)
	return seconds, stated
}

// ProxyAuthorizationField names a proxy's authorization policy.
const ProxyAuthorizationField = "authorizationPolicy"

// CertificateMapPatch returns the patch that attaches a map or, with the zero Ref, detaches it.
func CertificateMapPatch(certMap refs.Ref) Proxy { return Proxy{"certificateMap": linkOrNull(certMap)} }

// CertificateListPatch returns the patch that sets the list of certificates, or empties it.
func CertificateListPatch(certificates []refs.Ref) Proxy {
	if len(certificates) == 0 {
		return Proxy{ProxyCertificatesField: nil}
	}
	return Proxy{ProxyCertificatesField: body.List(lists.Map(certificates, refs.Ref.Link))}
}

// SSLPolicy says which versions of TLS, and which ciphers, a proxy takes.
type SSLPolicy body.Object

// NewSSLPolicy returns the policy that a new load balancer gets.
func NewSSLPolicy() SSLPolicy { return SSLPolicy{"profile": "MODERN", "minTlsVersion": "TLS_1_2"} }

// Profile returns the name of the set of ciphers.
func (p SSLPolicy) Profile() string { return cmp.Or(body.String(p, "profile"), "COMPATIBLE") }

// MinVersion returns the oldest version of TLS. The names sort by age.
func (p SSLPolicy) MinVersion() string { return cmp.Or(body.String(p, "minTlsVersion"), "TLS_1_0") }

// CustomCiphers returns the ciphers of the profile CUSTOM.
func (p SSLPolicy) CustomCiphers() []string { return body.Elements[string](p, "customFeatures") }

// EnabledCiphers returns the ciphers that Google reports as on.
func (p SSLPolicy) EnabledCiphers() []string { return body.Elements[string](p, "enabledFeatures") }
