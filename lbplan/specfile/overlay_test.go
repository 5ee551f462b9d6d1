package specfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

func TestOverlays(t *testing.T) {
	const zone = "zones: [{name: z, dnsName: example.com, "
	for name, test := range map[string]struct{ base, overlay, want string }{
		"values":     {"http: serve\nhttps: serve", "http: none", "http: none\nhttps: serve"},
		"nothing":    {"sslPolicy: {profile: MODERN}", "sslPolicy: {}", "sslPolicy: {profile: MODERN}"},
		"other kind": {"sslPolicy: {profile: MODERN}", "sslPolicy: strict", "sslPolicy: strict"},
		"no names":   {"domains: [a.example.com]", "domains: [b.example.com]", "domains: [b.example.com]"},
		"emptied":    {"backendServices: [{name: a}]", "backendServices: []", "backendServices: []"},
		"by name": {
			"backendServices: [{name: a, timeoutSec: 1}, {name: b, timeoutSec: 2, backends: [{group: dev}], iap: null}]",
			"backendServices: [{name: c}, {name: b, backends: [{group: prod}], iap: {enabled: true}, timeoutSec: null}]",
			"backendServices: [{name: a, timeoutSec: 1}, {name: b, timeoutSec: null, backends: [{group: prod}], iap: {enabled: true}}, {name: c}]",
		},
		"anchors": {
			"x-a: &a {logConfig: {enable: true}}\nbackendServices: [{<<: *a, name: a}, {<<: *a, name: b}]",
			"x-a: &a {name: b}\nbackendServices: [{<<: *a, logConfig: {sampleRate: 0.5}}]",
			"backendServices: [{name: a, logConfig: {enable: true}}, {name: b, logConfig: {enable: true, sampleRate: 0.5}}]",
		},
		"records": {
			zone + "records: [{name: www, type: A, rrdatas: [192.0.2.1]}, {name: www, type: TXT, rrdatas: [a]}]}]",
			"zones: [{name: z, records: [{name: www, type: A, ttl: 60}, {name: www, type: AAAA, rrdatas: []}]}]",
			zone + "records: [{name: www, type: A, ttl: 60, rrdatas: [192.0.2.1]}, {name: www, type: TXT, rrdatas: [a]}, {name: www, type: AAAA, rrdatas: []}]}]",
		},
		"another region": {
			"networkEndpointGroups: [{name: a, region: us-east1, cloudRun: {service: s}}]",
			"networkEndpointGroups: [{name: a, region: us-west1}]",
			"networkEndpointGroups: [{name: a, region: us-west1, cloudRun: {service: s}}]",
		},
		"one name in two regions": {
			"networkEndpointGroups: [{name: a, region: us-east1, cloudRun: {service: s}}, {name: a, region: us-west1, cloudRun: {service: s}}]",
			"networkEndpointGroups: [{name: a, region: us-east1, cloudRun: {tag: t}}]",
			"networkEndpointGroups: [{name: a, region: us-east1, cloudRun: {service: s, tag: t}}, {name: a, region: us-west1, cloudRun: {service: s}}]",
		},
	} {
		reader := readerOf(map[string]string{"base": head + test.base, "overlay": test.overlay, "want": head + test.want})
		written := func(path string, overlays ...string) string {
			file, err := reader.Read(path, overlays...)
			if err != nil {
				t.Errorf("%s: %v", name, err)
				return ""
			}
			data, _ := specfile.Marshal(file.Spec)
			return string(data)
		}
		if got, want := written("base", "overlay"), written("want"); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestPathsAreRelativeToTheFileThatNamesThem(t *testing.T) {
	chain, key := keyPair(t)
	file, err := readerOf(map[string]string{
		"base/spec.yaml": string(withIAPSecret("{fromEnv: UNSET}")) + "\ncertificates: {selfManaged: [{name: own, certFile: tls.crt, keyFile: absent}]}",
		"base/tls.crt":   chain,
		"prod/spec.yaml": "certificates: {selfManaged: [{name: own, keyFile: tls.key}]}",
		"prod/tls.key":   key,
		"eu/spec.json":   `{"backendServices": [{"name": "web", "iap": {"oauth2ClientSecret": {"fromFile": "iap"}}}]}`,
		"eu/iap":         "abc",
	}).Read("base/spec.yaml", "prod/spec.yaml", "eu/spec.json")
	if err != nil {
		t.Fatal(err)
	}
	if own := file.Spec.Certificates.SelfManaged[0]; own.Certificate != chain || string(own.PrivateKey) != key ||
		file.Spec.BackendServices[0].GetIap().GetOauth2ClientSecret() != "abc" {
		t.Error("a file was misread")
	}
}

func TestOverlayProblemsNameTheirFile(t *testing.T) {
	const base = head + "backendServices:\n- name: a\n- name: b\n  timeoutSec: 5\n"
	for overlay, want := range map[string]string{
		"":                              "prod: the file is empty",
		"- a":                           "prod:1: must be a mapping",
		"\ndomains: [*.example.com]":    "prod:2: YAML takes",
		"\nhttp: none\nhttp: serve":     "prod:3: http: this key is also on line 2",
		"\n\nname: Not a name":          "prod:3: name: ",
		"backendServices:\n# - name: a": "prod:1: backendServices: has no value",

		"backendServices:\n- name: b\n  port: many": "prod:3: backendServices[1].port: must be",
		"backendServices:\n- name: b\n- name: b":    "prod:3: backendServices[2]",
		"backendServices:\n- name: b\n- port: 80":   "prod:3: backendServices[2]",
	} {
		_, err := readerOf(map[string]string{"base": base, "prod": overlay}).Read("base", "prod")
		if got := fmt.Sprint(err); !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%q: got %s, want %s", overlay, got, want)
		}
	}

	reader := readerOf(map[string]string{"base": base, "prod": "backendServices:\n- name: b\n  port: 80"})
	file, err := reader.Read("base", "prod")
	if err != nil {
		t.Fatal(err)
	}
	err = file.Locate(&lbplan.SpecError{Problems: []lbplan.Problem{{Path: "backendServices[1].port"}, {Path: "backendServices[1].timeoutSec"}}})
	if want := "base:6: backendServices[1].timeoutSec: \nprod:3: backendServices[1].port: "; err.Error() != want || file.Locate(err).Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	for _, r := range []specfile.Reader{reader, {}} {
		if _, err := r.Read("base", "absent"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want fs.ErrNotExist", err)
		}
	}
}
