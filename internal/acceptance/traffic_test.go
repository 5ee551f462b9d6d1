package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const (
	internal = "frontends: [{address: {subnetwork: " + subnet + "}}]\n"
	onGroups = `urlMap: {defaultService: web}
healthChecks: [{name: check, httpHealthCheck: {requestPath: /}}]
backendServices: [{name: web, healthChecks: [check], backends: [{group: g1}]}]
`
)

var types = map[string]string{
	"classic": "type: classic\n", "global-external": "", "regional-external": regional,
	"regional-internal": "type: regional-internal\nregion: europe-west1\n" + internal, "cross-region-internal": "type: cross-region-internal\n" + internal,
}

func TestCreateChangeImportDestroy(t *testing.T) {
	for name, typ := range types {
		for protocol, listener := range map[string]string{"https": "", "http": "https: none\n"} {
			t.Run(name+"/"+protocol, func(t *testing.T) {
				inProject(t, func(w *world) {
					empty := w.paths(func(object) bool { return true })
					w.apply(typ + listener + www + onGroups + zone)
					w.apply(cloudRun)
					w.apply("domains: [www.example.com, a.example.com]\n" + zone)
					w.wantServed(protocol + "://a.example.com/")
					w.wantImportable("shop-http")

					foreign := *w
					foreign.disown()
					imported := foreign.wantImportable("shop-" + protocol)
					if defaults := regexp.MustCompile(`fingerprint|selfLink|timeoutSec|Affinity|capacityScaler|Scheme|https://`); defaults.MatchString(imported) {
						w.Fatalf("not short:\n%s", imported)
					}
					foreign.wantWrites(foreign.apply(strings.NewReplacer("project: acme\n", "", "service: web", "service: next").Replace("\n"+imported)), "^POST", "^PATCH")

					if plan := w.destroy(w.spec(zone)); !plan.Empty() {
						w.Fatalf("a spec of zones alone destroys more:\n%s", plan)
					}
					w.wantText(fmt.Sprint(w.destroy(w.spec(www+zone)).Hazards()), "drops-domain www.example.com", "releases-address shop-ip")
					if left := w.paths(func(object) bool { return true }); len(left) != len(empty) || len(w.state()[records]) != 4 {
						w.Fatalf("left %v, %s", left, w.dump(records))
					}
				})
			})
		}
	}
}

func TestWhatATypeCannotDoIsRefused(t *testing.T) {
	inProject(t, func(w *world) {
		withService := func(fields string) string {
			return strings.Replace(onGroups, "name: web,", "name: web, "+fields+",", 1) + www
		}
		w.refuses(regional+withService("enableCDN: true"), `backendServices\[0\].enableCDN`, "global-external")
		w.refuses("type: classic\n"+withService("outlierDetection: {consecutiveErrors: 3}"), "outlierDetection", "regional-external")
		w.refuses("type: classic\nhttpsProxy: {httpKeepAliveTimeoutSec: 30}\n"+www+onGroups, "httpsProxy.httpKeepAliveTimeoutSec", "global-external")
		w.refuses(regional+"certificates: {mode: map}\n"+www+onGroups, "certificates.mode", "classic")
		w.refuses(types["cross-region-internal"]+compute+www+onGroups, "mode: list")
		w.refuses("type: regional-internal\nregion: europe-west1\n"+www+onGroups, `address.subnetwork`)
		w.refuses(withService("portName: grpc"), "g1 has no port named grpc")
		w.refuses(withService("enableCDN: true, iap: {enabled: true}"), "exclude each other")
		w.refuses(www+strings.Replace(cloudRun, "name: web,", "name: web, timeoutSec: 60,", 1), "timeoutSec")
		w.refuses(www+strings.NewReplacer("[check]", "[nope]", "g1", "gone").Replace(onGroups), `healthChecks\[0\].*nope`, `backends\[0\].group.*gone`)
		w.refuses(www, "no load balancer was found")
		w.edit(func(s string) string { return strings.ReplaceAll(s, "REGIONAL_MANAGED_PROXY", "PRIVATE") })
		w.refuses(regional+www+onGroups, "proxy-only subnet in europe-west1", "--purpose=REGIONAL_MANAGED_PROXY")
	})
}

