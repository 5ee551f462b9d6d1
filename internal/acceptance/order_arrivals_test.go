package acceptance

import (
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
)

const (
	plainOnly = "https: none\nhttp: serve\n"
	blogOnWWW = "{name: blog, type: CNAME, rrdatas: [www.example.com.]}"
)

// Without HTTPS the load balancer serves every name, so one that is no domain must wait for it too.
func TestAListedAliasWaitsForPlainHTTP(t *testing.T) {
	inProject(t, func(w *world) {
		spec := plainOnly + www + onGroups + "zones: [{name: example, records: [" + blogOnWWW + "]}]\n"
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "answer ", "change records example/blog.")
		w.wantSteps(plan, "healthy for new names", "change records example/blog.")
		w.apply(spec, hazardsOf(plan)...)
	})
}

func TestADomainWhoseAliasComesHereThroughAnotherZoneWaits(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + byMap + twoZones("", newsOnBlog))
		spec := "domains: [www.example.com, news.example.net]\n" + twoZones("", strings.Replace(newsOnBlog, "blog", "www", 1))
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "serve news.example.net", "change records net/news.")
		w.apply(spec, hazardsOf(plan)...)
	})
}

func TestAnAliasLeavesItsTargetBeforeThatIsTakenOver(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + byMap + twoZones("", newsOnBlog))
		spec := "domains: [www.example.com, blog.example.com]\n" + twoZones("", "{name: news, type: A, rrdatas: [198.51.100.7]}")
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "expire change records net/news.", "point DNS example/blog.")
		w.apply(spec, hazardsOf(plan)...)
	})
}

func TestAPrivateZoneTakesANameOverOnlyOnceItIsServed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + byMap)
		const spec = `domains: [www.example.com, blog.example.com]
zones:
  - {name: example, records: [{name: blog, type: A, ttl: 900, rrdatas: [198.51.100.7]}]}
  - {name: inside, dnsName: example.com, visibility: private, networks: [main]}
`
		w.wantSteps(w.plan(w.spec(spec)), "serve blog.example.com", "change managedZones/inside")
		w.interruptAfter(spec, "point DNS inside/blog.")
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "serve blog.example.com", "change managedZones/inside")
		w.apply(spec, hazardsOf(plan)...)
	})
}

func TestPruningSparesTheTargetOfAListedAlias(t *testing.T) {
	for name, alias := range map[string]string{"CNAME": blogOnWWW, "ALIAS": "{name: example.com., type: ALIAS, rrdatas: [www.example.com.]}"} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("domains: [www.example.com, a.example.com]\n" + zone + cloudRun + byMap)
				spec := "adopt: true\ndomains: [a.example.com]\nzones: [{name: example, prune: true, records: [" + alias + "]}]\n"
				w.apply(spec, hazardsOf(w.plan(w.spec(spec)))...)
				w.wantText(w.dump(records), `"name":"www\.example\.com\.","rrdatas":\["198\.18\.`)
			})
		})
	}
}

func TestARedirectEndsBeforeItsTargetGoes(t *testing.T) {
	for name, c := range map[string]struct{ domains, records, ending string }{
		"a domain":        {"www.example.com, blog.example.com", "", "delete " + entries + "/shop-blog"},
		"a listed record": {"www.example.com", "{name: blog, type: A, rrdatas: []}", "change records example/blog."},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				first := "domains: [" + c.domains + "]\n" + zone + byMap + strings.Replace(cloudRun, "defaultService: web",
					"defaultService: web, hostRules: [{hosts: [www.example.com], pathMatcher: old}], pathMatchers: [{name: old, defaultUrlRedirect: {hostRedirect: blog.example.com}}]", 1)
				w.apply(first, hazardsOf(w.plan(w.spec(first)))...)
				spec := www + cloudRun + "zones: [{name: example, records: [" + c.records + "]}]\n"
				plan := w.plan(w.spec(spec))
				w.wantSteps(plan, mapChange, "unredirect", c.ending)
				w.apply(spec, hazardsOf(plan)...)
				w.wantNoOutageOf([]string{"www.example.com"})
			})
		})
	}
}

func TestANameFromAnotherLoadBalancerWaitsForTheRedirectToHTTPS(t *testing.T) {
	inProject(t, func(w *world) {
		const wildcard = "domains: ['*.example.com']\n" + cloudRun + byMap
		w.apply(wildcard + zone + "http: serve\n")
		w.apply("name: admin\ndomains: [admin.example.com]\nurlMap: {defaultService: web}\n" + zone)
		spec := wildcard + "http: redirect\nzones: [{name: example, records: [{name: admin, type: CNAME, rrdatas: [any.example.com.]}]}]\n"
		w.wantSteps(w.plan(w.spec(spec)), "settle change global/targetHttpProxies", "change records example/admin.")
	})
}

func TestANameFromAnotherLoadBalancerWaitsForItsBackendsProtection(t *testing.T) {
	inProject(t, func(w *world) {
		const wildcard = "domains: ['*.example.com']\n" + byMap
		w.apply(wildcard + zone + onGroups)
		w.apply("name: admin\ndomains: [admin.example.com]\nurlMap: {defaultService: web}\n" + zone)
		time.Sleep(2 * time.Hour)
		spec := wildcard + "backendServices: [{name: web, iap: {enabled: true}}]\n" +
			"zones: [{name: example, records: [{name: admin, type: CNAME, rrdatas: [any.example.com.]}]}]\n"
		w.wantSteps(w.plan(w.spec(spec)), "protect global/backendServices/web", "change records example/admin.")
	})
}

