package gcpsim_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	certificatemanager "cloud.google.com/go/certificatemanager/apiv1"
	"cloud.google.com/go/certificatemanager/apiv1/certificatemanagerpb"
	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/api/dns/v1"
	"google.golang.org/api/googleapi"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

// These tests make five well-known mistakes through Google's own clients, and then do
// the same jobs properly.

func inBubble(t *testing.T, test func(context.Context, cloud)) {
	synctest.Test(t, func(t *testing.T) { test(t.Context(), start(t, gcpsim.WithSnapshot(site))) })
}

func finish(op *compute.Operation, err error) error {
	if err != nil {
		return err
	}
	return op.Wait(context.Background())
}

func (c cloud) ok(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c cloud) wantError(err error, status int, reason, text string) {
	c.t.Helper()
	e, ok := errors.AsType[*googleapi.Error](err)
	if !ok || e.Code != status || len(e.Errors) != 1 || e.Errors[0].Reason != reason || !strings.Contains(e.Message, text) {
		c.t.Errorf("error = %v, want %d %s with %q", err, status, reason, text)
	}
}

type rotation struct {
	cloud
	ctx          context.Context
	certificates *compute.SslCertificatesClient
}

// startRotation orders a certificate that has one name more than the one in use.
func startRotation(ctx context.Context, c cloud) rotation {
	r := rotation{c, ctx, must(compute.NewSslCertificatesRESTClient(ctx, c.ClientOptions()...))}
	c.ok(finish(r.certificates.Insert(ctx, &computepb.InsertSslCertificateRequest{Project: "p", SslCertificateResource: &computepb.SslCertificate{
		Name: new("wider"), Type: new("MANAGED"),
		Managed: &computepb.SslCertificateManagedSslCertificate{Domains: []string{"www.site.test", "shop.site.test"}},
	}})))
	return r
}

func (r rotation) attach(links ...string) {
	proxies := must(compute.NewTargetHttpsProxiesRESTClient(r.ctx, r.ClientOptions()...))
	r.ok(finish(proxies.SetSslCertificates(r.ctx, &computepb.SetSslCertificatesTargetHttpsProxyRequest{
		Project: "p", TargetHttpsProxy: "front",
		TargetHttpsProxiesSetSslCertificatesRequestResource: &computepb.TargetHttpsProxiesSetSslCertificatesRequest{SslCertificates: links},
	})))
}

func (r rotation) awaitActive() {
	request := &computepb.GetSslCertificateRequest{Project: "p", SslCertificate: "wider"}
	for range 62 {
		if must(r.certificates.Get(r.ctx, request)).GetManaged().GetStatus() == "ACTIVE" {
			return
		}
		time.Sleep(time.Minute)
	}
	r.t.Fatal("the certificate was not issued within an hour")
}

func (r rotation) deleteOld() error {
	return finish(r.certificates.Delete(r.ctx, &computepb.DeleteSslCertificateRequest{Project: "p", SslCertificate: "www"}))
}

const oldCertificate, newCertificate = "global/sslCertificates/www", "global/sslCertificates/wider"

func TestSwappingInAProvisioningCertificateIsAnOutage(t *testing.T) {
	inBubble(t, func(ctx context.Context, c cloud) {
		r := startRotation(ctx, c)
		c.wantError(r.deleteOld(), http.StatusBadRequest, "resourceInUseByAnotherResource", "is already being used by")
		r.attach(newCertificate)
		c.ok(r.deleteOld())
		c.wantPage("https://www.site.test/", "handshake failure")
		if outages := c.Outages(); len(outages) != 1 || outages[0].To != nil {
			t.Errorf("outages = %+v, want one that lasts", outages)
		}
		time.Sleep(90 * time.Minute)
		c.wantPage("https://www.site.test/", "web")
		if o := c.Outages()[0]; o.Host != "www.site.test" || o.To == nil || *o.To-o.From < 25*60 {
			t.Errorf("outage = %+v, want one of at least 25 minutes that is over", o)
		}
	})
}

