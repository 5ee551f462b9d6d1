package acceptance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

// An expectation is a scenario's expect.json.
type expectation struct {
	scenarioJob
	Earlier                       []scenarioJob
	Refused, Says, Never, Dropped []string
	Waiting, Unfinished           bool
	AsWritten                     bool     // its specs do not get omitted: keep
	Within                        *float64 // seconds from the first request to the last write
	MaxWrites                     *int
	Order                         [][]any // patterns, with the least seconds between them
	Count                         map[string]int
	Holds                         map[string][]any
}

const scenarios = "../../lbplan/testdata/scenarios"

func readExpectation(folder string) (want expectation) {
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "expect.json"))), &want))
	return want
}

// TestScenarios applies each folder's spec.yaml to its current.json.
func TestScenarios(t *testing.T) {
	folders := must(filepath.Glob(scenarios + "/*"))
	if len(folders) == 0 {
		t.Fatal("no scenarios")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { playScenario(t, folder) })
		})
	}
}

func playScenario(t *testing.T, folder string) {
	want := readExpectation(folder)
	w := newWorld(t, must(os.ReadFile(filepath.Join(folder, "current.json"))))
	for _, job := range want.Earlier {
		if output, _, err := job.play(w, folder); err != nil {
			t.Fatalf("an earlier apply gave %v\n%s", err, output)
		}
	}
	earlierRequests, earlierWrites := len(w.sim.Log()), len(w.writes())

	output, isWaiting, err := want.play(w, folder)
	switch {
	case want.Refused != nil && err != nil:
		w.wantText(err.Error(), want.Refused...)
		want.MaxWrites = new(0)
	case want.Refused != nil || err != nil || isWaiting != want.Waiting:
		t.Fatalf("got %v, waiting: %t\n%s", err, isWaiting, output)
	default:
		w.wantText(output, want.Says...)
	}
	if writes := w.writes()[earlierWrites:]; want.MaxWrites != nil && len(writes) > *want.MaxWrites {
		t.Errorf("want at most %d writes, got:\n%s", *want.MaxWrites, strings.Join(writes, "\n"))
	}
	checkLog(t, want, w.sim.Log()[earlierRequests:])
	checkState(t, want, w.state())
	checkOutages(t, want, w)
	if want.Refused == nil && !want.Waiting && !want.Unfinished {
		w.wantEmpty(want.spec(folder))
	}
}

func checkOutages(t *testing.T, want expectation, w *world) {
	for _, outage := range w.sim.Outages() {
		if !slices.Contains(want.Dropped, outage.Host) {
			t.Errorf("outage: %+v", outage)
		}
	}
}

func checkLog(t *testing.T, want expectation, log []gcpsim.Request) {
	for _, r := range log {
		if want.Within != nil && isWrite(r) && r.At-log[0].At > *want.Within {
			t.Errorf("%s came after %.0f s", line(r), r.At-log[0].At)
		}
	}
	for _, pattern := range want.Never {
		matches := matcher(pattern)
		for _, r := range log {
			if matches(line(r)) {
				t.Errorf("sent %s", line(r))
			}
		}
	}
	for _, chain := range want.Order {
		rest := slices.DeleteFunc(slices.Clone(log), func(r gcpsim.Request) bool { return !isWrite(r) })
		var at, hold float64
		for _, item := range chain {
			if seconds, ok := item.(float64); ok {
				hold = seconds
				continue
			}
			i := slices.IndexFunc(rest, func(r gcpsim.Request) bool { return matchesAhead(item.(string), line(r)) })
			if i < 0 || rest[i].At-at < hold {
				t.Fatalf("no write matches %q in its place, %v s after the one before", item, hold)
			}
			at, hold, rest = rest[i].At, 0, rest[i+1:]
		}
	}
}

// matchesAhead takes a pattern that may end in lookaheads, which package regexp lacks.
func matchesAhead(pattern, text string) bool {
	parts := strings.Split(pattern, "(?=")
	head := regexp.MustCompile(parts[0]).FindStringIndex(text)
	return head != nil && !slices.ContainsFunc(parts[1:], func(ahead string) bool { return !regexp.MustCompile("^(" + ahead).MatchString(text[head[1]:]) })
}

func checkState(t *testing.T, want expectation, state map[string][]object) {
	for collection, n := range want.Count {
		if got := len(state[strings.TrimPrefix(collection, "projects/acme/")]); got != n {
			t.Errorf("%s holds %d, want %d", collection, got, n)
		}
	}
	for collection, likes := range want.Holds {
		items := state[strings.TrimPrefix(collection, "projects/acme/")]
		for _, like := range likes {
			if !slices.ContainsFunc(items, func(item object) bool { return isLike(like, item) }) {
				t.Errorf("nothing in %s is like %v: %v", collection, like, items)
			}
		}
	}
}

// isLike matches objects as subsets, lists element by element, "~..." as a pattern, and null as absent.
func isLike(want, got any) bool {
	switch want := want.(type) {
	case nil:
		return slices.Contains([]string{"null", `""`, "[]", "{}"}, string(must(json.Marshal(got))))
	case object:
		got, ok := got.(object)
		for key, value := range want {
			ok = ok && isLike(value, got[key])
		}
		return ok
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(want, got, isLike)
	case string:
		if pattern, isPattern := strings.CutPrefix(want, "~"); isPattern {
			text, ok := got.(string)
			return ok && regexp.MustCompile(pattern).MatchString(text)
		}
	}
	return want == got
}
