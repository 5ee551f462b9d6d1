package main

import (
	"context"
	"errors"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
)

// cloud is Google Cloud or a simulator, with its clock.
type cloud struct {
	*gcp.Client
	now func() time.Time
}

func (a *app) connect(ctx context.Context) (cloud, error) {
	sim := a.sim
	if sim == nil && a.simURL != "" {
		remote, err := gcpsim.Dial(ctx, a.simURL)
		if err != nil {
			return cloud{}, err
		}
		sim = remote
	}
	if sim == nil {
		client, err := gcp.NewClient(ctx)
		return cloud{client, time.Now}, err
	}
	client, err := gcp.NewSimClient(ctx, sim)
	return cloud{client, sim.Now}, err
}

// plan plans a spec's change, or its destruction.
func (c cloud) plan(ctx context.Context, spec *lbplan.Spec, destroy bool) (*lbplan.Plan, error) {
	if !destroy {
		return c.Plan(ctx, spec)
	}
	live, err := c.ObserveToDestroy(ctx, spec)
	if err != nil {
		return nil, err
	}
	return lbplan.Destroy(spec, live)
}

// observe reads the snapshot if there is one, and else the cloud.
func (a *app) observe(ctx context.Context, spec *lbplan.Spec, snapshot string) (*lbplan.State, error) {
	switch {
	case snapshot != "" && a.simURL != "":
		return nil, errors.New("--current and --sim exclude each other")
	case snapshot != "":
		return a.readSnapshot(spec, snapshot)
	}
	c, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Observe(ctx, spec)
}

// inquiry names the files of a command that only reads the cloud. All but the spec may be empty.
type inquiry struct {
	spec          specFiles
	snapshot, out string
}

// readSpec also makes sure that the output would overwrite none of the inputs.
func (q inquiry) readSpec() (*specfile.File, error) {
	file, err := q.spec.read()
	if err != nil {
		return nil, err
	}
	return file, checkOutput(q.out, append(file.Sources, q.snapshot)...)
}

// examine gives a spec file and its live state to a pure function such as lbplan.Status.
func examine[T any](ctx context.Context, a *app, q inquiry, f func(*lbplan.Spec, *lbplan.State) (T, error)) (result T, err error) {
	file, err := q.readSpec()
	if err != nil {
		return result, err
	}
	live, err := a.observe(ctx, file.Spec, q.snapshot)
	if err == nil {
		result, err = f(file.Spec, live)
	}
	return result, file.Locate(err)
}

// readSnapshot takes one that has no date to show the present, so that what has expired counts as expired.
func (a *app) readSnapshot(spec *lbplan.Spec, path string) (*lbplan.State, error) {
	live, err := readFile(path, lbplan.ReadSnapshot)
	if err != nil {
		return nil, err
	}
	if live.ObservedAt.IsZero() {
		live.ObservedAt, a.guessedDate = time.Now().UTC(), true
	}
	return live.For(spec), nil
}
