package terraform_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/lbplan/terraform"
)

// shown returns the state before a plan, as "terraform show -json" prints it.
func (p plan) shown() string { return body.Text(p.file["prior_state"]) }

// stored returns the same as terraform.tfstate holds it.
func (p plan) stored() string {
	return body.Text(body.Object{"version": 4, "lineage": "x", "resources": lists.Map(body.Elements[body.Object](p.file, state), func(r body.Object) body.Object {
		instance := body.Object{"attributes": r["values"], "dependencies": r["depends_on"], "index_key": r["index"], "sensitive_attributes": r["stored_marks"]}
		return body.Object{"mode": r["mode"], "type": r["type"], "name": r["name"], "instances": []any{instance}}
	})})
}

func imported(t *testing.T, state string) (handover *terraform.Handover, specs string, removed []string) {
	t.Helper()
	handover, err := terraform.Import(strings.NewReader(state))
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range handover.Specs {
		text, err := specfile.Marshal(spec)
		if err != nil {
			t.Fatal(err)
		}
		specs += string(text)
	}
	return handover, specs, lists.Map(handover.Removed, func(block string) string { return strings.Fields(block)[4] })
}

func TestImportGivesASpecAndWhatToRemove(t *testing.T) {
	p := quiet(t)
	for _, state := range []string{p.shown(), p.stored()} {
		handover, spec, removed := imported(t, state)
		for _, want := range []string{"adopt: true", "type: global-external", "domains: [www.example.com]", "address: {name: shop-ip}", "omitted: reset", "drainingTimeoutSec: 300", "healthChecks: [http]"} {
			if !strings.Contains(spec, want) {
				t.Errorf("no %q in:\n%s", want, spec)
			}
		}
		if want := []string{service, address, rule, check, cert, proxy, urlMap}; !slices.Equal(removed, want) {
			t.Errorf("removed %q, want %q", removed, want)
		}
		if len(handover.Notes) != 1 || !strings.Contains(handover.Notes[0], record) {
			t.Errorf("the notes %q do not name the record, which refers to the address", handover.Notes)
		}
	}
}

func TestImportReadsModulesAndRegions(t *testing.T) {
	if _, _, removed := imported(t, load(t, "cert-domain-added-new-name").shown()); len(removed) != 7 || removed[0] != "module.lb.google_compute_backend_service.this" {
		t.Errorf("removed %q", removed)
	}
	_, spec, removed := imported(t, load(t, "weights-shifted").shown())
	if !strings.Contains(spec, "type: regional-external") || !strings.Contains(spec, "weight: 90") || !slices.Contains(removed, "google_certificate_manager_dns_authorization.www") {
		t.Errorf("removed %q, with the spec:\n%s", removed, spec)
	}
}

func TestImportLeavesTheOtherInstancesOfAResource(t *testing.T) {
	p := quiet(t)
	used := p.find(state, service)
	idle := body.Clone(used)
	used["address"], used["index"], idle["address"], idle["index"] = service+`["web"]`, "web", service+`["idle"]`, "idle"
	body.As[body.Object](idle, "values")["name"] = "idle"
	p.add(state, idle)
	if handover, _, removed := imported(t, p.shown()); slices.Contains(removed, service) || !slices.Equal(handover.Forget, []string{service + `["web"]`}) {
		t.Errorf("removed %q, and forgot %q", removed, handover.Forget)
	}
}

func TestImportKeepsTheZerosThatWereChosen(t *testing.T) {
	for values, want := range map[string][]string{
		"cdn_policy: [{cache_mode: CACHE_ALL_STATIC, client_ttl: 0, default_ttl: 0, max_ttl: 60}]":  {"clientTtl: 0", "defaultTtl: 0"},
		"cdn_policy: [{cache_mode: FORCE_CACHE_ALL, client_ttl: 0, default_ttl: 60, max_ttl: 0}]":   {"clientTtl: 0"},
		"cdn_policy: [{cache_mode: USE_ORIGIN_HEADERS, client_ttl: 0, default_ttl: 0, max_ttl: 0}]": nil,
		"log_config: [{enable: true, sample_rate: 0}]":                                              {"sampleRate: 0"},
		"log_config: [{enable: false, sample_rate: 0}]":                                             nil,
	} {
		p := quiet(t)
		maps.Copy(body.As[body.Object](p.find(state, service), "values"), p.parse("enable_cdn: true, "+values))
		_, spec, _ := imported(t, p.shown())
		if got := regexp.MustCompile(`\w+: 0\b`).FindAllString(spec, -1); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}

func TestImportShowsNoSecret(t *testing.T) {
	p := quiet(t)
	prior := p.find(state, service)
	values := body.As[body.Object](prior, "values")
	values["iap"] = []any{p.parse("enabled: true, oauth2_client_id: client, oauth2_client_secret: hunter2")}
	if _, spec, _ := imported(t, p.shown()); strings.Contains(spec, "hunter2") || !strings.Contains(spec, "client") {
		t.Errorf("got:\n%s", spec)
	}

	values["custom_request_headers"] = []any{"X-Key: hunter2"}
	prior["sensitive_values"] = p.parse("custom_request_headers: true")
	prior["stored_marks"] = []any{[]any{p.parse("type: get_attr, value: custom_request_headers")}}
	for _, state := range []string{p.shown(), p.stored()} {
		if _, err := terraform.Import(strings.NewReader(state)); !strings.Contains(fmt.Sprint(err), service+" has a sensitive value") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestImportLeavesOutASpecThatCouldNotBeRead(t *testing.T) {
	p := quiet(t)
	body.As[body.Object](p.find(state, service), "values")["session_affinity"] = "NODE"
	if _, err := terraform.Import(strings.NewReader(p.shown())); !strings.Contains(fmt.Sprint(err), "no spec can be made of it") {
		t.Errorf("got %v", err)
	}
}

func TestImportOfWhatIsNoState(t *testing.T) {
	for file, says := range map[string]string{body.Text(quiet(t).file): "terraform show -json > state.json", `{"format_version": "1.0"}`: "no Application Load Balancer"} {
		if _, err := terraform.Import(strings.NewReader(file)); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
