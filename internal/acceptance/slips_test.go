package acceptance

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// A slip is one change to a live site, with exactly the hazards that it must raise.
type slip struct {
	name    string
	given   []given
	spec    string // "destroy" in front destroys it
	hazards string // as --allow names them, sorted
}

// A given changes the world before a slip.
type given func(*world)

// ip is the address of the site's first frontend.
func (w *world) ip() string {
	for resource, o := range w.picture().resources {
		if strings.HasSuffix(resource, "/addresses/shop-ip") {
			return textAt(o, "address")
		}
	}
	return ""
}

// withZone adds a zone that something else made, or adds to one. Each set is "NAME TYPE DATA", where IP is the site's.
func withZone(name, origin string, private bool, sets ...string) given {
	return func(w *world) {
		ip := w.ip()
		w.editCollections(func(c map[string][]object) {
			const zones = "projects/acme/managedZones"
			z := object{"name": name, "dnsName": origin + ".", "visibility": "public"}
			if private {
				z["visibility"], z["privateVisibilityConfig"] = "private", object{"networks": []object{{"networkUrl": "https://www.googleapis.com/compute/v1/" + network}}}
			}
			if !slices.ContainsFunc(c[zones], func(o object) bool { return o["name"] == name }) {
				c[zones] = append(c[zones], z)
			}
			for _, text := range sets {
				f := strings.Fields(strings.ReplaceAll(text, "IP", ip))
				set := object{"name": f[0] + ".", "type": f[1], "ttl": 7200, "rrdatas": f[2:]}
				if f[2] == "weighted" {
					set["rrdatas"], set["routingPolicy"] = nil, object{"wrr": object{"items": []object{{"weight": 1, "rrdatas": f[3:]}}}}
				}
				collection := zones + "/" + name + "/rrsets"
				c[collection] = append(slices.DeleteFunc(c[collection], func(o object) bool { return o["name"] == set["name"] && o["type"] != "NS" && o["type"] != "SOA" }), set)
			}
		})
	}
}

func inExample(sets ...string) given { return withZone("example", "example.com", false, sets...) }
func inNet(sets ...string) given     { return withZone("net", "example.net", false, sets...) }
func inside(sets ...string) given    { return withZone("inside", "example.com", true, sets...) }

func denying(path string) given {
	return func(w *world) {
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Method: "GET", Path: regexp.MustCompile(path), Count: gcpsim.Forever})
	}
}

func applying(text string, hazards ...lbplan.HazardKind) given {
	return func(w *world) { w.apply(text, hazards...) }
}

func reserving(w *world) {
	w.editCollections(func(c map[string][]object) {
		c["projects/acme/global/addresses"] = append(c["projects/acme/global/addresses"], object{"name": "idle", "address": "203.0.113.9"})
	})
}

func unreserved(w *world) {
	w.editCollections(func(c map[string][]object) { delete(c, "projects/acme/global/addresses") })
}

func outsideDNS(name string) given {
	return func(w *world) { w.sim.SetExternalDNS(name, netip.MustParseAddr(w.ip())) }
}

func (w *world) planSlip(s slip) (*lbplan.Plan, error) {
	text, destroys := strings.CutPrefix(s.spec, "destroy ")
	spec := w.spec(strings.ReplaceAll(text, "$IP", w.ip()))
	if destroys {
		return lbplan.Destroy(spec, must(w.cloud.ObserveToDestroy(context.Background(), spec)))
	}
	return lbplan.New(spec, w.observe(spec))
}

// trySlips makes a site once, and plans each slip against it.
func trySlips(t *testing.T, seed []byte, site string, slips []slip) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, seed)
		w.apply(site)
		live := w.sim.Snapshot()
		for _, s := range slips {
			w := newWorld(t, live)
			for _, change := range s.given {
				change(w)
			}
			plan, err := w.planSlip(s)
			if err != nil {
				t.Errorf("%s: %v", s.name, err)
				continue
			}
			if asFlags(plan.Hazards()) != s.hazards {
				t.Errorf("%s: want %q, got %v", s.name, s.hazards, plan.Hazards())
			}
		}
	})
}

