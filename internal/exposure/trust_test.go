package exposure_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/lbplan"
)

// A signed is a certificate with its key.
type signed struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// sign makes a certificate for www.example.com that is in date, but for the edits. A nil issuer makes it self-signed.
func sign(t *testing.T, subject string, issuer *signed, edits ...func(*x509.Certificate)) *signed {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	now := plantest.Live(t).ObservedAt
	made := &signed{key: key, Certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: subject}, DNSNames: []string{"www.example.com"}, NotBefore: now.AddDate(0, -1, 0), NotAfter: now.AddDate(0, 2, 0),
	}}
	for _, edit := range edits {
		edit(made.Certificate)
	}
	if issuer == nil {
		issuer = made
	}
	der, err := x509.CreateCertificate(rand.Reader, made.Certificate, issuer.Certificate, key.Public(), issuer.key)
	if err == nil {
		made.Certificate, err = x509.ParseCertificate(der)
	}
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func asAuthority(c *x509.Certificate) {
	c.IsCA, c.BasicConstraintsValid, c.KeyUsage, c.DNSNames = true, true, x509.KeyUsageCertSign, nil
}

func pemOf(chain ...*signed) (text string) {
	for _, c := range chain {
		text += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
	}
	return text
}

func upload(t *testing.T, chain ...*signed) func(*lbplan.Spec) {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(chain[0].key)
	if err != nil {
		t.Fatal(err)
	}
	return func(spec *lbplan.Spec) {
		spec.Certificates.SelfManaged = []lbplan.SelfManaged{{
			Name: "upload", Certificate: pemOf(chain...), PrivateKey: lbplan.Secret(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		}}
	}
}

// servingWith makes the site's certificate an uploaded one.
func servingWith(chain ...*signed) string {
	return fmt.Sprintf("global/sslCertificates/www: {type: SELF_MANAGED, managed: null, subjectAlternativeNames: [www.example.com], expireTime: %q, certificate: %q}\n",
		chain[0].NotAfter.Format(time.RFC3339), pemOf(chain...))
}

func TestAnUploadIsTrustedByWhoeverTrustedTheOldOne(t *testing.T) {
	now := plantest.Live(t).ObservedAt
	endsIn := func(d time.Duration) func(*x509.Certificate) {
		return func(c *x509.Certificate) { c.NotAfter = now.Add(d) }
	}
	forClients := func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }
	root, otherRoot := sign(t, "Root", nil, asAuthority), sign(t, "Other root", nil, asAuthority)
	middle, nextMiddle := sign(t, "Middle", root, asAuthority), sign(t, "Next middle", root, asAuthority)
	expiredMiddle, otherMiddle := sign(t, "Old middle", root, asAuthority, endsIn(-time.Hour)), sign(t, "Other middle", otherRoot, asAuthority)
	leaf := func(issuer *signed, edits ...func(*x509.Certificate)) *signed {
		return sign(t, "www.example.com", issuer, edits...)
	}
	private := servingWith(leaf(middle), middle)
	outage, unproven := []string{"outage=www.example.com"}, []string{"unproven=www.example.com"}

	changes := []plannedChange{
		{name: "self-signed for managed", edit: upload(t, leaf(nil)), want: outage},
		{name: "no intermediate for managed", edit: upload(t, leaf(middle)), want: outage},
		{name: "a private authority for managed", edit: upload(t, leaf(middle), middle), want: unproven},
		{name: "a renewal", live: private, edit: upload(t, leaf(middle), middle)},
		{name: "a renewal with its root", live: private, edit: upload(t, leaf(middle), middle, root)},
		{name: "a renewal under the next intermediate", live: private, edit: upload(t, leaf(nextMiddle), nextMiddle)},
		{name: "self-signed for private", live: private, edit: upload(t, leaf(nil)), want: outage},
		{name: "a missing intermediate", live: private, edit: upload(t, leaf(middle)), want: outage},
		{name: "a wrong intermediate", live: private, edit: upload(t, leaf(nextMiddle), middle), want: outage},
		{name: "an expired intermediate", live: private, edit: upload(t, leaf(expiredMiddle), expiredMiddle), want: outage},
		{name: "for clients only", live: private, edit: upload(t, leaf(middle, forClients), middle), want: outage},
		{name: "about to expire", live: private, edit: upload(t, leaf(middle, endsIn(50*time.Minute)), middle), want: outage},
		{name: "short-lived, as the old one was", live: servingWith(leaf(middle, endsIn(8*time.Hour)), middle), edit: upload(t, leaf(middle, endsIn(24*time.Hour)), middle)},
		{name: "another authority", live: private, edit: upload(t, leaf(otherMiddle), otherMiddle), want: unproven},
		{name: "self-signed for self-signed", live: servingWith(leaf(nil)), edit: upload(t, leaf(nil))},
	}
	for i := range changes {
		changes[i].spec = "domains: [www.example.com]"
	}
	checkPlannedChanges(t, changes)
}

func TestCiphersSuitTheServedKey(t *testing.T) {
	const rsa, ecdsa = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
	only := func(ciphers string) string { return "sslPolicy: {profile: CUSTOM, customFeatures: [" + ciphers + "]}" }
	withECDSA, outage := servingWith(sign(t, "www.example.com", nil)), []string{"outage=www.example.com"}
	checkPlannedChanges(t, []plannedChange{
		{name: "ECDSA ciphers for a managed certificate", spec: only(ecdsa), want: outage},
		{name: "RSA ciphers for a managed certificate", spec: only(rsa)},
		{name: "RSA ciphers for an ECDSA key", live: withECDSA, spec: only(rsa), want: outage},
		{name: "both for an ECDSA key", live: withECDSA, spec: only(rsa + ", " + ecdsa)},
		{name: "a managed certificate under ECDSA ciphers", spec: "domains: [www.example.com]\ncertificates: {mode: map, selfManaged: []}", want: outage, live: withECDSA + `
global/sslPolicies/shop-tls: {profile: CUSTOM, minTlsVersion: TLS_1_2, customFeatures: [` + ecdsa + `]}
global/targetHttpsProxies/shop-https-proxy: {sslPolicy: ~/global/sslPolicies/shop-tls}`},
	})
}
