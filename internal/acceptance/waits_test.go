package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

// timedWait returns the duration of the first timed wait whose ID starts with the text, or 0 if there is none.
func timedWait(plan *lbplan.Plan, id string) time.Duration {
	for _, s := range plan.Steps {
		if s.Wait != nil && s.Wait.Until == lbplan.Elapsed && strings.HasPrefix(string(s.ID), id) {
			return s.Wait.Duration
		}
	}
	return 0
}

// wantLeft checks a wait's duration, to within the time that requests take.
func (w *world) wantLeft(text, id string, want time.Duration) {
	w.Helper()
	plan := w.plan(w.spec(text))
	if got := timedWait(plan, id); (got - want).Abs() > 30*time.Second {
		w.Fatalf("%q takes %s, want %s:\n%s", id, got, want, plan)
	}
}

// finish runs a spec to its end, and does not let it spread. The next plan must be empty at once.
func (w *world) finish(text string) {
	w.Helper()
	plan := w.plan(w.spec(text))
	if result := w.run(plan, hazardsOf(plan)...); !result.Complete() {
		w.Fatalf("still waiting: %+v\n%s", result.Waiting, plan)
	}
	w.wantEmpty(w.spec(text))
}

func (w *world) wantNoOutages() {
	w.Helper()
	if time.Sleep(time.Hour); len(w.sim.Outages()) > 0 {
		w.Fatalf("outages: %+v", w.sim.Outages())
	}
}

// split is a spec that shares requests between two Cloud Run services.
func split(blue, green int) string {
	return fmt.Sprintf(`urlMap: {defaultRouteAction: {weightedBackendServices: [{backendService: web, weight: %d}, {backendService: green, weight: %d}]}}
backendServices: [{name: web, backends: [{group: run}]}, {name: green, backends: [{group: green}]}]
networkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: web}}, {name: green, region: europe-west1, cloudRun: {service: green}}]
`, blue, green)
}

func TestARerunWaitsOnlyForWhatIsLeft(t *testing.T) {
	protected := strings.Replace(split(50, 50), "name: web,", "name: web, securityPolicy: armor,", 1)
	for name, c := range map[string]struct {
		before, after, stopAfter, wait string
		left                           time.Duration // two minutes later
	}{
		"warm-up":    {cloudRun, split(50, 50), "change global/urlMaps", "warm", 3 * time.Minute},
		"drain":      {split(50, 50), cloudRun, "change global/urlMaps", "drain global/backendServices", 8 * time.Minute},
		"protection": {split(50, 50), strings.Replace(protected, "50", "90", 1), "change global/backendServices/web", "protect", 3 * time.Minute},
		"unprotect":  {protected, strings.Replace(split(0, 100), "name: web,", "name: web, securityPolicy: null,", 1), "change global/urlMaps", "unprotect", 8 * time.Minute},
		"groups":     {onGroups, strings.Replace(onGroups, "g1", "g2", 1), "change global/backendServices", "settle", 3 * time.Minute},
		"migration":  {"type: classic\n" + onGroups, "type: global-external\n", "change global/backendServices", "stage PREPARE global/backendServices", 4 * time.Minute},
		"old TTL":    {cloudRun, "frontends: [{address: {name: v2}}]\n" + www + zone, "point DNS", "expire earlier", 5 * time.Minute}, // with the margin
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + c.before)
				w.interruptAfter(c.after, c.stopAfter)
				time.Sleep(110 * time.Second)
				w.wantLeft(c.after, c.wait, c.left)
				time.Sleep(c.left + time.Minute)
				w.wantLeft(c.after, c.wait, 0)
				w.finish(c.after)
				w.wantNoOutages()
			})
		})
	}
}

// A rule with a proxy never had a backend service of its own, so a write to it starts no drain for one.
func TestARerunDeletesAnIdleServiceJustAfterARuleHasChanged(t *testing.T) {
	inProject(t, func(w *world) {
		const site = plainOnly + www + zone
		w.apply(site + split(50, 50))
		w.interruptAfter(site+cloudRun, "change global/urlMaps")
		time.Sleep(time.Hour)
		rerun := site + cloudRun + "httpProxy: {name: next}\n"
		plan := w.plan(w.spec(rerun))
		w.interruptAt(putOff(*plan, func(s lbplan.Step) bool { return s.ID == "delete global/backendServices/green" }), "change global/forwardingRules", 1)
		w.wantSteps(w.plan(w.spec(rerun)), "delete global/backendServices/green")
		w.finish(rerun)
		w.wantNoOutages()
	})
}

func TestALoweredTTLIsNotForgotten(t *testing.T) {
	inProject(t, func(w *world) {
		withTTL := func(seconds int) string {
			return www + fmt.Sprintf("zones: [{name: example, records: [{name: www, type: A, ttl: %d}]}]\n", seconds)
		}
		w.apply(withTTL(6*3600) + cloudRun)
		w.apply(withTTL(60)) // and an hour passes
		moved := withTTL(60) + "frontends: [{address: {name: v2}}]\n"
		w.wantLeft(moved, "expire earlier", 5*time.Hour+2*time.Minute)
		w.finish(moved)
		w.wantNoOutages()
	})
}

