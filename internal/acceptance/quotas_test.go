package acceptance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestPlanSaysWhichQuotaWouldRunOut(t *testing.T) {
	for _, test := range []struct {
		metric     string
		limit      int
		spec, says string
	}{
		{"SSL_CERTIFICATES", 1, "domains: [a.example.net, b.example.net]\n" + compute + cloudRun, "SSL_CERTIFICATES would run out: it allows 1 globally, 0 are in use, and the plan needs 2"},
		{"ADDRESSES", 0, www + cloudRun, "STATIC_ADDRESSES would run out"},
		{"URL_MAPS", 0, regional + cloudRun, "URL_MAPS would run out: it allows 0 in europe-west1"},
		{"NETWORK_ENDPOINT_GROUPS", 0, www + cloudRun, "NETWORK_ENDPOINT_GROUPS would run out: it allows 0 in europe-west1"},
		{"MANAGED_ZONES", 1, "zones: [{name: second, dnsName: example.org}]\n", "managedZones would run out: it allows 1 globally, 1 are in use"},
		{"RRSETS", 4, www + cloudRun + zone, "rrsetsPerManagedZone would run out: it allows 4"},
	} {
		t.Run(test.metric, func(t *testing.T) {
			inProject(t, func(w *world) {
				spec := w.spec(test.spec)
				saved := must(lbplan.ReadSnapshot(bytes.NewReader(must(json.Marshal(w.observe(spec))))))
				w.wantText(fmt.Sprint(must(lbplan.New(spec, saved)).Notes), test.says)
			}, gcpsim.WithQuota(test.metric, test.limit))
		})
	}
}

func TestQuotaOfTheSchemeCounts(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec(www + cloudRun)
		live := w.observe(spec)
		live.Quotas = []lbplan.Quota{
			{Metric: "BACKEND_SERVICES"}, {Metric: "GLOBAL_EXTERNAL_MANAGED_BACKEND_SERVICES", Limit: 1},
			{Metric: "FORWARDING_RULES", Limit: 15}, {Metric: "GLOBAL_EXTERNAL_MANAGED_FORWARDING_RULES", Limit: 15, Usage: 14},
		}
		got := regexp.MustCompile(`\w+ would run out`).FindAllString(fmt.Sprint(must(lbplan.New(spec, live)).Notes), -1)
		if !slices.Equal(got, []string{"GLOBAL_EXTERNAL_MANAGED_FORWARDING_RULES would run out"}) {
			w.Fatalf("got %q", got)
		}
	})
}

func TestUnusedResourcesGoFirstToMakeRoom(t *testing.T) {
	inProject(t, func(w *world) {
		services := func(route string, names ...string) string {
			return www + zone + "urlMap: {defaultService: " + route + "}\nnetworkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: web}}]\n" +
				"backendServices: [{backends: [{group: run}], name: " + strings.Join(names, "}, {backends: [{group: run}], name: ") + "}]\n"
		}
		w.apply(services("blue", "blue", "idle"))
		if notes := fmt.Sprint(w.plan(w.spec(services("green", "green"))).Notes); strings.Contains(notes, "run out") {
			w.Fatalf("a false alarm: %s", notes)
		}
		w.wantOrder(w.apply(services("green", "spare", "green")), `^DELETE .*/idle`, `^POST .*"name":"green"`, `^DELETE .*/blue`, `^POST .*"name":"spare"`)

		// What serves cannot go before its successor is there.
		w.wantText(fmt.Sprint(w.plan(w.spec(services("red", "red", "spare"))).Notes), "BACKEND_SERVICES would run out.* needs 3")
	}, gcpsim.WithQuota("BACKEND_SERVICES", 2))
}

func TestQuotasCostFewRequestsAndMayFail(t *testing.T) {
	inProject(t, func(w *world) {
		quotaRead := regexp.MustCompile(`fields=quotas`)
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, Path: quotaRead, Count: gcpsim.Forever})
		w.apply(www + zone + cloudRun)
		before, began := len(w.sim.Log()), time.Now()
		w.wantEmpty(w.spec(www + zone + cloudRun))
		reads := slices.DeleteFunc(w.sim.Log()[before:], func(r gcpsim.Request) bool { return !quotaRead.MatchString(r.Path) })
		if len(reads) != 1 || time.Since(began) > 0 {
			w.Fatalf("got %v in %s", reads, time.Since(began))
		}
	})
}
