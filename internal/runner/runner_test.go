package runner_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/runner"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

var (
	errRefused = errors.New("refused")
	errFatal   = errors.New("stale")
	errDown    = errors.New("down")
)

// fake is a cloud in which each write takes a second. It notes each call with its time.
type fake struct {
	start     time.Time
	preflight error
	failures  map[string]error                       // by resource name
	verdict   func(age time.Duration) runner.Verdict // on every wait

	mu    sync.Mutex
	calls []string
}

func (f *fake) note(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, fmt.Sprintf("%s ", time.Since(f.start))+fmt.Sprintf(format, args...))
}

func (f *fake) Preflight(context.Context, *lbplan.Plan) error { return f.preflight }

func (f *fake) Write(ctx runner.Contexts, order runner.WriteOrder) runner.WriteOutcome {
	name := order.Write.Resource.Name
	f.note("%s", strings.TrimSpace(name+" "+order.Expect))
	if err := gax.Sleep(ctx.Running, time.Second); err != nil {
		return runner.WriteOutcome{Err: err, Unsure: true}
	}
	return runner.WriteOutcome{Err: f.failures[name], Digest: "written", Resource: body.Object{"address": "203.0.113.7"}}
}

func (f *fake) ChangeRecords(_ runner.Contexts, _ refs.Ref, changes []dnszone.Change) []runner.RecordOutcome {
	var values []string
	for _, change := range changes {
		values = append(values, change.Add[0].Data...)
	}
	f.note("records %s", values)
	return slices.Repeat([]runner.RecordOutcome{{Pending: "1"}}, len(changes))
}

func (f *fake) AwaitChange(ctx context.Context, _ refs.Ref, _ string) error {
	return gax.Sleep(ctx, time.Second)
}

func (f *fake) Poll(_ context.Context, _ lbplan.Condition, waits []*lbplan.Wait) ([]runner.Verdict, error) {
	f.note("poll %d", len(waits))
	return slices.Repeat([]runner.Verdict{f.verdict(time.Since(f.start))}, len(waits)), nil
}

func (*fake) PollInterval(lbplan.Condition, time.Duration) time.Duration { return 10 * time.Second }
func (*fake) PollGap(refs.Service) time.Duration                         { return 0 }
func (*fake) Now() time.Time                                             { return time.Now() }
func (*fake) Sleep(ctx context.Context, d time.Duration) error           { return gax.Sleep(ctx, d) }

func (*fake) Severity(err error) runner.Severity {
	return map[error]runner.Severity{errFatal: runner.Fatal, errDown: runner.Transient}[err]
}

func (f *fake) run(t *testing.T, options runner.Options, steps ...lbplan.Step) (runner.Report, error) {
	f.start, f.calls = time.Now(), nil
	options.Clock, options.MaxWrites = f, map[refs.Service]int{refs.Compute: 2}
	run := runner.New(&lbplan.Plan{Steps: steps}, f, options)
	err := run.Execute(t.Context())
	return run.Report(), err
}

func address(name string) refs.Ref {
	return refs.Ref{Project: "acme", Kind: refs.Addresses, Name: name}
}

// write returns a step that writes the resource named by the first word of its ID.
func write(id string, after ...lbplan.StepID) lbplan.Step {
	name, _, _ := strings.Cut(id, " ")
	return lbplan.Step{ID: lbplan.StepID(id), After: after, Write: &lbplan.Write{Resource: address(name), Method: lbplan.Patch}}
}

func wait(id lbplan.StepID, until lbplan.Condition) lbplan.Step {
	return lbplan.Step{ID: id, Wait: &lbplan.Wait{Until: until, Duration: 25 * time.Second, Resource: address(string(id))}}
}

func record(value string, after ...lbplan.StepID) lbplan.Step {
	return lbplan.Step{ID: lbplan.StepID(value), After: after, Records: &lbplan.RecordChange{Add: []dnszone.RecordSet{{Name: "a.", Data: []string{value}}}}}
}

// statuses gives a letter for each step: not started, started, waiting, done or failed.
func statuses(report runner.Report) (letters string) {
	for _, s := range report.Steps {
		letters += string("nswdf"[s.Status])
	}
	return letters
}

