package gcpsim_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

// siteWith starts from the site's snapshot, with each text replaced by the one after it.
func siteWith(t *testing.T, edits ...string) cloud {
	t.Helper()
	text := strings.ReplaceAll(string(site), `"`, "'")
	for edit := range slices.Chunk(edits, 2) {
		if !strings.Contains(text, edit[0]) {
			t.Fatalf("the snapshot has no %s", edit[0])
		}
		text = strings.ReplaceAll(text, edit[0], edit[1])
	}
	return newSite(t, gcpsim.WithSnapshot([]byte(strings.ReplaceAll(text, "'", `"`))))
}

func (c cloud) wantOutage(reason string) {
	c.t.Helper()
	if c.wantOutages(www); !strings.Contains(fmt.Sprint(c.Outages()), reason) {
		c.t.Errorf("outages = %+v, want one for %q", c.Outages(), reason)
	}
}

func (c cloud) addRule(name, address, port string) {
	c.post(global+"forwardingRules", "{'name':'"+name+"','IPAddress':'"+address+"','portRange':'"+port+"','loadBalancingScheme':'EXTERNAL_MANAGED','target':'global/targetHttpsProxies/front'}")
	c.Advance(5 * time.Minute)
}

// route gives www a path matcher with these rules.
func (c cloud) route(rules string) {
	c.patch(global+"urlMaps/site", "'hostRules':[{'hosts':['"+www+"'],'pathMatcher':'m'}],'pathMatchers':[{'name':'m','defaultService':'global/backendServices/web',"+rules+"}]")
}

func TestRedirectsAreFollowed(t *testing.T) {
	for name, test := range map[string]struct{ match, redirect, reason string }{
		"to another path":         {"'prefixMatch':'/old'", "'pathRedirect':'/new'", ""},
		"to a name elsewhere":     {"'prefixMatch':'/old'", "'hostRedirect':'blog.site.test'", ""},
		"to an unknown name":      {"'prefixMatch':'/old'", "'hostRedirect':'far.test'", ""},
		"to no certificate":       {"'prefixMatch':'/old'", "'hostRedirect':'shop.site.test'", "no certificate"},
		"to no record":            {"'fullPathMatch':'/old'", "'hostRedirect':'a.www.site.test'", "no address"},
		"to a closed port":        {"'regexMatch':'/v[0-9]+/(a|b)'", "'hostRedirect':'www.site.test:8443'", "203.0.113.1:8443"},
		"to itself":               {"'pathTemplateMatch':'/old/{id}'", "'pathRedirect':'/old/1'", "loop"},
		"to itself, for a header": {"'prefixMatch':'/','headerMatches':[{'headerName':'x-beta','exactMatch':'1'}]", "'pathRedirect':'/beta'", "loop"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newSite(t)
			c.route("'routeRules':[{'priority':1,'matchRules':[{" + test.match + "}],'urlRedirect':{" + test.redirect + "}}]")
			if test.reason == "" {
				c.wantOutages()
			} else {
				c.wantOutage(test.reason)
			}
		})
	}
}

func TestARedirectFailsWithItsTarget(t *testing.T) {
	c := newSite(t)
	c.useMap()
	c.post(changes, "{'additions':["+record("shop.site.test.", "A", "203.0.113.1")+"]}")
	c.route("'pathRules':[{'paths':['/shop/*'],'urlRedirect':{'hostRedirect':'shop.site.test'}}]")
	c.wantOutages()
	c.post(changes, swap("shop.site.test", "203.0.113.1", c.idleAddress()))
	c.wantOutages("shop.site.test", www)
}

// idleAddress reserves an address that no rule serves.
func (c cloud) idleAddress() string {
	c.post(global+"addresses", "{'name':'idle'}")
	return c.get(global + "addresses/idle").at("address")
}

func TestPortsAreToldApart(t *testing.T) {
	for _, rule := range []string{"alt", "https"} {
		c := newSite(t)
		c.addRule("alt", "203.0.113.1", "8443")
		c.wantOutages()
		c.delete(global + "forwardingRules/" + rule)
		c.wantOutage("443")
	}
}

