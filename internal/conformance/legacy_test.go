package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"
)

// writeLegacyCheck sends its own request, since Compute's client has no legacy health checks.
func (p *project) writeLegacyCheck(ctx context.Context, method, suffix, content string) error {
	options := append([]option.ClientOption{option.WithScopes(compute.DefaultAuthScopes()...)}, p.options...)
	client, endpoint, err := htransport.NewClient(ctx, options...)
	if err != nil {
		return err
	}
	url := cmp.Or(endpoint, "https://compute.googleapis.com") + "/compute/v1/projects/" + p.id + "/global/httpHealthChecks" + suffix
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := googleapi.CheckResponse(response); err != nil {
		return err
	}
	var operation struct{ Name string }
	if err := json.NewDecoder(response.Body).Decode(&operation); err != nil {
		return err
	}
	_, err = connect(p, compute.NewGlobalOperationsRESTClient).Wait(context.Background(), &computepb.WaitGlobalOperationRequest{Project: p.id, Operation: operation.Name})
	return err
}

func TestWhichServicesTakeALegacyCheck(t *testing.T) {
	probe(t, func(p *project) {
		name, group := p.name("legacy"), p.newProbedGroup()
		p.removeLater(name, func(ctx context.Context) error { return p.writeLegacyCheck(ctx, http.MethodDelete, "/"+name, "") })
		p.check(p.writeLegacyCheck(p.ctx, http.MethodPost, "", `{"name": "`+name+`"}`))
		insert := func(suffix, scheme string, backends ...*computepb.Backend) error {
			request := p.serviceRequest(p.name(suffix))
			service := request.BackendServiceResource
			service.LoadBalancingScheme, service.HealthChecks, service.Backends = &scheme, []string{p.link("httpHealthChecks", name)}, backends
			return wait(p.services().Insert(p.ctx, request))
		}
		p.check(insert("classic", "EXTERNAL"))
		p.check(insert("global", "EXTERNAL_MANAGED"))
		p.wantRefusal(insert("internal", "INTERNAL_MANAGED"), http.StatusBadRequest, "invalid")
		zonal := &computepb.Backend{Group: &group, BalancingMode: new("RATE"), MaxRatePerEndpoint: new(float32(10))}
		p.wantRefusal(insert("zonal", "EXTERNAL_MANAGED", zonal), http.StatusBadRequest, "invalid")
	})
}
