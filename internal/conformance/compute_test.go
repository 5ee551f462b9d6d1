package conformance

import (
	"context"
	"net/http"
	"strings"
	"testing"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/google/uuid"
)

func (p *project) link(collection, name string) string { return p.linkIn("global", collection, name) }

func (p *project) linkIn(scope, collection, name string) string {
	return "https://www.googleapis.com/compute/v1/projects/" + p.id + "/" + scope + "/" + collection + "/" + name
}

func (p *project) services() *compute.BackendServicesClient {
	return connect(p, compute.NewBackendServicesRESTClient)
}

// serviceRequest asks for a backend service with no backends.
func (p *project) serviceRequest(name string) *computepb.InsertBackendServiceRequest {
	client := p.services()
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteBackendServiceRequest{Project: p.id, BackendService: name}))
	})
	return &computepb.InsertBackendServiceRequest{
		Project: p.id, BackendServiceResource: &computepb.BackendService{Name: &name, LoadBalancingScheme: new("EXTERNAL_MANAGED")},
	}
}

func (p *project) newService(suffix string) *computepb.BackendService {
	p.Helper()
	p.check(wait(p.services().Insert(p.ctx, p.serviceRequest(p.name(suffix)))))
	return p.getService(p.name(suffix))
}

func (p *project) getService(name string) *computepb.BackendService {
	p.Helper()
	service, err := p.services().Get(p.ctx, &computepb.GetBackendServiceRequest{Project: p.id, BackendService: name})
	p.check(err)
	return service
}

func (p *project) patchService(name string, patch *computepb.BackendService) error {
	return wait(p.services().Patch(p.ctx, &computepb.PatchBackendServiceRequest{Project: p.id, BackendService: name, BackendServiceResource: patch}))
}

func TestBackendServiceDefaults(t *testing.T) {
	probe(t, func(p *project) {
		service := p.newService("web")
		if service.GetPortName() != "http" || service.GetConnectionDraining().GetDrainingTimeoutSec() != 0 {
			p.Errorf("got %v, want the port name http and no draining", service)
		}
	})
}

func TestOnlyARequestIDMakesAnInsertRepeatable(t *testing.T) {
	probe(t, func(p *project) {
		request := p.serviceRequest(p.name("web"))
		request.RequestId = new(uuid.NewString())
		first, err := p.services().Insert(p.ctx, request)
		p.check(wait(first, err))
		again, err := p.services().Insert(p.ctx, request)
		p.check(err)
		if again.Name() != first.Name() {
			p.Errorf("got the operation %s, want %s", again.Name(), first.Name())
		}
		request.RequestId = nil
		p.wantRefusal(wait(p.services().Insert(p.ctx, request)), http.StatusConflict, "alreadyExists")
	})
}

func TestAPatchHonoursTheFingerprint(t *testing.T) {
	probe(t, func(p *project) {
		service := p.newService("web")
		patch := &computepb.BackendService{Fingerprint: service.Fingerprint, TimeoutSec: new(int32(40))}
		p.check(p.patchService(service.GetName(), patch))
		patch.TimeoutSec = new(int32(50))
		p.wantRefusal(p.patchService(service.GetName(), patch), http.StatusPreconditionFailed, "conditionNotMet")
	})
}

func TestALongDescriptionKeepsItsMark(t *testing.T) {
	probe(t, func(p *project) {
		service := p.newService("web")
		description := strings.Repeat("x", 2000) + " [safelb:test]"
		p.check(p.patchService(service.GetName(), &computepb.BackendService{Fingerprint: service.Fingerprint, Description: &description}))
		if got := p.getService(service.GetName()).GetDescription(); got != description {
			p.Errorf("got %q", got)
		}
	})
}

