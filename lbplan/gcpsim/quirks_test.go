package gcpsim_test

import (
	"crypto/elliptic"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"strings"
	"testing"
)

// The values in this file are those seen in public recordings of Google's answers.

func TestRegionalResourcesLackGlobalDefaults(t *testing.T) {
	c := newSite(t)
	c.post(global+"backendServices", "{'name':'x'}")
	c.post(regional+"backendServices", "{'name':'x','loadBalancingScheme':'INTERNAL_MANAGED'}")
	c.want(c.get(global+"backendServices/x"), "enableCDN", "false")
	c.want(c.get(regional+"backendServices/x"), "enableCDN", "")

	c.patch(global+"targetHttpsProxies/front", "'httpKeepAliveTimeoutSec':100")
	c.patch(regional+"targetHttpsProxies/app", "'httpKeepAliveTimeoutSec':100")
	c.want(c.get(global+"targetHttpsProxies/front"), "quicOverride", "NONE", "tlsEarlyData", "DISABLED")
	c.want(c.get(regional+"targetHttpsProxies/app"), "quicOverride", "", "tlsEarlyData", "DISABLED")
}

func TestURLMapReadsBack(t *testing.T) {
	const web = "projects/p/global/backendServices/web"
	c := newSite(t)
	c.post(global+"urlMaps", `{'name':'x','tests':[{'host':'a.test','path':'/','service':'`+web+`'}],'defaultRouteAction':{
		'retryPolicy':{'perTryTimeout':{'seconds':'4'}},'weightedBackendServices':[
			{'backendService':'`+web+`','weight':1,'headerAction':{'requestHeadersToAdd':[{'headerName':'A','headerValue':'b'}]}}]}}`)
	c.patch(global+"urlMaps/x", "'description':'patched'")
	c.want(c.get(global+"urlMaps/x"), "tests.0", "map[description: host:a.test path:/ service:"+web+"]",
		"defaultRouteAction.retryPolicy.perTryTimeout.nanos", "0",
		"defaultRouteAction.weightedBackendServices.0.backendService", computeLink+"global/backendServices/web",
		"defaultRouteAction.weightedBackendServices.0.headerAction.requestHeadersToAdd.0.replace", "")
}

func TestOperationTypes(t *testing.T) {
	c := newSite(t)
	c.post(global+"sslPolicies", "{'name':'x'}")
	for _, step := range [][4]string{
		{"POST", "/compute/v1/projects/p/targetHttpsProxies/front/setUrlMap", "{'urlMap':'global/urlMaps/site'}", "SetUrlMap"},
		{"POST", global + "targetHttpsProxies/front/setQuicOverride", "{'quicOverride':'ENABLE'}", "compute.targetHttpsProxies.setQuicOverride"},
		{"PATCH", global + "sslPolicies/x", "{$FP,'profile':'MODERN'}", "compute.sslPolicies.patch"},
		{"DELETE", global + "sslPolicies/x", "", "delete"},
		{"POST", regional + "networkEndpointGroups", "{'name':'x','networkEndpointType':'SERVERLESS','cloudRun':{'service':'x'}}", "compute.regionNetworkEndpointGroups.insert"},
	} {
		c.want(c.write(step[0], step[1], step[2]), "operationType", step[3], "status", "RUNNING")
	}
	c.post(global+"addresses", "{'name':'x'}")
	labels := "{'labels':{'a':'b'},'labelFingerprint':'" + c.get(global+"addresses/x").at("labelFingerprint") + "'}"
	c.want(c.post(global+"addresses/x/setLabels", labels), "operationType", "setLabels", "status", "DONE")
}

func TestHealthCheckInUseIsNamedByProjectNumber(t *testing.T) {
	c := newSite(t)
	for path, scope := range map[string]string{global: "GLOBAL:global", regional: "REGION:eu-west1"} {
		check := c.post(path+"healthChecks", "{'name':'x','type':'TCP','tcpHealthCheck':{}}").at("targetLink")
		c.post(path+"backendServices", "{'name':'y','loadBalancingScheme':'EXTERNAL_MANAGED','healthChecks':['"+check+"']}")
		c.wantRefusal(c.send(http.MethodDelete, path+"healthChecks/x", ""), http.StatusBadRequest,
			strings.ReplaceAll("'@/HEALTH_CHECK:x' is already being used by '@/BACKEND_SERVICE:y'", "@", scope+"/PROJECT:424242424242"))
	}
}

func TestCertificateManagerOperations(t *testing.T) {
	c := newSite(t)
	ended := func(path, body string) reply { return c.get("/v1/" + c.post(manager+path, body).at("name")) }
	c.want(ended("certificateMaps?certificateMapId=x", "{'labels':{'a':'b'}}"),
		"done", "true", "metadata.requestedCancellation", "false", "response.labels", "")

	certificate, key := sign(elliptic.P256(), &x509.Certificate{Subject: pkix.Name{CommonName: "old.test"}, NotAfter: c.Now().Add(day)})
	c.want(ended("certificates?certificateId=x", "{'labels':{'a':'b'},'selfManaged':{'pemCertificate':'"+certificate+"','pemPrivateKey':'"+key+"'}}"),
		"response.labels.a", "b", "response.sanDnsnames", "[old.test]")
}
