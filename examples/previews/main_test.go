package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// platform returns a project with a load balancer that serves all previews' names.
func platform(t *testing.T) *gcpsim.Server {
	t.Helper()
	sim, _ := gcpsim.New()
	spec := &lbplan.Spec{
		Project: "acme", Name: "platform", Domains: []string{"*.preview.example.com"}, Zones: []dnszone.Zone{{Name: "example", DNSName: "example.com"}},
	}
	spec.AddCloudRun("missing", "missing", "europe-west1")
	spec.RouteAllTo("missing")
	plan, err := lbplan.New(spec, nil)
	if err == nil {
		_, err = job(t, sim).cloud.Apply(t.Context(), plan)
	}
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(2 * time.Hour)
	return sim
}

// job has a client of its own, as a process would.
func job(t *testing.T, sim *gcpsim.Server) *previews {
	t.Helper()
	cloud, err := gcp.NewSimClient(t.Context(), sim)
	if err != nil {
		t.Fatal(err)
	}
	return &previews{cloud, io.Discard, "acme", "platform", "preview.example.com", "europe-west1"}
}

func wantServedBy(t *testing.T, sim *gcpsim.Server, pr uint, backend string) {
	t.Helper()
	response, err := sim.HTTPClient().Get(fmt.Sprintf("https://pr-%d.preview.example.com/", pr))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if got := response.Header.Get(gcpsim.BackendHeader); !strings.HasSuffix(got, "/"+backend) {
		t.Errorf("pull request %d is served by %q, want %s", pr, got, backend)
	}
}

func TestFiftyJobsTakeUnderTwiceTheTimeOfOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := platform(t)
		timeOf := func(first, last uint) time.Duration {
			start := time.Now()
			var jobs sync.WaitGroup
			for pr := first; pr <= last; pr++ {
				p := job(t, sim)
				jobs.Go(func() {
					if err := p.up(t.Context(), pr); err != nil {
						t.Errorf("pull request %d: %v", pr, err)
					}
				})
			}
			jobs.Wait()
			return time.Since(start)
		}
		one, fifty := timeOf(1, 1), timeOf(2, 51)
		if t.Logf("one job takes %v, and fifty take %v", one, fifty); fifty > 2*one {
			t.Error("that is more than twice as long")
		}
		time.Sleep(time.Hour)
		for pr := uint(1); pr <= 51; pr++ {
			wantServedBy(t, sim, pr, fmt.Sprint("pr-", pr))
		}
		if strings.Contains(string(sim.Snapshot()), ".invalid") || len(sim.Outages()) > 0 {
			t.Errorf("a warm-up route is left, or there were outages: %v", sim.Outages())
		}
	})
}

func TestDownRemovesWhatACancelledJobLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := platform(t)
		if err := job(t, sim).up(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		// While it creates the group, the service and the warm-up route; while it waits; and not at all.
		for _, after := range []time.Duration{time.Second, 6 * time.Second, 10 * time.Second, time.Minute, time.Hour} {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			err := job(t, sim).up(ctx, 7)
			if cancel(); errors.Is(err, context.DeadlineExceeded) == (after == time.Hour) {
				t.Fatalf("cancelled after %v: got %v", after, err)
			}
			if err := job(t, sim).down(t.Context(), 7); err != nil {
				t.Fatalf("cancelled after %v: %v", after, err)
			}
			if snapshot := string(sim.Snapshot()); strings.Contains(snapshot, "pr-7") {
				t.Fatalf("cancelled after %v, something is left:\n%s", after, snapshot)
			}
		}
		wantServedBy(t, sim, 1, "pr-1")
		wantServedBy(t, sim, 7, "missing")
		if len(sim.Outages()) > 0 {
			t.Errorf("outages: %v", sim.Outages())
		}
	})
}
