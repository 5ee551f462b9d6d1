//go:build peers && linux

package peers_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/peers"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
)

func TestOpenTofuCreatesChangesAndDestroys(t *testing.T) {
	l := newLab(t)
	l.check(l.WriteSite(peers.Site{Domains: 2}))
	l.tofuApply()
	l.wantStatus(peers.Domain(0)+"/old/page", http.StatusOK)
	l.safelbImport("site-https")

	l.check(l.WriteSite(peers.Site{Domains: 3}))
	l.addTestdata("revised_override.tf")
	l.tofuApply()
	l.wantStatus(peers.Domain(0)+"/old/page", http.StatusMovedPermanently)
	l.wantStatus(peers.Domain(2), http.StatusOK)
	l.wantChanges(importedFile, true)
	l.safelbImport("site-https")
	l.tofuDestroy()
}

func TestOpenTofuMakesARegionalLoadBalancer(t *testing.T) {
	l := newLab(t)
	l.addTestdata("regional.tf")
	l.tofuApply()
	l.safelbImport("app")
	l.tofuDestroy()
}

func TestOpenTofuUpdatesABackendBucket(t *testing.T) {
	l := newLab(t)
	for _, bucket := range []string{"first", "next"} {
		l.check(l.Write("bucket.tf", fmt.Sprintf("resource \"google_compute_backend_bucket\" \"files\" {\n  name = \"files\"\n  bucket_name = %q\n}\n", bucket)))
		l.tofuApply()
	}
	// The simulator takes an empty scheme only because the provider sends one.
	if !slices.ContainsFunc(l.Sim.Log(), func(r gcpsim.Request) bool {
		return r.Method == http.MethodPut && strings.Contains(string(r.Body), `"loadBalancingScheme":""`)
	}) {
		t.Error("no update had an empty scheme")
	}
	l.tofuDestroy()
}

func TestOpenTofuNamesGroupsByIDAndRedirectsWithAClassicRule(t *testing.T) {
	l := newLab(t)
	l.addTestdata("modules.tf")
	l.tofuApply()
	for _, rule := range []string{"shop", "redirect"} {
		l.safelbImport(rule)
		if spec := l.read(filepath.Join(l.Dir, importedFile)); !strings.Contains(spec, "type: global-external") {
			t.Errorf("the import of %s has another type:\n%s", rule, spec)
		}
	}
	l.tofuDestroy()
}

func TestOnlyOpenTofuDropsRequestsToAddADomain(t *testing.T) {
	l := newLab(t)
	l.check(l.WriteSite(peers.Site{Domains: 1, OneCertificate: true}))
	l.tofuApply()
	l.wantOutages(0)

	l.check(l.WriteSite(peers.Site{Domains: 2, OneCertificate: true}))
	l.tofuApply()
	l.wantOutages(1)
	outage := l.Sim.Outages()[0]
	if outage.Host != peers.Domain(0) || outage.To == nil {
		t.Fatalf("got %+v, want an outage of the first domain that has ended", outage)
	}
	t.Logf("OpenTofu took %s down for %.0f minutes: %s", outage.Host, (*outage.To-outage.From)/60, outage.Reason)

	l.safelbAddsDomain(2)
	l.wantOutages(1)
}

func TestSafelbAddsADomainToOpenTofusMap(t *testing.T) {
	l := newLab(t)
	l.check(l.WriteSite(peers.Site{Domains: 2}))
	l.tofuApply()
	l.safelbAddsDomain(2)
	l.wantOutages(0)
	l.run(l.Tofu, "plan -detailed-exitcode")
}

// safelbAddsDomain imports the site and adds its ith domain, in its zone. All must then serve.
func (l lab) safelbAddsDomain(i int) {
	l.Helper()
	l.safelbImport("site-https")
	file, err := specfile.Read(filepath.Join(l.Dir, importedFile))
	l.check(err)
	file.Spec.Domains = append(file.Spec.Domains, peers.Domain(i))
	file.Spec.Zones = []dnszone.Zone{{Name: "example", DNSName: "example.com"}}
	edited, err := specfile.Marshal(file.Spec)
	l.check(err)
	l.check(l.Write(importedFile, string(edited)))

	l.run(l.Safelb, "apply --yes --timeout 6h -f "+importedFile)
	l.wantChanges(importedFile, false)
	l.settle()
	for served := range i + 1 {
		l.wantStatus(peers.Domain(served), http.StatusOK)
	}
}

func (l lab) wantOutages(n int) {
	l.Helper()
	if outages := l.Sim.Outages(); len(outages) != n {
		l.Fatalf("got the outages %+v, want %d", outages, n)
	}
}
