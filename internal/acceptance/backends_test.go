package acceptance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
)

// seed goes on in a project that also has these resources.
func (w *world) seed(collection string, items ...object) {
	w.edit(func(text string) string {
		var snapshot object
		must(0, json.Unmarshal([]byte(text), &snapshot))
		list, _ := snapshot["projects/acme/"+collection].([]any)
		for _, item := range items {
			list = append(list, item)
		}
		snapshot["projects/acme/"+collection] = list
		return string(must(json.Marshal(snapshot)))
	})
}

// replace goes on from a snapshot in which some text, which must be there, has changed.
func (w *world) replace(from, to string) {
	w.Helper()
	w.edit(func(text string) string {
		if !strings.Contains(text, from) {
			w.Fatalf("the snapshot has no %s", from)
		}
		return strings.ReplaceAll(text, from, to)
	})
}

func (w *world) notes(text string) string { return fmt.Sprint(w.plan(w.spec(text)).Notes) }

func (w *world) wantNoNote(text, word string) {
	w.Helper()
	if notes := w.notes(text); strings.Contains(notes, word) {
		w.Fatalf("a false alarm about %s: %s", word, notes)
	}
}

// plainSite is a load balancer whose service, web, has the given fields.
func plainSite(fields string) string {
	return "https: none\n" + www + zone + "urlMap: {defaultService: web}\nbackendServices: [{name: web, " + fields + "}]\n"
}

func webWith(fields string) string { return "backendServices: [{name: web, " + fields + "}]\n" }

func httpCheck(name string) object {
	return object{"name": name, "type": "HTTP", "httpHealthCheck": object{"requestPath": "/" + name}}
}

func TestRegionalInternalServiceWithAGlobalCheck(t *testing.T) {
	inProject(t, func(w *world) {
		const regionalChecks = "regions/europe-west1/healthChecks"
		w.seed("global/healthChecks", httpCheck("ping"))
		w.seed(regionalChecks, httpCheck("ping"))
		unrelated := w.dump(regionalChecks)
		site := plainSite("healthChecks: [global/healthChecks/ping], backends: [{group: g1}]")
		w.refuses(regional+site, "healthChecks.*scope")
		w.apply(types["regional-internal"] + site)
		w.wantEmpty(w.spec(webWith("healthChecks: [ping]")))
		w.wantImportable("shop-http")

		const edit = "adopt: true\nhealthChecks: [{name: ping, httpHealthCheck: {requestPath: /ready}}]\n"
		w.wantOrder(w.apply(edit), "POST .*/global/healthChecks.*trial", "PUT .*/global/healthChecks/ping.*/ready")
		if now := w.dump(regionalChecks); now != unrelated {
			w.Fatalf("the regional check became %s", now)
		}
		w.apply("healthChecks: [{name: ping, region: europe-west1}]\n" + webWith("healthChecks: [ping]"))
		w.wantText(w.dump("regions/europe-west1/backendServices"), regionalChecks+"/ping")
	})
}

func TestASpecCreatesTheGlobalCheckWhosePathItGives(t *testing.T) {
	inProject(t, func(w *world) {
		w.seed("regions/europe-west1/healthChecks", httpCheck("ping"))
		writes := w.apply(types["regional-internal"] + "healthChecks: [{name: ping, tcpHealthCheck: {}}]\n" +
			plainSite("healthChecks: [global/healthChecks/ping], backends: [{group: g1}]"))
		w.wantOrder(writes, `POST \S*/global/healthChecks`)
		w.wantText(w.dump("regions/europe-west1/healthChecks"), `"requestPath":"/ping"`)
		w.wantImportable("shop-http")
		w.destroy(w.spec(www + zone))
		w.wantText(w.dump("global/healthChecks"), "^null$")
	})
}

func TestAnOwnRegionalCheckIsNotTakenForTheGlobalOne(t *testing.T) {
	inProject(t, func(w *world) {
		w.seed("global/healthChecks", httpCheck("check"))
		w.apply(types["regional-internal"] + www + zone + onGroups)
		w.apply("adopt: true\n" + strings.Replace(onGroups, "[check]", "[global/healthChecks/check]", 1))
		w.wantText(w.dump("global/healthChecks"), `"requestPath":"/check"`)
		w.wantImportable("shop-https")
	})
}

