package acceptance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
)

var sharedMap = refs.Ref{Project: "acme", Kind: refs.URLMaps, Name: "shop"}

// landlord is the spec that owns the shared load balancer. Its URL map has the given fields too.
func landlord(fields string) string {
	return `omitted: reset
domains: [www.example.com, "*.example.com"]
zones: [{name: example, dnsName: example.com, description: Made by hand}]
healthChecks: [{name: http, httpHealthCheck: {port: 80}}]
backendServices: [{name: web, healthChecks: [http], backends: [{group: g1}]}]
urlMap: {defaultService: web, ` + fields + "}\n"
}

const wwwRule = "hostRules: [{hosts: [www.example.com], pathMatcher: www}], pathMatchers: [{name: www, defaultService: web}]"

// team is a spec with a backend of its own name, and the given hosts.
func team(name, hosts string) string {
	return fmt.Sprintf("name: %s\nurlMap: {name: shop}\nhosts: %s\nbackendServices: [{name: %[1]s, healthChecks: [http], backends: [{group: g2}]}]\n", name, hosts)
}

// lodger is a team whose host has its name.
func lodger(name string) string {
	return team(name, fmt.Sprintf("[{names: [%s.example.com], defaultService: %[1]s}]", name))
}

func onSharedMap(t *testing.T, test func(*world)) {
	t.Helper()
	inProject(t, func(w *world) {
		w.apply(landlord(wwwRule))
		test(w)
		if outages := w.sim.Outages(); len(outages) > 0 {
			w.Fatalf("outages: %+v", outages)
		}
	})
}

func (w *world) wantHosts(hosts ...string) {
	w.Helper()
	var got []string
	for _, urlMap := range w.state()["global/urlMaps"] {
		rules, _ := urlMap["hostRules"].([]any)
		for _, rule := range rules {
			for _, host := range rule.(object)["hosts"].([]any) {
				got = append(got, strings.TrimSuffix(host.(string), ".example.com"))
			}
		}
	}
	if slices.Sort(got); !slices.Equal(got, hosts) {
		w.Fatalf("the hosts are %q, want %q", got, hosts)
	}
}

func TestEachOwnerLeavesTheOthersHostsAlone(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.wantText(w.plan(w.spec(lodger("a"))).String(), `hosts.*a\.example\.com`, `a\.warm\.safelb\.invalid`)
		w.wantWrites(w.apply(lodger("a")), "^POST .*backendServices", `^PUT .*a\.warm\.safelb\.invalid`, `^PUT .*"description":"\[safelb:a\]","hosts":\["a\.example\.com"\]`)
		w.apply(team("b", "[{names: [B.example.com, c.example.com], name: www, defaultService: web, headerAction: null, routeRules: ["+
			"{priority: 2, matchRules: [{prefixMatch: /x/}], service: b}, {priority: 1, matchRules: [{prefixMatch: /y/}], service: b}]}]"))
		w.wantEmpty(w.spec(landlord(wwwRule)))
		w.wantWrites(w.apply(landlord("")), "^PUT")
		w.wantHosts("a", "b", "c")
		w.wantEmpty(w.spec(lodger("a")))
		w.wantEmpty(w.spec("name: a\nurlMap: {name: shop}"))
		if imported := w.wantImportable("shop-https"); strings.Contains(imported, "hostRules") {
			w.Fatalf("the import holds others' hosts:\n%s", imported)
		}

		w.wantWrites(w.apply(team("b", "[]")), "^PUT")
		w.wantHosts("a")
		w.apply("name: z\nformerly: [a]")
		w.wantText(w.dump("global/urlMaps"), `"\[safelb:z\]","hosts":\["a\.example\.com"\]`)
		if plan := w.destroy(w.spec("name: z")); len(plan.Hazards()) > 0 || strings.Contains(w.dump("global/backendServices"), "[safelb:z]") {
			w.Fatalf("the destroy has hazards, or leaves its backend:\n%s", plan)
		}
		w.wantHosts()
	})
}

