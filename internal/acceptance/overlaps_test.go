package acceptance

import (
	"errors"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/lbplan"
)

func TestARedirectDoubtsTheSpareNamesOfACertificate(t *testing.T) {
	// The zone shows that blog leads elsewhere. Nothing shows where shop does.
	inProject(t, func(w *world) {
		site := func(http string) *lbplan.Spec {
			spec := w.spec("domains: [www.example.com, a.example.com]\n" + cloudRun + zone + "http: " + http)
			other := keyPair("a.example.com", "blog.example.com", "shop.example.net")
			other.Name = "other"
			spec.Certificates.SelfManaged = []lbplan.SelfManaged{keyPair("www.example.com"), other}
			return spec
		}
		w.applySpec(site("serve"))
		if hazards := w.plan(site("redirect")).Hazards(); len(hazards) != 1 || hazards[0].Subject != "shop.example.net" {
			t.Fatalf("hazards = %v", hazards)
		}
		w.applySpec(site("redirect"), lbplan.Unproven)
	})
}

func TestAPortClosesForANameThatArrivesInTheSameRun(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone + "http: redirect")
		spec, before := w.spec("domains: [www.example.com, a.example.com]\n"+cloudRun+zone+"http: none"), w.picture()
		w.applySpec(spec, lbplan.WeakensSecurity)
		if c := (consent{before: before, after: w.picture()}); !c.mayMeet("a.example.com", "shop-http") || c.mayMeet("blog.example.com", "shop-http") {
			t.Error("only a.example.com arrives at shop-http")
		}
	})
}

func TestRenamingWhileACertificateIsPending(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone + "certificates: {mode: map, authorization: dns}")
		wildcard := "domains: ['*.example.com']\n" + cloudRun + zone
		w.interruptAt(w.plan(w.spec(wildcard)), "create locations/global/certificates/", 1)
		w.apply("name: store\nformerly: [shop]\n" + wildcard)
		w.wantNoText(w.dump("locations/global/certificates"), "safelb:shop")
	})
}

func TestAPrunedNameWaitsForTheWildcardThatItCopies(t *testing.T) {
	inProject(t, func(w *world) {
		// The challenge stays, so blog is still a node, and hides the wildcard.
		const challenge = "{name: _acme-challenge.blog, type: CNAME, rrdatas: [x.authorize.certificatemanager.goog.]}"
		const zones = "adopt: [example]\nzones: [{name: example, dnsName: example.com, prune: false, records: [" + challenge + "]}]\n"
		w.apply("domains: [example.com]\n" + cloudRun + zones)
		w.apply("domains: [example.com, '*.example.com']\n"+cloudRun+strings.Replace(zones, "false", "true", 1), lbplan.OverwritesRecord)
		w.wantNoText(w.dump(records), "198.51.100.7")
	})
}

func TestAGapOnTheWayToAMapIsOneProblemForEachName(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone + compute)
		spec := w.spec(www + cloudRun + zone + "certificates: {mode: map, authorization: load-balancer}")
		_, err := lbplan.New(spec, w.observe(spec))
		if refusal, ok := errors.AsType[*lbplan.SpecError](err); !ok || len(refusal.Problems) != 1 || !errors.Is(err, report.ErrGap) {
			t.Errorf("got %v, want one problem for the gap", err)
		}
	})
}

func TestANameComesToAnAddressWithoutHTTPSOnceHTTPIsServed(t *testing.T) {
	inProject(t, func(w *world) {
		const site = www + cloudRun + zone
		w.apply(site + "http: redirect")
		w.disown() // so that the old rules stay, and nothing else waits for the proxy
		w.apply(site+"adopt: true\nhttp: serve\nhttps: none\nhttpProxy: {name: shop-http-proxy}\nfrontends: [{address: {name: plain}}]", lbplan.WeakensSecurity)
	})
}

func TestADroppedNameWaitsOnlyUntilItsReplacementIsServed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [a.example.com]\n" + cloudRun + zone)
		both := w.spec("domains: [a.example.com, www.example.com]\n" + cloudRun + zone)
		both.Certificates.SelfManaged = []lbplan.SelfManaged{keyPair("www.example.com")}
		w.interruptAt(w.plan(both), "certificateMapEntries/shop-www", 1)
		w.sim.SetStuckDomains("www.example.com")
		w.run(w.plan(w.spec(www+cloudRun+zone+"certificates: {selfManaged: []}")), lbplan.DropsDomain)
		w.wantNoText(w.dump(entries), `"a.example.com"`)
	})
}

func TestImportOfAProxyWhoseMapIsAllAnothers(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec(www + cloudRun + compute)
		spec.Certificates.SelfManaged = []lbplan.SelfManaged{keyPair("www.example.com", "a.example.com")}
		w.applySpec(spec)
		w.disown()
		spec.Adopt, spec.Certificates.Mode = w.spec("adopt: true").Adopt, lbplan.MapMode
		w.applySpec(spec, lbplan.DropsDomain)
		w.wantImportable("shop-https")
	})
}

func TestImportOfAWildcardThatOnlyThePrimaryEntryServes(t *testing.T) {
	inProject(t, func(w *world) {
		spec, exact := w.spec("domains: [example.com, a.example.com]\n"+cloudRun), keyPair("a.example.com")
		exact.Name = "exact"
		spec.Certificates.SelfManaged = []lbplan.SelfManaged{keyPair("*.example.com", "example.com"), exact}
		w.applySpec(spec)
		w.disown()
		w.wantImportable("shop-https")
	})
}

func TestABackendThatIsOnlyStartingIsNotTakenForDown(t *testing.T) {
	inProject(t, func(w *world) {
		const site = www + zone + `healthChecks: [{name: http, httpHealthCheck: {port: 80}}]
backendServices: [{name: old, healthChecks: [http], backends: [{group: g1}]}, {name: next, healthChecks: [http], backends: [{group: g2}]}]
`
		w.interruptAt(w.plan(w.spec(site+"urlMap: {defaultService: old}")), "forwardingRules/shop-https", 1)
		w.wantText(w.plan(w.spec(site+"urlMap: {defaultService: next}")).String(), "add a warm-up route")
	})
}
