package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
// the hazards against the harm. harmed are the names that earlier specs took down.
func (w *world) applyCarelessly(text string, order uint64, harmed []string) {
	w.Helper()
	// A new simulator knows only what is served now, so no earlier outage can hide one.
	w.edit(func(snapshot string) string { return snapshot })
	w.Logf("spec:\n%s", text)
	spec, plan, err := w.planFile("project: acme\n" + text)
	if _, refused := errors.AsType[*lbplan.SpecError](err); refused {
		w.Logf("refused: %v", err)
		return
	} else if err != nil {
		w.Fatalf("not a refusal that an operator can act on: %v", err)
	}
	w.Logf("%v", lazy(plan.Steps))
	allowed := consent{hazards: plan.Hazards(), before: w.picture()}
	hadHTTPS, down := w.visitAll(allowed.before, harmed)
	dawdle(plan, order)
	result, err := w.cloud.Apply(context.Background(), plan, allowAll, gcp.Timeout(24*time.Hour))
	if err != nil {
		w.Fatalf("apply: %v", err)
	}
	time.Sleep(2 * time.Hour)
	w.writes()
	allowed.after = w.picture()
	w.wantHazardForEachHarm(allowed, hadHTTPS, down)
	for _, name := range hadHTTPS {
		// The simulator's outages do not say which port failed.
		if outage := (gcpsim.Outage{Host: name}); !isServed(w.visit(allowed.after, name)) && !allowed.beyondPlainHTTP().coversOutage(outage) && !allowed.meetsFalseHealth(name) {
			w.Fatalf("no hazard for the HTTPS of %s; there are %v", name, allowed.hazards)
		}
	}
	if !result.Complete() { // it waits for something that is dead, and may not have come to its hazards
		w.Logf("waiting: %+v", result.Waiting)
		return
	}
	w.wantHarmForEachHazard(allowed, down)
	w.wantEmpty(spec)
}

// visit requests both of a name's paths on port 443. It returns each status on the way, with 0 for no answer.
func (w *world) visit(p picture, name string) []int {
	site := "https://" + strings.Replace(name, "*", "any", 1)
	if statuses := w.follow(p, site+"/"); !isServed(statuses) {
		return statuses
	}
	return w.follow(p, site+"/api")
}

// follow goes through redirects until they leave the project.
func (w *world) follow(p picture, target string) (statuses []int) {
	for len(statuses) < 6 {
		response, err := w.sim.HTTPClient().Transport.RoundTrip(must(http.NewRequest(http.MethodGet, target, nil)))
		if err != nil || response.Body.Close() != nil {
			break
		}
		statuses = append(statuses, response.StatusCode)
		next, err := response.Location()
		if err != nil || p.isElsewhere(next.Host) || p.trailOf(next.Host)[outsideName] {
			return statuses
		}
		target = next.String()
	}
	return append(statuses, 0)
}

func isServed(statuses []int) bool {
	return !slices.ContainsFunc(statuses, func(status int) bool { return status == 0 || status >= http.StatusInternalServerError })
}

// visitAll returns the names that are served, and those that are down: they answer in vain, or were harmed and do not answer.
func (w *world) visitAll(p picture, harmed []string) (served, down []string) {
	for _, name := range lists.Distinct(slices.Concat(estateDomains, harmed, []string{"admin.example.com"})) {
		// A new simulator takes an address that was released to be someone else's, and may give it out again.
		dangles := name == outsideName && p.isElsewhere(name)
		if statuses := w.visit(p, name); isServed(statuses) && !dangles {
			served = append(served, name)
		} else if dangles || statuses[0] != 0 || slices.Contains(harmed, name) {
			down = append(down, name)
		}
	}
	return served, down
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

func (w *world) wantHazardForEachHarm(allowed consent, served, down []string) {
	w.Helper()
	for _, outage := range w.sim.Outages() {
		// A name that led to no rule, and was not served elsewhere, had nothing to lose.
		addresses, _ := allowed.before.resolve(outage.Host, trail{}, 8)
		wasDark := len(addresses) == 0 && !allowed.before.trailOf(outage.Host)[outsideName] && outage.Host != "*"
		isNew := (wasDark || outage.Host == outsideName && len(addresses) == 0) && !slices.Contains(served, outage.Host)
		if !allowed.coversOutage(outage) && !isNew && !slices.Contains(down, outage.Host) && !allowed.meetsFalseHealth(outage.Host) {
			w.Fatalf("no hazard for the outage of %s: %s; there are %v", outage.Host, outage.Reason, allowed.hazards)
		}
	}
	for _, loss := range w.sim.Losses() {
		hostKeepsHSTS := loss.Protection == "hsts" && allowed.after.had(loss) // a browser remembers it for all paths
		if !allowed.coversLoss(loss) && !hostKeepsHSTS && allowed.before.had(loss) {
			w.Fatalf("no hazard for the loss of %s: %s; there are %v", loss.Host, loss.Detail, allowed.hazards)
		}
	}
}

// wantHarmForEachHazard excuses the hazards of names that are down already, where no further harm can show.
func (w *world) wantHarmForEachHazard(allowed consent, down []string) {
	w.Helper()
	outages, losses := w.sim.Outages(), w.sim.Losses()
	for _, h := range allowed.hazards {
		isMasked := slices.ContainsFunc(down, func(name string) bool { return allowed.passesThrough(name, h.Subject) })
		if h.Kind != lbplan.Unproven && !isMasked && !allowed.cameTrue(h, outages, losses) {
			w.Fatalf("false alarm: %v; the outages are %v, and the losses %v", h, outages, losses)
		}
	}
}

// meetsFalseHealth reports whether a name comes to a group that passes its health check, and does not answer the
// service's own port or protocol. The promise assumes that this does not happen.
func (c consent) meetsFalseHealth(name string) bool {
	was := c.before.trailOf(name)
	return slices.ContainsFunc(c.after.servicesOf(name), func(service object) bool {
		usesFussyGroup := strings.Contains(fmt.Sprint(service["backends"]), "/g2")
		isNew := !was[textAt(service, "name")] || !strings.Contains(fmt.Sprint(c.before.resources["global/backendServices/"+textAt(service, "name")]["backends"]), "/g2")
		return usesFussyGroup && isNew && (service["protocol"] != "HTTP" || service["portName"] != "http")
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

// had is false for a protection that a name gains and loses again within one plan.
func (p picture) had(loss gcpsim.Loss) bool {
	sign := map[gcpsim.Protection]string{"cloud-armor": "securityPolicy:", "iap": "iap:map[enabled:true", "hsts": "Strict-Transport", "origin-tls": "protocol:HTTPS"}
	return sign[loss.Protection] == "" || strings.Contains(fmt.Sprint(p.servicesOf(loss.Host)), sign[loss.Protection])
}
