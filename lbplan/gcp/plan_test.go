package gcp_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

func TestPlanIsObserveAndThenNew(t *testing.T) {
	eachScenario(t, func(t *testing.T, s *scenario) {
		// A trial plan goes on without such a name, and the real one must not.
		refused := *s.spec
		refused.Domains = append(slices.Clone(s.spec.Domains), "not a name")
		inWorld(t, func(w *world) {
			compare := func(when string, spec *lbplan.Spec) {
				describe := func(plan *lbplan.Plan, err error) string { return fmt.Sprintf("%s, %v", must(json.Marshal(plan)), err) }
				want := describe(lbplan.New(spec, must(w.cloud.Observe(w.Context(), spec))))
				if got := describe(w.cloud.Plan(w.Context(), spec)); got != want {
					w.Errorf("%s: got %s\nwant %s", when, got, want)
				}
			}
			compare("at first", s.spec)
			compare("with a bad name", &refused)
			everything := gcp.AllowFunc(func(lbplan.Hazard) bool { return true })
			must(w.cloud.Apply(w.Context(), must(w.cloud.Plan(w.Context(), s.spec)), everything, gcp.Timeout(2*time.Minute)))
			compare("half way", s.spec)
		}, s.seed)
	})
}
