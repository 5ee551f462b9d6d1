package dnszone

import (
	"net/netip"
	"strings"
)

// Site is what a load balancer needs of a zone; the zero Site needs nothing.
// Domains are in lower-case ASCII, have no final dot, and may be wildcards.
// Those outside the zone or under one of its delegations are skipped.
type Site struct {
	// Hosts must resolve to IPv4 and IPv6. With no address in either, they are left as they are.
	Hosts []string
	// IPv4 and IPv6 are the final addresses. An element may be a placeholder.
	IPv4, IPv6 []string
	// Ours is every address of the load balancer, old and new.
	Ours []netip.Addr
	// Challenges are the authorization CNAMEs that must exist.
	Challenges []Challenge
	Leaving    []Leaving
	// Keep names those whose addresses must not be pruned, though nothing is asked of them.
	Keep []string
}

// Challenge is the CNAME of a DNS authorization. Target may be a placeholder.
// So may Name, which then stands for an unknown label directly under Domain.
type Challenge struct{ Domain, Name, Target string }

// Leaving is a domain whose derived records go, unless they have moved on.
type Leaving struct {
	Domain string
	// Addresses removes its A and AAAA sets while they hold only [Site.Ours].
	Addresses bool
	// Challenges are removed while they hold that Target.
	Challenges []Challenge
}

// IsPlaceholder reports whether s stands for a value that an earlier step will
// produce. A placeholder is never parsed, and is copied into changes as it is.
func IsPlaceholder(s string) bool { return strings.HasPrefix(s, "<") }