func TestRotationNeedsEachOfItsWaits(t *testing.T) {
	for name, test := range map[string]struct {
		afterActive, afterDetach time.Duration
		outages                  []string
	}{
		"both waits":           {30 * time.Minute, 10 * time.Minute, nil},
		"no wait after active": {0, 10 * time.Minute, []string{"www.site.test"}},
		"no wait after detach": {30 * time.Minute, 0, []string{"www.site.test"}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(ctx context.Context, c cloud) {
				r := startRotation(ctx, c)
				r.attach(oldCertificate, newCertificate)
				r.awaitActive()
				time.Sleep(test.afterActive)
				r.attach(newCertificate)
				time.Sleep(test.afterDetach)
				c.ok(r.deleteOld())
				c.wantOutages(test.outages...)
			})
		})
	}
}

func TestRegionalProxyTakesAPolicyOnlyByPatch(t *testing.T) {
	inBubble(t, func(ctx context.Context, c cloud) {
		c.post(regional+"sslPolicies", "{'name':'strict','profile':'RESTRICTED','minTlsVersion':'TLS_1_2'}")
		proxies := must(compute.NewRegionTargetHttpsProxiesRESTClient(ctx, c.ClientOptions()...))
		err := finish(proxies.Delete(ctx, &computepb.DeleteRegionTargetHttpsProxyRequest{Project: "p", Region: "eu-west1", TargetHttpsProxy: "app"}))
		c.wantError(err, http.StatusBadRequest, "resourceInUseByAnotherResource",
			"target_https_proxy resource 'projects/p/regions/eu-west1/targetHttpsProxies/app' is already being used by 'projects/p/regions/eu-west1/forwardingRules/app'")

		patch := func(policy *string) string {
			get := &computepb.GetRegionTargetHttpsProxyRequest{Project: "p", Region: "eu-west1", TargetHttpsProxy: "app"}
			c.ok(finish(proxies.Patch(ctx, &computepb.PatchRegionTargetHttpsProxyRequest{
				Project: "p", Region: "eu-west1", TargetHttpsProxy: "app",
				TargetHttpsProxyResource: &computepb.TargetHttpsProxy{Fingerprint: must(proxies.Get(ctx, get)).Fingerprint, SslPolicy: policy},
			})))
			return must(proxies.Get(ctx, get)).GetSslPolicy()
		}
		want := computeLink + "regions/eu-west1/sslPolicies/strict"
		if set, omitted := patch(new("regions/eu-west1/sslPolicies/strict")), patch(nil); set != want || omitted != want {
			t.Errorf("policy = %q, then %q once omitted; want %q", set, omitted, want)
		}
		c.patch(regional+"targetHttpsProxies/app", "'sslPolicy':null")
		c.want(c.get(regional+"targetHttpsProxies/app"), "sslPolicy", "")
		c.wantPage("https://app.corp.test/", "app")
		c.wantOutages()
	})
}

func TestManagerCertificatesNeedTheirOwnSpelling(t *testing.T) {
	inBubble(t, func(ctx context.Context, c cloud) {
		c.post(global+"urlMaps", "{'name':'inner','defaultService':'global/backendServices/inner'}")
		proxies := must(compute.NewTargetHttpsProxiesRESTClient(ctx, c.ClientOptions()...))
		insert := func(certificates ...string) error {
			return finish(proxies.Insert(ctx, &computepb.InsertTargetHttpsProxyRequest{Project: "p", TargetHttpsProxyResource: &computepb.TargetHttpsProxy{
				Name: new("inner"), UrlMap: new("global/urlMaps/inner"), SslCertificates: certificates,
			}}))
		}
		c.wantError(insert("projects/p/global/sslCertificates/everywhere"), http.StatusNotFound, "notFound", "sslCertificates/everywhere")
		c.wantError(insert(managerName+"certificates/everywhere"), http.StatusBadRequest, "invalid", "malformed")
		c.wantError(insert(oldCertificate), http.StatusBadRequest, "invalid", "not supported with global INTERNAL_MANAGED")
		c.wantError(insert(managerLink+"certificates/everywhere", oldCertificate), http.StatusBadRequest, "invalid", "cannot be mixed")
		c.ok(insert("https://certificatemanager.googleapis.com/v1/" + managerName + "certificates/everywhere"))
		c.want(c.get(global+"targetHttpsProxies/inner"), "sslCertificates.0", managerLink+"certificates/everywhere")
	})
}

