//go:build peers && linux

// Compare times safelb and OpenTofu on the simulator, as whole processes and one at a
// time, and prints the figures as Markdown.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/peers"
)

type settings struct {
	sizes    []int
	runs     int
	speed    float64
	withPeer bool
}

func (s *settings) setSizes(list string) error {
	s.sizes = nil
	for text := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > 1000 {
			return errors.New("each must be from 1 to 1000, the default quota of certificates")
		}
		s.sizes = append(s.sizes, n)
	}
	return nil
}

func main() {
	s := settings{sizes: []int{10, 100, 1000}}
	flag.Func("domains", "the sizes of the site, as a `list` (default 10,100,1000)", s.setSizes)
	flag.IntVar(&s.runs, "runs", 5, "how often to repeat safelb's runs")
	flag.Float64Var(&s.speed, "speed", 10, "how fast simulated time passes under the quota; safelb's own time counts this many times over")
	flag.BoolVar(&s.withPeer, "tofu", true, "run OpenTofu too")
	flag.Parse()
	if s.runs < 1 || !(s.speed >= 1) || flag.NArg() > 0 {
		log.Fatal("-runs and -speed must be at least 1, and there are no arguments")
	}
	peers.Main(func() int {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		results, err := s.measureAll(ctx)
		fmt.Print(s.report(results))
		if err != nil {
			log.Print(err)
			return 1
		}
		return 0
	})
}

// result holds the figures for one size of site.
type result struct {
	domains      int
	safelb, tofu costs
	quota        quotaRun
	slow         slowRun
}

// measureAll returns the sizes that were finished, even after an error.
func (s settings) measureAll(ctx context.Context) (results []result, err error) {
	for _, domains := range s.sizes {
		r, err := s.measure(ctx, domains)
		if err != nil {
			return results, fmt.Errorf("%d domains: %w", domains, err)
		}
		results = append(results, r)
	}
	return results, nil
}

func (s settings) measure(ctx context.Context, domains int) (r result, err error) {
	r.domains = domains
	log.Printf("%d domains: safelb", domains)
	if r.safelb, err = safelb.medianCosts(ctx, domains, s.runs); err != nil {
		return r, err
	}
	if s.withPeer {
		log.Printf("%d domains: OpenTofu", domains)
		if r.tofu, err = tofu.costs(ctx, domains); err != nil {
			return r, err
		}
	}
	log.Printf("%d domains: safelb under the quota", domains)
	if r.quota, err = applyUnderQuota(ctx, domains, s.speed); err != nil {
		return r, err
	}
	log.Printf("%d domains: safelb with slow operations", domains)
	r.slow, err = applyWithSlowOperations(ctx, domains)
	return r, err
}
