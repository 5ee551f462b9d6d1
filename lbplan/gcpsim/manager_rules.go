package gcpsim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

const (
	fixedRecord      = "FIXED_RECORD"
	perProjectRecord = "PER_PROJECT_RECORD"
)

func (w *write) checkManagerKind() {
	switch w.ref.Kind {
	case refs.Certificates:
		w.checkCertificate()
	case refs.DNSAuthorizations:
		w.checkAuthorization()
	case refs.CertificateMapEntries:
		w.checkEntry()
	case refs.CertificateIssuanceConfigs:
		w.refuseUnless(w.body.count("certificateAuthorityConfig", "lifetime", "rotationWindowPercentage", "keyAlgorithm") == 4,
			"certificateAuthorityConfig, lifetime, rotationWindowPercentage and keyAlgorithm are required")
	}
}

func (w *write) checkCertificate() {
	scope := w.body.text("scope")
	w.refuseUnless(!w.body.has("scope") || w.ref.IsGlobal() && setOf("EDGE_CACHE", "ALL_REGIONS", "CLIENT_AUTH")[scope], "scope %v is not supported in this location", w.body["scope"])
	w.refuseUnless(w.body.count("managed", "selfManaged") == 1, "exactly one of managed and selfManaged must be specified")
	if upload := w.body.object("selfManaged"); upload != nil && (w.old == nil || !same(upload, w.old["selfManaged"])) {
		pair := w.checkUpload(upload.text("pemCertificate"), upload.text("pemPrivateKey"), true)
		if pair == nil {
			return
		}
		names := pair.Leaf.DNSNames
		if commonName := pair.Leaf.Subject.CommonName; len(names) == 0 && isHostname(commonName) {
			names = []string{commonName}
		}
		w.body = w.body.with(object{
			"selfManaged": object{}, "pemCertificate": upload["pemCertificate"],
			"sanDnsnames": jsonList(names), "expireTime": managerTime(pair.Leaf.NotAfter),
		})
		w.effect = func() { w.server.upload(w.ref, pair) }
	} else if w.old == nil && w.err == nil {
		w.checkManagedCertificate(w.body.object("managed"))
	}
}

func (w *write) checkManagedCertificate(managed object) {
	domains, authorizations := managed.texts("domains"), w.links.byKey["dnsAuthorizations"]
	byLoadBalancer := managed.count("dnsAuthorizations", "issuanceConfig") == 0
	w.refuseUnless(managed.count("dnsAuthorizations", "issuanceConfig") < 2, "dnsAuthorizations and issuanceConfig cannot both be specified")
	w.refuseUnless(len(domains) >= 1 && len(domains) <= 100, "between 1 and 100 domains must be specified")
	w.refuseUnless(len(setOf(domains...)) == len(domains), "domains must be unique")
	if byLoadBalancer {
		w.refuseUnless(len(domains) <= 5, "at most 5 domains can be specified with load balancer authorization")
		w.refuseUnless(w.ref.IsGlobal() && !w.body.has("scope"), "load balancer authorization needs a global certificate with the DEFAULT scope")
	}
	for _, domain := range domains {
		w.refuseUnless(isHostname(domain), "invalid domain %.300q", domain)
		w.refuseUnless(!byLoadBalancer || !isWildcard(domain), "wildcard domain %q needs DNS authorization", domain)
		w.refuseUnless(authorizations == nil || w.server.authorizationFor(authorizations, domain) != nil, "domain %q is not covered by any of the DNS authorizations", domain)
	}
	managed.drop("provisioningIssue")
	managed["state"] = "PROVISIONING"
	managed["authorizationAttemptInfo"] = jsonList(mapSlice(domains, func(d string) object { return object{"domain": d, "state": "AUTHORIZING"} }))
	w.body["sanDnsnames"] = jsonList(domains)
	w.effect = func() { w.server.order(w.ref) }
}

func (s *Server) authorizationFor(candidates []refs.Ref, domain string) object {
	for _, ref := range candidates {
		if body := s.body(ref); body != nil && domainKey(body.text("domain")) == strings.TrimPrefix(domain, "*.") {
			return body
		}
	}
	return nil
}

