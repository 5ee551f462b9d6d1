package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const (
	cloudRun = `urlMap: {defaultService: web}
backendServices: [{name: web, backends: [{group: run}]}]
networkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: web}}]
`
	zone        = "zones: [{name: example, dnsName: example.com}]\n"
	www         = "domains: [www.example.com]\n"
	compute     = "certificates: {mode: compute}\n"
	regional    = "type: regional-external\nregion: europe-west1\n"
	crossRegion = "type: cross-region-internal\nfrontends: [{address: {subnetwork: " + subnet + "}}]\n"
	records     = "managedZones/example/rrsets"
	entries     = "locations/global/certificateMaps/shop-certs/certificateMapEntries"
)

func numbered(n int, format string) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(names, ", ")
}

func (w *world) status(text, domain string) lbplan.DomainStatus {
	w.Helper()
	spec := w.spec(text)
	for _, status := range must(lbplan.Status(spec, w.observe(spec))) {
		if status.Domain == domain {
			return status
		}
	}
	w.Fatalf("no status for %s", domain)
	return lbplan.DomainStatus{}
}

func (w *world) wantServed(urls ...string) {
	w.Helper()
	for _, url := range urls {
		response, err := w.sim.HTTPClient().Get(url)
		if err != nil {
			w.Fatalf("%s: %v", url, err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			w.Fatalf("%s: %s", url, response.Status)
		}
	}
}

func TestMapHasAnEntryPerDomainAndAPrimary(t *testing.T) {
	inProject(t, func(w *world) {
		writes := w.apply(`domains: [example.com, "*.Example.com.", Bücher.example.net, example.com]` + "\n" + cloudRun + zone)
		w.wantText(strings.Join(writes, "\n"), `"domains":\["example.com","\*.example.com"\]`, `"managed":{"domains":\["xn--bcher-kva.example.net"\]}`, `"matcher":`)
		if n := len(w.state()[entries]); n != 4 {
			w.Fatalf("%d entries", n)
		}
		w.wantServed("https://example.com/", "https://any.example.com/", "https://xn--bcher-kva.example.net/")
	})
}

func TestComputePacksOnlyWhenSlotsForceIt(t *testing.T) {
	inProject(t, func(w *world) {
		long := strings.Repeat("x", 60) + ".example.net"
		domains := "domains: [" + long + ", " + numbered(20, "t%d.example.net") + "]\n"
		writes := strings.Join(w.apply(domains+compute+cloudRun), "\n")
		if n := len(w.state()["global/sslCertificates"]); n != 14 || strings.Contains(writes, `["`+long) {
			w.Fatalf("%d certificates:\n%s", n, writes)
		}
		// A packed certificate loses a name through the free slot, and no other is reissued.
		w.wantWrites(w.apply(strings.Replace(domains, "t14.example.net, ", "", 1), lbplan.DropsDomain),
			`^POST \S*/sslCertificates`, "^PATCH", "^PATCH", "^DELETE")
		w.refuses(strings.Replace(domains, "t14.", "new.", 1), "15", "map")
	})
}

func TestWayBackFromAMap(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		w.refuses(www+compute+zone, "www.example.com is served now", "selfManaged")
		spec := w.spec(www + compute + zone)
		spec.Certificates.SelfManaged = uploads[:1]
		w.wantOrder(w.applySpec(spec), `^POST \S*/sslCertificates`, `"sslCertificates":\[`, `"certificateMap":null`, `^DELETE \S*/certificateMaps/shop-certs\b`)
		if dump := w.dump(records); strings.Contains(dump, "_acme") {
			w.Fatalf("a challenge is left: %s", dump)
		}
		w.wantServed("https://www.example.com/")
	})
}

func TestWayBackWaitsForANameThatOnlyAnUploadKeeps(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [a.example.com]\n" + cloudRun + zone)
		w.applySpec(w.withUploads(www+compute+zone, "www.example.com a.example.com"))
		w.wantServed("https://a.example.com/")
	})
}

func TestWayBackDropsANameWhoseOnlyCertificateIsNotIssued(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [a.example.com]\n" + cloudRun + zone)
		w.edit(func(snapshot string) string {
			const pending = `{"name": "pending", "type": "MANAGED", "managed": {"domains": ["a.example.com"], "status": "PROVISIONING"}}`
			return strings.Replace(snapshot, "{", `{"projects/acme/global/sslCertificates": [`+pending+`],`, 1)
		})
		plan := w.plan(w.withUploads(www+"certificates: {mode: compute, existing: [pending]}\n"+zone, "www.example.com"))
		w.wantText(fmt.Sprint(plan.Hazards()), "drops-domain a.example.com")
	})
}

