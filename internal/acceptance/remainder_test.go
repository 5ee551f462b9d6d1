package acceptance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

func reopen(plan *lbplan.Plan) *lbplan.Plan {
	return must(lbplan.ReadPlan(bytes.NewReader(must(json.Marshal(plan)))))
}

// finishSaved applies a saved plan in runs that sit out no wait, or else after about one write.
func (w *world) finishSaved(saved *lbplan.Plan, spec *lbplan.Spec, afterEachWrite bool) {
	w.Helper()
	var rest *lbplan.Plan
	for range 60 {
		next, err := w.cloud.Remainder(context.Background(), reopen(saved), spec)
		if err != nil {
			w.Fatalf("%v\n%s\nThe last run had:\n%v\nThe spec now gives:\n%s", err, saved, rest, w.plan(spec))
		}
		if rest = next; rest.Empty() {
			return
		}
		ctx, stop := context.WithCancel(context.Background())
		_, err = w.cloud.Apply(ctx, rest, allowAll, gcp.NeverBlock(), gcp.OnEvent(func(e gcp.Event) {
			if afterEachWrite && e.Kind == gcp.StepDone && slices.ContainsFunc(rest.Steps, func(s lbplan.Step) bool { return s.ID == e.Step && s.Wait == nil }) {
				stop()
			}
		}))
		if stop(); err != nil && !errors.Is(err, context.Canceled) {
			w.Fatalf("%v\n%s", err, rest)
		}
		time.Sleep(9 * time.Minute)
	}
	w.Fatalf("it never ends:\n%s", rest)
}

func TestSavedPlanIsFinishedByShortRuns(t *testing.T) {
	for _, folder := range finishingScenarios("core-remove-domain", "traffic-new-backend", "certs-fresh-map") {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				want := readExpectation(folder)
				w, spec := newWorld(t, must(os.ReadFile(filepath.Join(folder, "current.json")))), want.spec(folder)
				w.finishSaved(w.plan(spec), spec, true)
				checkState(t, want, w.state())
				checkOutages(t, want, w)
				w.wantEmpty(spec)
			})
		})
	}
}

func TestWhatGoogleFillsInDoesNotMakeASavedPlanStale(t *testing.T) {
	inProject(t, func(w *world) {
		const cached = "urlMap: {defaultService: web}\nhttps: none\nfrontends: [{address: {name: ip}}]\n" +
			"backendBuckets: [{name: files, bucketName: files, enableCdn: true}]\n" +
			"networkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: web}}]\n" +
			"backendServices: [{name: web, backends: [{group: run}], enableCDN: true, logConfig: {enable: true}"
		spec := w.spec(cached + "}]")
		saved := w.plan(spec)
		w.finishSaved(saved, spec, false)

		w.apply(cached + ", cdnPolicy: {serveWhileStale: 60}}]")
		if _, err := w.cloud.Remainder(context.Background(), saved, spec); !errors.Is(err, gcp.ErrStale) {
			w.Fatalf("after another's change to the policy: %v", err)
		}
	})
}

func TestRandomSavedPlansAreFinishedByShortRuns(t *testing.T) {
	t.Parallel()
	seeded.CheckN(t, 2, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s, seed := drawSite(t), projectSeed
			if !s.HasZone {
				seed = seedWithoutZone
			}
			w := newWorld(t, seed)
			for range 2 {
				spec := w.siteSpec(s)
				saved, err := lbplan.New(spec, w.observe(spec))
				if isEarned(err) {
					return
				}
				w.finishSaved(must(saved, err), spec, false)
				for range rapid.IntRange(1, 3).Draw(t, "edits") {
					s.change(t)
				}
			}
		})
	})
}

func TestSavedDestructionIsFinishedByShortRuns(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec(onGroup("g1"))
		w.applySpec(spec)
		w.finishSaved(must(lbplan.Destroy(spec, w.observe(spec))), spec, false)
		if left := string(w.sim.Snapshot()); strings.Contains(left, "[safelb:shop]") {
			w.Fatalf("left: %s", anyMark.FindAllString(left, -1))
		}
	})
}

func TestPartlyRunPlanIsStaleAfterAnyOtherChange(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(onGroup("g1") + compute)
		text := strings.Replace(onGroup("g2"), www, "domains: [www.example.com, a.example.com]\n", 1) + compute
		saved := w.plan(w.spec(text))
		must(w.cloud.Apply(context.Background(), saved, gcp.Timeout(2*time.Minute)))
		halfway := w.sim.Snapshot()
		set := func(collection, name, field string, value any) func(map[string]any) {
			return func(snapshot map[string]any) {
				for _, item := range snapshot["projects/acme/"+collection].([]any) {
					if item := item.(object); item["name"] == name {
						item[field] = value
					}
				}
			}
		}
		for name, test := range map[string]struct {
			change func(map[string]any)
			spec   string
		}{
			"nothing":             {func(map[string]any) {}, text},
			"what it builds on":   {set("global/healthChecks", "c", "checkIntervalSec", 9), text},
			"what it created":     {set("global/backendServices", "g2", "timeoutSec", 99), text},
			"what it will delete": {set("global/backendServices", "g1", "timeoutSec", 99), text},
			"what it rewrites":    {set("global/urlMaps", "shop", "headerAction", object{"requestHeadersToRemove": []string{"x"}}), text},
			"what it patched":     {set("global/targetHttpsProxies", "shop-https-proxy", "quicOverride", "DISABLE"), text},
			"its record":          {set("managedZones/example/rrsets", "a.example.com.", "ttl", 7), text},
			"more in the spec":    {func(map[string]any) {}, strings.Replace(text, "a.example.com", "a.example.com, b.example.com", 1)},
			"the spec's route":    {func(map[string]any) {}, strings.Replace(text, "defaultService: g2", "defaultService: g1", 1)},
		} {
			var snapshot object
			must(0, json.Unmarshal(halfway, &snapshot))
			test.change(snapshot)
			_, err := newWorld(t, must(json.Marshal(snapshot))).cloud.Remainder(context.Background(), reopen(saved), w.spec(test.spec))
			if name == "nothing" && err != nil || name != "nothing" && !errors.Is(err, gcp.ErrStale) {
				w.Fatalf("with a change to %s, got %v", name, err)
			}
		}
	})
}

func TestSavedPlanKnowsAnEndpointThatTakesTheDefaultPort(t *testing.T) {
	inProject(t, func(w *world) {
		const text = www + `urlMap: {defaultService: web}
backendServices: [{name: web, protocol: HTTPS, backends: [{group: origin}]}]
networkEndpointGroups: [{name: origin, networkEndpointType: INTERNET_FQDN_PORT, defaultPort: 443, endpoints: [{fqdn: %s}]}]
` + zone
		for _, origin := range []string{"old.example.net", "new.example.net"} {
			spec := w.spec(fmt.Sprintf(text, origin))
			w.finishSaved(w.plan(spec), spec, true)
			w.wantEmpty(spec)
		}
	})
}
