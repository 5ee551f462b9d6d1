package acceptance

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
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
