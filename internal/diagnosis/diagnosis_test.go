package diagnosis_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/diagnosis"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/world"
)

func TestStatus(t *testing.T) {
	for _, c := range []struct {
		domain, status, domainStatus string
		want                         diagnosis.State
		next                         string
	}{
		{"www.example.com", "ACTIVE", "ACTIVE", diagnosis.Live, "^$"},
		{"api.example.com", "ACTIVE", "ACTIVE", diagnosis.Missing, "request its certificate"},
		{"www.example.com", "PROVISIONING", "PROVISIONING", diagnosis.Provisioning, "publish the records"},
		{"www.example.com", "RENEWAL_FAILED", "FAILED_NOT_VISIBLE", diagnosis.RenewalFailed, "Fix its DNS"},
		{"www.example.com", "PROVISIONING_FAILED_PERMANENTLY", "FAILED_CAA_FORBIDDEN", diagnosis.Failed, "Fix its DNS"},
	} {
		d := plantest.Draft(t, "domains: ["+c.domain+"]", plantest.Site,
			fmt.Sprintf("global/sslCertificates/www: {managed: {status: %s, domainStatus: {www.example.com: %s}}}", c.status, c.domainStatus))
		got := diagnosis.Status(d)
		if len(got) != 1 || got[0].State != c.want || !regexp.MustCompile(c.next).MatchString(got[0].Next) {
			t.Errorf("%s under %s: got %+v", c.domain, c.status, got)
		}
	}
}

func TestOwnerIsToldOnlyOfNamesThatAreNew(t *testing.T) {
	const www, api = "www.example.com", "api.example.com"
	d := plantest.Draft(t, "", plantest.Site, "global/sslCertificates/api: {type: MANAGED, managed: {domains: [api.example.com], status: PROVISIONING}}")
	source := d.World.SourceOf(d.LB.HTTPS)
	final := map[string]*certset.Certificate{www: source.All[0], api: d.World.Certificate(plantest.Ref("global/sslCertificates/api"))}
	got := diagnosis.OfPlan(d.World, d.LB, d.Report, diagnosis.Planned{
		Coverage: world.Coverage{Before: source, Names: []string{www, api}, Final: final}, Rules: d.LB.Rules,
	})
	if len(got) != 1 || got[0].Domain != api || got[0].Type != "A" || !slices.Equal(got[0].Data, []string{"203.0.113.1"}) {
		t.Errorf("got %+v", got)
	}
}
