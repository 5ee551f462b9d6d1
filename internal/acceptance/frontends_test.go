package acceptance

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/routes"
)

// editCollections goes on in a new simulator, from a snapshot whose collections were changed.
func (w *world) editCollections(change func(collections map[string][]object)) {
	w.edit(func(text string) string {
		var snapshot map[string]json.RawMessage
		must(0, json.Unmarshal([]byte(text), &snapshot))
		collections := map[string][]object{}
		for key, value := range snapshot {
			if strings.HasPrefix(key, "projects/") {
				var items []object
				must(0, json.Unmarshal(value, &items))
				collections[key] = items
				delete(snapshot, key)
			}
		}
		change(collections)
		for key, items := range collections {
			snapshot[key] = must(json.Marshal(items))
		}
		return string(must(json.Marshal(snapshot)))
	})
}

func (w *world) wantNoText(text, pattern string) {
	w.Helper()
	if regexp.MustCompile(pattern).MatchString(text) {
		w.Fatalf("%q matches in:\n%s", pattern, text)
	}
}

const cloudRunBackend = `
urlMap: {defaultService: web}
backendServices: [{name: web, backends: [{group: run}]}]
networkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: web}}]
`

const cloudRunSite = cloudRunBackend + "domains: [www.example.com]\nzones: [{name: example, dnsName: example.com}]\n"

func TestProjectWhoseDefaultTierIsStandard(t *testing.T) {
	for _, typ := range routes.Types() {
		t.Run(string(typ), func(t *testing.T) {
			inProject(t, func(w *world) {
				s := usualSite(typ)
				if !s.isEdge() {
					s.Mode = lbplan.ListMode
				}
				w.applySpec(w.siteSpec(s))
				s.Address = "second-ip" // its successor inherits from what the API shows
				w.applySpec(w.siteSpec(s), lbplan.ReleasesAddress)
				w.wantNoText(string(must(json.Marshal(w.state()))), `"networkTier":"STANDARD"`)
			}, gcpsim.WithDefaultNetworkTier(gcpsim.StandardTier))
		})
	}
}

func TestStatedStandardTierIsKept(t *testing.T) {
	inProject(t, func(w *world) {
		writes := w.apply(cloudRunBackend + "type: regional-external\nregion: europe-west1\nhttps: none\nfrontends: [{address: {networkTier: STANDARD}}]")
		w.wantOrder(writes, `/addresses.*"networkTier":"STANDARD"`, `/forwardingRules.*"networkTier":"STANDARD"`)
	})
}

// mixSchemes makes a site of one type that another tool made, whose redirect has a rule of the other type.
func (w *world) mixSchemes(typ routes.Type, redirectScheme string) {
	w.apply(cloudRunSite + "type: " + string(typ))
	w.editCollections(func(c map[string][]object) {
		for _, rule := range c["projects/acme/global/forwardingRules"] {
			if rule["name"] == "shop-http" {
				rule["loadBalancingScheme"] = redirectScheme
			}
		}
	})
}

func TestRedirectRuleOfAnotherScheme(t *testing.T) {
	for _, c := range []struct {
		typ                    routes.Type
		scheme, redirectScheme string
	}{
		{routes.GlobalExternal, "EXTERNAL_MANAGED", "EXTERNAL"},
		{routes.Classic, "EXTERNAL", "EXTERNAL_MANAGED"},
	} {
		run := func(name string, test func(*world)) {
			t.Run(string(c.typ)+"/"+name, func(t *testing.T) {
				inProject(t, func(w *world) {
					w.mixSchemes(c.typ, c.redirectScheme)
					test(w)
				})
			})
		}
		scheme := `"loadBalancingScheme":"` + c.scheme + `"`
		run("import", func(w *world) {
			w.disown()
			w.wantText(w.wantImportable("shop-https"), "type: "+string(c.typ))
			w.wantText(w.wantImportable("shop-http"), "type: "+string(c.typ))
		})
		run("new service", func(w *world) {
			writes := w.apply(strings.NewReplacer("Service: web", "Service: next", "name: web", "name: next").Replace(cloudRunSite) + "type: " + string(c.typ))
			w.wantOrder(writes, `POST \S*/backendServices.*`+scheme)
			w.wantNoText(strings.Join(writes, "\n"), "forwardingRules")
		})
		run("new port", func(w *world) {
			writes := w.apply(`frontends: [{address: {name: shop-ip}}, {address: {name: shop-ip}, https: {name: alt, portRange: "8443"}}]`)
			w.wantWrites(writes, `POST \S*/forwardingRules.*`+scheme)
		})
		run("new address", func(w *world) {
			w.apply(cloudRunSite+"frontends: [{address: {name: second-ip}}]", lbplan.ReleasesAddress)
			w.wantText(w.wantImportable(w.state()["global/forwardingRules"][0]["name"].(string)), "type: "+string(c.typ))
		})
		run("serve", func(w *world) {
			w.refuses("http: serve", "shop-http", "type: global-external")
			w.apply("http: serve\ntype: global-external", lbplan.WeakensSecurity)
			w.wantNoText(w.dump("global/forwardingRules"), `Scheme":"EXTERNAL"`)
		})
	}
}

func TestKeepAliveNeedsAClassicRedirectRuleMigrated(t *testing.T) {
	inProject(t, func(w *world) {
		w.mixSchemes(routes.GlobalExternal, "EXTERNAL")
		const keepAlive = "httpProxy: {httpKeepAliveTimeoutSec: 100}\n"
		w.refuses(keepAlive, "shop-http", "type: global-external")
		w.apply(keepAlive + "type: global-external")
	})
}

func TestMigrationThatOnlyTheRedirectRuleHasToFinish(t *testing.T) {
	inProject(t, func(w *world) {
		w.mixSchemes(routes.GlobalExternal, "EXTERNAL")
		w.edit(strings.NewReplacer(`"loadBalancingScheme":"EXTERNAL"`,
			`"loadBalancingScheme":"EXTERNAL","externalManagedBackendBucketMigrationState":"TEST_ALL_TRAFFIC"`).Replace)
		w.wantWrites(w.apply("type: global-external"), `PATCH \S*/forwardingRules/shop-http\b.*EXTERNAL_MANAGED`)
	})
}

func TestACertificateAloneAddsHTTPSToARegionalLoadBalancer(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(cloudRunBackend + "type: regional-external\nregion: europe-west1\nhttps: none\nfrontends: [{}]")
		spec := w.spec("")
		spec.Certificates.SelfManaged = uploads[:1]
		w.wantOrder(w.applySpec(spec), `POST \S*/forwardingRules.*"shop-https"`)
	})
}
