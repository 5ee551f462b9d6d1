package view

import (
	"fmt"
	"strings"

	"github.com/miekg/dns"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
)

// IsSigned reports whether the zone has DNSSEC keys. Listing the keys of any other zone can fail.
func (z Zone) IsSigned() bool {
	state := dnszone.DNSSEC(body.String(z, "dnssecConfig.state"))
	return state == dnszone.On || state == dnszone.Transfer
}

// DNSKey is one of a signed zone's keys.
type DNSKey body.Object

// DS returns the data of the DS record that the parent zone must publish.
// It reports false for all but an active key-signing key.
func (k DNSKey) DS() (string, bool) {
	algorithm, known := dns.StringToAlgorithm[strings.ToUpper(body.String(k, "algorithm"))]
	if !known || body.String(k, "type") != "keySigning" || !body.As[bool](k, "isActive") {
		return "", false
	}
	digests := map[uint8]string{}
	for _, digest := range body.Elements[body.Object](k, "digests") {
		digests[dns.StringToHash[strings.ToUpper(body.String(digest, "type"))]] = body.String(digest, "digest")
	}
	for _, hash := range []uint8{dns.SHA256, dns.SHA384, dns.SHA1} {
		if digest := digests[hash]; digest != "" {
			return fmt.Sprintf("%.0f %d %d %s", body.As[float64](k, "keyTag"), algorithm, hash, strings.ToUpper(digest)), true
		}
	}
	return "", false
}
