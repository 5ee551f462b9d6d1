package certset

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/safelb/safelb/internal/hostname"
)

// Normalize returns a domain as certificates spell it: lower case, in ASCII, and with
// no final dot. It may start with "*.".
func Normalize(domain string) (string, error) {
	ascii, err := hostname.ToASCII(domain)
	if why := whyNotDomain(strings.TrimPrefix(strings.TrimSpace(domain), "*."), strings.TrimPrefix(ascii, "*."), err); why != nil {
		return "", fmt.Errorf("%.300q is not a domain: %w", domain, why)
	}
	return ascii, nil
}

func whyNotDomain(name, ascii string, err error) error {
	switch {
	case strings.ContainsAny(name, "/:"):
		return errors.New("give the name alone, with no scheme, port or path")
	case strings.Contains(name, "*"):
		return errors.New(`a wildcard is a leading "*."`)
	case err != nil:
		return err
	case !strings.Contains(ascii, ".") || strings.HasSuffix(ascii, "."):
		return errors.New("it needs at least two labels, none of them empty")
	case strings.Contains("."+ascii, ".-") || strings.Contains(ascii+".", "-."):
		return errors.New("a label cannot start or end with a hyphen")
	}
	if last := ascii[len(ascii)-1]; last >= '0' && last <= '9' {
		if _, err := netip.ParseAddr(ascii); err == nil {
			return errors.New("it is an IP address")
		}
	}
	return nil
}

// Base returns the domain without a leading "*.". One DNS authorization covers a
// base and its wildcard.
func Base(domain string) string { return strings.TrimPrefix(hostname.Normal(domain), "*.") }

// IsWildcard reports whether the domain starts with "*.".
func IsWildcard(domain string) bool { return strings.HasPrefix(hostname.Normal(domain), "*.") }

// Wildcard returns the one wildcard that covers host, or "" if host is itself a wildcard.
func Wildcard(host string) string { return hostname.Wildcard(hostname.Normal(host)) }

// Covers reports whether a name on a certificate is valid for host.
// A wildcard covers exactly one label.
func Covers(name, host string) bool {
	name, host = hostname.Normal(name), hostname.Normal(host)
	return name == host || IsWildcard(name) && name == Wildcard(host)
}
