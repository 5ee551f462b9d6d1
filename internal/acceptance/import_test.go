package acceptance

import (
	"bytes"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

func TestImportRefersToAGlobalHealthCheckByPath(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(`
type: regional-internal
region: europe-west1
https: none
frontends: [{address: {subnetwork: apps}}]
urlMap: {defaultService: web}
healthChecks: [{name: check, httpHealthCheck: {requestPath: /unrelated}}]
backendServices: [{name: web, healthChecks: [check], backends: [{group: g1}]}]`)
		w.disown()
		w.editCollections(func(c map[string][]object) {
			c["projects/acme/global/healthChecks"] = []object{{"name": "check", "type": "HTTP", "httpHealthCheck": object{"requestPath": "/healthz"}}}
			c["projects/acme/regions/europe-west1/backendServices"][0]["healthChecks"] = []string{"projects/acme/global/healthChecks/check"}
		})
		text := w.wantImportable("shop-http")
		w.wantText(text, "global/healthChecks/check")
		w.wantNoText(text, "requestPath")
	})
}

// A snapshot may hold several projects, where Observe reads one.
func TestImportFromASnapshotOfTwoProjects(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(cloudRunBackend + "https: none\nfrontends: [{}]")
		w.disown()
		const theirs = "projects/team/global/backendServices/web"
		w.editCollections(func(c map[string][]object) {
			c["projects/acme/global/urlMaps"][0]["defaultService"] = theirs
			c["projects/team/global/backendServices"] = []object{{"name": "web", "loadBalancingScheme": "EXTERNAL_MANAGED", "description": "Theirs"}}
			c["projects/team/global/forwardingRules"] = []object{{"name": "shop-http"}}
		})
		live := must(lbplan.ReadSnapshot(bytes.NewReader(w.sim.Snapshot())))
		spec, err := lbplan.Import("acme", "shop-http", live)
		if err != nil {
			w.Fatalf("import: %v", err)
		}
		text := string(must(specfile.Marshal(spec)))
		w.wantText(text, "defaultService: "+theirs)
		w.wantNoText(text, "Theirs")
		if plan, err := lbplan.New(spec, live); err != nil || !plan.Empty() {
			w.Fatalf("the plan of\n%s\nis %v\n%v", text, err, plan)
		}
	})
}
