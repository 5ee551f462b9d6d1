package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// start returns a simulator with a load balancer that another tool made, and that many customers pointing at it.
func start(customers int) *gcpsim.Server {
	var snapshot map[string]any
	must(0, json.Unmarshal(must(os.ReadFile("testdata/edge.json")), &snapshot))
	addresses := map[string][]string{}
	for i := range customers {
		addresses[customer(i)] = []string{"203.0.113.10"}
	}
	snapshot["_sim"] = map[string]any{"externalDNS": addresses}
	return must(gcpsim.New(gcpsim.WithSnapshot(must(json.Marshal(snapshot)))))
}

func newController(t *testing.T, sim *gcpsim.Server) *controller {
	return &controller{cloud: must(gcp.NewSimClient(t.Context(), sim)), project: "acme", name: "customers", certificateMap: "edge", now: sim.Now}
}

func customer(i int) string { return fmt.Sprintf("shop.customer%d.example", i) }

// inventory returns the certificates, authorizations and entries, and how many of each kind there are.
func inventory(sim *gcpsim.Server) (all map[refs.Ref]map[string]any, counts map[refs.Kind]int) {
	live := must(lbplan.ReadSnapshot(bytes.NewReader(sim.Snapshot())))
	all, counts = map[refs.Ref]map[string]any{}, map[refs.Kind]int{}
	for _, kind := range []refs.Kind{refs.Certificates, refs.DNSAuthorizations, refs.CertificateMapEntries} {
		for _, r := range live.List(kind) {
			all[r] = live.Get(r)
			counts[kind]++
		}
	}
	return all, counts
}

func TestFiveHundredDomainsWithChurnAndRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total, stuck, rounds, churn = 500, 5, 4, 10
		sim, random := start(total+rounds*churn), seeded.Rand(t)
		foreign, foreignCounts := inventory(sim)
		var domains []string
		for i := range total {
			domains = append(domains, customer(i))
		}
		sim.SetStuckDomains(domains[:stuck]...)

		c, left := newController(t, sim), map[string]bool{}
		for round := range rounds {
			if round%2 == 0 { // the process dies in the middle of a pass
				ctx, kill := context.WithTimeout(t.Context(), time.Duration(1+random.IntN(120))*time.Second)
				if _, err := c.reconcile(ctx, domains); err != nil && !errors.Is(err, context.DeadlineExceeded) {
					t.Fatal(err)
				}
				kill()
				c = newController(t, sim)
			}
			began := time.Now()
			if result := must(c.reconcile(t.Context(), domains)); time.Since(began) > 5*time.Minute {
				t.Errorf("a pass that did %d steps took %s", len(result.Done), time.Since(began))
			} else if round == 0 && (len(result.NotStarted) == 0 || result.NextPass.After(c.now())) {
				t.Errorf("the first pass has more to write than it has time for, yet the next is at %s", result.NextPass)
			}
			time.Sleep(40 * time.Minute)
			for i := range churn {
				departing := stuck + random.IntN(total-stuck)
				left[domains[departing]], domains[departing] = true, customer(total+round*churn+i)
			}
		}
		var result *outcome
		for range 6 {
			began := time.Now()
			if result = must(c.reconcile(t.Context(), domains)); time.Since(began) > 5*time.Minute {
				t.Errorf("a pass blocked for %s", time.Since(began))
			}
			time.Sleep(time.Hour)
		}

		for i, waiting := range result.Waiting {
			if !slices.Contains(domains[:stuck], waiting.Subject) || !strings.Contains(waiting.Why, "CNAME") {
				t.Errorf("wait %d is not about a stuck domain: %+v", i, waiting)
			}
		}
		if len(result.Waiting) != stuck {
			t.Errorf("%d steps wait, want %d", len(result.Waiting), stuck)
		}
		for _, outage := range sim.Outages() {
			if !left[outage.Host] {
				t.Errorf("outage: %+v", outage)
			}
		}
		for _, domain := range domains[stuck:] {
			mustServe(t, sim, domain)
		}

		all, counts := inventory(sim)
		for r, before := range foreign {
			if diff := cmp.Diff(before, all[r]); diff != "" {
				t.Errorf("%s is not ours, and changed:\n%s", r, diff)
			}
		}
		for kind, count := range counts {
			// A stuck domain need not have an entry.
			if ours := count - foreignCounts[kind]; ours > total || ours < total-stuck {
				t.Errorf("%d %s are ours, for %d domains", ours, kind, total)
			}
		}
		for r, resource := range all {
			text := fmt.Sprint(resource["hostname"], resource["domain"], resource["sanDnsnames"])
			for domain := range left {
				if strings.Contains(text, domain) {
					t.Errorf("%s is left over from %s", r, domain)
				}
			}
		}
	})
}

func mustServe(t *testing.T, sim *gcpsim.Server, domain string) {
	t.Helper()
	response, err := sim.HTTPClient().Get("https://" + domain + "/")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s answers %s", domain, response.Status)
	}
}

func TestPassTellsOwnersWhatToPublish(t *testing.T) {
	file := filepath.Join(t.TempDir(), "domains.txt")
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		c, due, log := newController(t, start(0)), &schedule{}, slog.New(slog.NewTextHandler(&out, nil))
		must(0, os.WriteFile(file, []byte(customer(1)+"\r\n"), 0o600))
		if err := pass(t.Context(), c, file, due, log); err != nil || !strings.Contains(out.String(), "authorize.certificatemanager.goog.") {
			t.Errorf("got %v, and no CNAME in:\n%s", err, &out)
		}
		for _, isDue := range []bool{false, true} {
			out.Reset()
			if err := pass(t.Context(), c, file, due, log); err != nil || (out.Len() > 0) != isDue || due.next.Sub(c.now()) > 5*time.Minute {
				t.Errorf("due: %t; got %v, the next pass at %s, and:\n%s", isDue, err, due.next, &out)
			}
			time.Sleep(due.next.Sub(c.now()))
		}
		must(0, os.WriteFile(file, nil, 0o600))
		if err := pass(t.Context(), c, file, due, log); !errors.Is(err, errNoDomains) {
			t.Errorf("an empty file gave %v", err)
		}
	})
}
