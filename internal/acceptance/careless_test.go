package acceptance

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// A mishap is one careless edit of the usual estate. It must raise exactly its hazards, and each must meet its harm.
type mishap struct {
	name    string
	site    func(*estate)
	given   func(*world, *estate) // what happens once the site is up
	edit    func(*estate)
	hazards string // as --allow names them, sorted
}

func tryMishaps(t *testing.T, mishaps []mishap) {
	t.Parallel()
	for _, m := range mishaps {
		t.Run(m.name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w, e := newWorld(w.tester, estateSeed), usualEstate()
				m.site(e)
				w.applyCarelessly(e.shopSpec(), 0, nil)
				if m.given != nil {
					m.given(w, e)
				}
				m.edit(e)
				if hazards := w.applyCarelessly(e.shopSpec(), 0, nil); asFlags(hazards) != m.hazards {
					w.Fatalf("want %q, got %v", m.hazards, hazards)
				}
			})
		})
	}
}

func routing(host, destination string) func(*estate) {
	return func(e *estate) { e.Routes[host] = destination }
}

func running(name string, b backend) func(*estate) {
	return func(e *estate) { e.Backends[name] = b }
}

func pointing(name, kind, data string) func(*estate) {
	return func(e *estate) { e.Records[name] = record{kind, data} }
}

func serving(name string) func(*estate) {
	return func(e *estate) { e.Domains = append(e.Domains, name) }
}

func dropping(names ...string) func(*estate) {
	return func(e *estate) { e.Domains = lists.OnlyIn(e.Domains, names) }
}

func checking(path string) func(*estate) { return func(e *estate) { e.CheckPath = path } }

func withHTTP(setting string) func(*estate) { return func(e *estate) { e.HTTP = setting } }

func allOf(edits ...func(*estate)) func(*estate) {
	return func(e *estate) {
		for _, edit := range edits {
			edit(e)
		}
	}
}

func TestRoutesThatNoServedNameTakes(t *testing.T) {
	guarded, open := running("next", backend{Groups: "g3", HSTS: true, IAP: true}), running("next", backend{Groups: "g3"})
	strict := running("next", backend{Groups: "g3", HSTS: true})
	unusedDefault := allOf(routing("www.example.com", "web"), routing("", "next"))
	tryMishaps(t, []mishap{
		{"a name with no address loses only what keeps people out", allOf(guarded, routing("m.example.com", "next")), nil, open, "weakens-security=next:iap"},
		{"the default route takes any host", allOf(guarded, unusedDefault), nil, routing("", "web"), "unproven=web:hsts weakens-security=web:iap"},
		{"a name in outside DNS may have clients", allOf(strict, routing(outsideName, "next")), nil, open, "unproven=next:hsts"},
		{"so may one that only a new host rule spells, on plain HTTP", withHTTP("only"), nil, routing(outsideName, "to:example.com"), "unproven=shop-http"},
		{"a served name has", allOf(strict, routing("", "next")), nil, open, "weakens-security=next:hsts"},
		{"plain HTTP has no HSTS", allOf(strict, routing("", "next"), withHTTP("only")), nil, open, ""},
		{"an unused redirect loses its target", allOf(routing("m.example.com", "to:blog.example.com"), withHTTP("serve")), nil,
			pointing("blog.example.com", "A", ""), "overwrites-record=blog.example.com"},
		{"no name has an address", pointing("www.example.com", "CNAME", "example.com."), nil, withHTTP("serve"), "unproven=shop-http-proxy:redirect"},
	})
}

