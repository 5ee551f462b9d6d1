package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// TestHistories applies random histories of specs, each in a random legal order and often
// interrupted. It is seeded and short by default; -rapid.checks makes it long.
func TestHistories(t *testing.T) { checkHistories(t, drawSite, (*site).change) }

// TestCertificateHistories changes only certificates, with more of them, on lists that are nearly full.
func TestCertificateHistories(t *testing.T) {
	checkHistories(t, drawCertificateSite, (*site).changeCertificates)
}

func checkHistories(t *testing.T, draw func(*rapid.T) site, change func(*site, *rapid.T)) {
	seeded.CheckN(t, 20, func(t *rapid.T) { rapid.SyncTest(t, func(t *rapid.T) { playHistory(t, draw(t), change) }) })
}

// A history knows what its specs have allowed to happen so far.
type history struct {
	*world
	t         *rapid.T
	converged *lbplan.Spec
	consents  []consent                // those of the runs since the last calm
	unserved  unserved                 // as one of those runs began
	outages   int                      // how many were accounted for at that calm
	foreign   []string                 // paths of what something else made
	abandoned []lbplan.CertificateMode // those to which a move was interrupted
	stuck     []string                 // names that never validate, so that a run may end waiting
	begun     *site                    // the last that was planned, which must not run out of slots half way
	stalled   *lbplan.Plan             // the last one, if its run did
}

func playHistory(t *rapid.T, s site, change func(*site, *rapid.T)) {
	operationTime := gcpsim.WithOperationTime(oneOf(t, "operation time", 0, 0, 3*time.Second))
	h := &history{world: newWorld(t, s.seed(), gcpsim.WithSeed(rapid.Uint64().Draw(t, "delays")), operationTime), t: t, unserved: newUnserved()}
	if s.Mirrored = s.Mirrored && h.attempt(s, 0); s.Mirrored {
		h.calmAndRestart(h.splitProxy)
		s.Adopt = true
	}
	if oneOf(t, "origin", "ours", "ours", "adopted") == "adopted" && h.attempt(s, 0) {
		h.calmAndRestart(h.disown)
		s.Adopt, h.foreign = true, h.paths(func(object) bool { return true })
	}
	for range rapid.IntRange(1, 3).Draw(t, "specs") {
		if oneOf(t, "sticks", false, false, true) {
			h.playStuck(&s, change)
		}
		h.attempt(s, oneOf(t, "interrupt at percent", 0, 0, 0, 15, 30, 45, 60, 75, 90))
		if h.converged != nil && rapid.Bool().Draw(t, "calm") {
			h.calm()
		}
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			change(&s, t)
		}
		if oneOf(t, "a renewal fails", false, false, false, true) {
			h.failRenewal()
		}
	}
	if h.attempt(s, 0) {
		h.calm()
		h.wantNoLeak(s)
		// Nothing takes a second proxy back from a mode that was given up half way.
		if s.Mirrored && len(lists.OnlyIn(h.abandoned, []lbplan.CertificateMode{s.Mode})) == 0 {
			h.wantMirrorsAlike()
		}
		h.finish(s)
	}
	h.wantNoOutage()
	h.writes()
}

// isEarned reports whether each problem of a refusal is one that a random site may earn.
func isEarned(err error) bool {
	refusal, ok := errors.AsType[*lbplan.SpecError](err)
	earned := func(cause error) bool {
		return errors.Is(cause, report.ErrGap) || errors.Is(cause, report.ErrPortHeld) || errors.Is(cause, certset.ErrNoSlot)
	}
	return ok && len(lists.Filter(refusal.Unwrap(), earned)) == len(refusal.Problems)
}