func TestEverySortOfBackend(t *testing.T) {
	inProject(t, func(w *world) {
		text := www + zone + `urlMap:
  defaultService: files
  hostRules: [{hosts: ["*"], pathMatcher: all}]
  pathMatchers:
    - name: all
      defaultService: files
      pathRules:
        - {paths: [/net], service: net}
        - {paths: [/psc], service: psc}
        - {paths: [/far], service: projects/other/global/backendServices/far}
backendBuckets: [{name: files, bucketName: acme-files, enableCdn: true}]
backendServices:
  - {name: net, backends: [{group: origin}]}
  - {name: psc, protocol: HTTPS, backends: [{group: kms}]}
networkEndpointGroups:
  - {name: origin, networkEndpointType: INTERNET_FQDN_PORT, endpoints: [{fqdn: a.example.org, port: 443}]}
  - {name: kms, region: europe-west1, networkEndpointType: PRIVATE_SERVICE_CONNECT, pscTargetService: europe-west1-cloudkms.googleapis.com}
`
		w.apply(text)
		w.wantServed("https://www.example.com/", "https://www.example.com/net", "https://www.example.com/psc", "https://www.example.com/far")
		w.wantWrites(w.apply(strings.Replace(text, "a.example.org", "b.example.org", 1)), "^POST", "attachNetworkEndpoints.*b.example.org", `^PATCH \S*/net\b`, `^DELETE \S*/origin\b`)
		w.wantText(w.wantImportable("shop-https"), "fqdn: b.example.org", "name: origin\n")
	})
}

func TestRegionalEndpointsJoinBeforeOthersLeave(t *testing.T) {
	inProject(t, func(w *world) {
		group := "networkEndpointGroups: [{name: origin, network: main, networkEndpointType: INTERNET_IP_PORT, defaultPort: 443, endpoints: [{ipAddress: %s}]}]\n"
		w.apply(regional + www + zone + "urlMap: {defaultService: net}\nbackendServices: [{name: net, backends: [{group: origin}]}]\n" + fmt.Sprintf(group, "8.8.4.4"))
		w.wantWrites(w.apply(fmt.Sprintf(group, "8.8.8.8")), "attach.*8.8.8.8", "detach.*8.8.4.4")
	})
}

func TestOmittedKeepsNullClearsZeroIsAValue(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		change := func(fields string, hazards ...lbplan.HazardKind) []string {
			return w.apply("backendServices: [{name: web, "+fields+"}]\n", hazards...)
		}
		w.wantWrites(change("timeoutSec: 90, customRequestHeaders: ['A: b'], securityPolicy: armor"), "^PATCH", "setSecurityPolicy")
		w.wantWrites(change("timeoutSec: null, customRequestHeaders: []"), `"customRequestHeaders":null.*"timeoutSec":null`)
		w.wantWrites(change("enableCDN: true, cdnPolicy: {defaultTtl: 0, clientTtl: 0, requestCoalescing: false}"), `"clientTtl":0,"defaultTtl":0,"requestCoalescing":false`)
		w.wantWrites(change("cdnPolicy: {cacheMode: USE_ORIGIN_HEADERS}"), `"clientTtl":null,"defaultTtl":null`)
		w.wantWrites(change("backends: [{group: g1, balancingMode: RATE, maxRate: 10}]"), `"maxRate":10`)
		w.wantWrites(change("backends: [{group: g1, maxRatePerInstance: 0.3}]"), `"balancingMode":"RATE".*[^e]","maxRatePerInstance":0.3}`)

		iap := "enableCDN: false, iap: {enabled: true, oauth2ClientId: id, oauth2ClientSecret: %s}"
		if plan := w.plan(w.spec("backendServices: [{name: web, " + fmt.Sprintf(iap, "hunter2") + "}]")); strings.Contains(fmt.Sprintf("%v%#v", plan, plan.Steps[0].Write), "hunter2") {
			w.Fatalf("the secret leaked")
		}
		w.wantWrites(change(fmt.Sprintf(iap, "hunter2")), "oauth2ClientSecret")
		w.wantWrites(change(fmt.Sprintf(iap, "hunter3")), `{"fingerprint":"[^"]*","iap":{"oauth2ClientSecret":"[^"]*"}}`)
		w.wantWrites(change("iap: null, securityPolicy: null", lbplan.WeakensSecurity), `"enabled":false`, `setSecurityPolicy\S* {}`)

		w.wantWrites(w.apply("frontends: [{address: {labels: {a: b, c: d}}}]\n"), "setLabels")
		spec := w.spec("frontends: [{}]\n")
		spec.Clear = []string{"frontends[0].address.labels.a"}
		w.wantWrites(w.applySpec(spec), `"labels":{"c":"d"}`)
	})
}

