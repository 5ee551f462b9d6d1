package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

// screenOf plays the few controls that the panel uses, and returns what is left to see.
func screenOf(printed string) string {
	var screen string
	for i, part := range strings.Split(strings.NewReplacer(wrapOff, "", wrapOn, "").Replace(printed), eraseLineAbove) {
		if i > 0 {
			screen = screen[:strings.LastIndex(screen[:len(screen)-1], "\n")+1]
		}
		screen += part
	}
	return screen
}

func TestLiveProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan := &lbplan.Plan{Steps: []lbplan.Step{
			{ID: "create", Write: &lbplan.Write{}},
			{ID: "issued", After: []lbplan.StepID{"create"}, Wait: &lbplan.Wait{Until: lbplan.Issued, Duration: time.Hour}},
			{ID: "spread", After: []lbplan.StepID{"issued"}, Wait: &lbplan.Wait{Until: lbplan.Elapsed, Duration: 30 * time.Minute}},
		}}
		var printed strings.Builder
		p := newLiveProgress(&plainProgress{out: &stream{to: &printed, columns: wideTerminal}, start: time.Now(), total: 3}, plan, time.Now)
		p.report(gcp.Event{Kind: gcp.StepDone, At: time.Now(), Step: "create", Action: "create", Subject: "a\x1b[2J"})
		p.report(gcp.Event{Kind: gcp.StepStarted, At: time.Now(), Step: "issued"})
		p.report(gcp.Event{Kind: gcp.StepWaiting, At: time.Now(), Step: "issued", Action: "wait", Subject: "a", Message: "not\nyet"})
		time.Sleep(time.Minute)
		synctest.Wait()

		const logged = `    0s  done     create: a\x1b[2J (1 of 3)` + "\n"
		const panel = "[######              ] 1 of 3 steps, 1m so far, about 1h29m left\n  wait: a: not\\nyet\n"
		if got := screenOf(printed.String()); got != logged+panel {
			t.Errorf("while waiting:\n%s", got)
		}
		p.close()
		if got := screenOf(printed.String()); got != logged {
			t.Errorf("at the end:\n%s", got)
		}
	})
}

func TestManyWaitsAreGroupedAndTheOddOneIsNamed(t *testing.T) {
	var waiting []gcp.Waiting
	for i := range 500 {
		domain := fmt.Sprintf("d%d.example.com", i)
		waiting = append(waiting, gcp.Waiting{Action: "wait", Subject: domain, Why: domain + " is provisioning"})
	}
	waiting = append(waiting, gcp.Waiting{Action: "wait", Subject: "odd.example.com", Why: "a CAA record forbids it"})
	lines := waitingLines(waiting, false)
	if len(lines) != 2 || !strings.Contains(lines[0], "and 490 more") || lines[1] != "wait: odd.example.com: a CAA record forbids it" {
		t.Errorf("got %q", lines)
	}
}
