package gcpsim_test

import (
	"net/http"
	"testing"
)

func TestBackendRefusals(t *testing.T) {
	const web = "PATCH " + global + "backendServices/web"
	checkRefusals(t, []refusal{
		{web, "{$FP,'affinityCookieTtlSec':1209601}", 400, "between 0 and 1209600"},
		{web, "{$FP,'enableCDN':true,'cdnPolicy':{'serveWhileStale':604801}}", 400, "serveWhileStale"},
		{web, "{$FP,'serviceLbPolicy':'spread'}", 400, "malformed"},
		{web, "{$FP,'serviceLbPolicy':'projects/p/locations/eu-west1/serviceLbPolicies/spread'}", 400, "same scope"},
		{"PATCH " + global + "healthChecks/ping", "{'httpHealthCheck':{'port':65536}}", 400, "between 1 and 65535"},
		{"POST " + regional + "backendServices", "{'name':'x','loadBalancingScheme':'EXTERNAL_MANAGED','healthChecks':['global/healthChecks/ping']}", 400, "same scope"},
		{"POST " + global + "backendServices", "{'name':'x','healthChecks':['global/healthChecks/ping'],'backends':[{'group':'" + blue + "','balancingMode':'RATE','maxRate':5}]}", 400, "incompatible balancing mode"},
	})
}

func TestAGroupByPartialPath(t *testing.T) {
	c := newSite(t)
	c.patch(global+"backendServices/web", "'backends':[{'group':'zones/eu-west1-b/instanceGroups/green'}]")
	c.want(c.get(global+"backendServices/web"), "backends.0.group", computeLink+"zones/eu-west1-b/instanceGroups/green")
}

func TestNoCloudArmorOnCrossRegionInternal(t *testing.T) {
	c := newSite(t)
	c.post(global+"securityPolicies", "{'name':'guard'}")
	c.post(global+"backendServices", "{'name':'x','loadBalancingScheme':'INTERNAL_MANAGED'}")
	c.wantRefusal(c.send(http.MethodPost, global+"backendServices/x/setSecurityPolicy", "{'securityPolicy':'global/securityPolicies/guard'}"), 400, "not supported")
}

func TestAnEmptySchemeInABucketsUpdateIsNone(t *testing.T) {
	c := newSite(t)
	const update = "{'bucketName':'next','loadBalancingScheme':''}"
	c.post(global+"backendBuckets", "{'name':'x','bucketName':'first'}")
	c.write(http.MethodPut, global+"backendBuckets/x", update)
	c.want(c.get(global+"backendBuckets/x"), "bucketName", "next", "loadBalancingScheme", "")

	c.post(global+"backendBuckets", "{'name':'y','bucketName':'first','loadBalancingScheme':'INTERNAL_MANAGED'}")
	c.wantRefusal(c.send(http.MethodPut, global+"backendBuckets/y", update), 400, "cannot be changed")
}
