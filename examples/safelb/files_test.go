package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestNoOutputOverwritesAnInput(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	issued, err := gcpsim.IssueCertificate(gcpsim.CertificateOrder{Names: []string{"a.example.com"}, NotBefore: time.Now(), NotAfter: time.Now().Add(time.Hour)})
	if err != nil {
		t.Fatal(err)
	}
	spec := sh.file("spec.yaml", siteSpec+"certificates: {selfManaged: [{name: own, certFile: chain.pem, keyFile: key.pem}]}\n")
	snapshot, key, chain := sh.file("now.json", string(demoSite)), sh.file("key.pem", issued.PrivateKey), sh.file("chain.pem", issued.Leaf+issued.Intermediate)
	symbolic, hard := filepath.Join(sh.dir, "symbolic"), filepath.Join(sh.dir, "hard")
	if os.Symlink(spec, symbolic) != nil || os.Link(spec, hard) != nil {
		t.Skip("this file system has no links")
	}
	for _, out := range []string{spec, sh.dir + "/./spec.yaml", symbolic, hard, key, chain, snapshot} {
		before := sh.read(out)
		sh.run(exitFailed, "plan", "-f", spec, "--current", snapshot, "--out", out).says("would overwrite the input")
		if out != snapshot {
			sh.run(exitFailed, "snapshot", "-f", spec, "--out", out).says("would overwrite the input")
		}
		if sh.read(out) != before {
			t.Errorf("%s was changed", out)
		}
	}
}

func TestNothingIsAppliedUnseen(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	reader, broken := io.Pipe()
	reader.Close()
	for format, c := range map[string]*console{
		"text": {out: &stream{to: broken}, log: &stream{to: io.Discard}},
		"json": {out: &stream{to: io.Discard}, log: &stream{to: broken}},
	} {
		if status := run(t.Context(), c, []string{"apply", sh.spec(addDomain), "-y", "--sim", sh.url, "--format", format}); status != 1 {
			t.Errorf("%s: exited %d", format, status)
		}
	}
	sh.wroteNothing()
}

func TestUndatedSnapshotIsJudgedAsOfNow(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	undated := regexp.MustCompile(`"_observedAt": *"[^"]*",`).ReplaceAllString(string(demoSite), "")
	spec, snapshot := sh.spec(sameDomains), sh.file("now.json", strings.ReplaceAll(undated, "2027-03-15", "2020-03-15"))
	sh.run(0, "status", spec, "--current", snapshot).says("www.example.com +expired").lacks(" live ")
	if a, b := sh.run(0, "plan", spec, "--current", snapshot), sh.run(0, "plan", spec, "--current", snapshot); a.stdout != b.stdout {
		t.Errorf("got\n%s\nand then\n%s", a.stdout, b.stdout)
	}
}

// Another project has the same resources under the same names and marks.
func TestOtherProjectsInASnapshotChangeNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	folders, _ := filepath.Glob("../../lbplan/testdata/scenarios/[cd][on]*")
	for _, folder := range folders {
		alone := sh.read(filepath.Join(folder, "current.json"))
		var both map[string]any
		for _, text := range []string{strings.NewReplacer("projects/acme/", "projects/aaa/", "projects/123456789012/", "projects/aaa/").Replace(alone), alone} {
			if err := json.Unmarshal([]byte(text), &both); err != nil {
				t.Fatal(err)
			}
		}
		merged, _ := json.Marshal(both)
		var got [2]strings.Builder
		for i, snapshot := range []string{alone, string(merged)} {
			out := &stream{to: &got[i]}
			for _, command := range []string{"plan", "status"} {
				run(t.Context(), &console{out: out, log: out}, []string{command, "-f", filepath.Join(folder, "spec.yaml"), "--current", sh.file("now.json", snapshot)})
			}
		}
		if got[0].String() != got[1].String() {
			t.Errorf("%s gives\n%s\nbut beside another project\n%s", folder, &got[0], &got[1])
		}
	}
}

func TestErrorsAreBounded(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	var domains strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&domains, "bad_%d!, ", i)
	}
	spec := sh.spec(siteSpec + "domains: [" + strings.Repeat("x", 100_000) + ", " + domains.String() + "]\n")
	if got := sh.run(exitFailed, "plan", spec).says(`and \d+ more problems`).stderr; len(got) > 30_000 {
		t.Errorf("printed %d bytes", len(got))
	}
}
