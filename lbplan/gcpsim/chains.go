package gcpsim

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"time"
)

// anchor names an authority that clients may trust.
type anchor string

const (
	publicAnchor anchor = "public"
	// Clients that put up with one self-signed certificate are taken to put up with any certificate.
	selfSignedAnchor anchor = "self-signed"
)

// chain is what a browser makes of the certificates that a front end sends. The zero
// chain is whole and publicly trusted, as a public managed certificate's is.
type chain struct {
	flaw        string    // why no client accepts it
	issuers     []anchor  // from the leaf's up; nil if they lead to the public root
	from, until time.Time // when all its intermediates are valid; zero if it has none
}

func parseChain(text string) (sent []*x509.Certificate) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if c, err := x509.ParseCertificate(block.Bytes); err == nil {
			sent = append(sent, c)
		}
	}
	return sent
}

func isSignedBy(c, issuer *x509.Certificate) bool {
	return bytes.Equal(c.RawIssuer, issuer.RawSubject) && issuer.CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature) == nil
}

func isForServers(c *x509.Certificate) bool {
	return len(c.ExtKeyUsage)+len(c.UnknownExtKeyUsage) == 0 ||
		slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageServerAuth) || slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageAny)
}

// readChain climbs from the leaf. Like a browser, it takes the others in any order and ignores spare ones.
func readChain(sent []*x509.Certificate) (ch chain) {
	leaf, spare := sent[0], slices.Clone(sent[1:])
	slices.SortStableFunc(spare, func(a, b *x509.Certificate) int { return b.NotAfter.Compare(a.NotAfter) })
	public, err := standInAuthority()
	for top := leaf; ; {
		switch {
		case !isForServers(top):
			return chain{flaw: "is not for servers"}
		case err == nil && isSignedBy(top, public.root):
			ch.issuers = nil
			return ch
		case isSignedBy(top, top):
			if top == leaf {
				ch.issuers = []anchor{selfSignedAnchor}
			}
			return ch
		}
		ch.issuers = append(ch.issuers, anchor(string(top.RawIssuer)+string(top.AuthorityKeyId)))
		i := slices.IndexFunc(spare, func(c *x509.Certificate) bool { return c.IsCA && isSignedBy(top, c) })
		switch {
		case i < 0 && top == leaf && len(spare) > 0:
			return chain{flaw: "comes with an intermediate that did not sign it"}
		case i < 0 && top.Issuer.CommonName == intermediateName:
			return chain{flaw: "lacks its intermediate"}
		case i < 0:
			return ch // its issuer may be a private root
		}
		top = spare[i]
		spare = slices.Delete(spare, i, i+1)
		if top.NotBefore.After(ch.from) {
			ch.from = top.NotBefore
		}
		if ch.until.IsZero() || top.NotAfter.Before(ch.until) {
			ch.until = top.NotAfter
		}
	}
}

func (ch chain) isInDate(at time.Time) bool {
	return ch.until.IsZero() || !at.Before(ch.from) && at.Before(ch.until)
}

// root is what a client must trust to accept the chain.
func (ch chain) root() anchor {
	if ch.issuers == nil {
		return publicAnchor
	}
	return ch.issuers[len(ch.issuers)-1]
}

// isTrustedBy reports whether clients that are known to trust these roots accept the
// chain. With none, nothing is known of them yet.
func (ch chain) isTrustedBy(roots []anchor) bool {
	return ch.issuers == nil || roots == nil || slices.ContainsFunc(roots, func(root anchor) bool {
		return root == selfSignedAnchor || slices.Contains(ch.issuers, root)
	})
}

// allowsKey reports whether every version of an SSL policy has a cipher for a certificate's key.
// Google's own profiles have some for either kind.
func allowsKey(policies []*version, c *certificate) bool {
	kind := "_RSA_"
	if c.hasEllipticKey() {
		kind = "_ECDSA_"
	}
	return !slices.ContainsFunc(policies, func(policy *version) bool {
		return policy.body.text("profile") == "CUSTOM" &&
			!slices.ContainsFunc(policy.body.texts("customFeatures"), func(cipher string) bool { return strings.Contains(cipher, kind) })
	})
}

// hasEllipticKey takes a managed certificate to have an RSA key, as Google's do. An
// upload that was seeded without its text has the stand-in key.
func (c *certificate) hasEllipticKey() bool { return c.elliptic || c.issuer == nil && !c.described }
