package gcp_test

import (
	"strings"
	"testing"

	"google.golang.org/api/googleapi"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestEachRefusalOfTheCallerHasItsRemedy(t *testing.T) {
	for _, test := range []struct {
		fault gcpsim.FaultKind
		is    func(error) bool
		says  string
	}{
		{gcpsim.MissingScope, isA[*gcp.CredentialsError], "set the access scope cloud-platform"},
		{gcpsim.BillingDisabled, isA[*gcp.BillingError], "gcloud billing projects link acme"},
		{gcpsim.QuotaProjectDenied, isA[*gcp.QuotaProjectError], "serviceUsageConsumer on the quota project billing, or"},
	} {
		inWorld(t, func(w *world) {
			w.sim.Inject(gcpsim.Fault{Kind: test.fault, Count: gcpsim.Forever})
			start := w.sim.Now()
			_, err := w.cloud.Observe(w.Context(), &lbplan.Spec{Project: "acme"})
			if !test.is(err) || !isA[*googleapi.Error](err) || !strings.Contains(err.Error(), test.says) || w.sim.Now().After(start) {
				w.Errorf("%s: got %v after %s", test.fault, err, w.sim.Now().Sub(start))
			}
		})
	}
}

func TestWaitThatNothingReportedOnSaysSo(t *testing.T) {
	inWorld(t, func(w *world) {
		unused := service.Named("unused")
		w.mustComplete(planOf(step("create", insert(unused, body.Apply(w.live(service), body.Object{"usedBy": nil})))))
		said := map[lbplan.StepID]string{}
		result := must(w.cloud.Apply(w.Context(), planOf(step("silent", healthy(unused)), step("healthy", healthy(service))), gcp.OnEvent(func(e gcp.Event) {
			if e.Kind == gcp.StepDone {
				said[e.Step] = e.Message
			}
		})))
		if !strings.Contains(said["silent"], "no health was reported for web") || said["healthy"] != "" {
			w.Errorf("the events said %q", said)
		}
		if !result.Complete() || len(result.Unconfirmed) != 1 || result.Unconfirmed[0].Why != said["silent"] {
			w.Errorf("got %+v", result)
		}
	}, site)
}
