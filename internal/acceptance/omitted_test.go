package acceptance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
)

const (
	reset     = "omitted: reset\n"
	basicSite = www + compute + zone + "sslPolicy: {profile: RESTRICTED}\nhttpsProxy: {}\nhttp: redirect\n" + onGroups
)

// unstated returns a spec that does not say what an omitted field means.
func (w *world) unstated(text string) *lbplan.Spec {
	spec := w.spec(text)
	spec.Omitted = ""
	return spec
}

func withService(settings string) string {
	return strings.Replace(basicSite, "{name: web, ", "{name: web, "+settings+", ", 1)
}

func TestARevertReverts(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(reset + basicSite)
		w.apply(reset + strings.NewReplacer(
			"{name: web, ", "{name: web, description: Tuned, securityPolicy: armor, iap: {enabled: true}, sessionAffinity: CLIENT_IP, localityLbPolicy: MAGLEV, "+
				"outlierDetection: {consecutiveErrors: 9}, logConfig: {enable: true, sampleRate: 0.5}, ",
			"{group: g1}", "{group: g1, balancingMode: RATE, maxRatePerInstance: 7, capacityScaler: 0.5}",
			"httpsProxy: {}", "httpsProxy: {quicOverride: DISABLE}", "RESTRICTED", "RESTRICTED, minTlsVersion: TLS_1_3",
			"defaultService: web", "defaultService: web, tests: [{host: a, path: /, service: web}]",
		).Replace(basicSite))
		w.apply(reset+basicSite, lbplan.WeakensSecurity) // as null would
		w.apply(reset + strings.Replace(basicSite, "requestPath: /", "port: 8080", 1))
		w.apply(reset + basicSite)
		w.wantNoText(w.dump("global/backendServices"), `Tuned|armor|"enabled":true|CLIENT_IP|MAGLEV|outlier|RATE|maxRate|0\.5`)
		w.wantNoText(w.dump("global/healthChecks")+w.dump("global/targetHttpsProxies")+w.dump("global/urlMaps"), `:8080|"DISABLE"|tests`)
		w.wantText(w.dump("global/sslPolicies"), "TLS_1_2")
	})
}

func TestOmittedFieldsWithNoChoiceStated(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(withService("timeoutSec: 300"))
		plan := w.plan(w.unstated(basicSite))
		w.wantText(fmt.Sprint(plan.Hazards()), `^\[\{resets-field web .*backendServices\[web\].timeoutSec \(300\).*omitted: reset.*omitted: keep`)
		for _, spec := range []*lbplan.Spec{w.unstated(basicSite + "keep: ['backendServices[web].timeoutSec']"), w.spec(basicSite + "omitted: keep")} {
			w.wantEmpty(spec)
			w.wantText(w.plan(spec).String(), `web keeps its timeoutSec \(300\)`)
		}
		w.disown()
		w.wantEmpty(w.unstated(basicSite + "adopt: true"))
		w.wantEmpty(w.spec(reset + basicSite)) // it may not change the service
		w.wantWrites(w.apply(reset+basicSite+"adopt: true"), `PATCH .*backendServices/web.*"timeoutSec":null`)
	})
}

func TestWhatIsNeverReset(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(withService("iap: {enabled: true, oauth2ClientId: id, oauth2ClientSecret: secret}"))
		w.editCollections(func(c map[string][]object) {
			// What Google or another tool fills in.
			service := c["projects/acme/global/backendServices"][0]
			service["fromTheFuture"], service["compressionMode"], service["localityLbPolicy"], service["ipAddressSelectionPolicy"] = 1, "DISABLED", "ROUND_ROBIN", "IPV4_ONLY"
			service["backends"].([]any)[0].(object)["maxUtilization"] = 0.8
			c["projects/acme/global/healthChecks"][0]["httpHealthCheck"].(object)["portSpecification"] = "USE_FIXED_PORT"
			c["projects/acme/global/addresses"][0]["labels"] = object{"goog-terraform-provisioned": "true"}
		})
		spec := w.spec(reset + "frontends: [{address: {}}]\nhealthChecks: [{name: check, type: HTTP}]\nbackendServices: [{name: web, iap: {enabled: true}}]")
		w.wantEmpty(spec)
		notes := fmt.Sprint(w.plan(spec).Notes)
		w.wantText(notes, `web keeps its backends \(.*fromTheFuture \(1\), healthChecks \(.*iap.oauth2ClientId`)
		w.wantNoText(notes, `compressionMode|localityLbPolicy|ipAddressSelectionPolicy|portSpecification|goog-`)
	})
}

func TestZoneSettingsAndTheRedirectAreReset(t *testing.T) {
	inProject(t, func(w *world) {
		const site = reset + www + cloudRun + "http: redirect\nzones: [{name: example, dnsName: example.com}, {name: own, dnsName: example.org%s}]"
		w.apply(fmt.Sprintf(site, ", description: Ours, dnssec: on, labels: {team: a}"))
		w.editCollections(func(c map[string][]object) {
			c["projects/acme/global/urlMaps"][1]["defaultUrlRedirect"].(object)["hostRedirect"] = "elsewhere.example.net"
		})
		w.apply(fmt.Sprintf(site, ""), lbplan.DNSSECOff)
		w.wantNoText(w.dump("managedZones")+w.dump("global/urlMaps"), `Ours|team|"state":"on"|elsewhere`)
		w.wantText(w.dump("managedZones"), "Made by hand")
	})
}

