package gcpsim_test

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestServerDefaultsAndSpellings(t *testing.T) {
	c := newSite(t)
	c.post(global+"backendServices", "{'name':'x','enableCDN':true,'securityPolicy':'ignored'}")
	c.want(c.get(global+"backendServices/x"), "loadBalancingScheme", "EXTERNAL", "timeoutSec", "30", "portName", "http",
		"cdnPolicy.maxTtl", "86400", "securityPolicy", "", "selfLink", computeLink+"global/backendServices/x")
	c.want(c.get("/compute/v1/projects/424242424242/global/backendServices/web"), "usedBy.0.reference", computeLink+"global/urlMaps/site")

	c.want(c.get(global+"urlMaps/site"), "status.quotaUsage.forwardingRules", "1")
	c.post(global+"addresses", "{'name':'six','ipVersion':'IPV6'}")
	c.want(c.get(global+"addresses/six"), "status", "RESERVED")
	c.post(global+"forwardingRules", "{'name':'six','IPAddress':'global/addresses/six','portRange':'443','labels':{'a':'b'},"+
		"'loadBalancingScheme':'EXTERNAL_MANAGED','target':'"+c.Endpoint()+global+"targetHttpsProxies/front'}")
	address, rule := c.get(global+"addresses/six"), c.get(global+"forwardingRules/six")
	c.want(c.get(global+"urlMaps/site"), "status.quotaUsage.forwardingRules", "2")
	c.want(address, "status", "IN_USE", "users.0", computeLink+"global/forwardingRules/six")
	c.want(rule, "IPAddress", address.at("address"), "portRange", "443-443", "labels", "", "target", computeLink+"global/targetHttpsProxies/front")
	c.post(global+"forwardingRules/six/setLabels", "{'labels':{'a':'b'},'labelFingerprint':'"+rule.at("labelFingerprint")+"'}")
	c.want(c.get(global+"forwardingRules/six"), "labels.a", "b")
	c.wantRefusal(c.send("DELETE", global+"addresses/six", ""), 400, "already being used")

	c.post(regional+"addresses", "{'name':'in','addressType':'INTERNAL','subnetwork':'regions/eu-west1/subnetworks/apps'}")
	c.post(regional+"forwardingRules", "{'name':'in','IPAddress':'in','portRange':'443','loadBalancingScheme':'INTERNAL_MANAGED','target':'regions/eu-west1/targetHttpsProxies/app'}")
	c.want(c.get(regional+"forwardingRules/in"), "IPAddress", "10.1.0.3", "network", computeLink+"global/networks/vpc")

	c.post(zones+"/site/rrsets", record("Text.site.test.", "TXT", `Two words`))
	c.want(c.get(zones+"/site/rrsets/text.site.test./TXT"), "rrdatas.0", `"Two" "words"`)
	c.want(c.get("/dns/v1/projects/p"), "number", "424242424242", "quota.rrsetAdditionsPerChange", "1000")
}

func TestPatchMergesAndPutReplaces(t *testing.T) {
	const web = global + "backendServices/web"
	c := newSite(t)
	c.post(global+"securityPolicies", "{'name':'armor'}")
	c.post(web+"/setSecurityPolicy", "{'securityPolicy':'global/securityPolicies/armor'}")
	c.patch(web, "'timeoutSec':9,'customRequestHeaders':['a:b'],'novelty':{'more':1},'iap':{'enabled':true,'oauth2ClientSecret':'hunter2'}")
	c.patch(web, "'customRequestHeaders':[],'novelty':{'more':null}")
	got := c.get(web)
	c.want(got, "timeoutSec", "9", "customRequestHeaders", "", "novelty", "map[level:3]", "iap.oauth2ClientSecret", "")
	if len(got.at("iap.oauth2ClientSecretSha256")) != 64 || strings.Contains(c.get("/_sim/log").text, "hunter2") {
		t.Errorf("the secret has no digest, or is in the log: %s", got.text)
	}
	c.write("PUT", web, "{$FP,'loadBalancingScheme':'EXTERNAL_MANAGED'}")
	c.want(c.get(web), "timeoutSec", "30", "novelty", "", "iap.enabled", "true", "securityPolicy", computeLink+"global/securityPolicies/armor")
	c.post(web+"/setSecurityPolicy", "{}")
	c.post(web+"/addSignedUrlKey", "{'keyName':'k','keyValue':'v'}")
	c.patch(web, "'cdnPolicy':null")
	c.want(c.get(web), "securityPolicy", "", "cdnPolicy.signedUrlKeyNames.0", "k")
}

