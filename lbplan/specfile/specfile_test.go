package specfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/lbplan"
)

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// decode reads a spec without validating it, and without touching the disk.
func decode(source string) (*lbplan.Spec, error) {
	d := newDecoder()
	d.readFile = func(_, _ string) (string, error) { return "pem", nil }
	d.lookupEnv = func(string) (string, bool) { return pemStart, true }
	spec := decodeFiles(d, specShape(), document{"spec.yaml", []byte(source)})
	spec.Clear = d.cleared
	if len(d.problems) > 0 {
		return nil, d.positions.locate(d.problems)
	}
	return &spec, nil
}

func mustDecode(t *testing.T, source string) *lbplan.Spec {
	t.Helper()
	spec, err := decode(source)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, source)
	}
	return spec
}

func specDiff(want, got *lbplan.Spec) string {
	sorted := func(s *lbplan.Spec) *lbplan.Spec {
		s = new(*s)
		s.Clear = slices.Sorted(slices.Values(s.Clear))
		return s
	}
	return cmp.Diff(sorted(want), sorted(got), protocmp.Transform(), cmpopts.EquateNaNs())
}

func problemsOf(t *testing.T, err error) []lbplan.Problem {
	t.Helper()
	invalid, ok := errors.AsType[*lbplan.SpecError](err)
	if !ok {
		t.Fatalf("got %v, want a *SpecError", err)
	}
	return invalid.Problems
}

func TestValues(t *testing.T) {
	type spec = lbplan.Spec
	services := func(s *computepb.BackendService) []*computepb.BackendService { return []*computepb.BackendService{s} }
	for source, want := range map[string]spec{
		"adopt: yes":                  {Adopt: lbplan.Adoption{All: true}},
		"adopt: [a]":                  {Adopt: lbplan.Adoption{Only: []string{"a"}}},
		"{type: CLASSIC, http: None}": {Type: "classic", HTTP: lbplan.None},
		"{domains: null, zones: []}":  {Domains: []string{}, Zones: []dnszone.Zone{}},
		"certificates: {existing: ~}": {Certificates: lbplan.Certificates{Existing: []string{}}},
		"sslPolicy: null":             {Clear: []string{"sslPolicy"}},
		"sslPolicy: strict":           {SSLPolicyRef: "strict"},
		"sslPolicy: {}":               {SSLPolicy: &computepb.SslPolicy{}},
		"frontends: [{address: ip, http: {portRange: 8080}}]": {
			Frontends: []lbplan.Frontend{{AddressRef: "ip", HTTP: &computepb.ForwardingRule{PortRange: new("8080")}}},
		},
		"frontends: [{address: {labels: {a.b: null, v: 1.10, z: 007}}}]": {
			Frontends: []lbplan.Frontend{{Address: &computepb.Address{Labels: map[string]string{"v": "1.10", "z": "007"}}}},
			Clear:     []string{"frontends[0].address.labels.a.b"},
		},
		`backendServices: [{timeoutSec: "0", port: 80.0, enableCDN: Off, description: "", protocol: http2, id: 18446744073709551615}]`: {
			BackendServices: services(&computepb.BackendService{
				TimeoutSec: new(int32(0)), Port: new(int32(80)), EnableCDN: new(false), Description: new(""),
				Protocol: new("HTTP2"), Id: new(uint64(1<<64 - 1)),
			}),
		},
		"backendServices: [{backends: [], metadatas: {}, cdnPolicy: {maxTtl: null}}]": {
			BackendServices: services(&computepb.BackendService{CdnPolicy: &computepb.BackendServiceCdnPolicy{}}),
			Clear:           []string{"backendServices[0].backends", "backendServices[0].metadatas", "backendServices[0].cdnPolicy.maxTtl"},
		},
		"urlMap: {description: null, tests: [], hostRules: [], headerAction: null, pathMatchers: [{description: null}]}": {
			URLMap: &computepb.UrlMap{PathMatchers: []*computepb.PathMatcher{{}}},
			Clear:  []string{"urlMap.description", "urlMap.tests"},
		},
		"networkEndpointGroups: [{endpoints: []}]": {
			NetworkEndpointGroups: []lbplan.EndpointGroup{{Group: &computepb.NetworkEndpointGroup{}, Endpoints: []*computepb.NetworkEndpoint{}}},
		},
		"zones: [{dnssec: off}, {dnssec: on}, {dnssec: false}, {dnssec: TRUE}, {dnssec: transfer}]": {
			Zones: []dnszone.Zone{{DNSSEC: "off"}, {DNSSEC: "on"}, {DNSSEC: "off"}, {DNSSEC: "on"}, {DNSSEC: "transfer"}},
		},
		// Removing one label must not read as removing them all.
		`zones: [{labels: {team: null}, description: ""}, {labels: {}}, {labels: null}]`: {
			Zones: []dnszone.Zone{{}, {Labels: map[string]string{}}, {Labels: map[string]string{}}},
			Clear: []string{"zones[0].labels.team", "zones[0].description"},
		},
		"zones: [{kind: dns#managedZone, records: [{ttl: 0, rrdatas: [1.10]}, {rrdatas: []}]}]": {
			Zones: []dnszone.Zone{{Records: []dnszone.Record{{TTL: dnszone.ZeroTTL, Data: []string{"1.10"}}, {Data: []string{}}}}},
		},
		"x-a: &a {port: 1, timeoutSec: 1}\nx-b: &b {<<: *a, port: 2, name: b}\nbackendServices: [{<<: [*b, {name: c}], timeoutSec: 3}]": {
			BackendServices: services(&computepb.BackendService{Name: new("b"), Port: new(int32(2)), TimeoutSec: new(int32(3))}),
		},
		"---\n# nothing\n---\nname: a\n---\n": {Name: "a"},
		"\t{\"$schema\": \"s\",\n\t\"name\"\n: \"a\\/\\ud83d\\ude00\", \"region\": \"null\", \"sslPolicy\": null}": {
			Name: "a/😀", Region: "null", Clear: []string{"sslPolicy"},
		},
	} {
		if diff := specDiff(&want, mustDecode(t, source)); diff != "" {
			t.Errorf("%s\n(-want +got):\n%s", source, diff)
		}
	}
}