func TestRenaming(t *testing.T) {
	inProject(t, func(w *world) {
		site := reset + www + cloudRun + "http: redirect\nsslPolicy: {}\nzones: [{name: example, dnsName: example.com}, {name: own, dnsName: example.org}]\n"
		tagged := strings.Replace(site, "service: web", "service: web, tag: v2", 1)
		w.apply(site)
		w.apply(tagged) // so that the group is a replacement
		const renamed = "name: store\nformerly: [shop]\n"
		for _, write := range w.apply(renamed + tagged) {
			w.wantText(write, `^(PATCH|PUT) .*\[safelb:store\]`)
		}
		w.wantNoText(w.dump("global/backendServices")+w.dump("global/urlMaps")+w.dump("managedZones")+w.dump(entries), "safelb:shop")
		w.wantText(w.plan(w.spec(renamed+tagged)).String(), "Keep formerly in the spec")
		w.wantText(w.wantImportable("shop-http"), `name: store\nformerly:\s.*shop`)
		w.apply(renamed + site)
		w.wantNoText(w.dump("regions/europe-west1/networkEndpointGroups"), "v2")
		w.destroy(w.spec(renamed + site))
		if left := w.paths(isMarked); len(left) > 0 {
			t.Errorf("destroy left %v", left)
		}
	})
}

func TestRenamingASpecThatFindsUnmarkedPartsByTheirDefaultNames(t *testing.T) {
	inProject(t, func(w *world) {
		const site = www + zone + cloudRun
		wantFound := func() {
			renamed := w.plan(w.spec("name: store\nformerly: [shop]\nadopt: true\n" + site))
			w.wantSteps(renamed)
			w.wantText(renamed.String(), "Keep formerly in the spec, or else give these names in it: urlMaps/shop, targetHttpProxies/shop-http-proxy")
		}
		w.apply("http: serve\n" + site)
		w.disown()
		wantFound()

		// On an address of its own, only its name ties the HTTP proxy to the rest.
		w.edit(func(text string) string {
			var snapshot object
			must(0, json.Unmarshal([]byte(text), &snapshot))
			for _, rule := range snapshot["projects/acme/global/forwardingRules"].([]any) {
				if rule := rule.(object); rule["name"] == "shop-http" {
					rule["IPAddress"] = "203.0.113.77"
				}
			}
			return string(must(json.Marshal(snapshot)))
		})
		wantFound()
	})
}

func TestARerunMakesThePrimaryEntryThoughAFrontendsProxyHasTheMap(t *testing.T) {
	inProject(t, func(w *world) {
		const site = www + zone + cloudRun + "frontends: [{}, {address: {name: partners}, httpsProxy: {serverTlsPolicy: clients}}]\n"
		isPrimary := func(s lbplan.Step) bool { return strings.Contains(string(s.ID), "/shop-primary-") }
		w.interruptAt(putOff(*w.plan(w.spec(site)), isPrimary), "create global/targetHttpsProxies/partners", 1)
		w.wantText(w.dump("global/targetHttpsProxies"), "partners-https-proxy")
		w.wantNoText(w.dump(entries), "PRIMARY")
		w.apply(site)
		w.wantText(w.dump(entries), "PRIMARY")
	})
}

func TestAFrontendWithItsOwnProxy(t *testing.T) {
	for name, mode := range map[string]string{"map": "", "list": compute} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				site := reset + mode + cloudRun + zone + "frontends: [{}, {address: {name: partners}%s}]\n"
				own := fmt.Sprintf(site, ", httpsProxy: {serverTlsPolicy: clients}, sslPolicy: {profile: RESTRICTED}")
				w.apply(www + own)
				w.wantText(w.dump("global/targetHttpsProxies"), `"name":"partners-https-proxy".*serverTlsPolicies/clients.*sslPolicies/partners-tls.*"name":"shop-https-proxy"`)
				const more = "domains: [www.example.com, a.example.com]\n"
				w.apply(more + own)
				w.wantMirrorsAlike()
				w.wantText(w.wantImportable("partners-https"), "name: partners-https-proxy", "name: partners-tls")
				w.wantText(fmt.Sprint(w.plan(w.unstated(more+fmt.Sprintf(site, ""))).Hazards()), `resets-field.*frontends\[1\].httpsProxy`)
				w.apply(more+fmt.Sprintf(site, ""), lbplan.WeakensSecurity)
				w.wantNoText(w.dump("global/targetHttpsProxies")+w.dump("global/sslPolicies"), "partners")
				w.apply(more + own) // now for a rule that serves
				w.wantMirrorsAlike()
			})
		})
	}
}

func TestHTTPWithRoutesOfItsOwn(t *testing.T) {
	inProject(t, func(w *world) {
		site := reset + www + zone + strings.Replace(onGroups, "backendServices: [", "backendServices: [{name: legacy, healthChecks: [check], backends: [{group: g2}]}, ", 1)
		const own = `httpUrlMap:
  defaultUrlRedirect: {httpsRedirect: true}
  hostRules: [{hosts: ["*"], pathMatcher: all}]
  pathMatchers: [{name: all, defaultUrlRedirect: {httpsRedirect: true}, pathRules: [{paths: ["/old/*"], service: legacy}]}]
`
		w.apply(site)
		w.wantOrder(w.apply(site+own, lbplan.WeakensSecurity), `urlMaps/shop\S* .*warm.safelb.invalid`, `POST .*urlMaps\S* .*"shop-http"`, "setUrlMap", `PUT .*urlMaps/shop`, "DELETE .*shop-redirect")
		w.wantText(w.wantImportable("shop-http"), "httpUrlMap:", "/old/")
		w.apply(site + "http: redirect")
		w.wantNoText(w.dump("global/urlMaps"), "legacy")
		w.refuses(site+"httpUrlMap: {name: shop}", "httpUrlMap.name: .*main URL map")
		w.refuses(site+"httpUrlMap: {defaultService: web, hostRules: [{hosts: [a.example.com], pathMatcher: none}]}", `httpUrlMap.hostRules\[0\]`)
	})
}
