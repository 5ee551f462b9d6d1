package gcpsim_test

import (
	"testing"

	"github.com/safelb/safelb/refs"
)

func TestANewIAPServiceHasNoBindings(t *testing.T) {
	moved := func(seed ...string) cloud {
		c := siteWith(t, seed...)
		c.delete(global + "backendServices/next") // its bindings go with it
		c.post(global+"backendServices", "{'name':'next',"+withIAP+"'loadBalancingScheme':'EXTERNAL_MANAGED','healthChecks':['global/healthChecks/ping'],'backends':[{'group':'"+green+"'}]}")
		c.moveToNext()
		return c
	}
	const next = "projects/p/global/backendServices/next"
	moved().wantOutages() // the site had no IAP
	moved(webService, webService+withIAP, "'_projectNumber'", "'_sim':{'iapAccess':['"+next+"']},'_projectNumber'").wantOutages()

	c := moved(webService, webService+withIAP)
	c.wantOutage("no access bindings")
	c.GrantIAPAccess(must(refs.Parse(next)))
	if outages := c.Outages(); len(outages) != 1 || outages[0].To == nil {
		t.Errorf("outages = %+v, want one that the grant ended", outages)
	}
}
