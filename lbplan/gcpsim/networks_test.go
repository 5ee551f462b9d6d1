package gcpsim_test

import "testing"

func boundTo(network string) string {
	return "'privateVisibilityConfig':{'networks':[{'networkUrl':'" + computeLink + "global/networks/" + network + "'}]}"
}

func TestAPrivateZoneHidesPublicNamesOnceItIsBound(t *testing.T) {
	c := newSite(t)
	c.post(zones, "{'name':'inner','dnsName':'site.test.','description':'d','visibility':'private'}")
	c.post(zones+"/inner/changes", "{'additions':["+record(www+".", "A", "203.0.113.1")+"]}")
	c.wantOutages()
	c.write("PATCH", zones+"/inner", "{"+boundTo("vpc")+"}")
	c.wantOutages("blog.site.test")
}

func TestANetworkLosesTheNamesOfAZoneThatLeavesIt(t *testing.T) {
	c := siteWith(t, "'visibility': 'private'", "'visibility':'private',"+boundTo("vpc"))
	c.post(zones, "{'name':'empty','dnsName':'app.corp.test.','description':'d','visibility':'private'}")
	c.wantOutages()
	c.write("PATCH", zones+"/corp", "{"+boundTo("other")+"}")
	c.wantOutages("app.corp.test")
}
