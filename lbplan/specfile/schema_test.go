package specfile

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

var update = flag.Bool("update", false, "rewrite docs/spec.schema.json")

func asJSON(t *testing.T, source string) string {
	t.Helper()
	var v any
	if err := yaml.Unmarshal([]byte(source), &v); err != nil {
		t.Fatal(err)
	}
	data, err := json.MarshalIndent(v, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	const path = "../../docs/spec.schema.json"
	if *update {
		if err := os.WriteFile(path, Schema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if published, err := os.ReadFile(path); err != nil || !bytes.Equal(published, Schema()) {
		t.Errorf("%s is out of date (%v); run go test ./lbplan/specfile -update", path, err)
	}
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	parseJSON := func(source string) any {
		v, err := jsonschema.UnmarshalJSON(strings.NewReader(source))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("spec.schema.json", parseJSON(string(Schema()))); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("spec.schema.json")
	const head = "project: acme\nname: shop\n"
	for source, valid := range map[string]bool{
		sample(t, "shop.yaml"): true,
		head + "urlMap:\n  " + strings.ReplaceAll(strings.TrimSuffix(sample(t, "urlmap.yaml"), "tests:\n"), "\n", "\n  "): true,
		head + "x-a: 1\nadopt: yes\nsslPolicy: null\nzones: [{dnssec: false}]":                                            true,
		head + "sslPolicy: strict\nfrontends: [{address: ip, https: {portRange: 443}}]":                                   true,
		head + "certificates: {selfManaged: [{name: a, certFile: a.crt, keyFile: a.key}]}":                                true,
		head + "certificates: {selfManaged: [{name: a, certFile: {fromEnv: CRT}, keyFile: {fromEnv: KEY}}]}":              true,
		head + "backendServices: [{iap: {oauth2ClientSecret: {fromFile: iap.txt}}}]":                                      true,

		head + "backendServices: [{iap: {oauth2ClientSecret: {fromFile: a, fromEnv: A}}}]": false,
		head + "backendServices: [{iap: {oauth2ClientId: {fromEnv: A}}}]":                  false,
		head + "domain: []":                           false,
		head + "domains: example.com":                 false,
		head + "http: null":                           false,
		head + "sslPolicy: {profile: NEW}":            false,
		head + "backendServices: [{timeoutSec: 30s}]": false,
		head + "backendServices: [{iap: {on: true}}]": false,
	} {
		_, readErr := decode(source)
		if err := compiled.Validate(parseJSON(asJSON(t, source))); (err == nil) != valid || (readErr == nil) != valid {
			t.Errorf("%s\nschema: %v\nreader: %v\nwant valid: %v", source, err, readErr, valid)
		}
	}
}