func TestOperations(t *testing.T) {
	inBubble(t, func(_ context.Context, c cloud) {
		const insert = global + "backendServices?requestId=0b9d7a52-6f1e-4c58-9d3a-2f6c1f0e8a11"
		op := c.send("POST", insert, "{'name':'x'}")
		c.want(op, "status", "RUNNING", "operationType", "insert", "targetId", c.get(global+"backendServices/x").at("id"))
		c.want(c.send("POST", insert, "{'name':'x'}"), "name", op.at("name"))
		c.wantRefusal(c.send("DELETE", global+"backendServices/x", ""), 400, "resourceNotReady")
		c.wantRefusal(c.send("POST", global+"urlMaps", "{'name':'x','defaultService':'global/backendServices/x'}"), 400, "resourceNotReady")
		c.want(c.send("POST", global+"operations/"+op.at("name")+"/wait", ""), "status", "DONE")

		c.send("PATCH", global+"urlMaps/site", "{$FP,'defaultService':'global/backendServices/next'}")
		c.wantRefusal(c.send("DELETE", global+"backendServices/web", ""), 400, "already being used")
		c.want(c.get(global+"operations?filter="+url.QueryEscape(`status != "DONE"`)), "items.#", "1")
		time.Sleep(2 * time.Hour)
		c.wantRefusal(c.get(global+"operations/"+op.at("name")), 404, "notFound")

		c.want(c.send("DELETE", entries+"/star", ""), "done", "false")
		c.wantRefusal(c.send("DELETE", manager+"certificates/star", ""), 400, "referenced by a CertificateMapEntry")
		time.Sleep(5 * time.Second)
		c.want(c.get(manager+"operations"), "operations.0.done", "true", "operations.0.metadata.verb", "delete")
	})
}

func TestInstantOperationsAreDoneAtOnce(t *testing.T) {
	c := newSite(t, gcpsim.Instant())
	c.want(c.send("POST", global+"addresses", "{'name':'x'}"), "status", "DONE")
	c.want(c.send("POST", manager+"certificateMaps?certificateMapId=x", "{}"), "done", "true")
	c.want(c.send("POST", changes, swap(www, "203.0.113.1", "192.0.2.1")), "status", "done")
}

func TestValidate(t *testing.T) {
	c := newSite(t)
	validate := func(fields string) reply {
		return c.send("POST", global+"urlMaps/new/validate", "{'resource':{"+fields+"}}")
	}
	const redirect = "'defaultUrlRedirect':{'hostRedirect':'b.test'},"
	c.want(validate(redirect+"'tests':[{'host':'a.test','path':'/x','expectedRedirectResponseCode':301,'expectedOutputUrl':'http://b.test/x'}]"), "result.testPassed", "true")
	c.want(validate(redirect+"'tests':[{'host':'a.test','path':'/','expectedRedirectResponseCode':302}]"),
		"result.loadSucceeded", "true", "result.testPassed", "false", "result.testFailures.0.actualRedirectResponseCode", "301")
	c.want(validate(redirect+"'headerAction':{'requestHeadersToRemove':['a']}"), "result.loadSucceeded", "false")
	c.wantRefusal(validate("'defaultService':'web'"), 400, "malformed")
}

func TestMigrationGoesByStages(t *testing.T) {
	const service, rule = global + "backendServices/classic", global + "forwardingRules/old"
	const managed = "'loadBalancingScheme':'EXTERNAL_MANAGED'"
	c := newSite(t)
	c.post(global+"urlMaps", "{'name':'old','defaultService':'global/backendServices/classic'}")
	c.post(global+"targetHttpProxies", "{'name':'old','urlMap':'global/urlMaps/old'}")
	c.post(global+"forwardingRules", "{'name':'old','portRange':'80','target':'global/targetHttpProxies/old'}")
	refused := func(path, fields, text string) {
		t.Helper()
		c.wantRefusal(c.send("PATCH", path, "{$FP,"+fields+"}"), 400, text)
	}
	prepare := func(path, field string) {
		refused(path, managed, "TEST_ALL_TRAFFIC first")
		refused(path, field+":'TEST_ALL_TRAFFIC'", "cannot go to this state")
		c.patch(path, field+":'PREPARE'")
		refused(path, field+":'TEST_ALL_TRAFFIC'", "6 minutes")
		c.Advance(6 * time.Minute)
		c.patch(path, field+":'TEST_ALL_TRAFFIC'")
		c.Advance(6 * time.Minute)
	}
	prepare(service, "'externalManagedMigrationState'")
	prepare(rule, "'externalManagedBackendBucketMigrationState'")
	refused(rule, managed, "does not fit")
	c.patch(service, managed)
	refused(rule, managed, "6 minutes")
	c.Advance(6 * time.Minute)
	c.patch(rule, managed)
	c.want(c.get(rule), "loadBalancingScheme", "EXTERNAL_MANAGED", "externalManagedBackendBucketMigrationState", "")

	c.Advance(6 * time.Minute)
	refused(service, "'loadBalancingScheme':'EXTERNAL','externalManagedMigrationState':'TEST_ALL_TRAFFIC'", "does not fit")
	c.patch(rule, "'loadBalancingScheme':'EXTERNAL','externalManagedBackendBucketMigrationState':'TEST_ALL_TRAFFIC'")
}

