package lbplan_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
)

const verifiedSite = `{
	"projects/acme/global/forwardingRules": [{"name": "https", "IPAddress": "203.0.113.10", "portRange": "443-443", "target": "proxy"}],
	"projects/acme/global/targetHttpsProxies": [{"name": "proxy", "urlMap": "shop", "sslCertificates": ["old"]}],
	"projects/acme/global/sslCertificates": [
		{"name": "old", "subjectAlternativeNames": ["www.example.com"]},
		{"name": "new", "subjectAlternativeNames": ["www.example.com"]}],
	"projects/acme/global/urlMaps": [{"name": "shop", "defaultService": "web"}],
	"projects/acme/global/backendServices": [{"name": "web", "edgeSecurityPolicy": "edge", "backends": [{"group": "projects/acme/zones/europe-west1-b/instanceGroups/web"}]}]
}`

func verifiedState() *lbplan.State {
	live, err := lbplan.ReadSnapshot(strings.NewReader(verifiedSite))
	if err != nil {
		panic(err)
	}
	return live
}

func verifiedWrite(method lbplan.Method, kind refs.Kind, name string, request map[string]any) *lbplan.Write {
	return &lbplan.Write{Method: method, Resource: refs.Ref{Project: "acme", Kind: kind, Name: name}, Body: request}
}

func ExampleVerify() {
	plan := &lbplan.Plan{Steps: []lbplan.Step{
		{ID: "swap", Write: verifiedWrite(lbplan.Patch, refs.TargetHTTPSProxies, "proxy", map[string]any{"sslCertificates": []any{"new"}})},
		{ID: "wait", After: []lbplan.StepID{"swap"}, Wait: &lbplan.Wait{Until: lbplan.Elapsed, Duration: 10 * time.Minute}},
		{ID: "delete", After: []lbplan.StepID{"wait"}, Write: verifiedWrite(lbplan.Delete, refs.SSLCertificates, "old", nil)},
	}}
	live := verifiedState()
	fmt.Println(lbplan.Verify(plan, live))

	plan.Steps[1].Wait.Duration = 15 * time.Minute
	fmt.Println(lbplan.Verify(plan, live))
	// Output:
	// www.example.com could go down: it may resolve to 203.0.113.10, where targetHttpsProxies/proxy may have no certificate that serves it. That can happen after the step "delete"
	// <nil>
}

