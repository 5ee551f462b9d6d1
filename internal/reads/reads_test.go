package reads_test

import (
	"slices"
	"testing"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/reads"
	"github.com/safelb/safelb/refs"
)

func TestToPlan(t *testing.T) {
	const zone = "zones: [{name: main, dnsName: example.com.}]"
	for _, c := range []struct {
		name, spec, live string
		kind             refs.Kind
		want             string
	}{
		{"a load balancer", "domains: [example.com]", "", refs.ForwardingRules, "required"},
		{"Compute certificates", "domains: [example.com]", plantest.Site, refs.Certificates, "optional"},
		{"a certificate map", "certificates: {mode: map}", "", refs.CertificateMapEntries, "required"},
		{"no policy", "backendServices: [{name: web}]", "", refs.SecurityPolicies, "unread"},
		{"a policy", "backendServices: [{name: web, securityPolicy: armor}]", "", refs.SecurityPolicies, "required"},
		{"a zone", zone, "", refs.ManagedZones, "required"},
		{"a zone that was found", zone, "managedZones/main: {dnsName: example.com.}", refs.RecordSets, "required"},
		{"a zonal group", "", plantest.Site, refs.NetworkEndpoints, "unread"},
		{"an internet group", "", "global/networkEndpointGroups/origin: {networkEndpointType: INTERNET_FQDN_PORT}", refs.NetworkEndpoints, "required"},
		{"quotas", "domains: [example.com]", "", reads.Quotas, "optional"},
	} {
		got := "unread"
		for _, read := range reads.ToPlan(plantest.Spec(t, c.spec), plantest.Live(t, c.live)) {
			if read.Collection.Kind == c.kind && got != "required" {
				got = map[bool]string{true: "optional", false: "required"}[read.Optional]
			}
		}
		if got != c.want {
			t.Errorf("%s: %s are %s, want %s", c.name, c.kind, got, c.want)
		}
	}
}

func TestVerifyingNeedsNoQuotas(t *testing.T) {
	d := plantest.Draft(t, "", plantest.Site)
	read := lists.Map(reads.ToVerify(d.World, d.LB, d.Spec), func(r reads.Read) refs.Kind { return r.Collection.Kind })
	if slices.Contains(read, reads.Quotas) || !slices.Contains(read, refs.URLMaps) {
		t.Errorf("reads %v", read)
	}
}
