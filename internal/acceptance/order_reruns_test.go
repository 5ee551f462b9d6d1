package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
)

// Only the requests that fail now may reach a cold backend.
func TestOtherRequestsWaitForABackendThatComesToTheRescue(t *testing.T) {
	const (
		toNext     = webAndNext + "urlMap: {defaultService: next}\n"
		redirected = `urlMap:
  defaultService: next
  hostRules: [{hosts: [a.example.com], pathMatcher: a}]
  pathMatchers: [{name: a, defaultUrlRedirect: {hostRedirect: blog.example.com}}]
`
	)
	for name, c := range map[string]struct{ before, after, write string }{
		"HTTP stops redirecting":    {"", toNext + "http: serve\n", "change global/targetHttpProxies"},
		"HTTP leaves its own map":   {"httpUrlMap: {defaultService: files}\nbackendBuckets: [{name: files, bucketName: files}]\n", toNext + "http: serve\n", "change global/targetHttpProxies"},
		"a redirect's target comes": {"", webAndNext + redirected + "domains: [www.example.com, a.example.com, blog.example.com]\n", "point DNS example/blog."},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("domains: [www.example.com, a.example.com]\n" + zone + byMap + onGroups + c.before)
				w.sicken("g1")
				time.Sleep(time.Hour)
				plan := w.plan(w.spec(zone + c.after))
				w.wantSteps(plan, mapChange, "warm global/backendServices/next", c.write)
				w.wantSteps(plan, mapChange, "healthy", c.write)
				if !w.run(plan, hazardsOf(plan)...).Complete() {
					w.Fatalf("still waiting:\n%s", plan)
				}
				time.Sleep(time.Hour)
				w.wantServed("https://www.example.com/", "http://www.example.com/")
			})
		})
	}
}

func TestANameFallsToAnothersWildcardOnceThatIsServed(t *testing.T) {
	const (
		wildcard = "domains: [www.example.com, '*.apps.example.com']\n" + zone
		guest    = "name: guest\ncertificates: {map: shop-certs, authorization: dns}\n"
	)
	for name, leave := range map[string]func(*world) *lbplan.Plan{
		"dropped":   func(w *world) *lbplan.Plan { return w.plan(w.spec(guest + "domains: []\n")) },
		"destroyed": func(w *world) *lbplan.Plan { return must(lbplan.Destroy(w.spec(guest), w.observe(w.spec(guest)))) },
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + cloudRun + byMap)
				w.apply(guest + "domains: [a.apps.example.com]\n" + zone)
				w.interruptAfter(wildcard, "point DNS")
				plan := leave(w)
				w.wantSteps(plan, "spread ", "delete "+entries+"/guest-a")
				w.run(plan)
				w.wantNoOutages()
			})
		})
		t.Run(name+" stuck", func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + cloudRun + byMap)
				w.apply(guest + "domains: [a.apps.example.com]\n" + zone)
				w.runStuck(w.spec(wildcard), []string{"*.apps.example.com"})
				w.run(leave(w), lbplan.DropsDomain)
			})
		})
	}
}

func TestHTTPSGoesOnceNoFrontEndRedirectsToIt(t *testing.T) {
	for name, c := range map[string]struct{ ending, write, after string }{
		"by the proxy":   {plainOnly, "change global/targetHttpProxies", plainOnly},
		"by its URL map": {"httpUrlMap: {defaultService: web}\n", "change global/urlMaps/shop-http", "https: none\n"},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + cloudRun + "httpUrlMap: {defaultUrlRedirect: {httpsRedirect: true}}\n")
				w.interruptAfter(c.ending, c.write)
				w.wantSteps(w.plan(w.spec(c.after)), "settle ", "delete global/forwardingRules/shop-https")
			})
		})
	}
}

func TestAnyRedirectToHTTPSBehindHTTPSGetsAWarning(t *testing.T) {
	inProject(t, func(w *world) {
		const routes = `defaultService: web, hostRules: [{hosts: ["*"], pathMatcher: m}],
  pathMatchers: [{name: m, defaultService: web, pathRules: [{paths: [/login], urlRedirect: {httpsRedirect: true, pathRedirect: /secure}}]}]`
		w.wantText(w.notes(www+zone+strings.Replace(cloudRun, "defaultService: web", routes, 1)), "documents as not allowed")
	})
}

func TestHTTPLeavesItsOwnRoutesOnlyForBackendsThatWork(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups + "httpUrlMap: {defaultService: files}\nbackendBuckets: [{name: files, bucketName: files}]\n")
		w.sicken("g1")
		time.Sleep(time.Hour)
		w.wantHeldBack("http: serve\n", "/targetHttpProxies/")
		w.wantHeldBack("http: redirect\n", "/targetHttpProxies/")
		// The backend that comes to the rescue has had no warm-up.
		const rescue = webAndNext + "urlMap: {defaultService: next}\nhttp: serve\n"
		w.interruptAfter(rescue, mapChange)
		w.wantSteps(w.plan(w.spec(rescue)), "warm global/backendServices/next", "change global/targetHttpProxies")
	})
}

func TestAReplacementThatOnlyHTTPUsesStaysWarm(t *testing.T) {
	inProject(t, func(w *world) {
		const services = "backendServices: [{name: web}, {name: plain, %s}]\n"
		w.apply(www + zone + strings.Replace(cloudRun, "[{name: web,", "[{name: plain, backends: [{group: run}]}, {name: web,", 1) + "httpUrlMap: {defaultService: plain}\n")
		spec := fmt.Sprintf(services, "healthChecks: [check], backends: [{group: g1}]") + "healthChecks: [{name: check, type: HTTP}]\n"
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "warm global/backendServices/plain-", "change global/urlMaps/shop-http", mapChange)
		w.apply(spec, hazardsOf(plan)...)
	})
}

func TestASidePortOpensAfterPort443(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [shop.example.org]\n" + cloudRun + oneFrontend)
		plan := w.plan(w.spec(strings.ReplaceAll(withSidePort, "shop-ip", "second-ip")))
		w.wantSteps(plan, "create global/forwardingRules/shop-https", "create global/forwardingRules/partners-https")
	})
}

func TestOwnersAreNotSentToAnAddressThatHasOnlyASidePort(t *testing.T) {
	inProject(t, func(w *world) {
		const domain, domains = "shop.example.org", "domains: [shop.example.org]\n"
		const onlySide = `frontends:
  - {address: {name: shop-ip}}
  - {address: {name: second-ip}, https: {name: partners-https, portRange: "8443"}}
`
		const both = onlySide + "  - {address: second-ip, https: {name: second-https}}\n"
		wantWhen := func(text string, want lbplan.PublishTime) {
			w.Helper()
			records := w.status(text, domain).Publish
			if i := slices.IndexFunc(records, func(r lbplan.OwnerRecord) bool { return r.Type == "A" }); i < 0 || records[i].When != want {
				w.Fatalf("got %v, want an A record for %s", records, want)
			}
		}
		w.apply(domains + cloudRun + onlySide)
		wantWhen(domains+onlySide, lbplan.PublishNow)
		wantWhen(domains+both, lbplan.PublishOnceServed)
		w.wantText(w.status(domains+both, domain).Next, "Run apply")
		wantWhen(both, lbplan.PublishOnceServed)
		w.apply(domains + both)
		wantWhen(domains+both, lbplan.PublishNow)
	})
}
