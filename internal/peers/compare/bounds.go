//go:build peers && linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/peers"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const (
	quotaPerMinute = 300
	operationTime  = 3 * time.Second
	stillWaiting   = 3 // safelb's exit status
)

// firstPlan describes a new site in the lab, and returns what safelb will do for it.
// It uses a simulator of its own, so the lab's quota and log stay untouched.
func firstPlan(ctx context.Context, lab *peers.Lab, domains int) (*lbplan.Plan, error) {
	empty, err := peers.NewLab(gcpsim.Instant())
	if err != nil {
		return nil, err
	}
	defer empty.Close()
	site := peers.Site{Domains: domains}
	if err := errors.Join(lab.WriteSite(site), empty.WriteSite(site)); err != nil {
		return nil, err
	}
	run, err := empty.Safelb(ctx, "plan", "--format", "json", "-f", peers.SpecFile)
	if err != nil {
		return nil, err
	}
	return lbplan.ReadPlan(strings.NewReader(run.Output))
}

// quotaRun is a first apply under Certificate Manager's quota, in simulated time.
type quotaRun struct {
	writes    int           // to Certificate Manager
	took      time.Duration // from the first request to the last of those writes
	throttled int           // answers with status 429
}

// leastTime is how long the writes take if no minute holds more of them than the quota.
func leastTime(writes int) time.Duration {
	return time.Duration((writes-1)/quotaPerMinute) * time.Minute
}

// applyUnderQuota has all the simulator's delays, and stops safelb some time after the
// writes are due, when it only waits for certificates.
func applyUnderQuota(ctx context.Context, domains int, speed float64) (quotaRun, error) {
	lab, err := peers.NewLab(gcpsim.WithSpeed(speed), gcpsim.WithLatency(time.Duration(float64(latency)/speed)))
	if err != nil {
		return quotaRun{}, err
	}
	defer lab.Close()
	plan, err := firstPlan(ctx, lab, domains)
	if err != nil {
		return quotaRun{}, err
	}
	writes := len(slices.DeleteFunc(plan.Steps, func(s lbplan.Step) bool {
		return s.Write == nil || s.Write.Resource.Kind.Service() != refs.CertificateManager
	}))
	timeout := leastTime(writes)*3/2 + 2*time.Minute
	_, err = lab.Safelb(ctx, slices.Concat(safelb.apply, []string{"--timeout", timeout.String()})...)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != stillWaiting) {
		return quotaRun{}, err
	}
	run := tally(lab.Sim.Log())
	if run.writes != writes {
		return run, fmt.Errorf("%d of %d writes were done after %s", run.writes, writes, timeout)
	}
	return run, nil
}

func tally(log []gcpsim.Request) (run quotaRun) {
	for _, r := range log {
		if r.Status == http.StatusTooManyRequests {
			run.throttled++
		}
		if r.Status == http.StatusOK && r.Method != http.MethodGet && strings.HasPrefix(r.Path, "/v1/") {
			run.writes++
			run.took = time.Duration((r.At - log[0].At) * float64(time.Second))
		}
	}
	return run
}

// slowRun is a first apply in real time, in which only operations take any.
type slowRun struct {
	wall, criticalPath time.Duration
}

func applyWithSlowOperations(ctx context.Context, domains int) (slowRun, error) {
	lab, err := peers.NewLab(gcpsim.Instant(), gcpsim.WithLatency(latency), gcpsim.WithOperationTime(operationTime))
	if err != nil {
		return slowRun{}, err
	}
	defer lab.Close()
	plan, err := firstPlan(ctx, lab, domains)
	if err != nil {
		return slowRun{}, err
	}
	run, err := lab.Safelb(ctx, safelb.apply...)
	if err != nil {
		return slowRun{}, err
	}
	return slowRun{run.Wall, criticalPath(plan.Steps)}, checkBuilt(lab.Sim, peers.Site{Domains: domains})
}

// criticalPath is the longest chain of operations, with no time for requests or for safelb.
func criticalPath(steps []lbplan.Step) (longest time.Duration) {
	ends := map[lbplan.StepID]time.Duration{}
	for _, step := range steps {
		var end time.Duration
		for _, id := range step.After {
			end = max(end, ends[id])
		}
		// Creating a zone is the one write of a first apply that starts no operation.
		if step.Records != nil || step.Write != nil && step.Write.Resource.Kind != refs.ManagedZones {
			end += operationTime
		}
		ends[step.ID], longest = end, max(longest, end)
	}
	return longest
}