func TestVerifyReadsEachKindOfStep(t *testing.T) {
	policies := refs.Ref{Project: "acme", Kind: refs.SSLPolicies}
	everywhere := refs.Ref{Project: "acme", Region: lbplan.Any, Kind: refs.SSLPolicies}
	zone := refs.Ref{Project: "acme", Kind: refs.ManagedZones, Name: "example"}
	usePolicy := lbplan.Step{Write: verifiedWrite(lbplan.Patch, refs.TargetHTTPSProxies, "proxy", map[string]any{"sslPolicy": "absent"})}
	clearEdge := verifiedWrite(lbplan.SetEdgeSecurityPolicy, refs.BackendServices, "web", nil)
	removeRule := verifiedWrite(lbplan.Delete, refs.ForwardingRules, "https", nil)
	for name, c := range map[string]struct {
		step  lbplan.Step
		reads []lbplan.Read
		want  lbplan.Guarantee
	}{
		"a kind that was read":        {usePolicy, []lbplan.Read{{Collection: policies}}, lbplan.ResourcesConsistent},
		"a kind read everywhere":      {usePolicy, []lbplan.Read{{Collection: everywhere}}, lbplan.ResourcesConsistent},
		"a kind that was not read":    {step: usePolicy},
		"a list that may have failed": {step: usePolicy, reads: []lbplan.Read{{Collection: policies, Optional: true}}},
		"a setter that clears":        {step: lbplan.Step{Write: clearEdge}, want: lbplan.ProtectionKept},
		"a setter that sets":          {step: lbplan.Step{Write: verifiedWrite(lbplan.SetEdgeSecurityPolicy, refs.BackendServices, "web", map[string]any{"securityPolicy": "other"})}},
		"a declared weakening":        {step: lbplan.Step{Write: clearEdge, Hazards: []lbplan.Hazard{{Kind: lbplan.WeakensSecurity, Subject: "web"}}}},
		"a hazard of another kind":    {step: lbplan.Step{Write: clearEdge, Hazards: []lbplan.Hazard{{Kind: lbplan.Outage, Subject: "web"}}}, want: lbplan.ProtectionKept},
		"an unproven weakening":       {step: lbplan.Step{Write: clearEdge, Hazards: []lbplan.Hazard{{Kind: "unproven", Subject: "web"}}}},
		"an unproven outage":          {step: lbplan.Step{Write: removeRule, Hazards: []lbplan.Hazard{{Kind: "unproven", Subject: "https"}}}},
		"something else unproven":     {step: lbplan.Step{Write: removeRule, Hazards: []lbplan.Hazard{{Kind: "unproven", Subject: "other"}}}, want: lbplan.NameServed},
		"a wait for a group":          {step: lbplan.Step{Wait: &lbplan.Wait{Until: lbplan.Ready, Resource: refs.Ref{Project: "acme", Kind: refs.NetworkEndpointGroups, Name: "run"}}}},
		"a silent drop":               {step: lbplan.Step{Write: removeRule}, want: lbplan.NameServed},
		"a declared drop":             {step: lbplan.Step{Write: removeRule, Hazards: []lbplan.Hazard{{Kind: lbplan.DropsDomain, Subject: "www.example.com"}}}},
		"a cold backend":              {step: lbplan.Step{Write: verifiedWrite(lbplan.Update, refs.URLMaps, "shop", map[string]any{"defaultService": "cold"})}, want: lbplan.RequestRouted},
		"a placeholder with no value": {
			lbplan.Step{Records: &lbplan.RecordChange{Zone: zone, Add: []dnszone.RecordSet{{Name: "example.com.", Type: "A", Data: []string{"<projects/acme/global/addresses/ip#address>"}}}}},
			[]lbplan.Read{{Collection: refs.Ref{Project: "acme", Kind: refs.Addresses}}}, lbplan.ResourcesConsistent,
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := lbplan.Verify(&lbplan.Plan{Steps: []lbplan.Step{c.step}, Reads: c.reads}, verifiedState())
			if v, found := errors.AsType[*lbplan.Violation](err); found && v.Guarantee != c.want || !found && (err != nil || c.want != 0) {
				t.Errorf("got %v, want guarantee %d", err, c.want)
			}
		})
	}
}

func TestVerifyLetsAColdBackendTakeOverFromOneThatIsDown(t *testing.T) {
	plan := &lbplan.Plan{Steps: []lbplan.Step{{Write: verifiedWrite(lbplan.Update, refs.URLMaps, "shop", map[string]any{"defaultService": "cold"})}}}
	live := verifiedState()
	live.Down = []refs.Ref{{Project: "acme", Kind: refs.BackendServices, Name: "web"}}
	if err := lbplan.Verify(plan, live); err != nil {
		t.Error(err)
	}
}

func TestVerifyRefusesWhatIsNotAGraphOfKnownSteps(t *testing.T) {
	wait := &lbplan.Wait{Until: lbplan.Elapsed}
	for name, steps := range map[string][]lbplan.Step{
		"follows itself":      {{ID: "a", After: []lbplan.StepID{"a"}, Wait: wait}},
		"follows a later one": {{ID: "a", After: []lbplan.StepID{"b"}, Wait: wait}, {ID: "b", Wait: wait}},
		"repeated":            {{ID: "a", Wait: wait}, {ID: "a", Wait: wait}},
		"does nothing":        {{ID: "a"}},
		"unknown method":      {{ID: "a", Write: &lbplan.Write{Method: "setQuicOverride"}}},
		"unknown condition":   {{ID: "a", Wait: &lbplan.Wait{Until: "noon"}}},
	} {
		if err := lbplan.Verify(&lbplan.Plan{Steps: steps}, &lbplan.State{}); !errors.Is(err, lbplan.ErrAltered) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkVerifyFirstApply(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			file, err := specfile.Parse("spec.yaml", []byte(`{project: acme, name: shop, domains: [example.com], urlMap: {defaultService: files},
				backendBuckets: [{name: files, bucketName: files}], zones: [{name: example, dnsName: example.com}]}`))
			if err != nil {
				b.Fatal(err)
			}
			for i := range n - 1 {
				file.Spec.Domains = append(file.Spec.Domains, fmt.Sprintf("d%d.example.com", i))
			}
			live := &lbplan.State{}
			plan, err := lbplan.New(file.Spec, live)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				if err := lbplan.Verify(plan, live); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(plan.Steps)), "steps")
		})
	}
}