// asFlags gives hazards as --allow names them, sorted.
func asFlags(hazards []lbplan.Hazard) string {
	flags := lists.Map(hazards, func(h lbplan.Hazard) string { return fmt.Sprintf("%s=%s", h.Kind, h.Name()) })
	slices.Sort(flags)
	return strings.Join(slices.Compact(flags), " ")
}

const (
	moved     = "frontends: [{address: {name: second-ip}}]\n"
	released  = "releases-address=shop-ip"
	dangling  = "releases-address=shop-ip:records"
	bothRules = " unproven=shop-http unproven=shop-https"
	dropsWWW  = "drops-domain=www.example.com"
	names     = "name: names\nadopt: true\n"
)

func listing(records string) string {
	return "zones: [{name: example, dnsName: example.com, records: [" + records + "]}]\n"
}

func redirectTo(redirect string) string {
	return "urlMap: {defaultService: web, hostRules: [{hosts: [www.example.com], pathMatcher: m}], pathMatchers: [{name: m, defaultUrlRedirect: " + redirect + "}]}\n"
}

func TestSlipsWithAddresses(t *testing.T) {
	const v6 = "{address: {name: shop-v6, ipVersion: IPV6}}"
	const alt = "frontends: [{address: {name: shop-ip}}, {address: {name: shop-ip}, https: {name: alt, portRange: 8443}}]\n"
	hasV6, hasAlt := applying(zone+"frontends: [{address: {name: shop-ip}}, "+v6+"]"), applying(alt)
	trySlips(t, projectSeed, cloudRunSite+byMap, []slip{
		{"move", nil, www + zone + moved, released},
		{"move with no domains", nil, zone + moved, released},
		{"move with an alias in another zone", []given{inNet("m.example.net CNAME www.example.com.")}, www + zone + moved, released},
		{"move with the zone unlisted", nil, www + moved, dangling + bothRules},
		{"move with a private record", []given{inside("www.example.com A IP")}, www + zone + moved, dangling + bothRules},
		{"move with a routing policy", []given{inExample("www.example.com A weighted IP")}, www + zone + moved, dangling + bothRules},
		{"move with a listed address", nil, www + listing("{name: www, type: A, rrdatas: [$IP]}") + moved, dangling + bothRules},
		{"move with an unserved record", []given{inNet("old.example.net A IP")}, www + zone + moved, dangling},
		{"move with a zone denied", []given{inNet(), denying("/net/rrsets")}, www + zone + moved, released + " unproven=net"},
		{"move with all zones denied", []given{denying("/managedZones")}, www + moved, released + " unproven=acme"},
		{"new name with a zone denied", []given{inNet(), denying("/net/rrsets")}, "domains: [www.example.com, a.example.com]\n" + zone, ""},
		{"IPv6 with a zone denied", []given{inNet(), denying("/net/rrsets")}, www + zone + "frontends: [{address: {name: shop-ip}}, " + v6 + "]", ""},
		{"only IPv6", nil, www + zone + "frontends: [" + v6 + "]", "outage=shop-http outage=shop-https " + released},
		{"IPv6 comes without HTTPS", nil, www + zone + "frontends: [{address: {name: shop-ip}}, {address: {name: v6, ipVersion: IPV6}, http: {name: v6}}]", "outage=www.example.com"},
		{"IPv6 goes", []given{hasV6}, www + zone + "frontends: [{address: {name: shop-ip}}]", "releases-address=shop-v6 unproven=shop-v6-https"},
		{"IPv4 goes to another host", []given{hasV6}, www + listing("{name: www, type: A, rrdatas: ["+elsewhere+"]}"), "unproven=www.example.com"},
		{"a port goes", []given{hasAlt}, "frontends: [{address: {name: shop-ip}}]", "outage=alt"},
		{"a port stays behind", []given{hasAlt}, www + zone + "frontends: [{address: {name: second-ip}}, {address: {name: shop-ip}, https: {name: alt, portRange: 8443}}]", "outage=shop-https outage=www.example.com"},
		{"all ports move", []given{hasAlt}, www + zone + strings.ReplaceAll(strings.Replace(alt, "name: alt", "name: alt2", 1), "shop-ip", "second-ip"), released},
		{"443 becomes 8443", nil, "frontends: [{https: {portRange: 8443}}]", "outage=shop-https"},
		{"80 becomes 8080", nil, "frontends: [{http: {portRange: 8080}}]", "outage=shop-http"},
		{"no HTTP", nil, "http: none", "weakens-security=shop-http:redirect"},
		{"no HTTPS", nil, "https: none\nhttp: serve", dropsWWW + " weakens-security=shop-http-proxy:redirect weakens-security=shop-https:https"},
		{"no frontends", nil, zone + "frontends: []", dropsWWW + " " + released},
		{"destroy", nil, "destroy " + www + zone, dropsWWW + " " + released},
		{"destroy with no zones", nil, "destroy " + www, dropsWWW + " " + dangling},
		{"destroy with a record in another zone", []given{inNet("old.example.net A IP")}, "destroy " + www + zone, dropsWWW + " " + dangling},
		{"destroy with a zone denied", []given{inNet(), denying("/net/rrsets")}, "destroy " + www + zone, dropsWWW + " " + released + " unproven=net"},
	})
}

