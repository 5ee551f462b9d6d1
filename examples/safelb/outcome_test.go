package main

import (
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

func TestOutcomeGivesRecordsFitToCopy(t *testing.T) {
	var text strings.Builder
	wait := gcp.Waiting{Action: "wait", Subject: "a.example", Why: "not yet", Needs: "publish a.example. CNAME b.example."}
	printOutcome(&stream{to: &text}, &gcp.Result{Waiting: []gcp.Waiting{wait, wait}}, nil, false)
	for _, want := range []string{"Stopped: 0 of 2 steps done, 2 waiting.\n", "A person must:\n  publish a.example. CNAME b.example.\nIt is safe"} {
		if got := text.String(); !strings.Contains(got, want) {
			t.Errorf("%q is not in %s", want, got)
		}
	}
}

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