func TestEncodings(t *testing.T) {
	source := sample(t, "shop.yaml")
	utf16 := func(order unicode.Endianness) string {
		s, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(source)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for name, variant := range map[string]string{
		"BOM": "\ufeff" + source, "CRLF": strings.ReplaceAll(source, "\n", "\r\n"),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian), "JSON": asJSON(t, source),
	} {
		if diff := specDiff(mustDecode(t, source), mustDecode(t, variant)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLocate(t *testing.T) {
	file, err := Read("testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := []lbplan.Problem{
		{Path: "", Line: 0}, {Path: "region", Line: 1}, {Path: "sslPolicy", Line: 7}, {Path: "frontends[0].address", Line: 11},
		{Path: "urlMap.pathMatchers[0].routeRules[0].priority", Line: 21}, {Path: "backendServices[0].backends[3].group", Line: 29},
		{Path: "backendServices[1].timeoutSec", Line: 34}, {Path: "zones[0].records[1].rrdatas[0]", Line: 56},
	}
	original := &lbplan.SpecError{}
	for i := range slices.Backward(want) {
		original.Problems = append(original.Problems, lbplan.Problem{Path: want[i].Path})
		want[i].File = "testdata/shop.yaml"
	}
	if diff := cmp.Diff(want, problemsOf(t, file.Locate(fmt.Errorf("planning: %w", original)))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if original.Problems[0].Line != 0 {
		t.Error("Locate changed its argument")
	}
	if got := file.Locate(fs.ErrClosed); !errors.Is(got, fs.ErrClosed) || file.Locate(nil) != nil {
		t.Error("Locate did not pass another error through")
	}
}

func TestMissingFile(t *testing.T) {
	_, specErr := Read("testdata/absent.yaml")
	_, mapErr := ReadURLMap("testdata/absent.yaml")
	if !errors.Is(specErr, fs.ErrNotExist) || !errors.Is(mapErr, fs.ErrNotExist) {
		t.Errorf("got %v and %v, want fs.ErrNotExist", specErr, mapErr)
	}
}

func TestPEMFiles(t *testing.T) {
	dir := t.TempDir()
	absolute := writeFile(t, dir, "tls.key", "\ufeffkey")
	writeFile(t, dir, "big.crt", strings.Repeat("a", maxNamedSize+1))
	files := &namedFiles{files: disk{}}
	for _, path := range []string{"tls.key", absolute} {
		if got, err := files.read(filepath.Join(dir, "spec.yaml"), path); got != "key" || err != nil {
			t.Errorf("read(%q) = %q, %v", path, got, err)
		}
	}
	for keyFile, want := range map[string]string{
		"hunter2": "cannot read this file (relative to", "big.crt": "limit of 1 MiB", ".": "regular file",
		`"-----BEGIN PRIVATE KEY-----\nhunter2"`: "not its content",
	} {
		source := "project: acme\nname: shop\ncertificates:\n  selfManaged:\n  - name: a\n    certFile: tls.key\n    keyFile: " + keyFile
		_, err := Read(writeFile(t, dir, "spec.yaml", source))
		got := problemsOf(t, err)
		if len(got) != 1 || got[0].Line != 7 || !strings.Contains(got[0].Message, want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("keyFile %s: got %v, want only %q on line 7", keyFile, err, want)
		}
	}
	files.total = maxNamedTotal + 1
	if _, err := files.read("spec.yaml", absolute); err == nil {
		t.Error("read past the limit of all files together")
	}
}

func TestURLMap(t *testing.T) {
	file, err := ReadURLMap("testdata/urlmap.yaml")
	if err != nil {
		t.Fatal(err)
	}
	rule := file.Map.GetPathMatchers()[0].GetRouteRules()[0]
	if file.Map.GetId() != 1<<63+1 || rule.Priority == nil || rule.GetRouteAction().GetTimeout().GetSeconds() != 30 {
		t.Errorf("misread: %v", file.Map)
	}
	for path, want := range map[string]int{
		"hostRules[0].hosts[0]": 6, "pathMatchers[0].routeRules[0].priority": 17, "pathMatchers[0].routeRules[0].urlRedirect": 15, "": 0,
	} {
		if got := file.Line(path); got != want {
			t.Errorf("Line(%q) = %d, want %d", path, got, want)
		}
	}
	_, err = parseURLMap("map.json", []byte("{\n\"name\": \"a\",\n\n\"host_rule\": []}"))
	if want := "map.json:4: host_rule: unknown key; did you mean hostRules?"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
