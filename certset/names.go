package certset

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// isNormal is a quick test that spares most names the cost of [Normalize].
func isNormal(name string) bool {
	for i := range len(name) {
		if c := name[i]; c <= ' ' || c > 'z' || 'A' <= c && c <= 'Z' {
			return false
		}
	}
	return !strings.HasSuffix(name, ".")
}

// normal returns the spelling in which names are compared, even for one that is not a domain.
func normal(name string) string {
	if isNormal(name) {
		return name
	}
	if domain, err := Normalize(name); err == nil {
		return domain
	}
	return hostname.Fold(name)
}

// allNormal returns its argument if that needs no change.
func allNormal(names []string) []string {
	if !slices.ContainsFunc(names, func(name string) bool { return !isNormal(name) }) {
		return names
	}
	return lists.Distinct(lists.Map(names, normal))
}

func (c *Certificate) names() []string { return allNormal(c.Names) }

// normalised leaves the certificates as they are, since callers know them by their address.
func (d Desired) normalised() Desired {
	d.Domains, d.Tolerated, d.Failing = lists.Distinct(allNormal(d.Domains)), allNormal(d.Tolerated), allNormal(d.Failing)
	using := make(Index, len(d.Using))
	for domain, certificates := range d.Using {
		using[normal(domain)] = certificates
	}
	d.Using = using
	return d
}

// addSpellings lets a caller look its domains up as it spelled them.
func (s Selection) addSpellings(domains []string) {
	for _, domain := range domains {
		s.For[domain] = s.For[normal(domain)]
	}
}
