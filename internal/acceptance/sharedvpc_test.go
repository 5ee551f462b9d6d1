package acceptance

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

const (
	hostNetwork = "projects/host/global/networks/shared"
	hostSubnets = "projects/host/regions/europe-west1/subnetworks"

	onHostSubnet  = "frontends: [{address: {subnetwork: " + hostSubnets + "/apps}}]\n"
	inEuropeWest1 = "region: europe-west1\n"
)

// shareNetwork adds a host project whose network has proxy-only subnets of the given purposes.
// Another of its networks has them all.
func (w *world) shareNetwork(purposes ...string) {
	w.editCollections(func(c map[string][]object) {
		c["projects/host/global/networks"] = []object{{"name": "shared"}, {"name": "other"}}
		c[hostSubnets] = []object{{"name": "apps", "network": hostNetwork, "ipCidrRange": "10.8.0.0/24", "purpose": "PRIVATE"}}
		for name, purpose := range map[string]string{"regional": "REGIONAL_MANAGED_PROXY", "global": "GLOBAL_MANAGED_PROXY"} {
			c[hostSubnets] = append(c[hostSubnets], object{"name": "other-" + name, "network": "projects/host/global/networks/other", "purpose": purpose, "role": "ACTIVE"})
			if slices.Contains(purposes, purpose) {
				c[hostSubnets] = append(c[hostSubnets], object{"name": name, "network": hostNetwork, "purpose": purpose, "role": "ACTIVE"})
			}
		}
	})
}

func (w *world) hideHostSubnets() {
	w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Path: regexp.MustCompile(`projects/host/`), Count: gcpsim.Forever})
}

func (w *world) wantRulesInHostNetwork(n int) {
	w.Helper()
	rules := slices.Concat(w.state()["regions/europe-west1/forwardingRules"], w.state()["global/forwardingRules"])
	if len(rules) != n {
		w.Fatalf("want %d rules, got %v", n, rules)
	}
	for _, rule := range rules {
		w.wantText(rule["network"].(string), hostNetwork+"$")
	}
}

func TestSharedVPC(t *testing.T) {
	for _, c := range []struct{ name, spec, purpose string }{
		{"regional internal", "type: regional-internal\n" + inEuropeWest1 + onHostSubnet, "REGIONAL_MANAGED_PROXY"},
		{"cross-region", "type: cross-region-internal\n" + onHostSubnet, "GLOBAL_MANAGED_PROXY"},
		{"network on https", "type: regional-external\n" + inEuropeWest1 + "frontends: [{https: {network: " + hostNetwork + "}}]\n", "REGIONAL_MANAGED_PROXY"},
		{"network on http", "type: regional-external\n" + inEuropeWest1 + "frontends: [{http: {network: " + hostNetwork + "}}]\n", "REGIONAL_MANAGED_PROXY"},
	} {
		spec := cloudRunSite + c.spec
		t.Run(c.name+"/no proxy-only subnet", func(t *testing.T) {
			inProject(t, func(w *world) {
				w.shareNetwork()
				w.refuses(spec, "--project=host", "--network=shared", "--purpose="+c.purpose, "roles/compute.networkAdmin")
			})
		})
		t.Run(c.name+"/readable", func(t *testing.T) {
			inProject(t, func(w *world) {
				w.shareNetwork(c.purpose)
				w.wantNoText(w.plan(w.spec(spec)).String(), "proxy-only")
				w.apply(spec)
				w.wantRulesInHostNetwork(2)
				w.wantImportable("shop-http")
			})
		})
		t.Run(c.name+"/unreadable", func(t *testing.T) {
			inProject(t, func(w *world) {
				w.shareNetwork(c.purpose)
				w.hideHostSubnets()
				w.wantText(w.plan(w.spec(spec)).String(), `proxy-only`, `roles/compute.networkViewer\s+on\s+host`)
				w.apply(spec)
				w.wantRulesInHostNetwork(2)
			})
		})
	}
}

func TestSharedVPCBehindAnAddressThatIsOnlyUsed(t *testing.T) {
	inProject(t, func(w *world) {
		w.shareNetwork()
		w.editCollections(func(c map[string][]object) {
			c["projects/acme/regions/europe-west1/addresses"] = []object{{"name": "given", "address": "10.8.0.9", "addressType": "INTERNAL", "subnetwork": hostSubnets + "/apps"}}
		})
		w.refuses(cloudRunBackend+inEuropeWest1+"type: regional-internal\nhttps: none\nfrontends: [{address: given}]", "proxy-only", "--project=host")
	})
}

func TestSharedVPCFromAnEmptyProject(t *testing.T) {
	inProject(t, func(w *world) {
		w.editCollections(func(c map[string][]object) { clear(c) })
		w.shareNetwork("REGIONAL_MANAGED_PROXY")
		spec := cloudRunBackend + inEuropeWest1 + "type: regional-internal\nhttps: none\n" + onHostSubnet
		w.refuses(strings.Replace(spec, "/apps", "/typo", 1), "subnetworks/typo does not exist")
		w.apply(spec)
		w.wantRulesInHostNetwork(1)
	})
}

func TestNewFrontendJoinsTheSharedNetwork(t *testing.T) {
	inProject(t, func(w *world) {
		w.shareNetwork("REGIONAL_MANAGED_PROXY")
		spec := cloudRunBackend + inEuropeWest1 + "type: regional-external\nhttps: none\n"
		w.apply(spec + "frontends: [{http: {network: " + hostNetwork + "}}]")
		w.hideHostSubnets()
		spec += "frontends: [{address: {name: shop-ip}}, {address: {name: second-ip}}]"
		w.wantNoText(w.plan(w.spec(spec)).String(), "proxy-only") // the first rule shows that there is one
		w.apply(spec)
		w.wantRulesInHostNetwork(2)
	})
}

func TestMoveToASubnetThatCannotBeRead(t *testing.T) {
	inProject(t, func(w *world) {
		w.shareNetwork("REGIONAL_MANAGED_PROXY")
		w.hideHostSubnets()
		spec := cloudRunBackend + inEuropeWest1 + "type: regional-internal\nhttps: none\n"
		w.apply(spec + "frontends: [{address: {subnetwork: apps}}]")
		w.apply(spec+onHostSubnet, lbplan.ReleasesAddress, lbplan.Unproven) // no name shows that its clients have moved
		w.wantRulesInHostNetwork(1)
	})
}
