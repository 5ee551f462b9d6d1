package lbplan_test

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
)

// A mutation takes from a plan the edge from early to late or, if late is nil, the wait in early.
type mutation struct {
	plan        *lbplan.Plan
	live        *lbplan.State
	early, late *lbplan.Step
}

// spareMutations are the kinds of edge and wait that the promise does not need.
var spareMutations = []struct {
	why     string
	applies func(m mutation) bool
}{
	{"other edges imply it", func(m mutation) bool {
		return m.late != nil && slices.ContainsFunc(m.late.After, func(id lbplan.StepID) bool {
			return id != m.early.ID && m.ancestors(m.step(id))[m.early.ID]
		})
	}},
	{"the wait cannot end before its cause, and the edge only saves polling", func(m mutation) bool {
		return awaits(m.late, lbplan.Issued) || awaits(m.late, lbplan.Active) || awaits(m.late, lbplan.Ready)
	}},
	{"saved plans of earlier releases have no wait for a Cloud Run or PSC group", func(m mutation) bool {
		return m.late == nil && awaits(m.early, lbplan.Ready)
	}},
	{"no write follows the wait, which tells when the change is complete", func(m mutation) bool {
		wait := cmp.Or(m.late, m.early)
		return wait.Wait != nil && !slices.ContainsFunc(m.plan.Steps, func(s lbplan.Step) bool { return s.Wait == nil && m.ancestors(&s)[wait.ID] })
	}},
	{"publishing a challenge first only speeds up issuance", func(m mutation) bool {
		return m.early.Records != nil && m.late != nil && m.late.Write != nil && m.late.Write.Resource.Kind == refs.Certificates
	}},
	{"nothing is served yet, and the later step does not refer to the earlier", func(m mutation) bool {
		return len(m.live.List(refs.ForwardingRules)) == 0 && (m.late == nil || m.early.Write == nil ||
			!strings.Contains(body.Text([]any{m.late.Write, m.late.Records}), m.early.Write.Resource.String()))
	}},
	{"the wait matters only after an interrupted run, whose writes may not have spread", func(m mutation) bool {
		return m.early.Wait != nil && !slices.ContainsFunc(m.plan.Steps, func(s lbplan.Step) bool { return s.Wait == nil && m.ancestors(m.early)[s.ID] })
	}},
	{"an entry is active long before its new certificate serves", func(m mutation) bool {
		return awaits(m.early, lbplan.Active) && slices.ContainsFunc(m.plan.Steps, func(s lbplan.Step) bool { return awaits(&s, lbplan.Issued) })
	}},
	{"the plan only adds a name that has no address yet, and so no clients", func(m mutation) bool {
		return awaits(m.early, lbplan.Issued) && !slices.ContainsFunc(m.plan.Steps, func(s lbplan.Step) bool {
			return s.Write != nil && s.Write.Method != lbplan.Insert || s.Records != nil && len(s.Records.Delete) > 0
		})
	}},
	{"the PRIMARY entry serves the name only in a later run, which its own entry would then hide", func(m mutation) bool {
		return m.early.Write != nil && m.early.Write.Body["hostname"] != nil && m.late != nil && m.late.Write != nil && m.late.Write.Body["matcher"] != nil
	}},
	{"the API orders the stages of a migration, and each of them serves", func(m mutation) bool {
		return strings.Contains(body.Text(m.plan.Steps), "MigrationState") && (m.early.Wait != nil || m.late.Wait != nil)
	}},
	{"the plan declares an outage for the name", func(m mutation) bool {
		return m.late != nil && slices.ContainsFunc(m.late.Hazards, func(h lbplan.Hazard) bool { return h.Kind == lbplan.Outage })
	}},
	{"the wait finds a Cloud Run service or a connection that is broken, and no order of steps breaks one", func(m mutation) bool {
		return awaits(m.early, lbplan.Ready) || awaits(m.late, lbplan.Ready)
	}},
	{"Verify takes a zone to be delegated, and the wait finds one that is not", func(m mutation) bool {
		return confirmsZone(m.early) || confirmsZone(m.late)
	}},
	{"the pause after a zone is confirmed outlasts the TTL too", func(m mutation) bool {
		return m.early.Records != nil && awaits(m.late, lbplan.Elapsed) && slices.ContainsFunc(m.plan.Steps, func(s lbplan.Step) bool {
			return confirmsZone(&s) && len(m.early.Records.Delete) == 1 && int64(s.Wait.Duration.Seconds()) >= m.early.Records.Delete[0].TTL && m.ancestors(&s)[m.early.ID]
		})
	}},
	{"DNS sends nobody to the address while its two rules come or go", func(m mutation) bool {
		writesRule := func(s *lbplan.Step) bool {
			return s != nil && s.Write != nil && s.Write.Resource.Kind == refs.ForwardingRules
		}
		return writesRule(m.early) && writesRule(m.late) && slices.ContainsFunc(m.plan.Steps, func(s lbplan.Step) bool { return awaits(&s, lbplan.Moved) })
	}},
}