func TestALabelRemembersThatOutsideDNSHasMoved(t *testing.T) {
	inProject(t, func(w *world) {
		const name = "domains: [shop.example.net]\n"
		address := func(i int) netip.Addr {
			return netip.MustParseAddr(w.state()["global/addresses"][i]["address"].(string))
		}
		w.apply(name + cloudRun)
		both, moved := name+"frontends: [{address: {name: shop-ip}}, {address: {name: v2}}]\n", name+"frontends: [{address: {name: v2}}]\n"
		w.sim.SetExternalDNS("shop.example.net", address(0))
		w.apply(both)
		w.sim.SetExternalDNS("shop.example.net", address(1))
		w.interruptAfter(moved, "note ")
		time.Sleep(20 * time.Minute)
		w.wantLeft(moved, "expire 1", 40*time.Minute)

		// A frontend that is wanted again loses the label, so that the next move waits in full.
		w.wantWrites(w.apply(both), `/setLabels`)
		w.wantNoText(w.dump("global/forwardingRules"), "safelb-waiting")
		w.wantLeft(moved, "expire 1", time.Hour)
	})
}

func TestALabelStandsInForTheDeletionOfAnEntry(t *testing.T) {
	inProject(t, func(w *world) {
		const kept = "domains: [www.example.org]\n"
		w.apply("domains: [www.example.org, shop.example.net]\n" + cloudRun)
		w.interruptAfter(kept, "delete locations/global/certificateMaps")
		w.interruptAfter(kept, "note ")
		time.Sleep(10 * time.Minute)
		w.wantLeft(kept, "drain", 6*time.Minute) // with the margin
		w.finish(kept)
		w.wantGone("shop.example.net")
	})
}

func TestARollbackIsOneWriteWithNoPause(t *testing.T) {
	onTwo := func(first, second int) string {
		return strings.Replace(onGroups, "{group: g1}", fmt.Sprintf("{group: g1, capacityScaler: %d}, {group: g2, capacityScaler: %d}", first, second), 1)
	}
	for name, specs := range map[string][]string{
		"a canary at 100%":         {cloudRun, split(0, 100), split(100, 0)},
		"a backend at weight 0":    {cloudRun, split(100, 0), split(0, 100)},
		"a group beside another":   {onTwo(1, 1), onTwo(1, 1), onTwo(0, 1)},
		"back to a drained group":  {onTwo(1, 1), onTwo(0, 1), onTwo(1, 0)},
		"a route between backends": {split(50, 50), split(1, 99), split(50, 50)},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + specs[0])
				w.finish(specs[1])
				w.wantQuick(specs[2])
				w.wantNoOutages()
			})
		})
	}
}

func TestACheckIsMendedAtOnceWhileTheServiceIsDown(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		mended := strings.Replace(onGroups, "requestPath: /", "requestPath: /healthz", 1)
		w.sim.SetFailingPaths("/")
		stale := w.plan(w.spec(mended))

		w.sim.SetFailingPaths()
		w.wantSteps(w.plan(w.spec(mended)), "warm global/backendServices/web-trial", "change global/healthChecks/check")
		if _, err := w.cloud.Apply(context.Background(), stale); !errors.Is(err, gcp.ErrStale) {
			w.Fatalf("a plan for a service that has recovered gave %v", err)
		}

		w.sim.SetFailingPaths("/")
		w.wantQuick(mended)
		w.wantServed("https://www.example.com/")
	})
}

func TestWhatHadNoTrafficIsNotDrained(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + split(100, 0))
		w.wantLeft(cloudRun, "drain", 0)
		w.wantWrites(w.apply(cloudRun), "^PUT", "^DELETE", "^DELETE")
	})
}

func TestARunEndsOnceANewNameIsServed(t *testing.T) {
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.finish(www + mode + cloudRun + zone)
				w.wantServed("https://www.example.com/")

				const added = "domains: [www.example.com, a.example.com]\n" + zone
				w.interruptAfter(added, "issued")
				if status := w.status(added, "a.example.com"); status.State != lbplan.Provisioning || w.status(added, "www.example.com").State != lbplan.Live {
					w.Fatalf("just after its certificate is issued: %+v", status)
				}
				w.finish(added)
				w.wantServed("https://a.example.com/")
				if status := w.status(added, "a.example.com"); status.State != lbplan.Live {
					w.Fatalf("once the run has ended: %+v", status)
				}
			})
		})
	}
}

func TestOwnersAreToldWhenToPublish(t *testing.T) {
	const name = "shop.example.net"
	inProject(t, func(w *world) {
		byDNS := "domains: [" + name + "]\ncertificates: {authorization: dns}\n" + cloudRun
		plan := w.plan(w.spec(byDNS))
		w.wantText(plan.String(), `CNAME .*; now`, ` A .*; only once the name is served`)
		w.wantNoText(plan.String(), "in use elsewhere")
		w.interruptAfter(byDNS, "issued")
		w.wantText(fmt.Sprint(w.status(byDNS, name).Publish), ` A .*; only once the name is served`)
		w.finish(byDNS)
		w.wantText(fmt.Sprint(w.status(byDNS, name).Publish), ` A \S+ ; now`)

		byTraffic := "domains: [" + name + ", blog.example.org]\ncertificates: {authorization: load-balancer}\n"
		w.wantText(w.plan(w.spec(byTraffic)).String(), `(?s)blog.example.org: Google issues .* if it is in use elsewhere.*blog.example.org. A \S+ ; now, but`)
	})
}

func TestAnOldNameGoesOnceItsReplacementIsServed(t *testing.T) {
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("domains: [old.example.com]\n" + mode + cloudRun + zone)
				w.interruptAfter(www+zone, "issued")
				w.wantServed("https://old.example.com/")
				letGo := "change "
				if name == "map" {
					letGo = "delete locations/global/certificateMaps"
				}
				w.interruptAfter(www+zone, letGo)
				w.wantServed("https://www.example.com/")
				w.finish(www + zone)
				w.wantGone("old.example.com")

				// While the new name is stuck, the old one stays.
				w.runStuck(w.spec("domains: [a.example.com]\n"+zone), []string{"a.example.com"}, lbplan.DropsDomain)
				w.wantServed("https://www.example.com/")
			})
		})
	}
}
