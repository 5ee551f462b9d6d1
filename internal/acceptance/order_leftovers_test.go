package acceptance

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const (
	oneFrontend  = "frontends: [{address: {name: shop-ip}}]\n"
	withSidePort = `frontends:
  - {address: {name: shop-ip}}
  - {address: {name: shop-ip}, https: {name: partners-https, portRange: "8443"}, sslPolicy: {profile: RESTRICTED}}
`
)

// certificateNamed returns the path of the one Certificate Manager certificate whose name starts with a text.
func (w *world) certificateNamed(prefix string) string {
	w.Helper()
	found := w.paths(func(o object) bool { return strings.Contains(textAt(o, "name"), "/certificates/"+prefix) })
	if len(found) != 1 {
		w.Fatalf("the certificates %s* are %q", prefix, found)
	}
	return "projects/acme/" + found[0]
}

func (w *world) failRenewalOf(prefix string) {
	w.Helper()
	must(0, w.sim.SetCertificateTrouble(must(refs.Parse(w.certificateNamed(prefix))), gcpsim.RenewalFailed))
	time.Sleep(15 * time.Minute)
}

func TestAProxyThatGoesWaitsForNoCertificate(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + regional + withSidePort)
		w.failRenewalOf("shop-www")
		w.sim.SetStuckDomains("www.example.com")
		if w.run(w.plan(w.spec(www+zone+regional+oneFrontend)), lbplan.Outage).Complete() {
			w.Fatalf("the stuck certificate was issued")
		}
		w.wantGone("partners")
	})
}

func TestAProxyOnASidePortIsNotTheOneMeant(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + withSidePort)
		w.disown()
		const adopting = "adopt: true\n" + www + zone + cloudRun
		w.wantText(w.plan(w.spec(adopting+"httpsProxy: {quicOverride: DISABLE}\n")).String(), "change .*: shop-https-proxy")
		spec := adopting + plainOnly + oneFrontend
		w.apply(spec, hazardsOf(w.plan(w.spec(spec)))...)
	})
}

func TestEndingHTTPSOnOneOfTwoProxiesNamesAWayOut(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + twoFrontends)
		w.splitProxy()
		w.disown()
		const spec = "adopt: true\n" + plainOnly + cloudRun
		w.refuses(spec, "httpProxy: .*name the HTTP proxy")
		w.wantText(w.plan(w.spec(spec+"httpProxy: {name: shop-http-proxy}\n")).String(), "change .*: shop-http-proxy")
	})
}

// The note on an unused certificate is hours old, and its name's entry has just been changed.
func TestANotedCertificateOutlivesALaterChangeToItsEntry(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + byMap)
		w.interruptAfter(www+zone+private, "drain")
		w.interruptAfter(www+zone+private, "note")
		time.Sleep(time.Hour)
		next := w.spec(www + zone + "certificates: {issuanceConfig: next}\n")
		plan := w.plan(next)
		for i, s := range plan.Steps {
			if strings.HasPrefix(string(s.ID), "delete") {
				plan.Steps[i].After = append(plan.Steps[i].After, "held")
			}
		}
		held := lbplan.Step{ID: "held", Action: "dawdle", Wait: &lbplan.Wait{Until: lbplan.Elapsed, Duration: 24 * time.Hour}}
		plan.Steps = append([]lbplan.Step{held}, plan.Steps...)
		must(0, plan.Seal())
		w.interruptAt(plan, "change "+entries+"/shop-www", 1)
		w.wantSteps(w.plan(next), "drain again", "delete "+certificates)
		w.applySpec(next, hazardsOf(w.plan(next))...)
	})
}

// The certificate cannot be pinned, since it would join the wildcard's entry.
func TestImportChangesNothingWhereARenewalHasFailed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [example.com, '*.example.com']\n" + zone + cloudRun + byMap)
		w.disown()
		w.failRenewalOf("shop-example-com")
		w.apply("adopt: true\ndomains: ['*.example.com']\n" + zone + cloudRun + byMap)
		w.disown()
		w.wantImportable("projects/acme/global/forwardingRules/shop-https")
	})
}

func TestABackendAtWeightZeroThatPlainHTTPUsesIsWarmedOnce(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun)
		w.apply(split(100, 0)+"httpUrlMap: {defaultService: green}\n", lbplan.WeakensSecurity)
	})
}

// The upload cannot be pinned, since it would join the entry of www.
func TestImportChangesNothingWherePrimaryHasAWildcard(t *testing.T) {
	inProject(t, func(w *world) {
		const site = "adopt: true\n" + www + zone + cloudRun + byMap
		w.apply(site)
		w.disown()
		w.interruptAt(w.plan(w.withUploads(site, "*.example.com example.com")), "create", 1)
		w.edit(func(snapshot string) string {
			var state object
			must(0, json.Unmarshal([]byte(snapshot), &state))
			for _, entry := range listAt[object](state, "projects/acme/"+entries) {
				if entry["certificates"] = []string{w.certificateNamed("shop-www")}; entry["matcher"] == "PRIMARY" {
					entry["certificates"] = []string{w.certificateNamed("bought")}
				}
			}
			return string(must(json.Marshal(state)))
		})
		time.Sleep(time.Hour)
		w.wantImportable("projects/acme/global/forwardingRules/shop-https")
	})
}

