package acceptance

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/specfile"
)

var everyScenario = flag.Bool("every-scenario", false, "time every scenario, and run its saved plan in short runs, not a sample")

// finishingScenarios returns the folders of a sample, or of all the scenarios in which one apply does everything.
func finishingScenarios(sample ...string) []string {
	return slices.DeleteFunc(must(filepath.Glob(scenarios+"/*")), func(folder string) bool {
		want := readExpectation(folder)
		return want.Refused != nil || want.Waiting || want.Earlier != nil || !*everyScenario && !slices.Contains(sample, filepath.Base(folder))
	})
}

// A scenarioJob is an apply of one of a scenario's specs, which may be repeated while it waits.
type scenarioJob struct {
	Spec         string
	Allow, Flags []string
	Runs         int
	Pause        float64 // seconds after each run
}

func (j scenarioJob) spec(folder string) *lbplan.Spec {
	spec := must(specfile.Read(filepath.Join(folder, cmp.Or(j.Spec, "spec.yaml")))).Spec
	if !readExpectation(folder).AsWritten { // most state only the fields that matter
		spec.Omitted = lbplan.Keep
	}
	return spec
}

// options turns the command line's flags into Apply's.
func (j scenarioJob) options() []gcp.ApplyOption {
	options := []gcp.ApplyOption{gcp.Timeout(5 * time.Hour), gcp.AllowFunc(func(h lbplan.Hazard) bool {
		return slices.Contains(j.Allow, string(h.Kind)) || slices.Contains(j.Allow, string(h.Kind)+"="+h.Subject)
	})}
	for flags := j.Flags; len(flags) > 0; flags = flags[1:] {
		switch flags[0] {
		case "--emergency":
			options = append(options, gcp.Emergency())
		case "--no-wait":
			options = append(options, gcp.NoWait())
		case "--until":
			options, flags = append(options, gcp.Until(gcp.Stage(flags[1]))), flags[1:]
		case "--timeout":
			options, flags = append(options, gcp.Timeout(must(time.ParseDuration(flags[1])))), flags[1:]
		default:
			panic("unknown flag " + flags[0])
		}
	}
	return options
}

// play returns what the job's runs told their user, and whether the last one was left waiting.
func (j scenarioJob) play(w *world, folder string) (output string, isWaiting bool, err error) {
	spec := j.spec(folder)
	for range max(j.Runs, 1) {
		plan, err := lbplan.New(spec, w.observe(spec))
		if err != nil {
			return output, false, err
		}
		result, err := w.cloud.Apply(context.Background(), plan, j.options()...)
		output += plan.String()
		for _, waiting := range result.Waiting {
			output += fmt.Sprintf("%s: %s\n", waiting.Step, waiting.Why)
		}
		for _, id := range result.Skipped {
			output += fmt.Sprintf("skipped %s\n", id)
		}
		time.Sleep(time.Duration(j.Pause * float64(time.Second)))
		if err != nil || result.Complete() || result.Reached != "" {
			return output, false, err
		}
	}
	return output, true, nil
}
