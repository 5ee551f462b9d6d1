package gcp_test

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestRefusalsComeBeforeAnyRequest(t *testing.T) {
	risky := step("risky", insertCheck("a"))
	risky.Hazards = []lbplan.Hazard{{Kind: lbplan.DropsDomain, Subject: "a.example.com"}, {Kind: lbplan.DropsDomain, Subject: "b.example.com"}}
	altered := planOf(step("a", insertCheck("a")))
	altered.Steps[0].Write.Resource.Name = "b"
	secret := insert(gcp.Ref("global/sslCertificates/c"), body.Object{"selfManaged": body.Object{"privateKey": "<secret sha256:0>"}})

	inWorld(t, func(w *world) {
		for want, plan := range map[string]*lbplan.Plan{
			"drops-domain=b.example.com": planOf(risky),
			"altered":                    altered,
			"needs the secret":           planOf(step("a", insertCheck("a")), step("b", secret)),
			"no plan":                    nil,
		} {
			result, err := w.cloud.Apply(w.Context(), plan, gcp.Allow(lbplan.DropsDomain, "A.example.com."), gcp.AllowAll(lbplan.Outage))
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "a.example") || len(result.Done) > 0 {
				w.Errorf("got %v and %+v, want %q", err, result, want)
			}
		}
		if log := w.sim.Log(); len(log) > 0 {
			w.Errorf("sent %v", log)
		}
		w.mustComplete(planOf(risky), gcp.AllowAll(lbplan.DropsDomain))
	})
}

func TestFailureStopsOnlyItsDependants(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Method: http.MethodPost, Path: regexp.MustCompile("addresses")})
		result, err := w.cloud.Apply(w.Context(), planOf(
			step("denied", insert(gcp.Ref("global/addresses/a"), nil)), step("dependant", insertCheck("b"), "denied"),
			step("pause", pause(time.Minute)), step("other", insertCheck("c"), "pause"),
		))
		if denied, ok := errors.AsType[*gcp.PermissionError](err); !ok || denied.Permission != "compute.globalAddresses.create" {
			w.Fatalf("got %v", err)
		}
		if strings.Count(err.Error(), "gcloud projects add-iam-policy-binding acme") != 1 || !strings.HasPrefix(err.Error(), "do denied: ") {
			w.Errorf("want the step and the advice once in %q", err)
		}
		if !slices.Equal(result.Done, []lbplan.StepID{"pause", "other"}) || !slices.Equal(result.NotStarted, []lbplan.StepID{"dependant"}) {
			w.Errorf("got %+v", result)
		}
	})
}

func TestOwnerRecordIsAnnouncedBeforeTheWait(t *testing.T) {
	address := gcp.Ref("global/addresses/ip")
	plan := planOf(step("reserve", insert(address, nil)), step("pause", pause(time.Minute), "reserve"))
	plan.Publish = []lbplan.OwnerRecord{{Domain: "a.test", Name: "a.test.", Type: "A", Data: []string{"<" + address.String() + "#address>"}}}
	inWorld(t, func(w *world) {
		var events []string
		result, err := w.cloud.Apply(w.Context(), must(plan, plan.Seal()), gcp.OnEvent(func(e gcp.Event) {
			if e.Record != nil {
				e.Subject = e.Record.Data[0]
			}
			events = append(events, string(e.Kind)+" "+e.Subject)
		}))
		ip := body.String(w.live(address), "address")
		want := []string{"started reserve", "publish " + ip, "done reserve", "started pause", "waiting pause", "done pause"}
		if diff := cmp.Diff(want, events); diff != "" || err != nil || result.Publish[0].Data[0] != ip || plan.Check() != nil {
			w.Errorf("got %v and %+v, and events:\n%s", err, result, diff)
		}
	})
}

func TestCancelStartsNothingNew(t *testing.T) {
	inWorld(t, func(w *world) {
		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		start := time.Now()
		result, err := w.cloud.Apply(ctx, planOf(step("a", insertCheck("a")), step("pause", pause(time.Hour)), step("b", insertCheck("b"), "a")))
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second || len(w.writes("")) != 1 {
			w.Errorf("got %v after %s and %v", err, time.Since(start), w.writes(""))
		}
		if len(result.Waiting) != 2 || !strings.Contains(result.Waiting[0].Why, "was sent") || result.Waiting[1].Until.IsZero() || len(result.NotStarted) != 1 {
			w.Errorf("got %+v", result)
		}
	})
}

// brokenClock cannot sleep, like that of a simulator which has gone away.
type brokenClock struct{ *gcpsim.Server }

var errGone = errors.New("gone")

func (brokenClock) Sleep(context.Context, time.Duration) error { return errGone }

func TestBrokenClockEndsTheRun(t *testing.T) {
	inWorld(t, func(w *world) {
		cloud := must(gcp.NewSimClient(w.Context(), brokenClock{w.sim}))
		if _, err := cloud.Apply(w.Context(), planOf(step("pause", pause(time.Hour)))); !errors.Is(err, errGone) {
			w.Errorf("got %v", err)
		}
	})
}

func TestRetriesAreBounded(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, Method: http.MethodPost, Count: gcpsim.Forever})
		start := time.Now()
		result, err := w.cloud.Apply(w.Context(), planOf(step("a", insertCheck("a"))))
		if refused, ok := errors.AsType[*gcp.APIError](err); !ok || refused.Status != 503 || len(result.Failed) != 1 || time.Since(start) > 4*time.Minute {
			w.Errorf("got %v after %s", err, time.Since(start))
		}
		for _, attempt := range w.writes("") {
			if first := w.writes("")[0].Path; attempt.Path != first || !strings.Contains(first, "requestId=") {
				w.Fatalf("sent %s after %s, which may have taken effect", attempt.Path, first)
			}
		}
	})
}

func TestRefusedBatchFailsOnlyTheStepAtFault(t *testing.T) {
	inWorld(t, func(w *world) {
		steps := []lbplan.Step{step("bad", addRecord("bad.example.com.", "A", "not an address"))}
		for _, name := range strings.Fields("a b c d e f") {
			steps = append(steps, step(name, addRecord(name+".example.com.", "A", "192.0.2.1")))
		}
		result, _ := w.cloud.Apply(w.Context(), planOf(steps...))
		if len(result.Done) != 6 || len(result.Failed) != 1 || result.Failed[0].Step != "bad" {
			w.Errorf("got %+v", result)
		}
	}, site)
}

func TestForgottenOperationIsSettledByReading(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.FailedPoll, Status: http.StatusNotFound, Count: gcpsim.Forever})
		w.mustComplete(planOf(step("patch", w.change(service, lbplan.Patch, body.Object{"timeoutSec": 40.0}))))
		if len(w.writes("")) != 1 {
			w.Errorf("sent %v", w.writes(""))
		}
	}, site)
}
