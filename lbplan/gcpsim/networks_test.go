package gcpsim_test

import "testing"

func boundTo(network string) string {
	return "'privateVisibilityConfig':{'networks':[{'networkUrl':'" + computeLink + "global/networks/" + network + "'}]}"
}

func TestANetworkLosesTheNamesOfAZoneThatLeavesIt(t *testing.T) {
	c := siteWith(t, "'visibility': 'private'", "'visibility':'private',"+boundTo("vpc"))
	c.post(zones, "{'name':'empty','dnsName':'app.corp.test.','description':'d','visibility':'private'}")
	c.wantOutages()
	c.write("PATCH", zones+"/corp", "{"+boundTo("other")+"}")
	c.wantOutages("app.corp.test")
}