// attempt plans a site and applies it, up to a share of its steps. It reports whether all are done.
func (h *history) attempt(s site, interruptAt int) bool {
	h.Logf("site: %+v", s)
	spec := h.siteSpec(s)
	h.stalled = nil
	plan, err := lbplan.New(spec, h.observe(spec))
	if isEarned(err) {
		if errors.Is(err, certset.ErrNoSlot) && reflect.DeepEqual(h.begun, &s) {
			h.Fatalf("refused half way: %v", err)
		}
		return false
	} else if err != nil {
		h.Fatalf("plan: %v", err)
	}
	h.Logf("%v", lazy(plan.Steps))
	h.begun = &s
	before := h.picture()
	h.unserved.note(before, spec.Domains)

	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	left := 1 + len(plan.Steps)*interruptAt/100
	dawdle(plan, rapid.Uint64().Draw(h.t, "order"))
	result, err := h.applyPatiently(ctx, plan, gcp.Timeout(48*time.Hour), gcp.OnEvent(func(e gcp.Event) {
		if e.Kind == gcp.StepDone && e.Action != "dawdle" {
			h.Logf("%s done: %s", e.At.Format(time.TimeOnly), e.Step)
			if left--; left == 0 && interruptAt > 0 {
				interrupt()
			}
		}
	}))
	after := h.picture()
	h.consents = append(h.consents, consent{plan.Hazards(), before, after})
	h.unserved.noteNewAliases(before, after, spec)
	if h.converged = nil; errors.Is(err, cloudapi.ErrIssuedSince) {
		time.Sleep(10 * time.Second)
		return h.attempt(s, interruptAt)
	}
	if ctx.Err() != nil {
		if slices.ContainsFunc(plan.Steps, func(s lbplan.Step) bool { return strings.HasSuffix(s.Action, "the certificate map") }) {
			h.abandoned = append(h.abandoned, s.Mode)
		}
		time.Sleep(10 * time.Second) // operations under way run to their end
		return false
	}
	if err == nil && awaitsLossOfHTTPS(plan, result) {
		return false
	}
	if err == nil && !result.Complete() && h.stuck != nil {
		h.stalled = plan
		return false
	}
	if err != nil || !result.Complete() {
		h.Fatalf("apply: %v; waiting: %+v", err, result.Waiting)
	}
	h.converged = spec
	return true
}

// awaitsLossOfHTTPS reports whether a run waits for names in outside DNS to leave someone else's HTTPS
// rule for an address without one. Their owner, as the simulator plays it, never does that.
func awaitsLossOfHTTPS(plan *lbplan.Plan, result *gcp.Result) bool {
	isLeftBehind := func(h lbplan.Hazard) bool {
		return strings.HasSuffix(h.Message, "clients that go to the new address will not get it.")
	}
	return slices.ContainsFunc(plan.Hazards(), isLeftBehind) && len(result.Waiting) == 1 && strings.HasPrefix(string(result.Waiting[0].Step), "moved ")
}

// lazy prints steps only if a failure is reported.
type lazy []lbplan.Step

func (steps lazy) String() string {
	var b strings.Builder
	for _, s := range steps {
		fmt.Fprintf(&b, "\n    %s %v  <- %q", s.ID, s.Hazards, s.After)
	}
	return b.String()
}

// dawdle delays some steps at random, which gives another of the orders that the graph allows.
func dawdle(plan *lbplan.Plan, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	delaySteps(plan, func(s lbplan.Step) time.Duration {
		if seed == 0 || s.Wait != nil || random.IntN(3) != 0 {
			return 0
		}
		return []time.Duration{10 * time.Second, time.Minute, 7 * time.Minute, 2 * time.Hour}[random.IntN(4)]
	})
}

// putOff returns a copy of a plan in which some steps start only when all that need not follow them has long been done.
func putOff(plan lbplan.Plan, isLate func(lbplan.Step) bool) *lbplan.Plan {
	delaySteps(&plan, func(s lbplan.Step) time.Duration {
		if isLate(s) {
			return 6 * time.Hour
		}
		return 0
	})
	return &plan
}

func delaySteps(plan *lbplan.Plan, delayOf func(lbplan.Step) time.Duration) {
	var steps []lbplan.Step
	for _, s := range plan.Steps {
		if delay := delayOf(s); delay > 0 {
			steps = append(steps, lbplan.Step{ID: "before " + s.ID, Action: "dawdle", After: s.After, Wait: &lbplan.Wait{Until: lbplan.Elapsed, Duration: delay}})
			s.After = append(slices.Clone(s.After), "before "+s.ID)
		}
		steps = append(steps, s)
	}
	plan.Steps = steps
	must(0, plan.Seal())
}

// calm checks that the next plan is empty, and lets all spread. From then on each of the spec's names must stay up.
func (h *history) calm() {
	h.wantEmpty(h.converged)
	time.Sleep(2 * time.Hour)
	h.wantNoOutage()
	h.outages, h.consents, h.unserved = len(h.sim.Outages()), nil, newUnserved()
}

// calmAndRestart goes on in the new simulator that restart makes. That one reports anew what is still
// down, which the calm has accounted for. Nothing else may be down in it.
func (h *history) calmAndRestart(restart func()) {
	h.calm()
	known := h.sim.Outages()
	restart()
	found := h.sim.Outages()
	for _, outage := range found {
		if !slices.ContainsFunc(known, func(o gcpsim.Outage) bool { return o.Host == outage.Host && o.To == nil }) {
			h.Fatalf("outage in the new simulator alone: %+v", outage)
		}
	}
	h.outages = len(found)
}