func TestLostUnknownFieldsAreAHazard(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + strings.Replace(cloudRun, "{defaultService: web}", "{defaultService: web, defaultRouteAction: {timeout: {seconds: 5}}}", 1))
		w.edit(func(s string) string {
			return strings.Replace(s, `"defaultRouteAction":{`, `"newAtTop":1,"defaultRouteAction":{"newInside":1,`, 1)
		})
		w.wantWrites(w.apply("urlMap: {description: hello}\n"), `"newInside":1.*"hello \[safelb:shop\]".*"newAtTop":1`)
		w.wantWrites(w.apply("urlMap: {defaultService: web}\n", lbplan.UnknownFields), `"newAtTop":1`)
	})
}

// interruptAfter applies a spec until a step with id in its ID is done.
func (w *world) interruptAfter(text, id string) {
	w.Helper()
	if !w.interruptAt(w.plan(w.spec(text)), id, 1) {
		w.Fatalf("no step %q", id)
	}
}

func TestReplacementKeepsProtectionAfterAnInterruption(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + strings.Replace(cloudRun, "name: web,", "name: web, securityPolicy: armor, iap: {enabled: true},", 1))
		w.interruptAfter(onGroups, "create global/backendServices/web-")
		w.wantWrites(w.apply(onGroups, lbplan.Unproven), `web-\w+/setSecurityPolicy.*armor`, `^PUT .*\.invalid`, "^PUT", `^DELETE \S*/web\b`)
		w.wantText(w.dump("global/backendServices"), `\[safelb:shop/web\].*"iap":{"enabled":true`)
	})
}

func TestMovingToAnUnprotectedBackendIsAHazard(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + strings.Replace(cloudRun, "name: web,", "name: web, iap: {enabled: true},", 1))
		w.apply("urlMap: {defaultService: files}\nbackendBuckets: [{name: files, bucketName: files}]\n", lbplan.WeakensSecurity)
		w.apply("sslPolicy: {minTlsVersion: TLS_1_1}\n", lbplan.WeakensSecurity)
		w.apply("http: none\n", lbplan.WeakensSecurity)
	})
}

func TestGroupsJoinBeforeOthersLeave(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		swapped := strings.Replace(onGroups, "g1", "g2", 1)
		w.sim.SetUnhealthyGroups(must(refs.Parse(groups + "g2")))
		w.run(w.plan(w.spec(swapped)))
		w.wantText(w.dump("global/backendServices"), "g1.*g2")
		w.sim.SetUnhealthyGroups()
		w.wantWrites(w.apply(swapped), `"backends":\[{[^}]*g2"}\]`)
	})
}

func TestHealthCheckIsTriedAwayFromTraffic(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		w.sim.SetFailingPaths("/typo")
		if result := w.run(w.plan(w.spec("healthChecks: [{name: check, httpHealthCheck: {requestPath: /typo}}]\n"))); result.Complete() {
			w.Fatalf("a failing check was applied")
		}
		w.wantServed("https://www.example.com/")
		w.apply("healthChecks: [{name: check, httpHealthCheck: {requestPath: /healthz}}]\n")
		if all := string(w.sim.Snapshot()); strings.Contains(all, "trial") || strings.Contains(all, "invalid") || !strings.Contains(all, "/healthz") {
			w.Fatalf("%s", all)
		}
		w.wantWrites(w.apply("healthChecks: [{name: check, checkIntervalSec: 10}]\n"), "^PUT")
	})
}

