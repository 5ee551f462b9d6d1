package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
)

func TestEveryCommonRecordType(t *testing.T) {
	inProject(t, func(w *world) {
		w.wantWrites(w.apply(`zones:
  - name: org
    dnsName: example.org
    records:
      - {name: "@", type: A, rrdatas: [192.0.2.1]}
      - {name: "@", type: AAAA, ttl: 0, rrdatas: ["2001:0DB8::0001"]}
      - {name: "@", type: MX, rrdatas: ["10 Mail.Example.org"]}
      - {name: "@", type: TXT, rrdatas: ['v=spf1 -all', '"two" "strings"', 'say "hi"; bye']}
      - {name: "@", type: CAA, rrdatas: ['0 issue "pki.goog"']}
      - {name: www, type: CNAME, rrdatas: [example.org.]}
      - {name: _sip._tcp, type: SRV, rrdatas: ["1 2 5060 sip.example.org."]}
      - {name: sub, type: NS, rrdatas: [ns1.example.net.]}
      - {name: sub, type: DS, rrdatas: ["1 13 2 `+strings.Repeat("aB", 32)+`"]}
      - {name: svc, type: HTTPS, rrdatas: ['1 . alpn="h2"']}
`), `^POST \S*/managedZones\?.*"state":"off"`, `^POST \S*/changes`)
	})
}

func TestPrivateZoneHoldsInternalAddresses(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("type: regional-internal\nregion: europe-west1\nfrontends: [{address: {subnetwork: "+subnet+"}}]\n"+www+cloudRun+
			"zones: [{name: example}, {name: inside, dnsName: example.com, visibility: private, networks: [main]}]\n", lbplan.DropsDomain) // it hides blog
		w.wantText(w.dump("managedZones/inside/rrsets"), `"www.example.com.".*"10\.0\.0\.`)
		if public := w.dump(records); strings.Contains(public, `"10.0.0.`) || !strings.Contains(public, "_acme-challenge_") {
			w.Fatalf("%s", public)
		}
		w.wantServed("https://www.example.com/")
	})
}

func TestDNSSECOnTransferOff(t *testing.T) {
	inProject(t, func(w *world) {
		withState := func(state string) string {
			return "zones: [{name: org, dnsName: example.org, dnssec: " + state + "}]\n"
		}
		w.apply(withState("on"))
		w.wantText(fmt.Sprint(w.plan(w.spec(withState("on"))).Notes), `example.org. DS \d+ \d+ \d+ [0-9A-Fa-f]+`)
		w.wantWrites(w.apply(withState("transfer")), `"defaultKeySpecs".*"state":"transfer"`)
		w.wantWrites(w.apply(withState("off"), lbplan.DNSSECOff), `"defaultKeySpecs".*"state":"off"`)
	})
}

func TestPruneSparesDerivedRecords(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		w.apply("zones: [{name: example, prune: true}]\n", lbplan.OverwritesRecord)
		if n := len(w.state()[records]); n != 4 { // NS, SOA, the address and the challenge
			w.Fatalf("%s", w.dump(records))
		}
		w.wantServed("https://www.example.com/")
	})
}

func TestPruneUnderAWildcardIsATakeOver(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: ['*.example.com']\nzones: [{name: example, prune: true}]\n"+cloudRun, lbplan.OverwritesRecord)
		w.wantServed("https://blog.example.com/")
	})
}

func TestRoutingPolicyRecordsStayIntact(t *testing.T) {
	inProject(t, func(w *world) {
		w.edit(func(s string) string {
			return strings.Replace(s, `"rrdatas":["198.51.100.7"]`, `"routingPolicy":{"wrr":{"items":[{"weight":1,"rrdatas":["198.51.100.7"]}]}}`, 1)
		})
		w.apply("zones: [{name: example, records: [{name: blog, type: TXT, rrdatas: [hello]}]}]\n")
		w.wantText(w.dump(records), `"wrr".*198.51.100.7`, "hello")
	})
}

func TestLargeZoneIsBatchedAndDeleted(t *testing.T) {
	inProject(t, func(w *world) {
		writes := w.apply("zones: [{name: org, dnsName: example.org, records: [" + numbered(1500, "{name: r%d, type: A, rrdatas: [192.0.2.1]}") + "]}]\n")
		w.wantWrites(writes, "managedZones", "changes", "changes")
		w.wantWrites(w.apply("zones: []\n", lbplan.DeletesZone), "deletions", "deletions", `^DELETE \S*/org\b`)
		w.wantText(w.dump("managedZones"), "Made by hand")
		plan := w.plan(w.spec("zones: [{name: example, records: [" + numbered(9997, "{name: r%d, type: A, rrdatas: [192.0.2.1]}") + "]}]\n"))
		w.wantText(fmt.Sprint(plan.Notes), "10001 record sets")
	})
}

