package acceptance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// A testimony is all that the simulator and some clients saw of one run.
type testimony struct {
	consent
	result      *gcp.Result
	visited     visits          // before it
	outages     []gcpsim.Outage // the clients' too, since the simulator counts a name that falls with a wildcard as that
	lostHTTPS   []string        // the simulator does not say which port failed
	losses      []gcpsim.Loss
	routeLosses []routeLoss
}

// witness applies a plan with every hazard allowed.
func (w *world) witness(plan *lbplan.Plan, harmed []string) testimony {
	w.Helper()
	t := testimony{consent: consent{hazards: plan.Hazards(), before: w.picture()}}
	subjects := lists.Map(t.hazards, func(h lbplan.Hazard) string { return h.Subject })
	named := lists.Filter(subjects, func(subject string) bool { return strings.Contains(subject, ".") })
	t.visited = w.visitAll(t.before, slices.Concat(estateDomains, named, harmed, []string{"admin.example.com"}, t.before.recordedNames()), harmed)
	var err error
	if t.result, err = w.applyPatiently(context.Background(), plan, gcp.Timeout(24*time.Hour)); err != nil {
		w.Fatalf("apply: %v", err)
	}
	time.Sleep(2 * time.Hour)
	w.writes()
	t.after, t.outages, t.losses = w.picture(), w.sim.Outages(), w.sim.Losses()
	revisited := w.visitAll(t.after, slices.Concat(t.visited.served, t.visited.plain), nil)
	t.lostHTTPS = lists.OnlyIn(t.visited.secure, revisited.secure)
	for _, name := range lists.Distinct(slices.Concat(t.lostHTTPS, lists.OnlyIn(t.visited.served, revisited.served))) {
		t.outages = append(t.outages, gcpsim.Outage{Host: name, Reason: "a client finds it no longer served"})
	}
	t.routeLosses = append(t.compareRoutes(t.visited, revisited), t.compareCloudRun()...)
	return t
}

func (w *world) wantHazardForEachHarm(t testimony, domains []string) {
	w.Helper()
	isPromised := func(name string) bool { return !t.meetsFalseHealth(name) && !t.leavesNoTrace(name, domains) }
	for _, outage := range t.outages {
		if !t.coversOutage(outage) && !t.hadNothingToLose(outage) && isPromised(outage.Host) {
			w.Fatalf("no hazard for the outage of %s: %s; there are %v", outage.Host, outage.Reason, t.hazards)
		}
	}
	for _, name := range t.lostHTTPS {
		if !t.beyondPlainHTTP().coversOutage(gcpsim.Outage{Host: name}) && isPromised(name) {
			w.Fatalf("no hazard for the HTTPS of %s; there are %v", name, t.hazards)
		}
	}
	for _, loss := range t.losses {
		if !t.coversLoss(loss) && !t.keepsHSTS(loss) && t.before.had(loss.Host, loss.Protection) {
			w.Fatalf("no hazard for the loss of %s: %s; there are %v", loss.Host, loss.Detail, t.hazards)
		}
	}
	for _, loss := range t.routeLosses {
		if t.result.Complete() && !slices.ContainsFunc(t.hazards, loss.isForetoldBy) && !t.keepsHSTS(loss.Loss) {
			w.Fatalf("no hazard for the loss of %s: %s; there are %v", loss.Host, loss.Detail, t.hazards)
		}
	}
}

// refutes reports whether a hazard came to nothing. It excuses those of names where no further
// harm can show: they are down already, or go down on a backend that only seems healthy.
func (t testimony) refutes(h lbplan.Hazard) bool {
	failing := lists.Filter(lists.Map(t.outages, func(outage gcpsim.Outage) string { return outage.Host }), t.meetsFalseHealth)
	isMasked := slices.ContainsFunc(append(failing, t.visited.down...), func(name string) bool { return t.passesThrough(name, h.Subject) })
	return h.Kind != lbplan.Unproven && !isMasked && !t.cameTrue(h, t.outages, t.losses) &&
		!slices.ContainsFunc(t.routeLosses, func(loss routeLoss) bool { return loss.isForetoldBy(h) })
}

// hadNothingToLose reports whether the clients that an outage fails were not there before the run:
// the name was down, or led nowhere, or had no IAP whose users could be locked out.
func (t testimony) hadNothingToLose(outage gcpsim.Outage) bool {
	name := outage.Host
	addresses, _ := t.before.addressesOf(name)
	wasDark := len(addresses) == 0 && name != "*" && (name == outsideName || !t.before.trailOf(name)[outsideName])
	locksOut := strings.Contains(outage.Reason, "has IAP and no access bindings")
	return slices.Contains(t.visited.down, name) || wasDark && !slices.Contains(t.visited.secure, name) || locksOut && !t.before.had(name, gcpsim.IAP)
}

// had is false for a protection that a name can only gain and lose again within one plan: its
// services lacked it, or it was not served. A record can lead to a released address either way.
func (p picture) had(host string, kind gcpsim.Protection) bool {
	isName := host != "*" && !strings.Contains(host, "/")
	isUnserved := isName && !p.mayServe(host) && !p.servesPlainHTTP(host)
	return kind == gcpsim.OwnAddress || !isUnserved && p.mayProtect(host, kind)
}

// leavesNoTrace reports whether no domain, certificate or host rule ties a name to a load balancer, and only outside DNS
// or a wildcard far above it sends it there. Plain HTTP serves it all the same, but the promise is not about such names.
func (c consent) leavesNoTrace(name string, domains []string) bool {
	spelled := slices.Concat(domains, c.before.issuedNames(), c.before.awaitingCertificates(), c.before.routedNames(), c.after.routedNames())
	aliases := trail{}
	if c.before.resolve(name, aliases, maxAliases); aliases[outsideName] {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(aliases)), func(alias string) bool { return isAmong(spelled, alias) })
	}
	return name != "*" && !isAmong(append(spelled, c.before.recordedNames()...), name)
}

// meetsFalseHealth reports whether a name comes to a group that passes its health check, and does not answer on the
// service's own port. The promise assumes that this does not happen.
func (c consent) meetsFalseHealth(name string) bool {
	was := c.before.trailOf(name)
	usesFussyGroup := func(service object) bool { return strings.Contains(fmt.Sprint(service["backends"]), "/g2") }
	return slices.ContainsFunc(c.after.servicesOf(name), func(service object) bool {
		isNew := !was[textAt(service, "name")] || !usesFussyGroup(c.before.service(textAt(service, "name")))
		return usesFussyGroup(service) && isNew && service["portName"] != "http"
	})
}
