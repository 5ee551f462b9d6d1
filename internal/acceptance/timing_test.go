package acceptance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

// These benchmarks are in simulated time, which only a test can have. With -v they print their tables.

// A stopwatch times some runs of one spec, from the first request on.
type stopwatch struct {
	*world
	spec  *lbplan.Spec
	began time.Time

	switched time.Duration // the last write that is no clean-up, or the last issuance
	writes   int
	ends     map[lbplan.StepID]time.Time // of each timed wait, as first announced
	slip     time.Duration               // the most that a later run has put one off
}

func newStopwatch(w *world, spec *lbplan.Spec) *stopwatch {
	return &stopwatch{world: w, spec: spec, began: w.sim.Now(), ends: map[lbplan.StepID]time.Time{}}
}

func (s *stopwatch) elapsed() time.Duration { return s.sim.Now().Sub(s.began) }

func (s *stopwatch) runWith(options ...gcp.ApplyOption) *gcp.Result {
	plan := s.plan(s.spec)
	result, err := s.cloud.Apply(context.Background(), plan, append(options, allowAll, gcp.OnEvent(func(e gcp.Event) {
		i := slices.IndexFunc(plan.Steps, func(step lbplan.Step) bool { return step.ID == e.Step })
		switch {
		case i < 0:
		case e.Kind == gcp.StepDone:
			step := plan.Steps[i]
			if step.Wait == nil {
				s.writes++
			}
			if isFelt(step) {
				s.switched = e.At.Sub(s.began)
			}
		case !e.Until.IsZero() && s.ends[e.Step].IsZero():
			s.ends[e.Step] = e.Until
		case !e.Until.IsZero():
			s.slip = max(s.slip, e.Until.Sub(s.ends[e.Step]))
		}
	}))...)
	if err != nil {
		s.Fatalf("%v\n%s", err, plan)
	}
	return result
}

// isFelt goes by what a plan tells its reader, and not by the rules that Until follows.
func isFelt(step lbplan.Step) bool {
	if step.Wait != nil {
		return step.Wait.Until == lbplan.Issued
	}
	isCleanUp := step.Write != nil && (step.Write.Method == lbplan.Delete || strings.HasPrefix(string(step.ID), "note ")) ||
		step.Records != nil && len(step.Records.Add) == 0 || step.Action == "empty the certificate list"
	return !isCleanUp || slices.ContainsFunc(step.Hazards, func(h lbplan.Hazard) bool { return h.Kind == lbplan.DropsDomain })
}

// mustStopAtTheSwitch returns how long after the switch a run with Until(Switched) ends.
func (s *stopwatch) mustStopAtTheSwitch(options ...gcp.ApplyOption) time.Duration {
	result := s.runWith(append(options, gcp.Until(gcp.Switched))...)
	lag, rest := s.elapsed()-s.switched, s.plan(s.spec)
	if result.Reached != gcp.Switched || lag > time.Minute || slices.ContainsFunc(rest.Steps, isFelt) {
		s.Fatalf("the run ended %s after the switch, with %+v, and left:\n%s", lag, result, rest)
	}
	return lag
}

func TestTimeOfScenarios(t *testing.T) {
	// A later run cannot see the very moment of a change, and adds a margin of at most this.
	const jobLimit, margin = 4 * time.Minute, 5 * time.Minute
	t.Parallel()
	table := "\n| Scenario | `--until switched` ends after the switch | One run | Jobs of 4m | A wait is put off by |\n|---|---|---|---|---|\n"
	for _, folder := range finishingScenarios("time-until-switched") {
		seed, spec := must(os.ReadFile(filepath.Join(folder, "current.json"))), readExpectation(folder).spec(folder)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lag := newStopwatch(newWorld(t, seed), spec).mustStopAtTheSwitch()
				long := newStopwatch(newWorld(t, seed), spec)
				long.runWith()
				whole := long.elapsed()
				short := newStopwatch(newWorld(t, seed), spec)
				for !short.runWith(gcp.Timeout(jobLimit)).Complete() && short.elapsed() < 24*time.Hour {
				}
				short.world.writes() // none was refused
				if short.slip.Round(time.Minute) > margin || short.elapsed() > whole+time.Duration(len(long.ends)+1)*margin {
					t.Errorf("short jobs put a wait off by %s, and took %s against %s", short.slip, short.elapsed(), whole)
				}
				table += row(filepath.Base(folder), lag, whole, short.elapsed(), short.slip)
			})
		})
	}
	t.Log(table)
}

func row(name string, durations ...time.Duration) string {
	for _, d := range durations {
		name += " | " + human.Duration(d.Round(time.Second))
	}
	return "| " + name + " |\n"
}

func TestTimeOfEverydayChanges(t *testing.T) {
	const checks = "healthChecks: [{name: c, type: HTTP}]\n"
	weights := func(blue, green int) string {
		return www + zone + checks + "backendServices: [{name: blue, healthChecks: [c], backends: [{group: g1}]}, {name: green, healthChecks: [c], backends: [{group: g2}]}]\n" +
			fmt.Sprintf("urlMap: {defaultRouteAction: {weightedBackendServices: [{backendService: blue, weight: %d}, {backendService: green, weight: %d}]}}\n", blue, green)
	}
	site := onGroup("g1")
	with := func(old, replacement string) string { return strings.Replace(site, old, replacement, 1) }
	twoDomains := with(www, "domains: [www.example.com, a.example.com]\n")
	changes := []struct {
		name, from, to string
		options        []gcp.ApplyOption
	}{
		{name: "Roll back to a backend at weight 0", from: weights(0, 100), to: weights(100, 0)},
		{name: "Raise a canary's weight", from: weights(90, 10), to: weights(50, 50)},
		{name: "Change a timeout", from: site, to: with("healthChecks: [c],", "healthChecks: [c], timeoutSec: 60,")},
		{name: "Drain one of two groups", from: with("{group: g1}", "{group: g1}, {group: g2}"), to: with("{group: g1}", "{group: g1}, {group: g2, capacityScaler: 0}")},
		{name: "Change a health check's path", from: site, to: with("type: HTTP", "type: HTTP, httpHealthCheck: {requestPath: /ok}")},
		{name: "Replace a backend", from: site, to: onGroup("g2")},
		{name: "Replace a backend, with `--emergency`", from: site, to: onGroup("g2"), options: []gcp.ApplyOption{gcp.Emergency()}},
		{name: "Add a domain", from: site, to: twoDomains},
		{name: "Remove a domain", from: twoDomains, to: site},
		{name: "Move to a new address", from: site, to: site + "frontends: [{address: {name: next}}]\n"},
		{name: "Build a new site", from: zone, to: site},
	}
	if !*everyScenario {
		changes = changes[:1]
	}
	t.Parallel()
	table := "\n| Change | Writes | To the switch | To the end |\n|---|---|---|---|\n"
	for i, change := range changes {
		synctest.Test(t, func(t *testing.T) {
			start := func() *stopwatch {
				w := newWorld(t, projectSeed)
				w.apply(change.from)
				return newStopwatch(w, w.spec(change.to))
			}
			early := start()
			early.mustStopAtTheSwitch(change.options...)
			whole := start()
			whole.runWith(change.options...)
			if isRollback := i == 0; isRollback && (whole.writes != 1 || whole.elapsed() > 10*time.Second) {
				t.Errorf("a rollback took %d writes and %s", whole.writes, whole.elapsed())
			}
			table += row(fmt.Sprintf("%s | %d", change.name, whole.writes), early.switched, whole.elapsed())
		})
	}
	t.Log(table)
}
