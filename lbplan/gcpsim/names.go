package gcpsim

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

const maxNameLength = 253

var domainPattern = regexp.MustCompile(`^([a-z0-9]([-a-z0-9]*[a-z0-9])?\.)+[a-z]([-a-z0-9]*[a-z0-9])?$`)

// domainKey is the spelling in which names are compared: lower case, no final dot.
func domainKey(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

func hasValidLengths(name string) bool {
	return len(name) <= maxNameLength && !slices.ContainsFunc(strings.Split(name, "."), func(label string) bool { return len(label) > 63 })
}

func isDomain(name string) bool { return hasValidLengths(name) && domainPattern.MatchString(name) }

// isHostname also allows a wildcard.
func isHostname(name string) bool { return isDomain(strings.TrimPrefix(name, "*.")) }

func isWildcard(name string) bool { return strings.HasPrefix(name, "*.") }

func parentOf(name string) string {
	_, parent, _ := strings.Cut(name, ".")
	return parent
}

func wildcardOver(name string) string { return "*." + parentOf(name) }

// covers reports whether a certificate's name is valid for host.
func covers(name, host string) bool {
	return name == host || isWildcard(name) && name[2:] == parentOf(host)
}

func coversAny(names []string, host string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return covers(name, host) })
}

func isUnder(name, domain string) bool {
	return name == domain || domain == "" || strings.HasSuffix(name, "."+domain)
}

// lineage yields name, then each of its ancestors, and last the root, which is empty.
func lineage(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(name) && name != "" {
			name = parentOf(name)
		}
	}
}

// namesIn returns the host names of a certificate or a map entry.
func namesIn(kind refs.Kind, body object) []string {
	switch kind {
	case refs.SSLCertificates, refs.Certificates:
		names := body.object("managed").texts("domains")
		if len(names) == 0 {
			names = slices.Concat(body.texts("subjectAlternativeNames"), body.texts("sanDnsnames"))
		}
		return mapSlice(names, domainKey)
	case refs.CertificateMapEntries:
		if host := body.text("hostname"); host != "" {
			return []string{domainKey(host)}
		}
	}
	return nil
}
