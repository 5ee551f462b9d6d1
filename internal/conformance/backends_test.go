package conformance

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/iterator"
	"google.golang.org/protobuf/proto"
)

// insertService creates a service with some fields of its own, and reads it back.
func (p *project) insertService(name string, fields *computepb.BackendService) *computepb.BackendService {
	p.Helper()
	request := p.serviceRequest(name)
	proto.Merge(request.BackendServiceResource, fields)
	p.check(wait(p.services().Insert(p.ctx, request)))
	return p.getService(name)
}

// newServerlessGroup names a Cloud Run service that does not exist.
func (p *project) newServerlessGroup() (link string) {
	p.Helper()
	client, name := connect(p, compute.NewRegionNetworkEndpointGroupsRESTClient), p.name("run")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteRegionNetworkEndpointGroupRequest{Project: p.id, Region: region, NetworkEndpointGroup: name}))
	})
	p.check(wait(client.Insert(p.ctx, &computepb.InsertRegionNetworkEndpointGroupRequest{
		Project: p.id, Region: region, NetworkEndpointGroupResource: &computepb.NetworkEndpointGroup{
			Name: &name, NetworkEndpointType: new("SERVERLESS"), CloudRun: &computepb.NetworkEndpointGroupCloudRun{Service: &name},
		},
	})))
	return p.linkIn("regions/"+region, "networkEndpointGroups", name)
}

func (p *project) newInternetGroup() (link string) {
	p.Helper()
	client, name := connect(p, compute.NewGlobalNetworkEndpointGroupsRESTClient), p.name("internet")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteGlobalNetworkEndpointGroupRequest{Project: p.id, NetworkEndpointGroup: name}))
	})
	p.check(wait(client.Insert(p.ctx, &computepb.InsertGlobalNetworkEndpointGroupRequest{
		Project: p.id, NetworkEndpointGroupResource: &computepb.NetworkEndpointGroup{Name: &name, NetworkEndpointType: new("INTERNET_FQDN_PORT")},
	})))
	return p.link("networkEndpointGroups", name)
}

func TestOneListHoldsTheEndpointGroupsOfEveryScope(t *testing.T) {
	probe(t, func(p *project) {
		missing := []string{p.newInternetGroup(), p.newServerlessGroup(), p.newProbedGroup()}
		scopes := connect(p, compute.NewNetworkEndpointGroupsRESTClient).AggregatedList(p.ctx, &computepb.AggregatedListNetworkEndpointGroupsRequest{
			Project: p.id, IncludeAllScopes: new(true),
		})
		for scope, err := scopes.Next(); !errors.Is(err, iterator.Done); scope, err = scopes.Next() {
			p.check(err)
			for _, group := range scope.Value.GetNetworkEndpointGroups() {
				missing = slices.DeleteFunc(missing, func(link string) bool { return link == group.GetSelfLink() })
			}
		}
		if len(missing) > 0 {
			p.Errorf("the list lacks %v", missing)
		}
	})
}

// A patch holds the whole list of backends, with whatever Google filled in.
func TestServerlessBackendsAreTakenBackAsTheyWereRead(t *testing.T) {
	probe(t, func(p *project) {
		sent := p.insertService(p.name("web"), &computepb.BackendService{
			Backends: []*computepb.Backend{{Group: new(p.newServerlessGroup()), CapacityScaler: new(float32(0))}},
		})
		sent.Description = new("changed")
		p.check(p.patchService(sent.GetName(), &computepb.BackendService{Fingerprint: sent.Fingerprint, Description: sent.Description, Backends: sent.Backends}))
		got := p.getService(sent.GetName())
		if sent.Fingerprint = got.Fingerprint; !proto.Equal(got, sent) {
			p.Errorf("got %v, want %v", got, sent)
		}
	})
}

// The secret cannot be read, so a change beside it cannot send it again.
func TestAPatchKeepsTheIAPSecret(t *testing.T) {
	probe(t, func(p *project) {
		service := p.insertService(p.name("web"), &computepb.BackendService{
			Iap: &computepb.BackendServiceIAP{Enabled: new(true), Oauth2ClientId: new("id"), Oauth2ClientSecret: new("not-a-secret")},
		})
		p.check(p.patchService(service.GetName(), &computepb.BackendService{Fingerprint: service.Fingerprint, TimeoutSec: new(int32(40))}))
		if got := p.getService(service.GetName()).GetIap(); got.GetOauth2ClientSecretSha256() == "" || !proto.Equal(got, service.GetIap()) {
			p.Errorf("got %v, want %v", got, service.GetIap())
		}
	})
}

func TestACacheKeyPolicyReadsBackAsStated(t *testing.T) {
	probe(t, func(p *project) {
		sent := &computepb.CacheKeyPolicy{IncludeHost: new(true), IncludeProtocol: new(true), IncludeQueryString: new(false)}
		service := p.insertService(p.name("web"), &computepb.BackendService{EnableCDN: new(true), CdnPolicy: &computepb.BackendServiceCdnPolicy{CacheKeyPolicy: sent}})
		if got := service.GetCdnPolicy().GetCacheKeyPolicy(); !proto.Equal(got, sent) {
			p.Errorf("got %v, want %v", got, sent)
		}
	})
}

func TestAMigrationEndsWithAPatchOfTheSchemeAlone(t *testing.T) {
	const settling = 7 * time.Minute
	probe(t, func(p *project) {
		name := p.name("web")
		p.insertService(name, &computepb.BackendService{LoadBalancingScheme: new("EXTERNAL")})
		for _, state := range []string{"PREPARE", "TEST_ALL_TRAFFIC"} {
			p.check(p.patchService(name, &computepb.BackendService{Fingerprint: p.getService(name).Fingerprint, ExternalManagedMigrationState: &state}))
			p.check(gax.Sleep(p.ctx, settling))
		}
		p.check(p.patchService(name, &computepb.BackendService{Fingerprint: p.getService(name).Fingerprint, LoadBalancingScheme: new("EXTERNAL_MANAGED")}))
		if got := p.getService(name); got.GetLoadBalancingScheme() != "EXTERNAL_MANAGED" || got.GetExternalManagedMigrationState() != "" {
			p.Errorf("got %v, want the new scheme and no migration state", got)
		}
	})
}

// The reasons decide whether a write is sent again, counts as done, or fails.
func TestAServiceInUseAndAMissingOneHaveTheirReasons(t *testing.T) {
	probe(t, func(p *project) {
		remove := func(name string) error {
			return wait(p.services().Delete(p.ctx, &computepb.DeleteBackendServiceRequest{Project: p.id, BackendService: name}))
		}
		service := p.newService("web")
		p.check(p.createURLMap(&computepb.UrlMap{DefaultService: service.SelfLink}))
		p.wantRefusal(remove(service.GetName()), http.StatusBadRequest, "resourceInUseByAnotherResource")
		p.wantRefusal(remove(p.name("missing")), http.StatusNotFound, "notFound")
	})
}