// patchCustomPolicy creates an SSL policy with the CUSTOM profile, and patches it.
func (p *project) patchCustomPolicy(patch *computepb.SslPolicy) error {
	p.Helper()
	client, name := connect(p, compute.NewSslPoliciesRESTClient), p.name("tls")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteSslPolicyRequest{Project: p.id, SslPolicy: name}))
	})
	p.check(wait(client.Insert(p.ctx, &computepb.InsertSslPolicyRequest{Project: p.id, SslPolicyResource: &computepb.SslPolicy{
		Name: &name, Profile: new("CUSTOM"), MinTlsVersion: new("TLS_1_2"), CustomFeatures: []string{"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"},
	}})))
	policy, err := client.Get(p.ctx, &computepb.GetSslPolicyRequest{Project: p.id, SslPolicy: name})
	p.check(err)
	patch.Fingerprint = policy.Fingerprint
	return wait(client.Patch(p.ctx, &computepb.PatchSslPolicyRequest{Project: p.id, SslPolicy: name, SslPolicyResource: patch}))
}

func TestLeavingTheCustomProfileNeedsItsFeaturesCleared(t *testing.T) {
	probe(t, func(p *project) {
		p.wantRefusal(p.patchCustomPolicy(&computepb.SslPolicy{Profile: new("MODERN")}), http.StatusBadRequest, "invalid")
	})
}

func TestAnSSLPolicysDescriptionIsFixed(t *testing.T) {
	probe(t, func(p *project) {
		p.wantRefusal(p.patchCustomPolicy(&computepb.SslPolicy{Description: new("changed")}), http.StatusBadRequest, "invalid")
	})
}

// createProxy creates an HTTPS proxy with a certificate map, and reads it back.
func (p *project) createProxy(urlMap *computepb.UrlMap, certificateMap string) (*computepb.TargetHttpsProxy, error) {
	p.Helper()
	p.check(p.createURLMap(urlMap))
	client, name := connect(p, compute.NewTargetHttpsProxiesRESTClient), p.name("proxy")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteTargetHttpsProxyRequest{Project: p.id, TargetHttpsProxy: name}))
	})
	err := wait(client.Insert(p.ctx, &computepb.InsertTargetHttpsProxyRequest{Project: p.id, TargetHttpsProxyResource: &computepb.TargetHttpsProxy{
		Name: &name, UrlMap: new(p.link("urlMaps", urlMap.GetName())), CertificateMap: new(managerHost + certificateMap),
	}}))
	if err != nil {
		return nil, err
	}
	return client.Get(p.ctx, &computepb.GetTargetHttpsProxyRequest{Project: p.id, TargetHttpsProxy: name})
}

func TestAnHTTPSProxyTakesNoRedirectToHTTPS(t *testing.T) {
	probe(t, func(p *project) {
		redirect := &computepb.UrlMap{DefaultUrlRedirect: &computepb.HttpRedirectAction{HttpsRedirect: new(true)}}
		_, err := p.createProxy(redirect, p.newCertificateMap())
		p.wantRefusal(err, http.StatusBadRequest, "invalid")
	})
}

func TestAProxyHoldsItsCertificateMap(t *testing.T) {
	probe(t, func(p *project) {
		certificateMap := p.newCertificateMap()
		proxy, err := p.createProxy(&computepb.UrlMap{DefaultService: p.newService("web").SelfLink}, certificateMap)
		p.check(err)
		if got := proxy.GetCertificateMap(); got != managerHost+certificateMap {
			p.Errorf("the map reads back as %s", got)
		}
		p.wantRefusal(deleteCertificateMap(p.ctx, p.manager(), certificateMap), http.StatusBadRequest, "")
	})
}

func TestEarlyDataIsPatchedInPlace(t *testing.T) {
	probe(t, func(p *project) {
		proxy, err := p.createProxy(&computepb.UrlMap{DefaultService: p.newService("web").SelfLink}, p.newCertificateMap())
		p.check(err)
		client := connect(p, compute.NewTargetHttpsProxiesRESTClient)
		p.check(wait(client.Patch(p.ctx, &computepb.PatchTargetHttpsProxyRequest{
			Project: p.id, TargetHttpsProxy: proxy.GetName(),
			TargetHttpsProxyResource: &computepb.TargetHttpsProxy{Fingerprint: proxy.Fingerprint, TlsEarlyData: new("STRICT")},
		})))
		got, err := client.Get(p.ctx, &computepb.GetTargetHttpsProxyRequest{Project: p.id, TargetHttpsProxy: proxy.GetName()})
		p.check(err)
		if got.GetTlsEarlyData() != "STRICT" || got.GetCertificateMap() != proxy.GetCertificateMap() {
			p.Errorf("got %v", got)
		}
	})
}
