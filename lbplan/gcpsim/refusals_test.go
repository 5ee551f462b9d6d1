package gcpsim_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
)

type refusal struct {
	request, body string
	status        int
	text          string
}

func checkRefusals(t *testing.T, refusals []refusal) {
	c := newSite(t)
	before := c.Snapshot()
	for _, r := range refusals {
		method, path, _ := strings.Cut(r.request, " ")
		if got := c.send(method, path, r.body); got.status != r.status || !strings.Contains(got.text, r.text) {
			t.Errorf("%s %.200s:\n got %d %.300s\nwant %d %s", r.request, r.body, got.status, got.text, r.status, r.text)
		}
	}
	if !bytes.Equal(before, c.Snapshot()) {
		t.Error("a refused request changed the state")
	}
}

// repeat joins n copies of an element, each with # replaced by its index.
func repeat(n int, element string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(element, "#", strconv.Itoa(i))
	}
	return strings.Join(parts, ",")
}

func TestComputeRefusals(t *testing.T) {
	const (
		rule     = "{'name':'x','loadBalancingScheme':'EXTERNAL_MANAGED','target':'global/targetHttpsProxies/front',"
		internal = "{'name':'x','loadBalancingScheme':'INTERNAL_MANAGED','target':'regions/eu-west1/targetHttpsProxies/app','subnetwork':'regions/eu-west1/subnetworks/apps',"
		web      = "PATCH " + global + "backendServices/web"
		services = "POST " + global + "backendServices"
		proxy    = "PATCH " + global + "targetHttpsProxies/front"
	)
	checkRefusals(t, []refusal{
		{"GET /nothing", "", 404, "not found"},
		{"POST " + global + "addresses", "{", 400, "parseError"},
		{"POST " + global + "addresses", strings.Repeat(" ", 5<<20), 413, "larger"},
		{"POST " + global + "addresses", "{'name':'Bad'}", 400, "regex"},
		{"POST " + global + "addresses", "{'name':'ip'}", 409, "alreadyExists"},
		{"POST " + global + "addresses", "{'name':'x','address':'192.0.2.1'}", 400, "not allocated"},
		{"POST " + global + "addresses?requestId=1", "{'name':'x'}", 400, "UUID"},
		{"POST " + global + "addresses/ip/setLabels", "{'labelFingerprint':'AAAA'}", 412, "conditionNotMet"},
		{"POST " + regional + "addresses", "{'name':'x','addressType':'INTERNAL','subnetwork':'regions/eu-west1/subnetworks/proxies'}", 400, "proxy-only"},
		{"DELETE " + global + "addresses/ip", "", 400, "already being used"},
		{"PATCH " + global + "addresses/ip", "{}", 404, "not found"},
		{"POST " + global + "forwardingRules", rule + "'portRange':'443','IPAddress':'ip'}", 400, "in-use"},
		{"POST " + global + "forwardingRules", rule + "'portRange':'1-2'}", 400, "one port"},
		{"POST " + global + "forwardingRules", rule + "'portRange':'1','IPAddress':'ip','ipVersion':'IPV4'}", 400, "Both"},
		{"POST " + regional + "forwardingRules", internal + "'portRange':'80','IPAddress':'10.1.0.2'}", 409, "IP_IN_USE"},
		{"POST " + global + "forwardingRules", internal + "'portRange':'80'}", 400, "active proxy-only subnetwork is required"},
		{"PATCH " + global + "forwardingRules/https", "{'portRange':'8443'}", 400, "cannot be changed"},
		{"POST " + global + "forwardingRules/https/setTarget", "{'target':'global/targetHttpProxies/front'}", 400, "same type"},
		{"POST " + global + "targetHttpsProxies/front/setUrlMap", "{'urlMap':'global/urlMaps/site'}", 404, "not found"},
		{"POST " + regional + "targetHttpsProxies/app/setSslPolicy", "{}", 404, "not found"},
		{"POST " + setCertificates, "{}", 412, "Certificate Map or at least 1"},
		{"POST " + regional + "targetHttpsProxies/app/setSslCertificates", "{}", 400, "At least 1 SSL certificate"},
		{"POST " + setCertificates, "{'sslCertificates':[" + repeat(16, "'global/sslCertificates/www'") + "]}", 400, "At most 15"},
		{"POST " + setCertificates, "{'sslCertificates':['" + managerLink + "certificates/everywhere']}", 400, "Cloud certificate reference"},
		{"POST " + setCertificates, "{'sslCertificates':['regions/eu-west1/sslCertificates/app']}", 400, "same scope"},
		{"POST " + setCertificates, "{'sslCertificates':['projects/q/global/sslCertificates/www']}", 400, "scope and project"},
		{"PATCH " + regional + "targetHttpsProxies/app", "{$FP,'certificateMap':'" + managerLink + "certificateMaps/all'}", 400, "only with global"},
		{proxy, "{'quicOverride':'ENABLE'}", 400, "resource.fingerprint"},
		{proxy, "{'fingerprint':'AAAA'}", 412, "Invalid fingerprint"},
		{proxy, "{$FP,'description':'new'}", 400, "cannot be changed"},
		{proxy, "{$FP,'sslPolicy':''}", 400, "malformed"},
		{proxy, "{$FP,'httpKeepAliveTimeoutSec':1201}", 400, "between 5 and 1200"},
		{proxy, "{$FP,'urlMap':'global/urlMaps/redirect'}", 400, "httpsRedirect"},
		{web, "{$FP,'timeoutSec':'soon'}", 400, "timeoutSec"},
		{web, "{$FP,'protocol':'FTP'}", 400, "Must be one of"},
		{web, "{$FP,'healthChecks':[]}", 400, "At least one health check"},
		{web, "{$FP,'enableCDN':true,'iap':{'enabled':true}}", 400, "IAP"},
		{web, "{$FP,'enableCDN':true,'cdnPolicy':{'cacheMode':'USE_ORIGIN_HEADERS','maxTtl':5}}", 400, "maxTtl"},
		{web, "{$FP,'logConfig':{'optionalMode':'CUSTOM'}}", 400, "only if logging"},
		{web, "{$FP,'consistentHash':{'httpHeaderName':'x'}}", 400, "RING_HASH"},
		{web, "{$FP,'backends':[{'group':'" + blue + "','capacityScaler':0}]}", 400, "only backend"},
		{web, "{$FP,'backends':[{'group':'green'}]}", 400, "malformed"},
		{web, "{$FP,'backends':[{'group':'" + blue + "'},{'group':'" + run + "'}]}", 400, "cannot be mixed"},
		{web, "{$FP,'backends':[{'group':'" + run + "'}]}", 400, "cannot have a healthcheck"},
		{web, "{$FP,'loadBalancingScheme':'INTERNAL_MANAGED'}", 400, "cannot be changed"},
		{services, "{'name':'x','timeoutSec':60,'backends':[{'group':'" + run + "'}]}", 400, "Timeout sec is not supported"},
		{services, "{'name':'x','backends':[{'group':'" + run + "'},{'group':'" + run + "2'}]}", 400, "per region"},
		{"POST " + global + "backendBuckets", "{'name':'x'}", 400, "bucketName"},
		{"PATCH " + global + "healthChecks/ping", "{'type':'TCP','tcpHealthCheck':{}}", 400, "Exactly one"},
		{"PATCH " + global + "healthChecks/ping", "{'timeoutSec':6}", 400, "checkIntervalSec"},
		{"POST " + global + "networkEndpointGroups", "{'name':'x','networkEndpointType':'SERVERLESS','cloudRun':{'service':'a'}}", 400, "regional"},
		{"POST " + global + "sslPolicies", "{'name':'x','minTlsVersion':'TLS_1_3'}", 400, "RESTRICTED"},
		{"POST " + global + "sslPolicies", "{'name':'x','profile':'CUSTOM'}", 400, "customFeatures"},
		{"POST " + global + "sslCertificates", "{'name':'x','type':'MANAGED','managed':{'domains':['*.a.test']}}", 400, "Wildcard domains not supported"},
		{"POST " + global + "sslCertificates", "{'name':'x','type':'MANAGED','managed':{'domains':['" + strings.Repeat("a", 60) + ".test']}}", 400, "64 bytes"},
		{"POST " + regional + "sslCertificates", "{'name':'x','type':'MANAGED','managed':{'domains':['a.test']}}", 400, "regional"},
		{"POST " + global + "sslCertificates", "{'name':'x','certificate':'a','privateKey':'b'}", 400, "could not be parsed"},
		{"GET " + global + "urlMaps?maxResults=501", "", 400, "maxResults"},
		{"GET " + global + "urlMaps?filter=(name", "", 400, "filter"},
	})
}

