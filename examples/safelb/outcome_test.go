package main

import (
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

func TestOutcomeWarnsOfUnconfirmedHealth(t *testing.T) {
	var text strings.Builder
	printOutcome(&stream{to: &text}, &gcp.Result{
		Done:        []lbplan.StepID{"healthy"},
		Unconfirmed: []gcp.Unconfirmed{{Step: "healthy", Action: "wait until healthy", Subject: "web", Why: "no health was reported"}},
	}, nil, false)
	if got := text.String(); !strings.Contains(got, "Warning: wait until healthy: web: no health was reported\nDone") {
		t.Errorf("got %s", got)
	}
}
