package gcpsim_test

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	runapi "google.golang.org/api/run/v2"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

const (
	runServices = "projects/p/locations/eu-west1/services"
	attachment  = "projects/producer/regions/eu-west1/serviceAttachments/api"

	toCloudRun   = "'networkEndpointType':'SERVERLESS','cloudRun':{'service':'web','tag':'blue'}"
	toAttachment = "'networkEndpointType':'PRIVATE_SERVICE_CONNECT','pscTargetService':'" + attachment + "'"
)

// newUnprobed starts a plain HTTP load balancer with one group, and any more keys of a snapshot.
func newUnprobed(t *testing.T, group, keys string) cloud {
	snapshot := `{` + keys + `
		'projects/p/regions/eu-west1/networkEndpointGroups': [{'name':'run',` + group + `}],
		'projects/p/global/backendServices': [{'name':'web','loadBalancingScheme':'EXTERNAL_MANAGED','backends':[{'group':'` + run + `'}]}],
		'projects/p/global/urlMaps': [{'name':'web','defaultService':'global/backendServices/web'}],
		'projects/p/global/targetHttpProxies': [{'name':'web','urlMap':'global/urlMaps/web'}],
		'projects/p/global/forwardingRules': [{'name':'web','IPAddress':'203.0.113.10','portRange':'80-80',
			'loadBalancingScheme':'EXTERNAL_MANAGED','target':'global/targetHttpProxies/web'}]}`
	return start(t, gcpsim.WithSnapshot([]byte(strings.ReplaceAll(snapshot, "'", `"`))), gcpsim.WithClock(frozen{}))
}

func (c cloud) reloaded() cloud {
	return start(c.t, gcpsim.WithSnapshot(c.Snapshot()), gcpsim.WithClock(frozen{}))
}

func (c cloud) wantOutageFor(reason string) {
	c.t.Helper()
	c.Advance(time.Minute)
	if got := c.Outages(); (len(got) == 0) != (reason == "") || len(got) > 0 && !strings.Contains(got[0].Reason, reason) {
		c.t.Errorf("got the outages %+v, want the reason %q", got, reason)
	}
}

func TestCloudRunServicesExistUnlessTheSnapshotListsThem(t *testing.T) {
	const services = "/v2/" + runServices + "/"
	c := newUnprobed(t, toCloudRun, "")
	c.want(c.get(services+"any"), "name", runServices+"/any", "terminalCondition.state", "CONDITION_SUCCEEDED", "trafficStatuses.1.tag", "blue")

	c = newUnprobed(t, toCloudRun, "'"+runServices+"':[{'name':'web'},{'name':'bad','terminalCondition':{'state':'CONDITION_FAILED'}}],").reloaded()
	c.want(c.get(services+"web"), "terminalCondition.state", "CONDITION_SUCCEEDED", "trafficStatuses", "")
	c.want(c.get(services+"bad"), "terminalCondition.state", "CONDITION_FAILED")
	c.wantRefusal(c.get(services+"any"), 404, "NOT_FOUND")

	c = newUnprobed(t, toCloudRun, "'"+runServices+"':[],").reloaded()
	c.wantRefusal(c.get(services+"web"), 404, "NOT_FOUND")
}

func TestRequestsNeedTheirCloudRunService(t *testing.T) {
	for reason, service := range map[string]gcpsim.CloudRunService{
		"":                {Name: "web", Tags: []string{"blue"}},
		"does not exist":  {Name: "other"},
		"is not ready":    {Name: "web", NotReady: true, Tags: []string{"blue"}},
		"has no tag blue": {Name: "web", Tags: []string{"green"}},
	} {
		c := newUnprobed(t, toCloudRun, "")
		c.SetCloudRunServices("p", "eu-west1", service)
		c.wantOutageFor(reason)
	}
}

func TestRequestsNeedAnAcceptedConnection(t *testing.T) {
	const status, group = "pscData.pscConnectionStatus", regional + "networkEndpointGroups/"
	c := newUnprobed(t, toAttachment, "")
	c.want(c.get(group+"run"), status, "ACCEPTED")
	c.wantOutageFor("")
	c.SetAttachmentStatus("https://www.googleapis.com/compute/v1/"+attachment, "CLOSED")
	c.want(c.get(group+"run"), status, "CLOSED")
	c.wantOutageFor("is CLOSED")

	c = newUnprobed(t, toAttachment, "'_attachments':{'"+attachment+"':'PENDING'},").reloaded()
	c.post(regional+"networkEndpointGroups", "{'name':'new',"+toAttachment+"}")
	c.Advance(day)
	c.want(c.get(group+"new"), status, "PENDING")
}

func TestAnotherProjectsBackendIsNeverFalselyAbsent(t *testing.T) {
	const theirs = "/compute/v1/projects/team/global/backendServices/api"
	c := newUnprobed(t, toCloudRun, "")
	c.wantRefusal(c.get(theirs), 403, "compute.backendServices.get")
	c.wantRefusal(c.get(global+"backendBuckets/ours"), 404, "notFound")

	c = newUnprobed(t, toCloudRun, "'projects/team/global/backendServices':[],").reloaded()
	c.wantRefusal(c.get(theirs), 404, "notFound")
}

func TestARemoteAnswersForCloudRun(t *testing.T) {
	server := httptest.NewServer(start(t).Server)
	defer server.Close()
	remote := must(gcpsim.Dial(t.Context(), server.URL))
	defer remote.Close()
	client := must(runapi.NewService(t.Context(), remote.ClientOptions()...))
	if client.BasePath != server.URL {
		t.Fatalf("requests would go to %s", client.BasePath)
	}
	if got := must(client.Projects.Locations.Services.Get(runServices + "/web").Do()); got.TerminalCondition.State != "CONDITION_SUCCEEDED" {
		t.Errorf("got %+v", got)
	}
}
