package world

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// IsUnderWildcard reports whether one of the domains is a wildcard that DNS could answer a name from.
func IsUnderWildcard(name string, domains map[string]bool) bool {
	for above := range hostname.Suffixes(hostname.Parent(certset.Base(name))) {
		if domains["*."+above] {
			return true
		}
	}
	return false
}

// IsCNAMETo reports whether a set is an alias of a folded name.
func IsCNAMETo(set dnszone.RecordSet, target string) bool {
	return set.Type == "CNAME" && slices.Contains(lists.Map(set.Values(), hostname.Fold), target)
}

// probeLabel takes the place of a wildcard's star, which resolvers refuse.
const probeLabel = "safelb-probe."

// StandsForMany reports whether a name is a wildcard, or the [ProbeName] of one.
func StandsForMany(name string) bool { return strings.HasPrefix(ProbeName(name), probeLabel) }

// ProbeName returns a name to look up or request: itself or, for a wildcard, one that stands for all beneath it.
func ProbeName(name string) string {
	if certset.IsWildcard(name) {
		return probeLabel + certset.Base(name)
	}
	return name
}

// IsHost is false for a name such as _dmarc.example.com, to which no request is sent.
func IsHost(name string) bool { return !strings.HasPrefix(name, "_") && !strings.Contains(name, "._") }

// IsAddressSet reports whether a set holds addresses.
func IsAddressSet(set dnszone.RecordSet) bool { return set.Type == "A" || set.Type == "AAAA" }

// IsAliasSet reports whether a set gives its name the addresses of another.
func IsAliasSet(set dnszone.RecordSet) bool { return set.Type == "CNAME" || set.Type == "ALIAS" }

// DecidesAddress reports whether a set decides where its name leads.
func DecidesAddress(set dnszone.RecordSet) bool { return IsAddressSet(set) || IsAliasSet(set) }

// NameServersAt returns the servers of the NS set at a name, folded.
func NameServersAt(index *dnszone.Index, name string) []string {
	for _, set := range index.At(name) {
		if set.Type == "NS" {
			return lists.Map(set.Data, hostname.Fold)
		}
	}
	return nil
}
