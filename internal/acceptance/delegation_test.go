package acceptance

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

const (
	orgSite     = "domains: [www.example.org]\n" + cloudRun + orgZone
	orgZone     = "zones: [{name: org, dnsName: example.org}]\n"
	orgNSRecord = `example\.org\. NS ns-cloud-.1\.googledomains\.com\., .*ns-cloud-.4\.googledomains\.com\.`
)

// wantNoWordOfDelegation checks that neither plan nor status raises the subject.
func (w *world) wantNoWordOfDelegation(text, domain string) {
	w.Helper()
	plan, status := w.plan(w.spec(text)), w.status(text, domain)
	if said := fmt.Sprint(plan.Notes, plan.Publish, status.Publish, status.Next); strings.Contains(strings.ToLower(said), "delegat") || strings.Contains(said, " NS ") {
		w.Fatalf("a false alarm: %s", said)
	}
}

func TestNewZoneGivesItsNameServersUntilDelegated(t *testing.T) {
	for name, mode := range map[string]string{"map": "", "compute": compute} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				text := orgSite + mode
				w.sim.SetUndelegatedZones("example.org")
				plan := w.plan(w.spec(text))
				w.wantText(plan.String(), `example.org. NS <nameServers of`, "too early takes it down")

				began, announced := w.sim.Now(), ""
				result := must(w.cloud.Apply(context.Background(), plan, gcp.Timeout(3*time.Hour), gcp.OnEvent(func(e gcp.Event) {
					if e.Kind == gcp.RecordKnown && e.At.Sub(began) < time.Minute {
						announced += e.Record.String()
					}
				})))
				if result.Complete() {
					w.Fatalf("a certificate was issued through a zone that nobody asks")
				}
				status := w.status(text, "www.example.org")
				for _, said := range []string{announced, fmt.Sprint(result.Publish), w.plan(w.spec(text)).String(), fmt.Sprint(status.Publish)} {
					w.wantText(said, orgNSRecord)
				}
				w.wantText(status.Next, "^Delegate example.org")
				w.wantText(fmt.Sprint(status.Problems), "too early takes it down")

				w.sim.SetUndelegatedZones()
				w.apply(text)
				w.wantServed("https://www.example.org/")
				w.wantNoWordOfDelegation(text, "www.example.org")
				// An issued certificate shows that the zone answers, so a stuck one has another cause.
				w.sim.SetStuckDomains("a.example.org")
				text = strings.Replace(text, "[www.", "[a.example.org, www.", 1)
				w.run(w.plan(w.spec(text)))
				w.wantNoWordOfDelegation(text, "a.example.org")
			})
		})
	}
}

func TestZoneOfAnotherMakerIsDoubtedOnlyOnceValidationFails(t *testing.T) {
	inProject(t, func(w *world) {
		w.sim.SetUndelegatedZones("example.org")
		w.apply(orgZone)
		w.disown()
		w.wantNoWordOfDelegation(orgSite, "www.example.org")
		w.run(w.plan(w.spec(orgSite)))
		w.wantText(w.plan(w.spec(orgSite)).String(), orgNSRecord)
		w.wantText(fmt.Sprint(w.status(orgSite, "www.example.org").Publish), orgNSRecord)
	})
}

func TestDelegatingALiveDomainTooEarlyTakesItDown(t *testing.T) {
	const withRecord = "zones: [{name: org, dnsName: example.org, records: [{name: www, type: A, rrdatas: [192.0.2.7]}]}]\n"
	for text, wantOutages := range map[string]int{orgSite: 1, withRecord: 0} {
		t.Run(fmt.Sprint(wantOutages, " outages"), func(t *testing.T) {
			inProject(t, func(w *world) {
				w.sim.SetUndelegatedZones("example.org")
				w.sim.SetExternalDNS("www.example.org", netip.MustParseAddr("192.0.2.7"))
				w.run(w.plan(w.spec(text)))
				if outages := w.sim.Outages(); len(outages) > 0 {
					w.Fatalf("before the delegation: %+v", outages)
				}
				w.sim.SetUndelegatedZones()
				if outages := w.sim.Outages(); len(outages) != wantOutages {
					w.Fatalf("after the delegation: %+v", outages)
				}
			})
		})
	}
}

func TestChildZoneNeedsNSInItsParent(t *testing.T) {
	for name, parent := range map[string]string{"unlisted": "", "listed": ", {name: example}"} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				const domain = "www.eu.example.com"
				text := "domains: [" + domain + "]\n" + cloudRun + "zones: [{name: eu, dnsName: eu.example.com}" + parent + "]\n"
				delegate := func(servers []string, hazards ...lbplan.HazardKind) {
					w.apply("name: other\nzones: [{name: example, records: [{name: eu, type: NS, rrdatas: ["+strings.Join(servers, ", ")+"]}]}]\n", hazards...)
				}
				const missing = "the zone example, has no NS records"
				w.wantText(fmt.Sprint(w.plan(w.spec(text)).Notes), missing)
				if w.run(w.plan(w.spec(text))).Complete() {
					w.Fatalf("a certificate was issued through a zone that nobody asks")
				}
				w.wantText(fmt.Sprint(w.plan(w.spec(text)).Notes), missing+".*ns-cloud-")
				status := w.status(text, domain)
				w.wantText(fmt.Sprint(status.Problems), missing)

				w.sim.SetStuckDomains(domain)
				delegate([]string{"ns1.example.net."})
				w.wantText(fmt.Sprint(w.plan(w.spec(text)).Notes), "delegates it to ns1.example.net")
				delegate(status.Publish[0].Data, lbplan.OverwritesRecord)
				if notes := fmt.Sprint(w.plan(w.spec(text)).Notes); strings.Contains(notes, "zone eu") {
					w.Fatalf("a false alarm: %s", notes)
				}
				w.sim.SetStuckDomains()
				w.apply(text)
				w.wantServed("https://" + domain + "/")
			})
		})
	}
}

