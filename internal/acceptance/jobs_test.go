package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// TestShortJobs plays each random history twice: with one long run for each spec, and with short
// jobs that keep nothing. Both must be safe, make the same resources and take about as long.
func TestShortJobs(t *testing.T) { checkJobs(t, drawSite, (*site).change) }

func TestShortJobsOnCertificates(t *testing.T) {
	checkJobs(t, drawCertificateSite, (*site).changeCertificates)
}

// A timetable says how long jobs may run, and how far apart they are.
type timetable struct {
	longestJob, longestGap time.Duration
	isKilled               bool // a job is cut off at its limit, and does not end by itself
	isReviewed             bool // a gap also lies between planning and applying, which must not make the plan stale
	seed                   uint64
}

var oneLongRun = timetable{longestJob: 96 * time.Hour}

// A course is what it took to apply one spec.
type course struct {
	first     *lbplan.Plan // nil if the spec was refused
	took      time.Duration
	created   []string // the resources that came to exist, even for a while
	remaining []string
	harm      []string // outages that no hazard warned of, and losses of protection
}

func checkJobs(t *testing.T, draw func(*rapid.T) site, change func(*site, *rapid.T)) {
	seeded.CheckN(t, 3, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s, seed := draw(t), projectSeed
			if !s.HasZone {
				seed = seedWithoutZone
			}
			delays := rapid.Uint64().Draw(t, "delays")
			short := timetable{
				longestJob: oneOf(t, "longest job", 9*time.Minute, 4*time.Minute, time.Minute),
				longestGap: oneOf(t, "longest gap", 10*time.Minute, 30*time.Minute, 2*time.Minute, 0),
				isKilled:   rapid.Bool().Draw(t, "killed"), isReviewed: oneOf(t, "reviewed", false, false, true), seed: delays,
			}
			long, jobs := newWorld(t, seed, gcpsim.WithSeed(delays)), newWorld(t, seed, gcpsim.WithSeed(delays))
			for i := range rapid.IntRange(2, 3).Draw(t, "specs") {
				t.Logf("site: %+v", s)
				spec := long.siteSpec(s)
				want := long.runJobs(spec, oneLongRun, 96*time.Hour)
				if want.first != nil {
					got := jobs.runJobs(spec, short, want.took+short.slack(want.first))
					jobs.wantSameCourse(got, want)
				}
				time.Sleep(2 * time.Hour)
				if startAlike(long, jobs); i == 0 && want.first != nil {
					takeOver(t, &s, long, jobs)
				}
				for range rapid.IntRange(1, 3).Draw(t, "edits") {
					change(&s, t)
				}
			}
		})
	})
}

// startAlike gives both worlds the jobs' state if their PRIMARY entries differ. A later job rightly moves that
// entry to a certificate that was issued sooner, and the next spec would then have other work to do in each.
func startAlike(long, jobs *world) {
	primaries := func(w *world) string {
		found := lists.Filter(w.state()[entries], func(entry object) bool { return entry["matcher"] == "PRIMARY" })
		return fmt.Sprint(lists.Map(found, func(entry object) any { return entry["certificates"] }))
	}
	if primaries(long) == primaries(jobs) {
		return
	}
	snapshot := string(jobs.sim.Snapshot())
	for _, w := range []*world{long, jobs} {
		w.edit(func(string) string { return snapshot })
	}
}

// takeOver sometimes makes a site look as if another tool had made some or all of it.
func takeOver(t *rapid.T, s *site, worlds ...*world) {
	isAdopted := oneOf(t, "adopted", false, false, true)
	for _, w := range worlds {
		if s.Mirrored {
			w.splitProxy()
		}
		if isAdopted {
			w.disown()
		}
	}
	s.Adopt = s.Mirrored || isAdopted
}

// slack returns how much longer than one run the jobs may take. On the plan's longest chain, any
// step may just miss a job, and a wait is also longer by the margin on Google's timestamps.
func (tt timetable) slack(plan *lbplan.Plan) (most time.Duration) {
	const margin = 6 * time.Minute
	gap := tt.longestGap
	if tt.isReviewed {
		gap *= 3 // a job's own two, and the wait that its plan did not know to be over
	}
	lateBy := map[lbplan.StepID]time.Duration{}
	for _, step := range plan.Steps {
		earlier, own := step.After, gap+10*time.Second
		if step.Wait != nil {
			earlier, own = slices.Concat(earlier, step.Wait.Among), own+margin
		}
		lateBy[step.ID] = own + slices.Max(append(lists.Map(earlier, func(id lbplan.StepID) time.Duration { return lateBy[id] }), 0))
		most = max(most, lateBy[step.ID])
	}
	return most + gap + margin
}

