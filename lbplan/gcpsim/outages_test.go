package gcpsim_test

import (
	"crypto/elliptic"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const www = "www.site.test"

func swap(name, from, to string) string {
	return "{'deletions':[" + record(name+".", "A", from) + "],'additions':[" + record(name+".", "A", to) + "]}"
}

// addFrontend puts a second address before the site's proxies.
func (c cloud) addFrontend() (ip string) {
	ip = c.idleAddress()
	c.post(global+"forwardingRules", "{'name':'second','IPAddress':'"+ip+"','portRange':'443','loadBalancingScheme':'EXTERNAL_MANAGED','target':'global/targetHttpsProxies/front'}")
	c.post(global+"forwardingRules", "{'name':'second-http','IPAddress':'"+ip+"','portRange':'80','loadBalancingScheme':'EXTERNAL_MANAGED','target':'global/targetHttpProxies/front'}")
	return ip
}

func (c cloud) warmNext() {
	c.patch(global+"urlMaps/site", "'hostRules':[{'hosts':['warm.invalid'],'pathMatcher':'warm'}],'pathMatchers':[{'name':'warm','defaultService':'global/backendServices/next'}]")
}

func (c cloud) health(service, group string) string {
	return c.send("POST", global+"backendServices/"+service+"/getHealth", "{'group':'"+group+"'}").at("healthStatus.0.healthState")
}

func (c cloud) awaitHealthy(service, group string) {
	for waited := 0; c.health(service, group) != "HEALTHY"; waited++ {
		if c.Advance(time.Second); waited > 120 {
			c.t.Fatal("not healthy within two minutes")
		}
	}
}

// Each change is made twice: with its wait it is safe, and without it the name has an outage.
var changesThatNeedAWait = map[string]struct {
	host   string
	change func(c cloud, wait func(time.Duration))
}{
	"route to a new backend": {www, func(c cloud, wait func(time.Duration)) {
		c.warmNext()
		wait(2 * time.Minute)
		c.patch(global+"urlMaps/site", "'defaultService':'global/backendServices/next'")
	}},
	"delete the old backend": {www, func(c cloud, wait func(time.Duration)) {
		c.warmNext()
		c.awaitHealthy("next", green)
		c.patch(global+"urlMaps/site", "'defaultService':'global/backendServices/next'")
		wait(5 * time.Minute)
		c.delete(global + "backendServices/web")
	}},
	"swap groups": {www, func(c cloud, wait func(time.Duration)) {
		c.patch(global+"backendServices/web", "'backends':[{'group':'"+blue+"'},{'group':'"+green+"'}]")
		wait(2 * time.Minute)
		c.patch(global+"backendServices/web", "'backends':[{'group':'"+green+"'}]")
	}},
	"delete a serverless group": {"app.corp.test", func(c cloud, wait func(time.Duration)) {
		c.patch(regional+"backendServices/app", "'backends':[{'group':'"+run+"2'}]")
		wait(5 * time.Minute)
		c.delete(regional + "networkEndpointGroups/run")
	}},
	"delete the redirect": {www, func(c cloud, wait func(time.Duration)) {
		c.post("/compute/v1/projects/p/targetHttpProxies/front/setUrlMap", "{'urlMap':'global/urlMaps/site'}")
		wait(5 * time.Minute)
		c.delete(global + "urlMaps/redirect")
	}},
	"swap certificates in one write": {www, func(c cloud, wait func(time.Duration)) {
		c.listCertificates("bought")
		wait(15 * time.Minute)
		c.delete(global + "sslCertificates/www")
	}},
	"swap certificates in two writes": {www, func(c cloud, wait func(time.Duration)) {
		c.listCertificates("www", "bought")
		wait(15 * time.Minute)
		c.listCertificates("bought")
	}},
	"move from a list to a map": {www, func(c cloud, wait func(time.Duration)) {
		c.post(setMap, "{'certificateMap':'"+managerLink+"certificateMaps/all'}")
		wait(30 * time.Minute)
		c.post(setCertificates, "{}")
	}},
	"attach a map with a new entry": {www, func(c cloud, wait func(time.Duration)) {
		c.post(manager+"certificateMaps/empty/certificateMapEntries?certificateMapEntryId=all", "{'matcher':'PRIMARY','certificates':['"+managerName+"certificates/star']}")
		wait(15 * time.Minute)
		c.post(setMap, "{'certificateMap':'"+managerLink+"certificateMaps/empty'}")
	}},
	"point DNS at a new address": {www, func(c cloud, wait func(time.Duration)) {
		ip := c.addFrontend()
		wait(5 * time.Minute)
		c.post(changes, swap(www, "203.0.113.1", ip))
	}},
	"retire the old address": {www, func(c cloud, wait func(time.Duration)) {
		ip := c.addFrontend()
		c.Advance(5 * time.Minute)
		c.post(changes, swap(www, "203.0.113.1", ip))
		wait(10 * time.Minute)
		c.delete(global + "forwardingRules/https")
	}},
	"take over a name served elsewhere": {"blog.site.test", func(c cloud, wait func(time.Duration)) {
		c.post(setMap, "{'certificateMap':'"+managerLink+"certificateMaps/all'}")
		wait(30 * time.Minute)
		c.post(changes, swap("blog.site.test", "198.51.100.9", "203.0.113.1"))
	}},
	"add an exact entry under a wildcard": {"shop.site.test", func(c cloud, wait func(time.Duration)) {
		c.useMap()
		c.post(changes, "{'additions':["+c.authorize("shop", "shop.site.test")+","+record("shop.site.test.", "A", "203.0.113.1")+"]}")
		c.orderByDNS("shop", "shop.site.test")
		wait(90 * time.Minute)
		c.addEntry("shop", "shop.site.test", "shop")
	}},
}

func TestChangesThatNeedAWait(t *testing.T) {
	for name, test := range changesThatNeedAWait {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(5) {
				patient := newSite(t, gcpsim.WithSeed(seed))
				test.change(patient, patient.Advance)
				patient.wantOutages()

				hasty := newSite(t, gcpsim.WithSeed(seed))
				test.change(hasty, func(time.Duration) {})
				hasty.wantOutages(test.host)
			}
			instant := newSite(t, gcpsim.Instant())
			test.change(instant, func(time.Duration) {})
			instant.wantOutages()
		})
	}
}