func TestLossesThatOnlySomeClientsMeet(t *testing.T) {
	const endsHTTPS = dropsWWW + " weakens-security=api:hsts weakens-security=api:iap weakens-security=shop-http-proxy:redirect "
	guardedPlain := allOf(running("web", backend{Groups: "g1", IAP: true}), withHTTP("only"))
	// The move waits for a name in outside DNS, and nobody runs it again.
	halfMoved := func(w *world, e *estate) {
		pointedHere(w, e)
		e.Address = "second-ip"
		w.applyCarelessly(e.shopSpec(), 0, nil)
		w.sim.SetExternalDNS(outsideName, netip.MustParseAddr(textAt(w.picture().resources["global/addresses/second-ip"], "address")))
	}
	tryMishaps(t, []mishap{
		{"a part of a split", allOf(running("api", backend{Groups: "run:one", Armor: "armor"}), routing("", "api web")), nil,
			routing("", "web"), "weakens-security=web:cloud-armor"},
		{"a proxy in front", allOf(pointing("www.example.com", "A", elsewhere), serving("example.com")), nil,
			dropping("www.example.com"), dropsWWW},
		{"a proxy with DNS of its own", allOf(pointing("www.example.com", "CNAME", "www.example.net."), serving("example.com")), nil,
			dropping("www.example.com"), dropsWWW},
		{"those of a name that is about to go", allOf(running("web", backend{Groups: "g1", IAP: true}), serving("example.com")), nil,
			allOf(routing("www.example.com", "api"), dropping("www.example.com")), dropsWWW + " weakens-security=api:iap"},
		{"those of a name that may be slow to go", allOf(), nil,
			allOf(running("web", backend{Groups: "g1 g3"}), withHTTP("serve"), pointing("www.example.com", "A", elsewhere)), dropsWWW + " weakens-security=shop-http-proxy:redirect"},
		{"those on plain HTTP, by a zone that is not listed", allOf(withHTTP("serve"), serving("*.example.com"), running("web", backend{Groups: "g1", Armor: "armor"})), nil,
			allOf(routing("*.apps.example.com", "next"), func(e *estate) { e.Zones = nil }), "weakens-security=next:cloud-armor"},
		{"those of a trial that never passes", allOf(), hasAdmin,
			allOf(running("web", backend{Groups: "g1 g3"}), checking("/missing")), "unproven=admin weakens-security=web:iap"},
		{"those who fall back on plain HTTP", running("web", backend{Groups: "g1", IAP: true, HSTS: true}), nil,
			allOf(routing("", "api"), withHTTP("only")), endsHTTPS + "weakens-security=shop-https:https"},
		{"those who must turn to HTTPS", guardedPlain, nil, allOf(routing("", "api"), withHTTP("none")), "unproven=shop-http weakens-security=api:iap"},
		{"those who are redirected there", guardedPlain, nil, allOf(routing("", "api"), withHTTP("redirect")), "weakens-security=api:iap"},
		{"those of a name that moves to plain HTTP", withHTTP("serve"), hasAdmin, pointing("admin.example.com", "CNAME", "www.example.com."),
			"drops-domain=admin.example.com overwrites-record=admin.example.com weakens-security=shop-http-proxy:redirect weakens-security=web:iap"},
		{"those of a name that gains an address without HTTPS", allOf(withHTTP("only"), pointing("www.example.com", "A", elsewhere)), nil,
			func(e *estate) { e.IPv6 = true }, "unproven=www.example.com"},
		{"none at an address that the names have left", serving(outsideName), halfMoved,
			withHTTP("none"), released + " weakens-security=shop-http-ae07aed9:redirect"},
	})
}

func TestHarmThatTheSimulatorDoesNotRecord(t *testing.T) {
	hasIPv6 := func(has bool) func(*estate) { return func(e *estate) { e.IPv6 = has } }
	tryMishaps(t, []mishap{
		{"a second way to a Cloud Run service", running("web", backend{Groups: "run:one", IAP: true}), nil, routing("m.example.com", "api"), "weakens-security=api:iap"},
		{"a name on plain HTTP falls with its wildcard", allOf(withHTTP("only"), serving("*.example.com"), serving("example.net")), nil,
			dropping("www.example.com", "*.example.com"), "drops-domain=*.example.com " + dropsWWW},
		{"a name on plain HTTP is down already", allOf(withHTTP("only"), serving("example.net"), routing("www.example.com", "to:www.example.com")), nil,
			dropping("www.example.com"), dropsWWW},
		{"a name loses its last address here", allOf(withHTTP("only"), hasIPv6(true), pointing("www.example.com", "A", elsewhere)), nil,
			hasIPv6(false), dropsWWW + " releases-address=shop-v6 unproven=shop-v6-http"},
		{"a name that its own challenge hides from a wildcard", allOf(serving("*.example.com"), serving("*.apps.example.com"), pointing("*.apps.example.com", "A", "")), nil,
			dropping("*.apps.example.com"), "drops-domain=*.apps.example.com"},
		{"a name loses IAP at a backend that only seems healthy", allOf(withHTTP("only"), running("next", backend{Groups: "g2", PortName: "alt"})), hasAdmin,
			allOf(routing("", "next"), pointing("admin.example.com", "CNAME", "www.example.com.")),
			"overwrites-record=admin.example.com unproven=admin.example.com weakens-security=admin.example.com:https weakens-security=next:iap weakens-security=shop-http-proxy:redirect"},
		{"outside DNS may lead to any address", allOf(serving(outsideName), hasIPv6(true)), pointedHere,
			routing(outsideName, "to:www.example.net"), "outage=shop-https outage=shop-v6-https"},
	})
}