func TestANameOnThePrimaryEntryGetsItsOwnBeforeAWildcardHidesThat(t *testing.T) {
	inProject(t, func(w *world) {
		const rest = "adopt: true\n" + zone + cloudRun + byMap
		w.apply(www + rest)
		w.disown()
		w.edit(func(snapshot string) string {
			var state object
			must(0, json.Unmarshal([]byte(snapshot), &state))
			state["projects/acme/"+entries] = slices.DeleteFunc(listAt[object](state, "projects/acme/"+entries), func(entry object) bool { return entry["matcher"] != "PRIMARY" })
			return string(must(json.Marshal(state)))
		})
		time.Sleep(time.Hour)
		w.wantOrder(w.apply("domains: [www.example.com, '*.example.com']\n"+rest), "Entries.*shop-www", "Entries.*shop-any")
	})
}

// The first write drops the field, and the second finds it at its default.
func TestASecondWriteFollowsAReset(t *testing.T) {
	inProject(t, func(w *world) {
		const site = reset + www + zone
		w.apply(site + strings.Replace(onGroups, "name: check,", "name: check, checkIntervalSec: 9,", 1))
		w.wantOrder(w.apply("name: store\nformerly: [shop]\n"+site+onGroups), "PUT .*healthChecks/check", "PUT .*healthChecks/check.*safelb:store")
	})
}

func TestTheMainMapIsNeverIdleWhileHTTPServes(t *testing.T) {
	inProject(t, func(w *world) {
		const withPlainRoutes = www + zone + cloudRun + "https: serve\nhttpUrlMap: {defaultService: web}\n"
		plan := w.plan(w.spec(withPlainRoutes))
		plan.Steps = lists.Filter(plan.Steps, func(s lbplan.Step) bool {
			return s.Write != nil && slices.Contains([]string{"run", "web", "shop-http-proxy"}, s.Write.Resource.Name) || s.ID == "create global/urlMaps/shop-http"
		})
		must(0, plan.Seal())
		w.run(plan)
		w.apply(plainOnly + www + zone + cloudRun)
		w.wantText(w.dump("global/targetHttpProxies"), `urlMaps/shop"`)
		w.wantSteps(w.plan(w.spec(withPlainRoutes)), "create global/forwardingRules/shop-https", "change global/targetHttpProxies")
	})
}

func TestImportChangesNothingAfterAnAdoptedSiteHasChanged(t *testing.T) {
	for name, c := range map[string]struct{ frontends, upload string }{
		"a frontend is left behind on the old proxy": {oneFrontend, "www.example.com"},
		"our upload is in their PRIMARY entry":       {"", "*.example.com example.com"},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				const site = www + zone + cloudRun + byMap
				w.applySpec(w.withUploads(twoFrontends+site, "www.example.com"))
				w.disown()
				spec := w.withUploads("adopt: true\nhttpsProxy: {name: shop-https-proxy, proxyBind: true}\n"+site+c.frontends, c.upload)
				w.applySpec(spec, hazardsOf(w.plan(spec))...)
				w.wantImportable("projects/acme/global/forwardingRules/shop-https")
			})
		})
	}
}

func TestHTTPStartsToServeOnceItsBackendsHaveChanged(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		spec := "http: serve\n" + strings.Replace(cloudRun, "defaultService: web", "defaultService: web, description: rewritten", 1)
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "ready ", "change global/backendServices/web", "change global/targetHttpProxies")
		w.apply(spec, hazardsOf(plan)...)
	})
}

// www is so new that it is taken to replace a, which must not wait for the next certificate of www.
func TestADroppedNameLeavesAListWhileItsReplacementIsStuck(t *testing.T) {
	for dropped, uploads := range map[string][]string{"bought0": {"a.example.com", "www.example.com"}, "bought1": {"www.example.com", "a.example.com"}} {
		t.Run(dropped, func(t *testing.T) {
			inProject(t, func(w *world) {
				first := w.withUploads("domains: [www.example.com, a.example.com]\n"+zone+cloudRun+regional, uploads...)
				w.interruptAt(w.plan(first), "point DNS", 2)
				w.sim.SetStuckDomains("www.example.com")
				plan := w.plan(w.withUploads(www + zone + regional))
				w.wantText(plan.String(), "a.example.com stays until www.example.com is served")
				w.run(plan, lbplan.DropsDomain)
				w.wantGone(dropped)
				w.wantNamelessServed("bought")
			})
		})
	}
}

// blog is served from the PRIMARY entry, by an upload that names it. The other upload only covers it.
func TestImportChangesNothingWhereAWildcardCoversANameOfThePrimaryEntry(t *testing.T) {
	inProject(t, func(w *world) {
		w.applySpec(w.withUploads("domains: [a.example.com, www.example.com]\n"+zone+cloudRun+byMap, "a.example.com blog.example.com", "*.example.com"))
		w.disown()
		w.wantText(w.wantImportable("projects/acme/global/forwardingRules/shop-https"), "domains: .*blog.example.com")
	})
}

func TestADroppedNameLeavesAListOnceAWildcardServesItsStuckReplacement(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [old.example.com]\n" + zone + cloudRun + regional)
		w.runStuck(w.spec("domains: ['*.example.net', www.example.net]\n"+zone+regional), []string{"www.example.net"}, lbplan.DropsDomain)
		w.wantGone("old.example.com")
		w.wantServed("https://www.example.net/")
	})
}
