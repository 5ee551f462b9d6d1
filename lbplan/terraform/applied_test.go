package terraform_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/terraform"
)

// Each folder in testdata has a plan from OpenTofu, and in truth.json what applying it did on the simulator.
func TestPlansGiveWhatApplyingThemDid(t *testing.T) {
	truths, err := filepath.Glob("testdata/*/truth.json")
	if err != nil || len(truths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range truths {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			var truth struct {
				Seen, Subject string
				Codes         []lbplan.HazardKind
			}
			data, err := os.ReadFile(path)
			if err != nil || json.Unmarshal(data, &truth) != nil {
				t.Fatalf("%s cannot be read: %v", path, err)
			}
			report := load(t, name).check()
			isTrue := func(f terraform.Finding) bool { return slices.Contains(truth.Codes, f.Code) }
			isFound := slices.ContainsFunc(report.Findings, func(f terraform.Finding) bool { return isTrue(f) && f.Subject == truth.Subject })
			hasOthers := slices.ContainsFunc(report.Findings, func(f terraform.Finding) bool { return !isTrue(f) || f.Address == "" || f.Advice == "" })
			if isFound != (len(truth.Codes) > 0) || hasOthers {
				t.Errorf("%s\n%s", truth.Seen, report.Summary(lbplan.Full))
			}
		})
	}
}