func TestAClosedPortHidesNoLaterOutage(t *testing.T) {
	c := newSite(t)
	c.addRule("alt", "203.0.113.1", "8443")
	c.delete(global + "forwardingRules/alt")
	c.SetUnhealthyGroups(must(refs.Parse(blue)))
	c.wantOutage("no healthy group")
}

func TestAFamilyCountsWhileDNSGivesIt(t *testing.T) {
	for _, inDNS := range []bool{true, false} {
		c := newSite(t)
		c.post(global+"addresses", "{'name':'v6','ipVersion':'IPV6'}")
		ip := c.get(global + "addresses/v6").at("address")
		c.addRule("v6", ip, "443")
		c.addRule("v6-alt", ip, "8443")
		set := record(www+".", "AAAA", ip)
		c.post(changes, "{'additions':["+set+"]}")
		c.Advance(time.Hour)
		if !inDNS {
			c.post(changes, "{'deletions':["+set+"]}")
			c.Advance(time.Hour)
		}
		if c.delete(global + "forwardingRules/v6-alt"); inDNS {
			c.wantOutage("port 8443 over IPv6")
		} else {
			c.wantOutages()
		}
	}
}

func TestANameThatLeftDNSComesBackWithoutItsOldPorts(t *testing.T) {
	c := newSite(t)
	c.addRule("alt", "203.0.113.1", "8443")
	address, other := record(www+".", "A", "203.0.113.1"), record(www+".", "MX", "10 mail.site.test.") // which hides the wildcard
	c.post(changes, "{'deletions':["+address+"],'additions':["+other+"]}")
	c.Advance(time.Hour)
	c.delete(global + "forwardingRules/alt")
	c.Advance(time.Hour)
	c.post(changes, "{'additions':["+address+"]}")
	c.Advance(day)
	if outages := c.Outages(); len(outages) != 1 || outages[0].To == nil {
		t.Errorf("outages = %+v, want one that has ended", outages)
	}
}

func TestAProbeCanPassWhileRequestsFail(t *testing.T) {
	listening := func() cloud {
		return siteWith(t, "'_projectNumber'", "'_sim':{'listeners':{'projects/p/zones/eu-west1-b/instanceGroups/blue':[{'port':80,'protocol':'HTTP'}]}},'_projectNumber'",
			"{'name': 'blue'}", "{'name':'blue','namedPorts':[{'name':'http','port':80},{'name':'alt','port':8080}]}")
	}
	for _, change := range []string{"'protocol':'HTTPS'", "'portName':'alt'"} {
		c := newSite(t, gcpsim.WithSnapshot(listening().Snapshot()))
		c.patch(global+"backendServices/web", change)
		c.Advance(5 * time.Minute)
		c.wantOutage("does not answer")
		c.wantPage("https://"+www, "502")
		if got := c.health("web", blue); got != "HEALTHY" {
			t.Errorf("%s: the check on port 80 reports %s", change, got)
		}
		c.patch(global+"healthChecks/ping", "'type':'HTTPS','httpHealthCheck':null,'httpsHealthCheck':{'portSpecification':'USE_SERVING_PORT'}")
		if got := c.health("web", blue); got != "UNHEALTHY" {
			t.Errorf("%s: an HTTPS check on the serving port reports %s", change, got)
		}
		c.ListenOnAllPorts(must(refs.Parse(blue)))
		c.wantPage("https://"+www, "web")
	}
}

