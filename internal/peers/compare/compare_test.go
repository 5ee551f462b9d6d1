//go:build peers && linux

package main

import (
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/peers"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

func TestCriticalPathCountsOnlyOperations(t *testing.T) {
	write := func(kind refs.Kind) *lbplan.Write { return &lbplan.Write{Resource: refs.Ref{Kind: kind}} }
	steps := []lbplan.Step{
		{ID: "zone", Write: write(refs.ManagedZones)},
		{ID: "cname", After: []lbplan.StepID{"zone"}, Records: &lbplan.RecordChange{}},
		{ID: "map", Write: write(refs.CertificateMaps)},
		{ID: "issued", After: []lbplan.StepID{"cname", "map"}, Wait: &lbplan.Wait{Duration: time.Hour}},
		{ID: "entry", After: []lbplan.StepID{"issued"}, Write: write(refs.CertificateMapEntries)},
	}
	if got := criticalPath(steps); got != 2*operationTime {
		t.Errorf("got %s, want two operations", got)
	}
}

func TestTallyCountsAcceptedWritesToCertificateManager(t *testing.T) {
	got := tally([]gcpsim.Request{
		{At: 10, Method: "GET", Path: "/v1/a", Status: 200},
		{At: 11, Method: "POST", Path: "/v1/a", Status: 429},
		{At: 70, Method: "POST", Path: "/v1/a", Status: 200},
		{At: 99, Method: "POST", Path: "/dns/v1/a", Status: 200},
	})
	if want := (quotaRun{writes: 1, took: time.Minute, throttled: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestReport(t *testing.T) {
	got := settings{}.report([]result{{
		domains: 100,
		safelb:  costs{{Wall: time.Second / 2, Requests: 20, Memory: 50 << 20}},
		tofu:    costs{peers.Run{Wall: 5 * time.Second, Requests: 500, Memory: 300 << 20}},
		quota:   quotaRun{writes: 600, took: 66 * time.Second},
	}})
	for _, row := range []string{
		"| 100 | First apply | 0.50 s | 5.00 s | 10.0 | 20 | 500 | 50 MiB | 300 MiB | 6.0 |\n",
		"| 100 | 600 | 66.00 s | 60.00 s | 10.0% | 0 |\n",
	} {
		if !strings.Contains(got, row) {
			t.Errorf("no row %q in\n%s", row, got)
		}
	}
}
