package gcp_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

func TestAVetoStopsOneStepAndThoseAfterIt(t *testing.T) {
	errFrozen := errors.New("changes are frozen")
	later := step("later", insertCheck("later"))
	later.After = []lbplan.StepID{"vetoed"}
	plan := planOf(step("vetoed", insertCheck("vetoed")), later, step("beside", insertCheck("beside")))
	inWorld(t, func(w *world) {
		var asked []lbplan.StepID
		result, err := w.cloud.Apply(w.Context(), plan, gcp.BeforeStep(func(s lbplan.Step) error {
			if asked = append(asked, s.ID); s.ID == "vetoed" {
				return errFrozen
			}
			return nil
		}))
		if !errors.Is(err, errFrozen) || !errors.Is(err, gcp.ErrVetoed) || len(result.Failed) != 1 || result.Failed[0].Step != "vetoed" {
			w.Errorf("got %v and %+v", err, result)
		}
		if !slices.Equal(asked, []lbplan.StepID{"vetoed", "beside"}) || !slices.Equal(result.Done, []lbplan.StepID{"beside"}) || len(w.writes("")) != 1 {
			w.Errorf("asked about %v, and got %+v after %v", asked, result, w.writes(""))
		}
	})
}

func TestAnEmptyListAllowsNothing(t *testing.T) {
	plan := planOf(risky(step("a", insertCheck("a")), lbplan.Hazard{Kind: lbplan.DropsDomain, Subject: "a.example.com"}))
	inWorld(t, func(w *world) {
		for _, none := range [][]string{nil, {}, {""}} {
			if _, err := w.cloud.Apply(w.Context(), plan, gcp.AllowEach(lbplan.DropsDomain, none)); !isA[*gcp.HazardError](err) {
				w.Errorf("with %q: got %v", none, err)
			}
		}
		w.mustComplete(plan, gcp.AllowEach(lbplan.DropsDomain, []string{"b.example.com", "a.example.com"}))
	})
}
