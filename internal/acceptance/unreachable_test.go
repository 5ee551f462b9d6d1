package acceptance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const (
	groupInEurope  = "{name: eu, region: europe-west1, cloudRun: {service: web}}"
	groupInAmerica = "{name: us, region: us-east1, cloudRun: {service: web}}"
	inBothRegions  = "networkEndpointGroups: [" + groupInEurope + ", " + groupInAmerica + "]\n"
)

// servedBy returns a site whose one service has these groups.
func servedBy(groups ...string) string {
	return www + zone + "urlMap: {defaultService: web}\nbackendServices: [{name: web, backends: [{group: " + strings.Join(groups, "}, {group: ") + "}]}]\n"
}

func (w *world) wantUnreachable(text, pattern string) {
	w.Helper()
	spec := w.spec(text)
	plan, err := lbplan.New(spec, w.observe(spec))
	if !errors.Is(err, gcp.ErrIncomplete) {
		w.Fatalf("got %v\n%v", err, plan)
	}
	w.wantText(err.Error(), pattern)
}

func TestOutageElsewhereBlocksNothing(t *testing.T) {
	inProject(t, func(w *world) {
		w.sim.SetUnreachable("regions/asia-east1", "zones/us-east1-b")
		spec, began := w.spec(www+cloudRun+zone), time.Now()
		plan := w.plan(spec)
		if took := time.Since(began); took > 10*time.Second {
			w.Fatalf("planning took %s", took)
		}
		w.wantText(plan.String(), "could not reach asia-east1.*us-east1-b")
		time.Sleep(time.Minute) // so that Apply reads again
		w.run(plan)
		w.wantEmpty(spec)
		w.wantImportable("shop-https")
	})
}

func TestRoutingAwayFromARegionThatIsDown(t *testing.T) {
	for name, away := range map[string]string{
		"the group stays listed": servedBy("eu") + inBothRegions,
		"the group goes":         servedBy("eu") + "networkEndpointGroups: [" + groupInEurope + "]\n",
		"another service": www + zone + "urlMap: {defaultService: spare}\n" + inBothRegions +
			"backendServices: [{name: web, backends: [{group: us}, {group: eu}]}, {name: spare, backends: [{group: eu}]}]\n",
	} {
		for typ, front := range map[string]string{"global": "", "cross-region": crossRegion + "http: none\n"} {
			t.Run(typ+"/"+name, func(t *testing.T) {
				inProject(t, func(w *world) {
					w.apply(front + strings.Replace(servedBy("us", "eu")+inBothRegions, "us-east1, cloudRun: {service: web", "us-east1, cloudRun: {service: old", 1))
					w.apply(front + servedBy("us", "eu") + inBothRegions) // now the group there has a derived name
					w.sim.SetUnreachable("regions/us-east1")
					w.wantEmpty(w.spec(front + servedBy("us", "eu") + inBothRegions))
					if writes := w.apply(front + away); len(writes) == 0 {
						w.Fatalf("nothing was written")
					}
					w.sim.SetUnreachable()
					w.apply(front + away)
					if left := strings.Contains(w.dump("regions/us-east1/networkEndpointGroups"), "us-"); left != strings.Contains(away, groupInAmerica) {
						w.Fatalf("after the outage, the group is left: %t", left)
					}
				})
			})
		}
	}
}

func TestCrossRegionBalancerOutlivesTheRegionOfItsFrontend(t *testing.T) {
	inProject(t, func(w *world) {
		const internal = "type: cross-region-internal\nhttp: none\n"
		w.apply(crossRegion + "http: none\n" + servedBy("us", "eu") + inBothRegions)
		w.sim.SetUnreachable("regions/europe-west1")
		w.wantWrites(w.apply(crossRegion+"http: none\n"+servedBy("us")+inBothRegions), "^PATCH .*backendServices/web")
		w.wantEmpty(w.spec(internal + servedBy("us") + inBothRegions))
		w.refuses(internal+"frontends: []\n"+servedBy("us")+inBothRegions, "frontends: they cannot change while the address in europe-west1")
	})
}

