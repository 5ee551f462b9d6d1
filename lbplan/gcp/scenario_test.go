package gcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
)

var exhaustive = flag.Bool("exhaustive", false, "disturb every request of every scenario, not a sample, and pace 1,000 domains")

// scenario is a change that ends well when nothing disturbs it.
type scenario struct {
	spec    *lbplan.Spec
	seed    gcpsim.Option
	Allow   []string
	Dropped []string
	Refused []string
	Waiting bool

	AsWritten bool  // its spec does not get omitted: keep
	Earlier   []any // other specs, which are applied first
	Flags     []string

	calm []gcpsim.Request // its requests when nothing does
}

func eachScenario(t *testing.T, test func(*testing.T, *scenario)) {
	const root = "../testdata/scenarios"
	names := []string{"certs-fresh-map", "core-remove-domain", "traffic-new-backend"}
	if *exhaustive {
		names = nil
		for _, file := range must(filepath.Glob(root + "/*/expect.json")) {
			names = append(names, filepath.Base(filepath.Dir(file)))
		}
	}
	for _, name := range names {
		var s scenario
		must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(root, name, "expect.json"))), &s))
		if isOnePlainRun := s.Earlier == nil && s.Flags == nil; s.Refused != nil || s.Waiting || !isOnePlainRun {
			continue
		}
		s.spec = must(specfile.Read(filepath.Join(root, name, "spec.yaml"))).Spec
		if !s.AsWritten {
			s.spec.Omitted = lbplan.Keep
		}
		s.seed = gcpsim.WithSnapshot(must(os.ReadFile(filepath.Join(root, name, "current.json"))))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inWorld(t, func(w *world) {
				must(0, s.run(w.Context(), w.cloud))
				s.calm = w.sim.Log()
			}, s.seed)
			if !t.Failed() {
				test(t, &s)
			}
		})
	}
}

var errUnfinished = errors.New("the run did not finish")

func (s *scenario) run(ctx context.Context, cloud *gcp.Client) error {
	live, err := cloud.Observe(ctx, s.spec)
	if err != nil {
		return err
	}
	plan, err := lbplan.New(s.spec, live)
	if err != nil {
		return err
	}
	result, err := cloud.Apply(ctx, plan, gcp.Timeout(24*time.Hour), gcp.AllowFunc(func(h lbplan.Hazard) bool {
		return slices.Contains(s.Allow, string(h.Kind)) || slices.Contains(s.Allow, string(h.Kind)+"="+h.Subject)
	}))
	if err == nil && !result.Complete() {
		return fmt.Errorf("%w: %+v", errUnfinished, result.Waiting)
	}
	return err
}

// mustFinish runs the scenario in a new process, and checks that all has ended well.
func (s *scenario) mustFinish(w *world, disturbance string) {
	w.Helper()
	w.sim.ClearFaults()
	w.restart()
	if err := s.run(w.Context(), w.cloud); err != nil {
		w.Fatalf("%s: the next run gave %v", disturbance, err)
	}
	s.mustBeDone(w, disturbance)
}

func (s *scenario) mustBeDone(w *world, disturbance string) {
	w.Helper()
	w.sim.ClearFaults()
	if plan := must(lbplan.New(s.spec, must(w.cloud.Observe(w.Context(), s.spec)))); !plan.Empty() {
		w.Errorf("%s: there is more to do:\n%s", disturbance, plan)
	}
	for _, outage := range w.sim.Outages() {
		if !slices.Contains(s.Dropped, outage.Host) {
			w.Errorf("%s: outage %+v", disturbance, outage)
		}
	}
}