func TestOldFrontendStaysUntilDNSHasMoved(t *testing.T) {
	inProject(t, func(w *world) {
		domains := "domains: [www.example.com, shop.example.net]\n" + zone
		w.apply(domains + cloudRun)
		address := func(i int) netip.Addr {
			return netip.MustParseAddr(w.state()["global/addresses"][i]["address"].(string))
		}
		w.sim.SetExternalDNS("shop.example.net", address(0))
		moved := domains + "frontends: [{address: {name: v2}}, {address: {name: v6, ipVersion: IPV6}}]\n"
		if result := w.run(w.plan(w.spec(moved)), lbplan.ReleasesAddress); result.Complete() || len(w.state()["global/forwardingRules"]) != 6 {
			w.Fatalf("%+v", result)
		}
		w.sim.SetExternalDNS("shop.example.net", address(1))
		w.wantWrites(w.apply(moved, lbplan.ReleasesAddress), "setLabels", "^DELETE", "^DELETE", `^DELETE \S*/shop-ip`)
		w.wantText(w.dump(records), `"AAAA"`)
		w.wantServed("https://shop.example.net/")
	})
}

func TestPortMoves(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun)
		w.wantWrites(w.apply("frontends: [{http: {portRange: 8080}}]\n", lbplan.Outage), `^POST .*"8080-8080"`, `^DELETE \S*/shop-http\b`)
		plan := w.plan(w.spec("frontends: [{https: {name: renamed}}]\n"))
		w.wantText(fmt.Sprint(plan.Hazards()), "outage shop-https", "new address")
	})
}

func TestEphemeralAddressIsReservedFirst(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun + "http: none\n")
		w.edit(func(s string) string { return strings.Replace(s, `"projects/acme/global/addresses"`, `"_gone"`, 1) })
		w.wantWrites(w.apply("http: redirect\n")[2:], "^POST", `^POST \S*/forwardingRules`)
		w.wantText(w.dump("global/addresses"), w.state()["global/forwardingRules"][0]["IPAddress"].(string))
	})
}

func TestMigrationResumesFromAnyStage(t *testing.T) {
	for _, step := range []string{"change global/backendServices/web", "stage TEST_ALL", "change global/backendServices/web #3", "change global/forwardingRules/shop-http #2", "change global/forwardingRules/shop-http #3"} {
		t.Run(step, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("type: classic\n" + www + zone + onGroups)
				w.interruptAfter("type: global-external\n", step)
				w.apply("type: global-external\n")
				if all := string(w.sim.Snapshot()); strings.Contains(all, `Scheme":"EXTERNAL"`) || len(w.sim.Outages()) > 0 {
					w.Fatalf("%v %s", w.sim.Outages(), all)
				}
				w.refuses("type: classic\n", "only classic changes in place")
			})
		})
	}
}

func TestForeignReferrerKeepsAResourceAlive(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		w.apply("name: zzz\nurlMap: {defaultService: web}\n")
		w.apply(strings.ReplaceAll(cloudRun, "web", "next"))
		w.wantText(fmt.Sprint(w.plan(w.spec(strings.ReplaceAll(cloudRun, "web", "next"))).Notes), "backendServices/web .*stays.*urlMaps/zzz")
		w.wantText(fmt.Sprint(w.destroy(w.spec(www+zone)).Notes), "urlMaps/zzz")
		w.wantText(w.dump("global/backendServices"), `"name":"web"`)
	}, gcpsim.WithPageSize(1))
}

