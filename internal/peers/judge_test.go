//go:build peers && linux

package peers_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/terraform"
)

type finding = terraform.Finding

// judge holds the check of a plan against what applying it did, both ways.
func judge(t *testing.T, did applied, count tally) {
	t.Helper()
	report, err := terraform.Check(bytes.NewReader(did.Plan))
	if err != nil {
		t.Fatal(err)
	}
	complain := func(about, format string, args ...any) {
		site := siteOf(about)
		ofSite := terraform.Report{Findings: lists.Filter(report.Findings, func(f finding) bool { return siteOf(f.Address) == site })}
		t.Errorf("%s, %q: %s\n%s", site, did.Changes[site], fmt.Sprintf(format, args...), ofSite.Summary(lbplan.Full))
	}
	isRefusal := func(f finding, failed string) bool {
		return f.Code == terraform.Refused && (f.Address == failed || f.Subject == failed)
	}
	isOutage := func(f finding, o gcpsim.Outage) bool {
		return (f.Code == lbplan.Outage || f.Code == lbplan.DropsDomain) && f.Subject == o.Host
	}
	isLoss := func(f finding, l gcpsim.Loss) bool {
		if l.Protection == "own-address" {
			return f.Code == lbplan.ReleasesAddress && siteOf(f.Subject) == siteOf(l.Host)
		}
		// The loss of a group, or of a name that is down, is that of its site's other names too.
		return f.Code == lbplan.WeakensSecurity && siteOf(f.Subject) == siteOf(l.Host)
	}
	did.Outages = lists.Filter(did.Outages, func(o gcpsim.Outage) bool { return !slices.Contains(did.Down, o.Host) })
	harmed := map[string]string{}

	for failed, why := range did.Failed {
		if harmed[siteOf(failed)] = "refused"; !slices.ContainsFunc(report.Findings, func(f finding) bool { return isRefusal(f, failed) }) {
			complain(failed, "missed the refusal of %s: %s", failed, why)
		}
	}
	for _, loss := range did.Losses {
		if !slices.ContainsFunc(report.Findings, func(f finding) bool { return isLoss(f, loss) }) {
			complain(loss.Host, "missed the loss %+v", loss)
		}
	}
	for _, outage := range did.Outages {
		if harmed[siteOf(outage.Host)] = "with an outage"; !slices.ContainsFunc(report.Findings, func(f finding) bool { return isOutage(f, outage) }) {
			complain(outage.Host, "missed the outage of %s: %s", outage.Host, outage.Reason)
		}
	}

	for _, f := range report.Findings {
		cameTrue := true
		switch {
		case f.Possible:
			count["findings that are only possible"]++
		case slices.Contains(did.Down, f.Subject):
		case f.Code == lbplan.Outage && !strings.Contains(f.Subject, ".") && slices.Contains(lists.Map(did.Down, siteOf), siteOf(f.Subject)):
			// The simulator watches a rule only through its names, and those have an outage already.
		case f.Code == terraform.Refused:
			cameTrue = slices.ContainsFunc(slices.Collect(maps.Keys(did.Failed)), func(failed string) bool { return isRefusal(f, failed) })
		case f.Code == lbplan.Outage || f.Code == lbplan.DropsDomain:
			cameTrue = slices.ContainsFunc(did.Outages, func(o gcpsim.Outage) bool { return isOutage(f, o) })
		case f.Code == lbplan.Unproven:
			count["findings that are unproven"]++
		}
		if !cameTrue {
			complain(f.Address, "%s of %s did not happen", f.Code, f.Subject)
		}
	}
	for site := range did.Changes {
		count["changes"]++
		count["changes "+cmp.Or(harmed[site], "with neither")]++
	}
}