func TestLegacyHealthChecks(t *testing.T) {
	for _, kind := range []string{"httpHealthChecks", "httpsHealthChecks"} {
		t.Run(kind, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.seed("global/"+kind, object{"name": "old", "requestPath": "/"})
				site := plainSite("healthChecks: [global/" + kind + "/old], backends: [{group: g1}]")
				w.refuses(types["cross-region-internal"]+site, "legacy")
				w.apply("type: classic\n" + site)
				w.wantImportable("shop-http")
				w.wantOrder(w.apply(webWith("healthChecks: [old], portName: alt")), "POST .*/"+kind+"/old.*trial", "PATCH .*/web")
				w.apply(onGroups)
				w.wantText(w.dump("global/backendServices"), "/healthChecks/check")
			})
		})
	}
}

func TestAScalerDrainsOnlyGroupsThatHaveABalancingMode(t *testing.T) {
	for name, group := range map[string]string{
		"serverless": "region: europe-west1, cloudRun: {service: web}",
		"internet":   "networkEndpointType: INTERNET_FQDN_PORT, endpoints: [{fqdn: a.example.org, port: 443}]",
		"psc":        "region: europe-west1, networkEndpointType: PRIVATE_SERVICE_CONNECT, pscTargetService: europe-west1-cloudkms.googleapis.com",
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(plainSite("backends: [{group: far}]") + "networkEndpointGroups: [{name: far, " + group + "}]\n")
				drain := webWith("backends: [{group: far, capacityScaler: 0}]")
				w.wantEmpty(w.spec(drain))
				w.wantText(w.notes(drain), "capacityScaler of .*web has no effect")

				w.replace(`"capacityScaler":1`, `"capacityScaler":0`)
				w.wantServed("http://www.example.com/")
				w.wantNoNote(drain, "capacityScaler")
				w.wantWrites(w.apply(webWith("logConfig: {enable: true}")), "PATCH")
				w.wantText(fmt.Sprint(w.plan(w.spec(webWith("backends: []"))).Hazards()), "outage")
			})
		})
	}
}

func TestASampleRateWithLoggingOff(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		off := webWith("logConfig: {enable: false, sampleRate: 0.5, optionalMode: INCLUDE_ALL_OPTIONAL}")
		w.wantText(w.notes(off), "sampleRate in .* no effect", "optionalMode in .* no effect")
		w.wantWrites(w.apply(off), `PATCH.*"sampleRate":0.5`)
		w.wantImportable("shop-https")
		w.replace(`,"sampleRate":0.5`, "") // a server that does not store it
		w.wantEmpty(w.spec(off))
	})
}

func TestEarlyDataChangesInPlace(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		w.wantWrites(w.apply("httpsProxy: {tlsEarlyData: STRICT}"), `PATCH \S*/shop-https-proxy\b.*STRICT`)
		// The name is that of the hash of {"proxyBind":true,"tlsEarlyData":"STRICT"}.
		w.wantOrder(w.apply("httpsProxy: {proxyBind: true}"), `POST.*"shop-https-proxy-cb55e1f3"`)
		w.wantWrites(w.apply("httpsProxy: {tlsEarlyData: PERMISSIVE}"), `PATCH \S*/shop-https-proxy-cb55e1f3`)
	})
}

func TestPoliciesOfOtherAPIsAreReferences(t *testing.T) {
	for _, c := range []struct{ spec, api, kind string }{
		{"httpsProxy: {serverTlsPolicy: %q}", "networksecurity", "serverTlsPolicies"},
		{"httpsProxy: {authorizationPolicy: %q}", "networksecurity", "authorizationPolicies"},
		{webWith("securitySettings: {clientTlsPolicy: %q}"), "networksecurity", "clientTlsPolicies"},
		{webWith("tlsSettings: {authenticationConfig: %q}"), "networksecurity", "backendAuthenticationConfigs"},
		{webWith("serviceLbPolicy: %q"), "networkservices", "serviceLbPolicies"},
		{webWith("serviceBindings: [%q]"), "networkservices", "serviceBindings"},
	} {
		t.Run(c.kind, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + onGroups)
				host, rest := "//"+c.api+".googleapis.com/", "/locations/global/"+c.kind+"/p"
				byID, byNumber := "projects/acme"+rest, "projects/123456789012"+rest
				w.wantWrites(w.apply(fmt.Sprintf(c.spec, "p")), "PATCH.*"+host+byID)
				for range 2 {
					for _, spelling := range []string{"p", rest[1:], byID, byNumber, host + byNumber, "https:" + host + "v1beta1/" + byID} {
						w.wantEmpty(w.spec(fmt.Sprintf(c.spec, spelling)))
					}
					w.wantImportable("shop-https")
					w.edit(strings.NewReplacer(byID, byNumber).Replace)
				}
				w.refuses(fmt.Sprintf(c.spec, "global/sslPolicies/p"), "is not a")
				w.refuses(fmt.Sprintf(c.spec, strings.Replace(byID, "global", region, 1)), "must be where the load balancer is")
				var hazards []lbplan.HazardKind
				if strings.HasPrefix(c.spec, "httpsProxy") { // another policy may admit more
					hazards = append(hazards, lbplan.WeakensSecurity)
				}
				w.wantWrites(w.apply(fmt.Sprintf(c.spec, "projects/999"+rest), hazards...), "PATCH.*projects/999/")
			})
		})
	}
}