func TestZoneThatIsDownHoldsNoWaitForHealth(t *testing.T) {
	inProject(t, func(w *world) {
		w.edit(func(snapshot string) string {
			return strings.Replace(snapshot, "{", `{"projects/acme/zones/europe-west1-c/instanceGroups": [{"name": "far", "namedPorts": [{"name": "http", "port": 80}]}],`, 1)
		})
		site := func(groups ...string) string {
			return strings.Replace(servedBy(groups...), "name: web,", "name: web, healthChecks: [check],", 1) + "healthChecks: [{name: check, httpHealthCheck: {port: 80}}]\n"
		}
		w.apply(site("far", "g1", "g2"))
		w.sim.SetUnreachable("zones/europe-west1-c")
		w.sim.SetUnhealthyGroups(must(refs.Parse("projects/acme/zones/europe-west1-c/instanceGroups/far")))
		w.wantUnreachable(site("far"), "backendServices/web would serve only from there")
		w.wantWrites(w.apply(site("far", "g1")), "^PATCH .*instanceGroups/far")
		w.wantWrites(w.apply(site("g1")), "^PATCH .*instanceGroups/g1")
		w.refuses(site("g1", "far"), "could not reach europe-west1-c")
	})
}

func TestWhatIsUnreachableIsNotTakenAsAbsent(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(servedBy("us", "eu") + inBothRegions + "healthChecks: [{name: spare, tcpHealthCheck: {port: 80}}]\n")
		w.apply("name: other\n" + regional + "urlMap: {name: other, defaultUrlRedirect: {hostRedirect: example.org}}\n")
		w.sim.SetUnreachable("regions/europe-west1")

		w.wantUnreachable("name: other\n"+regional+"urlMap: {name: other}\n", "where the load balancer is")
		w.wantUnreachable("name: other\nurlMap: {name: other, defaultUrlRedirect: {hostRedirect: example.org}}\n", "give the spec's type")
		w.wantUnreachable(servedBy("eu")+inBothRegions, "would serve only from there")
		w.wantUnreachable(servedBy("us", "new")+strings.Replace(inBothRegions, "name: eu", "name: new", 1), "would start to use networkEndpointGroups/new")
		if _, err := lbplan.Import("acme", "shop-https", w.observe(&lbplan.Spec{Project: "acme"})); !errors.Is(err, lbplan.ErrIncomplete) {
			w.Fatalf("import: %v", err)
		}

		// A regional service may use a global health check, and a snapshot remembers that none could be seen.
		spec := w.spec(servedBy("us", "eu") + inBothRegions + "healthChecks: []\n")
		live := must(lbplan.ReadSnapshot(bytes.NewReader(must(json.Marshal(w.observe(spec))))))
		if plan := must(lbplan.New(spec, live)); !plan.Empty() || !strings.Contains(fmt.Sprint(plan.Notes), "healthChecks/spare is no longer wanted, but stays for now") {
			w.Fatalf("%s", plan)
		}
		w.sim.SetUnreachable()
		w.wantWrites(w.applySpec(spec), "^DELETE .*healthChecks/spare")
	})
}

func TestBlipIsNoOutage(t *testing.T) {
	inProject(t, func(w *world) {
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PartialList, Count: 2})
		if live := w.observe(w.spec(www + cloudRun)); len(live.Unreachable) > 0 {
			w.Fatalf("got %v", live.Unreachable)
		}
	})
}

func TestRegionalBalancerDoesWithoutItsListOfGroups(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(regional + cloudRun)
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PartialList, Path: regexp.MustCompile("aggregated/networkEndpointGroups"), Count: gcpsim.Forever})
		w.wantWrites(w.apply(regional+strings.Replace(cloudRun, "name: web,", "name: web, logConfig: {enable: true},", 1)), "backendServices/web")
	})
}

func TestDestroyLeavesWhatIsUnreachableForLater(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec(servedBy("us", "eu") + inBothRegions)
		w.applySpec(spec)
		w.sim.SetUnreachable("regions/us-east1")
		w.wantText(w.destroy(spec).String(), "could not reach us-east1")
		w.sim.SetUnreachable()
		before := len(w.writes())
		w.destroy(spec)
		w.wantWrites(w.writes()[before:], "^DELETE .*us-east1/networkEndpointGroups/us")
	})
}
