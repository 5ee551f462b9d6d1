// Canary moves a load balancer's traffic from one backend service to another in stages,
// and moves it back if a check fails. It changes the URL map and nothing else.
// With -host, only the requests for that host move.
//
//	canary -project acme -name shop -map shop -from web -to next -check https://shop.example.com/
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

type rollout struct {
	cloud                           *gcp.Client
	visitor                         *http.Client
	project, name, urlMap, from, to string
	host, check                     string
	soak                            time.Duration
}

func main() {
	r := rollout{visitor: &http.Client{Timeout: time.Minute}}
	flag.StringVar(&r.project, "project", "", "the project's ID")
	flag.StringVar(&r.name, "name", "", "the name of the spec that owns the load balancer")
	flag.StringVar(&r.urlMap, "map", "", "its global URL map")
	flag.StringVar(&r.from, "from", "", "the backend service that serves now")
	flag.StringVar(&r.to, "to", "", "the backend service to move to")
	flag.StringVar(&r.host, "host", "", "move only this host of the map")
	flag.StringVar(&r.check, "check", "", "a URL that must go on answering")
	flag.DurationVar(&r.soak, "soak", 15*time.Minute, "how long each stage lasts")
	flag.Parse()
	ctx := context.Background()
	var err error
	if r.cloud, err = gcp.NewClient(ctx); err == nil {
		err = r.run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (r *rollout) run(ctx context.Context) error {
	if err := r.probe(); err != nil {
		return fmt.Errorf("nothing was changed, as -check does not pass to begin with: %w", err)
	}
	for _, percent := range []uint32{5, 25, 100} {
		if err := r.shift(ctx, percent); err != nil {
			return err
		}
		time.Sleep(r.soak)
		if err := r.probe(); err != nil {
			return errors.Join(fmt.Errorf("going back from %d%%: %w", percent, err), r.shift(ctx, 0))
		}
	}
	return nil
}

// shift edits the live URL map. The first time, the plan warms the new backend and waits until it is healthy.
func (r *rollout) shift(ctx context.Context, percent uint32) error {
	spec := &lbplan.Spec{Project: r.project, Name: r.name, Omitted: lbplan.Keep, URLMap: &computepb.UrlMap{Name: &r.urlMap}}
	live, err := r.cloud.Observe(ctx, spec)
	if err != nil {
		return err
	}
	if err := live.Decode(refs.Ref{Project: r.project, Kind: refs.URLMaps, Name: r.urlMap}, spec.URLMap); err != nil {
		return err
	}
	edit := routes.Edit(spec.URLMap)
	if r.host == "" {
		edit.Canary(r.from, r.to, percent)
	} else {
		edit.CanaryHost(r.host, r.from, r.to, percent)
	}
	if spec.URLMap, err = edit.Build(); err != nil {
		return err
	}
	plan, err := lbplan.New(spec, live)
	if err != nil {
		return err
	}
	fmt.Print(plan)
	_, err = r.cloud.Apply(ctx, plan)
	return err
}

// probe asks often enough to reach a backend that has a small share.
func (r *rollout) probe() error {
	for range 100 {
		response, err := r.visitor.Get(r.check)
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode >= http.StatusInternalServerError {
			return errors.New(response.Status)
		}
	}
	return nil
}