func TestNamesAreFollowedThroughAliasesAndPolicies(t *testing.T) {
	c := siteWith(t, "'projects/p/managedZones': [", `'projects/p/managedZones/other/rrsets':[
		{'name':'other.test.','type':'ALIAS','ttl':60,'rrdatas':['www.site.test.']},
		{'name':'geo.other.test.','type':'A','ttl':60,'routingPolicy':{'geo':{'items':[{'location':'us-east1','rrdatas':['203.0.113.1']}]}}}],
		'projects/p/managedZones':[{'name':'other','dnsName':'other.test.'},`,
		"'domains': ['www.site.test']", "'domains':['www.site.test','other.test','geo.other.test']")
	c.post(changes, "{'deletions':["+record(www+".", "A", "203.0.113.1")+"],'additions':["+record(www+".", "TXT", "x")+"]}")
	c.wantOutages("other.test", www)
	c.delete(global + "forwardingRules/https")
	c.wantOutages("geo.other.test", "other.test", www)
}

// wantLosses takes each as "host protection", with a group by its name.
func (c cloud) wantLosses(want ...string) {
	c.t.Helper()
	var losses []gcpsim.Loss
	must(0, json.Unmarshal([]byte(c.get("/_sim/losses").text), &losses))
	var got []string
	for _, loss := range losses {
		got = append(got, loss.Host[strings.LastIndex(loss.Host, "/")+1:]+" "+string(loss.Protection))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		c.t.Errorf("losses = %+v, want %q", losses, want)
	}
}

const (
	webService  = "{'name': 'web', "
	nextService = "{'name': 'next', "
	httpsProxy  = "{'name': 'front', 'urlMap': 'global/urlMaps/site', "
	withIAP     = "'iap':{'enabled':true},"
)

// moveToNext sends one path of www to the other service, safely.
func (c cloud) moveToNext() {
	c.warmNext()
	c.Advance(5 * time.Minute)
	c.route("'pathRules':[{'paths':['/admin/*'],'service':'global/backendServices/next'}]")
}

func TestARequestLosesItsServicesProtection(t *testing.T) {
	for protection, fields := range map[gcpsim.Protection][2]string{
		gcpsim.IAP:             {withIAP, ""},
		gcpsim.CloudArmor:      {"'securityPolicy':'global/securityPolicies/a',", "'securityPolicy':'global/securityPolicies/b',"},
		gcpsim.EdgePolicy:      {"'edgeSecurityPolicy':'global/securityPolicies/a',", ""},
		gcpsim.HSTS:            {"'customResponseHeaders':['Strict-Transport-Security: max-age=600'],", "'customResponseHeaders':['Strict-Transport-Security: max-age=0'],"},
		gcpsim.OriginTLS:       {"'protocol':'HTTPS',", ""},
		gcpsim.NoForcedCaching: {"", "'enableCDN':true,'cdnPolicy':{'cacheMode':'FORCE_CACHE_ALL'},"},
	} {
		t.Run(string(protection), func(t *testing.T) {
			c := siteWith(t, webService, webService+fields[0], nextService, nextService+fields[1])
			c.moveToNext()
			c.wantLosses(www + " " + string(protection))
			c.wantOutages()

			c = siteWith(t, webService, webService+fields[0], nextService, nextService+fields[0])
			c.moveToNext()
			c.wantLosses()
			c.wantOutages()
		})
	}
}

