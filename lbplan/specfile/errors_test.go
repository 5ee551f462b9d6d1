package specfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// badFiles maps a file to the start of its one problem, after the file's name.
var badFiles = map[string]string{
	"":                         " the file is empty",
	"# only a comment\n":       " the file is empty",
	"- a":                      "1: must be a mapping, not a list",
	"name: a\n---\nname: b":    "2: a second document starts here",
	"name: a\nname: b":         "2: name: this key is also on line 1",
	`{"name": 1, "name": 2}`:   "1: name: this key is also on line 1",
	"name: a\nregion: caf\xe9": "2: the file is not UTF-8",
	"n\x00a\x00":               "1: the file is not UTF-8",
	"\nname: \x1b[1ma":         "2: this line holds a control character",

	"domains: [*.example.com]":              "1: YAML takes a value that starts with *",
	"domains:\n  - a\n  - *.example.com":    "3: YAML takes a value that starts with *",
	"domains:\n  - *\n":                     "2: YAML takes a value that starts with *",
	"name: a\n\nregion: *nowhere":           "3: this alias has no anchor",
	"zones:\n- records:\n  - name: @":       "3: YAML reserves @",
	"zones:\n\t- name: a":                   "2: YAML does not allow tabs",
	"name: a\nregion: \"\\d\"":              "2: a backslash inside double quotes",
	"name: a\nregion: b: c":                 "2: YAML does not expect a key here",
	"name: a\ndomains: [a, b\nzones: []":    "2: invalid YAML on or after this line",
	"name: !Ref a":                          "1: name: YAML tags are not supported",
	"certificates: {{ values }}":            "1: certificates: a key must be text",
	"```yaml\nname: a\n```":                 "1: this line is a Markdown code fence",
	"project:\u00a0a\nname: b":              "1: this line holds a non-breaking space",
	"{\"domains\": [\n  // ours\n  \"a\"]}": "2: JSON has no comments",
	"domains: [“a.example.com”]":            "1: domains[0]: starts with a curly quote",
	"<<: 3":                                 "1: << takes a mapping",

	"domians: []":                                 "1: domians: unknown key; did you mean domains?",
	"domian: []":                                  "1: domian: unknown key; did you mean domains?",
	"project_id: a":                               "1: project_id: unknown key; did you mean project?",
	"backendServices: [{enable_cdn: true}]":       "1: backendServices[0].enable_cdn: unknown key; did you mean enableCDN?",
	"backendServices: [{backend: []}]":            "1: backendServices[0].backend: unknown key; did you mean backends?",
	"zones: [{dnssec_config: {}}]":                "1: zones[0].dnssec_config: unknown key; did you mean dnssec?",
	"zones: [{records: [{values: []}]}]":          "1: zones[0].records[0].values: unknown key; did you mean rrdatas?",
	"frontends: [{x-note: 1}]":                    "1: frontends[0].x-note: unknown key; use one of address, https, http",
	"certificates: {mode:map}":                    "1: certificates: a key needs a space after its colon",
	"\u00a0\u00a0name: a":                         "1: a key holds a non-breaking space",
	"zones: [{records: [{ttl: 3,600}]}]":          "1: zones[0].records[0]: unknown key without a value",
	`zones: [{labels: {"\e[2J": []}}]`:            `1: zones[0].labels.\x1b[2J: must be text`,
	"certificates: {selfManaged: [{keyFile: k}]}": "1: certificates.selfManaged[0].certFile: is missing",

	"domains:\n# - a.example.com\nname: a": "1: domains: has no value; write [] to clear it, or remove the key",
	"backendServices:\n- iap:\n":           "2: backendServices[0].iap: has no value; write null to clear it",
	"sslPolicy:":                           "1: sslPolicy: has no value; write null",
	"zones:\n- labels:\n    team:\n":       "3: zones[0].labels.team: has no value; write null",
	"domains:\n- a\n-\n":                   "3: domains[1]: has no value",
	"project: null":                        "1: project: null means nothing here",
	"zones: [{dnssec: null}]":              "1: zones[0].dnssec: null means nothing here",
	"backendServices: [null]":              "1: backendServices[0]: null means nothing here",
	`sslPolicy: ""`:                        "1: sslPolicy: is empty",

	"domains: example.com":                                "1: domains: must be a list, not a single value; put it in brackets",
	"zones: {name: a}":                                    `1: zones: must be a list, not a mapping; start each item with "- "`,
	"adopt: web":                                          "1: adopt: must be true, false or a list",
	"https: redirect":                                     "1: https: unknown value; use one of serve, none",
	"sslPolicy: {profile: MODREN}":                        "1: sslPolicy.profile: unknown value; did you mean MODERN?",
	"frontends: [{http: {IPProtocol: QUIC}}]":             "1: frontends[0].http.IPProtocol: unknown value",
	"backendServices: [{customRequestHeaders: [X-A: b]}]": "1: backendServices[0].customRequestHeaders[0]: must be text, not a mapping; put text in quotes",
	"backendServices: [{enableCDN: 1}]":                   "1: backendServices[0].enableCDN: must be true or false",
	"backendServices: [{timeoutSec: 30s}]":                "1: backendServices[0].timeoutSec: must be a whole number",
	"backendServices: [{timeoutSec: 3.600}]":              "1: backendServices[0].timeoutSec: must be a whole number",
	"backendServices: [{timeoutSec: 030}]":                "1: backendServices[0].timeoutSec: a leading zero",
	"backendServices: [{timeoutSec: 2147483648}]":         "1: backendServices[0].timeoutSec: must be between",
	"backendServices: [{logConfig: {sampleRate: .nan}}]":  "1: backendServices[0].logConfig.sampleRate: must be a number",
	"backendServices: [{logConfig: {sampleRate: 1e60}}]":  "1: backendServices[0].logConfig.sampleRate: is too large",
	"zones: [{records: [{ttl: -1}]}]":                     "1: zones[0].records[0].ttl: must be between 0 and",
}