func TestPaging(t *testing.T) {
	c := newSite(t, gcpsim.WithPageSize(1))
	for path, want := range map[string]int{
		global + "backendServices?":                                  4,
		global + "backendServices?orderBy=creationTimestamp+desc":    4,
		global + "backendServices?filter=name+eq+%22web|next%22":     2,
		global + "backendServices?filter=(name=web)+OR+(name=inner)": 2,
		"/compute/v1/projects/p/aggregated/backendServices?":         5,
		"/v1/projects/p/locations/-/certificates?":                   2,
		manager + "certificateMaps/-/certificateMapEntries?":         1,
		zones + "/site/rrsets?":                                      5,
		zones + "/site/rrsets?name=site.test.":                       2,
		zones + "?dnsName=corp.test.":                                1,
	} {
		pages := map[string]bool{}
		for page := c.get(path); page.status == 200 && !pages[page.text]; page = c.get(path + "&pageToken=" + page.at("nextPageToken")) {
			pages[page.text] = true
		}
		if len(pages) != want {
			t.Errorf("%s has %d pages, want %d", path, len(pages), want)
		}
	}
}

func TestQuotas(t *testing.T) {
	c := newSite(t, gcpsim.WithQuota("ADDRESSES", 1), gcpsim.WithQuota("CERTIFICATE_MAPS", 2))
	c.wantRefusal(c.send("POST", global+"addresses", "{'name':'x'}"), 403, "Quota 'ADDRESSES' exceeded")
	c.wantRefusal(c.send("POST", manager+"certificateMaps?certificateMapId=x", "{}"), 429, "Quota 'CERTIFICATE_MAPS' exceeded")
	for range c.CertificateManagerRate() - 1 {
		c.want(c.get(manager+"certificateMaps/empty"), "error", "")
	}
	c.wantRefusal(c.get(manager+"certificateMaps/empty"), 429, "RATE_LIMIT_EXCEEDED")
	c.Advance(time.Minute)
	c.want(c.get(manager+"certificateMaps/empty"), "error", "")
	if c.CertificateManagerRate() != 300 || newSite(t, gcpsim.Instant()).CertificateManagerRate() != 0 {
		t.Error("want 300 requests a minute, and no limit when instant")
	}
}

func TestZoneLifecycle(t *testing.T) {
	c := newSite(t)
	zone := c.post(zones, "{'name':'sub','dnsName':'sub.site.test.','description':'d','privateVisibilityConfig':{'networks':[]}}")
	c.want(zone, "dnssecConfig", "", "privateVisibilityConfig", "", "visibility", "public")
	if zone.at("nameServers.0") == c.get(zones+"/site").at("nameServers.0") {
		t.Error("a child zone has its parent's name servers")
	}
	path := zones + "/" + zone.at("id")
	change := c.post(path+"/changes", "{'additions':["+record("a.sub.site.test.", "AAAA", "2001:DB8:0::1")+"]}")
	c.want(change, "status", "pending", "additions.0.rrdatas.0", "2001:db8::1")
	c.want(c.get(path+"/changes/"+change.at("id")), "status", "done")
	c.want(c.write("PATCH", path+"/rrsets/a.sub.site.test./AAAA", "{'ttl':5}"), "ttl", "5")
	c.delete(path + "/rrsets/a.sub.site.test./AAAA")
	c.delete(path)
	c.wantRefusal(c.get(path), 404, "notFound")
}
