package issuance

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"time"

	"golang.org/x/crypto/cryptobyte"
)

const (
	// ActivationMargin is allowed between the signing of a leaf and Google calling it active.
	ActivationMargin = 5 * time.Minute
	// backdating is the most by which Google's authorities set notBefore early.
	backdating = time.Hour
)

// sctList identifies the signed certificate timestamps in a leaf (RFC 6962, section 3.3).
var sctList = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 11129, 2, 4, 2}

// IssuedBy returns a time by which a managed certificate with this PEM chain was active,
// or the zero time if the chain does not say.
func IssuedBy(chain string) time.Time {
	block, _ := pem.Decode([]byte(chain))
	if block == nil {
		return time.Time{}
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return time.Time{}
	}
	for _, extension := range leaf.Extensions {
		if !extension.Id.Equal(sctList) {
			continue
		}
		if logged := lastTimestamp(extension.Value); !logged.Before(leaf.NotBefore) {
			return logged.Add(ActivationMargin)
		}
	}
	return leaf.NotBefore.Add(backdating + ActivationMargin)
}

// lastTimestamp returns the latest time in a list of SCTs, or the zero time if it is malformed.
func lastTimestamp(extension []byte) (last time.Time) {
	const logIDSize = 32
	var octets []byte
	if _, err := asn1.Unmarshal(extension, &octets); err != nil {
		return time.Time{}
	}
	var list cryptobyte.String
	if input := cryptobyte.String(octets); !input.ReadUint16LengthPrefixed(&list) {
		return time.Time{}
	}
	for !list.Empty() {
		var (
			sct     cryptobyte.String
			version uint8
			millis  uint64
		)
		isRead := list.ReadUint16LengthPrefixed(&sct) && sct.ReadUint8(&version) && sct.Skip(logIDSize) && sct.ReadUint64(&millis)
		if !isRead || version != 0 {
			return time.Time{}
		}
		if at := time.UnixMilli(int64(millis)); at.After(last) {
			last = at
		}
	}
	return last
}