func TestANewNodeHidesTheWildcardRecord(t *testing.T) {
	c := newSite(t)
	c.useMap()
	c.wantPage("https://shop.site.test/", "web")
	c.post(changes, "{'additions':["+c.authorize("shop", "shop.site.test")+"]}")
	c.wantOutages("shop.site.test")
	c.wantPage("https://shop.site.test/", "web")
	c.Advance(10 * time.Minute)
	c.wantPage("https://shop.site.test/", "no such host")
	c.wantPage("https://other.site.test/", "web")
}

func TestAWildcardsOutageGoesUnderItsOwnName(t *testing.T) {
	c := newSite(t)
	c.useMap()
	c.addEntry("www", www, "star")
	c.addEntry("gone", "gone.site.test", "star")
	c.delete(entries + "/gone")
	c.Advance(15 * time.Minute)
	c.delete(entries + "/star")
	c.wantOutages("*.site.test")
}

func TestOutagesLookAheadWithoutMovingTheClock(t *testing.T) {
	c := newSite(t)
	c.patch(global+"urlMaps/site", "'defaultService':'global/backendServices/next'")
	now, outages := c.Now(), c.Outages()
	if len(outages) != 1 || outages[0].To == nil || !c.Now().Equal(now) {
		t.Fatalf("outages = %+v, want one with an end", outages)
	}
	c.Advance(time.Hour)
	if later := c.Outages(); len(later) != 1 || *later[0].To != *outages[0].To {
		t.Errorf("it played out as %+v, not %+v", later, outages)
	}
}

func TestOldAndNewBothServeWhileAChangeSpreads(t *testing.T) {
	c := newSite(t)
	c.patch(global+"urlMaps/site", "'defaultService':'global/backendServices/next'")
	seen := map[string]bool{}
	for range 20 {
		seen[c.browse("https://www.site.test/")] = true
	}
	if len(seen) != 2 || !seen["web"] || !seen["502 Bad Gateway"] {
		t.Errorf("answers = %v, want the old backend and the cold new one", seen)
	}
	c.Advance(5 * time.Minute)
	c.wantPage("http://www.site.test/", "next")
}