func TestOtherLosses(t *testing.T) {
	policy := func(fields string) []string {
		return []string{httpsProxy, httpsProxy + "'sslPolicy':'global/sslPolicies/tls',", "'_projectNumber'", "'projects/p/global/sslPolicies':[{'name':'tls'," + fields + "}],'_projectNumber'"}
	}
	patch := func(path, fields string) func(cloud) { return func(c cloud) { c.patch(global+path, fields) } }
	for name, test := range map[string]struct {
		seed   []string
		change func(cloud)
		want   []string
	}{
		"mutual TLS": {
			[]string{httpsProxy, httpsProxy + "'serverTlsPolicy':'projects/p/locations/global/serverTlsPolicies/m',"},
			patch("targetHttpsProxies/front", "'serverTlsPolicy':null"), []string{"blue mutual-tls", www + " mutual-tls"},
		},
		"authorization": {
			[]string{httpsProxy, httpsProxy + "'authorizationPolicy':'projects/p/locations/global/authorizationPolicies/a',"},
			patch("targetHttpsProxies/front", "'authorizationPolicy':null"), []string{"blue authorization-policy", www + " authorization-policy"},
		},
		"an extension stays on the old rule": {
			[]string{"{'name': 'https', ", "{'name':'https','attachedExtensions':[{'reference':'waf'}],"},
			func(c cloud) { c.post(changes, swap(www, "203.0.113.1", c.addFrontend())) }, []string{"blue service-extension", www + " service-extension"},
		},
		"HSTS from the URL map": {
			[]string{"{'name': 'site', 'defaultService'", "{'name':'site','headerAction':{'responseHeadersToAdd':[{'headerName':'Strict-Transport-Security','headerValue':'max-age=60'}]},'defaultService'"},
			patch("urlMaps/site", "'headerAction':null"), []string{www + " hsts"},
		},
		"the redirect": {
			nil, patch("urlMaps/redirect", "'defaultUrlRedirect':null,'defaultService':'global/backendServices/web'"), []string{www + " https-redirect"},
		},
		"an older TLS version": {policy("'minTlsVersion':'TLS_1_2'"), patch("sslPolicies/tls", "'minTlsVersion':'TLS_1_1'"), []string{www + " ssl-policy"}},
		"more ciphers":         {policy("'profile':'RESTRICTED'"), patch("sslPolicies/tls", "'profile':'MODERN'"), []string{www + " ssl-policy"}},
		"fewer ciphers":        {policy("'profile':'MODERN'"), patch("sslPolicies/tls", "'profile':'RESTRICTED'"), nil},
		"a group joins an open service": {
			[]string{webService, webService + withIAP, "instanceGroups/green", "instanceGroups/blue"}, cloud.warmNext, []string{"blue iap"},
		},
		"a name that was never served": {
			[]string{webService, webService + withIAP, "'domains': ['www.site.test']", "'domains':['www.site.test','a.www.site.test']"},
			patch("backendServices/web", "'iap':{'enabled':false}"), []string{"blue iap", www + " iap"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := siteWith(t, test.seed...)
			c.wantLosses()
			test.change(c)
			c.wantLosses(test.want...)
		})
	}
}

func TestOnlyClassicIgnoresAHostsPort(t *testing.T) {
	c := siteWith(t, nextService, nextService+withIAP, "'EXTERNAL_MANAGED', 'target': 'global", "'EXTERNAL', 'target': '"+computeLink+"global",
		"{'name': 'site', 'defaultService'", "{'name':'site','hostRules':[{'hosts':['www.site.test'],'pathMatcher':'m'}],'pathMatchers':[{'name':'m','defaultService':'global/backendServices/next'}],'defaultService'")
	for _, stage := range []string{"'externalManagedBackendBucketMigrationState':'PREPARE'", "'externalManagedBackendBucketMigrationState':'TEST_ALL_TRAFFIC'"} {
		c.patch(global+"forwardingRules/https", stage)
		c.Advance(6 * time.Minute)
	}
	c.wantLosses()
	c.patch(global+"forwardingRules/https", "'loadBalancingScheme':'EXTERNAL_MANAGED'")
	c.wantLosses(www + " iap")
}

func TestAReleasedAddressThatIsStillInRecords(t *testing.T) {
	c := newSite(t)
	c.delete(global + "forwardingRules/http")
	c.delete(global + "forwardingRules/https")
	c.post(changes, "{'deletions':["+record("*.site.test.", "A", "203.0.113.1")+"]}")
	c.wantLosses()
	c.delete(global + "addresses/ip")
	c.wantLosses(www + " own-address")
}

func TestASnapshotsListenerNeedsAKnownProtocol(t *testing.T) {
	snapshot := `{"_sim": {"listeners": {"` + blue + `": [{"port": 80, "protocol": "gopher"}]}}}`
	if _, err := gcpsim.New(gcpsim.WithSnapshot([]byte(snapshot))); err == nil || !strings.Contains(err.Error(), "a listener needs") {
		t.Errorf("got %v", err)
	}
}
