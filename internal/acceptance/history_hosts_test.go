package acceptance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// TestHostHistories has the owner of a URL map and its guests apply, change and destroy their specs,
// often at once and often interrupted. No request may fail, and none of them may undo another's edit.
func TestHostHistories(t *testing.T) {
	seeded.CheckN(t, 6, func(t *rapid.T) { rapid.SyncTest(t, playResidents) })
}

// A job is one run for a resident. It plans when its round begins, and applies after a delay.
type job struct {
	resident    *resident
	destroys    bool
	delay       time.Duration
	interruptAt int // percent of its steps, or 0
	order       uint64

	plan *lbplan.Plan // nil if the spec was refused
	err  error
	done bool
}

func playResidents(t *rapid.T) {
	w := newWorld(t, projectSeed, gcpsim.WithSeed(rapid.Uint64().Draw(t, "delays")))
	residents := drawResidents(t)
	owner, guests := residents[0], residents[1:]
	w.apply(owner.spec())
	for round := range rapid.IntRange(2, 5).Draw(t, "rounds") {
		var jobs []*job
		for _, r := range rapid.SliceOfNDistinct(rapid.SampledFrom(residents), 1, len(residents), func(r *resident) string { return r.Name }).Draw(t, "who") {
			for range rapid.IntRange(min(round, 1), 3).Draw(t, "edits") {
				r.change(t)
			}
			jobs = append(jobs, &job{
				resident: r, destroys: r != owner && round > 0 && oneOf(t, "destroys", false, false, false, true),
				delay:       oneOf(t, "delay", 0, 0, 3*time.Second, 4*time.Minute, 15*time.Minute),
				interruptAt: oneOf(t, "interrupt at percent", 0, 0, 0, 20, 40, 60, 80), order: oneOf(t, "order", 0, rapid.Uint64().Draw(t, "dawdling")),
			})
		}
		w.playRound(jobs...)
		time.Sleep(oneOf(t, "pause", 10*time.Second, 3*time.Minute, time.Hour))
	}
	w.settle(residents)

	// The first guest's backend stays until its borrowers have gone, so it takes a second destroy, after theirs.
	w.playRound(lists.Map(guests, func(r *resident) *job { return &job{resident: r, destroys: true} })...)
	for _, guest := range slices.Backward(guests) {
		w.playRound(&job{resident: guest, destroys: true})
		w.wantNothingOf(guest)
	}
	w.settle(residents[:1])
	w.destroy(w.spec(owner.spec()))
	w.wantNothingOf(owner)
}

// playRound runs jobs side by side. Each that ends must have its way, and all other residents keep their routes.
func (w *world) playRound(jobs ...*job) {
	before := w.sharedRoutes()
	mayStop := map[*job]bool{}
	for _, j := range jobs {
		w.planJob(j, before)
	}
	for _, j := range jobs {
		mayStop[j] = slices.ContainsFunc(jobs, func(other *job) bool { return other != j && j.clashes(other, before) })
	}
	var running sync.WaitGroup
	for _, j := range lists.Filter(jobs, func(j *job) bool { return j.plan != nil }) {
		running.Go(func() { j.run(w.sim) })
	}
	running.Wait()
	time.Sleep(10 * time.Second) // operations under way run to their end

	after := w.sharedRoutes()
	for _, j := range jobs {
		w.Logf("%s: done: %v, error: %v", j.resident.Name, j.done, j.err)
		if j.err != nil && (!mayStop[j] || !j.wasOvertaken()) {
			w.Fatalf("%s: %v", j.resident.Name, j.err)
		}
		if got, want := after.logical(j.resident.Name), j.routes(); j.done && !maps.Equal(got, want) {
			w.Fatalf("%s has the routes %v, want %v", j.resident.Name, got, want)
		}
		if j.plan != nil {
			delete(before, j.resident.Name)
			delete(after, j.resident.Name)
		}
	}
	if !reflect.DeepEqual(before, after) {
		w.Fatalf("the routes of those who did not run were %v, and are %v", before, after)
	}
	if outages := w.sim.Outages(); len(outages) > 0 {
		w.Fatalf("outages: %+v", outages)
	}
}

