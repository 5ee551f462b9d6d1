package acceptance

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

func TestHostsOnEachType(t *testing.T) {
	for _, typ := range []string{"classic", "regional-external"} {
		t.Run(typ, func(t *testing.T) {
			inProject(t, func(w *world) {
				owner := must(specfile.Read("../../examples/specs/" + typ + ".yaml")).Spec
				w.applySpec(owner)
				spec := w.spec("name: a\nurlMap: {name: " + owner.Name + "}\nhosts: [{names: [a.example.com], defaultService: a}]\n" +
					"healthChecks: [{name: a, httpHealthCheck: {port: 80}}]\nbackendServices: [{name: a, healthChecks: [a], backends: [{group: g3}]}]")
				w.applySpec(spec)
				w.wantEmpty(owner)
				w.wantText(string(w.sim.Snapshot()), `a\.example\.com`)
				if w.destroy(spec); strings.Contains(string(w.sim.Snapshot()), "[safelb:a]") {
					w.Fatalf("the destroy leaves something")
				}
			})
		})
	}
}

func TestBackendsOfHostsChangeSafely(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(lodger("a") + "domains: [a.example.com]\nzones: [{name: example, dnsName: example.com}]")
		w.wantEmpty(w.spec(landlord(wwwRule)))
		w.apply("name: b\nurlMap: {name: shop}\nhosts: [{names: [b.example.com], defaultService: a}]")
		// The spec's hosts are left out, and still follow their backend's replacement. The other spec's do not.
		onRun := "name: a\nbackendServices: [{name: a, backends: [{group: run}]}]\nnetworkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: app}}]\nomitted: reset"
		w.apply(onRun)
		w.wantOrder(w.apply("omitted: reset\nnetworkEndpointGroups: []\nname: a\nbackendServices: [{name: a, healthChecks: [http], backends: [{group: g2}]}]"), `^PUT .*a\.warm\.safelb`, `^PUT .*backendServices/a-\w{8}`)
		w.wantWrites(w.apply("name: b\nhosts: []"), "^PUT")
		w.wantOrder(w.apply(lodger("a")+"networkEndpointGroups: []"), `^DELETE \S*/backendServices/a\?`)
		// A new probe is tried on a copy, through the spec's own warm-up route.
		w.wantOrder(w.apply(strings.Replace(lodger("a"), "[http]", "[a]", 1)+"healthChecks: [{name: a, httpHealthCheck: {port: 80, requestPath: /up}}]"), `^PUT .*a\.warm\.safelb`)
		w.wantHosts("a", "www")
	})
}

func TestHostsOnAMapThatRedirectsTheRest(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(strings.Replace(landlord(wwwRule), "urlMap: {defaultService: web", "urlMap: {defaultUrlRedirect: {hostRedirect: www.example.com}", 1))
		w.apply(lodger("a"))
		w.apply(team("a", "[]"))
		w.apply(lodger("a"))
		w.destroy(w.spec(lodger("a")))
		w.wantHosts("www")
	})
}

// Lists are read side by side, so the map can refer to a backend that another job made a moment later.
func TestAnotherOwnersBackendMayBeMissingFromTheLists(t *testing.T) {
	onSharedMap(t, func(w *world) {
		w.apply(lodger("a"))
		for _, text := range []string{lodger("b"), landlord("")} {
			var snapshot object
			must(0, json.Unmarshal(must(json.Marshal(w.observe(w.spec(text)))), &snapshot))
			const services = "projects/acme/global/backendServices"
			snapshot[services] = slices.DeleteFunc(snapshot[services].([]any), func(s any) bool { return s.(object)["name"] == "a" })
			plan, err := lbplan.New(w.spec(text), must(lbplan.ReadSnapshot(bytes.NewReader(must(json.Marshal(snapshot))))))
			if err == nil {
				_, err = w.cloud.Apply(context.Background(), plan)
			}
			if err != nil {
				w.Fatalf("%v", err)
			}
		}
		w.wantHosts("a", "b")
	})
}

func TestTheOwnersDestroyNamesOthersHosts(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec(landlord(wwwRule))
		w.applySpec(spec)
		w.apply(lodger("a"))
		w.wantText(w.destroy(spec).String(), `drops-domain: a\.example\.com\s+.*belongs to the spec "a"`)
		if w.destroy(w.spec(lodger("a"))); strings.Contains(string(w.sim.Snapshot()), "[safelb:a]") {
			w.Fatalf("the destroy leaves something")
		}
	})
}
