package gcpsim

import (
	"crypto/sha256"
	"crypto/x509/pkix"
	"encoding/asn1"
	"time"

	"golang.org/x/crypto/cryptobyte"
)

// signedTimestamps returns the extension in which a public authority embeds a log's word
// for when it saw a certificate (RFC 6962, section 3.3). The log's signature is left empty.
func signedTimestamps(logged time.Time) (pkix.Extension, error) {
	const version1, sha256Hash, ecdsaSignature = 0, 4, 3
	logID := sha256.Sum256([]byte("gcpsim log"))
	var b cryptobyte.Builder
	b.AddASN1(asn1.TagOctetString, func(b *cryptobyte.Builder) {
		b.AddUint16LengthPrefixed(func(list *cryptobyte.Builder) {
			list.AddUint16LengthPrefixed(func(sct *cryptobyte.Builder) {
				sct.AddUint8(version1)
				sct.AddBytes(logID[:])
				sct.AddUint64(uint64(logged.UnixMilli()))
				sct.AddUint16(0) // no extensions
				sct.AddBytes([]byte{sha256Hash, ecdsaSignature, 0, 0})
			})
		})
	})
	value, err := b.Bytes()
	return pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 11129, 2, 4, 2}, Value: value}, err
}