// runJobs runs jobs until a spec is applied. Each has a new client, and a new plan.
func (w *world) runJobs(spec *lbplan.Spec, tt timetable, limit time.Duration) (c course) {
	began, requests, outages, losses, before := time.Now(), len(w.sim.Log()), len(w.sim.Outages()), len(w.sim.Losses()), w.picture()
	random := rand.New(rand.NewPCG(tt.seed, 0))
	upTo := func(most time.Duration) time.Duration {
		return most/4 + time.Duration(random.Int64N(int64(most*3/4)+1))
	}
	for shown := ""; ; time.Sleep(upTo(tt.longestGap)) {
		w.cloud = must(gcp.NewSimClient(context.Background(), w.sim))
		plan, err := lbplan.New(spec, w.observe(spec))
		switch {
		case err != nil && c.first == nil && tt == oneLongRun:
			return c // other tests judge refusals
		case err != nil:
			w.Fatalf("plan: %v", err)
		case c.first == nil:
			c.first = plan
		}
		if ids := strings.Join(lists.Map(plan.Steps, func(s lbplan.Step) string { return string(s.ID) }), ","); ids != shown {
			w.Logf("after %v: %v", time.Since(began), timed(plan.Steps))
			shown = ids
		}
		if tt.isReviewed {
			time.Sleep(upTo(tt.longestGap))
		}
		isDone := w.runJob(plan, upTo(tt.longestJob), tt.isKilled)
		if c.took = time.Since(began); c.took > limit {
			w.Fatalf("it should be done within %v, and after %v the plan was: %v", limit, c.took, timed(plan.Steps))
		}
		if isDone {
			break
		}
	}
	w.wantEmpty(spec)
	// Whoever allowed the first plan's hazards has allowed the change.
	allowed := consent{c.first.Hazards(), before, w.picture()}
	for _, outage := range w.sim.Outages()[outages:] {
		if !allowed.coversOutage(outage) {
			w.Logf("outage: %+v", outage)
			c.harm = append(c.harm, outage.Host+" goes down")
		}
	}
	for _, loss := range w.sim.Losses()[losses:] {
		// Whether a new name is served before the spec takes a protection from all names is a matter of timing.
		if before.mayServe(loss.Host) || !allowed.coversLoss(loss) {
			c.harm = append(c.harm, loss.Host+" loses "+string(loss.Protection))
		}
	}
	w.writes()
	c.created, c.remaining = creationsIn(w.sim.Log()[requests:]), lists.Map(w.paths(isMarked), func(p string) string { return derivedSuffix.ReplaceAllString(p, "") })
	slices.Sort(c.remaining)
	return c
}

// runJob applies a plan for some time, and reports whether it is done.
func (w *world) runJob(plan *lbplan.Plan, length time.Duration, isKilled bool) bool {
	ctx, options := context.Background(), []gcp.ApplyOption{allowAll, gcp.Timeout(length)}
	if isKilled {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, length)
		defer cancel()
		options = options[:1]
	}
	result, err := w.cloud.Apply(ctx, plan, options...)
	if err != nil && ctx.Err() == nil && !errors.Is(err, cloudapi.ErrIssuedSince) {
		w.Fatalf("apply: %v", err)
	}
	if !result.Complete() {
		time.Sleep(10 * time.Second) // operations under way run to their end
	}
	return result.Complete()
}

var (
	idParameter = regexp.MustCompile(`(?:certificate|certificateMap|certificateMapEntry|dnsAuthorization)Id=([^&]+)`)
	// A replacement's name depends on what was known of it when it was planned, such as its address.
	derivedSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`)
)

// creationsIn returns, sorted, the resource that each request creates.
func creationsIn(requests []gcpsim.Request) (created []string) {
	for _, r := range requests {
		var resource struct{ Name string }
		_ = json.Unmarshal(r.Body, &resource)
		if id := idParameter.FindStringSubmatch(r.Path); id != nil {
			resource.Name = id[1]
		}
		if collection, _, _ := strings.Cut(r.Path, "?"); r.Method == http.MethodPost && r.Status == http.StatusOK && resource.Name != "" {
			created = append(created, collection+"/"+derivedSuffix.ReplaceAllString(resource.Name, ""))
		}
	}
	slices.Sort(created)
	return created
}

func (w *world) wantSameCourse(got, want course) {
	if harm := lists.OnlyIn(got.harm, want.harm); len(harm) > 0 {
		w.Fatalf("only with the jobs: %q", harm)
	}
	// A later job may see that one name holds up a shared certificate, and order an interim one for the others.
	isInterim := func(path string) bool {
		return strings.Contains(path, "ertificates/") && !slices.Contains(want.created, path)
	}
	if !slices.Equal(slices.DeleteFunc(got.created, isInterim), want.created) {
		w.Fatalf("the jobs created %d resources, and one run %d; only the jobs %q, and only the run %q",
			len(got.created), len(want.created), lists.OnlyIn(got.created, want.created), lists.OnlyIn(want.created, got.created))
	}
	if !slices.Equal(got.remaining, want.remaining) {
		w.Fatalf("only the jobs left %q, and only one run %q", lists.OnlyIn(got.remaining, want.remaining), lists.OnlyIn(want.remaining, got.remaining))
	}
}

// timed prints steps with the lengths of their waits, and only if a failure is reported.
type timed []lbplan.Step

func (steps timed) String() string {
	return lazy(lists.Map(steps, func(s lbplan.Step) lbplan.Step {
		if s.Wait != nil {
			s.ID += lbplan.StepID(" (" + s.Wait.Duration.String() + ")")
		}
		return s
	})).String()
}
