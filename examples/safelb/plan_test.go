package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestPlanFormats(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(dropDomain)
	for format, start := range map[string]string{
		"text": "^Plan for site", "json": `^\{`, "markdown": "^### Plan", "mermaid": "^flowchart", "dot": "^digraph",
	} {
		sh.run(0, "plan", spec, "--format", format).says(start, "(?i)hazard").lacks("\x1b")
	}
	sh.run(exitChanges, "plan", spec, "--detailed-exitcode").says("--allow drops-domain=example.com")
	sh.run(0, "plan", sh.spec(sameDomains), "--detailed-exitcode").says("no changes")
	sh.wroteNothing()
}

func TestPlanOfflineIsThePlanOnline(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec, snapshot := sh.spec(addDomain), filepath.Join(sh.dir, "saved.json")
	var online lbplan.Plan
	sh.run(0, "plan", spec, "--format=json").decode(&online)
	sh.run(0, "snapshot", spec, "--out", snapshot)
	printed := sh.file("printed.json", sh.run(0, "snapshot", spec).stdout)
	sh.url = ""
	for _, path := range []string{snapshot, printed} {
		var offline lbplan.Plan
		sh.run(0, "plan", spec, "--format=json", "--current", path).decode(&offline)
		if offline.Digest = online.Digest; offline.Empty() || offline.String() != online.String() {
			t.Errorf("offline:\n%s\nonline:\n%s", &offline, &online)
		}
	}
}

func TestPlannersProblemsHaveTheirLine(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(siteSpec + "urlMap:\n  defaultService: nothing\n")
	for _, command := range []string{"plan", "apply"} {
		sh.run(exitFailed, command, spec).says(`spec.yaml:\d+: urlMap.*nothing`)
	}
}

func TestRefusedReadsSayWhatToRun(t *testing.T) {
	t.Parallel()
	for fault, advice := range map[gcpsim.FaultKind]string{
		gcpsim.APIDisabled:      "gcloud services enable",
		gcpsim.PermissionDenied: `permission \S+\.list is missing.*gcloud projects add-iam-policy-binding`,
	} {
		sh := newSite(t, gcpsim.Instant())
		sh.sim.Inject(gcpsim.Fault{Kind: fault, Count: gcpsim.Forever})
		sh.run(exitFailed, "plan", sh.spec(addDomain)).says(advice)
	}
}

func TestImportedSpecHasAnEmptyPlan(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	imported := sh.run(0, "import", "--project", "demo", "site-https").says("www.example.com")
	sh.run(0, "plan", sh.spec(imported.stdout), "--detailed-exitcode")
	sh.run(exitFailed, "import", "--project", "demo", "other").says("other")
}

func TestStatus(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(addDomain)
	sh.run(0, "status", spec).says(`www.example.com +live +2027-03-15 +site-cert`, `shop.example.com: missing`, "next: ")
	var domains []lbplan.DomainStatus
	if sh.run(0, "status", spec, "--format=json").decode(&domains); len(domains) != 3 {
		t.Errorf("got %v", domains)
	}
}

func TestColourMarksSignsOnly(t *testing.T) {
	var page strings.Builder
	(&stream{to: &page, color: true}).plan(lbplan.Summary{Headline: "Plan", Steps: []lbplan.StepGroup{
		{Effect: lbplan.Deletes, Entry: lbplan.Entry{Title: "delete", Reason: "Unused.", Lines: []string{"+ a"}}},
	}})
	want := "Plan\n\nSteps:\n\x1b[31m  1 - delete\x1b[0m\n        Unused.\n\x1b[32m        + a\x1b[0m\n"
	if page.String() != want {
		t.Errorf("got %q", &page)
	}
}