func (s *Server) authorizationDefaults(ref refs.Ref, body object) {
	kind := fixedRecord
	if !ref.IsGlobal() {
		kind = perProjectRecord
	}
	body.fill(object{"type": kind})
	label := "_acme-challenge"
	if body.text("type") == perProjectRecord {
		label += fmt.Sprintf("_%016x", hash([]byte(ref.Project)))
	}
	body.fill(object{"dnsResourceRecord": object{
		"name": label + "." + domainKey(body.text("domain")) + ".", "type": "CNAME",
		"data": fmt.Sprintf("%s.%d.authorize.certificatemanager.goog.", s.newUUID(), s.random.IntN(20)),
	}})
}

// claim is what no two DNS authorizations may share, in any location.
type claim struct{ project, domain, kind string }

func claimOf(ref refs.Ref, body object) claim {
	return claim{ref.Project, domainKey(body.text("domain")), body.text("type")}
}

func (w *write) checkAuthorization() {
	if w.old != nil {
		return
	}
	w.server.authorizationDefaults(w.ref, w.body)
	domain, kind, longest := w.body.text("domain"), w.body.text("type"), 237
	if kind == perProjectRecord {
		longest = 220
	}
	w.refuseUnless(isDomain(domain) && len(domain) <= longest, "invalid domain %.300q", domain)
	w.refuseUnless(kind == perProjectRecord || kind == fixedRecord && w.ref.IsGlobal(), "type %v is not supported in this location", w.body["type"])
	if other, taken := w.server.claims[claimOf(w.ref, w.body)]; taken {
		w.fail(failure(http.StatusConflict, "alreadyExists", "the %s authorization '%s' already exists for domain %q", kind, other, domain))
	}
}

const primarySlot = "PRIMARY"

// slotOf names an entry by what it matches, which is how front ends find it.
func slotOf(entry *resource) refs.Ref {
	if host := entry.body.text("hostname"); host != "" {
		return entry.ref.Named(domainKey(host))
	}
	return entry.ref.Named(primarySlot)
}

func (w *write) checkEntry() {
	host, certificates := w.body.text("hostname"), w.links.byKey["certificates"]
	w.refuseUnless(w.body.count("hostname", "matcher") == 1 && (isHostname(host) || w.body.text("matcher") == primarySlot),
		"exactly one of a valid hostname and the PRIMARY matcher must be specified")
	w.refuseUnless(len(certificates) >= 1 && len(certificates) <= 4 && len(w.links.all) == len(certificates), "between 1 and 4 different certificates must be specified")
	if w.old == nil && w.server.latest(slotOf(w.find(w.ref))).body != nil {
		w.fail(failure(http.StatusConflict, "alreadyExists", "the certificate map has an entry for %q already", slotOf(w.find(w.ref)).Name))
	}
	for _, ref := range certificates {
		certificate := w.find(ref).body
		w.refuseUnless(host == "" || coversAny(namesIn(ref.Kind, certificate), host), "certificate %q does not cover map entry hostname %q", ref, host)
		w.refuseUnless(!certificate.has("scope"), "certificate %q must have the DEFAULT scope", ref)
		w.checkUses(ref)
	}
	if !slices.Equal(certificates, w.oldLinks.byKey["certificates"]) {
		w.body["state"] = "PENDING"
	}
}

func serviceName(ref refs.Ref) string { return "//" + string(ref.Kind.Service()) + "/" + ref.String() }

func (s *Server) showMap(r *resource) object {
	var targets []object
	for _, proxy := range sortedRefs(s.users[r.ref]) {
		addresses := mapSlice(s.usersOf(proxy), func(rule *resource) object {
			return object{"ipAddress": rule.body["IPAddress"], "ports": []any{portOf(rule.body)}}
		})
		if len(addresses) > 0 {
			targets = append(targets, object{computeKinds[proxy.Kind].singular: serviceName(s.numbered(proxy)), "ipConfigs": jsonList(addresses)})
		}
	}
	return r.body.with(object{"gclbTargets": jsonList(targets)})
}