func TestGraph(t *testing.T) {
	metAfter := func(d time.Duration, before runner.Verdict) func(time.Duration) runner.Verdict {
		return func(age time.Duration) runner.Verdict {
			if age < d {
				return before
			}
			return runner.Verdict{Met: true}
		}
	}
	anyOne := lbplan.Step{ID: "any", Wait: &lbplan.Wait{Until: lbplan.Enough, Count: 1, Among: []lbplan.StepID{"slow", "a"}}}
	type steps = []lbplan.Step
	for name, test := range map[string]struct {
		cloud           *fake
		options         runner.Options
		steps           steps
		calls, statuses string
	}{
		"steps run side by side, after those that they follow": {
			steps: steps{write("a"), write("b"), write("c", "a", "b")},
			calls: "0s a, 0s b, 1s c", statuses: "ddd",
		},
		"an API takes only so many writes at a time": {
			steps: steps{write("a"), write("b"), write("c")},
			calls: "0s a, 0s b, 1s c", statuses: "ddd",
		},
		"a second write expects what the first left": {
			steps: steps{write("a"), write("a again", "a")},
			calls: "0s a, 1s a written", statuses: "dd",
		},
		"a failure holds back only its followers": {
			cloud: &fake{failures: map[string]error{"a": errRefused}},
			steps: steps{write("a"), write("b", "a"), wait("pause", lbplan.Elapsed), write("c", "pause")},
			calls: "0s a, 25s c", statuses: "fndd",
		},
		"a fatal failure starts nothing more": {
			cloud: &fake{failures: map[string]error{"a": errFatal}},
			steps: steps{write("a"), write("b"), wait("pause", lbplan.Elapsed), write("c", "pause")},
			calls: "0s a, 0s b", statuses: "fdwn",
		},
		"a timeout leaves a write's outcome open": {
			options: runner.Options{Timeout: time.Second / 2},
			steps:   steps{write("a"), write("b", "a")},
			calls:   "0s a", statuses: "wn",
		},
		"some of several steps are enough": {
			steps: steps{wait("slow", lbplan.Elapsed), write("a"), anyOne, write("b", "any")},
			calls: "0s a, 1s b", statuses: "dddd",
		},
		"one poll serves a collection, and outlasts an API that is down": {
			cloud: &fake{verdict: metAfter(15*time.Second, runner.Verdict{Err: errDown})},
			steps: steps{wait("x", lbplan.Issued), wait("y", lbplan.Issued)},
			calls: "0s poll 2, 10s poll 2, 20s poll 2", statuses: "dd",
		},
		"a condition can be checked only once": {
			cloud: &fake{verdict: metAfter(time.Hour, runner.Verdict{Why: "not yet"})}, options: runner.Options{CheckOnce: true},
			steps: steps{wait("x", lbplan.Issued), write("a", "x")},
			calls: "0s poll 1", statuses: "wn",
		},
		"silence holds once the duration has passed": {
			cloud: &fake{verdict: metAfter(time.Hour, runner.Verdict{Silent: true, Why: "no report"})},
			steps: steps{wait("x", lbplan.Healthy), write("a", "x")},
			calls: "0s poll 1, 10s poll 1, 20s poll 1, 25s a, 25s poll 1", statuses: "dd",
		},
		"a record waits for one whose value is on its way": {
			steps: steps{write("a"), record("192.0.2.1"), record("<"+address("a").String()+"#address>", "a"), write("b", "192.0.2.1")},
			calls: "0s a, 1s records [192.0.2.1 203.0.113.7], 2s b", statuses: "dddd",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cloud := test.cloud
				if cloud == nil {
					cloud = &fake{}
				}
				report, err := cloud.run(t, test.options, test.steps...)
				slices.Sort(cloud.calls) // those at one time come in any order
				if calls := strings.Join(cloud.calls, ", "); err != nil || calls != test.calls || statuses(report) != test.statuses {
					t.Errorf("got %q, %s, %v\nwant %q, %s", calls, statuses(report), err, test.calls, test.statuses)
				}
			})
		})
	}
}

func TestFailedPreflightStartsNothing(t *testing.T) {
	report, err := (&fake{preflight: errFatal}).run(t, runner.Options{}, write("a"))
	if !errors.Is(err, errFatal) || statuses(report) != "n" {
		t.Errorf("got %s, %v", statuses(report), err)
	}
}
