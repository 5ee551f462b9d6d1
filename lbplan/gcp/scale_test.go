package gcp_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// shop is a load balancer with n domains in one zone.
func shop(name string, n int) *scenario {
	spec := &lbplan.Spec{
		Project: "acme", Name: name,
		URLMap:         &computepb.UrlMap{DefaultService: new(name)},
		BackendBuckets: []*computepb.BackendBucket{{Name: new(name), BucketName: new(name)}},
		Zones:          []dnszone.Zone{{Name: "example", DNSName: "example.com"}},
	}
	for i := range n {
		spec.Domains = append(spec.Domains, fmt.Sprintf("%s%d.example.com", name, i))
	}
	return &scenario{spec: spec}
}

func TestCostOfADomainDoesNotGrow(t *testing.T) {
	t.Parallel()
	var writes []int
	for _, n := range []int{10, 1000} {
		inWorld(t, func(w *world) {
			cost := func(what string, s *scenario, most int) (writes int) {
				w.restart()
				requestsBefore, writesBefore, start := len(w.sim.Log()), len(w.writes("")), time.Now()
				must(0, s.run(w.Context(), w.cloud))
				requests := len(w.sim.Log()) - requestsBefore
				w.Logf("%d domains, %s: %d requests in %s", n, what, requests, time.Since(start))
				if requests > most {
					w.Fail()
				}
				return len(w.writes("")) - writesBefore
			}
			cost("first apply", shop("shop", n), 4000)
			cost("no change", shop("shop", n), 30)
			writes = append(writes, cost("one more", shop("shop", n+1), 60))
		}, gcpsim.Instant(), gcpsim.WithLatency(50*time.Millisecond))
	}
	if !slices.Equal(writes, []int{5, 5}) {
		t.Errorf("one more domain took %v writes", writes)
	}
}

func TestTwoSpecsShareAZoneAndAMap(t *testing.T) {
	inWorld(t, func(w *world) {
		must(0, shop("shop", 1).run(w.Context(), w.cloud))
		customers := &scenario{spec: &lbplan.Spec{
			Project: "acme", Name: "customers", Domains: []string{"a.example.net", "b.example.net"},
			Certificates: lbplan.Certificates{Map: "shop-certs"},
		}}
		all := []*scenario{shop("shop", 4), shop("blog", 4), customers}
		var runs sync.WaitGroup
		for _, s := range all {
			runs.Go(func() {
				if err := s.run(w.Context(), w.cloud); err != nil {
					w.Errorf("%s: %v", s.spec.Name, err)
				}
			})
		}
		runs.Wait()
		for _, s := range all {
			s.mustBeDone(w, s.spec.Name)
		}
	})
}

func TestPlanIsVerifiedAgainstWhatIsLive(t *testing.T) {
	inWorld(t, func(w *world) {
		s := shop("shop", 1)
		s.spec.BackendBuckets = append(s.spec.BackendBuckets, &computepb.BackendBucket{Name: new("next"), BucketName: new("next")})
		must(0, s.run(w.Context(), w.cloud))
		s.spec.URLMap.DefaultService = new("next")
		plan := func() *lbplan.Plan { return must(lbplan.New(s.spec, must(w.cloud.Observe(w.Context(), s.spec)))) }
		mustViolate := func(want error, plan *lbplan.Plan) {
			w.Helper()
			before := len(w.writes(""))
			_, err := w.cloud.Apply(w.Context(), plan)
			if !errors.Is(err, want) || errors.Is(err, gcp.ErrStale) && errors.Is(err, gcp.ErrUnsafe) || !isA[*lbplan.Violation](err) || len(w.writes("")) != before {
				w.Errorf("got %v after %s", err, body.Text(w.writes("")[before:]))
			}
		}

		edited := plan()
		edited.Steps = append(edited.Steps, step("by hand", w.change(gcp.Ref("global/backendBuckets/shop"), lbplan.Delete, nil)))
		mustViolate(gcp.ErrUnsafe, must(edited, edited.Seal()))

		// The plan does not write the bucket, but routes to it.
		saved := must(json.Marshal(plan()))
		w.meddle(http.MethodDelete, "/compute/v1/projects/acme/global/backendBuckets/next", "")
		time.Sleep(time.Minute)
		read := must(lbplan.ReadPlan(bytes.NewReader(saved)))
		if _, err := w.cloud.Apply(w.Context(), read); !errors.Is(err, gcp.ErrStale) {
			w.Errorf("got %v", err)
		}
		read.Relies, read.Digest = nil, "" // as if the planner had not noted it: verifying finds it too
		mustViolate(gcp.ErrStale, must(read, read.Seal()))
	})
}

func BenchmarkObserve(b *testing.B) {
	s, sim := shop("shop", 1000), must(gcpsim.New(gcpsim.Instant()))
	cloud := must(gcp.NewSimClient(b.Context(), sim))
	must(0, s.run(b.Context(), cloud))
	for b.Loop() {
		must(cloud.Observe(b.Context(), s.spec))
	}
}

func BenchmarkFirstApply(b *testing.B) {
	for b.Loop() {
		must(0, shop("shop", 1000).run(b.Context(), must(gcp.NewSimClient(b.Context(), must(gcpsim.New(gcpsim.Instant()))))))
	}
}