func TestZoneKeepsItsDNSSECConfigWhileOff(t *testing.T) {
	inBubble(t, func(ctx context.Context, c cloud) {
		client := must(dns.NewService(ctx, c.ClientOptions()...))
		zone := must(client.ManagedZones.Get("p", "site").Do())
		config := zone.DnssecConfig
		zone.DnssecConfig, zone.Description = nil, "new"
		_, err := client.ManagedZones.Update("p", "site", zone).Do()
		c.wantError(err, http.StatusBadRequest, "required", "'entity.managedZone.dnssecConfig' parameter is required")
		_, err = client.DnsKeys.List("p", "site").Do()
		c.wantError(err, http.StatusNotFound, "notFound", "'collection' resource named 'dnsKeys'")

		zone.DnssecConfig = config
		op := must(client.ManagedZones.Update("p", "site", zone).Do())
		time.Sleep(5 * time.Second)
		if done := must(client.ManagedZoneOperations.Get("p", "site", op.Id).Do()); op.Status != "pending" || done.Status != "done" {
			t.Errorf("status went from %q to %q", op.Status, done.Status)
		}
		c.want(c.get(zones+"/site"), "description", "new", "dnssecConfig.state", "off")
	})
}

func TestRouteRulesMustRiseInPriority(t *testing.T) {
	inBubble(t, func(ctx context.Context, c cloud) {
		maps := must(compute.NewUrlMapsRESTClient(ctx, c.ClientOptions()...))
		update := func(priorities ...int32) error {
			m := must(maps.Get(ctx, &computepb.GetUrlMapRequest{Project: "p", UrlMap: "site"}))
			matcher := &computepb.PathMatcher{Name: new("all"), DefaultService: m.DefaultService}
			for _, p := range priorities {
				matcher.RouteRules = append(matcher.RouteRules, &computepb.HttpRouteRule{
					Priority: &p, Service: m.DefaultService, MatchRules: []*computepb.HttpRouteRuleMatch{{PrefixMatch: new("/")}},
				})
			}
			m.HostRules, m.PathMatchers = []*computepb.HostRule{{Hosts: []string{"*"}, PathMatcher: matcher.Name}}, []*computepb.PathMatcher{matcher}
			return finish(maps.Update(ctx, &computepb.UpdateUrlMapRequest{Project: "p", UrlMap: "site", UrlMapResource: m}))
		}
		c.wantError(update(200, 100), http.StatusBadRequest, "invalid", "'resource.pathMatchers[0].routeRules[1].priority': '100'")
		c.ok(update(100, 200))
		c.wantOutages()
	})
}

func TestCertificateManagerClient(t *testing.T) {
	inBubble(t, func(ctx context.Context, c cloud) {
		client := must(certificatemanager.NewRESTClient(ctx, c.ClientOptions()...))
		created := must(must(client.CreateDnsAuthorization(ctx, &certificatemanagerpb.CreateDnsAuthorizationRequest{
			Parent: "projects/p/locations/global", DnsAuthorizationId: "shop",
			DnsAuthorization: &certificatemanagerpb.DnsAuthorization{Domain: "shop.other.test", Type: certificatemanagerpb.DnsAuthorization_PER_PROJECT_RECORD},
		})).Wait(ctx))
		if name := created.GetDnsResourceRecord().GetName(); !strings.HasPrefix(name, "_acme-challenge_") {
			t.Errorf("record name = %q, want one for the project", name)
		}
		c.want(c.get(manager+"dnsAuthorizations/shop"), "type", "PER_PROJECT_RECORD")
		c.want(c.get(manager+"dnsAuthorizations/shop?$alt=json%3Benum-encoding=int"), "type", "2")
		c.orderByDNS("shop", "*.shop.other.test")
		time.Sleep(time.Hour)
		got := must(client.GetCertificate(ctx, &certificatemanagerpb.GetCertificateRequest{Name: managerName + "certificates/shop"}))
		if got.GetManaged().GetState() != certificatemanagerpb.Certificate_ManagedCertificate_ACTIVE || got.GetPemCertificate() == "" ||
			got.GetManaged().GetDnsAuthorizations()[0] != "projects/424242424242/locations/global/dnsAuthorizations/shop" {
			t.Errorf("certificate = %v", got)
		}
		c.ok(must(client.DeleteCertificate(ctx, &certificatemanagerpb.DeleteCertificateRequest{Name: got.GetName()})).Wait(ctx))
		c.want(c.get(manager+"certificates/shop"), "error.status", "NOT_FOUND")
	})
}
