package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
)

// wantSteps checks that the steps whose IDs start with each text follow one another in the graph.
func (w *world) wantSteps(plan *lbplan.Plan, ids ...string) {
	w.Helper()
	earlier := map[lbplan.StepID]bool{}
	for i, id := range ids {
		follows := map[lbplan.StepID]bool{}
		found := map[lbplan.StepID]bool{}
		for _, s := range plan.Steps {
			follows[s.ID] = slices.ContainsFunc(s.After, func(id lbplan.StepID) bool { return earlier[id] || follows[id] })
			if strings.HasPrefix(string(s.ID), id) && (i == 0 || follows[s.ID]) {
				found[s.ID] = true
			}
		}
		if earlier = found; len(found) == 0 {
			w.Fatalf("no step %q after %q:\n%s", id, ids[:i], plan)
		}
	}
}

// redirecting sends www to a target, which has routes of its own.
func redirecting(target string) string {
	return fmt.Sprintf(`domains: [www.example.com, %[1]s]
urlMap:
  defaultService: web
  hostRules: [{hosts: [www.example.com], pathMatcher: old}, {hosts: [%[1]s], pathMatcher: new}]
  pathMatchers:
    - {name: old, defaultUrlRedirect: {hostRedirect: %[1]s}}
    - {name: new, defaultService: web, pathRules: [{paths: [/old], urlRedirect: {pathRedirect: /}}]}
`, target) + zone
}

const (
	byMap     = "certificates: {mode: map}\n"
	mapChange = "change global/urlMaps/shop"
)

func TestARedirectWaitsForANewTarget(t *testing.T) {
	for name, mode := range map[string]string{"compute": compute, "map": byMap} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + cloudRun + mode)
				spec := redirecting("new.example.com")
				plan := w.plan(w.spec(spec))
				w.wantSteps(plan, "point DNS example/new.", "resolve example/new.", mapChange)
				w.wantSteps(plan, "serve new.", mapChange)
				w.interruptAt(plan, "issued", 1)
				w.wantSteps(w.plan(w.spec(spec)), "serve new.", mapChange)
				w.apply(spec)
			})
		})
	}
}

func TestARedirectWaitsForATargetThatIsTakenOver(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups + byMap)
		spec := redirecting("blog.example.com")
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, mapChange, "point DNS example/blog.", "resolve example/blog.", mapChange)
		w.interruptAt(plan, mapChange, 1)
		w.wantOrder(w.apply(spec, lbplan.OverwritesRecord), "198.51.100.7", "PUT .*hostRedirect")
		if urlMap := w.dump("global/urlMaps"); strings.Contains(urlMap, "safelb-early") {
			w.Fatalf("%s", urlMap)
		}
	})
}

func TestARedirectWaitsForTheBackendOfItsTarget(t *testing.T) {
	inProject(t, func(w *world) {
		site := func(shop string) string {
			return "domains: [www.example.com, shop.example.com]\n" + zone + "healthChecks: [{name: check, httpHealthCheck: {requestPath: /}}]\n" +
				"backendServices: [{name: web, healthChecks: [check], backends: [{group: g1}]}, {name: shop, healthChecks: [check], backends: [{group: g2}]}]\n" +
				"urlMap: {defaultService: web, hostRules: [{hosts: [shop.example.com], pathMatcher: shop}], pathMatchers: [{name: shop, " + shop + "}]}\n"
		}
		w.apply(site("defaultService: shop"))
		time.Sleep(2 * time.Hour)
		w.wantSteps(w.plan(w.spec(site("defaultUrlRedirect: {hostRedirect: www.example.com}"))), "healthy for more requests global/backendServices/web", "change global/urlMaps/")
		// The default route would match another company's name too, but its requests do not come here.
		if plan := w.plan(w.spec(site("defaultUrlRedirect: {hostRedirect: shop.example.org}"))); strings.Contains(plan.String(), "healthy") {
			t.Errorf("a redirect that leaves the load balancer waits for a backend:\n%s", plan)
		}
	})
}

func TestARedirectToAServedNameIsQuick(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [www.example.com, new.example.com]\n" + zone + cloudRun)
		time.Sleep(2 * time.Hour)
		w.wantQuick(redirecting("new.example.com"))
	})
}

func TestARedirectWithNoOrderIsRefused(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + compute)
		w.refuses(strings.Replace(redirecting("new.example.com"), "urlMap:\n", "urlMap:\n  name: other\n", 1), "without the redirect first")
	})
}

func TestATakeOverWaitsForWhereItIsRedirected(t *testing.T) {
	inProject(t, func(w *world) {
		spec := strings.ReplaceAll(redirecting("new.example.com"), "www.", "blog.") + byMap + strings.TrimPrefix(cloudRun, "urlMap: {defaultService: web}\n")
		w.wantSteps(w.plan(w.spec(spec)), "resolve example/new.", "point DNS example/blog.")
		w.apply(spec, lbplan.OverwritesRecord)
	})
}

