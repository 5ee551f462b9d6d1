package gcpsim

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"time"
)

const intermediateName = "gcpsim stand-in intermediate"

// CertificateOrder describes a certificate for [IssueCertificate].
type CertificateOrder struct {
	Names               []string
	NotBefore, NotAfter time.Time
	// ClientsOnly makes a certificate that no server may present.
	ClientsOnly bool
	// IntermediateNotAfter is when the intermediate expires; by default, never.
	// Each date gives an intermediate with its own key.
	IntermediateNotAfter time.Time
}

// IssuedCertificate holds PEM text. The chain to upload is Leaf + Intermediate.
type IssuedCertificate struct {
	Leaf, Intermediate, Root, PrivateKey string
}

// IssueCertificate stands in for buying a certificate: every simulator takes its root to
// be publicly trusted. Equal orders give equal bytes, so the key is no secret.
func IssueCertificate(order CertificateOrder) (IssuedCertificate, error) {
	if len(order.Names) == 0 || !order.NotAfter.After(order.NotBefore) {
		return IssuedCertificate{}, errors.New("gcpsim: a certificate needs a name, and a NotAfter later than its NotBefore")
	}
	issued, err := issue(order)
	if err != nil {
		return IssuedCertificate{}, fmt.Errorf("gcpsim: issuing a certificate: %w", err)
	}
	return issued, nil
}

func issue(order CertificateOrder) (none IssuedCertificate, err error) {
	a, err := standInAuthority()
	if err != nil {
		return none, err
	}
	end := cmp.Or(order.IntermediateNotAfter, a.root.NotAfter)
	label := fmt.Sprint(order.Names, order.NotBefore.Unix(), order.NotAfter.Unix(), order.ClientsOnly, end.Unix())
	signerKey, signerErr := derivedKey(fmt.Sprint("intermediate ", end.Unix()))
	key, keyErr := derivedKey(label)
	if err := errors.Join(signerErr, keyErr); err != nil {
		return none, err
	}
	intermediate, err := x509.CreateCertificate(nil, &x509.Certificate{
		SerialNumber: big.NewInt(2), Subject: pkix.Name{CommonName: intermediateName}, NotBefore: a.root.NotBefore, NotAfter: end,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, a.root, signerKey.Public(), a.rootKey)
	if err != nil {
		return none, err
	}
	signer, err := x509.ParseCertificate(intermediate)
	if err != nil {
		return none, err
	}
	usage := x509.ExtKeyUsageServerAuth
	if order.ClientsOnly {
		usage = x509.ExtKeyUsageClientAuth
	}
	leaf, leafErr := x509.CreateCertificate(nil, &x509.Certificate{
		SerialNumber: new(big.Int).SetUint64(hash([]byte(label)) | 1), DNSNames: order.Names, NotBefore: order.NotBefore, NotAfter: order.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{usage},
	}, signer, key.Public(), signerKey)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return IssuedCertificate{
		Leaf: pemText("CERTIFICATE", leaf), Intermediate: pemText("CERTIFICATE", intermediate),
		Root: pemText("CERTIFICATE", a.root.Raw), PrivateKey: pemText("PRIVATE KEY", private),
	}, errors.Join(leafErr, keyErr)
}

func pemText(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
