package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // these tests make much garbage, and keep little
	m.Run()
}

type object = map[string]any

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
}

// A world is a simulated project and a client of it. It must live in a synctest bubble.
type world struct {
	tester
	sim   *gcpsim.Server
	clock *drowsyClock
	cloud *gcp.Client
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newWorld(t tester, seed []byte, opts ...gcpsim.Option) *world {
	t.Helper()
	sim, err := gcpsim.New(append(opts, gcpsim.WithSnapshot(seed))...)
	if err != nil {
		t.Fatalf("seed: %v", err)
	}
	clock := &drowsyClock{Server: sim}
	return &world{tester: t, sim: sim, clock: clock, cloud: must(gcp.NewSimClient(context.Background(), clock))}
}

// inProject runs a test in a project that holds only what specs refer to.
func inProject(t *testing.T, test func(*world), opts ...gcpsim.Option) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, projectSeed, opts...)) })
}

// spec reads YAML, to which it adds the project and, if there is none, a name.
func (w *world) spec(text string) *lbplan.Spec {
	w.Helper()
	if text = "project: acme\n" + text; !strings.Contains(text, "\nname: ") {
		text = "name: shop\n" + text
	}
	file, err := specfile.Parse("spec.yaml", []byte(text))
	if err != nil {
		w.Fatalf("%v\n%s", err, text)
	}
	if file.Spec.Omitted == "" { // most tests state only the fields that matter
		file.Spec.Omitted = lbplan.Keep
	}
	return file.Spec
}

func (w *world) observe(spec *lbplan.Spec) *lbplan.State {
	w.Helper()
	live, err := w.cloud.Observe(context.Background(), spec)
	if err != nil {
		w.Fatalf("observe: %v", err)
	}
	return live
}

func (w *world) plan(spec *lbplan.Spec) *lbplan.Plan {
	w.Helper()
	plan, err := lbplan.New(spec, w.observe(spec))
	if err != nil {
		w.Fatalf("plan: %v", err)
	}
	return plan
}

// run applies a plan whose hazards are of exactly the given kinds.
func (w *world) run(plan *lbplan.Plan, hazards ...lbplan.HazardKind) *gcp.Result {
	w.Helper()
	if slices.Sort(hazards); !slices.Equal(hazardsOf(plan), hazards) {
		w.Fatalf("want the hazards %v:\n%s", hazards, plan)
	}
	result, err := w.cloud.Apply(context.Background(), plan, gcp.Timeout(12*time.Hour), allowAll)
	if err != nil {
		w.Fatalf("apply: %v\n%s", err, plan)
	}
	return result
}

