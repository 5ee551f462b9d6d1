package exposure_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
)

// A plannedChange is a spec, and what is live beside [plantest.Site]. It goes through the whole planner and Verify.
type plannedChange struct {
	name, live, spec string
	absent, denied   []refs.Ref
	edit             func(*lbplan.Spec)
	want             []string // each hazard, as --allow spells it
}

func checkPlannedChanges(t *testing.T, changes []plannedChange) {
	t.Helper()
	for _, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			file, err := specfile.Parse("spec.yaml", []byte("project: acme\nname: shop\nomitted: keep\n"+c.spec))
			if err != nil {
				t.Fatal(err)
			}
			if c.edit != nil {
				c.edit(file.Spec)
			}
			plan, err := lbplan.New(file.Spec, c.state(t))
			if err != nil {
				t.Fatal(err)
			}
			var got, messages []string
			for _, h := range plan.Hazards() {
				got, messages = append(got, string(h.Kind)+"="+h.Name()), append(messages, h.Message)
			}
			slices.Sort(got)
			if !slices.Equal(got, slices.Sorted(slices.Values(c.want))) {
				t.Errorf("the hazards are %q, want %q\n%s", got, c.want, strings.Join(messages, "\n"))
			}
			if len(plan.Steps) == 0 {
				t.Error("the spec changes nothing")
			}
		})
	}
}

func (c plannedChange) state(t *testing.T) *lbplan.State {
	t.Helper()
	live := plantest.Live(t, plantest.Site, c.live)
	state := &lbplan.State{ObservedAt: live.ObservedAt, Absent: c.absent, Denied: c.denied}
	for r, resource := range live.Resources {
		live.Collections[r.Collection()] = append(live.Collections[r.Collection()], resource)
	}
	for collection, items := range live.Collections {
		if err := state.Add(collection, items...); err != nil {
			t.Fatal(err)
		}
	}
	return state
}