func TestHealth(t *testing.T) {
	c := newSite(t)
	if got := c.health("next", green); got != "" {
		t.Errorf("a service that no URL map uses reports %q", got)
	}
	c.SetUnhealthyGroups(must(refs.Parse(green)))
	c.warmNext()
	c.Advance(time.Hour)
	if got := c.health("next", green); got != "UNHEALTHY" {
		t.Errorf("a group that is down reports %q", got)
	}
	c.SetFailingPaths("/broken")
	c.wantOutages()
	c.patch(global+"healthChecks/ping", "'httpHealthCheck':{'requestPath':'/broken'}")
	c.Advance(5 * time.Minute)
	c.wantOutages(www)
	c.wantPage("https://www.site.test/", "503")
}

func TestInternetGroupNeedsAnEndpoint(t *testing.T) {
	const group, endpoint = global + "networkEndpointGroups/far", "{'networkEndpoints':[{'fqdn':'origin.test'}]}"
	c := newSite(t)
	c.post(global+"networkEndpointGroups", "{'name':'far','networkEndpointType':'INTERNET_FQDN_PORT','defaultPort':443}")
	c.post(group+"/attachNetworkEndpoints", endpoint)
	c.want(c.send("POST", group+"/listNetworkEndpoints", ""), "items.0.networkEndpoint.port", "443")
	c.wantRefusal(c.send("POST", group+"/attachNetworkEndpoints", "{'networkEndpoints':[{'fqdn':'b.test'}]}"), 400, "1 endpoint")
	c.patch(global+"backendServices/web", "'healthChecks':null,'backends':[{'group':'"+computeLink+"global/networkEndpointGroups/far'}]")
	c.wantOutages()

	c = newSite(t, gcpsim.WithSnapshot(c.Snapshot()))
	c.post(group+"/detachNetworkEndpoints", endpoint)
	c.wantOutages(www)
}

func TestAnotherProjectsServiceIsReady(t *testing.T) {
	c := newSite(t)
	c.patch(global+"urlMaps/site", "'defaultService':'projects/q/global/backendServices/shared'")
	c.Advance(5 * time.Minute)
	c.wantPage("https://www.site.test/", "shared")
	c.wantOutages()
}

func plainSite(t *testing.T) cloud {
	c := start(t, gcpsim.WithClock(frozen{}))
	c.post(global+"backendBuckets", "{'name':'files','bucketName':'files'}")
	c.post(global+"urlMaps", "{'name':'site','defaultService':'global/backendBuckets/files'}")
	c.post(global+"targetHttpProxies", "{'name':'front','urlMap':'global/urlMaps/site'}")
	c.post(global+"forwardingRules", "{'name':'first','portRange':'80','target':'global/targetHttpProxies/front'}")
	c.Advance(5 * time.Minute)
	return c
}

func TestPlainHTTPWithoutNames(t *testing.T) {
	c := plainSite(t)
	c.wantPage("http://"+c.get(global+"forwardingRules/first").at("IPAddress"), "files")
	c.post(global+"forwardingRules", "{'name':'second','portRange':'80','target':'global/targetHttpProxies/front'}")
	c.Advance(5 * time.Minute)
	c.delete(global + "forwardingRules/first")
	c.wantOutages()
	c.delete(global + "forwardingRules/second")
	c.wantOutages("*")
}

func TestRedirectToHTTPSThatDoesNotServe(t *testing.T) {
	c := plainSite(t)
	c.post(zones, "{'name':'site','dnsName':'site.test.','description':'d'}")
	c.post(changes, "{'additions':["+record(www+".", "A", c.get(global+"forwardingRules/first").at("IPAddress"))+"]}")
	c.Advance(5 * time.Minute)
	c.patch(global+"urlMaps/site", "'defaultService':null,'defaultUrlRedirect':{'httpsRedirect':true}")
	c.wantOutages(www)
}

func (c cloud) wantAddresses(host string, want ...string) {
	c.t.Helper()
	got, err := c.LookupNetIP(c.t.Context(), "ip", host)
	missing, _ := errors.AsType[*net.DNSError](err)
	if fmt.Sprint(got) != fmt.Sprint(want) || len(want) == 0 && (missing == nil || !missing.IsNotFound) {
		c.t.Errorf("%s resolves to %v, %v; want %v", host, got, err, want)
	}
}

// addCertificateFor uploads a certificate for one more name, and gives it to the site's proxy.
func (c cloud) addCertificateFor(host string) {
	certificate, key := selfSigned(elliptic.P256(), c.Now().Add(day), host)
	c.post(global+"sslCertificates", "{'name':'other','certificate':'"+certificate+"','privateKey':'"+key+"'}")
	c.listCertificates("www", "other")
}