func TestListWaitsForANameThatOnlyAnUploadKeeps(t *testing.T) {
	inProject(t, func(w *world) {
		w.applySpec(w.withUploads("domains: [www.example.com, a.example.com, '*.example.com']\n"+regional+cloudRun+zone, "www.example.com a.example.com"))
		spec := w.withUploads("domains: [www.example.com, a.example.com]\n"+zone, "www.example.com a.example.com", "a.example.com b.example.com")
		w.wantText(fmt.Sprint(lazy(w.plan(spec).Steps)), `shop-https-proxy #2 .*"spread \S+/bought1"`)
	})
}

func TestEntryKeepsAWildcardThoughAnotherCertificateHasItsName(t *testing.T) {
	inProject(t, func(w *world) {
		w.applySpec(w.withUploads("domains: [a.example.com]\n"+cloudRun+zone, "a.example.com b.example.com"))
		w.disown()
		w.applySpec(w.withUploads("domains: ['*.example.com', b.example.com]\nadopt: true\n"+cloudRun+zone, "*.example.com"))
		w.disown() // or the imported spec would leave the new entries to their owner
		w.wantImportable("shop-https")
	})
}

func TestPrimaryEntryServesANameUntilItsOwnEntryHasSpread(t *testing.T) {
	inProject(t, func(w *world) {
		first := w.withUploads(www+cloudRun, "*.example.com")
		w.applySpec(first)
		first.Domains = append(first.Domains, "a.example.com")
		w.interruptAt(w.plan(first), "create", 1)
		spec := w.withUploads("domains: [www.example.com, a.example.com]\n", "www.example.com")
		w.wantText(fmt.Sprint(lazy(w.plan(spec).Steps)), `change \S+/shop-primary-.*"in force \S+/shop-a-example-com`)
		w.run(w.plan(spec), lbplan.DropsDomain)
		w.wantNoOutageOf(spec.Domains)
	})
}

func TestMapThatWasJustDetachedIsLeftAloneForAWhile(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		w.applySpec(w.withUploads(www+zone, "www.example.com"))
		w.interruptAt(w.plan(w.withUploads(www+compute+zone, "www.example.com")), "shop-https-proxy #2", 1)
		w.applySpec(w.withUploads(www + "certificates: {mode: map}\n" + zone))
		w.wantNoOutageOf([]string{"www.example.com"})
	})
}

func TestMoveToAMapNeedsDNSAuthorization(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + compute + cloudRun + zone)
		w.refuses("certificates: {mode: map, authorization: load-balancer}\n", "gap", "authorization: dns")
		w.apply("certificates: {mode: map}\n" + zone)
		w.wantServed("https://www.example.com/")
	})
}

func TestSelfManagedInEveryMode(t *testing.T) {
	for name, text := range map[string]string{
		"compute": compute, "map": "", "list": regional, "regional compute": regional + compute,
		"all regions": crossRegion,
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				spec := w.spec(text + www + cloudRun + zone)
				first, second := keyPair("www.example.com"), keyPairUntil(start.AddDate(2, 0, 0), "www.example.com")
				spec.Certificates.SelfManaged = []lbplan.SelfManaged{first}
				w.applySpec(spec)

				spec.Certificates.SelfManaged = []lbplan.SelfManaged{second}
				plan := w.plan(spec)
				if writes := w.applySpec(spec); strings.Contains(name, "compute") {
					w.wantWrites(writes, `^POST \S*/sslCertificates`, "^PATCH", `^DELETE \S*/bought\b`)
				} else {
					w.wantWrites(writes, `^PATCH \S*/certificates/bought\b`)
				}
				secret := strings.Split(string(second.PrivateKey), "\n")[1]
				specJSON, refusal := json.Marshal(spec)
				shown := fmt.Sprintf("%v %+v %#v %+v %s %v", plan, *plan, *plan, spec, specJSON, refusal) +
					string(must(json.Marshal([]any{plan, spec.Certificates, w.observe(spec), w.sim.Log()})))
				if strings.Contains(shown, secret) {
					w.Fatalf("the private key leaked")
				}

				// The same chain, made by another tool and laid out another way, is no change.
				w.disown()
				spec.Adopt.All, spec.HTTPSProxy = true, nil
				spec.Certificates.SelfManaged[0].Certificate = "subject=www\r\n" + strings.ReplaceAll(second.Certificate, "\n", "\r\n")
				w.wantEmpty(spec)
			})
		})
	}
}