func TestOneInstanceGroupInTwoBalancingModes(t *testing.T) {
	const rate = ", balancingMode: RATE, maxRatePerInstance: 50"
	services := func(web, api string) string {
		return "backendServices: [{name: api, healthChecks: [check], backends: [" + api + "]}, {name: web, backends: [" + web + "]}]\n"
	}
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		w.refuses(webWith("portName: alt, backends: [{group: g1"+rate+"}]"), "balancingMode", "trial", "separate")
		w.refuses(services("{group: g1}", "{group: g1"+rate+"}"), `backendServices\[0\].*g1.*UTILIZATION in backendServices/web`)
		w.apply(services("{group: g1}", "{group: g1}"))
		w.refuses(services("{group: g1"+rate+"}", "{group: g1"+rate+"}"), "balancingMode", "out of")

		// A service may take the group up in another mode once the others have let it go.
		w.wantOrder(w.apply(services("{group: g2}", "{group: g1"+rate+"}")), `PATCH \S*/web\b.*g1.*g2`, `PATCH \S*/web\b`, `PATCH \S*/api\b.*RATE`)
		w.apply(services("{group: g2}, {group: g1, balancingMode: CONNECTION, maxConnectionsPerInstance: 9}", "{group: g1}"))
	})
}

func TestValuesThatTheAPIRefuses(t *testing.T) {
	inProject(t, func(w *world) {
		w.refuses(types["cross-region-internal"]+plainSite("securityPolicy: armor"), "securityPolicy.*regional-internal")
		w.apply(www + zone + onGroups)
		for text, pattern := range map[string]string{
			webWith("timeoutSec: 0"):                                        `\[0\].timeoutSec: .*from 1 to 2147483647`,
			webWith("affinityCookieTtlSec: 1209601"):                        "affinityCookieTtlSec",
			webWith("connectionDraining: {drainingTimeoutSec: 3601}"):       "drainingTimeoutSec",
			webWith("logConfig: {enable: true, sampleRate: 50}"):            "sampleRate.*from 0 to 1",
			webWith("backends: [{group: g1, maxUtilization: 80}]"):          `backends\[0\].maxUtilization`,
			webWith("maxStreamDuration: {seconds: -1}"):                     "maxStreamDuration.seconds",
			"healthChecks: [{name: check, unhealthyThreshold: 11}]":         "unhealthyThreshold",
			"healthChecks: [{name: check, timeoutSec: 0}]":                  "timeoutSec",
			"healthChecks: [{name: check, httpHealthCheck: {port: 70000}}]": "httpHealthCheck.port",

			"backendBuckets: [{name: b, bucketName: b, cdnPolicy: {serveWhileStale: 604801}}]":                                     "serveWhileStale",
			"networkEndpointGroups: [{name: n, networkEndpointType: INTERNET_FQDN_PORT, endpoints: [{fqdn: a.org, port: 65536}]}]": `endpoints\[0\].port`,
		} {
			w.refuses(text, pattern)
		}
		w.refuses(webWith("portName: grpc"), "g1 has no port named grpc.*it has http, alt")
		w.apply(webWith("timeoutSec: 1, affinityCookieTtlSec: 1209600, backends: [{group: g1, maxUtilization: 1}]"))
	})
}

func TestUndocumentedDefaultsAreSent(t *testing.T) {
	inProject(t, func(w *world) {
		const keys = `"includeHost":true,"includeProtocol":%v,"includeQueryString":%v`
		cached := "enableCDN: true, cdnPolicy: {cacheKeyPolicy: {includeQueryString: false}}"
		w.wantOrder(w.apply(www+zone+strings.Replace(onGroups, "name: web,", "name: web, "+cached+",", 1)), `healthChecks.*"port":80`, fmt.Sprintf(keys, true, false))
		w.wantWrites(w.apply(webWith("cdnPolicy: {cacheKeyPolicy: {includeProtocol: false, includeQueryString: null}}")), fmt.Sprintf(keys, false, true))
		w.wantOrder(w.apply("healthChecks: [{name: check, httpsHealthCheck: {}}]"), `POST.*"port":443`, `PUT \S*/check\b.*"port":443`)
		w.wantOrder(w.apply("healthChecks: [{name: check, httpsHealthCheck: {portSpecification: USE_SERVING_PORT}}]"), `PUT.*HealthCheck":\{"portSpecification"`)
	})
}

