package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
)

// An interrupted run has left a URL map with routes that are no longer wanted, and no proxy has it yet.
func TestAProxyTakesUpALeftOverMapOnceItsNewRoutesHaveSpread(t *testing.T) {
	for name, c := range map[string]struct{ abandoned, wanted, urlMap, proxy string }{
		"HTTP": {"httpUrlMap: {defaultService: web}\n", "httpUrlMap: {defaultUrlRedirect: {httpsRedirect: true}}\n", "shop-http", "targetHttpProxies"},
		"HTTPS": {
			"urlMap: {name: next, defaultUrlRedirect: {hostRedirect: example.org}}\n", "urlMap: {name: next, defaultService: web}\n", "next", "targetHttpsProxies",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + cloudRun)
				w.interruptAfter(c.abandoned, "create global/urlMaps/"+c.urlMap)
				time.Sleep(time.Hour)
				w.wantSteps(w.plan(w.spec(c.wanted)), "change global/urlMaps/"+c.urlMap, "settle", "change global/"+c.proxy)
				w.interruptAfter(c.wanted, "change global/urlMaps/"+c.urlMap)
				w.wantSteps(w.plan(w.spec(c.wanted)), "settle", "change global/"+c.proxy)
				w.applyLosingNothing(c.wanted)
			})
		})
	}
}

func TestRulesMoveToALeftOverProxyOnceItsMapHasItsNewRoutes(t *testing.T) {
	inProject(t, func(w *world) {
		const proxy = "httpsProxy: {name: second}\n"
		w.apply(www + zone + cloudRun)
		w.interruptAfter(proxy+"urlMap: {name: next, defaultUrlRedirect: {hostRedirect: example.org}}\n", "create global/targetHttpsProxies")
		time.Sleep(time.Hour)
		const wanted = proxy + "urlMap: {name: next, defaultService: web}\n"
		w.wantSteps(w.plan(w.spec(wanted)), "change global/urlMaps/next", "settle", "change global/forwardingRules/shop-https")
		w.applyLosingNothing(wanted)
	})
}

func TestVerifyWantsALeftOverMapsNewRoutesToSpread(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun)
		w.interruptAfter("urlMap: {name: next, defaultUrlRedirect: {hostRedirect: example.org}}\n", "create global/urlMaps/next")
		time.Sleep(time.Hour)
		spec := w.spec("urlMap: {name: next, defaultService: web}\n")
		state, plan := w.observe(spec), w.plan(spec)
		for _, s := range plan.Steps {
			if strings.HasPrefix(string(s.ID), "settle") {
				s.Wait.Duration = time.Second
			}
		}
		w.wantText(fmt.Sprint(lbplan.Verify(plan, state)), "neither the old nor the new URL map")
	})
}

func TestHTTPGetsANewBackendAsTheHTTPSProxyIsReplaced(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		const retagged = "urlMap: {defaultService: web, headerAction: {responseHeadersToRemove: [server]}}\n"
		w.apply(webAndNext+retagged+"httpsProxy: {name: second}\nhttpUrlMap: {defaultService: next}\n", lbplan.WeakensSecurity)
		w.wantServed("https://www.example.com/", "http://www.example.com/")
		w.wantNoOutages()
	})
}

func TestHTTPComesBackJustAfterItsProxyIsDeleted(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + cloudRun)
		w.interruptAfter("http: none\n", "delete global/targetHttpProxies")
		w.finish("http: serve\n")
		time.Sleep(time.Hour)
		w.wantServed("http://www.example.com/")
		w.wantGone("shop-redirect")
	})
}
