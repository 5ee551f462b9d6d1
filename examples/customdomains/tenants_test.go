package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// withTenants returns a simulator in which so many customers have long been served, and their domains.
func withTenants(n, quota int, opts ...gcpsim.Option) (sim *gcpsim.Server, domains []string) {
	type object = map[string]any
	const place, mark = "projects/acme/locations/global/", "[safelb:customers]"
	var snapshot object
	must(0, json.Unmarshal(must(os.ReadFile("testdata/edge.json")), &snapshot))
	add := func(collection string, i int, item object) string {
		name := fmt.Sprintf("%s%s/customer-%d", place, collection, i)
		item["name"], item["description"] = name, mark
		items, _ := snapshot[place+collection].([]any)
		snapshot[place+collection] = append(items, item)
		return name
	}
	for i := range n {
		domain := customer(i)
		authorization := add("dnsAuthorizations", i, object{"domain": domain})
		certificate := add("certificates", i, object{
			"managed":    object{"domains": []string{domain}, "dnsAuthorizations": []string{authorization}, "state": "ACTIVE"},
			"expireTime": "2027-03-15T00:00:00Z",
		})
		add("certificateMaps/edge/certificateMapEntries", i, object{"hostname": domain, "certificates": []string{certificate}, "state": "ACTIVE"})
		domains = append(domains, domain)
	}
	for _, metric := range []string{lbplan.CertificatesQuota, lbplan.AuthorizationsQuota, lbplan.EntriesQuota} {
		opts = append(opts, gcpsim.WithQuota(metric, quota))
	}
	return must(gcpsim.New(append(opts, gcpsim.WithSnapshot(must(json.Marshal(snapshot))))...)), domains
}

func refusals(sim *gcpsim.Server) (n int) {
	for _, r := range sim.Log() {
		if r.Method != http.MethodGet && r.Status >= http.StatusBadRequest {
			n++
		}
	}
	return n
}

func TestCustomersAreToldInTheirOwnWords(t *testing.T) {
	file := filepath.Join(t.TempDir(), "domains.txt")
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		sim, _ := withTenants(0, 2)
		c := newController(t, sim)
		c.quota = 2
		must(0, os.WriteFile(file, []byte("https://x.example app.example.com first.example second.example"), 0o600))
		must(0, pass(t.Context(), c, file, &schedule{}, slog.New(slog.NewTextHandler(&out, nil))))
		for _, want := range []string{
			`domain=https://x.example code=invalid-domain customer="This is not`,
			`domain=app.example.com code=domain-taken customer="This domain is not`,
			`subject=first.example code=publish-records customer="Add the`,
			`domain=second.example code=no-quota customer="Your domain is in the queue`,
		} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("no %s in:\n%s", want, &out)
			}
		}
	})
}

func TestNamesWaitForQuotaInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, old := withTenants(3, 6) // the company has a certificate too
		c := newController(t, sim)
		c.quota = 6
		wantWaiting := func(domains []string, want ...string) {
			t.Helper()
			var left []lbplan.Problem
			for range 4 {
				left = must(c.reconcile(t.Context(), domains)).left
				time.Sleep(time.Hour)
			}
			if !slices.EqualFunc(left, want, func(p lbplan.Problem, name string) bool { return p.Code == lbplan.NoQuota && p.Domain == name }) {
				t.Errorf("got %v, want %q to wait", left, want)
			}
		}
		added := []string{"z.example", "y.example", "x.example", "w.example"}
		wantWaiting(slices.Concat(added, old), "x.example", "w.example")
		slices.Reverse(added) // which takes nobody's place
		wantWaiting(slices.Concat(added, old), "w.example", "x.example")
		wantWaiting(slices.Concat(added, old[1:]), "x.example")
		if n := refusals(sim); n > 0 {
			t.Errorf("%d requests were refused", n)
		}
	})
}

