package lbplan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
)

func TestManyOfOneLossDoNotBuryAnother(t *testing.T) {
	step := shownWrite("a", "update", "shop", lbplan.Patch)
	for i := range 20 {
		step.Hazards = append(step.Hazards, lbplan.Hazard{Kind: lbplan.WeakensSecurity, Subject: fmt.Sprint("web", i), Loss: "cloud-armor"})
	}
	step.Hazards = append(step.Hazards, lbplan.Hazard{Kind: lbplan.WeakensSecurity, Subject: "admin", Loss: "iap"})
	text := (&lbplan.Plan{Steps: []lbplan.Step{step}}).String()
	if !strings.Contains(text, "×20") || !strings.Contains(text, "--allow weakens-security=admin:iap\n") || strings.Contains(text, "--allow weakens-security\n") {
		t.Error(text)
	}
}