func hazardsOf(plan *lbplan.Plan) (kinds []lbplan.HazardKind) {
	for _, hazard := range plan.Hazards() {
		kinds = append(kinds, hazard.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

var allowAll = gcp.AllowFunc(func(lbplan.Hazard) bool { return true })

// apply takes a spec all the way, lets it spread, and returns the writes that it took.
// Only the names that the plan says it drops may have had an outage.
func (w *world) apply(text string, hazards ...lbplan.HazardKind) []string {
	w.Helper()
	return w.applySpec(w.spec(text), hazards...)
}

func (w *world) applySpec(spec *lbplan.Spec, hazards ...lbplan.HazardKind) []string {
	w.Helper()
	before, outages, was := len(w.writes()), len(w.sim.Outages()), w.picture()
	plan := w.plan(spec)
	if result := w.run(plan, hazards...); !result.Complete() {
		w.Fatalf("still waiting: %+v\n%s", result.Waiting, plan)
	}
	time.Sleep(time.Hour)
	w.wantEmpty(spec)
	for _, outage := range w.sim.Outages()[outages:] {
		if !(consent{plan.Hazards(), was, w.picture()}).coversOutage(outage) {
			w.Fatalf("outage: %+v\n%s", outage, plan)
		}
	}
	return w.writes()[before:]
}

// interruptAt applies a plan until so many steps with the text in their ID are done, and reports whether they were.
func (w *world) interruptAt(plan *lbplan.Plan, text string, n int) bool {
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	_, err := w.cloud.Apply(ctx, plan, allowAll, gcp.OnEvent(func(e gcp.Event) {
		if e.Kind == gcp.StepDone && strings.Contains(string(e.Step), text) {
			if n--; n == 0 {
				interrupt()
			}
		}
	}))
	if err != nil && ctx.Err() == nil {
		w.Fatalf("%v", err)
	}
	time.Sleep(10 * time.Second)
	return ctx.Err() != nil
}

func (w *world) wantEmpty(spec *lbplan.Spec) {
	w.Helper()
	if plan := w.plan(spec); !plan.Empty() {
		w.Fatalf("the next plan is not empty:\n%s", plan)
	}
}

// refuses checks that a spec gives problems that match each pattern.
func (w *world) refuses(text string, patterns ...string) {
	w.Helper()
	spec := w.spec(text)
	plan, err := lbplan.New(spec, w.observe(spec))
	if _, ok := errors.AsType[*lbplan.SpecError](err); !ok {
		w.Fatalf("want a refusal of\n%s\ngot %v\n%v", text, err, plan)
	}
	w.wantText(err.Error(), patterns...)
}

func (w *world) wantText(text string, patterns ...string) {
	w.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			w.Fatalf("nothing matches %q in:\n%s", pattern, text)
		}
	}
}

// wantWrites checks that each write matches its pattern, and that there are no others.
func (w *world) wantWrites(writes []string, patterns ...string) {
	w.Helper()
	if len(writes) != len(patterns) {
		w.Fatalf("want %d writes, got:\n%s", len(patterns), strings.Join(writes, "\n"))
	}
	w.wantOrder(writes, patterns...)
}

// wantOrder checks that writes matching the patterns come in this order.
func (w *world) wantOrder(writes []string, patterns ...string) {
	w.Helper()
	w.wantText(strings.Join(writes, "\n"), "(?m)"+strings.Join(patterns, `.*\n(?:.*\n)*?.*`))
}

var readByPost = regexp.MustCompile(`/(wait|validate|getHealth|listNetworkEndpoints)(\?|$)`)

func isWrite(r gcpsim.Request) bool {
	return r.Method != http.MethodGet && !readByPost.MatchString(r.Path)
}

// line gives a request as METHOD path body, with the body's keys sorted.
func line(r gcpsim.Request) string {
	var body any
	_ = json.Unmarshal(r.Body, &body)
	return fmt.Sprintf("%s %s %s", r.Method, r.Path, must(json.Marshal(body)))
}

// writes returns every write so far, and fails if the API refused one.
func (w *world) writes() (lines []string) {
	w.Helper()
	for _, r := range w.sim.Log() {
		if r.Reason == "resourceNotReady" || r.Fault != "" {
			continue // transient, and sent again
		}
		if isWrite(r) && r.Status >= 400 {
			w.Fatalf("the API refused %s with %d %s", line(r), r.Status, r.Reason)
		} else if isWrite(r) {
			lines = append(lines, line(r))
		}
	}
	return lines
}

// state returns the simulator's collections, by their paths within the project. Another project's go by their whole paths.
func (w *world) state() map[string][]object {
	var snapshot map[string]json.RawMessage
	must(0, json.Unmarshal(w.sim.Snapshot(), &snapshot))
	state := map[string][]object{}
	for key, value := range snapshot {
		if strings.HasPrefix(key, "projects/") {
			var items []object
			must(0, json.Unmarshal(value, &items))
			state[strings.TrimPrefix(key, "projects/acme/")] = items
		}
	}
	return state
}

// dump returns a collection as JSON.
func (w *world) dump(collection string) string {
	return string(must(json.Marshal(w.state()[collection])))
}

var anyMark = regexp.MustCompile(` ?\[safelb:[^\]]*\]`)

// disown makes all that exists look as if another tool had made it.
func (w *world) disown() { w.edit(func(s string) string { return anyMark.ReplaceAllString(s, "") }) }

// edit goes on in a new simulator, from an edited snapshot.
func (w *world) edit(change func(snapshot string) string) {
	*w = *newWorld(w.tester, []byte(change(string(w.sim.Snapshot()))))
}

// splitProxy gives the IPv6 frontend an HTTPS proxy that something else made, with the same certificates.
func (w *world) splitProxy() {
	w.edit(func(text string) string {
		var snapshot object
		must(0, json.Unmarshal([]byte(text), &snapshot))
		const proxies = "projects/acme/global/targetHttpsProxies"
		mirror := strings.ReplaceAll(string(must(json.Marshal(snapshot[proxies].([]any)[0]))), "shop-https-proxy", "v6-proxy")
		snapshot[proxies] = append(snapshot[proxies].([]any), json.RawMessage(anyMark.ReplaceAllString(mirror, "")))
		for _, rule := range snapshot["projects/acme/global/forwardingRules"].([]any) {
			if rule := rule.(object); rule["name"] == "shop-v6-https" {
				rule["target"] = strings.ReplaceAll(rule["target"].(string), "shop-https-proxy", "v6-proxy")
			}
		}
		return string(must(json.Marshal(snapshot)))
	})
}

// wantMirrorsAlike checks that both proxies of splitProxy have the same certificates.
func (w *world) wantMirrorsAlike() {
	w.Helper()
	var sources []string
	for _, proxy := range w.state()["global/targetHttpsProxies"] {
		list, _ := proxy["sslCertificates"].([]any)
		slices.SortFunc(list, func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
		sources = append(sources, fmt.Sprint(proxy["certificateMap"], list))
	}
	if len(sources) != 2 || sources[0] != sources[1] {
		w.Fatalf("the proxies have %q", sources)
	}
}

// wantImportable imports the load balancer behind a rule, through YAML, and checks that its plan is empty.
func (w *world) wantImportable(rule string) string {
	w.Helper()
	spec, err := lbplan.Import("acme", rule, w.observe(&lbplan.Spec{Project: "acme"}))
	if err != nil {
		w.Fatalf("import: %v", err)
	}
	text := must(specfile.Marshal(spec))
	file, err := specfile.Parse("imported.yaml", text)
	if err != nil {
		w.Fatalf("%v\n%s", err, text)
	}
	if plan, err := lbplan.New(file.Spec, w.observe(file.Spec)); err != nil || !plan.Empty() {
		w.Fatalf("the plan of\n%s\nis %v\n%v", text, err, plan)
	}
	return string(text)
}

// destroy removes what a spec owns.
func (w *world) destroy(spec *lbplan.Spec) *lbplan.Plan {
	w.Helper()
	plan, err := lbplan.Destroy(spec, must(w.cloud.ObserveToDestroy(context.Background(), spec)))
	if err != nil {
		w.Fatalf("destroy: %v", err)
	}
	if result, err := w.cloud.Apply(context.Background(), plan, gcp.Timeout(12*time.Hour), allowAll); err != nil || !result.Complete() {
		w.Fatalf("destroy: %v, %+v\n%s", err, result.Waiting, plan)
	}
	return plan
}