func TestHarmThatThePromiseLeavesOut(t *testing.T) {
	hasDeeperName := func(w *world, e *estate) {
		e.HandRecords["*.apps.example.com"] = record{"CNAME", "www.example.com."}
		w.applyCarelessly(e.zonesSpec(), 0, nil)
	}
	moving := func(e *estate) { e.Address = "second-ip" }
	dropped := func(w *world, e *estate) {
		pointedHere(w, e)
		dropping(outsideName)(e)
		w.applyCarelessly(e.shopSpec(), 0, nil)
	}
	tryMishaps(t, []mishap{
		{"IAP comes, and nobody has access", running("next", backend{Groups: "g3", IAP: true}), nil,
			allOf(running("web", backend{Groups: "g1", IAP: true}), routing("", "web next")), ""},
		{"a name that only repeats a wildcard is down already", allOf(serving("*.example.com"), checking("/missing")), hasDeeperName, routing("", "web next"), ""},
		{"a name far under a wildcard is hidden from it", allOf(withHTTP("only"), serving("*.example.com")), nil, pointing("eu.example.com", "A", elsewhere), "drops-domain=eu.example.com"},
		{"a name that leaves no trace is left behind", allOf(withHTTP("only"), serving(outsideName)), pointedHere, allOf(dropping(outsideName), moving), released},
		{"a new alias leads through outside DNS to a released address", serving(outsideName), dropped, allOf(pointing("www.example.net", "CNAME", outsideName+"."), moving), released},
	})
}

// Until its route comes, a new name may be served by the old default route. It loses nothing that it had.
func TestOnlyAServedNameHasAProtectionToLose(t *testing.T) {
	inProject(t, func(w *world) {
		w, e := newWorld(w.tester, estateSeed), usualEstate()
		e.Domains, e.Backends["web"] = []string{"*.example.com"}, backend{Groups: "g1", IAP: true}
		wantGuarded := func(want string) {
			w.applyCarelessly(e.shopSpec(), 0, nil)
			hasIAP := func(name string) bool { return w.picture().had(name, gcpsim.IAP) }
			if got := strings.Join(lists.Filter([]string{"m.example.com", "*.apps.example.com", "example.net"}, hasIAP), " "); got != want {
				t.Errorf("with http: %s, %q have IAP, want %q", e.HTTP, got, want)
			}
		}
		wantGuarded("m.example.com")
		e.HTTP = "serve" // which needs no certificate
		wantGuarded("m.example.com *.apps.example.com")
	})
}

// hasAdmin adds a second load balancer, which is behind IAP.
func hasAdmin(w *world, e *estate) {
	e.Admin = "check"
	w.applyCarelessly(e.adminSpec(), 0, nil)
}

// pointedHere has outside DNS follow, so that the site's first run can end.
func pointedHere(w *world, e *estate) {
	outsideDNS(outsideName)(w)
	w.applyCarelessly(e.shopSpec(), 0, nil)
}

func TestAHealthCheckThatContradictsItsService(t *testing.T) {
	contradicted := running("next", backend{Groups: "g2", TLS: true})
	tryMishaps(t, []mishap{
		{"plain text on the port that gets TLS", contradicted, nil, routing("", "web next"), "unproven=next"},
		{"plain text on a port of its own", running("next", backend{Groups: "g3", TLS: true, PortName: "alt"}), nil, routing("", "next"), ""},
		{"the same requests go to that port already", allOf(running("web", backend{Groups: "g1", TLS: true}), running("next", backend{Groups: "g1", TLS: true})), nil, routing("", "next"), ""},
		{"only other requests do, and fail", allOf(contradicted, routing("m.example.com", "next")), nil, routing("", "next"), "unproven=next"},
		{"only a part of them does", allOf(running("next", backend{Groups: "g1", TLS: true}), routing("", "web next")), nil, routing("", "next"), "unproven=next"},
		{"a redirect leads there", allOf(contradicted, serving("example.com"), routing("example.com", "next")), nil, routing("", "to:example.com"), "unproven=next"},
		{"a name comes from elsewhere", allOf(contradicted, routing("blog.example.com", "next")), nil, serving("blog.example.com"), "overwrites-record=blog.example.com unproven=next"},
		{"a service that is down gets no trial", allOf(running("next", backend{Groups: "dead"}), routing("m.example.com", "next")), nil, allOf(contradicted, routing("", "next")), "unproven=next"},
	})
}