func TestAPrivateZoneIsFilledBeforeItIsBound(t *testing.T) {
	inProject(t, func(w *world) {
		const spec = "zones: [{name: inside, dnsName: corp.example, visibility: private, networks: [main], records: [{name: db, type: A, rrdatas: [10.0.0.9]}]}]\n"
		w.wantSteps(w.plan(w.spec(spec)), "create managedZones/inside", "change records", "change managedZones/inside")
		w.interruptAt(w.plan(w.spec(spec)), "create", 1)
		if zones := w.dump("managedZones"); strings.Contains(zones, "networkUrl") {
			w.Fatalf("%s", zones)
		}
		w.wantSteps(w.plan(w.spec(spec)), "change records", "change managedZones/inside")
		w.wantWrites(w.apply(spec), "/changes", "networks/main")
		second := strings.NewReplacer("inside", "second", "corp.", "lab.").Replace(spec)
		w.wantWrites(w.apply("name: lab\n"+second), "POST .*/managedZones", "/changes", "PATCH .*networks/main")
	})
}

// twoZones lists records in example.com and in example.net.
func twoZones(com, net string) string {
	return "zones: [{name: example, records: [" + com + "]}, {name: net, dnsName: example.net, records: [" + net + "]}]\n"
}

const newsOnBlog = "{name: news, type: CNAME, ttl: 1200, rrdatas: [blog.example.com.]}"

func TestAnAliasInAnotherZoneHoldsBackATakeOver(t *testing.T) {
	for name, listed := range map[string]string{"its CNAME stays": newsOnBlog, "its CNAME goes": ""} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + cloudRun + byMap + twoZones("", newsOnBlog))
				alone := w.plan(w.spec("domains: [www.example.com, blog.example.com]\n" + twoZones("", listed)))
				w.wantText(fmt.Sprint(alone.Hazards()), `news\.example\.net`)
				both := "domains: [www.example.com, blog.example.com, news.example.net]\n" + twoZones("", listed)
				w.wantSteps(w.plan(w.spec(both)), "serve news.example.net", "point DNS example/blog.")
				w.apply(both, lbplan.OverwritesRecord)
			})
		})
	}
}

// The target's alias leaves its zone, but only to come here, where it has no certificate yet.
func TestATakeOverWaitsForARedirectsTargetThatIsAnAlias(t *testing.T) {
	inProject(t, func(w *world) {
		redirected := strings.Replace(cloudRun, "defaultService: web",
			"defaultService: web, hostRules: [{hosts: [blog.example.com], pathMatcher: old}], pathMatchers: [{name: old, defaultUrlRedirect: {hostRedirect: news.example.net}}]", 1)
		rest := redirected + byMap + twoZones("", strings.Replace(newsOnBlog, "blog", "www", 1))
		w.finish(www + rest)
		time.Sleep(time.Hour)
		all := "domains: [www.example.com, blog.example.com, news.example.net]\n" + rest
		w.wantSteps(w.plan(w.spec(all)), "serve news.example.net", "point DNS example/blog.")
		w.apply(all, lbplan.OverwritesRecord)
	})
}

func TestAnAliasMovesBetweenItsTargets(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(twoZones("", newsOnBlog))
		moved := twoZones("{name: blog, type: A, rrdatas: []}, {name: press, type: A, rrdatas: [198.51.100.8]}", strings.Replace(newsOnBlog, "blog", "press", 1))
		w.wantSteps(w.plan(w.spec(moved)), "change records example/press.", "change records net/news.", "expire change records net/news.", "change records example/blog.")
		w.apply(moved, lbplan.OverwritesRecord)

		pointed := www + cloudRun + twoZones("", strings.Replace(newsOnBlog, "blog", "www", 1))
		w.wantSteps(w.plan(w.spec(pointed)), "point DNS example/www.", "change records net/news.")
	})
}

func TestAListedAliasReportsWhatItDisplaces(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(twoZones("", "{name: news, type: MX, rrdatas: [10 mail.example.org.]}"))
		w.apply(twoZones("", newsOnBlog), lbplan.OverwritesRecord)
	})
}

func TestOurAddressLeavesAMixedSet(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [www.example.com, a.example.com]\nfrontends: [{address: {name: first}}]\n" + zone + cloudRun + byMap)
		ip := w.state()["global/addresses"][0]["address"].(string)
		w.apply(fmt.Sprintf("zones: [{name: example, records: [{name: a, type: A, rrdatas: [%[1]s, 192.0.2.1]}, {name: pool, type: A, rrdatas: [%[1]s, 192.0.2.2]}]}]\n", ip))
		for _, spec := range []string{www + zone, www + zone + "frontends: [{address: {name: second}}]\n"} {
			plan := w.plan(w.spec(spec))
			w.run(plan, hazardsOf(plan)...)
			w.wantText(w.dump(records), `"a.example.com.","rrdatas":\["192.0.2.1"\]`, "192.0.2.2")
		}
		if left := w.dump(records); strings.Contains(left, `"`+ip+`"`) {
			w.Fatalf("%s is left in %s", ip, left)
		}
	})
}

func TestANameGoesWithTheWildcardThatCoveredIt(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec("domains: [www.example.com, a.example.com]\n" + zone + cloudRun + compute)
		spec.Certificates.SelfManaged = []lbplan.SelfManaged{keyPair("*.example.com")}
		w.applySpec(spec)
		w.apply(www+zone+"certificates: {selfManaged: []}\n", lbplan.DropsDomain)
		if left := w.dump(records); strings.Contains(left, `"a.example.com."`) {
			w.Fatalf("%s", left)
		}
	})
}
