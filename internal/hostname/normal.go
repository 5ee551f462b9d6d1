package hostname

import (
	"strings"

	"golang.org/x/net/idna"
)

var forLookup = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true), idna.CheckHyphens(false))

// ToASCII returns a name that someone typed as certificates spell it. A leading "*." stays.
func ToASCII(typed string) (string, error) {
	name, isWildcard := strings.CutPrefix(strings.TrimSuffix(strings.TrimSpace(typed), "."), "*.")
	ascii, err := forLookup.ToASCII(name)
	if isWildcard {
		ascii = "*." + ascii
	}
	return ascii, err
}

// Normal is [Fold] for a name that may be in Unicode, or have spaces around it.
func Normal(name string) string {
	if IsNormal(name) {
		return name
	}
	if ascii, err := ToASCII(name); err == nil {
		return ascii
	}
	return Fold(name)
}

// IsNormal is a quick test that spares most names the cost of [ToASCII].
func IsNormal(name string) bool {
	for i := range len(name) {
		if c := name[i]; c <= ' ' || c > 'z' || 'A' <= c && c <= 'Z' {
			return false
		}
	}
	return !strings.HasSuffix(name, ".")
}
