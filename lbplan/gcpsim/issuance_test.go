package gcpsim_test

import (
	"crypto/elliptic"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

func TestComputeIssuance(t *testing.T) {
	const domain = "shop.site.test"
	for name, test := range map[string]struct {
		arrange func(cloud)
		want    string
	}{
		"all is well":  {func(cloud) {}, "ACTIVE"},
		"not attached": {func(c cloud) { c.listCertificates("www") }, "FAILED_NOT_VISIBLE"},
		"behind a map": {func(c cloud) { c.useMap() }, "FAILED_NOT_VISIBLE"},
		"no port 443":  {func(c cloud) { c.delete(global + "forwardingRules/https") }, "FAILED_NOT_VISIBLE"},
		"stuck":        {func(c cloud) { c.SetStuckDomains(domain) }, "FAILED_NOT_VISIBLE"},
		"stray AAAA": {func(c cloud) {
			c.post(changes, "{'additions':["+record("*.site.test.", "AAAA", "2001:db8::1")+"]}")
		}, "FAILED_NOT_VISIBLE"},
		"CAA for another authority": {func(c cloud) {
			c.post(changes, "{'additions':["+record("site.test.", "CAA", `0 issue \"ca.test\"`)+"]}")
		}, "FAILED_CAA_FORBIDDEN"},
		"CAA for Google": {func(c cloud) {
			c.post(changes, "{'additions':["+record("site.test.", "CAA", `0 issue \"pki.goog\"`)+"]}")
		}, "ACTIVE"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newSite(t)
			c.post(global+"sslCertificates", "{'name':'shop','type':'MANAGED','managed':{'domains':['"+domain+"']}}")
			c.listCertificates("www", "shop")
			c.want(c.get(global+"sslCertificates/shop"), "managed.status", "PROVISIONING", "certificate", "")
			test.arrange(c)
			c.Advance(time.Hour)
			got := c.get(global + "sslCertificates/shop")
			c.want(got, "managed.domainStatus", "map["+domain+":"+test.want+"]")
			if active := got.at("managed.status") == "ACTIVE"; active != (test.want == "ACTIVE") {
				t.Errorf("certificate = %s", got.text)
			}
		})
	}
}

func TestDNSAuthorizationNeedsItsRecord(t *testing.T) {
	c := newSite(t)
	challenge := c.authorize("apex", "site.test")
	c.wantRefusal(c.send("POST", manager+"dnsAuthorizations?dnsAuthorizationId=second", "{'domain':'site.test'}"), 409, "ALREADY_EXISTS")
	c.orderByDNS("apex", "site.test")
	c.wantRefusal(c.send("DELETE", manager+"dnsAuthorizations/apex", ""), 400, "referenced by a certificate")
	c.Advance(day)
	c.want(c.get(manager+"certificates/apex"), "managed.state", "PROVISIONING", "managed.authorizationAttemptInfo.0.troubleshooting.issues.0", "CNAME_MISMATCH")
	c.post(changes, "{'additions':["+challenge+"]}")
	c.Advance(9 * time.Minute)
	c.want(c.get(manager+"certificates/apex"), "managed.state", "PROVISIONING", "managed.provisioningIssue", "")
	c.Advance(51 * time.Minute)
	c.want(c.get(manager+"certificates/apex"), "managed.state", "ACTIVE")
}

func TestLoadBalancerAuthorizationNeedsAnAttachedMap(t *testing.T) {
	c := newSite(t, gcpsim.Instant())
	c.post(manager+"certificates?certificateId=shop", "{'managed':{'domains':['shop.site.test']}}")
	c.addEntry("shop", "shop.site.test", "shop")
	c.want(c.get(entries+"/shop"), "state", "ACTIVE")
	c.want(c.get(manager+"certificates/shop"), "managed.authorizationAttemptInfo.0.troubleshooting.issues.0", "CERTIFICATE_NOT_ATTACHED")
	c.post(setMap, "{'certificateMap':'"+managerLink+"certificateMaps/all'}")
	c.want(c.get(manager+"certificates/shop"), "managed.state", "ACTIVE")
	c.want(c.get(manager+"certificateMaps/all"), "gclbTargets.0.ipConfigs.0.ipAddress", "203.0.113.1")
}

func TestRenewal(t *testing.T) {
	c := newSite(t)
	c.Advance(70 * day)
	c.want(c.get(global+"sslCertificates/www"), "managed.status", "ACTIVE")
	c.wantPage("https://www.site.test/", "web")
	c.wantOutages()

	c = newSite(t)
	c.SetStuckDomains(www)
	c.Advance(40 * day)
	c.want(c.get(global+"sslCertificates/www"), "managed.status", "RENEWAL_FAILED")
	c.wantOutages()
	c.Advance(30 * day)
	c.wantPage("https://www.site.test/", "expired")
	c.wantOutages(www)
}

