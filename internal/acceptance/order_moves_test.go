package acceptance

import (
	"testing"
	"time"
)

const adminOnWWW = "{name: admin, type: CNAME, rrdatas: [www.example.com.]}"

// withAdmin adds a second load balancer, which redirects admin to HTTPS and has IAP.
func (w *world) withAdmin() {
	w.apply("name: admin\ndomains: [admin.example.com]\nurlMap: {defaultService: guarded}\n" +
		"backendServices: [{name: guarded, iap: {enabled: true}, backends: [{group: guarded-run}]}]\n" +
		"networkEndpointGroups: [{name: guarded-run, region: europe-west1, cloudRun: {service: web}}]\n" + zone)
	time.Sleep(2 * time.Hour)
}

// applyLosingNothing allows every hazard, and checks that no name is served without a protection that it had.
func (w *world) applyLosingNothing(spec string) {
	w.Helper()
	w.apply(spec, hazardsOf(w.plan(w.spec(spec)))...)
	if losses := w.sim.Losses(); len(losses) > 0 {
		w.Fatalf("%+v", losses)
	}
}

func TestADroppedNameComesFromAnotherLoadBalancerOncePlainHTTPHasEnded(t *testing.T) {
	for http, end := range map[string]string{"none": "delete global/forwardingRules/shop-http", "redirect": "settle change global/targetHttpProxies"} {
		t.Run(http, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + cloudRun + byMap + "http: serve\n")
				w.withAdmin()
				spec := www + "http: " + http + "\n" + zoneListing(adminOnWWW)
				w.wantSteps(w.plan(w.spec(spec)), end, "change records example/admin.")
				w.applyLosingNothing(spec)
			})
		})
	}
}

// The wildcard is only a record, not a domain.
func TestAPrunedNameFallsToAWildcardOnceItIsServed(t *testing.T) {
	inProject(t, func(w *world) {
		spec := plainOnly + www + onGroups + "adopt: true\nzones: [{name: example, prune: true, records: [{name: '*', type: CNAME, rrdatas: [www]}]}]\n"
		inExample("*.example.com CNAME www.example.com.")(w)
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "healthy for new names", "prune records example/blog.")
		w.wantSteps(plan, "point DNS example/www.", "expire target example/www.", "prune records example/blog.")
		w.apply(spec, hazardsOf(plan)...)
	})
}

func TestADroppedNameComesFromAnotherLoadBalancerOnceNoCertificateServesIt(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [www.example.com, '*.example.com']\n" + cloudRun + byMap + zone)
		inExample("admin.example.com TXT taken")(w) // which hides the wildcard
		w.withAdmin()
		spec := www + zoneListing(adminOnWWW)
		w.wantSteps(w.plan(w.spec(spec)), "delete "+entries+"/shop-any", "stop serving admin.", "change records example/admin.")
		w.interruptAfter(spec, "delete "+entries+"/shop-any")
		w.wantSteps(w.plan(w.spec(spec)), "drain locations/global/certificates/shop-any", "change records example/admin.")
		w.applyLosingNothing(spec)
	})
}

// Until the wildcard has gone, the alias would come here, where plain HTTP serves any name.
func TestADroppedNameBecomesAnAliasOnceItsTargetHasLostTheWildcard(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [m.example.com, '*.example.com']\nhttp: serve\n" + cloudRun + byMap + zone)
		inExample("admin.example.com TXT taken")(w)
		w.withAdmin()
		spec := "domains: [m.example.com]\nhttp: serve\n" + zoneListing(adminOnWWW)
		w.wantSteps(w.plan(w.spec(spec)), "remove records example/*.", "expire target example/www.", "change records example/admin.")
		w.interruptAfter(spec, "remove records example/*.")
		w.wantSteps(w.plan(w.spec(spec)), "expire earlier target example/www.", "change records example/admin.")
		w.applyLosingNothing(spec)
	})
}

