package dnszone

import (
	"fmt"
	"strings"

	"github.com/miekg/dns"
)

// maxSetsToSwitch is the size of the largest zone that can be signed or unsigned.
const maxSetsToSwitch = 3000

func (d DNSSEC) signed() bool { return d == On || d == Transfer }

// Signed reports whether a zone, as the API's JSON, has DNSSEC keys. Listing
// the keys of any other zone can fail.
func Signed(live map[string]any) bool { return liveDNSSEC(live).signed() }

// liveDNSSEC reads a missing dnssecConfig as off.
func liveDNSSEC(live map[string]any) DNSSEC {
	if state := field[string](field[map[string]any](live, "dnssecConfig"), "state"); state != "" {
		return DNSSEC(state)
	}
	return Off
}

// DS returns the data of the DS record that the parent zone must publish for
// an element of dnsKeys. It reports false for all but an active key-signing key.
func DS(key map[string]any) (string, bool) {
	algorithm, known := dns.StringToAlgorithm[strings.ToUpper(field[string](key, "algorithm"))]
	if !known || field[string](key, "type") != "keySigning" || !field[bool](key, "isActive") {
		return "", false
	}
	digests := map[uint8]string{}
	for _, element := range field[[]any](key, "digests") {
		digest, _ := element.(map[string]any)
		digests[dns.StringToHash[strings.ToUpper(field[string](digest, "type"))]] = field[string](digest, "digest")
	}
	tag := key["keyTag"]
	if tag == nil {
		tag = 0
	}
	for _, hash := range []uint8{dns.SHA256, dns.SHA384, dns.SHA1} {
		if digest := digests[hash]; digest != "" {
			return fmt.Sprintf("%v %d %d %s", tag, algorithm, hash, strings.ToUpper(digest)), true
		}
	}
	return "", false
}
