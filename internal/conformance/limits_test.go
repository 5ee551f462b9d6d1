package conformance

import (
	"context"
	"net/http"
	"testing"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
)

// wantBound checks that a write takes the greatest value, and refuses the next.
func (p *project) wantBound(most int32, write func(suffix string, value int32) error) {
	p.Helper()
	p.check(write("most", most))
	p.wantRefusal(write("over", most+1), http.StatusBadRequest, "invalid")
}

// safelb refuses numbers past these bounds, which the API's description does not give.
func TestTheBoundsOfAHealthCheck(t *testing.T) {
	for field, c := range map[string]struct {
		most int32
		set  func(*computepb.HealthCheck, *int32)
	}{
		"checkIntervalSec":   {300, func(h *computepb.HealthCheck, n *int32) { h.CheckIntervalSec = n }},
		"timeoutSec":         {300, func(h *computepb.HealthCheck, n *int32) { h.CheckIntervalSec, h.TimeoutSec = new(int32(300)), n }},
		"healthyThreshold":   {10, func(h *computepb.HealthCheck, n *int32) { h.HealthyThreshold = n }},
		"unhealthyThreshold": {10, func(h *computepb.HealthCheck, n *int32) { h.UnhealthyThreshold = n }},
	} {
		t.Run(field, func(t *testing.T) {
			probe(t, func(p *project) {
				client := connect(p, compute.NewHealthChecksRESTClient)
				p.wantBound(c.most, func(suffix string, value int32) error {
					name := p.name(suffix)
					p.removeLater(name, func(ctx context.Context) error {
						return wait(client.Delete(ctx, &computepb.DeleteHealthCheckRequest{Project: p.id, HealthCheck: name}))
					})
					check := &computepb.HealthCheck{Name: &name, Type: new("TCP"), TcpHealthCheck: &computepb.TCPHealthCheck{Port: new(int32(80))}}
					c.set(check, &value)
					return wait(client.Insert(p.ctx, &computepb.InsertHealthCheckRequest{Project: p.id, HealthCheckResource: check}))
				})
			})
		})
	}
}

func TestDrainingTakesAnHourAtMost(t *testing.T) {
	probe(t, func(p *project) {
		p.wantBound(3600, func(suffix string, seconds int32) error {
			request := p.serviceRequest(p.name(suffix))
			request.BackendServiceResource.ConnectionDraining = &computepb.ConnectionDraining{DrainingTimeoutSec: &seconds}
			return wait(p.services().Insert(p.ctx, request))
		})
	})
}

// The simulator fills in a redirect's code, and gives it back even if it is the default.
func TestARedirectsCodeReadsBack(t *testing.T) {
	const byDefault = "MOVED_PERMANENTLY_DEFAULT"
	for name, c := range map[string]struct {
		sent *string
		want string
	}{"omitted": {nil, byDefault}, "the default": {new(byDefault), byDefault}, "another": {new("FOUND"), "FOUND"}} {
		t.Run(name, func(t *testing.T) {
			probe(t, func(p *project) {
				sent := &computepb.UrlMap{DefaultUrlRedirect: &computepb.HttpRedirectAction{HttpsRedirect: new(true), RedirectResponseCode: c.sent}}
				p.check(p.createURLMap(sent))
				read, err := p.urlMaps().Get(p.ctx, &computepb.GetUrlMapRequest{Project: p.id, UrlMap: sent.GetName()})
				p.check(err)
				if got := read.GetDefaultUrlRedirect().GetRedirectResponseCode(); got != c.want {
					p.Errorf("got %q, want %q", got, c.want)
				}
			})
		})
	}
}