// The service is written while it still has its requests.
func TestAChangeToAServiceThatTheRoutesLeaveIsDoubted(t *testing.T) {
	const (
		onRun    = "networkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: web}}, {name: fn, region: europe-west1, cloudFunction: {function: f}}]\n"
		check    = "healthChecks: [{name: check, httpHealthCheck: {requestPath: /}}]\n"
		services = "urlMap: {defaultService: %s}\nbackendServices: [{name: web, backends: [{group: %s}], %s}, {name: next, backends: [{group: %s}], %[3]s}]\n"
	)
	for name, c := range map[string]struct{ rest, settings, from, to string }{
		"it gets a function":                       {onRun, "timeoutSec: 30", "run", "fn"},
		"it gets a group that is probed otherwise": {check, "protocol: HTTPS, portName: http, healthChecks: [check]", "g1", "g2"},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				site := func(routed, group string) string {
					return www + zone + c.rest + fmt.Sprintf(services, routed, group, c.settings, c.from)
				}
				w.apply(site("web", c.from))
				for group, want := range map[string]string{c.from: "", c.to: "unproven=web"} {
					if got := asFlags(w.plan(w.spec(site("next", group))).Hazards()); got != want {
						w.Fatalf("with %s, the hazards are %q, want %q", group, got, want)
					}
				}
			})
		})
	}
}

func TestANameLeavesAGuardedWildcardOnPlainHTTP(t *testing.T) {
	inProject(t, func(w *world) {
		w, e := newWorld(w.tester, estateSeed), usualEstate()
		e.HTTP, e.Admin, e.Domains, e.Backends["web"] = "only", "check", []string{"*.example.com"}, backend{Groups: "g1", Armor: "armor"}
		w.applyCarelessly(e.shopSpec(), 0, nil)
		w.wantText(asFlags(w.applyCarelessly(e.adminSpec(), 0, nil)), "weakens-security=admin:cloud-armor")
	})
}

func TestDelegatingANameThatPlainHTTPServesWhileItsCertificateWaits(t *testing.T) {
	inProject(t, func(w *world) {
		w, e := newWorld(w.tester, estateSeed), usualEstate()
		e.HTTP, e.Zones["eu"], e.Domains = "serve", true, []string{"*.example.com", "a.eu.example.com"}
		w.applyCarelessly(e.shopSpec(), 0, nil)
		e.HandRecords["eu.example.com"] = record{"NS", strings.Join(listAt[string](w.picture().resources["managedZones/eu"], "nameServers"), " ")}
		w.wantText(asFlags(w.applyCarelessly(e.zonesSpec(), 0, nil)), "drops-domain=a.eu.example.com")
	})
}

// A wildcard record stands for names of any depth, and a wildcard certificate for one label.
func TestARedirectFailsADeepNameThatOnlyANewHostRuleSpells(t *testing.T) {
	inProject(t, func(w *world) {
		const site = "domains: ['*.example.com']\n" + zone
		w.apply(plainOnly + site + cloudRun)
		for host, want := range map[string]string{
			"*.apps.example.com": "outage=*.apps.example.com",
			"a.apps.example.com": "outage=a.apps.example.com",
			"apps.example.com":   "",
			"www.example.org":    "",
		} {
			routes := fmt.Sprintf("{defaultService: web, hostRules: [{hosts: ['%s'], pathMatcher: m}], pathMatchers: [{name: m, defaultService: web}]}", host)
			next := "http: redirect\n" + site + strings.Replace(cloudRun, "{defaultService: web}", routes, 1)
			if got := asFlags(w.plan(w.spec(next)).Hazards()); got != want {
				t.Errorf("with a rule for %s, the hazards are %q, want %q", host, got, want)
			}
		}
	})
}

func TestARedirectKeepsAPathThatLoopsAtItsTarget(t *testing.T) {
	loops := allOf(serving("example.com"), routing("/api", "to:www.example.com"))
	apart := allOf(loops, routing("example.com", "web"))
	tryMishaps(t, []mishap{
		{"a name that had the path served", apart, nil, routing("example.com", "to:www.example.com"), "outage=shop-https"},
		{"a name for which it failed already", loops, nil, routing("example.com", "to:www.example.com"), ""},
		{"a name that comes from elsewhere", allOf(loops, routing("blog.example.com", "to:www.example.com")), nil,
			serving("blog.example.com"), "outage=blog.example.com overwrites-record=blog.example.com"},
	})
}