func TestHostsThatCannotBeHadAreRefused(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(lodger("a"))
		to := func(names string) string { return team("b", "[{defaultService: b, names: ["+names+"]}]") }
		w.refuses(to("b.example.com, A.example.com."), `hosts\[0\]\.names\[1\].*a\.example\.com.*the spec "a"`)
		w.refuses(to("'www.example.com:443'"), `hosts\[0\]\.names\[0\].*the spec "shop"`)
		w.refuses(landlord(strings.Replace(wwwRule, "www.", "a.", 1)), `urlMap\.hostRules.*a\.example\.com.*the spec "a"`)
		w.refuses(landlord(wwwRule)+"hosts: [{names: [www.example.com], defaultService: web}]", "under both hosts and urlMap")
		w.refuses(landlord("name: other"), `other specs have hosts in it, such as a\.example\.com of the spec "a"`)
		w.refuses(strings.Replace(lodger("a"), "{name: shop}", "{name: other}", 1), `has hosts in the URL map shop`)
		w.refuses(strings.Replace(lodger("b"), "{name: shop}", "{name: other}", 1), `need a URL map that exists`)
		w.refuses(strings.Replace(lodger("b"), "{name: shop}", "{name: shop, description: mine}", 1), `belongs to the spec "shop"`)
		w.refuses(team("b", "[{names: [b.example.com], defaultService: typo}]"), `hosts\[0\]\.defaultService.*"typo"`)
		w.refuses(team("b", "[{names: [b.example.com], defaultService: b, pathRules: [{paths: [x], service: b}]}]"), `hosts\[0\]\.pathRules\[0\]\.paths\[0\]`)
		w.disown()
		w.refuses(to("www.example.com"), "belongs to whatever made the URL map shop")
		w.apply(lodger("b")) // with no adoption
	})
}

func TestBadHostsFailValidation(t *testing.T) {
	for hosts, want := range map[string]string{
		"[{defaultService: a}]":                                        "hosts[0].names: give at least one",
		"[{names: [a.example.com]}]":                                   "hosts[0]: say where its requests go",
		"[{names: ['*'], defaultService: a}]":                          "belong to the URL map's owner",
		"[{names: [a.warm.safelb.invalid], defaultService: a}]":        "nobody can ask",
		"[{names: ['https://a.example.com/'], defaultService: a}]":     "is not a host name",
		"[{names: [''], defaultService: a}]":                           "hosts[0].names[0]",
		"[{names: ['a.*.example.com'], defaultService: a}]":            "hosts[0].names[0]",
		"[{names: [a.example.com, A.example.com], defaultService: a}]": "is at hosts[0].names[0] too",
		"[{names: [a.example.com], name: No_Name, defaultService: a}]": "hosts[0].name",
	} {
		file, err := specfile.Parse("spec.yaml", []byte("project: acme\n"+team("a", hosts)))
		if err == nil {
			err = file.Spec.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("hosts: %s: got %v, want %q", hosts, err, want)
		}
	}
}

func TestAnotherOwnersEditMakesNoPlanStale(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(lodger("gone"))
		saved := func(text string) *lbplan.Plan {
			return must(lbplan.ReadPlan(bytes.NewReader(must(json.Marshal(w.plan(w.spec(text)))))))
		}
		slower := strings.Replace(landlord(strings.Replace(wwwRule, "www.", "shop.", 1)), "{name: web,", "{name: web, timeoutSec: 60,", 1)
		owner, a, b, rival := saved(slower), saved(lodger("a")), saved(lodger("b")), saved(team("c", "[{names: [a.example.com], defaultService: c}]"))
		twin := saved(team("a", "[{names: [twin.example.com], defaultService: web}]"))
		w.destroy(w.spec(lodger("gone")))
		w.run(a)
		w.interruptAt(b, "urlMaps", 1)
		w.run(owner)
		w.run(must(w.cloud.Remainder(context.Background(), b, w.spec(lodger("b")))))
		w.wantHosts("a", "b", "shop")

		writes := len(w.writes())
		for plan, want := range map[*lbplan.Plan]string{rival: `the spec "a" took the host a\.example\.com`, twin: "after the plan was made"} {
			_, err := w.cloud.Apply(context.Background(), plan)
			if w.wantText(fmt.Sprint(err), want); !errors.Is(err, gcp.ErrStale) || len(w.writes()) > writes {
				w.Fatalf("got %v after %d writes", err, len(w.writes())-writes)
			}
		}
	})
}