func TestAnAliasFromAnotherLoadBalancerOutwaitsItsTargetsOldAddress(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + byMap)
		w.withAdmin()
		spec := "domains: [www.example.com, blog.example.com, admin.example.com]\n" + zoneListing("{name: admin, type: CNAME, rrdatas: [blog]}")
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "point DNS example/blog.", "expire target example/blog.", "change records example/admin.")
		w.interruptAt(plan, "point DNS example/blog.", 1)
		plan = w.plan(w.spec(spec))
		w.wantSteps(plan, "expire earlier target example/blog.", "change records example/admin.")
		w.apply(spec, hazardsOf(plan)...)
	})
}

// One of pool's answers leads nowhere until the wildcard is pointed, and the other to another provider.
func TestANewWildcardWaitsUntilTheAliasesThatItBringsAreServed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + byMap + zoneListing(weighted("pool", "CNAME", "1 blog", "1 gone")))
		spec := "domains: [www.example.com, '*.example.com']\n" + zone
		w.wantSteps(w.plan(w.spec(spec)), "serve *.example.com", "point DNS example/*.")
		w.apply(spec)
	})
}

func TestANameLosesItsListedAddressOnlyOnceNothingHidesTheWildcard(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + byMap + twoFrontends)
		spec := "domains: ['*.example.com']\n" + zoneListing("{name: www, type: A, rrdatas: []}")
		w.apply(spec, hazardsOf(w.plan(w.spec(spec)))...)
		w.wantNoOutageOf([]string{"www.example.com"})
	})
}

func TestANameComesToAnAddressWithoutHTTPSOnceItsOwnMapHasStoppedRedirecting(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + "httpUrlMap: {defaultUrlRedirect: {httpsRedirect: true}}\n")
		w.interruptAfter("httpUrlMap: {defaultService: web}\n", "change global/urlMaps/shop-http")
		w.wantSteps(w.plan(w.spec(www+zone+moved+"https: none\n")), "settle global/urlMaps/shop-http", "point DNS example/www.")
	})
}

func TestAnAliasTurnsRoundOnceResolversHaveDroppedIt(t *testing.T) {
	inProject(t, func(w *world) {
		const domains = "domains: [www.example.com, m.example.com]\n"
		w.apply(domains + cloudRun + byMap + zoneListing("{name: www, type: CNAME, rrdatas: [m]}"))
		spec := domains + zoneListing("{name: m, type: CNAME, rrdatas: [www]}")
		plan := w.plan(w.spec(spec))
		w.wantSteps(plan, "point DNS example/www.", "expire target example/www.", "change records example/m.")
		w.apply(spec, hazardsOf(plan)...)
	})
}

func TestARedirectWaitsForTheNewRecordOfANameThatIsServedElsewhere(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + byMap)
		spec := www + "urlMap: {defaultUrlRedirect: {hostRedirect: new.example.com}}\n" + zoneListing("{name: new, type: A, rrdatas: [198.51.100.8]}")
		w.wantSteps(w.plan(w.spec(spec)), "change records example/new.", "resolve example/new.", mapChange)
		w.interruptAfter(spec, "change records example/new.")
		w.wantSteps(w.plan(w.spec(spec)), "resolve example/new.", mapChange)
		w.apply(spec)
	})
}

// With no HTTP rule there, nothing waits for the names to move, and so the release must.
func TestAnAddressThatHadOnlyHTTPSOutlivesItsRecords(t *testing.T) {
	for name, release := range map[string]string{"reserved": "delete global/addresses/shop-ip", "ephemeral": "delete global/forwardingRules/shop-https"} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + cloudRun + "http: none\n")
				if name == "ephemeral" {
					w.editCollections(func(c map[string][]object) {
						c["projects/acme/global/addresses"] = []object{{"name": "second-ip", "address": "198.18.7.7"}}
					})
				}
				spec := www + zone + plainOnly + "frontends: [{address: {name: second-ip}}]\n"
				w.wantSteps(w.plan(w.spec(spec)), "point DNS example/www.", "expire 198.", release)
				w.applyLosingNothing(spec)
			})
		})
	}
}
