package terraform_test

import (
	"bytes"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/render"
	"github.com/safelb/safelb/lbplan/terraform"
)

func TestWhatIsNoPlanNamesTheCommandThatMakesOne(t *testing.T) {
	for file, says := range map[string]string{
		"":                             "it is empty",
		"PK\x03\x04hunter2":            "the binary file",
		"Terraform will perform these": "not a JSON object",
		`{"format_version": "1.0", "values": {}}`:                "it is a state",
		`{"version": 4, "lineage": "x", "resources": []}`:        "it is a state",
		"{\"@level\":\"info\"}\n{\"@level\":\"info\"}\n":         "the log that plan -json prints",
		`{"name": "hunter2"}`:                                    "some other JSON",
		`{"format_version": "1.2", "variables": {"a": "hunter2`:  "cut off at byte",
		`{"format_version": "1.2", "resource_changes": 1234567}`: "another shape",
		`{"format_version": "2.0", "planned_values": {}}`:        "format versions",
		`{"a":` + strings.Repeat("[", 5000):                      "nested deeper",
	} {
		_, err := terraform.Check(strings.NewReader(file))
		if text := fmt.Sprint(err); !strings.Contains(text, says) || !strings.Contains(text, "terraform show -json tfplan") || strings.Contains(text, "hunter2") {
			t.Errorf("%.40q: got %v, want %q", file, err, says)
		}
	}
	if _, err := terraform.Check(strings.NewReader(`{"format_version": "1.2", "planned_values": {}, "errored": true}`)); !strings.Contains(fmt.Sprint(err), "planning failed") {
		t.Errorf("got %v", err)
	}
}

func TestPowerShellsEncodingsAreRead(t *testing.T) {
	text := body.Text(load(t, "dnssec-off").file)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{wide, "\ufeff" + text} {
		if report, err := terraform.Check(strings.NewReader(file)); err != nil || len(report.Findings) != 1 {
			t.Errorf("got %+v, %v", report, err)
		}
	}
}

// everyForm returns a report as text, JSON and Markdown.
func everyForm(report *terraform.Report) string {
	summary := report.Summary(lbplan.Full)
	return summary.String() + body.Text(report) + render.TerraformMarkdown(summary)
}