func TestNewChildZoneLeavesAServedNameAlone(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		w.apply("name: other\nzones: [{name: child, dnsName: www.example.com}]\n")
		w.wantServed("https://www.example.com/")
	})
}

func TestDelegatedChallengeIsNamed(t *testing.T) {
	inProject(t, func(w *world) {
		// The spec's own certificate would make way for one with a per-project authorization.
		w.sim.SetStuckDomains("www.example.com")
		w.run(w.plan(w.spec(www + cloudRun + zone)))
		w.disown()
		listing := func(servers string) string {
			return "adopt: true\nhttpsProxy: {name: shop-https-proxy}\n" + www + "zones: [{name: example, records: [{name: _acme-challenge.www, type: NS, rrdatas: [" + servers + "]}]}]\n"
		}
		const advice = `_acme-challenge.www.example.com. is delegated.*rrdatas: \[\]`
		text := listing("ns1.example.net.")
		plan := w.plan(w.spec(text))
		w.wantText(fmt.Sprint(plan.Notes), advice)
		w.wantText(fmt.Sprint(w.run(plan, hazardsOf(plan)...).Publish), `_acme-challenge.www.example.com. CNAME \S+authorize`)
		w.wantText(fmt.Sprint(w.status(text, "www.example.com").Problems), advice)

		w.sim.SetStuckDomains()
		w.apply(listing(""), lbplan.OverwritesRecord)
		w.wantText(w.dump(records), `authorize`)
	})
}

func TestZonesThatServeNoRecords(t *testing.T) {
	for kind, config := range map[string]string{
		"forwarding": `"forwardingConfig":{"targetNameServers":[{"ipv4Address":"10.9.0.2"}]}`,
		"peering":    `"peeringConfig":{"targetNetwork":{"networkUrl":"https://www.googleapis.com/compute/v1/projects/hub/global/networks/hub"}}`,
	} {
		t.Run(kind, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("name: other\nzones: [{name: inside, dnsName: example.com, visibility: private, networks: [main]}]\n", lbplan.DropsDomain) // it hides blog
				w.edit(func(s string) string {
					return strings.Replace(s, `"privateVisibilityConfig"`, config+`,"privateVisibilityConfig"`, 1)
				})
				w.refuses("zones: [{name: inside, records: [{name: db, type: A, rrdatas: [10.0.0.9]}]}]\n", `zones\[0\].records\[0\].* is a `+kind+" zone")

				text := crossRegion + www + cloudRun + "zones: [{name: example}, {name: inside}]\n"
				w.wantText(w.plan(w.spec(text)).String(), "inside is a "+kind+" zone", `www.example.com. A <address`)
				w.apply(text)
				if dump := w.dump(records) + w.dump("managedZones/inside/rrsets"); strings.Contains(dump, `"10.0.0.`) {
					w.Fatalf("the address is in a zone where it does not belong: %s", dump)
				}
				status := w.status(text, "www.example.com")
				w.wantText(fmt.Sprint(status.Next, status.Publish), kind+" zone", `www.example.com. A 10\.`)
			})
		})
	}
}

func TestNameBehindAProxyIsToldOfDNSAuthorization(t *testing.T) {
	const advice = `behind another proxy.*authorization: dns`
	inProject(t, func(w *world) {
		listed := www + compute + cloudRun + "zones: [{name: example, records: [{name: www, type: CNAME, rrdatas: [cdn.example.org.]}]}]\n"
		w.wantText(fmt.Sprint(w.plan(w.spec(listed)).Notes), advice)

		text := "domains: [shop.example.net]\n" + cloudRun
		w.sim.SetExternalDNS("shop.example.net", netip.MustParseAddr("192.0.2.7"))
		w.wantText(fmt.Sprint(w.run(w.plan(w.spec(text+compute))).Waiting), advice)
		w.wantText(fmt.Sprint(w.plan(w.spec(text+compute)).Notes), advice)
		w.wantText(fmt.Sprint(w.status(text+compute, "shop.example.net").Problems), advice)

		text += "certificates: {mode: map, authorization: dns}\n"
		w.apply(text)
		if status := w.status(text, "shop.example.net"); status.State != lbplan.Live {
			w.Fatalf("the advice did not help: %+v", status)
		}
	})
}

func TestOnlyACertificateNoOlderThanItsZoneShowsDelegation(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(orgSite)
		text := strings.Replace(orgSite, "[www.", "[a.example.org, www.", 1)
		redate := func(fields, to string) {
			w.edit(func(s string) string {
				return regexp.MustCompile(`"(`+fields+`)": ?"[^"]*"`).ReplaceAllString(s, `"$1":`+to)
			})
		}
		redate("createTime", `"1999-01-01T00:00:00Z"`)
		w.wantText(w.plan(w.spec(text)).String(), orgNSRecord)
		// What a snapshot leaves undated is all of one age.
		redate("createTime|creationTime", "null")
		w.wantNoWordOfDelegation(text, "a.example.org")
	})
}

func TestAParentZoneInAnotherProjectIsNamedWithIt(t *testing.T) {
	inProject(t, func(w *world) {
		w.edit(movedToHub)
		spec := "zones: [{name: eu, dnsName: eu.example.com}, {name: example, project: dns-hub}]\n"
		w.wantText(w.notes(spec), "the zone dns-hub/example, has no NS records")
	})
}
