package gcpsim

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/refs"
)

const certificateLifetime = 90 * day

// certificate is what the data plane knows of a certificate of either API. It outlives
// the resource, since front ends may still refer to it.
type certificate struct {
	ref                 refs.Ref
	names               []string
	issued, deleted     bool
	notBefore, notAfter time.Time
	serves              moment           // when front ends first have it
	elliptic            bool             // front ends prefer such a key
	uploaded            *tls.Certificate // nil if it is served with the stand-in key
	minted              *tls.Certificate
	described           bool // its text is known
	chain               chain

	// For a managed certificate:
	issuer    *observer
	logged    time.Time // when a public authority signed it, if that was here
	trouble   CertificateTrouble
	attempted bool   // failures show only after a first attempt
	verdictAt moment // when that is
	due       moment // when it will be issued; never while a condition fails
}

func (c *certificate) overlaps(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return coversAny(c.names, name) || slices.ContainsFunc(c.names, func(own string) bool { return covers(name, own) })
	})
}

func (c *certificate) isValid(at time.Time) bool {
	return !at.Before(c.notBefore) && at.Before(c.notAfter)
}

func (c *certificate) describe(sent []*x509.Certificate) {
	leaf := sent[0]
	c.described, c.chain = true, readChain(sent)
	c.names, c.notBefore, c.notAfter = mapSlice(leaf.DNSNames, domainKey), leaf.NotBefore, leaf.NotAfter
	c.issued, c.elliptic = true, leaf.PublicKeyAlgorithm == x509.ECDSA
}

// register adds a certificate, and sees to it that its dates are noticed.
func (s *Server) register(c *certificate) {
	s.certificates[c.ref] = c
	s.touch(topic{ref: c.ref})
	for _, date := range [...]time.Time{c.notBefore, c.notAfter, c.chain.from, c.chain.until} {
		if date.After(s.date()) {
			s.schedule(date.Sub(s.start), func() { s.touch(topic{ref: c.ref}) })
		}
	}
}

// checkUpload parses a chain and its key. Its errors quote neither.
func (c *checker) checkUpload(chain, key string, largeKeys bool) *tls.Certificate {
	pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil || strings.Contains(chain, "PRIVATE KEY") {
		c.fail(badRequest("The SSL certificate and key could not be parsed, or do not match."))
		return nil
	}
	supported := false
	switch public := pair.Leaf.PublicKey.(type) {
	case *rsa.PublicKey:
		bits := public.N.BitLen()
		supported = bits == 2048 || largeKeys && (bits == 3072 || bits == 4096)
	case *ecdsa.PublicKey:
		supported = public.Curve == elliptic.P256() || largeKeys && public.Curve == elliptic.P384()
	}
	c.refuseUnless(supported, "The type or size of the SSL key is not supported.")
	c.refuseUnless(len(pair.Certificate) <= 5, "The certificate chain must hold at most 5 certificates.")
	return &pair
}

func (s *Server) upload(ref refs.Ref, pair *tls.Certificate) {
	c := &certificate{ref: ref, uploaded: pair}
	c.describe(parseChain(chainPEM(pair)))
	s.register(c)
}

// certificateFields names the fields that the two APIs spell differently.
type certificateFields struct {
	pem, names, state string
	time              func(time.Time) string
}

func fieldsOf(ref refs.Ref) certificateFields {
	if ref.Kind == refs.SSLCertificates {
		return certificateFields{"certificate", "subjectAlternativeNames", "status", computeTime}
	}
	return certificateFields{"pemCertificate", "sanDnsnames", "state", managerTime}
}

func (s *Server) seedCertificate(ref refs.Ref, body object) error {
	fields, managed := fieldsOf(ref), body.object("managed")
	state := managed.text(fields.state)
	c := &certificate{ref: ref, names: namesIn(ref.Kind, body), notAfter: s.start.Add(certificateLifetime - day).Truncate(time.Second)}
	c.issued = managed == nil || state == "ACTIVE" || state == "RENEWAL_FAILED" || body.count(fields.pem, "expireTime") > 0
	if body.has("expireTime") {
		if c.notAfter.UnmarshalText([]byte(body.text("expireTime"))) != nil {
			return errors.New("expireTime is not an RFC 3339 time")
		}
	}
	c.notBefore = slices.MinFunc([]time.Time{c.notAfter.Add(-certificateLifetime), s.start.Add(-day)}, time.Time.Compare)
	if sent := parseChain(cmp.Or(body.text(fields.pem), body.object("selfManaged").text(fields.pem))); sent != nil && managed == nil {
		c.describe(sent)
	} else {
		c.chain = s.managedChain(ref, body)
	}
	if c.issued {
		body.fill(object{"expireTime": fields.time(c.notAfter)})
		if len(c.names) > 0 {
			body.fill(object{fields.names: jsonList(c.names)})
		}
	}
	s.register(c)
	if managed == nil {
		body.fill(object{"selfManaged": object{}})
		return nil
	}
	if ref.Kind == refs.SSLCertificates {
		body["type"] = "MANAGED"
	}
	c.trouble = seededTrouble(state, managed)
	s.startIssuer(c)
	return nil
}

func seededTrouble(state string, managed object) CertificateTrouble {
	switch {
	case state == "FAILED" || state == "PROVISIONING_FAILED_PERMANENTLY":
		return FailedForGood
	case strings.Contains(string(encode(managed)), "RATE_LIMITED"):
		return IssuanceRateLimited
	case state == "RENEWAL_FAILED":
		return RenewalFailed
	}
	return NoTrouble
}

// showCertificate adds the PEM text, which is made only when someone reads it.
func (s *Server) showCertificate(r *resource) object {
	derived, field := object{}, fieldsOf(r.ref).pem
	if c := s.certificates[r.ref]; c.issued && !r.body.has(field) {
		if pair, err := c.keyPair(); err == nil {
			derived[field] = cmp.Or(r.body.object("selfManaged").text(field), chainPEM(pair))
			if r.body.text("type") == "SELF_MANAGED" {
				derived["selfManaged"] = object{field: derived[field]}
			}
		}
	}
	if r.ref.Kind == refs.Certificates {
		derived["usedBy"] = jsonList(mapSlice(sortedRefs(s.users[r.ref]), func(user refs.Ref) object {
			return object{"name": serviceName(s.numbered(user))}
		}))
	}
	return r.body.with(derived)
}
