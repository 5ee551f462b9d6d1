package acceptance

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

// wantStuck applies a spec, which must stop at a wait with no outage.
func (w *world) wantStuck(text, why string) {
	w.Helper()
	result := must(w.cloud.Apply(context.Background(), w.plan(w.spec(text)), gcp.AllowAll(lbplan.ReleasesAddress), gcp.Timeout(4*time.Hour)))
	w.wantText(fmt.Sprint(result.Waiting), why)
	if outages := w.sim.Outages(); len(outages) > 0 {
		w.Fatalf("%+v", outages)
	}
}

func TestAZoneThatIsNotDelegatedShowsNoMove(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(cloudRunSite + "https: none")
		w.sim.SetExternalDNS("www.example.com", netip.MustParseAddr(w.ip()))
		w.sim.SetExternalDNS("blog.example.com", netip.MustParseAddr(elsewhere))
		w.sim.SetUndelegatedZones("example.com")
		w.wantStuck(www+zone+moved, "www.example.com still points at")
	})
}

func TestARedirectWaitsForATargetInOutsideDNS(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(cloudRunSite + byMap)
		spec := "domains: [www.example.com, a.example.org]\ncertificates: {mode: map, authorization: dns}\n" + zone + redirectTo("{hostRedirect: a.example.org}")
		w.sim.SetExternalDNS("a.example.org", netip.MustParseAddr(elsewhere))
		w.wantStuck(spec, "unproven=a.example.org")
		w.wantNoText(w.dump("global/urlMaps"), "a.example.org")
		w.sim.SetExternalDNS("a.example.org", netip.MustParseAddr(w.ip()))
		w.apply(spec)
	})
}

func TestARedirectTurnsRoundWithNoLoop(t *testing.T) {
	inProject(t, func(w *world) {
		const both = "domains: [www.example.com, a.example.com]\n" + zone
		toA := redirectTo("{hostRedirect: a.example.com}")
		toWWW := strings.Replace(redirectTo("{hostRedirect: www.example.com}"), "[www.", "[a.", 1)
		w.apply(both + cloudRun)
		w.apply(both + toA)
		w.wantLeft(both+toWWW, "reverse global/urlMaps", 5*time.Minute)
		w.apply(both + toWWW)

		w.interruptAfter(both+toA, "change global/urlMaps")
		time.Sleep(2 * time.Minute)
		w.wantLeft(both+toA, "reverse global/urlMaps", 3*time.Minute)
		w.finish(both + toA)
		w.wantNoOutages()
	})
}

func TestAZoneOutlivesTheAliasesIntoIt(t *testing.T) {
	inProject(t, func(w *world) {
		const spec = "adopt: true\nzones: [%s{name: example, records: [{name: m, type: CNAME, ttl: 7200, rrdatas: [%s]}]}]"
		w.apply(fmt.Sprintf(spec, "{name: net, dnsName: example.net, records: [{name: m, type: A, rrdatas: ["+elsewhere+"]}]}, ", "m.example.net."))
		next := w.spec(fmt.Sprintf(spec, "", "blog"))
		w.wantSteps(w.plan(next), "change records example/m.", "expire managedZones/net", "delete records net/")
		w.interruptAt(w.plan(next), "change records", 1)
		w.run(w.plan(next), lbplan.DeletesZone)
		w.wantNoText(fmt.Sprint(w.sim.Outages()), "m.example.com")
	})
}

func TestAPrivateZoneIsUnboundBeforeItIsEmptied(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("zones: [{name: inside, dnsName: example.com, visibility: private, networks: [main], records: [{name: blog, type: A, rrdatas: [" + elsewhere + "]}]}]")
		w.apply("zones: []", lbplan.DeletesZone)
		w.wantNoText(fmt.Sprint(w.sim.Outages()), "blog")
	})
}

func TestANameMovesInAZoneAndInItsChild(t *testing.T) {
	inProject(t, func(w *world) {
		const domains = "domains: [www.example.com, a.eu.example.com]\n"
		const bothZones = "zones: [{name: example}, {name: eu, dnsName: eu.example.com}]\n"
		w.apply(cloudRun + byMap + domains + zone)
		w.apply(domains + bothZones)
		inExample("eu.example.com NS " + strings.Join(listAt[string](w.picture().resources["managedZones/eu"], "nameServers"), " "))(w)
		w.apply(domains+moved+bothZones, lbplan.ReleasesAddress)
	})
}

// The HTTPS rule is someone else's, and stays. The HTTP rule beside it is the spec's own.
func TestLeavingHTTPSBehindIsStillAHazardAfterAnInterruption(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + byMap + "http: none\n" + zone)
		w.disown()
		const plain = "adopt: true\n" + www + plainOnly + cloudRun
		w.apply(plain + "frontends: [{address: {name: shop-ip}}]\n")
		w.interruptAfter(plain+moved, "create global/forwardingRules/")
		w.wantText(fmt.Sprint(w.plan(w.spec(plain+moved)).Hazards()), string(lbplan.WeakensSecurity)+" shop-https https")
	})
}

// The PRIMARY entry's certificate has a name under the wildcard, but that name's own entry serves it.
func TestAWildcardBesideASettledNameWaitsForOneSpreadOnly(t *testing.T) {
	inProject(t, func(w *world) {
		const both = "domains: [www.example.com, '*.example.com']\n" + zone
		w.apply(www + cloudRun + zone)
		w.wantLeft(both, "spread", 0)
		w.finish(both)
		w.wantServed("https://www.example.com/", "https://a.example.com/")
		w.wantNoOutages()
	})
}

// The name's entry is so new that some front ends still serve it from the PRIMARY one.
func TestAWildcardWaitsOnlyUntilANamesNewEntryIsInForce(t *testing.T) {
	inProject(t, func(w *world) {
		pair := keyPair("example.com", "a.example.com")
		specOf := func(domains string) *lbplan.Spec {
			spec := w.spec("domains: [" + domains + "]\n" + zone + cloudRun + byMap)
			spec.Certificates.SelfManaged = []lbplan.SelfManaged{pair}
			return spec
		}
		w.applySpec(specOf("example.com"))
		all := specOf("example.com, a.example.com, '*.example.com'")
		const wildcardEntry = "create " + entries + "/shop-any"
		w.wantSteps(w.plan(all), "active "+entries+"/shop-a-", wildcardEntry)
		w.interruptAt(w.plan(all), "create "+entries+"/shop-a-", 1)
		w.wantSteps(w.plan(all), "in force "+entries+"/shop-a-", wildcardEntry)
		if plan := w.plan(all); timedWait(plan, "spread") > 0 {
			w.Fatalf("the entry waits for its certificate:\n%s", plan)
		}
		w.applySpec(all)
		w.wantNoOutages()
	})
}
