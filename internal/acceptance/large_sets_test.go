package acceptance

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestRecordSetPastItsQuotaIsRefused(t *testing.T) {
	for _, test := range []struct {
		recordType, data, metric string
		limit                    int
	}{
		{"A", "192.0.2.%d", "resourceRecordsPerRrset", 100},
		{"NS", "ns%d.example.net.", "nameserversPerDelegation", 8},
	} {
		t.Run(test.recordType, func(t *testing.T) {
			inProject(t, func(w *world) {
				withRecords := func(n int) string {
					data := make([]string, n)
					for i := range data {
						data[i] = fmt.Sprintf(test.data, i)
					}
					return fmt.Sprintf("zones: [{name: big, dnsName: example.org, records: [{name: a, type: %s, rrdatas: [%s]}]}]\n", test.recordType, strings.Join(data, ", "))
				}
				w.apply(withRecords(test.limit))

				spec := w.spec(withRecords(test.limit + 1))
				live := w.observe(spec)
				_, err := lbplan.New(spec, live)
				w.wantText(fmt.Sprint(err), fmt.Sprintf("%s is %d. Use fewer", test.metric, test.limit))

				live.Quotas = nil
				_, err = lbplan.New(spec, live)
				w.wantText(fmt.Sprint(err), "quota was not read")

				live.Quotas = []lbplan.Quota{{Metric: test.metric, Limit: 10_000}}
				if _, err := w.cloud.Apply(context.Background(), must(lbplan.New(spec, live))); !strings.Contains(strings.ToLower(fmt.Sprint(err)), "quota") {
					w.Fatalf("the simulator took a set past its quota: %v", err)
				}
			})
		})
	}
}

// Any one of them makes the node exist, which Verify must not ask about for each of the others.
func TestThousandsOfRecordsComeUnderOneNewNode(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		plan := w.plan(w.spec(www + zoneListing(numbered(4000, "{name: h%d.dev, type: A, rrdatas: [192.0.2.1]}"))))
		if len(plan.Steps) != 4000 {
			t.Errorf("got %d steps, want one for each record", len(plan.Steps))
		}
	})
}

// The wildcard keeps their node in being, whichever of them have gone.
func TestThousandsOfDomainsAreHandedToWildcards(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [www.example.com, " + numbered(3000, "t%d.shops.example.com") + "]\n" + cloudRun + zone)
		plan := w.plan(w.spec("domains: [www.example.com, '*.example.com', '*.shops.example.com']\n" + cloudRun + zone))
		w.wantSteps(plan, "point DNS example/*.shops.")
	}, gcpsim.Instant())
}
