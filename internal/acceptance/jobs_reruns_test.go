package acceptance

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestWaitsRunInFullWhereTheRecordCannotBeRead(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + split(50, 50))
		w.interruptAfter(cloudRun, "change global/urlMaps")
		time.Sleep(time.Hour)
		w.wantLeft(cloudRun, "drain global/backendServices", 0)
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Method: http.MethodGet, Path: regexp.MustCompile(`/(operations|changes)(\?|$)`), Count: gcpsim.Forever})
		w.wantLeft(cloudRun, "drain global/backendServices", 10*time.Minute)
		w.finish(cloudRun)
		w.wantNoOutages()
	})
}

// A trial proves two writes, to the check and to the service. A run may stop between them.
func TestATrialIsNotMadeTwice(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(onGroup("g1"))
		spec := w.spec(strings.NewReplacer("type: HTTP", "type: HTTP, httpHealthCheck: {requestPath: /ok}", "[c],", "[c], portName: alt,").Replace(onGroup("g1")))
		_, err := w.cloud.Apply(context.Background(), w.plan(spec), gcp.BeforeStep(func(s lbplan.Step) error {
			if s.ID == "change global/backendServices/g1" {
				return errors.New("not yet")
			}
			return nil
		}))
		if !errors.Is(err, gcp.ErrVetoed) {
			w.Fatalf("got %v", err)
		}
		began := time.Now()
		w.run(w.plan(spec))
		if took := time.Since(began); took > time.Minute {
			w.Fatalf("the rest took %s", took)
		}
		w.wantEmpty(spec)
		w.wantNoOutages()
	})
}

func TestShortJobsMoveAnAddress(t *testing.T) {
	inProject(t, func(w *world) {
		const plain = "https: none\nhttp: serve\n" + www + zone
		w.apply(plain + cloudRun)
		jobs := timetable{longestJob: time.Minute, longestGap: 10 * time.Minute}
		if got := w.runJobs(w.spec(plain+"frontends: [{address: {name: next}}]\n"), jobs, 90*time.Minute); len(got.harm) > 0 {
			w.Fatalf("%q", got.harm)
		}
	})
}

// The old address has one rule, so both kinds of name must share its one note.
func TestShortJobsMoveNamesInsideAndOutsideTheZones(t *testing.T) {
	inProject(t, func(w *world) {
		const plain = "https: none\nhttp: serve\ndomains: [www.example.com, shop.example.net]\n" + zone
		w.apply(plain + cloudRun + "frontends: [{address: {name: old}}, {address: {name: shop-ip}}]\n")
		outsideDNS("shop.example.net")(w)
		jobs := timetable{longestJob: time.Minute, longestGap: 10 * time.Minute}
		if got := w.runJobs(w.spec(plain+"frontends: [{address: {name: shop-ip}}]\n"), jobs, 2*time.Hour); len(got.harm) > 0 {
			w.Fatalf("%q", got.harm)
		}
	})
}

// The HTTPS rule goes at once, so the note of when DNS moved must be on the other one.
func TestHTTPSEndsAsAnAddressIsRetired(t *testing.T) {
	inProject(t, func(w *world) {
		const site = "domains: [www.example.com, shop.example.net]\nhttp: serve\n" + zone
		w.apply(site + cloudRun + "frontends: [{address: {name: old}}, {address: {name: shop-ip}}]\n")
		plan := w.plan(w.spec(site + "https: none\nfrontends: [{address: {name: shop-ip}}]\n"))
		w.wantText(plan.String(), `note when a wait began: shop-http\b`)
	})
}

// Names come and go under a wildcard while the old address waits, and the note on its rule still counts.
func TestTheWaitForOutsideDNSOutlastsChangesToTheMap(t *testing.T) {
	for name, c := range map[string]struct{ before, after, write string }{
		"a name arrives": {"", "a.example.net, ", "create locations/global/certificateMaps"},
		"a name leaves":  {"a.example.net, ", "", "delete locations/global/certificateMaps"},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				domains := func(first string) string { return "domains: [" + first + "'*.example.net', shop.example.net]\n" }
				w.apply(domains(c.before) + cloudRun + "frontends: [{address: {name: shop-ip}}, {address: {name: v2}}]\n")
				for _, name := range []string{"*.example.net", "a.example.net", "shop.example.net"} {
					w.sim.SetExternalDNS(name, netip.MustParseAddr(textAt(w.state()["global/addresses"][1], "address")))
				}
				moved := domains(c.after) + "frontends: [{address: {name: v2}}]\n"
				runUntil := func(done, notYet string) {
					plan := putOff(*w.plan(w.spec(moved)), func(s lbplan.Step) bool { return strings.HasPrefix(string(s.ID), notYet) })
					if !w.interruptAt(plan, done, 1) {
						w.Fatalf("no step %q:\n%s", done, plan)
					}
				}
				runUntil("note global/forwardingRules", c.write)
				runUntil(c.write, "delete global/forwardingRules")
				w.wantSteps(w.plan(w.spec(moved)), "delete global/forwardingRules")
				w.wantNoText(w.plan(w.spec(moved)).String(), "note when a wait began: shop-http")
				w.finish(moved)
			})
		})
	}
}

