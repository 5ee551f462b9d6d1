package world

import (
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/refs"
)

// IssuersOf returns the authorities, as CAA records name them, that may issue a managed certificate for a name.
// Only Google's own takes per-project authorizations, and only the other takes international names.
func IssuersOf(c *certset.Certificate, name string) []string {
	switch {
	case !c.Ref.IsGlobal():
		return []string{"pki.goog"}
	case c.Ref.Kind == refs.SSLCertificates && strings.Contains(name, "xn--"):
		return []string{"letsencrypt.org"}
	}
	return []string{"pki.goog", "letsencrypt.org"}
}