func TestSharedSSLPolicyIsNeverEdited(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun)
		w.apply("name: blog\ndomains: [a.example.net]\nsslPolicy: shop-tls\nurlMap: {defaultService: web}\n")
		w.wantWrites(w.apply("name: blog\nsslPolicy: {profile: RESTRICTED}\n"), `"minTlsVersion":"TLS_1_2","name":"blog-tls"`, "^PATCH .*blog-tls")
		w.wantText(w.dump("global/sslPolicies"), `"name":"shop-tls","[^}]*"MODERN"`)
	})
}

func TestAdoptionByList(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		w.disown()
		change := "httpsProxy: {name: shop-https-proxy}\nbackendServices: [{name: web, timeoutSec: 9}]\n"
		w.refuses(change+"adopt: [shop-https-proxy]\n", "backend service web", "adopt")
		w.wantWrites(w.apply(change+"adopt: [global/backendServices/web]\n"), `{"fingerprint":"[^"]*","timeoutSec":9}`)
		writes := w.apply("adopt: true\n" + strings.ReplaceAll(cloudRun, "web", "next"))
		if strings.Contains(strings.Join(writes, "\n"), "DELETE") {
			w.Fatalf("%v", writes)
		}
	})
}

func TestHealthCheckChangesType(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		for _, probe := range []string{"tcpHealthCheck: {}", "type: HTTP"} {
			w.apply("healthChecks: [{name: check, " + probe + "}]\n")
		}
		w.wantText(w.dump("global/healthChecks"), `"type":"HTTP"`)
	})
}

func TestSettingsThatRuleOthersOut(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		change := func(fields string) []string { return w.apply("backendServices: [{name: web, " + fields + "}]\n") }
		change("localityLbPolicy: RING_HASH, consistentHash: {minimumRingSize: 8}, logConfig: {enable: true, sampleRate: 0.5}, enableCDN: true, cdnPolicy: {maxTtl: 9000}")
		w.wantWrites(change("localityLbPolicy: null, logConfig: {enable: null}"), `"consistentHash":null.*"sampleRate":null`)
		w.wantWrites(change("cdnPolicy: null"), `"maxTtl":null`)
		w.wantWrites(change("iap: {enabled: true}"), `"enableCDN":null`)
	})
}

func TestAddressReplacementResumes(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(regional + www + zone + cloudRun)
		standard := "frontends: [{address: {networkTier: STANDARD}}]\n" + zone
		w.interruptAfter(standard, "answer")
		if writes := strings.Join(w.apply(standard, lbplan.ReleasesAddress), "\n"); strings.Contains(writes, "/forwardingRules?") {
			w.Fatalf("rules were made again:\n%s", writes)
		}
	})
}

func TestNewFrontendListedFirstTakesNoOthersRules(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun)
		w.wantWrites(w.apply("frontends: [{address: {name: v6, ipVersion: IPV6}}, {address: {name: shop-ip}}]\n"+zone), "addresses", "forwardingRules", "forwardingRules", "AAAA")
		w.wantWrites(w.apply("frontends: [{address: v6}, {address: {name: shop-ip}}, {address: {name: shop-ip}, https: {name: alt, portRange: 8443}}]\n"), "8443")
		// Google spells an IPv6 address in more than one way.
		w.edit(func(s string) string { return strings.Replace(s, `5afe::`, `5afe:0:0:0:0:`, 1) })
		w.wantImportable("shop-https")
	})
}

func TestEachFrontendMayHaveItsOwnProxy(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + compute + cloudRun + "http: none\nfrontends: [{}, {address: {name: v6, ipVersion: IPV6}}]\n")
		state := w.state()
		second := object{"name": "second", "quicOverride": "ENABLE"}
		for _, field := range []string{"urlMap", "sslCertificates"} {
			second[field] = state["global/targetHttpsProxies"][0][field]
		}
		state["global/targetHttpsProxies"] = append(state["global/targetHttpsProxies"], second)
		state["global/forwardingRules"][1]["target"] = "projects/acme/global/targetHttpsProxies/second"
		snapshot := object{"_observedAt": w.sim.Now()}
		for path, items := range state {
			snapshot["projects/acme/"+path] = items
		}
		w.edit(func(string) string { return string(must(json.Marshal(snapshot))) })
		w.disown()

		imported := strings.Replace("\n"+w.wantImportable("shop-https"), "project: acme\n", "", 1)
		w.wantWrites(w.apply(strings.Replace(imported, "www.example.com", "www.example.com, a.example.net", 1)), "^POST", "^PATCH .*/second", "^PATCH .*/shop-https-proxy")
	})
}

