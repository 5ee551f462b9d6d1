package view

import (
	"cmp"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// Certificate is a certificate of Compute or of Certificate Manager. Package issuance reads its state.
type Certificate body.Object

// IsManaged reports whether Google issues and renews it.
func (c Certificate) IsManaged() bool { return has(c, "managed") }

// Names returns the names that it is for, folded.
func (c Certificate) Names() []string {
	names := body.Elements[string](c, "managed.domains")
	if !c.IsManaged() {
		names = append(body.Elements[string](c, "subjectAlternativeNames"), body.Elements[string](c, "sanDnsnames")...)
	}
	return lists.Map(names, hostname.Fold)
}

// IsPrivate reports whether a private authority issues it, which validates nothing.
func (c Certificate) IsPrivate() bool { return has(c, "managed.issuanceConfig") }

// IssuanceConfigSpelling returns the reference to that authority's issuance config, or "".
func (c Certificate) IssuanceConfigSpelling() string { return body.String(c, "managed.issuanceConfig") }

// IsIssuedWithoutTraffic reports whether a DNS authorization or a private authority stands behind it.
func (c Certificate) IsIssuedWithoutTraffic() bool {
	return has(c, "managed.dnsAuthorizations") || c.IsPrivate()
}

// DefaultScope is Certificate Manager's scope for all but cross-region load balancers.
const DefaultScope = "DEFAULT"

// Scope returns Certificate Manager's scope.
func (c Certificate) Scope() string { return cmp.Or(body.String(c, "scope"), DefaultScope) }

// SetScope sets Certificate Manager's scope.
func (c Certificate) SetScope(scope string) { c["scope"] = scope }

// Chain returns the PEM of an uploaded or issued certificate.
func (c Certificate) Chain() string {
	return cmp.Or(body.String(c, "pemCertificate"), body.String(c, "certificate"), body.String(c, "selfManaged.certificate"))
}

// NewManagedCertificate returns the request for a managed certificate of either kind. A public one has no issuance config.
func NewManagedCertificate(kind refs.Kind, names []string, authorizations []refs.Ref, issuanceConfig refs.Ref) Certificate {
	managed := body.Object{"domains": body.List(names)}
	if kind == refs.SSLCertificates {
		return Certificate{"managed": managed, "type": "MANAGED"}
	}
	if len(authorizations) > 0 {
		managed["dnsAuthorizations"] = body.List(lists.Map(authorizations, refs.Ref.String))
	}
	if !issuanceConfig.IsZero() {
		managed["issuanceConfig"] = issuanceConfig.String()
	}
	return Certificate{"managed": managed}
}

// NewUploadedCertificate returns the request that uploads a certificate of either kind.
func NewUploadedCertificate(kind refs.Kind, chain, key string) Certificate {
	if kind == refs.SSLCertificates {
		return Certificate{"type": "SELF_MANAGED", "selfManaged": body.Object{"certificate": chain, "privateKey": key}}
	}
	return Certificate{"selfManaged": body.Object{"pemCertificate": chain, "pemPrivateKey": key}}
}

// Entry is an entry of a certificate map.
type Entry body.Object

// EntryCertificatesField holds an entry's certificates.
const EntryCertificatesField = "certificates"

// Host returns the entry's host name, folded, or "" for the PRIMARY entry.
func (e Entry) Host() string { return hostname.Fold(body.String(e, "hostname")) }

// SetHost sets the host name or, with "", makes it the PRIMARY entry.
func (e Entry) SetHost(host string) {
	if host == "" {
		e["matcher"] = "PRIMARY"
	} else {
		e["hostname"] = host
	}
}

// Certificates returns the spellings of its certificates.
func (e Entry) Certificates() []string { return body.Elements[string](e, EntryCertificatesField) }

// SetCertificates sets its certificates.
func (e Entry) SetCertificates(certificates []refs.Ref) {
	e[EntryCertificatesField] = body.List(lists.Map(certificates, refs.Ref.String))
}

// IsPending reports whether the entry is still on its way to some front ends.
func (e Entry) IsPending() bool { return e["state"] == "PENDING" }

// Authorization is a DNS authorization.
type Authorization body.Object

// The fields of an authorization that Google fills in when it is created.
const (
	ChallengeNameField   = "dnsResourceRecord.name"
	ChallengeTargetField = "dnsResourceRecord.data"
)

const perProjectRecord = "PER_PROJECT_RECORD"

// NewAuthorization returns the request for a domain's authorization. Unless it asks for
// a per-project one, it gets its location's default, which is per-project in a region.
func NewAuthorization(domain string, asksForPerProject bool) Authorization {
	if asksForPerProject {
		return Authorization{"domain": domain, "type": perProjectRecord}
	}
	return Authorization{"domain": domain}
}

// StatesPerProject reports whether its type is given, and is the per-project one.
func (a Authorization) StatesPerProject() bool { return a["type"] == perProjectRecord }

// FixedChallengeName returns where an authorization that is not per-project has its CNAME.
func FixedChallengeName(domain string) string { return "_acme-challenge." + domain + "." }

// Domain returns the domain that it proves control of, folded.
func (a Authorization) Domain() string { return hostname.Fold(body.String(a, "domain")) }

// Challenge returns the CNAME that a live authorization needs.
func (a Authorization) Challenge() dnszone.Challenge {
	return dnszone.Challenge{
		Domain: a.Domain(),
		Name:   hostname.Fold(body.String(a, ChallengeNameField)) + ".",
		Target: body.String(a, ChallengeTargetField),
	}
}
