package acceptance

import "testing"

// The wildcard answers for neither until both have gone. Plain HTTP serves them with no certificate.
func TestDeepSiblingsFallToAWildcardWithNoGap(t *testing.T) {
	const domains = "domains: [www.example.com, '*.example.com']\n"
	removals := map[string]string{
		"listed": zoneListing("{name: a.x, type: A, rrdatas: []}", "{name: b.x, type: A, rrdatas: []}"),
		"pruned": "zones: [{name: example, prune: true}]\n",
	}
	for front, settings := range map[string]string{"plain": plainOnly, "both": byMap + "http: serve\n"} {
		for removal, zones := range removals {
			t.Run(front+"/"+removal, func(t *testing.T) {
				inProject(t, func(w *world) {
					w.apply(domains + settings + cloudRun + zone)
					inExample("a.x.example.com A IP", "b.x.example.com A IP")(w)
					w.interruptAfter(domains+zones, "records example/a.x.")
					w.apply(domains+zones, hazardsOf(w.plan(w.spec(domains+zones)))...)
					w.wantNoOutageOf([]string{"a.x.example.com", "b.x.example.com"})
				})
			})
		}
	}
}
