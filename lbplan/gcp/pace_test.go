package gcp_test

import (
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

// The times in this file are simulated, and so do not depend on the machine.

func (w *world) mustNotBeThrottled() {
	w.Helper()
	for _, r := range w.sim.Log() {
		if r.Status == http.StatusTooManyRequests {
			w.Fatalf("throttled: %+v", r)
		}
	}
}

func TestCreatesUseTheQuotaAndNoMore(t *testing.T) {
	t.Parallel()
	domains, least := 300, 3*time.Minute
	if *exhaustive {
		domains, least = 1000, 9*time.Minute // when the tenth minute's quota opens
	}
	inWorld(t, func(w *world) {
		for range 10 { // what the process that planned has just read
			w.meddle(http.MethodGet, "/v1/"+certMap.String(), "")
		}
		must(w.cloud.Apply(w.Context(), domainsPlan(domains), gcp.Timeout(least+2*time.Minute)))
		w.mustNotBeThrottled()
		creates := w.writes("/locations/")
		last, changes := creates[len(creates)-1].At, len(w.writes("/changes"))
		w.Logf("%d creates in %.0f s, %d DNS changes, %d requests", len(creates), last, changes, len(w.sim.Log()))
		if len(creates) != 3*domains || last > least.Seconds()*1.15 || changes > 20 {
			w.Fail()
		}
	}, site, gcpsim.WithLatency(50*time.Millisecond))
}

func TestManyDeletesShareTheirReads(t *testing.T) {
	inWorld(t, func(w *world) {
		var creates, deletes []lbplan.Step
		for i := range 90 {
			creates = append(creates, step(fmt.Sprint(i), insert(certMap.Named(fmt.Sprint("m", i)), nil)))
		}
		w.mustComplete(planOf(creates...))
		for _, create := range creates {
			deletes = append(deletes, step(string(create.ID), w.change(create.Write.Resource, lbplan.Delete, nil)))
		}
		before := len(w.sim.Log())
		w.mustComplete(planOf(deletes...))
		if requests := len(w.sim.Log()) - before; requests > 130 {
			w.Errorf("90 deletes took %d requests", requests)
		}
	}, site, gcpsim.WithLatency(50*time.Millisecond))
}

func TestConcurrentCallsShareTheQuota(t *testing.T) {
	inWorld(t, func(w *world) {
		var calls sync.WaitGroup
		for call := range 3 {
			var steps []lbplan.Step
			for i := range 8 {
				steps = append(steps, domainSteps(fmt.Sprintf("c%dd%d", call, i))...)
			}
			calls.Go(func() {
				if result, err := w.cloud.Apply(w.Context(), planOf(steps...)); err != nil || !result.Complete() {
					w.Errorf("got %v and %+v", err, result)
				}
			})
		}
		calls.Wait()
		w.mustNotBeThrottled()
	}, site, gcpsim.WithQuota(gcpsim.CertificateManagerRequests, 60))
}

func TestOperationsAreFollowedWithoutTheirList(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Path: regexp.MustCompile(`/operations\?`), Count: gcpsim.Forever})
		w.mustComplete(domainsPlan(8))
	}, site)
}

func TestFaultsAmongManyWritesHitNoOthers(t *testing.T) {
	for _, kind := range []gcpsim.FaultKind{gcpsim.FailedOperation, gcpsim.LostReply} {
		inWorld(t, func(w *world) {
			w.sim.Inject(gcpsim.Fault{Kind: kind, Method: http.MethodPost, Nth: 5, Count: 20})
			w.mustComplete(domainsPlan(20))
			if refused := w.refusedWrites(); len(refused) > 0 {
				w.Errorf("%s: refused %v", kind, refused)
			}
		}, site)
	}
}

func TestRecordsGoInFewChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		var steps []lbplan.Step
		for i := range 1001 {
			steps = append(steps, step(fmt.Sprint(i), addRecord(fmt.Sprintf("h%d.example.com.", i), "A", "192.0.2.1")))
		}
		w.mustComplete(planOf(steps...))
		if changes := len(w.writes("/changes")); changes != 2 {
			w.Errorf("1001 records took %d changes", changes)
		}
		w.mustComplete(domainsPlan(30))
		if changes := len(w.writes("/changes")) - 2; changes > 2 {
			w.Errorf("30 CNAMEs took %d changes", changes)
		}
	}, site)
}

func TestRunKeepsToItsCriticalPath(t *testing.T) {
	const operation, length = 3 * time.Second, 5
	for service, create := range map[refs.Service]func(string) *lbplan.Write{
		refs.Compute:            insertCheck,
		refs.CertificateManager: func(name string) *lbplan.Write { return insert(certMap.Named(name), nil) },
	} {
		for _, width := range []int{1, 6} {
			inWorld(t, func(w *world) {
				var steps []lbplan.Step
				for i := range width * length {
					steps = append(steps, step(fmt.Sprint(i), create(fmt.Sprint("n", i))))
					if i >= width {
						steps[i].After = []lbplan.StepID{steps[i-width].ID}
					}
				}
				took := w.mustComplete(planOf(steps...))
				w.Logf("%s, %d wide: %s, %d requests", service, width, took, len(w.sim.Log()))
				if took > operation*length*11/10 {
					w.Fail()
				}
			}, gcpsim.WithOperationTime(operation), gcpsim.WithLatency(20*time.Millisecond))
		}
	}
}