func TestSelfManagedIsChecked(t *testing.T) {
	inProject(t, func(w *world) {
		mismatched := keyPair("www.example.com")
		mismatched.PrivateKey = uploads[1].PrivateKey
		for want, pair := range map[string]lbplan.SelfManaged{
			"match": mismatched, "expired": keyPairUntil(start.Add(-time.Hour), "www.example.com"), "covers none": keyPair("other.example.org"),
		} {
			spec := w.spec(www + cloudRun)
			spec.Certificates.SelfManaged = []lbplan.SelfManaged{pair}
			_, err := lbplan.New(spec, w.observe(spec))
			w.wantText(fmt.Sprint(err), `certificates.selfManaged\[0\].*`+want)
		}
	})
}

func TestFailedCertificateIsReplacedOnce(t *testing.T) {
	for name, mode := range map[string]string{"compute": compute, "map": ""} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + mode + cloudRun + zone)
				text := "domains: [www.example.com, bad.example.net]\n" + zone
				w.sim.SetStuckDomains("bad.example.net")
				failOnce := func() refs.Ref {
					w.run(w.plan(w.spec(text)))
					certificate := w.status(text, "bad.example.net").Certificate
					must(0, w.sim.SetCertificateTrouble(certificate, gcpsim.FailedForGood))
					return certificate
				}
				if first, second := failOnce(), failOnce(); second.Name != first.Name+"-retry" {
					w.Fatalf("%s, then %s", first, second)
				}
				w.wantEmpty(w.spec(text))
				w.wantText(w.plan(w.spec(text)).String(), "so has a replacement")
				if status := w.status(text, "bad.example.net"); status.State != lbplan.Failed || !strings.Contains(status.Next, "delete") {
					w.Fatalf("%+v", status)
				}
				w.wantOrder(w.apply(www+zone), `^DELETE \S*-retry`)
			})
		})
	}
}

func TestRenewalFailureIsReplacedUnlessRateLimited(t *testing.T) {
	for name, mode := range map[string]string{"compute": compute, "map": ""} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + mode + cloudRun + zone)
				old := w.status(www, "www.example.com").Certificate
				must(0, w.sim.SetCertificateTrouble(old, gcpsim.RenewalFailed))
				if state := w.status(www, "www.example.com").State; state != lbplan.RenewalFailed {
					w.Fatalf("state %s", state)
				}
				limited := *w
				limited.edit(func(s string) string {
					return strings.NewReplacer(`"FAILED_NOT_VISIBLE"`, `"FAILED_RATE_LIMITED"`, `"AUTHORIZATION_ISSUE"`, `"RATE_LIMITED"`).Replace(s)
				})
				limited.wantEmpty(w.spec(www + zone))
				limited.wantText(limited.plan(w.spec(www+zone)).String(), "rate-limited")
				w.wantOrder(w.apply(www+zone), "^POST .*-retry", "^PATCH", "^DELETE .*"+old.Name)
			})
		})
	}
}

func TestFailureThatLostItsMarkStillCounts(t *testing.T) {
	inProject(t, func(w *world) {
		const text = www + zone + "adopt: true\nhttpsProxy: {name: shop-https-proxy}\n"
		w.apply(www + compute + cloudRun + zone)
		w.disown()
		failRenewal := func() {
			must(0, w.sim.SetCertificateTrouble(w.status(text, "www.example.com").Certificate, gcpsim.RenewalFailed))
			time.Sleep(time.Hour)
		}
		failRenewal()
		w.wantWrites(w.apply(text), "^POST .*-retry", "^PATCH", "^PATCH")
		failRenewal()
		w.wantEmpty(w.spec(text))
		w.wantText(w.plan(w.spec(text)).String(), "so has a replacement")
	})
}

func TestCertificateIssuedMeanwhileIsNotLetGo(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + compute + cloudRun + zone)
		both := "domains: [www.example.com, shop.example.net]\n" + zone
		w.sim.SetStuckDomains("shop.example.net")
		w.run(w.plan(w.spec(both)))
		plan := w.plan(w.spec(both + "certificates: {mode: map}\n"))
		w.sim.SetStuckDomains()
		plan.Steps[0].After = []lbplan.StepID{"slow"}
		plan.Steps = append([]lbplan.Step{{ID: "slow", Wait: &lbplan.Wait{Until: lbplan.Elapsed, Duration: 3 * time.Hour}}}, plan.Steps...)
		must(0, plan.Seal())
		if _, err := w.cloud.Apply(context.Background(), plan); !errors.Is(err, gcp.ErrStale) {
			w.Fatalf("got %v", err)
		}
		w.apply(both + "certificates: {mode: map}\n")
		if outages := w.sim.Outages(); len(outages) > 0 {
			w.Fatalf("%+v", outages)
		}
	})
}