func TestURLMapRefusals(t *testing.T) {
	const web = "'global/backendServices/web'"
	patch := func(fields, text string) refusal {
		return refusal{"PATCH " + global + "urlMaps/site", "{$FP," + fields + "}", 400, text}
	}
	matcher := func(fields, text string) refusal {
		return patch("'hostRules':[{'hosts':['a.test'],'pathMatcher':'m'}],'pathMatchers':[{'name':'m','defaultService':"+web+","+fields+"}]", text)
	}
	match := func(rules, text string) refusal {
		return matcher("'routeRules':[{'service':"+web+",'matchRules':["+rules+"]}]", text)
	}
	checkRefusals(t, []refusal{
		patch("'defaultUrlRedirect':{'hostRedirect':'a.test'}", "Exactly one"),
		patch("'defaultService':'web'", "malformed"),
		patch("'defaultService':'global/backendServices/classic'", "does not fit"),
		patch("'defaultService':'regions/eu-west1/backendServices/app'", "same scope"),
		patch("'defaultService':null,'defaultRouteAction':{'weightedBackendServices':[{'backendService':"+web+",'weight':0}]}", "above 0"),
		patch("'hostRules':[{'hosts':['a.test'],'pathMatcher':'m'}]", "does not exist"),
		patch("'hostRules':[{'hosts':['a.*'],'pathMatcher':'m'}],'pathMatchers':[{'name':'m','defaultService':"+web+"}]", "Invalid host"),
		patch("'tests':[{'host':'a.test','path':'/','service':'global/backendServices/next'}]", "Test failure: Expect URL"),
		matcher("'pathRules':[{'paths':['/a*'],'service':"+web+"}]", "Invalid path"),
		matcher("'pathRules':[{'paths':['/a','/a'],'service':"+web+"}]", "Duplicate path"),
		matcher("'pathRules':[{'paths':["+repeat(1001, "'/#'")+"],'service':"+web+"}]", "1000"),
		matcher("'pathRules':[{'paths':['/a'],'service':"+web+"}],'routeRules':[{'service':"+web+"}]", "both"),
		matcher("'routeRules':[{'priority':1,'service':"+web+"},{'priority':1,'service':"+web+"}]", "higher than"),
		match("{'prefixMatch':'a'}", "start with"),
		match("{'prefixMatch':'/','fullPathMatch':'/'}", "Only one"),
		match("{'regexMatch':'/(ab)+'}", "repeats a group"),
		match("{'regexMatch':'/a'},{'regexMatch':'/b'}", "regular expressions"),
		match("{'pathTemplateMatch':'/**/{a}'}", "last operator"),
		match("{'headerMatches':[{'headerName':'a'}]}", "exactly one match"),
		{"POST " + global + "urlMaps", "{'name':'x','defaultService':'global/backendServices/classic','defaultRouteAction':{'timeout':{'seconds':1}}}", 400, "classic"},
		{"POST " + global + "urlMaps", "{'name':'x','defaultService':'global/backendServices/inner','tests':[{'host':'a','path':'/','service':'global/backendServices/inner'}]}", 400, "at most 0 tests"},
	})
}

