package lbplan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

const movingSite = `{
	"projects/acme/managedZones": [{"name": "example", "dnsName": "example.com.", "visibility": %q}],
	"projects/acme/managedZones/example/rrsets": [%s],
	"projects/acme/global/addresses": [{"name": "old", "description": "[safelb:shop]", "address": "203.0.113.10"}],
	"projects/acme/global/forwardingRules": [{"name": "old", "description": "[safelb:shop]", "IPAddress": "203.0.113.10", "portRange": "443-443",
		"loadBalancingScheme": "EXTERNAL_MANAGED", "target": "projects/acme/global/targetHttpsProxies/proxy"}],
	"projects/acme/global/targetHttpsProxies": [{"name": "proxy", "description": "[safelb:shop]", "urlMap": "shop", "sslCertificates": ["both"]}],
	"projects/acme/global/sslCertificates": [{"name": "both", "subjectAlternativeNames": ["www.example.com", "www.example.net"]}],
	"projects/acme/global/urlMaps": [{"name": "shop", "defaultService": "projects/acme/global/backendServices/web"}],
	"projects/acme/global/backendServices": [{"name": "web", "loadBalancingScheme": "EXTERNAL_MANAGED"}]
}`

func TestOnlyNamesThatTheZonesLeaveInDoubtAreLookedUp(t *testing.T) {
	const here = `{"name": "www.example.com.", "type": "A", "ttl": 300, "rrdatas": ["203.0.113.10"]}`
	outside, both := []string{"www.example.net"}, []string{"www.example.com", "www.example.net"}
	for name, test := range map[string]struct {
		visibility, records string
		want                []string
	}{
		"the plan moves it":     {"public", here, outside},
		"it has no address":     {"public", `{"name": "example.com.", "type": "TXT", "ttl": 300, "rrdatas": ["x"]}`, outside},
		"it may be a proxy's":   {"public", strings.Replace(here, "203.0.113.10", "198.51.100.80", 1), both},
		"it leaves the zone":    {"public", `{"name": "www.example.com.", "type": "CNAME", "ttl": 300, "rrdatas": ["cdn.example.org."]}`, both},
		"public DNS is unknown": {"private", here, both},
	} {
		t.Run(name, func(t *testing.T) {
			live, err := lbplan.ReadSnapshot(strings.NewReader(fmt.Sprintf(movingSite, test.visibility, test.records)))
			if err != nil {
				t.Fatal(err)
			}
			file, err := specfile.Parse("spec.yaml", []byte("project: acme\nname: shop\nhttp: none\nzones: [{name: example}]\nfrontends: [{address: {name: next}, https: {name: next}}]\n"))
			if err != nil {
				t.Fatal(err)
			}
			plan, err := lbplan.New(file.Spec, live)
			if err != nil {
				t.Fatal(err)
			}
			i := slices.IndexFunc(plan.Steps, func(s lbplan.Step) bool { return s.ID == "moved 203.0.113.10" })
			// Where the zone shows a move, one name is looked up to see that the zone is delegated.
			confirms := slices.ContainsFunc(plan.Steps, func(s lbplan.Step) bool { return s.ID == "confirm 203.0.113.10" })
			if i < 0 || confirms != (name == "the plan moves it") {
				t.Fatal(plan)
			}
			if wait := plan.Steps[i].Wait; !slices.Equal(wait.Names, test.want) || len(wait.Rules) != 1 || wait.Rules[0].Name != "next" {
				t.Errorf("got %+v in\n%s", wait, plan)
			}
		})
	}
}
