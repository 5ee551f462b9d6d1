package terraform_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/terraform"
)

// A plan is one of those in testdata, to be edited.
type plan struct {
	testing.TB
	file body.Object
}

func load(t testing.TB, name string) plan {
	t.Helper()
	p := plan{TB: t}
	data, err := os.ReadFile(filepath.Join("testdata", name, "plan.json"))
	if err != nil || json.Unmarshal(data, &p.file) != nil {
		t.Fatalf("%s cannot be read: %v", name, err)
	}
	return p
}

func (p plan) check() *terraform.Report {
	p.Helper()
	report, err := terraform.Check(strings.NewReader(body.Text(p.file)))
	if err != nil {
		p.Fatal(err)
	}
	return report
}

// want takes each finding as its code, subject and address, in any order.
func (p plan) want(findings ...string) *terraform.Report {
	p.Helper()
	report := p.check()
	got := lists.Map(report.Findings, func(f terraform.Finding) string { return fmt.Sprint(f.Code, " ", f.Subject, " ", f.Address) })
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(findings))) {
		p.Errorf("got %q, want %q\n%s", got, findings, report.Summary(lbplan.Full))
	}
	return report
}

// The addresses in the quiet plan.
const (
	address = "google_compute_global_address.lb"
	rule    = "google_compute_global_forwarding_rule.tls"
	proxy   = "google_compute_target_https_proxy.main"
	cert    = "google_compute_managed_ssl_certificate.site"
	urlMap  = "google_compute_url_map.main"
	service = "google_compute_backend_service.web"
	check   = "google_compute_health_check.http"
	zone    = "google_dns_managed_zone.main"
	record  = "google_dns_record_set.www"

	global = "projects/acme/global/"
)

// quiet returns a plan that changes nothing in a load balancer which serves www.example.com.
func quiet(t testing.TB) plan { return load(t, "resources-moved") }

func (p plan) parse(text string) (o body.Object) {
	p.Helper()
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &o); err != nil {
		p.Fatalf("%s: %v", text, err)
	}
	return o
}

func (p plan) find(list, address string) body.Object {
	for _, o := range body.Elements[body.Object](p.file, list) {
		if o["address"] == address {
			return o
		}
	}
	return nil
}

func (p plan) add(list string, o body.Object) {
	body.Visit(p.file, list, func(holder body.Object, field string) {
		elements, _ := holder[field].([]any)
		holder[field] = append(elements, o)
	})
}

const (
	changes = "resource_changes"
	state   = "prior_state.values.root_module.resources"
	blocks  = "configuration.root_module.resources"
)

func (p plan) change(address string) body.Object {
	if p.find(changes, address) == nil {
		block, key, hasKey := strings.Cut(address, "[")
		resourceType, name, _ := strings.Cut(strings.TrimPrefix(block, "data."), ".")
		c := body.Object{"address": address, "mode": "managed", "type": resourceType, "name": name, "change": body.Object{}}
		if hasKey {
			c["index"] = strings.Trim(key, `"]`)
		}
		if strings.HasPrefix(block, "data.") {
			c["mode"] = "data"
		}
		if p.add(changes, c); p.find(blocks, block) == nil {
			p.add(blocks, body.Object{"address": block, "expressions": body.Object{}})
		}
	}
	return body.As[body.Object](p.find(changes, address), "change")
}

// do gives an instance some actions, and lays values in YAML over its new ones.
func (p plan) do(actions, address, values string) plan {
	p.Helper()
	c := p.change(address)
	after := body.Clone(body.As[body.Object](c, "after"))
	maps.Copy(after, p.parse(values))
	if c["actions"], c["after"] = body.List(strings.Fields(actions)), after; actions == "delete" {
		c["after"] = nil
	} else if strings.Contains(actions, "create") {
		body.Delete(after, "id", "self_link", "expire_time", "address")
	}
	return p
}

// exists adds an instance that does not change.
func (p plan) exists(address, values string, dependsOn ...string) plan {
	p.do("no-op", address, values)
	p.change(address)["before"] = p.parse(values)
	p.add(state, body.Object{"address": address, "depends_on": body.List(dependsOn)})
	return p
}

// was changes an instance as it exists already.
func (p plan) was(address, values string, dependsOn ...string) plan {
	maps.Copy(body.As[body.Object](p.change(address), "before"), p.parse(values))
	maps.Copy(body.As[body.Object](p.change(address), "after"), p.parse(values))
	return p.dependsOn(address, dependsOn...)
}

func (p plan) dependsOn(address string, others ...string) plan {
	prior := p.find(state, address)
	prior["depends_on"] = append(body.As[[]any](prior, "depends_on"), body.List(others)...)
	return p
}

// unknown updates an instance, unless it has another action, with an attribute that comes from some references.
func (p plan) unknown(address, attribute string, references ...string) plan {
	c := p.change(address)
	if body.Elements[string](c, "actions")[0] == "no-op" {
		p.do("update", address, "")
	}
	delete(body.As[body.Object](c, "after"), attribute)
	c["after_unknown"] = body.Apply(body.As[body.Object](c, "after_unknown"), body.Object{attribute: true})
	block, _, _ := strings.Cut(address, "[")
	body.As[body.Object](p.find(blocks, block), "expressions")[attribute] = body.Object{"references": body.List(references)}
	return p
}

func (p plan) relevant(resources ...string) plan {
	p.file["relevant_attributes"] = body.List(lists.Map(resources, func(r string) body.Object { return body.Object{"resource": r} }))
	return p
}

func (p plan) variable(name string, value any) plan {
	p.file["variables"] = body.Object{name: body.Object{"value": value}}
	return p
}
