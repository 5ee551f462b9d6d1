package acceptance

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// benchmarkPlans times the pure planner, Verify included, for a first apply, no change, a small change, and no change a day later.
func benchmarkPlans(b *testing.B, w *world, text, changed string) {
	spec := w.spec(text)
	measure := func(name string, spec *lbplan.Spec, live *lbplan.State) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(lbplan.New(spec, live))
			}
		})
	}
	measure("first", spec, w.observe(spec))
	must(w.cloud.Apply(context.Background(), w.plan(spec), gcp.Timeout(time.Minute)))
	// The simulator's heap would slow the collector, so only the state stays.
	live, next := must(lbplan.ReadSnapshot(bytes.NewReader(w.sim.Snapshot()))), w.spec(changed)
	*w = world{}
	measure("unchanged", spec, live)
	measure("changed", next, live)
	// An instant simulator keeps no record of changes. With one, the age of each young certificate is read from its leaf.
	live.History.ReadAt = live.ObservedAt.Add(24 * time.Hour)
	measure("recorded", spec, live)
}

func BenchmarkPlanDomains(b *testing.B) {
	for _, n := range []int{10, 100, 1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			text := func(n int) string { return "domains: [" + numbered(n, "t%d.example.com") + "]\n" + cloudRun + zone }
			benchmarkPlans(b, newWorld(b, projectSeed, gcpsim.Instant()), text(n), text(n+1))
		})
	}
}

// BenchmarkPlanStuckDomains plans a second run, with one name in a hundred stuck.
func BenchmarkPlanStuckDomains(b *testing.B) {
	for name, mode := range map[string]string{"map": "", "list": crossRegion, "compute": compute} {
		for _, n := range []int{100, 1000, 5000} {
			if name == "compute" && n > 1400 {
				continue // more than its slots hold
			}
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				w := newWorld(b, projectSeed, gcpsim.Instant())
				w.sim.SetStuckDomains(strings.Split(numbered(n/100, "t%d.example.com"), ", ")...)
				spec := w.spec("domains: [" + numbered(n, "t%d.example.com") + "]\n" + mode + cloudRun + zone)
				must(w.cloud.Apply(context.Background(), w.plan(spec), gcp.NoWait()))
				live := w.observe(spec)
				b.ReportAllocs()
				for b.Loop() {
					must(lbplan.New(spec, live))
				}
			})
		}
	}
}

func BenchmarkPlanZoneOf10000Records(b *testing.B) {
	text := func(n int) string {
		return "zones: [{name: org, dnsName: example.org, records: [" + numbered(n, "{name: r%d, type: A, rrdatas: [192.0.2.1]}") + "]}]\n"
	}
	benchmarkPlans(b, newWorld(b, projectSeed, gcpsim.Instant()), text(9999), text(10000))
}

func BenchmarkPlanURLMapOf1000Hosts(b *testing.B) {
	text := func(path string) string {
		rules := numbered(4, "{paths: [/p%d/*], service: web}")
		return www + zone + "backendServices: [{name: web, backends: [{group: g1}], healthChecks: [c]}]\nhealthChecks: [{name: c, type: HTTP}]\n" +
			"urlMap: {defaultService: web, hostRules: [" + numbered(999, "{hosts: [h%[1]d.example.com], pathMatcher: m%[1]d}") + "], pathMatchers: [" +
			"{name: m998, defaultUrlRedirect: {pathRedirect: " + path + "}}, " + numbered(998, "{name: m%d, defaultService: web, pathRules: ["+rules+"]}") + "]}\n"
	}
	benchmarkPlans(b, newWorld(b, projectSeed, gcpsim.Instant()), text("/a"), text("/b"))
}

func BenchmarkPlanBeside500Others(b *testing.B) {
	w := newWorld(b, projectSeed, gcpsim.Instant())
	for i := range 500 {
		other := &lbplan.Spec{Project: "acme", Name: fmt.Sprint("other", i), Domains: []string{fmt.Sprintf("o%d.example.net", i)}}
		other.AddCloudRun(other.Name, "web", region)
		other.RouteAllTo(other.Name)
		plan := must(lbplan.New(other, &lbplan.State{ObservedAt: w.sim.Now()}))
		must(w.cloud.Apply(context.Background(), plan, gcp.Timeout(time.Minute)))
	}
	benchmarkPlans(b, w, www+cloudRun+zone, "domains: [www.example.com, a.example.com]\n"+cloudRun+zone)
}

// The change moves a name away, so every zone is searched for records that lead to it.
func BenchmarkPlanBeside200Zones(b *testing.B) {
	w := newWorld(b, projectSeed, gcpsim.Instant())
	records := numbered(50, "{name: r%d, type: A, rrdatas: [192.0.2.1]}")
	others := w.spec("zones: [" + numbered(200, "{name: z%[1]d, dnsName: z%[1]d.example.org, records: ["+records+"]}") + "]\n")
	others.Name = "others"
	must(w.cloud.Apply(context.Background(), w.plan(others)))
	benchmarkPlans(b, w, "domains: [www.example.com, a.example.com]\n"+cloudRun+zone, www+cloudRun+zone)
}
