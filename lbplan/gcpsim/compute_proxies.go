package gcpsim

import (
	"fmt"
	"net/http"

	"github.com/safelb/safelb/refs"
)

const (
	maxComputeCertificates = 15
	maxManagerCertificates = 100
	maxCertificateUses     = 100
)

func (w *write) checkProxy() {
	w.requireField("urlMap")
	w.requireSamePlace("urlMap")
	w.requireSamePlace("sslPolicy")
	w.checkPolicyLinks()
	proxy, urlMap := w.find(w.ref), w.find(w.links.one("urlMap"))
	if w.ref.Kind == refs.TargetHTTPSProxies {
		w.check(w.ref.IsGlobal() || !w.body.has("certificateMap"), "certificateMap", "Certificate map is supported only with global TargetHttpsProxy.")
		w.checkCertificateList()
		if !w.oldLinks.all[urlMap.ref] {
			w.checkNoHTTPSRedirect(urlMap.body)
		}
	}
	w.checkProxyFits(proxy, w.flavourOf(proxy, urlMap))
}

func (w *write) checkCertificateList() {
	list := w.links.byKey["sslCertificates"]
	if len(list) == 0 {
		w.check(w.ref.IsGlobal(), "sslCertificates", "At least 1 SSL certificate must be specified.")
		if !w.body.has("certificateMap") {
			w.fail(failure(http.StatusPreconditionFailed, "conditionNotMet",
				"Certificate Map or at least 1 SSL certificate must be specified for setting SSL certificates in TargetHttpsProxy."))
		}
		return
	}
	w.requireSamePlace("sslCertificates")
	limit := maxComputeCertificates
	if list[0].Kind == refs.Certificates && (w.verb != "setSslCertificates" || !w.ref.IsGlobal()) {
		limit = maxManagerCertificates
	}
	w.require(len(list) <= limit, "sslCertificates", len(list), fmt.Sprintf("At most %d SSL certificates can be specified.", limit))
	w.require(len(setOf(list...)) == len(list), "sslCertificates", len(list), "Duplicate SSL certificates are not allowed.")
	for i, ref := range list {
		field := indexed("sslCertificates", i)
		w.require(ref.Kind == list[0].Kind, field, ref.Link(), "Compute SSL certificates and Certificate Manager certificates cannot be mixed.")
		if ref.Kind == refs.Certificates {
			w.checkUses(ref)
			scope := w.find(ref).body.text("scope")
			w.require(w.ref.IsGlobal() || scope == "", field, ref.Link(), "A regional proxy takes certificates with the DEFAULT scope.")
			w.require(!w.ref.IsGlobal() || scope == "ALL_REGIONS", field, ref.Link(), "Cloud certificate reference is not supported unless its scope is ALL_REGIONS.")
		}
	}
}

func (w *write) checkUses(certificate refs.Ref) {
	if users := w.server.users[certificate]; !users[w.ref] && len(users) >= maxCertificateUses {
		w.fail(failure(http.StatusBadRequest, "failedPrecondition", "certificate %q can't be used more than %d times", certificate, maxCertificateUses))
	}
}

func (w *write) checkProxyFits(proxy *resource, f flavour) {
	const keepAlive = "httpKeepAliveTimeoutSec"
	if seconds, most := proxy.body.number(keepAlive), 1200.0; proxy.body.has(keepAlive) {
		if f.isInternal() {
			most = 600
		}
		w.require(!f.isClassic(), keepAlive, seconds, "The classic load balancer does not support it.")
		w.require(seconds >= 5 && seconds <= most, keepAlive, seconds, fmt.Sprintf("Must be between 5 and %v.", most))
	}
	if f.regional || f.scheme == "" {
		return
	}
	first := proxy.links.one("sslCertificates")
	w.require(first.Kind != refs.Certificates || f.isInternal(), "sslCertificates[0]", first.Link(),
		"Cloud certificate reference is not supported for TargetHttpsProxy creation.")
	w.require(first.Kind != refs.SSLCertificates || !f.isInternal(), "sslCertificates[0]", first.Link(),
		"Compute SSL certificates are not supported with global INTERNAL_MANAGED load balancer.")
	w.require(!proxy.body.has("certificateMap") || !f.isInternal(), "certificateMap", proxy.body["certificateMap"],
		"Certificate maps are not supported with global INTERNAL_MANAGED load balancer.")
}
