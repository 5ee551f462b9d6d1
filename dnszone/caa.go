package dnszone

import (
	"regexp"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/safelb/safelb/internal/hostname"
)

var caaTag = regexp.MustCompile(`^[a-z0-9]+$`)

// AllowsCA reports whether the zone's CAA records let any of the issuers, such
// as "pki.goog", issue for name, which may be a wildcard (RFC 8659). What other
// zones say is unknown, and counts as no objection.
func (x *Index) AllowsCA(name string, issuers ...string) bool {
	name = hostname.Fold(name)
	if x.outside(stem(name)) {
		return true
	}
	for _, above := range append(slices.Collect(lineage(stem(name), x.origin)), x.origin) {
		hops := x.trace(above, func(typ string) bool { return typ == typeCNAME })
		if set, ok := find(hops[len(hops)-1].sets(), typeCAA); ok {
			return permits(parsed[*dns.CAA](set), isWildcard(name), issuers)
		}
	}
	return true
}

func permits(records []*dns.CAA, wildcard bool, issuers []string) bool {
	const critical = 128
	named := map[string][]string{}
	for _, r := range records {
		if r.Flag&critical != 0 && !slices.Contains([]string{"issue", "issuewild", "iodef"}, r.Tag) {
			return false
		}
		issuer, _, _ := strings.Cut(r.Value, ";")
		named[r.Tag] = append(named[r.Tag], hostname.Fold(strings.TrimSpace(issuer)))
	}
	allowed := named["issue"]
	if wildcard && named["issuewild"] != nil {
		allowed = named["issuewild"]
	}
	return allowed == nil || slices.ContainsFunc(issuers, func(issuer string) bool {
		return slices.Contains(allowed, hostname.Fold(issuer))
	})
}