func TestCertificateManagerRefusals(t *testing.T) {
	const (
		create = "POST " + manager + "certificates?certificateId=x"
		entry  = "POST " + entries + "?certificateMapEntryId=x"
		star   = "'certificates':['" + managerName + "certificates/star']}"
	)
	checkRefusals(t, []refusal{
		{"POST " + manager + "certificateMaps", "{}", 400, "certificateMapId"},
		{"POST " + manager + "certificateMaps?certificateMapId=all", "{}", 409, "ALREADY_EXISTS"},
		{"POST /v1/projects/p/locations/eu-west1/certificateMaps?certificateMapId=x", "{}", 400, "location"},
		{"POST /v1/projects/p/locations/eu-west1/dnsAuthorizations?dnsAuthorizationId=x", "{'domain':'a.test','type':1}", 400, "FIXED_RECORD"},
		{"POST " + manager + "dnsAuthorizations?dnsAuthorizationId=x", "{'domain':'*.a.test'}", 400, "invalid domain"},
		{create, "{}", 400, "exactly one"},
		{create, "{'managed':{'domains':['*.a.test']}}", 400, "needs DNS authorization"},
		{create, "{'managed':{'domains':[" + repeat(6, "'a#.test'") + "]}}", 400, "at most 5"},
		{create, "{'managed':{'domains':['a.test'],'dnsAuthorizations':['a']}}", 400, "invalid name"},
		{entry, "{'hostname':'a.b.site.test'," + star, 400, "does not cover map entry hostname"},
		{entry, "{'hostname':'*.site.test'," + star, 409, "already"},
		{entry, "{'hostname':'a.site.test','matcher':1," + star, 400, "INVALID_ARGUMENT"},
		{entry, "{'matcher':'PRIMARY','certificates':['projects/q/locations/global/certificates/star']}", 400, "invalid certificate name"},
		{entry, "{'matcher':'PRIMARY','certificates':['" + managerName + "certificates/everywhere']}", 400, "DEFAULT scope"},
		{"PATCH " + entries + "/star", "{}", 400, "updateMask is required"},
		{"PATCH " + entries + "/star?updateMask=hostname", "{}", 400, "paths not permitted to be updated"},
		{"DELETE " + manager + "certificates/star", "", 400, "RESOURCE_STILL_IN_USE"},
		{"DELETE " + manager + "certificateMaps/all", "", 400, "FAILED_PRECONDITION"},
		{"GET " + manager + "certificateMaps/none/certificateMapEntries", "", 404, "NOT_FOUND"},
	})
}

