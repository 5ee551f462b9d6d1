package acceptance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

const twoFrontends = "adopt: true\nhttpsProxy: {name: shop-https-proxy}\nfrontends: [{address: {name: shop-ip}}, {address: {name: shop-v6, ipVersion: IPV6}}]\n"

// Each change is interrupted just after each write to the second proxy, which leaves that ahead of the first.
func TestNextRunFinishesBothProxies(t *testing.T) {
	const kept = "a.example.com, b.example.com, c.example.com"
	for name, text := range map[string]string{
		"rotations":              "domains: [" + kept + ", " + numbered(9, "t%d.example.com") + "]\n",
		"rotations with a queue": "domains: [" + kept + ", n0.example.com, n1.example.com, " + numbered(9, "t%d.example.com") + "]\n",
		"to a map":               "domains: [" + kept + "]\ncertificates: {mode: map}\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for stop, more := 1, true; more; stop++ {
				synctest.Test(t, func(t *testing.T) {
					w := newWorld(t, projectSeed)
					w.applySpec(w.withUploads("domains: ["+kept+", "+numbered(9, "t%d.example.com")+"]\n"+twoFrontends+compute+cloudRun+zone, strings.Split(kept, ", ")...))
					w.splitProxy()
					spec := w.withUploads(text + twoFrontends + zone)
					more = w.interruptAt(w.plan(spec), "/v6-proxy", stop)
					w.applySpec(spec, hazardsOf(w.plan(spec))...)
					w.wantMirrorsAlike()
					w.wantGone("bought")
					w.wantNoOutageOf(spec.Domains)
				})
			}
		})
	}
}

func TestFullMirrorsQueueTheSameCertificate(t *testing.T) {
	inProject(t, func(w *world) {
		kept := "domains: [a.example.com, b.example.com, " + numbered(11, "t%d.example.com")
		first := w.withUploads(kept+"]\n"+twoFrontends+compute+cloudRun+zone, "b.example.com", "a.example.com")
		w.applySpec(first)
		w.splitProxy()
		spec := w.spec(kept + ", n.example.com]\n" + twoFrontends + zone)
		spec.Certificates.SelfManaged = first.Certificates.SelfManaged[:1]
		w.interruptAt(w.plan(spec), "/v6-proxy", 1)
		spec.Certificates.SelfManaged = []lbplan.SelfManaged{}
		w.applySpec(spec)
		w.wantMirrorsAlike()
		w.wantNoOutageOf(spec.Domains)
	})
}

func TestMirrorThatIsAheadFollowsAChangedSpec(t *testing.T) {
	for name, c := range map[string]struct{ abandoned, mode string }{
		"a removal":                   {"www.example.com", ""},
		"an addition":                 {"www.example.com, a.example.com, b.example.com", ""},
		"an addition, and then a map": {"www.example.com, a.example.com, b.example.com", "certificates: {mode: map}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				const text = "domains: [www.example.com, a.example.com]\n" + twoFrontends + zone
				w.apply(text + compute + cloudRun)
				w.splitProxy()
				w.interruptAfter("domains: ["+c.abandoned+"]\n"+twoFrontends+zone, "/v6-proxy")
				w.run(w.plan(w.spec(text + c.mode)))
				w.wantMirrorsAlike()
				w.wantGone("b.example.com")
				w.wantEmpty(w.spec(text))
				w.wantNoOutageOf([]string{"www.example.com"})
			})
		})
	}
}

func TestNameThatOnlyAMirrorsMapServesIsDroppedWithConsent(t *testing.T) {
	inProject(t, func(w *world) {
		const onMap = "certificates: {mode: map}\n" + twoFrontends + zone
		w.apply(www + twoFrontends + compute + cloudRun + zone)
		w.splitProxy()
		w.interruptAfter("domains: [www.example.com, '*.example.org']\n"+onMap, "/v6-proxy")
		time.Sleep(2 * time.Hour)
		w.apply(www+onMap, lbplan.DropsDomain)
		w.wantMirrorsAlike()
	})
}

func TestMirrorIsFoundByItsAddress(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + twoFrontends + compute + cloudRun + zone)
		w.splitProxy()
		w.disown()
		w.apply("adopt: true\nhttpsProxy: {name: shop-https-proxy}\ndomains: [www.example.com, a.example.com]\n" + zone)
		w.wantMirrorsAlike()
	})
}

func TestMirrorThatGetsOnlyCertificatesIsNamed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + twoFrontends + compute + cloudRun + zone)
		w.splitProxy()
		plan := w.plan(w.spec("domains: [www.example.com, a.example.com]\nsslPolicy: {name: strict, profile: RESTRICTED}\n" + twoFrontends + zone))
		w.wantText(fmt.Sprint(plan.Notes), "v6-proxy serves a frontend of its own, and gets only the certificates")
	})
}

func TestMirrorKeepsACertificateThatWasIssuedMeanwhile(t *testing.T) {
	inProject(t, func(w *world) {
		const text = "domains: [shop.example.net]\n" + twoFrontends
		w.sim.SetStuckDomains("shop.example.net")
		w.run(w.plan(w.spec(text + compute + cloudRun)))
		w.splitProxy()
		spec := w.spec(text + "certificates: {mode: map}\n")
		plan := w.plan(spec)
		w.sim.SetStuckDomains()
		for i := range plan.Steps {
			plan.Steps[i].After = append(plan.Steps[i].After, "slow")
		}
		plan.Steps = append([]lbplan.Step{{ID: "slow", Wait: &lbplan.Wait{Until: lbplan.Elapsed, Duration: 3 * time.Hour}}}, plan.Steps...)
		must(0, plan.Seal())
		if _, err := w.cloud.Apply(context.Background(), plan); !errors.Is(err, gcp.ErrStale) {
			t.Fatalf("got %v, want ErrStale", err)
		}
		if proxies := w.dump("global/targetHttpsProxies"); strings.Contains(proxies, "certificateMaps") {
			t.Errorf("a map hides the certificate that serves: %s", proxies)
		}
		w.applySpec(spec)
		w.wantMirrorsAlike()
		w.wantNoOutageOf(spec.Domains)
	})
}

// The mirror has changed mode and serves a name that the main proxy does not. Then the name's certificate fails to renew.
func TestANameThatOnlyAMirrorServesOutlastsAChangeOfMode(t *testing.T) {
	inProject(t, func(w *world) {
		const site = zone + regional + withSidePort
		w.applySpec(w.withUploads(www+site+compute+cloudRun, "www.example.com"))
		const onList = "domains: [www.example.com, a.example.com]\ncertificates: {mode: list, selfManaged: []}\n" + site
		w.interruptAfter(onList, "change regions/europe-west1/targetHttpsProxies/partners")
		time.Sleep(2 * time.Hour)
		w.failRenewalOf("shop-a-example")
		plan := w.plan(w.spec(onList))
		w.wantSteps(plan, "issued locations/europe-west1/certificates/shop-a-example", "spread", "change regions/europe-west1/targetHttpsProxies/partners")
		w.finish(onList)
		w.wantNoOutageOf([]string{"www.example.com"})
	})
}
