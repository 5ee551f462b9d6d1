package acceptance

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

// TestCarelessHistories applies random and careless edits with every hazard allowed. There
// must be no harm without a hazard, and no hazard but unproven without harm.
func TestCarelessHistories(t *testing.T) {
	seeded.CheckN(t, 4, func(t *rapid.T) { rapid.SyncTest(t, playEstate) })
}

func playEstate(t *rapid.T) {
	w, e := newWorld(t, estateSeed), drawEstate(t)
	var harmed []string
	play := func(text string) {
		w.applyCarelessly(text, rapid.Uint64().Draw(t, "order"), harmed)
		for _, outage := range w.sim.Outages() {
			harmed = append(harmed, outage.Host)
		}
		if address := w.picture().resources["global/addresses/"+e.Address]; address != nil && slices.Contains(e.Domains, outsideName) && rapid.Bool().Draw(t, "outside DNS follows") {
			t.Logf("%s points to %s", outsideName, e.Address)
			w.sim.SetExternalDNS(outsideName, netip.MustParseAddr(textAt(address, "address")))
		}
	}
	play(e.shopSpec())
	if e.Admin = oneOf(t, "shares", "", "", "service", "group", "check"); e.Admin != "" {
		play(e.adminSpec())
	}
	for range rapid.IntRange(1, 5).Draw(t, "specs") {
		if child := w.picture().resources["managedZones/eu"]; child != nil && e.HandRecords["eu.example.com"].Data == "" && rapid.Bool().Draw(t, "delegates") {
			e.HandRecords["eu.example.com"] = record{"NS", strings.Join(listAt[string](child, "nameServers"), " ")}
			play(e.zonesSpec())
		}
		text := e.edit(t)
		if oneOf(t, "slips", false, false, true) {
			text = withoutOneLine(t, text)
		}
		play(text)
	}
}

// applyCarelessly applies a spec with every hazard allowed, unless it is refused, and holds
// the hazards against the harm. harmed are the names that earlier specs took down. It returns the hazards.
func (w *world) applyCarelessly(text string, order uint64, harmed []string) []lbplan.Hazard {
	w.Helper()
	// A new simulator knows only what is served now, so no earlier outage can hide one.
	w.edit(func(snapshot string) string { return snapshot })
	w.Logf("spec:\n%s", text)
	spec, plan, err := w.planFile("project: acme\n" + text)
	if _, refused := errors.AsType[*lbplan.SpecError](err); refused {
		w.Logf("refused: %v", err)
		return nil
	} else if err != nil {
		w.Fatalf("not a refusal that an operator can act on: %v", err)
	}
	w.Logf("%v", lazy(plan.Steps))
	dropsLast := putOff(*plan, dropsADomain)
	dawdle(plan, order)
	snapshot := w.sim.Snapshot()
	seen := w.witness(plan, harmed)
	w.wantHazardForEachHarm(seen, spec.Domains)
	if !seen.result.Complete() { // it waits for something that is dead, and may not have come to its hazards
		w.Logf("waiting: %+v", seen.result.Waiting)
		return plan.Hazards()
	}
	falseAlarms := lists.Filter(plan.Hazards(), seen.refutes)
	for _, origin := range seen.before.ruleAddresses() {
		if len(falseAlarms) > 0 {
			falseAlarms = lists.Filter(falseAlarms, newWorld(w.tester, snapshot).behindProxy(origin).witness(plan, harmed).refutes)
		}
	}
	if len(falseAlarms) > 0 { // a name may have left before the harm came, which another order does not spare it
		falseAlarms = lists.Filter(falseAlarms, newWorld(w.tester, snapshot).witness(dropsLast, harmed).refutes)
	}
	if len(falseAlarms) > 0 {
		w.Fatalf("false alarm: %v; the outages are %v, and the losses %v", falseAlarms, seen.outages, seen.losses)
	}
	w.wantEmpty(spec)
	return plan.Hazards()
}

func dropsADomain(s lbplan.Step) bool {
	return slices.ContainsFunc(s.Hazards, func(h lbplan.Hazard) bool { return h.Kind == lbplan.DropsDomain })
}

func (w *world) planFile(text string) (*lbplan.Spec, *lbplan.Plan, error) {
	file, err := specfile.Parse("spec.yaml", []byte(text))
	if err != nil {
		return nil, nil, err
	}
	live, err := w.cloud.Observe(context.Background(), file.Spec)
	if err != nil {
		return nil, nil, err
	}
	plan, err := lbplan.New(file.Spec, live)
	return file.Spec, plan, err
}
