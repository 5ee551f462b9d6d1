package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

type simFlags struct {
	listen, seed string
	speed        float64
	latency      time.Duration
	instant      bool
}

func (a *app) simCommand() *cobra.Command {
	var f simFlags
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Serve a simulated Google Cloud",
		Long: `Sim serves the Compute, Certificate Manager and Cloud DNS APIs from memory until it is
interrupted. Its first line of output is its URL, which other commands take as --sim.`,
		Example: `  safelb sim --listen 127.0.0.1:8080 --seed snapshot.json --speed 600 &
  safelb apply -f shop.yaml --sim http://127.0.0.1:8080
  curl http://127.0.0.1:8080/_sim/outages`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveSim(cmd.Context(), f) },
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:0", "the `ADDRESS` to serve on; port 0 picks a free one")
	cmd.Flags().StringVar(&f.seed, "seed", "", "start from this `SNAPSHOT`")
	cmd.Flags().Float64Var(&f.speed, "speed", 1, "run simulated time at `N` times real time")
	cmd.Flags().DurationVar(&f.latency, "latency", 0, "delay each request by this much real time")
	cmd.Flags().BoolVar(&f.instant, "instant", false, "no delays and no quotas")
	return cmd
}

func (f simFlags) server() (*gcpsim.Server, error) {
	options := []gcpsim.Option{gcpsim.WithSpeed(f.speed), gcpsim.WithLatency(f.latency)}
	if f.instant {
		options = append(options, gcpsim.Instant())
	}
	if f.seed != "" {
		snapshot, err := readFile(f.seed, readSeed)
		if err != nil {
			return nil, err
		}
		options = append(options, gcpsim.WithSnapshot(snapshot))
	}
	return gcpsim.New(options...)
}

func readSeed(r io.Reader) ([]byte, error) { return body.ReadFile(r, body.MaxFileSize) }

func (a *app) serveSim(ctx context.Context, f simFlags) error {
	sim, err := f.server()
	if err != nil {
		return err
	}
	defer sim.Close()
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return err
	}
	a.out.linef("http://%s", listener.Addr())
	server := &http.Server{Handler: sim, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
