package exposure

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
)

// expiresSoon is too little time to notice, and to get another certificate.
const expiresSoon = 48 * time.Hour

// A doubt is why clients would refuse a certificate, or might. The zero doubt is none.
type doubt struct {
	kind hazard.Kind
	why  string
}

// publicRoots are Mozilla's, built in so that a plan is the same on every machine.
var publicRoots = sync.OnceValue(func() *x509.CertPool {
	pool := x509.NewCertPool()
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			pool.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	return pool
})

// doubtOf judges a certificate that takes over from others. There are none if they are not known.
func (c *comparison) doubtOf(next *certset.Certificate, had []*certset.Certificate) doubt {
	if next.Managed {
		return c.doubtOfIssuer(next, had)
	}
	old := world.Best(had)
	key := [2]*certset.Certificate{next, old}
	if d, known := c.doubts[key]; known {
		return d
	}
	var previous predecessor
	if previous.isPublic = old == nil; old != nil {
		previous.chain = parseChain(c.chainOf(c.before, old.Ref))
		previous.isPublic = old.Managed && !view.Certificate(c.Before.Raw(old.Ref)).IsPrivate()
	}
	c.doubts[key] = judge(parseChain(c.chainOf(c.after, next.Ref)), previous, c.Before.Live.ObservedAt)
	return c.doubts[key]
}

// A chain is a leaf, and then whatever came with it.
type chain []*x509.Certificate

// A predecessor is what clients accept now.
type predecessor struct {
	chain    chain // empty if it cannot be read
	isPublic bool  // it is known to be publicly trusted, whatever its chain shows
}

func parseChain(text string) (c chain) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			c = append(c, certificate)
		}
	}
	return c
}

// judge says why a client that accepts the old certificate would not accept the new one.
func judge(next chain, old predecessor, now time.Time) doubt {
	if len(next) == 0 {
		return doubt{} // a snapshot may leave the text out, of one that Google has accepted
	}
	leaf := next[0]
	if now.IsZero() {
		now = leaf.NotBefore
	}
	isForServers := len(leaf.ExtKeyUsage)+len(leaf.UnknownExtKeyUsage) == 0 ||
		slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageServerAuth) || slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageAny)
	outlastsOld := len(old.chain) > 0 && leaf.NotAfter.After(old.chain[0].NotAfter)
	path := next.path(now)
	expired := cmp.Or(lists.Filter(path[1:], func(c *x509.Certificate) bool { return c.NotAfter.Sub(now) < expiresSoon || c.NotBefore.After(now) })...)
	switch {
	case !isForServers:
		return doubt{hazard.Outage, "that is not for servers: its extended key usage lacks serverAuth."}
	case leaf.NotAfter.Sub(now) < expiresSoon && !outlastsOld:
		return doubt{hazard.Outage, "that expires at " + leaf.NotAfter.Format(time.RFC3339) + ". Upload one that lasts longer."}
	case next.isPublic(now):
		return doubt{}
	case expired != nil:
		return doubt{hazard.Outage, fmt.Sprintf("its intermediate %q is out of date, or about to be. Get the current chain from its authority.", expired.Subject.CommonName)}
	case len(next) > 1 && len(path) == 1 && !isSelfSigned(leaf):
		return doubt{hazard.Outage, fmt.Sprintf("none of the certificates after the first one signed it. The file needs the intermediate %q.", leaf.Issuer.CommonName)}
	}
	return judgeRoot(path, old, now)
}

// judgeRoot is for a chain that is sound in itself, and does not end in a public root.
func judgeRoot(path chain, old predecessor, now time.Time) doubt {
	top, oldPath := path[len(path)-1], old.chain.path(now)
	wasPublic := old.isPublic || old.chain.isPublic(now)
	switch {
	case len(oldPath) > 0 && hasSameIssuer(top, oldPath[len(oldPath)-1]):
		return doubt{}
	case isSelfSigned(path[0]) && !wasPublic && (len(oldPath) == 0 || isSelfSigned(oldPath[0])):
		return doubt{} // no client that checks the chain accepted the old one either
	case isSelfSigned(path[0]):
		return doubt{hazard.Outage, "that is self-signed, so clients that trust the present one would refuse it."}
	case slices.ContainsFunc(oldPath, func(c *x509.Certificate) bool { return hasSameIssuer(top, c) }), len(path) == 1 && wasPublic:
		return doubt{hazard.Outage, fmt.Sprintf("its chain is not whole. Add the intermediate %q to the file, after it.", top.Issuer.CommonName)}
	case len(oldPath) == 0 && !wasPublic, len(oldPath) > 0 && isSelfSigned(oldPath[0]):
		return doubt{}
	}
	return doubt{hazard.Unproven, fmt.Sprintf("its chain ends at %q, which is neither a public root nor that of the present certificate. "+
		"Add any intermediate that is missing, or check that every client trusts that authority.", top.Issuer.CommonName)}
}

// path returns the leaf and the certificates that sign it in turn, as far as the chain has them.
// Like a browser, it takes them in any order, and prefers one that is in date.
func (c chain) path(now time.Time) chain {
	path := slices.Clone(c[:min(len(c), 1)])
	for len(path) > 0 && !isSelfSigned(path[len(path)-1]) {
		signers := lists.Filter(lists.OnlyIn(c, path), func(signer *x509.Certificate) bool { return path[len(path)-1].CheckSignatureFrom(signer) == nil })
		if len(signers) == 0 {
			break
		}
		inDate := lists.Filter(signers, func(signer *x509.Certificate) bool { return signer.NotAfter.After(now) })
		path = append(path, cmp.Or(append(inDate, signers...)...))
	}
	return path
}

func (c chain) isPublic(now time.Time) bool {
	if len(c) == 0 {
		return false
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range c[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := c[0].Verify(x509.VerifyOptions{Roots: publicRoots(), Intermediates: intermediates, CurrentTime: now})
	return err == nil
}

func isSelfSigned(c *x509.Certificate) bool {
	return bytes.Equal(c.RawIssuer, c.RawSubject) && c.CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature) == nil
}

// hasSameIssuer goes by name and key ID, since a chain need not hold its root.
func hasSameIssuer(a, b *x509.Certificate) bool {
	keyID := func(c *x509.Certificate) []byte {
		if len(c.AuthorityKeyId) == 0 && isSelfSigned(c) {
			return c.SubjectKeyId
		}
		return c.AuthorityKeyId
	}
	return bytes.Equal(a.RawIssuer, b.RawIssuer) && (len(keyID(a)) == 0 || len(keyID(b)) == 0 || bytes.Equal(keyID(a), keyID(b)))
}
