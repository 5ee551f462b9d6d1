package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

func TestAllowTakesASubjectOrOneOfItsLosses(t *testing.T) {
	iap := lbplan.Hazard{Kind: lbplan.WeakensSecurity, Subject: "admin", Loss: "iap"}
	for value, want := range map[string]bool{"admin": true, "admin:iap": true, "admin:cloud-armor": false, "web:iap": false} {
		allow := allowance{}
		if err := allow.Set("weakens-security=" + value); err != nil || allow.covers(iap) != want {
			t.Errorf("%s: got %v, %v", value, allow.covers(iap), err)
		}
	}
}

func TestApplyHoldsBackAnUnprovenDeletion(t *testing.T) {
	sh := newSite(t)
	check := refs.Ref{Project: "demo", Kind: refs.HealthChecks, Name: "extra"}
	plan := &lbplan.Plan{Project: "demo", Name: "site", Steps: []lbplan.Step{
		{ID: "create", Action: "create health check", Subject: "extra", Write: &lbplan.Write{
			Resource: check, Method: lbplan.Insert, Body: map[string]any{"name": "extra", "type": "TCP", "tcpHealthCheck": map[string]any{"port": 80}},
		}},
		{
			ID: "retire", Action: "delete forwarding rule", Subject: "old", After: []lbplan.StepID{"create"},
			Write:   &lbplan.Write{Resource: refs.Ref{Project: "demo", Kind: refs.ForwardingRules, Name: "old"}, Method: lbplan.Delete},
			Hazards: []lbplan.Hazard{{Kind: lbplan.Unproven, Subject: "old", Message: "No name is known."}},
		},
	}}
	if err := plan.Seal(); err != nil {
		t.Fatal(err)
	}
	saved, err := json.Marshal(plan)
	if err != nil {
		t.Fatal(err)
	}
	sh.keyboard = strings.NewReader("yes\n")
	out := sh.run(exitWaiting, "apply", sh.spec(siteSpec), sh.file("plan.json", string(saved)))
	for _, want := range []string{
		"a forwarding rule stays (old)", "but keep 1 forwarding rule", "1 of 2 steps done",
		"delete forwarding rule: old: held back, with all that follows it. No name is known. To let it go, add --allow unproven=old",
	} {
		if !strings.Contains(out.stdout+out.stderr, want) {
			t.Errorf("%q is not in:\n%s%s", want, out.stdout, out.stderr)
		}
	}
}
