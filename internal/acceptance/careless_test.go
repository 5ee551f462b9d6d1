package acceptance

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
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
	hasAdmin := func(w *world, e *estate) {
		e.Admin = "check"
		w.applyCarelessly(e.adminSpec(), 0, nil)
	}
	// The move waits for a name in outside DNS, and nobody runs it again.
	halfMoved := func(w *world, e *estate) {
		w.sim.SetExternalDNS(outsideName, netip.MustParseAddr(w.ip()))
		w.applyCarelessly(e.shopSpec(), 0, nil)
		e.Address = "second-ip"
		w.applyCarelessly(e.shopSpec(), 0, nil)
		w.sim.SetExternalDNS(outsideName, netip.MustParseAddr(textAt(w.picture().resources["global/addresses/second-ip"], "address")))
	}
	tryMishaps(t, []mishap{
		{"a part of a split", allOf(running("api", backend{Groups: "run:one", Armor: "armor"}), routing("", "api web")), nil,
			routing("", "web"), "weakens-security=web:cloud-armor"},
		{"a proxy in front", allOf(pointing("www.example.com", "A", elsewhere), func(e *estate) { e.Domains = append(e.Domains, "example.com") }), nil,
			func(e *estate) { e.Domains = e.Domains[1:] }, dropsWWW},
		{"a proxy with DNS of its own", allOf(pointing("www.example.com", "CNAME", "www.example.net."), func(e *estate) { e.Domains = append(e.Domains, "example.com") }), nil,
			func(e *estate) { e.Domains = e.Domains[1:] }, dropsWWW},
		{"those of a name that is about to go", allOf(running("web", backend{Groups: "g1", IAP: true}), func(e *estate) { e.Domains = append(e.Domains, "example.com") }), nil,
			allOf(routing("www.example.com", "api"), func(e *estate) { e.Domains = e.Domains[1:] }), dropsWWW + " weakens-security=api:iap"},
		{"those who fall back on plain HTTP", running("web", backend{Groups: "g1", IAP: true, HSTS: true}), nil,
			allOf(routing("", "api"), withHTTP("only")), endsHTTPS + "weakens-security=shop-https:https"},
		{"those who must turn to HTTPS", guardedPlain, nil, allOf(routing("", "api"), withHTTP("none")), "unproven=shop-http weakens-security=api:iap"},
		{"those who are redirected there", guardedPlain, nil, allOf(routing("", "api"), withHTTP("redirect")), "weakens-security=api:iap"},
		{"those of a name that moves to plain HTTP", withHTTP("serve"), hasAdmin, pointing("admin.example.com", "CNAME", "www.example.com."),
			"drops-domain=admin.example.com overwrites-record=admin.example.com weakens-security=shop-http-proxy:redirect weakens-security=web:iap"},
		{"those of a name that gains an address without HTTPS", allOf(withHTTP("only"), pointing("www.example.com", "A", elsewhere)), nil,
			func(e *estate) { e.IPv6 = true }, "unproven=www.example.com"},
		{"none at an address that the names have left", func(e *estate) { e.Domains = append(e.Domains, outsideName) }, halfMoved,
			withHTTP("none"), released + " weakens-security=shop-http-ae07aed9:redirect"},
	})
}

func TestAHealthCheckThatContradictsItsService(t *testing.T) {
	tryMishaps(t, []mishap{
		{"plain text on the port that gets TLS", running("next", backend{Groups: "g2", TLS: true}), nil, routing("", "web next"), "unproven=next"},
		{"plain text on a port of its own", running("next", backend{Groups: "g3", TLS: true, PortName: "alt"}), nil, routing("", "next"), ""},
		{"a group that answers TLS already", allOf(running("web", backend{Groups: "g1", TLS: true}), running("next", backend{Groups: "g1", TLS: true})), nil, routing("", "next"), ""},
	})
}

func TestANameLeavesAGuardedWildcardOnPlainHTTP(t *testing.T) {
	inProject(t, func(w *world) {
		w, e := newWorld(w.tester, estateSeed), usualEstate()
		e.HTTP, e.Admin, e.Domains, e.Backends["web"] = "only", "check", []string{"*.example.com"}, backend{Groups: "g1", Armor: "armor"}
		w.applyCarelessly(e.shopSpec(), 0, nil)
		w.wantText(asFlags(w.applyCarelessly(e.adminSpec(), 0, nil)), "weakens-security=admin:cloud-armor")
	})
}

func TestANameMovesInAZoneAndInItsChild(t *testing.T) {
	inProject(t, func(w *world) {
		const domains = "domains: [www.example.com, a.eu.example.com]\n"
		const bothZones = "zones: [{name: example}, {name: eu, dnsName: eu.example.com}]\n"
		w.apply(cloudRun + byMap + domains + zone)
		w.apply(domains + bothZones)
		inExample("eu.example.com NS " + strings.Join(listAt[string](w.picture().resources["managedZones/eu"], "nameServers"), " "))(w)
		w.apply(domains+moved+bothZones, lbplan.ReleasesAddress)
	})
}
