package promise

import (
	"errors"
	"strings"
	"testing"

	"github.com/safelb/safelb/refs"
)

func TestAGroupChangesModeOnlyAfterOthersLetGo(t *testing.T) {
	const byRate = `{'backends': [{'group': 'zones/z/instanceGroups/green', 'balancingMode': 'RATE'}]}`
	for _, ordered := range []bool{true, false} {
		f := site()
		f.has("backendServices/idle", "%s", serviceOf("green"))
		released := []int{f.write(Merge, "backendServices/idle", `{'backends': null}`)}
		if !ordered {
			released = nil
		}
		f.write(Create, "backendServices/next", byRate, released...)
		err := Check(&f.Input)
		if v, found := errors.AsType[*Violation](err); ordered && err != nil || !ordered && (!found || !strings.Contains(v.Detail, "balancing mode")) {
			t.Errorf("ordered %v: %v", ordered, err)
		}
	}
}

func TestAServerlessGroupScaledToZeroStillServes(t *testing.T) {
	f := site()
	f.Resources[refs.Ref{Project: "acme", Region: "r", Kind: refs.NetworkEndpointGroups, Name: "run"}] = object(`{'networkEndpointType': 'SERVERLESS'}`)
	f.has("backendServices/web", `{'backends': [{'group': 'regions/r/networkEndpointGroups/run'}]}`)
	f.write(Merge, "backendServices/web", `{'backends': [{'group': 'regions/r/networkEndpointGroups/run', 'capacityScaler': 0}]}`)
	if err := Check(&f.Input); err != nil {
		t.Error(err)
	}
}