// Without its own record, blog falls to a wildcard that something else made, which leads here too.
func TestDestroyBringsNoNameHere(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: ['*.example.com']\n" + zone + cloudRun + byMap)
		w.disown()
		const pool = "{name: pool, type: CNAME, routingPolicy: {wrr: {items: [{weight: 1, rrdatas: [blog]}, {weight: 1, rrdatas: [www.example.org.]}]}}}"
		const spec = "adopt: true\ndomains: ['*.example.com', blog.example.com]\nzones: [{name: example, records: [" + pool + "]}]\n" + cloudRun
		w.apply(spec, hazardsOf(w.plan(w.spec(spec)))...)
		w.wantSteps(w.destroy(w.spec(spec)), "remove records example/blog.")
	})
}

func TestATakeOverWaitsForTheBackendsOfPlainHTTP(t *testing.T) {
	inProject(t, func(w *world) {
		spec := "domains: [blog.example.com]\nhttpUrlMap: {defaultService: web}\n" + zone + byMap +
			strings.Replace(onGroups, "urlMap: {defaultService: web}", "urlMap: {defaultUrlRedirect: {hostRedirect: www.example.org}}", 1)
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "healthy for new names", "point DNS example/blog.")
		w.apply(spec, hazardsOf(plan)...)
	})
}

// A load balancer this young points a new name at a rule that does not answer everywhere yet.
func TestANameFallsToAWildcardOnlyOnceItsAddressAnswers(t *testing.T) {
	inProject(t, func(w *world) {
		w.run(w.plan(w.withUploads(www+zone+cloudRun+compute, "www.example.com")))
		spec := w.withUploads("domains: ['*.example.com']\nfrontends: [{address: {name: next}}]\n"+zone, "*.example.com")
		plan := w.plan(spec)
		w.wantSteps(plan, "answer ", "remove records example/www.")
		w.applySpec(spec, hazardsOf(plan)...)
	})
}

func TestAWeightChangesWhereOnlySomeAnswersHaveIPv6(t *testing.T) {
	inProject(t, func(w *world) {
		const spec = twoFrontends + cloudRun + byMap + `domains: ["*.example.com", www.example.com]
zones: [{name: example, records: [{name: pool, type: CNAME, routingPolicy: {wrr: {items: [{weight: 1, rrdatas: [blog]}, {weight: 5, rrdatas: [www]}]}}}]}]
`
		w.apply(spec)
		w.apply(strings.Replace(spec, "weight: 5", "weight: 9", 1))
	})
}

// The redirect waits for blog, so blog gets its routes early. Its alias comes with it, to the old default service.
func TestAnAliasThatComesEarlyWaitsForItsBackend(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: ['*.example.com', www.example.com]\n" + zone + byMap + onGroups)
		inExample("m.example.com CNAME blog.example.com.")(w)
		spec := "domains: ['*.example.com', www.example.com, blog.example.com]\n" + zone + "urlMap: {defaultService: web, " +
			"hostRules: [{hosts: [www.example.com], pathMatcher: moved}], pathMatchers: [{name: moved, defaultUrlRedirect: {hostRedirect: blog.example.com}}]}\n"
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "healthy for aliases", "point DNS example/blog.")
		w.apply(spec, hazardsOf(plan)...)
	})
}

func TestAWeightedAliasHoldsBackATakeOverToANewAddress(t *testing.T) {
	inProject(t, func(w *world) {
		const pool = "{name: pool, type: CNAME, routingPolicy: {wrr: {items: [{weight: 1, rrdatas: [blog]}, {weight: 1, rrdatas: [www.example.org.]}]}}}"
		w.apply("name: names\nzones: [{name: example, records: [" + pool + "]}]\n")
		plan := w.plan(w.spec("domains: ['*.example.com', blog.example.com]\n" + zone + cloudRun + byMap))
		w.wantSteps(plan, "serve *.example.com", "point DNS example/blog.")
	})
}

// The wait for the Cloud Run service is for blog, and no write to the map gives that service more requests.
func TestHTTPStopsRedirectingAsANameIsTakenOver(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + byMap + split(100, 0))
		spec := "domains: [www.example.com, blog.example.com]\nhttp: serve\n" + zone + split(90, 10)
		w.apply(spec, lbplan.OverwritesRecord, lbplan.WeakensSecurity)
	})
}

func TestAWeightChangesWhereSomeAnswersLeadNowhere(t *testing.T) {
	inProject(t, func(w *world) {
		const spec = cloudRun + byMap + `domains: [www.example.com, pool.example.com]
zones: [{name: example, records: [{name: pool, type: CNAME, routingPolicy: {wrr: {items: [{weight: 1, rrdatas: [gone]}, {weight: 5, rrdatas: [www]}]}}}]}]
`
		w.apply(spec, hazardsOf(w.plan(w.spec(spec)))...)
		w.apply(strings.Replace(spec, "weight: 5", "weight: 9", 1))
	})
}
