package acceptance

import (
	"strings"
	"testing"
)

func TestAServiceThatWasIdleDuringTheMigrationCanGetRequests(t *testing.T) {
	const (
		services = "backendServices: [{name: web, healthChecks: [check], backends: [{group: g1}]}, {name: idle, healthChecks: [check], backends: [{group: g2}]}]\n"
		adopted  = "adopt: true\nhttpsProxy: {name: shop-https-proxy}\n"
		migrated = adopted + "type: global-external\n"
		toIdle   = "urlMap: {defaultService: idle}\n"
	)
	leaveBehind := func(w *world, prepare func()) {
		w.apply("type: classic\n" + www + zone + onGroups)
		w.apply(services)
		prepare()
		w.apply(migrated)
	}
	t.Run("adopted", func(t *testing.T) {
		inProject(t, func(w *world) {
			leaveBehind(w, w.disown)
			w.refuses(adopted+toIdle, "idle has the scheme EXTERNAL", "list a new one under another name")
			w.wantOrder(w.apply(migrated+toIdle), `backendServices/idle.*PREPARE`, `backendServices/idle.*"EXTERNAL_MANAGED"`, `urlMaps/shop\b.*idle`)
			w.wantNoOutages()
		})
	})
	t.Run("the spec's own", func(t *testing.T) {
		inProject(t, func(w *world) {
			leaveBehind(w, func() {})
			if writes := strings.Join(w.apply(migrated+services+toIdle), "\n"); strings.Contains(writes, "PREPARE") {
				t.Errorf("it was migrated, where a replacement is quicker:\n%s", writes)
			}
			w.wantNoOutages()
		})
	})
}
