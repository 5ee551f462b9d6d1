package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/lbplan/terraform"
)

func terraformPlan(name string) string {
	return "../../lbplan/terraform/testdata/" + name + "/plan.json"
}

func TestTerraformCheck(t *testing.T) {
	sh, open, refused := newShell(t), terraformPlan("iap-path-to-open-backend"), terraformPlan("route-rules-out-of-order")
	sh.run(0, "terraform", "check", terraformPlan("weights-shifted")).says("No findings", "web 50%, api 50%")
	sh.run(0, "terraform", "check", terraformPlan("resources-moved"), "--format=json").says(`"findings": \[\]`)
	sh.run(exitChanges, "terraform", "check", open).says("weakens-security: www.example.com", "At google_compute_url_map.main", "--allow weakens-security=www.example.com:iap")
	sh.run(exitChanges, "terraform", "check", refused, "--format=markdown").says("### 1 finding", "```hcl")
	sh.run(exitFailed, "terraform", "check", goodMap).says("map.yaml: not a Terraform plan", "terraform show -json")

	for _, allow := range []string{"weakens-security", "weakens-security=WWW.example.com.", "weakens-security=web:iap"} {
		sh.run(0, "terraform", "check", open, "--allow", allow).says("Allowed:")
	}
	sh.run(exitChanges, "terraform", "check", open, "--allow=outage", "--allow=weakens-security=other")
	sh.run(0, "terraform", "check", refused, "--allow=refused=shop")
	sh.run(exitFailed, "terraform", "check", refused, "--allow=refused=")

	var report terraform.Report
	if sh.run(exitChanges, "terraform", "check", refused, "--format=json").decode(&report); len(report.Findings) != 1 || report.Findings[0].Code != terraform.Refused {
		t.Errorf("got %+v", report)
	}
}

func TestTerraformImport(t *testing.T) {
	sh, folder := newShell(t), t.TempDir()
	var plan struct {
		State json.RawMessage `json:"prior_state"`
	}
	if err := json.Unmarshal([]byte(sh.read(terraformPlan("dnssec-off"))), &plan); err != nil {
		t.Fatal(err)
	}
	state := sh.file("state.json", string(plan.State))
	sh.run(0, "terraform", "import", state).says("name: shop", "#   from = google_compute_url_map.main", "stay in Terraform")
	sh.run(0, "terraform", "import", state, "--out", folder).says("removed.tf")
	if _, err := specfile.Read(filepath.Join(folder, "shop.yaml")); err != nil {
		t.Error(err)
	}
	sh.run(exitFailed, "terraform", "import", state, "--out", folder).says("shop.yaml is in the way")
}