func confirmsZone(s *lbplan.Step) bool { return s != nil && strings.Contains(string(s.ID), "confirm ") }

func awaits(s *lbplan.Step, c lbplan.Condition) bool {
	return s != nil && s.Wait != nil && s.Wait.Until == c
}

func (m mutation) step(id lbplan.StepID) *lbplan.Step {
	return &m.plan.Steps[slices.IndexFunc(m.plan.Steps, func(s lbplan.Step) bool { return s.ID == id })]
}

func (m mutation) ancestors(of *lbplan.Step) map[lbplan.StepID]bool {
	found := map[lbplan.StepID]bool{}
	for _, s := range slices.Backward(m.plan.Steps) {
		if s.ID == of.ID || found[s.ID] {
			for _, id := range s.After {
				found[id] = true
			}
		}
	}
	return found
}

func (m mutation) String() string {
	if m.late == nil {
		return "the wait " + string(m.early.ID)
	}
	return "the edge from " + string(m.early.ID) + " to " + string(m.late.ID)
}

func (m mutation) apply() *lbplan.Plan {
	mutant := *m.plan
	mutant.Steps = slices.Clone(mutant.Steps)
	for i, s := range mutant.Steps {
		switch {
		case m.late == nil && s.ID == m.early.ID:
			mutant.Steps[i].Wait = &lbplan.Wait{Until: lbplan.Elapsed}
		case m.late != nil && s.ID == m.late.ID:
			mutant.Steps[i].After = slices.DeleteFunc(slices.Clone(s.After), func(id lbplan.StepID) bool { return id == m.early.ID })
		}
	}
	return &mutant
}

func mutationsOf(plan *lbplan.Plan, live *lbplan.State) (all []mutation) {
	base := mutation{plan: plan, live: live}
	for i := range plan.Steps {
		s := &plan.Steps[i]
		if s.Wait != nil && (s.Wait.Until != lbplan.Elapsed || s.Wait.Duration > 0) {
			all = append(all, mutation{plan, live, s, nil})
		}
		for _, id := range s.After {
			all = append(all, mutation{plan, live, base.step(id), s})
		}
	}
	return all
}

const mutationCaught = "Verify finds a counterexample"

// outcome says what became of a mutation, or returns "" if nothing explains it.
func (m mutation) outcome() string {
	if _, found := errors.AsType[*lbplan.Violation](lbplan.Verify(m.apply(), m.live)); found {
		return mutationCaught
	}
	for _, spare := range spareMutations {
		if spare.applies(m) {
			return spare.why
		}
	}
	return ""
}

func scenarioMutations(t *testing.T, dir string) []mutation {
	t.Helper()
	file, err := specfile.Read(filepath.Join(dir, "spec.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := os.ReadFile(filepath.Join(dir, "current.json"))
	if err != nil {
		t.Fatal(err)
	}
	live, err := lbplan.ReadSnapshot(bytes.NewReader(snapshot))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := lbplan.New(file.Spec, live)
	if _, refused := errors.AsType[*lbplan.SpecError](err); refused {
		return nil
	}
	if err != nil {
		t.Fatalf("%s: %v", dir, err)
	}
	return mutationsOf(plan, live)
}

func TestVerifyMissesNoNeededEdgeOrWait(t *testing.T) {
	dirs, err := filepath.Glob("testdata/scenarios/*/spec.yaml")
	if err != nil {
		t.Fatal(err)
	}
	outcomes := map[string]int{}
	for _, spec := range dirs {
		for _, m := range scenarioMutations(t, filepath.Dir(spec)) {
			outcome := m.outcome()
			if outcomes[outcome]++; outcome == "" {
				t.Errorf("%s passes without %s", filepath.Dir(spec), m)
			}
		}
	}
	t.Logf("%4d %s", outcomes[mutationCaught], mutationCaught)
	for _, spare := range spareMutations {
		t.Logf("%4d %s", outcomes[spare.why], spare.why)
	}
	if outcomes[mutationCaught] == 0 {
		t.Error("no mutation was caught")
	}
}
