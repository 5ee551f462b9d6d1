package terraform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan/specfile"
)

func TestARecordWithARoutingPolicyLeadsToItsAddresses(t *testing.T) {
	const here, elsewhere, dropped = "198.18.0.2", "192.0.2.1", "drops-domain www.example.com " + record
	for _, policy := range []string{
		"wrr: [{weight: 1, rrdatas: [%s]}]",
		"enable_geo_fencing: true, geo: [{location: us-east1, rrdatas: [192.0.2.2]}, {location: europe-west1, rrdatas: [%s]}]",
		"health_check: " + global + "healthChecks/dns, primary_backup: [{trickle_ratio: 0.1, primary: [{external_endpoints: [%s]}], backup_geo: [{location: us-east1, rrdatas: [192.0.2.2]}]}]",
		"health_check: " + global + "healthChecks/dns, primary_backup: [{primary: [{external_endpoints: [192.0.2.2]}], enable_geo_fencing_for_backups: true, backup_geo: [{location: us-east1, rrdatas: [%s]}]}]",
	} {
		to := func(ip string) string { return "rrdatas: [], routing_policy: [{" + fmt.Sprintf(policy, ip) + "}]" }
		quiet(t).do("update", record, to(here)).want()
		quiet(t).was(record, to(here)).do("update", record, to(elsewhere)).want(dropped)
		quiet(t).was(record, to(here)).do("delete", rule, "").want(outage + rule)

		advice := quiet(t).do("delete create", record, to(here)).want(outage + record).Findings[0].Spec
		if _, err := specfile.Parse("advice", []byte(advice)); err != nil || !strings.Contains(advice, here) {
			t.Errorf("%v in:\n%s", err, advice)
		}
	}
}

func TestAWeightOfZeroTakesANameElsewhere(t *testing.T) {
	split := func(here, elsewhere int) string {
		return fmt.Sprintf("rrdatas: [], routing_policy: [{wrr: [{weight: %d, rrdatas: [198.18.0.2]}, {weight: %d, rrdatas: [192.0.2.1]}]}]", here, elsewhere)
	}
	quiet(t).do("update", record, split(0, 1)).want("drops-domain www.example.com " + record)
	quiet(t).was(record, split(1, 1)).do("update", record, split(0, 1)).want("drops-domain www.example.com " + record)
	quiet(t).was(record, split(1, 1)).do("update", record, split(0, 0)).want()
	quiet(t).was(record, split(1, 1)).do("update", record, split(1, 0)).want()
	quiet(t).was(record, split(0, 1)).do("update", record, split(1, 1)).want()
}