func (w *world) planJob(j *job, live routesByOwner) {
	text := j.resident.spec()
	w.Logf("destroys: %v, after %v, interrupted at %d%%:\n%s", j.destroys, j.delay, j.interruptAt, text)
	var err error
	if spec := w.spec(text); j.destroys {
		j.plan, err = lbplan.Destroy(spec, must(w.cloud.ObserveToDestroy(context.Background(), spec)))
	} else {
		j.plan, err = lbplan.New(spec, w.observe(spec))
	}
	_, isRefused := errors.AsType[*lbplan.SpecError](err)
	obstacles := lists.Filter(j.resident.hosts(), func(h hostEntry) bool { return !j.destroys && w.isOutOfReach(j.resident, h, live) })
	switch {
	case isRefused && len(obstacles) > 0:
		w.Logf("refused: %v", err)
		j.plan = nil
	case err != nil || len(obstacles) > 0 || len(j.plan.Hazards()) > 0:
		w.Fatalf("with %v out of reach, the error is %v and the plan:\n%v", obstacles, err, j.plan)
	default:
		w.Logf("%v", timed(j.plan.Steps))
	}
}

// isOutOfReach reports whether another resident has an entry's name, or a backend that it borrows does not exist.
func (w *world) isOutOfReach(r *resident, h hostEntry, live routesByOwner) bool {
	for name, routes := range live {
		if name != r.Name && routes[h.Label+".example.com/"] != "" {
			return true
		}
	}
	existing := lists.Map(w.paths(func(o object) bool { return o["kind"] == "compute#backendService" }), logicalName)
	return !r.isOwner() && len(lists.OnlyIn([]string{h.Default, h.UnderX}, append(existing, r.Name))) > 0
}

// run uses a client of its own, as another process would.
func (j *job) run(sim *gcpsim.Server) {
	time.Sleep(j.delay)
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	left := 1 + len(j.plan.Steps)*j.interruptAt/100
	dawdle(j.plan, j.order)
	result, err := must(gcp.NewSimClient(ctx, sim)).Apply(ctx, j.plan, gcp.Timeout(24*time.Hour), gcp.OnEvent(func(e gcp.Event) {
		if e.Kind == gcp.StepDone && e.Action != "dawdle" {
			if left--; left == 0 && j.interruptAt > 0 {
				interrupt()
			}
		}
	}))
	switch {
	case ctx.Err() != nil:
	case err == nil && !result.Complete():
		j.err = fmt.Errorf("still waiting: %+v", result.Waiting)
	default:
		j.err, j.done = err, err == nil
	}
}

// lostRace is how the API refuses to delete a backend that another job has just borrowed, or to borrow one that it has just deleted.
var lostRace = regexp.MustCompile(`backendServices/.*HTTP (400 resourceInUseByAnotherResource|404 notFound)`)

// wasOvertaken reports whether the job's error says that another got there first.
func (j *job) wasOvertaken() bool {
	// A plan that dawdles counts as edited by hand, so Verify calls it unsafe and not stale.
	return errors.Is(j.err, gcp.ErrStale) || j.order != 0 && errors.Is(j.err, gcp.ErrUnsafe) || lostRace.MatchString(j.err.Error())
}

// clashes reports whether two jobs may stop each other: they want one name, one of them borrows a backend,
// or one awaits a backend that the other changes, as when it gives up a host to the owner's default.
func (j *job) clashes(other *job, live routesByOwner) bool {
	const contested = "contested.example.com/"
	return j.routes()[contested] != "" && other.routes()[contested] != "" || j.borrows(live) || other.borrows(live) || j.awaitsWorkOf(other)
}

func (j *job) awaitsWorkOf(other *job) bool {
	return j.plan != nil && other.plan != nil && slices.ContainsFunc(j.plan.Steps, func(s lbplan.Step) bool {
		return s.Wait != nil && slices.ContainsFunc(other.plan.Steps, func(o lbplan.Step) bool { return o.Write != nil && o.Write.Resource == s.Wait.Resource })
	})
}

func (j *job) borrows(live routesByOwner) bool {
	backends := slices.AppendSeq(slices.Collect(maps.Values(j.routes())), maps.Values(live.logical(j.resident.Name)))
	return !j.resident.isOwner() && len(lists.OnlyIn(backends, []string{j.resident.Name})) > 0
}

