package importer_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/importer"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/routes"
)

func TestImportGivesAShortSpec(t *testing.T) {
	spec, err := importer.Import("acme", "shop-https", plantest.Live(t, plantest.Site, "global/backendServices/web: {timeoutSec: 30, enableCDN: true}"))
	if err != nil || len(spec.BackendServices) != 1 {
		t.Fatalf("got %+v, %v", spec, err)
	}
	if spec.Name != "shop" || spec.Type != routes.GlobalExternal || spec.Adopt.All || !slices.Equal(spec.Domains, []string{"www.example.com"}) {
		t.Errorf("got %+v", spec.Settings)
	}
	if web := spec.BackendServices[0]; !web.GetEnableCDN() || web.TimeoutSec != nil || web.Description != nil || spec.URLMap.GetDefaultService() != "web" {
		t.Errorf("want no default, mark or link in %v and %v", web, spec.URLMap)
	}
}

func TestImportAdoptsWhatSomethingElseMade(t *testing.T) {
	spec, err := importer.Import("acme", "shop-https", plantest.Live(t, plantest.Site, "global/backendServices/web: {description: ''}"))
	if err != nil || !spec.Adopt.All {
		t.Errorf("got %+v, %v", spec, err)
	}
}

func TestImportRefuses(t *testing.T) {
	live := plantest.Live(t, plantest.Site, `
global/forwardingRules/tcp: {target: ~/global/targetTcpProxies/tcp}
regions/us-east1/forwardingRules/shop-https: {}
global/targetHttpProxies/bare: {}
global/forwardingRules/bare: {target: ~/global/targetHttpProxies/bare}`)
	for rule, want := range map[string]string{
		"typo": "no forwarding rule", "tcp": "not part of an Application Load Balancer", "shop-https": "give its path", "bare": "no URL map",
	} {
		if _, err := importer.Import("acme", rule, live); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}

// The PRIMARY entry covers the guest's name too, which must not bring it back.
func TestImportLeavesOutAnotherSpecsEntry(t *testing.T) {
	const certificates = "projects/acme/locations/global/certificates/"
	spec, err := importer.Import("acme", "shop-https", plantest.Live(t, plantest.Site, `
global/targetHttpsProxies/shop-https-proxy: {sslCertificates: null, certificateMap: //certificatemanager.googleapis.com/projects/acme/locations/global/certificateMaps/all}
locations/global/certificateMaps/all: {description: ""}
locations/global/certificates/both: {description: "", managed: {domains: [www.example.com, blog.example.com], state: ACTIVE}}
locations/global/certificateMaps/all/certificateMapEntries/primary: {description: "", matcher: PRIMARY, state: ACTIVE, certificates: [`+certificates+`both]}
locations/global/certificateMaps/all/certificateMapEntries/blog: {description: "[safelb:blog]", hostname: blog.example.com, state: ACTIVE, certificates: [`+certificates+`both]}
global/backendServices/web: {description: ""}`))
	if err != nil || slices.Contains(spec.Domains, "blog.example.com") {
		t.Errorf("got %+v, %v", spec.Settings, err)
	}
}