func TestSlipsWithRecords(t *testing.T) {
	const private = "zones: [{name: inside, dnsName: %s, visibility: private, networks: [main], records: [%s]}]"
	const overwritten = " overwrites-record=www.example.com"
	const wildcard = "domains: [www.example.com, '*.example.com']\n"
	hasAlias := inNet("m.example.net CNAME blog.example.com.")
	trySlips(t, projectSeed, cloudRunSite+byMap, []slip{
		{"a served name goes", nil, names + listing("{name: www, type: A, rrdatas: []}"), dropsWWW + overwritten},
		{"a served name is mistyped", nil, names + listing("{name: www, type: A, rrdatas: [203.0.113.9]}"), dropsWWW + overwritten},
		{"a served name gains another host", nil, names + listing("{name: www, type: A, rrdatas: [$IP, 203.0.113.9]}"), ""},
		{"its IPv6 clients go to another host", nil, names + listing("{name: www, type: AAAA, rrdatas: ['2001:db8::9']}"), "unproven=www.example.com"},
		{"a served name gains an idle address", []given{reserving}, names + listing("{name: www, type: A, rrdatas: [$IP, 203.0.113.9]}"), "outage=www.example.com"},
		{"another's name moves to one", []given{reserving}, names + listing("{name: blog, type: A, rrdatas: [203.0.113.9]}"), "outage=blog.example.com overwrites-record=blog.example.com"},
		{"a served name is an alias of nothing", nil, names + listing("{name: www, type: CNAME, rrdatas: [wwww]}"), dropsWWW + overwritten},
		{"a served name is delegated", nil, names + listing("{name: www, type: NS, rrdatas: [ns.example.org.]}"), dropsWWW},
		{"a served name is pruned", nil, names + "zones: [{name: example, prune: true}]", dropsWWW + " overwrites-record=blog.example.com overwrites-record=example.com" + overwritten},
		{"its authorization goes", nil, names + listing("{name: _acme-challenge.www, type: CNAME, rrdatas: []}"), "overwrites-record=_acme-challenge.www.example.com unproven=www.example.com"},
		{"CAA shuts Google out", nil, names + listing(`{name: '@', type: CAA, rrdatas: ['0 issue "ca.example.org"']}`), "unproven=www.example.com"},
		{"CAA lets it in", nil, names + listing(`{name: '@', type: CAA, rrdatas: ['0 issue "pki.goog"']}`), ""},
		{"a child loses its delegation", []given{withZone("eu", "eu.example.com", false, "a.eu.example.com A "+elsewhere, "eu.example.com NS ns.example.org."), inExample("eu.example.com NS ns.example.org.")},
			names + listing("{name: eu, type: NS, rrdatas: []}"), "drops-domain=a.eu.example.com overwrites-record=eu.example.com"},
		{"its TTL changes", nil, names + listing("{name: www, type: A, ttl: 60}"), ""},
		{"it gains text", nil, names + listing("{name: www, type: TXT, rrdatas: [hello]}"), ""},
		{"it goes, with load balancers denied", []given{denying("/forwardingRules")}, names + listing("{name: www, type: A, rrdatas: []}"), overwritten[1:] + " unproven=www.example.com"},
		{"an alias loses its target", []given{hasAlias}, names + listing("{name: blog, type: A, rrdatas: []}"), "drops-domain=m.example.net overwrites-record=blog.example.com"},
		{"an unread alias may lose it", []given{hasAlias, denying("/net/rrsets")}, names + listing("{name: blog, type: A, rrdatas: []}"), "overwrites-record=blog.example.com unproven=net"},
		{"an alias comes here uncovered", []given{hasAlias}, "domains: [www.example.com, blog.example.com]\n" + zone, "drops-domain=m.example.net overwrites-record=blog.example.com"},
		{"an alias comes under a new wildcard", nil, wildcard + listing("{name: blog, type: CNAME, rrdatas: [www]}"), "overwrites-record=blog.example.com"},
		{"a name falls to a new wildcard", nil, wildcard + listing("{name: blog, type: A, rrdatas: []}, {name: m, type: CNAME, rrdatas: [blog]}"), "overwrites-record=blog.example.com"},
		{"an alias of an outside domain goes", []given{outsideDNS("a.example.org"), applying("domains: [www.example.com, a.example.org]\nhttp: serve\n"+zone, lbplan.WeakensSecurity), inExample("m.example.com CNAME a.example.org.")},
			names + listing("{name: m, type: CNAME, rrdatas: []}"), "drops-domain=m.example.com overwrites-record=m.example.com"},
		{"a name comes here uncovered", nil, names + listing("{name: blog, type: A, rrdatas: [$IP]}"), "drops-domain=blog.example.com overwrites-record=blog.example.com"},
		{"a CNAME displaces text", []given{inExample("m.example.com TXT hello")}, listing("{name: m, type: CNAME, rrdatas: [blog]}") + names, "overwrites-record=m.example.com"},
		{"another's name is delegated", nil, names + listing("{name: blog, type: NS, rrdatas: [ns.example.org.]}"), "unproven=blog.example.com"},
		{"the zone names other servers", nil, names + listing("{name: '@', type: NS, rrdatas: [ns.example.org.]}"), "overwrites-record=example.com unproven=example"},
		{"it names more", nil, names + listing("{name: '@', type: NS, rrdatas: [ns.example.org., ns-cloud-a1.googledomains.com.]}"), ""},
		{"an unsigned child gets a DS", []given{withZone("sub", "sub.example.com", false)}, names + listing("{name: sub, type: NS, rrdatas: [ns.example.org.]}, {name: sub, type: DS, rrdatas: [1 8 2 "+strings.Repeat("ab", 32)+"]}"), "outage=sub"},
		{"an alias of a new outside domain", []given{inExample("m.example.com CNAME a.example.org.")}, "domains: [www.example.com, a.example.org]\n" + zone, "unproven=m.example.com"},
		{"both are domains", []given{inExample("m.example.com CNAME a.example.org.")}, "domains: [www.example.com, a.example.org, m.example.com]\n" + listing("{name: m, type: CNAME}"), ""},
		{"a private zone hides names", nil, names + fmt.Sprintf(private, "example.com", "{name: db, type: A, rrdatas: [10.0.0.9]}"), "drops-domain=blog.example.com " + dropsWWW},
		{"a private zone hides one", nil, names + fmt.Sprintf(private, "www.example.com", ""), dropsWWW},
		{"a private zone repeats it", nil, names + fmt.Sprintf(private, "www.example.com", "{name: '@', type: A, rrdatas: [$IP]}"), ""},
		{"a private zone hides none", nil, names + fmt.Sprintf(private, "corp.example.com", ""), ""},
		{"a private zone may hide some", []given{denying("/example/rrsets")}, names + fmt.Sprintf(private, "example.com", ""), dropsWWW + " unproven=example"},
		{"a zone that nothing delegates to", []given{withZone("sub", "www.example.com", false, "www.example.com A IP")}, names + "zones: [{name: sub, records: [{name: '@', type: A, rrdatas: []}]}]", overwritten[1:]},
	})
}

