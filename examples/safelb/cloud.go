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
	if a.simURL == "" {
		client, err := gcp.NewClient(ctx)
		return cloud{client, time.Now}, err
	}
	sim, err := gcpsim.Dial(ctx, a.simURL)
	if err != nil {
		return cloud{}, err
	}
	client, err := gcp.NewSimClient(ctx, sim)
	return cloud{client, sim.Now}, err
}

// observe reads the snapshot if there is one, and else the cloud.
func (a *app) observe(ctx context.Context, spec *lbplan.Spec, snapshot string) (*lbplan.State, error) {
	switch {
	case snapshot != "" && a.simURL != "":
		return nil, errors.New("--current and --sim exclude each other")
	case snapshot != "":
		return readFile(snapshot, lbplan.ReadSnapshot)
	}
	c, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Observe(ctx, spec)
}

// examine gives a spec file and its live state to a pure function such as lbplan.New.
func examine[T any](ctx context.Context, a *app, path, snapshot string, f func(*lbplan.Spec, *lbplan.State) (T, error)) (result T, err error) {
	file, err := specfile.Read(path)
	if err != nil {
		return result, err
	}
	live, err := a.observe(ctx, file.Spec, snapshot)
	if err == nil {
		result, err = f(file.Spec, live)
	}
	return result, file.Locate(err)
}