func TestNoSecretIsShown(t *testing.T) {
	sensitive := func(p plan, address, mask string) plan {
		p.change(address)["before_sensitive"], p.change(address)["after_sensitive"] = p.parse(mask), p.parse(mask)
		return p
	}
	secret := regexp.MustCompile(`(?i)hunter|54321|k=7`)
	route := func(priority int, match string) string {
		return fmt.Sprintf("{priority: %d, url_redirect: [{path_redirect: /x}], match_rules: [{prefix_match: /, header_matches: [{header_name: key, %s}]}]}", priority, match)
	}
	routed := func(rules string) plan {
		return sensitive(quiet(t).do("update", urlMap, "host_rule: [{hosts: ['*'], path_matcher: m}], path_matcher: [{name: m, default_service: web, route_rules: ["+rules+"]}]"), urlMap, "path_matcher: true")
	}
	for name, p := range map[string]plan{
		"a header":         routed(route(1, "exact_match: Hunter2")),
		"a pattern":        routed(route(1, "regex_match: 'hunter[2]'")),
		"a broken pattern": routed(route(1, "regex_match: 'hunter2('")),
		"a domain":         sensitive(quiet(t).was(record, "name: Hunter2.example.com.").was(cert, "managed: [{domains: [hunter2.example.com]}]").do("delete", record, ""), record, "name: true"),
		"a link":           sensitive(quiet(t).do("update", urlMap, "default_service: "+global+"backendServices/hunter2"), urlMap, "default_service: true"),
		"a mirror": sensitive(quiet(t).exists(service+"2", "name: hunter2, project: acme").
			do("update", urlMap, "default_route_action: [{request_mirror_policy: [{backend_service: hunter2}]}]"), service+"2", "name: true"),
		"a variable":      sensitive(quiet(t).variable("v", []any{global + "sslCertificates/hunter2"}).unknown(proxy, "ssl_certificates", "var.v"), proxy, "ssl_certificates: true"),
		"a probe":         sensitive(quiet(t).do("update", check, `http_health_check: [{request_path: '/hunter2?a="b"&c'}]`), check, "http_health_check: [{request_path: true}]"),
		"a number":        sensitive(quiet(t).do("update", check, "http_health_check: [{port: 54321}]"), check, "http_health_check: [{port: true}]"),
		"a short probe":   sensitive(quiet(t).do("update", check, "http_health_check: [{request_path: '/?k=7'}]"), check, "http_health_check: [{request_path: true}]"),
		"an unmarked key": quiet(t).do("update", service, "protocol: HTTPS, iap: [{enabled: true, oauth2_client_id: a, oauth2_client_secret: hunter2}]"),
	} {
		report := p.check()
		if shown := everyForm(report); secret.MatchString(shown) || len(report.Findings)+len(report.Moves) == 0 {
			t.Errorf("%s:\n%s", name, shown)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const key = `google_dns_record_set.x["@team ![x](http://a) <b> ` + "```\x1b[2J\n# big" + `"]`
	report := quiet(t).do("delete", record, "").do("create", key, "managed_zone: example, name: www.example.com., type: A, rrdatas: [198.18.0.2]").
		want(outage+key, "refused www.example.com "+key)
	summary := report.Summary(lbplan.Full)
	markdown := render.TerraformMarkdown(summary)
	if both := summary.String() + markdown; strings.Contains(both, "\x1b") || strings.Contains(both, "\n# big") {
		t.Errorf("control characters are kept:\n%q", both)
	}
	for _, want := range []string{"`google_dns_record_set.x[\"@team` `![x](http://a`) `<b>`", "  ````hcl\n"} {
		if !strings.Contains(markdown, want) {
			t.Errorf("no %q in:\n%s", want, markdown)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, name := range []string{"cert-domain-added-new-name", "first-creation"} {
		file := load(f, name).file
		body.Delete(file, "resource_drift", "planned_values")
		f.Add([]byte(body.Text(file)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if report, err := terraform.Check(bytes.NewReader(file)); err == nil && strings.Contains(everyForm(report), "\x1b") {
			t.Error("an escape character is kept")
		}
	})
}

// A file that is well-formed JSON gets further than one with a damaged byte, so this damages values.
func TestDamagedValuesGiveNoPanic(t *testing.T) {
	r := seeded.Rand(t)
	files := []body.Object{load(t, "cert-domain-added-new-name").file, load(t, "first-creation").file, load(t, "weights-shifted").file, load(t, "address-replaced-with-rule").file}
	junk := []any{nil, true, "", "a/b", "[", -1.0, []any{}, []any{nil}, []any{true}, []any{"x", "x"}, body.Object{}, body.Object{"a": nil}}
	var damage func(v any, odds int) any
	damage = func(v any, odds int) any {
		if r.IntN(odds) == 0 {
			return body.CloneValue(junk[r.IntN(len(junk))])
		}
		switch v := v.(type) {
		case body.Object:
			for _, key := range body.Keys(v) {
				v[key] = damage(v[key], odds)
			}
		case []any:
			for i := range v {
				v[i] = damage(v[i], odds)
			}
		}
		return v
	}
	for i := range *damaged {
		file := body.Clone(files[i%len(files)])
		body.Delete(file, "resource_drift", "planned_values")
		for _, c := range body.Elements[body.Object](file, changes) {
			change := body.As[body.Object](c, "change")
			for _, part := range []string{"before", "after", "after_unknown", "after_sensitive"} {
				change[part] = damage(change[part], 5+i%60)
			}
			if actions := []string{"create", "update", "delete", "create delete", "delete create"}; r.IntN(4) == 0 {
				change["actions"] = body.List(strings.Fields(actions[r.IntN(len(actions))]))
			}
		}
		if text := everyForm(plan{t, file}.check()); text == "" {
			t.Error("no report")
		}
	}
}

var damaged = flag.Int("damaged", 20, "how many plans with damaged values to check")