func TestTakingAServedNamesRecordsIsAHazard(t *testing.T) {
	inProject(t, func(w *world) {
		own := "zones: [{name: org, dnsName: example.org, %s}]\n"
		w.apply("domains: [www.example.org]\n" + cloudRun + fmt.Sprintf(own, "prune: false"))
		for _, text := range []string{"zones: []\n", "domains: [www.example.org]\n" + fmt.Sprintf(own, "records: [{name: www, type: CNAME, rrdatas: [cdn.example.net.]}]"),
			"domains: [www.example.org]\n" + fmt.Sprintf(own, "records: [{name: www, type: CNAME, rrdatas: [typo]}]"),
			"domains: [www.example.org]\n" + fmt.Sprintf(own, "records: [{name: www, type: A, rrdatas: []}]"),
		} {
			w.wantText(fmt.Sprint(w.plan(w.spec(text)).Hazards()), "drops-domain www.example.org")
		}
	})
}

func TestListedRecordTakesANameOverOnceItIsServed(t *testing.T) {
	for name, c := range map[string]struct{ domain, record string }{
		"address":           {"blog", "{name: blog, type: A, rrdatas: [198.18.0.2]}"},
		"alias":             {"blog", "{name: blog, type: CNAME, rrdatas: [www]}"},
		"under a wildcard":  {"a.theirs", "{name: a.theirs, type: CNAME, rrdatas: [www]}"},
		"an alias's target": {"news", "{name: blog, type: A, rrdatas: [198.18.0.2]}"},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				const listed = "zones: [{name: example, records: [%s]}]\n"
				w.apply(www + cloudRun + fmt.Sprintf(listed, `{name: "*.theirs", type: A, rrdatas: [198.51.100.8]}, {name: news, type: CNAME, rrdatas: [blog]}`))
				spec := w.spec("domains: [www.example.com, blog.example.com, news.example.com, " + c.domain + ".example.com]\n" + fmt.Sprintf(listed, c.record))
				w.applySpec(spec, lbplan.OverwritesRecord)
				w.wantServed("https://" + c.domain + ".example.com/")
			})
		})
	}
	inProject(t, func(w *world) {
		w.apply(www + compute + cloudRun + zone)
		plan := w.plan(w.spec("domains: [www.example.com, blog.example.com]\nzones: [{name: example, records: [{name: blog, type: CNAME, rrdatas: [www]}]}]\n"))
		w.wantText(fmt.Sprint(plan.Hazards()), "outage blog.example.com")
	})
}

func TestAliasMovesWithANameThatIsTakenOver(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + "zones: [{name: example, records: [{name: news, type: CNAME, rrdatas: [blog]}]}]\n")
		w.wantText(fmt.Sprint(w.plan(w.spec("domains: [www.example.com, blog.example.com]\n"+zone)).Hazards()), "drops-domain news.example.com")

		// With a wildcard for it, the move waits for that too.
		spec := w.spec("domains: [www.example.com, blog.example.com, '*.example.com']\n" + zone)
		w.runStuck(spec, []string{"*.example.com"}, lbplan.OverwritesRecord)
		w.wantText(w.dump(records), "198.51.100.7")
		w.sim.SetStuckDomains()
		w.applySpec(spec, lbplan.OverwritesRecord)
		w.wantServed("https://news.example.com/")
	})
}

func TestNameThatResolvesThroughALeavingDomainIsNamed(t *testing.T) {
	const upload = "www.example.com a.example.com"
	t.Run("by an alias", func(t *testing.T) {
		inProject(t, func(w *world) {
			const text = "domains: [www.example.com, old.example.com]\n"
			w.applySpec(w.withUploads(text+compute+cloudRun+"zones: [{name: example, records: [{name: a, type: CNAME, rrdatas: [old]}]}]\n", upload))
			w.wantText(fmt.Sprint(w.plan(w.withUploads(www+zone, upload)).Hazards()), "drops-domain a.example.com")
			w.applySpec(w.withUploads(www+zone, upload), lbplan.DropsDomain)
		})
	})
	t.Run("by a wildcard whose certificate has gone", func(t *testing.T) {
		inProject(t, func(w *world) {
			spec := w.withUploads("domains: [www.example.com, '*.example.com']\n"+regional+cloudRun+zone, upload)
			w.applySpec(spec)
			spec.Domains = spec.Domains[:1]
			w.interruptAt(w.plan(spec), "shop-https-proxy", 1)
			w.wantText(fmt.Sprint(w.plan(spec).Hazards()), "drops-domain a.example.com")
		})
	})
}

func TestNameThatNoAuthorityIssuesForIsDiagnosed(t *testing.T) {
	inProject(t, func(w *world) {
		for domain, warns := range map[string]bool{"corp.internal": true, "corp.example.org": false} {
			plan := w.plan(w.spec("domains: [app." + domain + "]\n" + crossRegion + cloudRun +
				"zones: [{name: corp, dnsName: " + domain + ", visibility: private, networks: [" + network + "]}]\n"))
			if strings.Contains(fmt.Sprint(plan.Notes), "no public authority") != warns {
				w.Fatalf("%s: %v", domain, plan.Notes)
			}
		}
	})
}

func TestApexLeavesAfterTheCNAMEToIt(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [example.com, www.example.com]\n" + cloudRun + "zones: [{name: example, records: [{name: www, type: CNAME, ttl: 3600, rrdatas: [example.com.]}]}]\n")
		w.apply("zones: [{name: example, prune: true}]\n", lbplan.OverwritesRecord)
		w.apply(www+zone, lbplan.DropsDomain)
		w.wantServed("https://www.example.com/")
	})
}
