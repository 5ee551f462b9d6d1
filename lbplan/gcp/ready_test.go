package gcp_test

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const attachment = "projects/producer/regions/europe-west1/serviceAttachments/api"

var unprobedGroups = gcpsim.WithSnapshot([]byte(`{"projects/acme/regions/europe-west1/networkEndpointGroups": [
	{"name": "canary", "networkEndpointType": "SERVERLESS", "cloudRun": {"service": "web", "tag": "canary"}},
	{"name": "masked", "networkEndpointType": "SERVERLESS", "cloudRun": {"urlMask": "<service>.example.com"}},
	{"name": "kms", "networkEndpointType": "PRIVATE_SERVICE_CONNECT", "pscTargetService": "europe-west1-cloudkms.googleapis.com"},
	{"name": "psc", "networkEndpointType": "PRIVATE_SERVICE_CONNECT", "pscTargetService": "` + attachment + `"}
]}`))

func regionalGroup(name string) refs.Ref {
	return gcp.Ref("regions/europe-west1/networkEndpointGroups/" + name)
}

func untilReady(name string) *lbplan.Wait {
	return &lbplan.Wait{Until: lbplan.Ready, Resource: regionalGroup(name)}
}

func readyPlan(name string) *lbplan.Plan { return planOf(step("ready", untilReady(name))) }

func TestAReadyGroupCostsNoTime(t *testing.T) {
	for name, unconfirmed := range map[string]int{"canary": 0, "psc": 0, "masked": 1, "kms": 1} {
		inWorld(t, func(w *world) {
			start := time.Now()
			result, err := w.cloud.Apply(w.Context(), readyPlan(name))
			if err != nil || !result.Complete() || len(result.Unconfirmed) != unconfirmed || time.Since(start) > 0 {
				w.Errorf("%s: got %v and %+v after %s", name, err, result, time.Since(start))
			}
		}, unprobedGroups)
	}
}

func TestAWaitForCloudRunSaysWhy(t *testing.T) {
	for why, service := range map[string]gcpsim.CloudRunService{
		"there is no Cloud Run service web in region europe-west1": {Name: "wbe"},
		"is not ready (CONDITION_FAILED: The revision":             {Name: "web", NotReady: true, Tags: []string{"canary"}},
		"has no tag canary (its tags: blue, green)":                {Name: "web", Tags: []string{"green", "blue"}},
		"has no tag canary (its tags: none)":                       {Name: "web"},
	} {
		inWorld(t, func(w *world) {
			w.sim.SetCloudRunServices("acme", "europe-west1", service)
			w.mustWait(readyPlan("canary"), why, gcp.NoWait())

			time.AfterFunc(time.Minute, func() {
				w.sim.SetCloudRunServices("acme", "europe-west1", gcpsim.CloudRunService{Name: "web", Tags: []string{"canary"}})
			})
			if took := w.mustComplete(readyPlan("canary")); took < time.Minute || took > 80*time.Second {
				w.Errorf("%s: it took %s to see a service that was mended after a minute", why, took)
			}
		}, unprobedGroups)
	}
}

func TestARefusedReadOfCloudRunNamesTheRole(t *testing.T) {
	for _, kind := range []gcpsim.FaultKind{gcpsim.PermissionDenied, gcpsim.APIDisabled} {
		inWorld(t, func(w *world) {
			w.sim.Inject(gcpsim.Fault{Kind: kind, Path: regexp.MustCompile(`^/v2/`), Count: gcpsim.Forever})
			_, err := w.cloud.Apply(w.Context(), readyPlan("canary"))
			_, denied := errors.AsType[*gcp.PermissionError](err)
			_, disabled := errors.AsType[*gcp.DisabledError](err)
			if denied != (kind == gcpsim.PermissionDenied) || disabled == denied || !strings.Contains(err.Error(), "roles/run.viewer") {
				w.Errorf("%s: got %v", kind, err)
			}
		}, unprobedGroups)
	}
}

func TestAWaitForAConnection(t *testing.T) {
	inWorld(t, func(w *world) {
		fields := body.Object{"networkEndpointType": "PRIVATE_SERVICE_CONNECT", "pscTargetService": attachment}
		w.mustWait(planOf(step("create", insert(regionalGroup("new"), fields)), step("ready", untilReady("new"), "create")), "is PENDING", gcp.NoWait())
		w.mustComplete(readyPlan("new"), gcp.Timeout(time.Minute))

		w.sim.SetAttachmentStatus(attachment, "NEEDS_ATTENTION")
		w.mustWait(readyPlan("new"), "is NEEDS_ATTENTION", gcp.Timeout(time.Hour))
		for _, status := range []string{"REJECTED", "CLOSED"} {
			w.sim.SetAttachmentStatus(attachment, status)
			if _, err := w.cloud.Apply(w.Context(), readyPlan("new")); err == nil || !strings.Contains(err.Error(), status) {
				w.Errorf("%s: got %v", status, err)
			}
		}
		w.meddle(http.MethodDelete, "/compute/v1/"+regionalGroup("new").String(), "")
		time.Sleep(time.Minute)
		if _, err := w.cloud.Apply(w.Context(), readyPlan("new")); !errors.Is(err, gcp.ErrStale) {
			w.Errorf("for a deleted group, got %v", err)
		}
	})
}

func TestAConnectionsFirstStatusIsNoChange(t *testing.T) {
	inWorld(t, func(w *world) {
		r := regionalGroup("psc")
		earlier := w.live(r)
		delete(earlier, "pscData")
		w.mustComplete(planOf(step("delete", &lbplan.Write{Resource: r, Method: lbplan.Delete, Expect: kinds.Digest(r.Kind, earlier)})))
	}, unprobedGroups)
}