func TestTheLastPatchOfAMigrationSaysOnlyTheScheme(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("type: classic\n" + www + zone + onGroups)
		// The service and the rules are written again after their migration.
		migrated := "type: global-external\nfrontends: [{https: {labels: {a: b}}}]\n" + webWith("timeoutSec: 40")
		const last = ` \{("fingerprint":"[^"]*",)?"loadBalancingScheme":"EXTERNAL_MANAGED"\}`
		w.wantOrder(w.apply(migrated), `backendServices/web\S*`+last, `forwardingRules/\S*`+last)

		// A server may also keep the state.
		w.replace(`"portName":`, `"externalManagedMigrationState":"TEST_ALL_TRAFFIC","portName":`)
		w.replace(`"portRange":`, `"externalManagedBackendBucketMigrationState":"TEST_ALL_TRAFFIC","portRange":`)
		w.wantEmpty(w.spec(migrated))
		w.wantImportable("shop-https")
		w.wantWrites(w.apply(webWith("timeoutSec: 50")), "PATCH")
	})
}

func TestStatedValuesWithNoEffectAreNamed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		for text, pattern := range map[string]string{
			webWith("enableCDN: true, cdnPolicy: {signedUrlKeyNames: [k]}"):                        "signedUrlKeyNames of .*web has no effect.*add-signed-url-key",
			"backendBuckets: [{name: b, bucketName: b, cdnPolicy: {signedUrlKeyNames: [k]}}]":      "signedUrlKeyNames of .*/b has no effect",
			webWith("cdnPolicy: {defaultTtl: 5}"):                                                  "cdnPolicy of .* no effect",
			webWith("backends: [{group: g1, balancingMode: RATE, maxRate: 5, maxUtilization: 1}]"): "maxUtilization of .* no effect",
			"httpsProxy: {authorizationPolicy: p}":                                                 "authorizationPolicy of .* no effect",
		} {
			w.wantText(w.notes(text), pattern)
		}
		signed := webWith("securitySettings: {awsV4Authentication: {accessKeyId: id, accessKey: first, originRegion: r}}")
		w.wantNoNote(signed, "accessKey")
		w.apply(signed)
		w.wantText(w.notes(strings.Replace(signed, "first", "second", 1)), "accessKey of .*cannot be read back")

		w.apply(webWith("enableCDN: true"))
		w.replace(`"cacheMode":`, `"signedUrlKeyNames":["k"],"cacheMode":`)
		w.wantNoNote(webWith("cdnPolicy: {signedUrlKeyNames: [k]}"), "signedUrlKeyNames")
	})
}

func TestResourcesOfGKEAreNamed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		w.seed("global/backendServices",
			object{"name": "gkegw1-abcd-ns-app-80-xyz", "loadBalancingScheme": "EXTERNAL_MANAGED"},
			object{"name": "by-ingress", "description": `{"kubernetes.io/service-name":"ns/app"}`},
			object{"name": "k8s-notes", "description": "In front of Kubernetes"})
		w.seed("global/healthChecks", httpCheck("k8s-be-30080--0123456789abcdef"))
		pods := object{"name": "pods", "size": 2, "description": `{"cluster-uid":"1","namespace":"ns","service-name":"app","port":"80"}`}
		w.seed("zones/europe-west1-b/networkEndpointGroups", pods)
		w.seed("zones/europe-west1-c/networkEndpointGroups", pods)

		change := func(name string) string { return "adopt: true\nbackendServices: [{name: " + name + ", timeoutSec: 9}]" }
		w.wantText(w.notes(change("gkegw1-abcd-ns-app-80-xyz")), "Gateway controller owns .*gkegw1.*undo")
		w.wantText(w.notes(change("by-ingress")), "Ingress controller owns .*by-ingress.*undo")
		w.wantNoNote(change("k8s-notes"), "GKE")
		w.wantText(w.notes(webWith("healthChecks: [k8s-be-30080--0123456789abcdef]")), "Ingress controller owns healthChecks.*delete")

		inZone := func(zone string) string {
			return "{group: zones/europe-west1-" + zone + "/networkEndpointGroups/pods, balancingMode: RATE, maxRatePerEndpoint: 9}"
		}
		w.wantText(w.notes(webWith("backends: ["+inZone("b")+"]")), "NEG controller", "lacks .*pods in europe-west1-c")
		w.wantNoNote(webWith("backends: ["+inZone("b")+", "+inZone("c")+"]"), "lacks")
	})
}
