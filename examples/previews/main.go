// Previews gives a pull request its own host on a load balancer that another team owns, and takes
// it away again. Any number of these jobs can run at once, and none needs to know of the others.
//
//	previews -project acme -map platform -domain preview.example.com -region europe-west1 -pr 7 up
//	previews -project acme -map platform -domain preview.example.com -region europe-west1 -pr 7 down
//
// The Cloud Run service pr-7 must be deployed first. The load balancer's owner serves *.preview.example.com.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

type previews struct {
	cloud                           *gcp.Client
	out                             io.Writer
	project, urlMap, domain, region string
}

func main() {
	p := previews{out: os.Stdout}
	flag.StringVar(&p.project, "project", "", "the project's ID")
	flag.StringVar(&p.urlMap, "map", "", "the shared URL map")
	flag.StringVar(&p.domain, "domain", "", "the domain under which previews are served")
	flag.StringVar(&p.region, "region", "", "the region of the Cloud Run services")
	pr := flag.Uint("pr", 0, "the pull request's number")
	flag.Parse()
	if err := p.run(flag.Arg(0), *pr); err != nil {
		log.Fatal(err)
	}
}

func (p *previews) run(command string, pr uint) (err error) {
	do := map[string]func(context.Context, uint) error{"up": p.up, "down": p.down}[command]
	if do == nil || pr == 0 {
		return errors.New("give -pr NUMBER, and then up or down")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if p.cloud, err = gcp.NewClient(ctx); err != nil {
		return err
	}
	return do(ctx, pr)
}

// spec owns one host of the shared URL map, and the backend behind it.
func (p *previews) spec(pr uint) *lbplan.Spec {
	name := fmt.Sprint("pr-", pr)
	spec := &lbplan.Spec{
		Project: p.project, Name: name, Omitted: lbplan.Reset,
		URLMap: &computepb.UrlMap{Name: &p.urlMap},
		Hosts:  []lbplan.Host{{Names: []string{name + "." + p.domain}, Matcher: &computepb.PathMatcher{DefaultService: &name}}},
	}
	spec.AddCloudRun(name, name, p.region)
	return spec
}

// up returns once the host has its route. It takes up where a cancelled job stopped.
func (p *previews) up(ctx context.Context, pr uint) error {
	plan, err := p.cloud.Plan(ctx, p.spec(pr))
	if err != nil {
		return err
	}
	return p.apply(ctx, plan)
}

// down removes the preview, or whatever a cancelled job left of it.
func (p *previews) down(ctx context.Context, pr uint) error {
	spec := p.spec(pr)
	live, err := p.cloud.ObserveToDestroy(ctx, spec)
	if err != nil {
		return err
	}
	plan, err := lbplan.Destroy(spec, live)
	if err != nil {
		return err
	}
	return p.apply(ctx, plan)
}

// apply needs no retry, since other owners' edits of the map do not make a plan stale.
func (p *previews) apply(ctx context.Context, plan *lbplan.Plan) error {
	fmt.Fprint(p.out, plan)
	_, err := p.cloud.Apply(ctx, plan)
	return err
}
