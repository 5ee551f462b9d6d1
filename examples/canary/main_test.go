package main

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/routes"
)

// visitor notes who answered last, and can make the new backend's answers errors.
type visitor struct {
	sim    *gcpsim.Server
	broken bool
	last   string
}

func (v *visitor) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := v.sim.HTTPClient().Transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if v.last = response.Header.Get(gcpsim.BackendHeader); v.broken && strings.HasSuffix(v.last, "/next") {
		response.StatusCode = http.StatusInternalServerError
	}
	return response, nil
}

func TestRollout(t *testing.T) {
	for want, broken := range map[string]bool{"/next": false, "/web": true} {
		synctest.Test(t, func(t *testing.T) {
			sim, _ := gcpsim.New()
			cloud, _ := gcp.NewSimClient(t.Context(), sim)
			spec := &lbplan.Spec{Project: "acme", Name: "shop", Domains: []string{"shop.example.com"}}
			spec.AddCloudRun("web", "v1", "europe-west1")
			spec.AddCloudRun("next", "v2", "europe-west1")
			spec.AddCloudRun("third", "v3", "europe-west1")
			spec.URLMap, _ = routes.Edit(nil).Default(routes.To("web")).Host("shop.example.com", routes.To("web")).Build()
			plan, _ := lbplan.New(spec, nil)
			if _, err := cloud.Apply(t.Context(), plan); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Hour)

			v := &visitor{sim: sim, broken: broken}
			r := rollout{cloud, &http.Client{Transport: v}, "acme", "shop", "shop", "web", "next", "", "https://shop.example.com/", 15 * time.Minute}
			unchecked, requests := r, len(sim.Log())
			if unchecked.check = ""; unchecked.run(t.Context()) == nil || len(sim.Log()) > requests {
				t.Error("a rollout began with a check that cannot pass")
			}

			err := r.run(t.Context())
			time.Sleep(time.Hour)
			if (err != nil) != broken || r.probe() != nil || !strings.HasSuffix(v.last, want) || len(sim.Outages()) > 0 {
				t.Errorf("got %v, served by %s, outages %v", err, v.last, sim.Outages())
			}

			// A second release starts from the weight of 0 that the first left.
			r.from, r.to, r.host = want[1:], "third", "shop.example.com"
			if err := r.run(t.Context()); err != nil || !strings.HasSuffix(v.last, "/third") || len(sim.Outages()) > 0 {
				t.Errorf("second release: got %v, served by %s, outages %v", err, v.last, sim.Outages())
			}
		})
	}
}