func TestSlipsWithRedirects(t *testing.T) {
	const outage = "outage=shop-https"
	const withOutside = "domains: [www.example.com, a.example.org]\n"
	trySlips(t, projectSeed, cloudRunSite+byMap, []slip{
		{"to itself", nil, redirectTo("{hostRedirect: www.example.com}"), outage},
		{"to itself, spelled otherwise", nil, redirectTo("{hostRedirect: WWW.example.com.}"), outage},
		{"to a closed port", nil, redirectTo("{hostRedirect: 'www.example.com:8443'}"), outage},
		{"to a name with no address", nil, zone + redirectTo("{hostRedirect: new.example.com}"), outage},
		{"to one in an unlisted zone", nil, redirectTo("{hostRedirect: new.example.com}"), outage},
		{"to one with no certificate", []given{inNet("m.example.net A IP")}, redirectTo("{hostRedirect: m.example.net}"), outage},
		{"to an alias of a domain in outside DNS", []given{outsideDNS("a.example.org"), applying(withOutside + zone)},
			withOutside + listing("{name: m, type: CNAME, rrdatas: [a.example.org.]}") + redirectTo("{hostRedirect: m.example.com}"), outage},
		{"to an alias of another site", nil, www + listing("{name: m, type: CNAME, rrdatas: [a.example.org.]}") + redirectTo("{hostRedirect: m.example.com}"), ""},
		{"to a new domain in an unlisted zone", []given{inNet()}, "domains: [www.example.com, m.example.net]\n" + zone + redirectTo("{hostRedirect: m.example.net}"), outage},
		{"to a new domain", nil, "domains: [www.example.com, a.example.com]\n" + zone + redirectTo("{hostRedirect: a.example.com}"), ""},
		{"of a name that comes here, to itself", nil, "domains: [www.example.com, blog.example.com]\n" + zone + strings.ReplaceAll(redirectTo("{hostRedirect: www.example.com}"), "www", "blog"),
			"outage=blog.example.com overwrites-record=blog.example.com"},
		{"that is broken gets its target", []given{applying(redirectTo("{hostRedirect: a.example.com}"), lbplan.Outage)}, "domains: [www.example.com, a.example.com]\n" + zone, ""},
		{"to a name served elsewhere", nil, redirectTo("{hostRedirect: blog.example.com}"), ""},
		{"that stays on plain HTTP", nil, "http: serve\nurlMap: {defaultUrlRedirect: {hostRedirect: example.org}}", "weakens-security=shop-http-proxy:redirect"},
		{"to another site", nil, redirectTo("{hostRedirect: example.org}"), ""},
		{"whose target is dropped", []given{applying("domains: [www.example.com, a.example.com]\n" + zone + redirectTo("{hostRedirect: a.example.com}"))}, www + zone, "drops-domain=a.example.com " + outage},
		{"whose target in outside DNS is dropped", []given{outsideDNS("a.example.org"), applying("domains: [www.example.com, a.example.org]\n" + zone + redirectTo("{hostRedirect: a.example.org}"))},
			www + zone, "drops-domain=a.example.org unproven=shop-https"},
		{"whose target loses its record", []given{applying(redirectTo("{hostRedirect: blog.example.com}"))}, names + listing("{name: blog, type: A, rrdatas: []}"), outage + " overwrites-record=blog.example.com"},
	})
}

