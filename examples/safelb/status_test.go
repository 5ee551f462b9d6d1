package main

import (
	"strings"
	"testing"
)

func TestStatusOfAnExpiredCertificateDoesNotBlameDNS(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	later := sh.file("later.json", strings.Replace(string(demoSite), "2027-01-01T09", "2027-04-01T09", 1))
	spec := sh.spec(sameDomains)
	sh.run(0, "status", spec, "--current", later).
		says(`www.example.com +expired +2027-03-15`, "expired on 2027-03-15", "next: +Run apply").lacks("failed|Fix its DNS")
	sh.run(0, "status", spec, "--current", later, "--format", "json").says(`"state": "failed"`, `"expired"`, `"run-apply"`)
	sh.run(0, "plan", spec, "--current", later).says("create certificate")
}

func TestStatusBeforeTheFirstApply(t *testing.T) {
	sh := newShell(t)
	spec := sh.file("shop.yaml", "project: acme\nname: shop\ndomains: [www.example.com]\nzones: [{name: example, dnsName: Example.com.}]\n")
	sh.run(0, "status", "-f", spec, "--current", sh.file("empty.json", "{}")).says(`missing .* zone example\n`)

	elsewhere := sh.run(0, "status", "-f", spec, "--current", "../../docs/guides/seeds/move.json")
	elsewhere.says(`problem: it points elsewhere, to 198\.51\.100\.7\.\n  next: +Run apply`)
}
