package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func borrower(name, backend string) string {
	return fmt.Sprintf("name: %s\nurlMap: {name: shop}\nhosts: [{names: [%[1]s.example.com], defaultService: %s}]", name, backend)
}

func TestHostsFollowTheReplacementOfABorrowedBackend(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(strings.Replace(landlord(wwwRule), "healthChecks: [http], backends: [{group: g1}]", "backends: [{group: run}]", 1) +
			"networkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: app}}]")
		w.apply(borrower("a", "web"))
		// The way back to instances takes a replacement, which the owner's own routes do not trust yet.
		w.interruptAt(w.plan(w.spec(landlord(wwwRule))), "urlMaps", 1)
		w.wantEmpty(w.spec(borrower("a", "web")))

		w.apply(landlord(wwwRule))
		w.wantWrites(w.apply(borrower("a", "web")), "^PUT")
		w.wantOrder(w.apply(landlord(wwwRule)), `^DELETE \S*/backendServices/web\?`)
		w.wantEmpty(w.spec(borrower("a", "web")))
		w.wantWrites(w.apply(borrower("b", "web")), "^PUT")
	})
}

// wantOvertaken applies a plan, and all of another just before one of its steps. The first must then be stale.
func (w *world) wantOvertaken(plan, other *lbplan.Plan, before, why string) {
	w.Helper()
	_, err := w.cloud.Apply(context.Background(), plan, gcp.BeforeStep(func(s lbplan.Step) error {
		if string(s.ID) == "change global/"+before {
			w.run(other)
		}
		return nil
	}))
	if w.wantText(fmt.Sprint(err), why); !errors.Is(err, gcp.ErrStale) {
		w.Fatalf("got %v", err)
	}
}

func TestABorrowedBackendThatGoesColdMakesTheRunStale(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(lodger("a"))
		w.wantOvertaken(w.plan(w.spec(borrower("b", "a"))), w.plan(w.spec(team("a", "[]"))), "urlMaps/shop", "stopped using backendServices/a")
		w.wantWrites(w.apply(borrower("b", "a")), `^PUT .*b\.warm\.safelb`, "^PUT")
	})
}

// One spec changes its idle backend while another routes to it. Whichever comes second must stop.
func TestAnIdleBackendIsChangedAsItIsBorrowed(t *testing.T) {
	idle := strings.Replace(team("a", "[]"), "[http]", "[a]", 1) + "healthChecks: [{name: a, httpHealthCheck: {port: 80}}]\n"
	for changed, edited := range map[string]string{
		"backendServices/a": strings.Replace(idle, "g2", "g3", 1),
		"healthChecks/a":    strings.Replace(idle, "80", "81", 1),
	} {
		t.Run(changed+" first", func(t *testing.T) {
			onSharedMap(t, func(w *world) {
				w.apply(idle)
				w.wantOvertaken(w.plan(w.spec(borrower("b", "a"))), w.plan(w.spec(edited)), "urlMaps/shop #2", changed+" was changed")
				w.apply(borrower("b", "a"))
			})
		})
		t.Run(changed+" second", func(t *testing.T) {
			onSharedMap(t, func(w *world) {
				w.apply(idle)
				w.wantOvertaken(w.plan(w.spec(edited)), w.plan(w.spec(borrower("b", "a"))), changed, "started using backendServices/a")
				w.wantText(w.plan(w.spec(edited)).String(), "wait until healthy")
				w.apply(edited)
			})
		})
	}
}

func TestASavedPlanGoesOnIfItSuitsABackendThatIsNowBorrowed(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(team("a", "[]"))
		spec := w.spec(strings.Replace(team("a", "[]"), "[http],", "[http], timeoutSec: 60,", 1))
		saved := w.plan(spec)
		w.apply(borrower("b", "a"))
		w.finishSaved(saved, spec, false)
	})
}

func TestWritesToIdleBackendsShareTheirReadsOfTheMap(t *testing.T) {
	inProject(t, func(w *world) {
		const count = 40
		spec := func(timeout int) string {
			text := "name: a\nurlMap: {name: shop}\nhosts: []\nbackendServices:\n"
			for i := range count {
				text += fmt.Sprintf("  - {name: a%d, timeoutSec: %d, healthChecks: [http], backends: [{group: g2}]}\n", i, timeout)
			}
			return text
		}
		w.apply(landlord(wwwRule))
		w.apply(spec(30))
		plan, reads := w.plan(w.spec(spec(60))), 0
		before := len(w.sim.Log())
		w.run(plan)
		for _, r := range w.sim.Log()[before:] {
			reads += lists.Count(r.Method == http.MethodGet && strings.Contains(r.Path, "/urlMaps/shop"))
		}
		if reads > count/4 {
			w.Fatalf("%d writes read the URL map %d times", count, reads)
		}
	}, gcpsim.WithLatency(50*time.Millisecond))
}
