package acceptance

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/refs"
)

// onGroup is a site whose only service has one instance group, and is named after it.
func onGroup(group string) string {
	return www + zone + "healthChecks: [{name: c, type: HTTP}]\nurlMap: {defaultService: " + group + "}\n" +
		"backendServices: [{name: " + group + ", healthChecks: [c], backends: [{group: " + group + "}]}]\n"
}

// timed plans and applies a spec, and says how long that took and what it wrote.
func (w *world) timed(text string, options ...gcp.ApplyOption) (result *gcp.Result, took time.Duration, writes string) {
	w.Helper()
	began, before := time.Now(), len(w.writes())
	result, err := w.cloud.Apply(context.Background(), w.plan(w.spec(text)), options...)
	if err != nil {
		w.Fatalf("apply: %v", err)
	}
	return result, time.Since(began), strings.Join(w.writes()[before:], "\n")
}

func TestStagesOfASwitch(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(onGroup("g1"))
		result, _, writes := w.timed(onGroup("g2"), gcp.Until(gcp.Switched))
		switched := time.Now()
		if result.Reached != gcp.Switched || result.Complete() || strings.Contains(writes, "DELETE") || result.NextPass.Sub(w.sim.Now()) < 9*time.Minute {
			w.Fatalf("got %+v after\n%s", result, writes)
		}
		if result, _, _ = w.timed(onGroup("g2"), gcp.Until(gcp.Spread), gcp.Timeout(time.Minute)); result.Reached != "" {
			w.Fatalf("a minute after the switch, it has %s", result.Reached)
		}
		result, _, writes = w.timed(onGroup("g2"), gcp.Until(gcp.Spread))
		if since := time.Since(switched); result.Reached != gcp.Spread || writes != "" || since.Round(time.Minute) != 5*time.Minute {
			w.Fatalf("got %+v, %s after the switch, and\n%s", result, since, writes)
		}
		w.wantWrites(w.apply(onGroup("g2")), `^DELETE \S*/g1`)
	})
}

func TestTheNextPassHasSomethingToDo(t *testing.T) {
	site := onGroup("g1")
	twoDomains := strings.Replace(site, www, "domains: [www.example.com, a.example.com]\n", 1)
	for name, change := range map[string]struct {
		from, to string
		option   gcp.ApplyOption
	}{
		"a new backend": {from: site, to: onGroup("g2")},
		"an emergency":  {from: site, to: onGroup("g2"), option: gcp.Emergency()},
		"a domain goes": {from: twoDomains, to: site},
		"a new address": {from: site, to: site + "frontends: [{address: {name: next}}]\n"},
		"a new site":    {from: zone, to: twoDomains},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(change.from)
				result, _, _ := w.timed(change.to, allowAll, change.option, gcp.Until(gcp.Switched))
				for !result.Complete() {
					pause := result.NextPass.Sub(w.sim.Now())
					time.Sleep(pause)
					var writes string
					if result, _, writes = w.timed(change.to, allowAll, gcp.Until(gcp.Switched)); pause > 40*time.Minute || writes == "" && !result.Complete() {
						w.Fatalf("after %s, it wrote %q and still waits for %+v", pause, writes, result.Waiting)
					}
				}
			})
		})
	}
}

func TestEmergencyKeepsTheWayBack(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(onGroup("g1"))
		w.sim.SetUnhealthyGroups(must(refs.Parse(groups + "g2")))
		result, took, writes := w.timed(onGroup("g2"), gcp.Emergency(), gcp.Until(gcp.Switched))
		if w.wantText(writes, `"defaultService":"[^"]*/g2"`); took > time.Minute || len(result.Skipped) != 2 || result.Reached != gcp.Switched {
			w.Fatalf("got %+v after %s", result, took)
		}
		// Back again, to a backend that is healthy. What it replaces goes only after the whole drain.
		_, took, writes = w.timed(onGroup("g1"), gcp.Emergency())
		if w.wantText(writes, `DELETE \S*/g2`); took < 10*time.Minute {
			w.Fatalf("the deletion came after %s", took)
		}
		if _, _, writes = w.timed(onGroup("g2"), gcp.Emergency(), gcp.Timeout(time.Hour)); strings.Contains(writes, "DELETE") {
			w.Fatalf("the healthy backend was deleted:\n%s", writes)
		}
		_, err := w.cloud.Apply(context.Background(), w.plan(w.spec(strings.Replace(onGroup("g2"), "www.", "a.", 1))), gcp.Emergency())
		if _, isRefused := errors.AsType[*gcp.HazardError](err); !isRefused {
			w.Fatalf("dropping a domain gave %v", err)
		}
	})
}

func TestWaitingForAPersonIsSaidAtOnce(t *testing.T) {
	for name, test := range map[string]struct{ spec, stuck, task string }{
		"authorization": {"domains: [www.example.com, a.example.net]\ncertificates: {authorization: dns}\n" + zone, "a.example.net", `publish _acme-challenge\S+ CNAME \S+`},
		"address":       {"domains: [www.example.com, a.example.net]\n" + zone + compute, "a.example.net", `publish a.example.net\.? A \d`},
		"delegation":    {"domains: [www.example.com, example.org]\nzones: [{name: example}, {name: org, dnsName: example.org}]\n", "example.org", `delegate example.org\.? to ns-`},
		"nobody":        {"domains: [www.example.com, a.example.com]\n" + zone, "a.example.com", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + cloudRun + zone + map[string]string{"address": compute}[name])
				w.sim.SetStuckDomains(test.stuck)
				var said []string
				result, _, _ := w.timed(test.spec+cloudRun, gcp.Timeout(6*time.Minute), gcp.OnEvent(func(e gcp.Event) {
					if e.Kind == gcp.Blocked {
						said = append(said, e.Message)
					}
				}))
				needsPerson := slices.ContainsFunc(result.Waiting, func(w gcp.Waiting) bool { return w.Needs != "" })
				if needsPerson != (test.task != "") || needsPerson != (len(said) == 1) {
					w.Fatalf("it said %q, and ended with %+v", said, result.Waiting)
				}
				w.wantText(strings.Join(said, ""), test.task)
			})
		})
	}
}

func TestExpectedDurationIncludesPacing(t *testing.T) {
	inProject(t, func(w *world) {
		duration := func(n int) time.Duration {
			spec := w.spec("domains: [" + numbered(n, "t%d.example.com") + "]\n" + cloudRun + zone)
			return must(lbplan.New(spec, w.observe(spec))).Duration()
		}
		// Each domain takes two requests before it can be issued, and 300 go in a minute.
		if more := duration(500) - duration(1); more < 3*time.Minute || more > 4*time.Minute {
			w.Fatalf("500 domains take %s longer than one", more)
		}
	})
}
