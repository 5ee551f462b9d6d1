package gke_test

import (
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/plan/gke"
	"github.com/safelb/safelb/internal/plan/plantest"
)

func TestChangeToAControllersResourceIsNamed(t *testing.T) {
	for _, c := range []struct{ name, description, note string }{
		{"gkegw1-ab12-default-web", "", "Gateway controller owns .*gkegw1-ab12-default-web, and will undo"},
		{"web", `{"kubernetes.io/service-name":"default/web"}`, "Ingress controller owns .*web"},
		{"web", "", ""},
		{"gkegw1-ab12-default-web", "[safelb:shop]", ""},
	} {
		service := "global/backendServices/" + c.name
		d := plantest.Draft(t, "adopt: true", service+": {description: '"+c.description+"'}")
		d.Patch(plantest.Ref(service), body.Object{"timeoutSec": 60.0}, "")
		gke.Warn(d)
		plantest.WantNote(t, d, c.note)
	}
}

func TestGroupInAnotherZoneIsMissed(t *testing.T) {
	d := plantest.Draft(t, "", plantest.Site, `
zones/us-east1-b/networkEndpointGroups/blue: {description: '{"cluster-uid":"1"}'}
zones/us-east1-c/networkEndpointGroups/blue: {description: '{"cluster-uid":"1"}'}`)
	d.Locate(plantest.Ref("global/backendServices/web"), "backendServices[0]")
	gke.Warn(d)
	plantest.WantNote(t, d, "lacks GKE's group blue in us-east1-c")
}