func TestSlipsWithOutsideDNS(t *testing.T) {
	const hosts = "urlMap: {defaultService: web, hostRules: [{hosts: [a.example.org], pathMatcher: m}], pathMatchers: [{name: m, defaultService: web}]}\n"
	trySlips(t, seedWithoutZone, cloudRun+"https: none\nfrontends: [{}]\n", []slip{
		{"plain HTTP moves with no name", nil, moved, released + " unproven=shop-http"},
		{"plain HTTP moves with its names", []given{outsideDNS("www.example.com")}, www + moved, released},
		{"plain HTTP moves without a routed name", []given{applying(hosts)}, www + moved, released + " unproven=shop-http"},
		{"an ephemeral address stays in a record", []given{inNet("old.example.net A IP"), unreserved}, "destroy " + cloudRun, "outage=shop-http releases-address=shop-http:records"},
		{"HTTPS is added", nil, www + "https: serve\n" + byMap, ""},
		{"a redirect is added", nil, www + "https: serve\nhttp: redirect\n" + byMap, ""},
		{"a redirect leaves a routed name out", []given{applying(hosts), outsideDNS("a.example.org")}, www + "https: serve\nhttp: redirect\n" + byMap, "outage=a.example.org"},
		{"a wildcard moves", []given{applying("domains: ['*.example.com']\nhttps: serve\nhttp: redirect\n" + byMap)}, moved, released + bothRules},
		{"destroy", nil, "destroy " + cloudRun, "outage=shop-http " + released},
	})
}

