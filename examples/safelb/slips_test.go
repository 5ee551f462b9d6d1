package main

import (
	"path/filepath"
	"testing"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestEveryCommandLaysSpecsOverEachOther(t *testing.T) {
	sh := newSite(t, gcpsim.Instant())
	base, prod := sh.spec(sameDomains), sh.file("prod,eu.yaml", "domains: [example.com, www.example.com, shop.example.com]\n")
	sh.run(0, "plan", base, "-f", prod).says("shop.example.com")
	sh.run(0, "status", base, "-f", prod).says("shop.example.com")
	sh.run(exitFailed, "plan", base, "-f", prod, "--out", prod).says("prod,eu.yaml")

	bad := sh.file("bad.yaml", "\nhttp: sometimes\n")
	for _, command := range []string{"plan", "apply", "destroy", "status", "snapshot"} {
		sh.run(exitFailed, command, base, "-f", bad, "--file", prod).says(`bad\.yaml:2: http`).lacks("project")
	}
	sh.wroteNothing()
}

func TestSecondValueOfAFlagIsRefused(t *testing.T) {
	sh := newSite(t)
	spec := sh.spec(dropDomain)
	sh.run(exitFailed, "plan", spec, "--out", filepath.Join(sh.dir, "a"), "--out", filepath.Join(sh.dir, "b")).says("--out takes one value")
	sh.run(exitFailed, "apply", spec, "--yes=false", "-y").says("--yes takes one value")
	sh.run(exitFailed, "import", "--project", "a", "--project=b", "rule").says("--project takes one value")
	sh.run(0, "plan", spec, "-v", "--verbose")
	sh.run(exitFailed, "apply", spec, "--allow", "outage", "--allow", "dnssec-off", "-y").says("not allowed")
	sh.wroteNothing()
}

func TestEmptyValueIsRefused(t *testing.T) {
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(addDomain)
	sh.run(exitFailed, "apply", spec, "", "--yes").says("an argument is empty")
	sh.run(exitFailed, "apply", spec, "--sim", "", "--yes").says("--sim is empty")
	sh.run(exitFailed, "plan", spec, "--current=").says("--current is empty")
	sh.run(exitFailed, "plan", spec, "--out", "").says("--out is empty")
	sh.wroteNothing()
}