func TestCertificateTrouble(t *testing.T) {
	c := newSite(t)
	c.authorize("a", "a.other.test")
	c.orderByDNS("a", "a.other.test")
	ordered, issued := must(refs.Parse(managerName+"certificates/a")), must(refs.Parse(computeLink+"global/sslCertificates/www"))

	c.ok(c.SetCertificateTrouble(ordered, gcpsim.IssuanceRateLimited))
	c.ok(c.SetCertificateTrouble(issued, gcpsim.RenewalFailed))
	c = newSite(t, gcpsim.WithSnapshot(c.Snapshot()))
	c.Advance(day)
	c.want(c.get(manager+"certificates/a"), "managed.state", "PROVISIONING", "managed.provisioningIssue.reason", "RATE_LIMITED")
	c.want(c.get(global+"sslCertificates/www"), "managed.status", "RENEWAL_FAILED")

	c.ok(c.SetCertificateTrouble(ordered, gcpsim.FailedForGood))
	c.ok(c.SetCertificateTrouble(issued, gcpsim.NoTrouble))
	c.want(c.get(manager+"certificates/a"), "managed.state", "FAILED")
	c.want(c.get(global+"sslCertificates/www"), "managed.status", "ACTIVE")
	if c.SetCertificateTrouble(ordered, gcpsim.NoTrouble) == nil || c.SetCertificateTrouble(issued.Named("bought"), gcpsim.RenewalFailed) == nil {
		t.Error("a final failure ended, or an uploaded certificate failed to renew")
	}
	c.wantOutages()
}

func TestUploadedKeysStaySecret(t *testing.T) {
	c := newSite(t)
	certificate, key := selfSigned(elliptic.P256(), c.Now().Add(day), www)
	largeCertificate, largeKey := selfSigned(elliptic.P384(), c.Now().Add(day), www)
	var seen strings.Builder
	c.BeforeRequest(func(r gcpsim.Request) { seen.Write(r.Body) })
	for _, r := range []struct {
		path, body string
		status     int
	}{
		{global + "sslCertificates", "{'name':'a','certificate':'" + certificate + "','privateKey':'" + key + "'}", 200},
		{global + "sslCertificates", "{'name':'b','selfManaged':{'certificate':'" + certificate + "','privateKey':'" + key + "'}}", 200},
		{manager + "certificates?certificateId=c", "{'selfManaged':{'pemCertificate':'" + certificate + "','pemPrivateKey':'" + key + "'}}", 200},
		{global + "addresses", "{'name':'d','description':'" + key + "'}", 200},
		{global + "sslCertificates", "{'name':'e','certificate':'" + certificate + key + "','privateKey':'" + key + "'}", 400},
		{global + "sslCertificates", "{'name':'f','certificate':'" + largeCertificate + "','privateKey':'" + key + "'}", 400},
		{global + "sslCertificates", "{'name':'g','certificate':'" + largeCertificate + "','privateKey':'" + largeKey + "'}", 400},
		{global + "sslCertificates", "{'name':'" + key + "'}", 400},
		{global + "sslCertificates", "{'name':'h','privateKey':['" + key + "']}", 400},
		{global + "sslCertificates", "{'privateKey':'" + key, 400},
	} {
		got := c.send("POST", r.path, r.body)
		if seen.WriteString(got.text); got.status != r.status {
			t.Errorf("%.60s: %d %s", r.body, got.status, got.text)
		}
	}
	c.Advance(time.Minute)
	seen.WriteString(c.get(manager + "operations").text)
	seen.Write(c.Snapshot())
	seen.Write(must(json.Marshal(c.Log())))
	if secret := strings.Split(key, `\n`)[1][48:]; strings.Contains(seen.String(), secret) || strings.Contains(seen.String(), "PRIVATE KEY") {
		t.Error("a private key leaked")
	}
	c.want(c.get(manager+"certificates/c"), "selfManaged", "map[]", "sanDnsnames.0", www, "pemCertificate", strings.ReplaceAll(certificate, `\n`, "\n"))
}

func TestAnExpiredCertificateIsChosenAllTheSame(t *testing.T) {
	c := newSite(t)
	certificate, key := selfSigned(elliptic.P256(), c.Now().Add(-day), www)
	c.post(global+"sslCertificates", "{'name':'old','certificate':'"+certificate+"','privateKey':'"+key+"'}")
	c.listCertificates("www", "old")
	c.Advance(15 * time.Minute)
	c.wantPage("https://www.site.test/", "expired")
	c.wantOutages(www)
}
