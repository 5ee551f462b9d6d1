package gcpsim_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func buy(edit func(*gcpsim.CertificateOrder)) gcpsim.IssuedCertificate {
	now := frozen{}.Now()
	order := gcpsim.CertificateOrder{Names: []string{www}, NotBefore: now.Add(-day), NotAfter: now.Add(30 * day)}
	if edit != nil {
		edit(&order)
	}
	return must(gcpsim.IssueCertificate(order))
}

// serveUpload makes an upload the site's only certificate, and waits until it has spread.
func (c cloud) serveUpload(name, chain, key string) {
	c.post(global+"sslCertificates", strings.ReplaceAll("{'name':'"+name+"','certificate':'"+chain+"','privateKey':'"+key+"'}", "\n", `\n`))
	c.listCertificates(name)
	c.Advance(15 * time.Minute)
}

func TestUploadedChains(t *testing.T) {
	now := frozen{}.Now()
	good := buy(nil)
	stale := buy(func(o *gcpsim.CertificateOrder) { o.IntermediateNotAfter = now.Add(10 * time.Minute) })
	client := buy(func(o *gcpsim.CertificateOrder) { o.ClientsOnly = true })
	expiring := buy(func(o *gcpsim.CertificateOrder) { o.NotAfter = now.Add(10 * time.Minute) })
	own, ownKey := selfSigned(elliptic.P256(), now.Add(day), www)
	for name, test := range map[string]struct{ chain, key, reason string }{
		"whole":                {good.Leaf + good.Intermediate, good.PrivateKey, ""},
		"out of order":         {good.Leaf + good.Root + stale.Intermediate + good.Intermediate, good.PrivateKey, ""},
		"missing intermediate": {good.Leaf, good.PrivateKey, "lacks its intermediate"},
		"wrong intermediate":   {good.Leaf + stale.Intermediate, good.PrivateKey, "did not sign it"},
		"expired intermediate": {stale.Leaf + stale.Intermediate, stale.PrivateKey, "intermediate that has expired"},
		"for clients":          {client.Leaf + client.Intermediate, client.PrivateKey, "not for servers"},
		"expired":              {expiring.Leaf + expiring.Intermediate, expiring.PrivateKey, "has expired"},
		"self-signed":          {own, ownKey, "not trusted"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newSite(t)
			if c.serveUpload("new", test.chain, test.key); test.reason == "" {
				c.wantOutages()
				c.wantPage("https://"+www, "web")
			} else {
				c.wantOutage(test.reason)
				c.wantPage("https://"+www, "x509")
			}
		})
	}
}

// privateAuthority returns a function that issues certificates for www under a new root.
func privateAuthority() func() (certificate, key string) {
	end, rootKey := frozen{}.Now().Add(day), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "corp"}, NotAfter: end, IsCA: true, BasicConstraintsValid: true}
	root = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey))))
	return func() (string, string) {
		key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		leaf := must(x509.CreateCertificate(rand.Reader, &x509.Certificate{DNSNames: []string{www}, NotAfter: end}, root, key.Public(), rootKey))
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf})),
			string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
	}
}

func TestWhoeverTrustedTheOldCertificateMustTrustTheNew(t *testing.T) {
	own := func() (string, string) { return selfSigned(elliptic.P256(), frozen{}.Now().Add(day), www) }
	public := func() (string, string) { c := buy(nil); return c.Leaf + c.Intermediate, c.PrivateKey }
	corp := privateAuthority()
	for name, test := range map[string]struct {
		old, next func() (string, string)
		outages   []string
	}{
		"self-signed again":      {own, own, nil},
		"the same root":          {corp, corp, nil},
		"private to public":      {corp, public, nil},
		"another root":           {corp, privateAuthority(), []string{www}},
		"private to self-signed": {corp, own, []string{www}},
		"public to private":      {public, corp, []string{www}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newSite(t)
			chain, key := test.old()
			c.serveUpload("old", chain, key)
			c = newSite(t, gcpsim.WithSnapshot(c.Snapshot()))
			chain, key = test.next()
			c.serveUpload("new", chain, key)
			c.wantOutages(test.outages...)
		})
	}
}

func TestAPolicyNeedsACipherForTheKey(t *testing.T) {
	c := newSite(t)
	c.post(global+"sslPolicies", "{'name':'tls','profile':'CUSTOM','customFeatures':['TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256']}")
	c.patch(global+"targetHttpsProxies/front", "'sslPolicy':'global/sslPolicies/tls'")
	c.wantOutages()
	c.patch(global+"sslPolicies/tls", "'customFeatures':['TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256']")
	c.Advance(5 * time.Minute)
	c.wantOutage("no cipher")
	c.wantPage("https://"+www, "handshake failure")
}
