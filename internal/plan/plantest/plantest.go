// Package plantest lets a test run one phase of planning alone, with no simulator.
//
// A spec and a live state go in, as a few lines of YAML. [Stub] takes the place of the other
// phases, and a [Graph] checks the steps that come out. The project is acme, and the spec is shop.
package plantest

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
)

// Site is a live load balancer that the spec made, which serves www.example.com on 203.0.113.1.
const Site = `
global/healthChecks/web: {type: HTTP, httpHealthCheck: {requestPath: /}}
zones/us-east1-b/networkEndpointGroups/blue: {networkEndpointType: GCE_VM_IP_PORT, size: 2, description: ""}
zones/us-east1-b/networkEndpointGroups/green: {networkEndpointType: GCE_VM_IP_PORT, size: 2, description: ""}
global/backendServices/web:
  loadBalancingScheme: EXTERNAL_MANAGED
  protocol: HTTP
  healthChecks: [~/global/healthChecks/web]
  backends: [{group: ~/zones/us-east1-b/networkEndpointGroups/blue, balancingMode: RATE, maxRatePerEndpoint: 10}]
global/urlMaps/shop: {defaultService: ~/global/backendServices/web}
global/sslCertificates/www: {type: MANAGED, managed: {domains: [www.example.com], status: ACTIVE, domainStatus: {www.example.com: ACTIVE}}}
global/targetHttpsProxies/shop-https-proxy: {urlMap: ~/global/urlMaps/shop, sslCertificates: [~/global/sslCertificates/www]}
global/addresses/shop-ip: {address: 203.0.113.1}
global/forwardingRules/shop-https:
  {IPAddress: 203.0.113.1, IPProtocol: TCP, portRange: 443-443, loadBalancingScheme: EXTERNAL_MANAGED, target: ~/global/targetHttpsProxies/shop-https-proxy}
`

// Ref returns the resource or the collection at a path in the project.
func Ref(path string) refs.Ref {
	var r refs.Ref
	if err := r.UnmarshalText([]byte("projects/acme/" + path)); err != nil {
		panic(err)
	}
	return r
}

// Live reads YAML mappings from paths to resources, or to the items of a collection. A later mapping
// patches the earlier ones, and ~/ starts a link. What states no description has the spec's mark.
func Live(t testing.TB, layers ...string) *world.Live {
	t.Helper()
	var all body.Object
	for _, layer := range layers {
		var parsed, patch body.Object
		check(t, yaml.Unmarshal([]byte(strings.ReplaceAll(layer, "~/", "https://www.googleapis.com/compute/v1/projects/acme/")), &parsed))
		copyAsJSON(t, parsed, &patch)
		all = body.Apply(all, patch)
	}
	live := &world.Live{
		ObservedAt: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC),
		Resources:  map[refs.Ref]body.Object{}, Collections: map[refs.Ref][]body.Object{},
	}
	for path, value := range all {
		r := Ref(path)
		if resource, ok := value.(body.Object); ok {
			live.Resources[r] = body.Apply(body.Object{"name": r.Name, "description": "[safelb:shop]"}, resource)
		} else {
			live.Collections[r] = body.Elements[body.Object](body.Object{"items": value}, "items")
		}
	}
	return live
}

// Spec reads a spec file that lacks its project and name.
func Spec(t testing.TB, text string) *intent.Spec {
	t.Helper()
	file, err := specfile.Parse("spec.yaml", []byte("project: acme\nname: shop\n"+text))
	check(t, err)
	spec := &intent.Spec{}
	copyAsJSON(t, file.Spec, spec) // the two types have the same fields
	return spec
}

// Draft starts a plan for a spec, as [Spec] takes it, and a state, as [Live] takes it.
func Draft(t testing.TB, spec string, layers ...string) *converge.Draft {
	t.Helper()
	problems := &report.Report{}
	d := converge.NewDraft(intent.Read(Spec(t, spec), problems), Live(t, layers...), problems)
	check(t, d.Err())
	return d
}

// WantProblem checks that the draft is refused, with "path: message" matching a regular expression.
// With "" it checks that the draft is not refused.
func WantProblem(t testing.TB, d *converge.Draft, pattern string) {
	t.Helper()
	var text string
	if d.Refused() {
		text = d.Err().Error()
	}
	wantMatch(t, "problems", text, pattern)
}

// WantNote is like [WantProblem], for notes and warnings.
func WantNote(t testing.TB, d *converge.Draft, pattern string) {
	t.Helper()
	var text strings.Builder
	for _, note := range d.Notes() {
		text.WriteString(note.Message + "\n")
	}
	wantMatch(t, "notes", text.String(), pattern)
}

func wantMatch(t testing.TB, what, text, pattern string) {
	t.Helper()
	if pattern == "" && text != "" || !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("the %s are %q, want %q", what, text, pattern)
	}
}

func copyAsJSON(t testing.TB, from, to any) {
	t.Helper()
	data, err := json.Marshal(from)
	check(t, err)
	check(t, json.Unmarshal(data, to))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