func TestNameOutsideTheZonesFollowsItsFrontend(t *testing.T) {
	const host = "www.other.test"
	c := newSite(t)
	c.wantAddresses(host)
	c.addCertificateFor(host)
	c.Advance(15 * time.Minute)
	c.wantPage("https://"+host, "web")

	ip := c.addFrontend()
	c.wantAddresses(host, "203.0.113.1")
	c.Advance(5 * time.Minute)
	c.wantAddresses(host) // either would do, so neither is known
	c.wantPage("https://"+host, "web")

	// Its new zone takes over only once it has the record.
	c.post(zones, "{'name':'other','dnsName':'other.test.','description':'d'}")
	set := record(host+".", "A", ip)
	c.post(zones+"/other/changes", "{'additions':["+set+"]}")
	c.wantOutages()
	c.post(zones+"/other/changes", "{'deletions':["+set+"]}")
	c.wantOutages(host)
}

func TestFailingNameOutsideTheZonesWaitsForANewFrontend(t *testing.T) {
	const host = "www.other.test"
	c := newSite(t)
	c.addCertificateFor(host)
	c.SetUnhealthyGroups(must(refs.Parse(blue)))
	c.Advance(15 * time.Minute)

	ip := c.addFrontend()
	c.wantAddresses(host, "203.0.113.1")
	c.Advance(5 * time.Minute)
	c.wantAddresses(host, ip)
}

// Each rule spreads at its own pace, so with some seeds the side port is up first.
func TestNameOutsideTheZonesWaitsForEveryPortOfANewFrontend(t *testing.T) {
	const host = "www.other.test"
	for seed := range uint64(10) {
		c := newSite(t, gcpsim.WithSeed(seed))
		c.addCertificateFor(host)
		c.Advance(15 * time.Minute)

		ip := c.addFrontend()
		c.post(global+"forwardingRules", "{'name':'side','IPAddress':'"+ip+"','portRange':'8443','loadBalancingScheme':'EXTERNAL_MANAGED','target':'global/targetHttpsProxies/front'}")
		c.Advance(5 * time.Minute)
		c.wantOutages()
	}
}

func TestResolution(t *testing.T) {
	c := newSite(t)
	c.SetExternalDNS("far.test", netip.MustParseAddr("192.0.2.7"))
	c.post(changes, "{'additions':["+record("a.site.test.", "CNAME", "b.site.test.")+","+record("b.site.test.", "CNAME", "far.test.")+","+
		record("loop.site.test.", "CNAME", "loop.site.test.")+","+
		"{'name':'geo.site.test.','type':'A','routingPolicy':{'wrr':{'items':[{'weight':1,'rrdatas':['192.0.2.8']}]}}}]}")
	c.wantAddresses("A.site.test.", "192.0.2.7")
	c.wantAddresses("geo.site.test", "192.0.2.8")
	c.wantAddresses("deep.down.site.test", "203.0.113.1")
	c.wantAddresses("below.www.site.test")
	c.wantAddresses("loop.site.test")
	c.wantPage("https://a.site.test/", "200")
}

func TestUnsigningAZoneThatItsParentVouchesFor(t *testing.T) {
	c := newSite(t)
	c.write("PATCH", zones+"/site", "{'dnssecConfig':{'state':'on'}}")
	c.post(zones, "{'name':'sub','dnsName':'sub.site.test.','description':'d','dnssecConfig':{'state':'on'}}")
	c.post(zones+"/sub/changes", "{'additions':["+record("sub.site.test.", "A", "192.0.2.1")+"]}")
	c.post(changes, "{'additions':["+record("sub.site.test.", "NS", c.get(zones+"/sub").at("nameServers.0"))+"]}")
	keys := c.get(zones + "/sub/dnsKeys")
	c.post(changes, "{'additions':["+record("sub.site.test.", "DS", keys.at("dnsKeys.0.keyTag")+" 8 2 "+keys.at("dnsKeys.0.digests.0.digest"))+"]}")
	c.wantRefusal(c.send("PATCH", zones+"/sub", "{'dnssecConfig':{'nonExistence':'nsec'}}"), 400, "immutableField")
	c.Advance(time.Hour)
	c.wantOutages()
	c.write("PATCH", zones+"/sub", "{'dnssecConfig':{'state':'off'}}")
	c.wantOutages("sub.site.test")
}