func TestBadFiles(t *testing.T) {
	for source, want := range badFiles {
		_, err := decode(source)
		if err == nil || len(problemsOf(t, err)) != 1 || !strings.HasPrefix(err.Error(), "spec.yaml:"+want) {
			t.Errorf("%q:\n got %v\nwant spec.yaml:%s", source, err, want)
		}
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for _, iap := range []string{
		"hunter2", "{oauth2ClientSecret:hunter2}", "{oauth2ClientSecret: a,hunter2}", "{oauth2ClientSecret: *hunter2}",
		"{oauth2ClientSecret: !hunter2 }", "{oauth2ClientSecret: [hunter2]}", "{oauth2ClientSecret: {hunter2}}",
		"{oauth2ClientSecret: @hunter2}", "{oauth2_client_secret: hunter2}", "{enabled: hunter2}", "{oauth2ClientSecret hunter2: 1}",
	} {
		_, err := decode("backendServices:\n- iap: " + iap)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("iap: %s: got %v", iap, err)
		}
	}
}

// The file's problems and the spec's come together, less those that only follow from another.
func TestProblemsComeTogetherInOrder(t *testing.T) {
	_, err := Parse("spec.yaml", []byte(`projct: acme
x-a: &a {name: web, port: many}
name: Not a name
domains:
  - not a domain
  - [a]
backendServices: [*a, 3]
`))
	var got []string
	for _, problem := range problemsOf(t, err) {
		got = append(got, fmt.Sprint(problem.Line, " ", problem.Path))
	}
	want := []string{"1 projct", "2 backendServices[0].port", "3 name", "5 domains[0]", "6 domains[1]", "7 backendServices[1]"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLimits(t *testing.T) {
	bomb := "x-0: &a0 [a]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, test := range []struct{ name, source, want string }{
		{"size", strings.Repeat("a", maxFileSize+1), "limit of 16 MiB"},
		{"values", "domains: [" + strings.Repeat("a,", maxValues) + "]", "limit of 1000000 lines and values"},
		{"depth", "x-a: " + nested(maxDepth+1), "deeper than the limit of 100"},
		{"depth in JSON", nested(5000), "deeper than the limit of 100"},
		{"depth past the parser's limit", nested(20_000), "deeper than the limit of 100"},
		{"cycle", "x-a: &a {<<: *a}", "an alias contains itself"},
		{"alias bomb", bomb, "limit of 1000000 values, with its aliases expanded"},
		{"long alias", "x-a: &a " + strings.Repeat("a", 1<<16) + "\ndomains: [" + strings.Repeat("*a, ", 300) + "]", "16 MiB, with its aliases expanded"},
		{"problems", "zones: [" + strings.Repeat("a, ", 2*maxProblems) + "]", "stopped after 1000 problems"},
	} {
		_, err := Parse("spec.yaml", []byte(test.source))
		if problems := problemsOf(t, err); len(problems) > maxProblems+1 || !strings.Contains(problems[len(problems)-1].Message, test.want) {
			t.Errorf("%s: got %.200v, want %q", test.name, err, test.want)
		}
	}
	mustDecode(t, "x-a: "+nested(maxDepth))
}
