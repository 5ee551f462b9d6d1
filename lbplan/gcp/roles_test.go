package gcp

import (
	"net/http"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
)

func TestAdviceNamesTheProjectThatHoldsTheResource(t *testing.T) {
	for _, c := range []struct{ permission, resource, project, role string }{
		{"compute.subnetworks.use", "projects/host/regions/europe-west1/subnetworks/apps", "host", "networkUser"},
		{"compute.networks.use", "projects/example.com:host/global/networks/main", "example.com:host", "networkUser"},
		{"compute.subnetworks.list", "projects/host", "host", "networkViewer"},
		{"compute.backendServices.use", "projects/team/global/backendServices/web", "team", "loadBalancerServiceUser"},
		{"compute.globalForwardingRules.create", "projects/acme/global/forwardingRules/shop", "acme", "loadBalancerAdmin"},
	} {
		answer := body.Object{"message": "Required '" + c.permission + "' permission for '" + c.resource + "'"}
		err := refusedInsert(t, Ref("global/forwardingRules/shop"), http.StatusForbidden, body.Text(answer))
		if want := "binding " + c.project + " --member=PRINCIPAL --role=roles/compute." + c.role + "`"; !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
