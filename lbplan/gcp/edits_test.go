package gcp_test

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

var proxy = gcp.Ref("global/targetHttpsProxies/tls")

func certificates(names string) []refs.Ref {
	return lists.Map(strings.Fields(names), func(name string) refs.Ref { return gcp.Ref("global/sslCertificates/" + name) })
}

// withList makes a proxy that holds a, b, c and d, and a certificate e that it does not hold.
func (w *world) withList() {
	var steps []lbplan.Step
	for _, r := range certificates("a b c d e") {
		steps = append(steps, step(r.Name, insert(r, body.Object{"type": "MANAGED", "managed": body.Object{"domains": []any{r.Name + ".example.com"}}})))
	}
	w.mustComplete(planOf(append(steps, step("proxy", insert(proxy, body.Object{
		"urlMap": gcp.Ref("global/urlMaps/web").Link(), "sslCertificates": body.List(lists.Map(certificates("a b c d"), refs.Ref.Link)),
	}), "a", "b", "c", "d"))...))
}

func (w *world) editList(edit lbplan.ListEdit) *lbplan.Write {
	write := w.change(proxy, lbplan.Patch, nil)
	write.Edit = &edit
	return write
}

func (w *world) detach(name string) *lbplan.Write {
	return w.editList(lbplan.ListEdit{Detach: certificates(name)})
}

// planOnList is like planOf, and has the proxy read, as Verify needs for an edit.
func planOnList(steps ...lbplan.Step) *lbplan.Plan {
	plan := planOf(steps...)
	plan.Reads = []lbplan.Read{{Collection: proxy.Collection()}}
	return must(plan, plan.Seal())
}

func (w *world) wantList(want string) {
	w.Helper()
	if got := strings.Join(lists.Map(body.Elements[string](w.live(proxy), "sslCertificates"), path.Base), " "); got != want {
		w.Errorf("the list is %q, want %q", got, want)
	}
}

func TestEditsThatAreReadyTogetherTakeTurns(t *testing.T) {
	for _, kind := range []gcpsim.FaultKind{gcpsim.LostReply, gcpsim.FailedOperation, gcpsim.ServerError, gcpsim.NotReady} {
		for nth := 1; nth <= 3; nth++ {
			t.Run(fmt.Sprint(kind, nth), func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.withList()
					plan := planOnList(
						step("a", w.editList(lbplan.ListEdit{Detach: certificates("a"), Heirs: certificates("d")})),
						step("b", w.detach("b")), step("e", w.editList(lbplan.ListEdit{Attach: certificates("e")})),
					)
					w.sim.Inject(gcpsim.Fault{Kind: kind, Method: http.MethodPatch, Nth: nth})
					w.mustComplete(plan)
					w.wantList("d c e")
					if err := plan.Check(); err != nil || len(w.refusedWrites()) > 0 {
						w.Errorf("%v; refused: %v", err, w.refusedWrites())
					}
				}, site)
			})
		}
	}
}

func TestFailedEditStopsNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withList()
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Method: http.MethodPatch})
		result, err := w.cloud.Apply(w.Context(), planOnList(step("a", w.detach("a")), step("b", w.detach("b"))))
		if !isA[*gcp.PermissionError](err) || errors.Is(err, gcp.ErrStale) || len(result.Failed) != 1 {
			w.Errorf("got %v, %+v", err, result)
		}
		w.wantList("a c d")
	}, site)
}

func TestEditExpectsOnlyTheOtherEdits(t *testing.T) {
	for _, meddles := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.withList()
			// The edit that the plan lists last runs first.
			plan := planOnList(step("pause", pause(time.Hour)), step("a", w.detach("a"), "pause"), step("b", w.detach("b")))
			if !meddles {
				w.mustComplete(plan)
				w.wantList("c d")
				return
			}
			time.AfterFunc(time.Minute, func() {
				w.patch(proxy, body.Object{"sslCertificates": body.List(lists.Map(certificates("a c"), refs.Ref.Link))})
			})
			w.mustBeStale(plan, len(w.writes(""))+2)
			w.wantList("a c")
		}, site)
	}
}

func TestEnoughCountsWhicheverStepsEnd(t *testing.T) {
	inWorld(t, func(w *world) {
		plan := planOf(
			step("slow", pause(9*time.Hour)), step("second", pause(2*time.Hour)), step("first", pause(time.Hour)),
			step("two", &lbplan.Wait{Until: lbplan.Enough, Count: 2, Among: []lbplan.StepID{"slow", "second", "first"}}),
			step("then", pause(8*time.Hour), "two"),
		)
		if took := w.mustComplete(plan); took.Round(time.Minute) != 10*time.Hour || plan.Duration() != 10*time.Hour {
			w.Errorf("it took %s, and was expected to take %s", took, plan.Duration())
		}
		for _, wait := range []lbplan.Wait{{Count: 2, Among: []lbplan.StepID{"a", "a"}}, {Count: 2, Among: []lbplan.StepID{"a"}}, {Among: []lbplan.StepID{"a"}}, {Count: 1, Among: []lbplan.StepID{"b"}}} {
			wait.Until = lbplan.Enough
			if _, err := w.cloud.Apply(w.Context(), planOf(step("a", pause(0)), step("b", &wait))); !errors.Is(err, lbplan.ErrAltered) {
				w.Errorf("%+v gave %v", wait, err)
			}
		}
	}, site)
}