// routes returns the backend that the job wants for each request.
func (j *job) routes() map[string]string {
	routes := map[string]string{}
	for _, h := range j.resident.hosts() {
		if !j.destroys {
			routes[h.Label+".example.com/"], routes[h.Label+".example.com/x/"] = h.Default, h.UnderX
		}
	}
	return routes
}

// routesByOwner gives, for each resident, the name of the backend for each of its requests.
type routesByOwner map[string]map[string]string

// A replacement whose derived name is still taken by its predecessor gets a number too.
var replacementSuffix = regexp.MustCompile(`-[0-9a-f]{8}(-\d+)?$`)

func logicalName(resource string) string {
	return replacementSuffix.ReplaceAllString(path.Base(resource), "")
}

func (r routesByOwner) logical(name string) map[string]string {
	routes := map[string]string{}
	for request, backend := range r[name] {
		routes[request] = logicalName(backend)
	}
	return routes
}

// sharedRoutes reads the live URL map, without its warm-up routes.
func (w *world) sharedRoutes() routesByOwner {
	resources, all := w.picture().resources, routesByOwner{}
	urlMap := resources["global/urlMaps/shop"]
	if urlMap == nil {
		urlMap = resources["regions/"+region+"/urlMaps/shop"]
	}
	matchers := map[string]object{}
	for _, matcher := range listAt[object](urlMap, "pathMatchers") {
		matchers[textAt(matcher, "name")] = matcher
	}
	for _, rule := range listAt[object](urlMap, "hostRules") {
		host, matcher, name := listAt[string](rule, "hosts")[0], matchers[textAt(rule, "pathMatcher")], "shop"
		if strings.HasSuffix(host, ".invalid") {
			continue
		}
		if mark, isGuest := strings.CutPrefix(textAt(rule, "description"), "[safelb:"); isGuest {
			name = strings.TrimSuffix(mark, "]")
		}
		underX, _ := linksIn(slices.Concat(listAt[object](matcher, "pathRules"), listAt[object](matcher, "routeRules"))[0])
		if all[name] == nil {
			all[name] = map[string]string{}
		}
		all[name][host+"/"], all[name][host+"/x/"] = path.Base(textAt(matcher, "defaultService")), path.Base(underX[0])
	}
	return all
}

// settle applies each spec in turn, without the entries that it cannot have. All plans must
// then be empty, each request must reach its backend, and nothing temporary may be left.
func (w *world) settle(residents []*resident) {
	// A borrower follows a backend's replacement in the second pass at the latest, and the lender then deletes the old one.
	for range 3 {
		for _, r := range residents {
			live := w.sharedRoutes()
			r.Hosts = slices.DeleteFunc(r.Hosts, func(h hostEntry) bool { return w.isOutOfReach(r, h, live) })
			w.playRound(&job{resident: r})
		}
	}
	time.Sleep(time.Hour)
	for _, r := range residents {
		w.wantEmpty(w.spec(r.spec()))
		for request, backend := range (&job{resident: r}).routes() {
			response, err := w.sim.HTTPClient().Get("https://" + request)
			if err != nil {
				w.Fatalf("%s: %v", request, err)
			}
			response.Body.Close()
			if got := response.Header.Get(gcpsim.BackendHeader); response.StatusCode != http.StatusOK || logicalName(got) != backend {
				w.Fatalf("%s got %d from %s, want %s", request, response.StatusCode, got, backend)
			}
		}
	}
	backends := lists.Map(w.paths(func(o object) bool { return strings.HasSuffix(textAt(o, "kind"), "#backendService") }), logicalName)
	if len(lists.Distinct(backends)) < len(backends) || len(backends) > len(residents)+1 || strings.Contains(string(w.sim.Snapshot()), ".invalid") {
		w.Fatalf("a warm-up route has leaked, or one of the backends %v", backends)
	}
}

func (w *world) wantNothingOf(r *resident) {
	if snapshot := string(w.sim.Snapshot()); strings.Contains(snapshot, "[safelb:"+r.Name) || strings.Contains(snapshot, `"`+r.Name+".warm.") {
		w.Fatalf("the destroy of %s left its routes, or one of %v", r.Name, w.paths(isMarked))
	}
}