func TestQuotaIsNamed(t *testing.T) {
	inProject(t, func(w *world) {
		_, err := w.cloud.Apply(context.Background(), w.plan(w.spec("domains: [a.example.net, b.example.net]\n"+compute+cloudRun)))
		w.wantText(fmt.Sprint(err), "SSL_CERTIFICATES")
		plan := w.plan(w.spec("domains: [" + numbered(1001, "t%d.example.net") + "]\ncertificates: {mode: map}\n" + cloudRun))
		w.wantText(fmt.Sprint(plan.Notes), "1001 .*certificate.* quota is 1000")
	}, gcpsim.WithQuota("SSL_CERTIFICATES", 1))
}

func TestObstaclesAreDiagnosed(t *testing.T) {
	for want, listed := range map[string]string{
		"CAA records exclude": `{name: "@", type: CAA, rrdatas: ['0 issue "other.example"']}`,
		"stray AAAA":          `{name: www, type: AAAA, rrdatas: ["2001:db8::1"]}`,
		"points elsewhere":    `{name: www, type: CNAME, rrdatas: [cdn.example.org.]}`,
	} {
		t.Run(want, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("domains: [a.example.com]\n" + compute + cloudRun + zone)
				plan := w.plan(w.spec("domains: [a.example.com, www.example.com]\nzones: [{name: example, records: [" + listed + "]}]\n"))
				w.wantText(plan.String(), `www.example.com will be stuck`, strings.ReplaceAll(want, " ", `\s+`))
			})
		})
	}
}

func TestWildcardAndExactNamesNeverGoDark(t *testing.T) {
	for name, authorization := range map[string]string{"dns": "", "load balancer": "certificates: {authorization: load-balancer}\n"} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("domains: ['*.example.com']\n" + cloudRun + zone)
				w.apply("domains: ['*.example.com', a.example.com]\n" + zone + authorization)
				w.apply("domains: ['*.example.com']\n" + zone) // the wildcard takes the name back
				w.wantServed("https://a.example.com/")
				w.apply("domains: [a.example.com, b.example.com]\n"+zone+authorization, lbplan.DropsDomain)
				w.wantServed("https://a.example.com/", "https://b.example.com/")
			})
		})
	}
}

func TestTakeOverWaitsForAliases(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("zones: [{name: example, records: [{name: www, type: CNAME, rrdatas: [blog.example.com.]}]}]\n")
		w.sim.SetStuckDomains("www.example.com")
		text := "domains: [blog.example.com, www.example.com]\n" + cloudRun + zone
		w.run(w.plan(w.spec(text)), lbplan.OverwritesRecord)
		w.wantText(w.dump(records), "198.51.100.7")
		w.sim.SetStuckDomains()
		w.apply(text, lbplan.OverwritesRecord)
		w.wantServed("https://www.example.com/", "https://blog.example.com/")
	})
}

func TestDomainLeavesInOrder(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [www.example.com, a.example.com, b.example.com]\n" + cloudRun + zone)
		w.wantWrites(w.apply("domains: [www.example.com, b.example.com]\n"+zone, lbplan.DropsDomain),
			`^DELETE \S*Entries/shop-a-`, `"deletions".*"a.example.com."`, `^DELETE \S*/certificates/shop-a-`, `^DELETE \S*/dnsAuthorizations/shop-a-`)

		// A record that has moved on is not ours to delete.
		w.apply("name: other\nzones: [{name: example, records: [{name: b, type: A, rrdatas: [192.0.2.9]}]}]\n", lbplan.OverwritesRecord, lbplan.DropsDomain)
		w.apply(www+zone, lbplan.DropsDomain)
		if dump := w.dump(records); !strings.Contains(dump, "192.0.2.9") || strings.Contains(dump, "_acme-challenge.b") {
			w.Fatalf("%s", dump)
		}
	})
}

func TestStatusSaysWhatOwnersMustDo(t *testing.T) {
	inProject(t, func(w *world) {
		text := "domains: [www.example.com, '*.example.net']\n" + cloudRun + zone
		if status := w.status(text, "*.example.net"); status.State != lbplan.Missing {
			w.Fatalf("%+v", status)
		}
		w.sim.SetStuckDomains("*.example.net", "example.net")
		w.run(w.plan(w.spec(text)))
		live, stuck := w.status(text, "www.example.com"), w.status(text, "*.example.net")
		if live.State != lbplan.Live || live.Next != "" || live.Zone != "example" || !live.Expires.After(start) || live.Publish != nil {
			w.Fatalf("%+v", live)
		}
		w.wantText(fmt.Sprintf("%+v", stuck), "provisioning", `_acme-challenge.example.net. CNAME \S+authorize`, `\*.example.net. A \d`, "owner publish")
	})
}
