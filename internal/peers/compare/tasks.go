//go:build peers && linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/peers"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

const latency = 50 * time.Millisecond

// tool is a program that manages the site. Its plan fails if it finds changes.
type tool struct {
	run         func(*peers.Lab, context.Context, ...string) (peers.Run, error)
	apply, plan []string
}

var (
	safelb = tool{(*peers.Lab).Safelb, []string{"apply", "--yes", "-f", peers.SpecFile}, []string{"plan", "--detailed-exitcode", "-f", peers.SpecFile}}
	tofu   = tool{(*peers.Lab).Tofu, []string{"apply", "-auto-approve"}, []string{"plan", "-detailed-exitcode"}}
)

// tasks are run in this order, on one simulator.
var tasks = [...]struct {
	title        string
	applies      bool
	extraDomains int
}{{"First apply", true, 0}, {"Plan, no changes", false, 0}, {"Add one domain", true, 1}}

// costs holds a run for each task.
type costs [len(tasks)]peers.Run

func (t tool) costs(ctx context.Context, domains int) (c costs, err error) {
	lab, err := peers.NewLab(gcpsim.Instant(), gcpsim.WithLatency(latency))
	if err != nil {
		return c, err
	}
	defer lab.Close()
	for i, task := range tasks {
		site, args := peers.Site{Domains: domains + task.extraDomains}, t.plan
		if task.applies {
			args = t.apply
		}
		if err := lab.WriteSite(site); err != nil {
			return c, err
		}
		if c[i], err = t.run(lab, ctx, args...); err != nil {
			return c, err
		}
		if err := checkBuilt(lab.Sim, site); err != nil {
			return c, err
		}
	}
	return c, nil
}

// medianCosts takes the median of each figure by itself.
func (t tool) medianCosts(ctx context.Context, domains, runs int) (c costs, err error) {
	all := make([]costs, runs)
	for i := range all {
		if all[i], err = t.costs(ctx, domains); err != nil {
			return c, err
		}
	}
	for i := range c {
		c[i].Wall = median(all, func(c costs) time.Duration { return c[i].Wall })
		c[i].Requests = median(all, func(c costs) int { return c[i].Requests })
		c[i].Memory = median(all, func(c costs) int64 { return c[i].Memory })
	}
	return c, nil
}

// median takes the higher of two middle values.
func median[T any, V cmp.Ordered](items []T, value func(T) V) V {
	sorted := slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(value(a), value(b)) })
	return value(sorted[len(sorted)/2])
}

// checkBuilt makes sure that both tools are timed on the same work.
func checkBuilt(sim *gcpsim.Server, site peers.Site) error {
	var snapshot map[string]any
	if err := json.Unmarshal(sim.Snapshot(), &snapshot); err != nil {
		return err
	}
	for collection, least := range map[string]int{
		"locations/global/dnsAuthorizations":                                site.Domains,
		"locations/global/certificates":                                     site.Domains,
		"locations/global/certificateMaps/site-certs/certificateMapEntries": site.Domains,
		"managedZones/example/rrsets":                                       2*site.Domains + 2,
		"global/forwardingRules":                                            2,
	} {
		if items, _ := snapshot["projects/"+peers.Project+"/"+collection].([]any); len(items) < least {
			return fmt.Errorf("%s holds %d items, want %d", collection, len(items), least)
		}
	}
	return nil
}
