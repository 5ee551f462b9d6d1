package certificates_test

import (
	"slices"
	"testing"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/plan/certificates"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/schedule"
)

func plan(t *testing.T, spec string, awaited ...schedule.Milestone) (*converge.Draft, certificates.Result) {
	t.Helper()
	d := plantest.Draft(t, spec, plantest.Site)
	plantest.Stub[schedule.RulesWritten](d)
	plantest.Stub[schedule.Validatable](d)
	result := certificates.Plan(d, certificates.Input{Proxy: d.LB.HTTPS, Rules: d.LB.Rules})
	for _, m := range awaited {
		plantest.Await(d, m)
	}
	return d, result
}

func TestServedNameKeepsItsCertificate(t *testing.T) {
	d, result := plan(t, "domains: [www.example.com]")
	plantest.Finish(t, d).WantNone(".")
	if c := result.Final["www.example.com"]; c == nil || c.Ref.Name != "www" {
		t.Errorf("its certificate is %+v", c)
	}
}

func TestNewNameIsServedOnceItsCertificateIsIssued(t *testing.T) {
	d, result := plan(t, "domains: [www.example.com, api.example.com]", schedule.Serves{Name: "api.example.com"})
	g := plantest.Finish(t, d)
	g.WantOrder("create .*sslCertificates/", "^change .*shop-https-proxy", "await Serves")
	g.WantOrder("stub Validatable", "^issue", "await Serves")
	g.WantOrder("stub RulesWritten", "await Serves")
	if got, want := g.Step("^issue").Wait.Resource, result.Final["api.example.com"].Ref; got != want || len(result.LetGo) > 0 {
		t.Errorf("waits for %v, want %v; lets go of %q", got, want, result.LetGo)
	}
}

func TestProxyMovesToAMapOnlyOnceThatServes(t *testing.T) {
	d, result := plan(t, "domains: [www.example.com]\ncertificates: {mode: map, authorization: dns}")
	g := plantest.Finish(t, d)
	g.WantOrder("create .*dnsAuthorizations/", "create .*/certificates/", "^issue", "^change .*shop-https-proxy")
	g.WantOrder("stub Validatable", "^issue")
	g.WantOrder("create .*certificateMapEntries/", "^change .*shop-https-proxy")
	if result.After.Map.IsZero() || !d.IsDiscarded(plantest.Ref("global/sslCertificates/www")) {
		t.Errorf("the map is %v, or the old certificate stays", result.After.Map)
	}
}

func TestUnlistedNameIsLetGo(t *testing.T) {
	d, result := plan(t, "domains: [api.example.com]", schedule.LetGo{Name: "www.example.com"})
	plantest.Finish(t, d).WantOrder("create .*sslCertificates/", "^change .*shop-https-proxy", "await LetGo")
	if !slices.Equal(result.LetGo, []string{"www.example.com"}) {
		t.Errorf("lets go of %q", result.LetGo)
	}
}
