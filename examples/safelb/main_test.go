package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

// Specs for the site in demo.json.
const (
	siteSpec    = "project: demo\nname: site\nadopt: true\nhttpsProxy: {name: site-proxy}\n"
	sameDomains = siteSpec + "domains: [example.com, www.example.com]\n"
	addDomain   = siteSpec + "domains: [example.com, www.example.com, shop.example.com]\n"
	dropDomain  = siteSpec + "domains: [www.example.com]\n"
)

// asCommand, in the environment, makes the test binary act as safelb itself.
const asCommand = "SAFELB_TEST_AS_COMMAND"

// TestMain makes sure that a command without --sim finds no credentials.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	metadata := httptest.NewServer(http.NotFoundHandler())
	defer metadata.Close()
	os.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
	os.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "testdata/missing.json")
	m.Run()
}

func wideTerminal() int { return 120 }

// shell runs commands in process, against a simulator of the demo's site if it has one.
type shell struct {
	*testing.T
	ctx      context.Context
	dir      string
	sim      *gcpsim.Server
	url      string
	keyboard io.Reader
	columns  func() int
}

func newShell(t *testing.T) *shell { return &shell{T: t, ctx: t.Context(), dir: t.TempDir()} }

func newSite(t *testing.T, options ...gcpsim.Option) *shell {
	sh := newShell(t)
	var err error
	if sh.sim, err = gcpsim.New(append([]gcpsim.Option{gcpsim.WithSnapshot(demoSite)}, options...)...); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(sh.sim)
	t.Cleanup(server.Close)
	sh.url = server.URL
	return sh
}

func (sh *shell) file(name, content string) string {
	path := filepath.Join(sh.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		sh.Fatal(err)
	}
	return path
}

func (sh *shell) spec(content string) string { return "-f=" + sh.file("spec.yaml", content) }

func (sh *shell) read(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		sh.Fatal(err)
	}
	return string(data)
}

type output struct {
	*testing.T
	stdout, stderr string
}

func (sh *shell) run(status exitStatus, args ...string) output {
	sh.Helper()
	if sh.url != "" {
		args = append(args, "--sim", sh.url)
	}
	var stdout, stderr strings.Builder
	got := run(sh.ctx, &console{sh.keyboard, &stream{to: &stdout, columns: sh.columns}, &stream{to: &stderr}}, args)
	if got != int(status) {
		sh.Fatalf("safelb %q exited %d, want %d:\n%s%s", args, got, status, &stdout, &stderr)
	}
	return output{sh.T, stdout.String(), stderr.String()}
}

func (sh *shell) wroteNothing() {
	sh.Helper()
	if slices.ContainsFunc(sh.sim.Log(), func(r gcpsim.Request) bool { return r.Method != http.MethodGet }) {
		sh.Error("something was written")
	}
}

func (o output) says(patterns ...string) output {
	o.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(o.stdout + o.stderr) {
			o.Errorf("%q is not in:\n%s%s", pattern, o.stdout, o.stderr)
		}
	}
	return o
}

func (o output) lacks(pattern string) {
	o.Helper()
	if regexp.MustCompile(pattern).MatchString(o.stdout + o.stderr) {
		o.Errorf("%q is in:\n%q", pattern, o.stdout+o.stderr)
	}
}

func (o output) decode(into any) {
	o.Helper()
	if err := json.Unmarshal([]byte(o.stdout), into); err != nil {
		o.Fatalf("%v:\n%s", err, o.stdout)
	}
}

func TestUsage(t *testing.T) {
	sh := newShell(t)
	spec := sh.spec(addDomain)
	for _, c := range []struct {
		status exitStatus
		says   string
		args   []string
	}{
		{0, "Exit status", []string{"--help"}},
		{0, "safelb version", []string{"--version"}},
		{0, "bash completion", []string{"completion", "bash"}},
		{0, "drops-domain", []string{"__complete", "apply", "--allow", ""}},
		{0, `"\$schema"`, []string{"schema"}},
		{1, "(?s)unknown command.*apply", []string{"aply"}},
		{1, "unknown command", []string{"routes", "chek"}},
		{1, "usage: safelb plan -f SPEC; see safelb plan --help", []string{"plan"}},
		{1, "usage: safelb plan -f SPEC", []string{"plan", "shop.yaml"}},
		{1, `usage: safelb apply -f SPEC \[PLAN\]`, []string{"apply", "shop.plan"}},
		{1, "usage: safelb routes diff OLD NEW", []string{"routes", "diff", "map.yaml"}},
		{1, "text, json, markdown.*safelb plan --help", []string{"plan", spec, "--format", "pdf"}},
		{1, "the hazards are outage, drops-domain", []string{"apply", spec, "--allow", "drops-domains"}},
		{1, "no subject", []string{"apply", spec, "--allow", "outage="}},
		{1, "negative", []string{"apply", spec, "--timeout", "-1s"}},
		{1, "--digest is empty", []string{"apply", spec, "saved", "--digest", ""}},
		{1, "at least 16", []string{"apply", spec, "saved", "--digest", "sha256:"}},
		{1, "exclude each other", []string{"plan", spec, "--current", "x", "--sim", "y"}},
		{1, `missing\\x1b\[2J\\u202e`, []string{"plan", "-f", "missing\x1b[2J\u202e"}},
		{1, `bad.yaml:3: .*domains`, []string{"plan", "-f", sh.file("bad.yaml", "project: demo\nname: site\ndomain: [a.example.com]\n")}},
		{1, "bad.json: not a snapshot", []string{"plan", spec, "--current", sh.file("bad.json", "[")}},
		{1, "not a JSON object", []string{"sim", "--seed", sh.file("bad.json", "[")}},
		{1, "speed", []string{"sim", "--speed", "0"}},
	} {
		sh.run(c.status, c.args...).says(c.says)
	}
}

func TestMissingCredentialsSayWhatToRun(t *testing.T) {
	sh := newShell(t)
	sh.run(1, "plan", sh.spec(addDomain)).says("gcloud auth application-default login")
}

func TestJSONHidesNothingFromATerminal(t *testing.T) {
	const text = "é<\x1b\u009b\u202e\U000e0041"
	data, err := marshalJSON(text, "")
	if want := `"é<\u001b\u009b\u202e\udb40\udc41"` + "\n"; err != nil || string(data) != want {
		t.Errorf("got %s, %v; want %s", data, err, want)
	}
}

func TestUnwritableOutputFails(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	var stderr strings.Builder
	if status := run(t.Context(), &console{out: &stream{to: writer}, log: &stream{to: &stderr}}, []string{"schema"}); status != 1 {
		t.Errorf("exited %d: %s", status, &stderr)
	}
}
