package gcpsim_test

import (
	"net/http"
	"testing"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestAnOmittedTierIsTheProjectsDefault(t *testing.T) {
	const rule = "{'name':'x','loadBalancingScheme':'EXTERNAL_MANAGED','target':'global/targetHttpsProxies/front','portRange':'443'"
	byOption := newSite(t, gcpsim.WithDefaultNetworkTier(gcpsim.StandardTier))
	bySnapshot := start(t, gcpsim.WithSnapshot(byOption.Snapshot()), gcpsim.WithClock(frozen{}))
	for _, c := range []cloud{byOption, bySnapshot} {
		c.want(c.get("/compute/v1/projects/p"), "defaultNetworkTier", "STANDARD")
		c.want(c.get(global+"addresses/ip"), "networkTier", "PREMIUM")
		c.wantRefusal(c.send(http.MethodPost, global+"addresses", "{'name':'x'}"), 400, "STANDARD")
		c.wantRefusal(c.send(http.MethodPost, global+"forwardingRules", rule+"}"), 400, "STANDARD")
		c.post(global+"addresses", "{'name':'x','networkTier':'PREMIUM'}")
		c.post(global+"forwardingRules", rule+",'networkTier':'PREMIUM'}")
		c.post(regional+"addresses", "{'name':'x'}")
		c.want(c.get(regional+"addresses/x"), "networkTier", "STANDARD")
	}
}

func TestAnInternalAddressTakesNoTier(t *testing.T) {
	const address = "{'name':'x','addressType':'INTERNAL','subnetwork':'regions/eu-west1/subnetworks/apps'"
	c := newSite(t, gcpsim.WithDefaultNetworkTier(gcpsim.StandardTier))
	c.wantRefusal(c.send(http.MethodPost, regional+"addresses", address+",'networkTier':'PREMIUM'}"), 400, "cannot have a network tier")
	c.post(regional+"addresses", address+"}")
	c.want(c.get(regional+"addresses/x"), "networkTier", "PREMIUM")
}

func TestAnUnknownDefaultTierIsRefused(t *testing.T) {
	for _, option := range []gcpsim.Option{gcpsim.WithDefaultNetworkTier("GOLD"), gcpsim.WithSnapshot([]byte(`{"_defaultNetworkTier":"GOLD"}`))} {
		if _, err := gcpsim.New(option); err == nil {
			t.Error("the tier GOLD was taken")
		}
	}
}

func TestAClassicRuleStandsBesideAGlobalExternalOne(t *testing.T) {
	c := newSite(t)
	c.delete(global + "forwardingRules/http")
	c.post(global+"forwardingRules", "{'name':'http','loadBalancingScheme':'EXTERNAL','target':'global/targetHttpProxies/front','portRange':'80','IPAddress':'ip'}")
	c.want(c.get(global+"addresses/ip"), "users.#", "2")
}
