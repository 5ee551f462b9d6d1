package gcp_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

// conflicts holds work of each sort, with another writer's edit that makes it stale.
var conflicts = map[string]struct {
	work   func(w *world) any
	meddle func(w *world)
}{
	"patch": {
		func(w *world) any { return w.change(service, lbplan.Patch, body.Object{"timeoutSec": 40.0}) },
		func(w *world) { w.patch(service, body.Object{"timeoutSec": 99}) },
	},
	"delete": {
		func(w *world) any { return w.change(certMap, lbplan.Delete, nil) },
		func(w *world) {
			w.meddle(http.MethodPatch, "/v1/"+certMap.String()+"?updateMask=description", `{"description": "mine"}`)
		},
	},
	"patch of what is gone": {
		func(w *world) any { return w.change(certMap, lbplan.Patch, body.Object{"description": "ours"}) },
		func(w *world) { w.meddle(http.MethodDelete, "/v1/"+certMap.String(), "") },
	},
	"insert": {
		func(*world) any { return insertCheck("new") },
		func(w *world) {
			w.meddle(http.MethodPost, "/compute/v1/projects/acme/global/healthChecks", body.Text(insertCheck("new").Body))
		},
	},
	"record": {
		func(*world) any { return addRecord("www.example.com.", "A", "192.0.2.1") },
		func(w *world) {
			theirs := addRecord("www.example.com.", "A", "192.0.2.99").Add
			w.meddle(http.MethodPost, "/dns/v1/"+zone.String()+"/changes", body.Text(body.Object{"additions": theirs}))
		},
	},
}

// mustBeStale applies a plan that must stop with that many writes accepted, the other writer's among them.
func (w *world) mustBeStale(plan *lbplan.Plan, accepted int) *gcp.Result {
	w.Helper()
	result, err := w.cloud.Apply(w.Context(), plan)
	for _, write := range w.writes("") {
		if write.Status < http.StatusMultipleChoices {
			accepted--
		}
	}
	if !errors.Is(err, gcp.ErrStale) || accepted != 0 {
		w.Errorf("got %v after %v", err, w.writes(""))
	}
	return result
}

func TestEditBeforeApplyStopsEveryWrite(t *testing.T) {
	for name, conflict := range conflicts {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				plan := planOf(step("first", insertCheck("first")), step("work", conflict.work(w), "first"))
				conflict.meddle(w)
				time.Sleep(6 * time.Second)
				w.mustBeStale(plan, 1)
			}, site)
		})
	}
}

func TestEditDuringAWaitStopsTheRun(t *testing.T) {
	for name, conflict := range conflicts {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				plan := planOf(
					step("pause", pause(time.Hour)), step("work", conflict.work(w), "pause"),
					step("longer", pause(2*time.Hour)), step("unrelated", insertCheck("unrelated"), "longer"),
				)
				time.AfterFunc(time.Minute, func() { conflict.meddle(w) })
				if result := w.mustBeStale(plan, 1); len(result.Failed) != 1 || len(result.Waiting) != 1 || len(result.NotStarted) != 1 {
					w.Errorf("got %+v", result)
				}
			}, site)
		})
	}
}

// onceBefore runs f before the first request that matches.
func (w *world) onceBefore(matches func(gcpsim.Request) bool, f func()) {
	var ran atomic.Bool
	w.sim.BeforeRequest(func(r gcpsim.Request) {
		if matches(r) && ran.CompareAndSwap(false, true) {
			f()
		}
	})
}

func TestFingerprintCatchesAnEditAfterTheCheck(t *testing.T) {
	inWorld(t, func(w *world) {
		w.onceBefore(isWrite, func() { conflicts["patch"].meddle(w) })
		w.mustBeStale(planOf(step("work", conflicts["patch"].work(w))), 1)
	}, site)
}

func TestSecondWriteExpectsOnlyTheFirst(t *testing.T) {
	twice := func(w *world) *lbplan.Plan {
		return planOf(
			step("first", w.change(service, lbplan.Patch, body.Object{"timeoutSec": 40.0, "enableCDN": true})),
			step("second", w.change(service, lbplan.Patch, body.Object{"timeoutSec": 50.0}), "first"),
		)
	}
	inWorld(t, func(w *world) { w.mustComplete(twice(w)) }, site)
	for _, edit := range []body.Object{{"description": "mine"}, {"timeoutSec": 99}} {
		inWorld(t, func(w *world) {
			readsBack := func(r gcpsim.Request) bool { return strings.HasSuffix(r.Path, "/web") && len(w.writes("")) > 0 }
			w.onceBefore(readsBack, func() { w.patch(service, edit) })
			w.mustBeStale(twice(w), 2)
		}, site)
	}
}

func TestDeletingWhatIsGoneSucceeds(t *testing.T) {
	inWorld(t, func(w *world) {
		plan := planOf(step("delete", w.change(certMap, lbplan.Delete, nil)))
		w.onceBefore(isWrite, func() { w.meddle(http.MethodDelete, "/v1/"+certMap.String(), "") })
		w.mustComplete(plan)
		w.mustComplete(plan)
	}, site)
}

func TestCertificateIssuedMeanwhileIsNotLetGo(t *testing.T) {
	inWorld(t, func(w *world) {
		must(w.cloud.Apply(w.Context(), domainsPlan(1), gcp.NeverBlock()))
		remove := w.change(gcp.Ref("locations/global/certificateMaps/edge/certificateMapEntries/d0"), lbplan.Delete, nil)
		remove.Unissued = []refs.Ref{gcp.Ref("locations/global/certificates/d0")}
		w.mustBeStale(planOf(step("pause", pause(2*time.Hour)), step("remove", remove, "pause")), len(w.writes("")))
	}, site)
}