func TestOfTwoJobsForOneHostOneLoses(t *testing.T) {
	onSharedMap(t, func(w *world) {
		errs := make(chan error)
		for _, name := range []string{"a", "b"} {
			plan := w.plan(w.spec(team(name, "[{names: [x.example.com], defaultService: "+name+"}]")))
			go func() {
				_, err := w.cloud.Apply(context.Background(), plan)
				errs <- err
			}()
		}
		if won, lost := <-errs, <-errs; won != nil || !errors.Is(lost, gcp.ErrStale) {
			w.Fatalf("got %v and %v", won, lost)
		}
	})
}

func TestAWriteIsMadeAgainOnTheMapThatAnotherHasChanged(t *testing.T) {
	onSharedMap(t, func(w *world) {
		onWeb := func(name string) *lbplan.Plan {
			return w.plan(w.spec(fmt.Sprintf("name: %s\nurlMap: {name: shop}\nhosts: [{names: [%[1]s.example.com], defaultService: web}]", name)))
		}
		a, b := onWeb("a"), onWeb("b")
		w.sim.BeforeRequest(func(r gcpsim.Request) {
			if r.Method == http.MethodPut {
				w.sim.BeforeRequest(nil)
				w.run(b)
			}
		})
		w.run(a)
		w.wantHosts("a", "b", "www")
		if !slices.ContainsFunc(w.sim.Log(), func(r gcpsim.Request) bool { return r.Status == http.StatusPreconditionFailed }) {
			w.Fatalf("no fingerprint was refused")
		}
	})
}

// A job that never blocks has only Google's record to tell it how long it has waited.
func TestOthersWritesRestartNoWait(t *testing.T) {
	onSharedMap(t, func(w *world) {
		writes := 0
		passesUntilDone := func(text string, busy func(host string) string) time.Duration {
			start := time.Now()
			for plan := w.plan(w.spec(text)); !plan.Empty() && time.Since(start) < time.Hour; plan = w.plan(w.spec(text)) {
				writes++
				w.run(w.plan(w.spec(busy(fmt.Sprintf("busy%d.example.com", writes)))))
				must(w.cloud.Apply(context.Background(), plan, gcp.NeverBlock()))
				time.Sleep(2 * time.Minute)
			}
			return time.Since(start)
		}
		byOwner := func(host string) string { return landlord(strings.Replace(wwwRule, "www.example.com", host, 1)) }
		byGuest := func(host string) string {
			return "name: busy\nurlMap: {name: shop}\nhosts: [{names: [" + host + "], defaultService: web}]"
		}
		if took := passesUntilDone(lodger("a"), byOwner); took > 12*time.Minute {
			w.Fatalf("the warm-up took %v", took)
		}
		if took := passesUntilDone("name: a\nhosts: []\nbackendServices: []", byGuest); took < 10*time.Minute || took > 17*time.Minute {
			w.Fatalf("the drain took %v", took)
		}
	})
}

func TestAnOwnerWaitsOnceAnotherHasLeftItsBackend(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(strings.Replace(landlord(wwwRule), "backendServices: [", "backendServices: [{name: api, healthChecks: [http], backends: [{group: g3}]}, ", 1))
		w.apply("name: a\nurlMap: {name: shop}\nhosts: [{names: [a.example.com], defaultService: api}]")
		w.run(w.plan(w.spec("name: a\nhosts: []")))
		start := time.Now()
		if w.run(w.plan(w.spec(landlord(wwwRule)))); time.Since(start) < 9*time.Minute {
			w.Fatalf("the backend was deleted after %v", time.Since(start))
		}
	})
}