func TestEmptyingAMirrorsListStartsNoNewWait(t *testing.T) {
	inProject(t, func(w *world) {
		const onMap = www + "certificates: {mode: map}\n" + twoFrontends + zone
		w.apply(www + twoFrontends + compute + cloudRun + zone)
		w.splitProxy()
		w.interruptAfter(onMap, "/v6-proxy #2")
		w.wantSteps(w.plan(w.spec(onMap)), "change global/targetHttpsProxies/shop-https-proxy")
		w.wantLeft(onMap, "take over", 0)
		w.finish(onMap)
		w.wantMirrorsAlike()
		w.wantNoOutages()
	})
}

// A check on a port of its own cannot prove a new port name, so the trial has a check of its own.
func TestATrialGoesOnUnderTheCheckThatItBeganWith(t *testing.T) {
	inProject(t, func(w *world) {
		withCheck := func(timing string) string {
			return strings.Replace(onGroup("g1"), "type: HTTP", "type: HTTP, httpHealthCheck: {port: 80}"+timing, 1)
		}
		w.apply(withCheck(", checkIntervalSec: 10"))
		next := strings.Replace(withCheck(", checkIntervalSec: null"), "[c],", "[c], portName: alt,", 1)
		w.interruptAfter(next, "change global/urlMaps")
		w.wantNoText(w.plan(w.spec(next)).String(), "create")
		w.finish(next)
		w.wantNoOutages()
	})
}

// A timeout that was too short must not outlive the spec that had it.
func TestATrialUnderOtherSettingsIsNotReused(t *testing.T) {
	inProject(t, func(w *world) {
		withTimeout := func(seconds string) string {
			return strings.Replace(onGroup("g1"), "type: HTTP", "type: HTTP, httpHealthCheck: {requestPath: /ok}, timeoutSec: "+seconds, 1)
		}
		w.apply(onGroup("g1"))
		w.interruptAfter(withTimeout("1"), "change global/urlMaps")
		w.wantSteps(w.plan(w.spec(withTimeout("4"))), "create global/healthChecks/c-trial", "change global/healthChecks/c")
		w.finish(withTimeout("4"))
		w.wantGone("-trial")
	})
}

// A new name's entry borrows the PRIMARY entry's certificate until its own is issued.
func TestARerunLeavesAnothersPrimaryEntryAsOneRunWould(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec("domains: [example.com]\n" + zone + cloudRun + byMap)
		spec.Certificates.SelfManaged = []lbplan.SelfManaged{keyPair("*.example.com", "example.com")}
		w.applySpec(spec)
		w.disown()
		w.othersPublish("{name: '*', type: A, rrdatas: [" + w.address() + "]}")
		const added = "adopt: true\nhttpsProxy: {name: shop-https-proxy}\ndomains: [a.example.com]\ncertificates: {authorization: load-balancer, selfManaged: []}\n" + zone
		w.wantNoText(w.plan(w.spec(added)).String(), "PRIMARY")
		w.interruptAfter(added, "create locations/global/certificateMaps")
		w.wantNoText(w.plan(w.spec(added)).String(), "PRIMARY|drops-domain")
		w.finish(added)
		w.wantNoOutages()
	})
}

func TestARerunMovesAnAdoptedPrimaryEntryOffTheSpecsOldCertificate(t *testing.T) {
	inProject(t, func(w *world) {
		const adopted = "adopt: true\nhttpsProxy: {name: shop-https-proxy}\n" + www + zone
		w.apply(www + zone + cloudRun + byMap)
		w.disown()
		w.applySpec(w.withUploads(adopted, "www.example.com"))
		renewed := w.withUploads(adopted, "*.example.com")
		isPrimaryWrite := func(s lbplan.Step) bool { return strings.Contains(string(s.ID), "shop-primary") }
		w.interruptAt(putOff(*w.plan(renewed), isPrimaryWrite), "Entries/shop-www", 1)
		w.wantOrder(w.applySpec(renewed), "PATCH .*shop-primary", "DELETE .*certificates/")
		w.wantNoOutages()
	})
}