func (h *history) wantNoOutage() {
	all := h.sim.Outages()
	for _, outage := range all[h.outages:] {
		wasUnserved := h.unserved.hadNothingToLose(outage) || isLeftOver(outage, all[:h.outages])
		if !wasUnserved && !slices.ContainsFunc(h.consents, func(c consent) bool { return c.coversOutage(outage) }) {
			h.Fatalf("outage at %v: %+v", time.Duration(outage.From*float64(time.Second)), outage)
		}
	}
}

func (w *world) paths(keep func(object) bool) (paths []string) {
	for collection, items := range w.state() {
		for _, item := range items {
			if name, _ := item["name"].(string); name != "" && !strings.HasSuffix(collection, "/rrsets") && keep(item) {
				paths = append(paths, collection+"/"+path.Base(name))
			}
		}
	}
	return paths
}

func isMarked(o object) bool { return anyMark.MatchString(fmt.Sprint(o["description"])) }

// wantNoLeak checks that something refers to each marked resource, and that nothing foreign is gone.
func (h *history) wantNoLeak(s site) {
	snapshot := h.state()
	for _, items := range snapshot {
		for _, item := range items {
			delete(item, "selfLink")
			delete(item, "name")
		}
	}
	all, notes := string(must(json.Marshal(snapshot))), fmt.Sprint(h.plan(h.converged).Notes)
	for _, p := range h.paths(func(o object) bool { return isMarked(o) && o["status"] != "IN_USE" }) {
		isOnRecord := strings.Contains(notes, path.Base(p)+" failed, and so has a replacement")
		if !strings.Contains(all, p+`"`) && !isOnRecord && !regexp.MustCompile(`forwardingRules/|Entries/|healthChecks/check$`).MatchString(p) {
			h.Fatalf("%s has leaked", p)
		}
	}
	if strings.Contains(all, ".invalid") {
		h.Fatalf("a warm-up route has leaked")
	}
	existing := h.paths(func(o object) bool { return !isMarked(o) })
	for _, p := range h.foreign {
		if !slices.Contains(existing, p) {
			h.Fatalf("%s was made by something else, and is gone or marked", p)
		}
	}
	if records := h.recordsOf(s); !s.Adopt {
		for _, name := range []string{"www", "a", "blog"} {
			if name += ".example.com"; !slices.Contains(s.domains(), name) && strings.Contains(records, `"_acme-challenge.`+name) {
				h.Fatalf("the challenge of %s has leaked: %s", name, records)
			}
		}
	}
}

// finish sometimes imports the result, checks the planner's purity, or destroys it all.
func (h *history) finish(s site) {
	switch oneOf(h.t, "ending", "none", "import", "purity", "destroy") {
	case "import":
		if strings.Contains(fmt.Sprint(h.plan(h.converged).Notes), "so has a replacement") {
			return // an imported spec pins what serves, and so has no need of a failure on record
		}
		rules := h.paths(func(o object) bool { return strings.Contains(fmt.Sprint(o["target"]), "Proxies") })
		h.wantImportable("projects/acme/" + slices.Min(rules))
	case "purity":
		s.change(h.t)
		h.wantPure(h.siteSpec(s))
	case "destroy":
		h.wantNoOutage()
		h.destroy(h.converged)
		h.outages = len(h.sim.Outages())
		records := h.recordsOf(s)
		if left := h.paths(isMarked); !s.Adopt && (len(left) > 0 || strings.Contains(records, "_acme") || strings.Contains(records, "www.") || s.HasZone && !strings.Contains(records, "MX")) {
			h.Fatalf("destroy left %v and the records %s", left, records)
		}
	}
}

// wantPure plans twice, and checks that the results are equal and the arguments as they were.
func (w *world) wantPure(spec *lbplan.Spec) {
	live := w.observe(spec)
	encode := func(v ...any) string { return string(must(json.Marshal(v))) }
	encodeArguments := func() string {
		public := *spec // JSON takes no secret
		public.Certificates.SelfManaged = nil
		return encode(&public, live, lists.Map(spec.Certificates.SelfManaged, func(u lbplan.SelfManaged) string { return u.Name + u.Certificate + string(u.PrivateKey) }))
	}
	arguments := encodeArguments()
	first, firstErr := lbplan.New(spec, live)
	second, secondErr := lbplan.New(spec, live)
	if encode(first, fmt.Sprint(firstErr)) != encode(second, fmt.Sprint(secondErr)) || encodeArguments() != arguments {
		w.Fatalf("planning is not pure:\n%v\n%v", first, second)
	}
}