func TestSlipsThatBringANameToPlainHTTP(t *testing.T) {
	const arrival = "https: none\ndomains: [www.example.com, a.example.com]\n" + zone
	trySlips(t, projectSeed, cloudRunSite+"https: none", []slip{
		{"a new name", nil, arrival, ""},
		{"from a record of its own", []given{inExample("a.example.com A " + elsewhere)}, arrival, "overwrites-record=a.example.com"},
		{"from a wildcard", []given{inExample("*.example.com A " + elsewhere)}, arrival, "unproven=a.example.com"},
		{"from a wildcard that is an alias", []given{inExample("*.example.com CNAME a.example.org.")}, arrival, "unproven=a.example.com"},
	})
}

func TestSlipsOnAnInternalLoadBalancer(t *testing.T) {
	const (
		typ      = "type: regional-internal\nregion: europe-west1\nhttps: none\ndomains: [app.corp.test]\n"
		at       = "frontends: [{address: {name: %s, subnetwork: " + subnet + "}}]\n"
		private  = "zones: [{name: corp, dnsName: corp.test, visibility: private, networks: [%s]}]\n"
		dropsApp = "drops-domain=app.corp.test"
	)
	corp, second := fmt.Sprintf(private, "main"), fmt.Sprintf(at, "second-ip")
	trySlips(t, projectSeed, cloudRun+typ+fmt.Sprintf(at, "shop-ip")+corp, []slip{
		{"move", nil, typ + second + corp, released},
		{"move with the zone unlisted", nil, typ + second, dangling + " unproven=shop-http"},
		{"move with a name in another zone", []given{inside("app.example.com A IP")}, typ + second + corp, dangling + " unproven=shop-http"},
		{"global access is lost", []given{applying(typ+corp+"frontends: [{address: {name: wide, subnetwork: apps}, http: {name: wide, allowGlobalAccess: true}}]", lbplan.ReleasesAddress)},
			typ + corp + "frontends: [{address: {name: near, subnetwork: apps}, http: {name: near, allowGlobalAccess: false}}]", "releases-address=wide unproven=wide"},
		{"the zone loses its network", nil, typ + fmt.Sprintf(private, ""), dropsApp},
		{"the zone goes", nil, typ + "zones: []", "deletes-zone=corp " + dropsApp},
		{"the zone is renamed", nil, typ + strings.Replace(corp, "name: corp", "name: next", 1), "deletes-zone=corp outage=corp"},
		{"a closer zone hides the name", nil, names + "zones: [{name: app, dnsName: app.corp.test, visibility: private, networks: [main]}]", dropsApp},
		{"destroy", nil, "destroy " + typ + corp, "deletes-zone=corp " + dropsApp + " " + released},
	})
}