func TestDNSRefusals(t *testing.T) {
	add := func(set string, status int, text string) refusal {
		return refusal{"POST " + changes, "{'additions':[" + set + "]}", status, text}
	}
	checkRefusals(t, []refusal{
		{"POST " + zones, "{'name':'x','dnsName':'x.test.'}", 400, "description"},
		{"POST " + zones, "{'name':'x','dnsName':'x.test','description':'d'}", 400, "dnsName"},
		{"PATCH " + zones + "/site", "{'dnsName':'x.test.'}", 400, "immutableField"},
		{"PATCH " + zones + "/site", "{'dnssecConfig':{'state':'ON'}}", 400, "invalid"},
		{"PATCH " + zones + "/site", "{'dnssecConfig':{'defaultKeySpecs':[{'keyType':'keySigning','algorithm':'rsasha1'}]}}", 400, "defaultKeySpecs"},
		{"PATCH " + zones + "/corp", "{'dnssecConfig':{'state':'off'}}", 412, "public zones"},
		{"PUT " + zones + "/corp", "{'name':'corp'}", 400, "required"},
		{"DELETE " + zones + "/site", "", 400, "containerNotEmpty"},
		{"DELETE " + zones + "/site/rrsets/site.test./NS", "", 400, "invalidZoneApex"},
		{"GET " + zones + "/site/rrsets?type=A", "", 400, "required"},
		{"POST " + changes, "{}", 400, "entity.change"},
		{"POST " + changes, "{'deletions':[" + record("www.site.test.", "A", "203.0.113.2") + "]}", 412, "entity.change.deletions[0]"},
		{"POST " + changes, "{'deletions':[{'name':'www.site.test.','type':'A','ttl':1,'rrdatas':['203.0.113.1']}]}", 412, "conditionNotMet"},
		{"POST " + changes, "{'deletions':[" + record("no.site.test.", "A", "203.0.113.1") + "]}", 404, "notFound"},
		add(record("ok.site.test.", "A", "192.0.2.1")+","+record("WWW.site.test.", "A", "192.0.2.1"), 409, "entity.change.additions[1]"),
		add(record("a.other.test.", "A", "192.0.2.1"), 400, "name"),
		add(record("a.site.test.", "A", "::1"), 400, "rrdata"),
		add(record("a.site.test.", "MX", "10 mail"), 400, "rrdata"),
		add(record("a.site.test.", "TXT", strings.Repeat("a", 256)), 400, "rrdata"),
		add(record("www.site.test.", "CNAME", "a.test."), 400, "cnameResourceRecordSetConflict"),
		add(record("site.test.", "CNAME", "a.test."), 400, "recordTypeDisallowedAtZoneApex"),
		add(record("a.site.test.", "CNAME", "a.test.','b.test."), 400, "invalidRecordCount"),
		add(record("*.site.test.", "NS", "a.test."), 400, "wildcardNotAllowed"),
		add(repeat(1001, record("a#.site.test.", "A", "192.0.2.1")), 403, "quotaExceeded"),
	})
}