func TestDestroyOnAnAdoptedProxyNamesWhatItDrops(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + compute + cloudRun + zone)
		w.disown()
		spec := w.spec(www + "adopt: true\nurlMap: {name: shop}\ncertificates: {mode: map}\n")
		spec.Certificates.SelfManaged = uploads[1:2]
		w.applySpec(spec)
		w.wantText(fmt.Sprint(w.destroy(spec).Hazards()), "drops-domain www.example.com", "drops-domain a.example.com")
	})
}

func TestLeftBehindRuleDoesNotHideTheLossOfHTTPS(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun)
		w.disown()
		moved := "adopt: true\nurlMap: {name: shop}\nfrontends: [{address: {name: next}}]\n" + www + zone
		w.apply(moved)
		w.wantText(fmt.Sprint(w.plan(w.spec(moved+"https: none\nhttp: serve\n")).Hazards()), "drops-domain www.example.com")
	})
}

func TestOldHTTPProxyTakesTrafficAgain(t *testing.T) {
	inProject(t, func(w *world) {
		keepAlive := func(seconds int) string { return fmt.Sprintf("httpProxy: {httpKeepAliveTimeoutSec: %d}\n", seconds) }
		w.apply(regional + www + zone + cloudRun + keepAlive(300))
		w.interruptAfter("http: serve\n"+keepAlive(301), "change regions/europe-west1/targetHttpProxies")
		w.wantOrder(w.apply(keepAlive(300)), "shop-http-proxy/setUrlMap", "setTarget", "^DELETE")
	})
}

func TestAdoptedHTTPProxyOnAnotherAddressIsFound(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("https: none\n" + www + zone + cloudRun)
		w.disown()
		moved := "adopt: true\nurlMap: {name: shop}\nfrontends: [{address: {name: next}}]\nhttps: serve\n" + www + zone
		w.apply(moved+"http: none\n", lbplan.Unproven)
		w.wantWrites(w.apply(moved+"http: serve\n"), `^POST \S*/forwardingRules.*/shop-http-proxy"`)
	})
}

func TestMovingBetweenOwnAndForeignFrontendsCanWeaken(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(regional + www + zone + cloudRun + "http: serve\n")
		w.disown()
		moved := "adopt: true\nurlMap: {name: shop}\nfrontends: [{address: {name: next}}]\n" + www + zone
		w.apply(moved + "httpProxy: {httpKeepAliveTimeoutSec: 9}\nhttp: redirect\n")
		// Destroying sends the name back to the old frontend, which does not redirect.
		plan := must(lbplan.Destroy(w.spec(moved), w.observe(w.spec(moved))))
		w.wantText(fmt.Sprint(plan.Hazards()), "weakens-security shop-http-proxy redirect")

		plain := strings.Replace(moved, "next", "third", 1) + "https: none\nhttp: serve\n"
		w.interruptAfter(plain, "create regions/europe-west1/forwardingRules")
		w.wantText(fmt.Sprint(w.plan(w.spec(plain)).Hazards()), `weakens-security shop-https-\w+ https`)
	})
}

func TestEditToWhatAPlanBuildsOnMakesItStale(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		plan := w.plan(w.spec("domains: [www.example.com, a.example.com]\n" + zone))
		other := *w
		other.cloud = must(gcp.NewSimClient(context.Background(), w.sim))
		other.run(other.plan(w.spec("backendServices: [{name: web, timeoutSec: 9}]\n")))
		if result, err := w.cloud.Apply(context.Background(), plan); !errors.Is(err, gcp.ErrStale) || len(result.Done) > 0 {
			w.Fatalf("%v, %+v", err, result)
		}
	}, gcpsim.Instant())
}