func TestAQuotaThatWasNotStatedStopsThePassSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total, rate = 200, 20
		sim, _ := withTenants(0, 0, gcpsim.WithQuota(gcpsim.CertificateManagerRequests, rate))
		var domains []string
		for i := range total {
			domains = append(domains, customer(i))
		}
		result, err := newController(t, sim).reconcile(t.Context(), domains)
		if n := refusals(sim); err == nil || n == 0 || n > rate || len(result.Failed) != total {
			t.Fatalf("%d requests were refused, and %d steps failed: %v", n, len(result.Failed), err)
		}
		for _, failure := range result.Failed {
			if _, isQuota := errors.AsType[*gcp.QuotaError](failure.Err); !isQuota {
				t.Fatalf("got %v", &failure)
			}
		}
	})
}

func TestAQuotaThatWasNotStatedIsLearned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, domains := withTenants(2, 1000)
		c := newController(t, sim)
		for i := range 20 {
			domains = append(domains, customer(2+i))
		}
		wantPass := func(after time.Duration, refused, waiting int) {
			t.Helper()
			time.Sleep(after)
			before := refusals(sim)
			result, _ := c.reconcile(t.Context(), domains)
			if got := refusals(sim) - before; got != refused || len(result.left) != waiting {
				t.Fatalf("%d requests were refused, want %d; %d names wait, want %d", got, refused, len(result.left), waiting)
			}
			if waiting > 0 && (result.left[0].Code != lbplan.NoQuota || result.left[0].Domain != domains[len(domains)-waiting]) {
				t.Fatalf("the first to wait is %+v", result.left[0])
			}
		}
		sim.Inject(gcpsim.Fault{Kind: gcpsim.QuotaExhausted, Path: regexp.MustCompile("/dnsAuthorizations"), Count: gcpsim.Forever})
		if _, err := c.reconcile(t.Context(), domains); err == nil {
			t.Fatal("the first pass cannot know the limit")
		}
		wantPass(time.Minute, 0, 20)
		wantPass(15*time.Minute, 1, 19) // one name tests whether the quota was raised
		wantPass(time.Minute, 0, 20)
		sim.ClearFaults()
		wantPass(15*time.Minute, 0, 19)
		wantPass(time.Minute, 0, 0)
	})
}

// idlePass settles so many tenants, beside one that is stuck and one that is refused.
// It returns a pass with nothing to write, which gives its number of requests and the size of its result.
func idlePass(tb testing.TB, tenants int) func() (requests, size int) {
	sim, domains := withTenants(tenants, 2*tenants, gcpsim.WithQuota(gcpsim.CertificateManagerRequests, -1))
	domains = append(domains, "stuck.example", "app.example.com")
	sim.SetStuckDomains("stuck.example")
	c := &controller{cloud: must(gcp.NewSimClient(tb.Context(), sim)), project: "acme", name: "customers", certificateMap: "edge", quota: 2 * tenants, now: sim.Now}
	must(c.reconcile(tb.Context(), domains))
	sim.Advance(time.Hour)
	return func() (requests, size int) {
		before := len(sim.Log())
		result := must(c.reconcile(tb.Context(), domains))
		if len(result.Done) > 0 || len(result.Waiting) != 1 || len(result.left) != 1 {
			tb.Fatalf("got %+v, and left out %v", result.Result, result.left)
		}
		return len(sim.Log()) - before, len(must(json.Marshal(result)))
	}
}

func TestAPassWithNothingToDoIsCheap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each further thousand adds a page to three lists, so 20,000 take 57 more.
		if requests, size := idlePass(t, 1001)(); requests+57 > 100 || size > 2000 {
			t.Errorf("it took %d requests, and its result is %d bytes", requests, size)
		}
	})
}

func BenchmarkAPassWithNothingToDo(b *testing.B) {
	pass := idlePass(b, 20_000)
	for b.Loop() {
		requests, size := pass()
		b.ReportMetric(float64(requests), "requests")
		b.ReportMetric(float64(size), "result-bytes")
	}
}
