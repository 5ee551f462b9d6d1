package gcpsim

import (
	"cmp"
	"slices"
	"strings"
)

var (
	restrictedFeatures = words(`TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
		TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
		TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256`)
	modernFeatures = slices.Concat(restrictedFeatures, words(`TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA
		TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA`))
	profileFeatures = map[string][]string{
		"FIPS_202205": restrictedFeatures[:4],
		"RESTRICTED":  restrictedFeatures,
		"MODERN":      modernFeatures,
		"COMPATIBLE": slices.Concat(modernFeatures, words(`TLS_RSA_WITH_3DES_EDE_CBC_SHA TLS_RSA_WITH_AES_128_CBC_SHA
			TLS_RSA_WITH_AES_128_GCM_SHA256 TLS_RSA_WITH_AES_256_CBC_SHA TLS_RSA_WITH_AES_256_GCM_SHA384`)),
	}
)

func sslPolicyDefaults(body object) {
	body.fill(object{"profile": "COMPATIBLE", "minTlsVersion": "TLS_1_0"})
	features := slices.Concat(profileFeatures[body.text("profile")], body.texts("customFeatures"))
	if slices.Sort(features); len(features) > 0 {
		body["enabledFeatures"] = jsonList(features)
	}
}

func (w *write) checkSSLPolicy() {
	profile, version := w.body.text("profile"), w.body.text("minTlsVersion")
	w.check((profile == "CUSTOM") == w.body.has("customFeatures"), "customFeatures", "Custom features must be specified with the CUSTOM profile, and only then.")
	for _, feature := range w.body.texts("customFeatures") {
		w.require(slices.Contains(profileFeatures["COMPATIBLE"], feature), "customFeatures", feature, "Unknown feature.")
	}
	w.check(version != "TLS_1_3" || profile == "RESTRICTED", "minTlsVersion", "TLS_1_3 needs the RESTRICTED profile.")
	w.check(profile != "FIPS_202205" || version == "TLS_1_2", "minTlsVersion", "The FIPS_202205 profile needs TLS_1_2.")
}

func (w *write) checkSSLCertificate() {
	if w.body.text("type") == "MANAGED" {
		w.checkManagedSSLCertificate()
		return
	}
	w.require(!w.body.has("managed"), "type", "SELF_MANAGED", "A certificate with managed domains must be of type MANAGED.")
	nested := w.body.object("selfManaged")
	chain := cmp.Or(nested.text("certificate"), w.body.text("certificate"))
	pair := w.checkUpload(chain, cmp.Or(nested.text("privateKey"), w.body.text("privateKey")), !w.ref.IsGlobal())
	if pair == nil {
		return
	}
	w.body = w.body.with(object{
		"certificate": chain, "selfManaged": object{"certificate": chain},
		"subjectAlternativeNames": jsonList(pair.Leaf.DNSNames), "expireTime": computeTime(pair.Leaf.NotAfter),
	})
	w.effect = func() { w.server.upload(w.ref, pair) }
}

func (w *write) checkManagedSSLCertificate() {
	domains := w.body.object("managed").texts("domains")
	w.check(w.ref.IsGlobal(), "type", "Managed certificates cannot be regional.")
	w.check(w.body.count("certificate", "privateKey", "selfManaged") == 0, "type", "A managed certificate takes no key material.")
	w.require(len(domains) >= 1 && len(domains) <= 100, "managed.domains", len(domains), "Between 1 and 100 domains must be specified.")
	w.require(len(strings.Join(domains, "")) <= 6300, "managed.domains", len(domains), "The domains together must be at most 6300 bytes.")
	w.require(len(setOf(mapSlice(domains, domainKey)...)) == len(domains), "managed.domains", len(domains), "Duplicate domains are not allowed.")
	status := object{}
	for i, domain := range domains {
		field := indexed("managed.domains", i)
		w.require(!strings.Contains(domain, "*"), field, domain, "Wildcard domains not supported.")
		w.require(isDomain(strings.TrimSuffix(domain, ".")), field, domain, "Invalid domain name.")
		w.require(i > 0 || len(domainKey(domain)) <= 64, field, domain, "The first domain must be at most 64 bytes.")
		status[domain] = "PROVISIONING"
	}
	w.body["managed"] = object{"domains": jsonList(domains), "status": "PROVISIONING", "domainStatus": status}
	w.effect = func() { w.server.order(w.ref) }
}