func TestLeftoverWarmUpRoutes(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(lodger("a"))
		w.interruptAt(w.plan(w.spec(lodger("b"))), "urlMaps", 1)
		w.wantEmpty(w.spec(landlord(wwwRule)))
		w.wantEmpty(w.spec(lodger("a")))

		// This is the route that the first release left.
		w.edit(func(snapshot string) string {
			return strings.NewReplacer(
				`"hostRules":[`, `"hostRules":[{"hosts": ["warm.safelb.invalid"], "pathMatcher": "safelb-warm"}, `,
				`"pathMatchers":[`, `"pathMatchers":[{"name": "safelb-warm", "defaultUrlRedirect": {"hostRedirect": "safelb.invalid"}}, `,
			).Replace(snapshot)
		})
		w.wantHosts("a", "b.warm.safelb.invalid", "warm.safelb.invalid", "www")
		w.wantEmpty(w.spec(lodger("a")))
		w.wantEmpty(w.spec("name: onlooker\nurlMap: {name: shop}"))

		spec := w.spec(landlord(wwwRule))
		spec.URLMap = &computepb.UrlMap{}
		must(0, w.observe(spec).Decode(sharedMap, spec.URLMap))
		if decoded := spec.URLMap.String(); strings.Contains(decoded, "warm") || !strings.Contains(decoded, "a.example.com") {
			w.Fatalf("decoded %s", decoded)
		}
		w.wantWrites(w.applySpec(spec), "^PUT")
		w.wantHosts("a", "b.warm.safelb.invalid", "www")
		w.destroy(w.spec(lodger("b")))
		w.destroy(w.spec(lodger("a")))
		w.wantHosts("www")

		// The owner's copy of a host that has gone since does not bring it back.
		w.wantEmpty(spec)
		w.wantText(w.plan(spec).String(), `mark of a that differ`)
	})
}

func TestHostsKeepTheirProtection(t *testing.T) {
	onSharedMap(t, func(w *world) {
		guarded := strings.NewReplacer("healthChecks:", "securityPolicy: armor, healthChecks:", "g2", "g3").Replace(lodger("a"))
		w.apply(guarded)
		plan := w.plan(w.spec(strings.Replace(guarded, "defaultService: a", "defaultService: web", 1)))
		if !slices.Equal(hazardsOf(plan), []lbplan.HazardKind{lbplan.WeakensSecurity}) {
			w.Fatalf("want a hazard:\n%s", plan)
		}

		// Verify lays a saved plan over the map as it is by then.
		plan = w.plan(w.spec(team("b", "[{names: [x.example.com], defaultService: b}]")))
		w.apply(strings.Replace(guarded, "[a.example.com]", "[a.example.com, '*.example.com']", 1))
		if _, err := w.cloud.Apply(context.Background(), plan); !errors.Is(err, gcp.ErrStale) {
			w.Fatalf("got %v for a plan that now takes requests from a protected backend", err)
		}
	})
}

// Live maps and Google's record hold these, so every later release must know them.
func TestMarksOnASharedMapNeverChange(t *testing.T) {
	onSharedMap(t, func(w *world) {
		spec := w.spec(lodger("a"))
		w.run(w.plan(spec))
		w.wantOrder(w.writes(), `requestId=5afe1b00-[-0-9a-f]{19}ca978112.*"hosts":\["a\.warm\.safelb\.invalid"\],"pathMatcher":"safelb-warm-ca978112"`)
		if writers := w.observe(spec).History.Writers[sharedMap]; len(writers) != 1 || writers["ca978112"].IsZero() {
			w.Fatalf("the record has the writers %v", writers)
		}
	})
}
