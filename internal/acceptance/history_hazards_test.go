package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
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
	dawdle(plan, order)
	snapshot := w.sim.Snapshot()
	seen := w.witness(plan, harmed)
	w.wantHazardForEachHarm(seen)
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
	if len(falseAlarms) > 0 {
		w.Fatalf("false alarm: %v; the outages are %v, and the losses %v", falseAlarms, seen.outages, seen.losses)
	}
	w.wantEmpty(spec)
	return plan.Hazards()
}

// A testimony is all that the simulator and some clients saw of one run.
type testimony struct {
	consent
	result      *gcp.Result
	visited     visits // before it
	outages     []gcpsim.Outage
	losses      []gcpsim.Loss
	lostHTTPS   []string // the simulator does not say which port failed, and counts a name that falls with a wildcard as that
	routeLosses []routeLoss
}

// witness applies a plan with every hazard allowed.
func (w *world) witness(plan *lbplan.Plan, harmed []string) testimony {
	w.Helper()
	t := testimony{consent: consent{hazards: plan.Hazards(), before: w.picture()}}
	subjects := lists.Map(t.hazards, func(h lbplan.Hazard) string { return h.Subject })
	named := lists.Filter(subjects, func(subject string) bool { return strings.Contains(subject, ".") })
	t.visited = w.visitAll(t.before, slices.Concat(estateDomains, named, harmed, []string{"admin.example.com"}), harmed)
	var err error
	if t.result, err = w.applyPatiently(context.Background(), plan, gcp.Timeout(24*time.Hour)); err != nil {
		w.Fatalf("apply: %v", err)
	}
	time.Sleep(2 * time.Hour)
	w.writes()
	t.after, t.outages, t.losses = w.picture(), w.sim.Outages(), w.sim.Losses()
	revisited := w.visitAll(t.after, slices.Concat(t.visited.secure, t.visited.plain), nil)
	t.lostHTTPS, t.routeLosses = lists.OnlyIn(t.visited.secure, revisited.secure), t.compareRoutes(t.visited, revisited)
	return t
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

func (w *world) wantHazardForEachHarm(t testimony) {
	w.Helper()
	for _, outage := range t.outages {
		// A name that led to no rule, and was not served elsewhere, had nothing to lose.
		addresses, _ := t.before.resolve(outage.Host, trail{}, 8)
		wasDark := len(addresses) == 0 && !t.before.trailOf(outage.Host)[outsideName] && outage.Host != "*"
		isNew := (wasDark || outage.Host == outsideName && len(addresses) == 0) && !slices.Contains(t.visited.secure, outage.Host)
		if !t.coversOutage(outage) && !isNew && !slices.Contains(t.visited.down, outage.Host) && !t.meetsFalseHealth(outage.Host) {
			w.Fatalf("no hazard for the outage of %s: %s; there are %v", outage.Host, outage.Reason, t.hazards)
		}
	}
	for _, name := range t.lostHTTPS {
		if !t.beyondPlainHTTP().coversOutage(gcpsim.Outage{Host: name}) && !t.meetsFalseHealth(name) {
			w.Fatalf("no hazard for the HTTPS of %s; there are %v", name, t.hazards)
		}
	}
	for _, loss := range t.losses {
		if !t.coversLoss(loss) && !t.keepsHSTS(loss) && t.before.had(loss) {
			w.Fatalf("no hazard for the loss of %s: %s; there are %v", loss.Host, loss.Detail, t.hazards)
		}
	}
	for _, loss := range t.routeLosses {
		if t.result.Complete() && !slices.ContainsFunc(t.hazards, loss.isForetoldBy) && !t.keepsHSTS(loss.Loss) {
			w.Fatalf("no hazard for the loss of %s: %s; there are %v", loss.Host, loss.Detail, t.hazards)
		}
	}
}

// refutes reports whether a hazard came to nothing. It excuses those of names that are down already, where no further harm can show.
func (t testimony) refutes(h lbplan.Hazard) bool {
	isMasked := slices.ContainsFunc(t.visited.down, func(name string) bool { return t.passesThrough(name, h.Subject) })
	outages := slices.Concat(t.outages, lists.Map(t.lostHTTPS, func(name string) gcpsim.Outage { return gcpsim.Outage{Host: name} }))
	return h.Kind != lbplan.Unproven && !isMasked && !t.cameTrue(h, outages, t.losses) &&
		!slices.ContainsFunc(t.routeLosses, func(loss routeLoss) bool { return loss.isForetoldBy(h) })
}

// meetsFalseHealth reports whether a name comes to a group that passes its health check, and does not answer on the
// service's own port. The promise assumes that this does not happen.
func (c consent) meetsFalseHealth(name string) bool {
	was := c.before.trailOf(name)
	return slices.ContainsFunc(c.after.servicesOf(name), func(service object) bool {
		usesFussyGroup := strings.Contains(fmt.Sprint(service["backends"]), "/g2")
		isNew := !was[textAt(service, "name")] || !strings.Contains(fmt.Sprint(c.before.resources["global/backendServices/"+textAt(service, "name")]["backends"]), "/g2")
		return usesFussyGroup && isNew && service["portName"] != "http"
	})
}

func (p picture) servicesOf(name string) (services []object) {
	for member := range p.trailOf(name) {
		if service := p.resources["global/backendServices/"+member]; service != nil {
			services = append(services, service)
		}
	}
	return services
}

// protectionSigns gives the text by which a printed service shows each protection.
var protectionSigns = map[gcpsim.Protection]string{
	gcpsim.CloudArmor: "securityPolicy:", gcpsim.IAP: "iap:map[enabled:true", gcpsim.HSTS: "Strict-Transport", gcpsim.OriginTLS: "protocol:HTTPS",
}

// had is false for a protection that a name gains and loses again within one plan.
func (p picture) had(loss gcpsim.Loss) bool {
	return strings.Contains(fmt.Sprint(p.servicesOf(loss.Host)), protectionSigns[loss.Protection])
}