// moments returns the numbers of the requests to disturb: with -exhaustive all but the
// repeats of a poll, and else one in so many, from an offset.
func (s *scenario) moments(oneIn, offset int) (numbers []int) {
	seen, candidates := map[string]int{}, 0
	for i, r := range s.calm {
		if seen[r.Method+r.Path]++; seen[r.Method+r.Path] > 4 && !isWrite(r) {
			continue
		}
		if candidates++; *exhaustive || (candidates+offset)%oneIn == 0 {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

var requestID = regexp.MustCompile(`requestId=[^&]*`)

// effects counts how often each write took effect. Record steps, which may be batched
// either way, are left out: the API refuses to apply one twice.
func effects(log []gcpsim.Request) map[string]int {
	counts, replayed := map[string]int{}, map[string]bool{}
	for _, r := range log {
		id := requestID.FindString(r.Path)
		if !isWrite(r) || r.Status >= http.StatusBadRequest || replayed[id] {
			continue
		}
		replayed[id] = id != ""
		if r.Fault != gcpsim.FailedOperation && !strings.Contains(r.Path, "/changes") {
			counts[r.Method+" "+requestID.ReplaceAllString(r.Path, "")]++
		}
	}
	return counts
}

func TestTransientFaultsAreRiddenOut(t *testing.T) {
	eachScenario(t, func(t *testing.T, s *scenario) {
		for i, kind := range []gcpsim.FaultKind{
			gcpsim.TooManyRequests, gcpsim.RateLimited, gcpsim.ServerError, gcpsim.NotReady,
			gcpsim.LostReply, gcpsim.FailedOperation, gcpsim.FailedPoll, gcpsim.PartialList,
		} {
			for _, nth := range s.moments(64, 8*i) {
				inWorld(t, func(w *world) {
					disturbance := fmt.Sprintf("%s at request %d", kind, nth)
					w.sim.Inject(gcpsim.Fault{Kind: kind, Nth: nth})
					if err := s.run(w.Context(), w.cloud); err != nil {
						w.Fatalf("%s: %v", disturbance, err)
					}
					if got, want := fmt.Sprint(effects(w.sim.Log())), fmt.Sprint(effects(s.calm)); got != want || len(w.refusedWrites()) > 0 {
						w.Errorf("%s: wrote %s\nwant %s\nrefused: %v", disturbance, got, want, w.refusedWrites())
					}
					s.mustBeDone(w, disturbance)
				}, s.seed)
			}
		}
	})
}

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// asksForARole reports whether a plan was refused only because its evidence may not be read.
func asksForARole(err error) bool {
	refusal, ok := errors.AsType[*gcp.HazardError](err)
	return ok && !slices.ContainsFunc(refusal.Hazards, func(h lbplan.Hazard) bool {
		return h.Kind != lbplan.Unproven || !strings.Contains(h.Message, "grant roles/")
	})
}

func TestLastingFaultsAreNamed(t *testing.T) {
	eachScenario(t, func(t *testing.T, s *scenario) {
		for i, fault := range []struct {
			kind gcpsim.FaultKind
			is   func(error) bool
		}{
			{gcpsim.QuotaExhausted, isA[*gcp.QuotaError]},
			{gcpsim.PermissionDenied, func(err error) bool { return isA[*gcp.PermissionError](err) || asksForARole(err) }},
			{gcpsim.APIDisabled, func(err error) bool { return isA[*gcp.DisabledError](err) || asksForARole(err) }},
			{gcpsim.PartialList, func(err error) bool {
				// Compute fails a list that it cannot give whole, and a wait goes on.
				return errors.Is(err, gcp.ErrIncomplete) || isA[*gcp.APIError](err) || errors.Is(err, errUnfinished)
			}},
		} {
			for _, nth := range s.moments(64, 16*i) {
				inWorld(t, func(w *world) {
					disturbance := fmt.Sprintf("%s from request %d on", fault.kind, nth)
					w.sim.Inject(gcpsim.Fault{Kind: fault.kind, Nth: nth, Count: gcpsim.Forever})
					err := s.run(w.Context(), w.cloud)
					writeWasHit := slices.ContainsFunc(w.writes(""), func(r gcpsim.Request) bool { return r.Fault != "" })
					if (err != nil || writeWasHit) && !fault.is(err) {
						w.Errorf("%s: got %v", disturbance, err)
					}
					s.mustFinish(w, disturbance)
				}, s.seed)
			}
		}
	})
}

// An interrupted run does nothing on its way out, so this also stands for a killed process.
func TestNextRunFinishesAnInterruptedOne(t *testing.T) {
	eachScenario(t, func(t *testing.T, s *scenario) {
		for _, nth := range s.moments(16, 0) {
			inWorld(t, func(w *world) {
				ctx, cancel := context.WithCancel(w.Context())
				defer cancel()
				var requests atomic.Int64
				var cancelled time.Time
				w.onceBefore(func(gcpsim.Request) bool { return requests.Add(1) == int64(nth) }, func() { cancelled = time.Now(); cancel() })
				disturbance := fmt.Sprintf("interrupt at request %d", nth)
				if err := s.run(ctx, w.cloud); err != nil && (!errors.Is(err, context.Canceled) || time.Since(cancelled) > 0) {
					w.Errorf("%s: got %v after %s", disturbance, err, time.Since(cancelled))
				}
				s.mustFinish(w, disturbance)
			}, s.seed)
		}
	})
}

func TestTwoRunsOfOneSpec(t *testing.T) {
	eachScenario(t, func(t *testing.T, s *scenario) {
		delays := []time.Duration{0}
		for _, nth := range s.moments(24, 0) {
			delays = append(delays, time.Duration(s.calm[nth-1].At*float64(time.Second)))
		}
		for _, delay := range slices.Compact(delays) {
			inWorld(t, func(w *world) {
				disturbance := fmt.Sprintf("a second run after %s", delay)
				var runs sync.WaitGroup
				for _, delay := range []time.Duration{0, delay} {
					runs.Go(func() {
						time.Sleep(delay)
						if err := s.run(w.Context(), must(gcp.NewSimClient(w.Context(), w.sim))); err != nil && !errors.Is(err, gcp.ErrStale) {
							w.Errorf("%s: got %v", disturbance, err)
						}
					})
				}
				runs.Wait()
				s.mustFinish(w, disturbance)
			}, s.seed)
		}
	})
}
