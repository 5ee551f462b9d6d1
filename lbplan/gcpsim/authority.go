package gcpsim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"strings"
	"sync"
	"time"
)

// authority signs for every server. Its keys derive from constants and protect nothing:
// only [Server.HTTPClient] trusts it. With no source of randomness, ECDSA signs
// deterministically, so equal runs give equal snapshots.
type authority struct {
	root             *x509.Certificate
	rootKey, leafKey *ecdsa.PrivateKey
}

var standInAuthority = sync.OnceValues(func() (a authority, err error) {
	if a.rootKey, err = derivedKey("root"); err != nil {
		return a, err
	}
	if a.leafKey, err = derivedKey("leaf"); err != nil {
		return a, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "gcpsim stand-in authority"},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(nil, template, template, a.rootKey.Public(), a.rootKey)
	if err == nil {
		a.root, err = x509.ParseCertificate(der)
	}
	return a, err
})

func derivedKey(label string) (*ecdsa.PrivateKey, error) {
	scalar := sha256.Sum256([]byte("gcpsim " + label))
	return ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:])
}

// keyPair returns what a front end presents for an issued certificate.
func (c *certificate) keyPair() (*tls.Certificate, error) {
	if c.uploaded != nil {
		return c.uploaded, nil
	}
	if c.minted != nil {
		return c.minted, nil
	}
	a, err := standInAuthority()
	if err != nil {
		return nil, err
	}
	var extensions []pkix.Extension
	if !c.logged.IsZero() {
		timestamps, err := signedTimestamps(c.logged)
		if err != nil {
			return nil, err
		}
		extensions = append(extensions, timestamps)
	}
	der, err := x509.CreateCertificate(nil, &x509.Certificate{
		SerialNumber: new(big.Int).SetUint64(hash([]byte(c.ref.String()+c.notAfter.String())) | 1),
		Subject:      pkix.Name{CommonName: c.ref.Name}, DNSNames: c.names, NotBefore: c.notBefore, NotAfter: c.notAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, ExtraExtensions: extensions,
	}, a.root, a.leafKey.Public(), a.rootKey)
	if err != nil {
		return nil, err
	}
	c.minted = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}
	return c.minted, nil
}

func chainPEM(pair *tls.Certificate) string {
	return strings.Join(mapSlice(pair.Certificate, func(der []byte) string {
		return pemText("CERTIFICATE", der)
	}), "")
}
