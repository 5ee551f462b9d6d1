package acceptance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan/gcp"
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

func TestABorrowedBackendThatGoesColdMakesTheRunStale(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(lodger("a"))
		plan, leaves := w.plan(w.spec(borrower("b", "a"))), w.plan(w.spec(team("a", "[]")))
		_, err := w.cloud.Apply(context.Background(), plan, gcp.OnEvent(func(e gcp.Event) {
			if e.Kind == gcp.StepDone && strings.HasPrefix(string(e.Step), "healthy") {
				w.run(leaves)
			}
		}))
		if w.wantText(fmt.Sprint(err), "stopped using backendServices/a"); !errors.Is(err, gcp.ErrStale) {
			w.Fatalf("got %v", err)
		}
		w.wantWrites(w.apply(borrower("b", "a")), `^PUT .*b\.warm\.safelb`, "^PUT")
	})
}

func TestABorrowedBackendThatIsChangedMakesTheRunStale(t *testing.T) {
	onSharedMap(t, func(w *world) {
		idle := team("a", "[]")
		w.apply(idle)
		time.Sleep(time.Hour)
		plan, regroups := w.plan(w.spec(borrower("b", "a"))), w.plan(w.spec(strings.Replace(idle, "g2", "g3", 1)))
		_, err := w.cloud.Apply(context.Background(), plan, gcp.OnEvent(func(e gcp.Event) {
			if e.Kind == gcp.StepDone && strings.HasPrefix(string(e.Step), "warm") {
				w.run(regroups)
			}
		}))
		if w.wantText(fmt.Sprint(err), "backendServices/a was changed"); !errors.Is(err, gcp.ErrStale) {
			w.Fatalf("got %v", err)
		}
		w.apply(borrower("b", "a"))
	})
}
