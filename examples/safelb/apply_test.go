package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestApplyThenNothingIsLeft(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(addDomain)
	sh.run(0, "apply", spec, "--yes").says("^Plan for site", `done .*\(1 of \d+\)`, "Done: ").lacks("\x1b")
	sh.run(0, "apply", spec).says("no changes")
}

func TestApplyAsks(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(addDomain)
	sh.run(exitFailed, "apply", spec).says("no terminal.*--yes")
	for _, answer := range []string{"", "\n", "no\n", "yesterday\n"} {
		sh.keyboard = strings.NewReader(answer)
		sh.run(exitFailed, "apply", spec).says("Type yes", "not yes")
	}
	sh.wroteNothing()
	sh.keyboard = strings.NewReader("yes\n")
	sh.run(0, "apply", spec).says("Done: ")
}

func TestHazardsAreRefusedBeforeAsking(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(dropDomain)
	sh.keyboard = strings.NewReader("yes\n")
	for _, allowed := range []string{"outage", "drops-domain=www.example.com"} {
		sh.run(exitFailed, "apply", spec, "--allow", allowed).says("add:\n  --allow drops-domain=example.com\n").lacks("Type yes")
	}
	sh.wroteNothing()
	sh.run(0, "apply", spec, "--allow", "drops-domain=Example.com.")
}

func TestSavedPlan(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec, saved := sh.spec(addDomain), filepath.Join(sh.dir, "saved.plan")
	review := sh.run(0, "plan", spec, "--out", saved).says(`Digest \w{16}\.`)
	digest := regexp.MustCompile(`Digest (\w+)`).FindStringSubmatch(review.stdout)[1]

	altered := sh.file("altered.plan", strings.ReplaceAll(sh.read(saved), "shop.example.com", "evil.example.com"))
	newer := sh.file("newer.plan", `{"version": 99}`)
	sh.run(exitFailed, "apply", spec, altered, "-y").says("altered")
	sh.run(exitFailed, "apply", spec, newer, "-y").says("newer release")
	sh.run(exitFailed, "apply", spec, saved, "-y", "--digest", strings.Repeat("0", 16)).says("not the plan that was reviewed")
	sh.run(exitFailed, "apply", "-f", sh.file("other.yaml", "project: demo\nname: other\n"), saved, "-y").says(`plan is for "site"`)
	sh.wroteNothing()

	sh.run(0, "apply", spec, saved, "-y", "--digest", digest).says("^" + regexp.QuoteMeta(review.stdout))
	sh.run(0, "apply", spec, saved, "-y", "--digest", digest).says("what is left of the plan with the digest "+digest, "no changes")
	sh.run(0, "apply", sh.spec(sameDomains), "-y", "--allow", "drops-domain")
	sh.run(0, "apply", sh.spec(dropDomain), "-y", "--allow", "drops-domain")
	sh.run(exitFailed, "apply", sh.spec(addDomain), saved, "-y").says("stale")
}

func TestWaitingNamesWhatIsAwaited(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant(), gcpsim.WithSpeed(1000))
	sh.sim.SetStuckDomains("shop.example.com")
	spec := sh.spec(addDomain)
	sh.run(exitWaiting, "apply", spec, "-y", "--no-wait").says(`Stopped: .* 1 waiting.*\n  .*shop\.example\.com: .`, "safe to stop")
	sh.run(exitWaiting, "plan", spec, "--detailed-exitcode").says("nothing to write.*shop.example.com")
	// However little of the run fits in the time, it is no error.
	sh.run(exitWaiting, "apply", spec, "-y", "--timeout", "1m").says("Stopped: ")
}

func TestFailureSaysWhereThingsStand(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	sh.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Method: http.MethodPost, Count: gcpsim.Forever})
	sh.run(exitFailed, "apply", sh.spec(addDomain), "-y").says("Stopped: 0 of .* 1 failed", `safelb: .*compute\.sslCertificates\.create`)
}

func TestInterruptStopsCleanlyAndTheNextRunFinishes(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(addDomain)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	sh.sim.BeforeRequest(func(r gcpsim.Request) {
		if r.Method == http.MethodPost {
			interrupt()
		}
	})
	sh.ctx = ctx
	sh.run(exitFailed, "apply", spec, "-y").says("Stopped: ", "not started", "interrupted")
	sh.ctx = t.Context()
	sh.run(0, "apply", spec, "-y")
}

// interruptedKeyboard is a person who presses Ctrl-C and types nothing.
type interruptedKeyboard struct {
	interrupt func()
	released  <-chan struct{}
}

func (k interruptedKeyboard) Read([]byte) (int, error) {
	k.interrupt()
	<-k.released
	return 0, io.EOF
}

func TestInterruptAtTheQuestion(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	ctx, interrupt := context.WithCancel(t.Context())
	sh.ctx, sh.keyboard = ctx, interruptedKeyboard{interrupt, t.Context().Done()}
	sh.run(exitFailed, "apply", sh.spec(addDomain)).says("interrupted")
	sh.wroteNothing()
}

func TestJSONLines(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(addDomain)
	for _, want := range []string{`^(publish )*started .*done result $`, `^result $`} {
		var kinds string
		var event struct {
			Kind     string
			Complete bool
		}
		for line := range strings.Lines(sh.run(0, "apply", spec, "-y", "--format=json").stdout) {
			if err := json.Unmarshal([]byte(line), &event); err != nil {
				t.Fatalf("%v: %s", err, line)
			}
			kinds += event.Kind + " "
		}
		if !regexp.MustCompile(want).MatchString(kinds) || !event.Complete {
			t.Errorf("got %s; complete: %t", kinds, event.Complete)
		}
	}
}

func TestNewSiteFromCreationToDestruction(t *testing.T) {
	t.Parallel()
	sh := newSite(t, gcpsim.Instant())
	spec := sh.spec(`
project: demo
name: blog
domains: [blog.example.org, blog.example.net]
urlMap: {defaultService: posts}
backendBuckets: [{name: posts, bucketName: posts}]
zones: [{name: org, dnsName: example.org, dnssec: on}]
`)
	sh.columns = wideTerminal
	sh.run(0, "apply", spec, "-y").says(`publish +blog\.example\.net\.? A \d+\.\d+`, `\bDS\b.* \d+ \d+ \d+ [0-9A-Fa-f]{40}`, `ns-cloud`)
	sh.columns = nil
	sh.run(exitChanges, "plan", spec, "--destroy", "--detailed-exitcode")
	refusal := sh.run(exitFailed, "destroy", spec, "-y").says("drops-domain", "releases-address", "deletes-zone")
	_, flags, _ := strings.Cut(refusal.stderr, "add:")
	sh.run(0, append([]string{"destroy", spec, "-y"}, strings.Fields(flags)...)...)
	if left := string(sh.sim.Snapshot()); strings.Contains(left, "safelb:blog") || !strings.Contains(left, "site-proxy") {
		t.Errorf("destroy left:\n%s", left)
	}
}

func TestUntilAndEmergency(t *testing.T) {
	t.Parallel()
	const scenario = "../../lbplan/testdata/scenarios/time-until-switched/"
	sh := newSite(t, gcpsim.WithSnapshot([]byte(newShell(t).read(scenario+"current.json"))), gcpsim.WithSpeed(200))
	sh.run(0, "apply", "-f", scenario+"spec.yaml", "-y", "--emergency", "--until", "switched").
		says(`EMERGENCY.*\n  let a backend warm up: next\n  wait until healthy: next`, "The change has switched", "next run is worth making")
}
