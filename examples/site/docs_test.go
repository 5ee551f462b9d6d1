package main

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/routes"
)

// TestGoPage runs the code of docs/go.md, with the checks that the page leaves out.
func TestGoPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		sim, err := gcpsim.New()
		check(err)
		cloud, err := gcp.NewSimClient(t.Context(), sim)
		check(err)

		spec := &lbplan.Spec{Project: "acme", Name: "shop", Omitted: lbplan.Reset, Domains: []string{"www.example.com"}}
		spec.AddCloudRun("web", "storefront", "europe-west1").EnableCDN = new(true)
		spec.AddBucket("static", "acme-static")
		spec.URLMap, err = routes.Edit(nil).
			Default(routes.To("web")).
			Host("www.example.com", routes.To("web")).
			Route("www.example.com", routes.Prefix("/static/"), routes.To("static")).
			Build()
		check(err)

		plan, err := cloud.Plan(ctx, spec)
		check(err)
		result, err := cloud.Apply(ctx, plan, gcp.Timeout(2*time.Hour))
		if err != nil || !result.Complete() {
			t.Fatal(err, result)
		}

		data, err := json.Marshal(plan)
		check(err)
		saved, err := lbplan.ReadPlan(bytes.NewReader(data))
		check(err)
		rest, err := cloud.Remainder(ctx, saved, spec)
		check(err)
		result, err = cloud.Apply(ctx, rest)
		if err != nil || !result.Complete() || !rest.Empty() {
			t.Fatal(err, rest)
		}

		live, err := cloud.Observe(ctx, spec)
		check(err)
		{
			plan, err := lbplan.New(spec, live)
			if err != nil || !plan.Empty() {
				t.Fatal(err, plan)
			}
		}
		snapshot, err := json.Marshal(live)
		check(err)
		live, err = lbplan.ReadSnapshot(bytes.NewReader(snapshot))
		check(err)
		if plan, err = lbplan.New(spec, live); err != nil || !plan.Empty() {
			t.Fatal(err, plan)
		}
		rehearsal, err := gcpsim.New(gcpsim.WithSnapshot(snapshot))
		check(err)
		response, err := rehearsal.HTTPClient().Get("https://www.example.com/static/a.css")
		check(err)
		defer response.Body.Close()
		if backend := response.Header.Get(gcpsim.BackendHeader); !strings.HasSuffix(backend, "/static") {
			t.Errorf("served by %q", backend)
		}
	})
}

// TestCustomersGuide runs the code of docs/guides/customer-domains.md.
func TestCustomersGuide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		sim, err := gcpsim.New(gcpsim.WithSnapshot([]byte(`{"projects/acme/locations/global/certificateMaps": [{"name": "projects/acme/locations/global/certificateMaps/shop-certs"}]}`)))
		check(err)
		cloud, err := gcp.NewSimClient(ctx, sim)
		check(err)
		spec := &lbplan.Spec{Project: "acme", Name: "customers", Domains: []string{"shop.example.net", "not a name"}}
		spec.Certificates.Map = "shop-certs"

		live, err := cloud.Observe(ctx, spec)
		check(err)
		live.Quotas = append(live.Quotas, lbplan.Quota{Metric: lbplan.CertificatesQuota, Limit: 25000})
		admitted, left, err := lbplan.Admit(spec, live) // each of left has a Domain and a Code
		check(err)
		plan, err := lbplan.New(admitted, live)
		check(err)
		result, err := cloud.Apply(ctx, plan, gcp.NeverBlock(), gcp.AllowAll(lbplan.DropsDomain))
		check(err)
		if len(left) != 1 || left[0].Code != lbplan.InvalidDomain || len(result.Done) == 0 {
			t.Errorf("left out %+v, with the result %+v", left, result)
		}
	})
}

func TestGoPageShowsThisCode(t *testing.T) {
	source, _ := os.ReadFile("docs_test.go")
	page, err := os.ReadFile("../../docs/go.md")
	if err != nil {
		t.Fatal(err)
	}
	guide, err := os.ReadFile("../../docs/guides/customer-domains.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(append(page, guide...), -1) {
		for line := range bytes.Lines(block[1]) {
			if !bytes.Contains(source, line) {
				t.Errorf("no test runs %s", line)
			}
		}
	}
}
