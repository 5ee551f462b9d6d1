package acceptance

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

var modes = map[string]string{"compute": compute, "list": regional, "map": ""}

// withUploads returns a spec whose certificates are bought ones, each for the names in one string.
func (w *world) withUploads(text string, certificates ...string) *lbplan.Spec {
	spec := w.spec(text)
	spec.Certificates.SelfManaged = []lbplan.SelfManaged{}
	for i, names := range certificates {
		end := start.AddDate(1, 0, 0).Add(time.Duration(len(w.writes())) * time.Second) // so that one bought later is another
		upload := keyPairUntil(end, strings.Fields(names)...)
		upload.Name = fmt.Sprint("bought", i)
		spec.Certificates.SelfManaged = append(spec.Certificates.SelfManaged, upload)
	}
	return spec
}

// runStuck applies a spec while some names never validate, and checks that only those are waited for.
func (w *world) runStuck(spec *lbplan.Spec, stuck []string, hazards ...lbplan.HazardKind) {
	w.Helper()
	w.sim.SetStuckDomains(stuck...)
	plan := w.plan(spec)
	result := w.run(plan, hazards...)
	for _, waiting := range result.Waiting {
		if !slices.ContainsFunc(stuck, func(name string) bool { return strings.Contains(waiting.Subject, name) }) {
			w.Fatalf("%+v is not about a stuck name:\n%s", waiting, plan)
		}
	}
	if len(result.Waiting) == 0 {
		w.Fatalf("nothing waits:\n%s", plan)
	}
	w.wantNoOutageOf(spec.Domains)
}

func (w *world) wantNoOutageOf(domains []string) {
	w.Helper()
	for _, outage := range w.sim.Outages() {
		if slices.Contains(domains, outage.Host) {
			w.Fatalf("outage: %+v", outage)
		}
	}
}

// wantRotation makes a domain's certificate fail to renew, and checks that it is replaced while others are stuck.
func (w *world) wantRotation(spec *lbplan.Spec, domain string, stuck []string) {
	w.Helper()
	old := w.status("domains: ["+domain+"]\n", domain).Certificate
	must(0, w.sim.SetCertificateTrouble(old, gcpsim.RenewalFailed))
	time.Sleep(time.Hour)
	w.runStuck(spec, stuck)
	w.wantGone(old.Name + `"`)
}

func (w *world) wantGone(texts ...string) {
	w.Helper()
	for _, text := range texts {
		if snapshot := string(w.sim.Snapshot()); strings.Contains(snapshot, text) {
			w.Fatalf("%s is left in %s", text, snapshot)
		}
	}
}

// wantNamelessServed checks that a client which sends no name gets an issued certificate that matches the pattern.
func (w *world) wantNamelessServed(pattern string) {
	w.Helper()
	state := w.state()
	var first string
	for collection, items := range state {
		for _, item := range items {
			if list, _ := item["sslCertificates"].([]any); len(list) > 0 && strings.HasSuffix(collection, "Proxies") {
				first = list[0].(string)
			} else if item["matcher"] == "PRIMARY" {
				first = item["certificates"].([]any)[0].(string)
			}
		}
	}
	name := first[strings.LastIndexByte(first, '/')+1:]
	w.wantText(name, pattern)
	if len(w.paths(func(o object) bool { return strings.HasSuffix(fmt.Sprint(o["name"]), name) && o["expireTime"] != nil })) != 1 {
		w.Fatalf("%s is not issued", first)
	}
}

func TestStuckDomainHoldsBackNothingElse(t *testing.T) {
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("domains: [www.example.com, old.example.com]\n" + mode + cloudRun + zone)
				spec := w.spec("domains: [www.example.com, a.example.com, b.example.com]\nsslPolicy: {profile: RESTRICTED}\n" + zone)
				w.runStuck(spec, []string{"a.example.com"}, lbplan.DropsDomain)
				w.wantServed("https://b.example.com/")
				w.wantGone("old.example.com", "MODERN")
			})
		})
	}
}

func TestStuckSuccessorKeepsOnlyItsOwnPredecessor(t *testing.T) {
	const kept = "a.example.com, b.example.com, c.example.com"
	for name, mode := range modes {
		for i, stuck := range strings.Split(kept, ", ") {
			t.Run(name+" "+stuck, func(t *testing.T) {
				inProject(t, func(w *world) {
					w.applySpec(w.withUploads("domains: ["+kept+", x0.example.com, x1.example.com, x2.example.com]\n"+mode+cloudRun+zone,
						"a.example.com x0.example.com", "b.example.com x1.example.com", "c.example.com x2.example.com"))
					spec := w.withUploads("domains: [" + kept + "]\n" + zone)
					w.runStuck(spec, []string{stuck}, lbplan.DropsDomain)
					for other := range 3 {
						if other != i {
							w.wantGone(fmt.Sprint("bought", other), fmt.Sprintf("x%d.example.com", other))
						}
					}
					w.wantServed("https://a.example.com/", "https://b.example.com/", "https://c.example.com/")
					w.wantNamelessServed(`bought|example-com`)

					w.sim.SetStuckDomains()
					w.run(w.plan(spec), hazardsOf(w.plan(spec))...)
					w.wantEmpty(spec)
					w.wantGone("bought", "x0.", "x1.", "x2.")
					w.wantNamelessServed(`example-com`)
				})
			})
		}
	}
}

func TestReplacementThatTheLoadBalancerAuthorizesIsTakenUpAgain(t *testing.T) {
	inProject(t, func(w *world) {
		w.applySpec(w.withUploads(www+cloudRun+zone, "www.example.com"))
		spec := w.withUploads(www + "certificates: {authorization: load-balancer}\n" + zone)
		w.runStuck(spec, spec.Domains)
		w.runStuck(spec, spec.Domains)
		w.sim.SetStuckDomains()
		w.applySpec(spec)
		w.wantGone("bought0")
	})
}

func TestPrimaryEntryTakesWhateverIsIssuedFirst(t *testing.T) {
	for stuck, other := range map[string]string{"a": "b", "b": "a"} {
		t.Run(stuck, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply("domains: [old.example.com]\n" + cloudRun + zone)
				w.runStuck(w.spec("domains: [a.example.com, b.example.com]\n"+zone), []string{stuck + ".example.com"}, lbplan.DropsDomain)
				w.wantGone("old.example.com")
				w.wantNamelessServed("^shop-" + other + "-")
			})
		})
	}
}

func TestPrimaryEntryTakesWhateverIsIssuedFirstAsTheSpecIsRenamed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [old.example.com]\n" + cloudRun + zone)
		renamed := w.spec("name: store\nformerly: [shop]\ndomains: [a.example.com, b.example.com]\n" + zone)
		w.runStuck(renamed, []string{"a.example.com"}, lbplan.DropsDomain)
		w.wantGone("old.example.com")
		w.wantNamelessServed("^store-b-")
		w.sim.SetStuckDomains()
		w.applySpec(renamed)
		if left := w.dump(entries); strings.Contains(left, "safelb:shop") {
			w.Fatalf("an entry still has the former mark: %s", left)
		}
	})
}

func TestPrimaryEntryDoesNotWaitForANameThatItNeverServed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [old.example.net, www.example.org, a.example.com]\n" + cloudRun + zone)
		w.runStuck(w.spec("domains: [www.example.org, '*.example.com']\n"+zone), []string{"*.example.com"}, lbplan.DropsDomain)
		w.wantGone("old.example.net")
	})
}

func TestPrimaryEntryStaysWithItsName(t *testing.T) {
	inProject(t, func(w *world) {
		const domains = "domains: [a.example.com, b.example.com]\n"
		w.applySpec(w.withUploads(domains+cloudRun+zone, "a.example.com"))
		w.wantNamelessServed("bought0")
		w.applySpec(w.withUploads(domains + zone))
		w.wantNamelessServed("^shop-a-")
	})
}

func TestNewDomainTakesWhicheverSlotIsFreed(t *testing.T) {
	for _, stuck := range []string{"a.example.com", "b.example.com"} {
		t.Run(stuck, func(t *testing.T) {
			inProject(t, func(w *world) {
				domains := "domains: [a.example.com, b.example.com, " + numbered(11, "t%d.example.com")
				w.applySpec(w.withUploads(domains+"]\n"+compute+cloudRun+zone, "a.example.com", "b.example.com"))

				// Both rotations are under way, so the list is full when a domain is added.
				w.runStuck(w.withUploads(domains+"]\n"+zone), []string{"a.example.com", "b.example.com"})
				w.runStuck(w.withUploads(domains+", new.example.com]\n"+zone), []string{stuck})
				w.wantServed("https://new.example.com/", "https://a.example.com/", "https://b.example.com/")
			})
		})
	}
}

func TestStuckSuccessorLendsTheFreeSlot(t *testing.T) {
	inProject(t, func(w *world) {
		text, stuck := "domains: [a.example.com, b.example.com, "+numbered(12, "t%d.example.com")+"]\n"+zone, []string{"a.example.com"}
		w.applySpec(w.withUploads(text+compute+cloudRun, "a.example.com", "b.example.com"))
		spec := w.withUploads(text)
		w.runStuck(spec, stuck) // one slot, so a and b share a successor
		w.runStuck(spec, stuck)
		w.wantGone("bought1")

		// Now a's successor holds the free slot, and another certificate cannot renew.
		w.wantRotation(spec, "t0.example.com", stuck)

		w.sim.SetStuckDomains()
		w.applySpec(spec)
		w.wantGone("bought")
	})
}

func TestNameThatGetsNoSlotIsNamed(t *testing.T) {
	inProject(t, func(w *world) {
		domains, stuck := "domains: [a.example.com, b.example.com, "+numbered(11, "t%d.example.com"), []string{"a.example.com", "b.example.com"}
		w.applySpec(w.withUploads(domains+"]\n"+compute+cloudRun+zone, stuck...))
		w.runStuck(w.withUploads(domains+"]\n"+zone), stuck)
		spec := w.withUploads(domains + ", new.example.com]\n" + zone)
		w.runStuck(spec, stuck)
		w.wantServed("https://new.example.com/")
		w.wantText(fmt.Sprint(w.plan(spec).Notes), `[ab].example.com waits for a slot, and no slot is free while [ab].example.com fails`)
		before := len(w.writes())
		w.runStuck(spec, stuck)
		w.wantWrites(w.writes()[before:])
	})
}

func TestNewestAttemptSaysWhichNameFails(t *testing.T) {
	inProject(t, func(w *world) {
		text := "domains: [" + numbered(15, "t%d.example.com") + "]\n" + zone
		w.apply(text + compute + cloudRun)
		// The pack of t0 and t14 reports both as failing.
		must(0, w.sim.SetCertificateTrouble(w.status(text, "t0.example.com").Certificate, gcpsim.RenewalFailed))
		w.runStuck(w.spec(text), []string{"t0.example.com"})
		w.wantText(fmt.Sprint(w.plan(w.spec(text)).Notes), "t14.example.com cannot be issued while t0.example.com fails")
	})
}

func TestStatusShowsAStuckReplacement(t *testing.T) {
	inProject(t, func(w *world) {
		const text = "domains: [shop.example.net]\n"
		w.applySpec(w.withUploads(text+cloudRun, "shop.example.net"))
		w.runStuck(w.withUploads(text), []string{"shop.example.net"})
		status := w.status(text, "shop.example.net")
		if status.State != lbplan.Live || status.Certificate.Name != "bought0" || status.Replacement.IsZero() {
			w.Fatalf("%+v", status)
		}
		w.wantText(fmt.Sprintf("%+v", status), "CNAME_MISMATCH", `_acme-challenge.shop.example.net. CNAME`, "owner publish")
	})
}

func TestRetryKeepsItsAuthorization(t *testing.T) {
	inProject(t, func(w *world) {
		const text = "domains: [shop.example.net]\n"
		w.runStuck(w.spec(text+"certificates: {authorization: dns}\n"+cloudRun), []string{"shop.example.net"})
		must(0, w.sim.SetCertificateTrouble(w.status(text, "shop.example.net").Certificate, gcpsim.FailedForGood))
		w.sim.SetStuckDomains()
		w.wantWrites(w.apply(text), `^POST .*-retry.*dnsAuthorizations`, "^PATCH", "^PATCH", `^DELETE \S*/certificates/`)
	})
}

func TestPrimaryEntryWithTwoCertificates(t *testing.T) {
	inProject(t, func(w *world) {
		const both = "domains: [a.example.com, b.example.com]\n" + zone
		w.applySpec(w.withUploads(both+cloudRun, "a.example.com b.example.com"))
		w.runStuck(w.withUploads(both), []string{"a.example.com", "b.example.com"})
		pending := w.status(both, "a.example.com").Replacement
		w.edit(func(s string) string {
			return regexp.MustCompile(`(/bought0")([^}]*"PRIMARY")`).ReplaceAllString(s, `$1, "`+pending.String()+`"$2`)
		})
		w.wantText(w.dump(entries), pending.Name)
		w.runStuck(w.withUploads(both), []string{"a.example.com"})
		w.wantNamelessServed("^shop-b-")
		w.applySpec(w.withUploads("domains: [b.example.com]\n"+zone), lbplan.DropsDomain)
		w.wantGone(pending.Name)
	})
}

func TestStuckNameIsPartedFromItsPack(t *testing.T) {
	for name, c := range map[string]struct {
		mode    string
		domains int
	}{"compute": {compute, 17}, "list": {crossRegion, 102}} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				stuck := []string{"t0.example.com", "t1.example.com"}
				spec := w.spec("domains: [" + numbered(c.domains, "t%d.example.com") + "]\n" + c.mode + cloudRun + zone)
				w.runStuck(spec, stuck)
				mate := spec.Domains[c.domains-3]
				w.wantText(fmt.Sprint(w.status("domains: ["+mate+"]\n", mate).Problems), "shares its certificate with t0.example.com")

				w.runStuck(spec, stuck)
				for _, domain := range spec.Domains[len(stuck):] {
					w.wantServed("https://" + domain + "/")
				}
				w.wantNamelessServed("example-com")
				before := len(w.writes())
				w.runStuck(spec, stuck)
				w.wantWrites(w.writes()[before:])
			})
		})
	}
}

func TestFreeSlotTakesAnInterimCertificate(t *testing.T) {
	inProject(t, func(w *world) {
		text, stuck := "domains: ["+numbered(15, "t%d.example.com")+"]\n"+zone, []string{"t0.example.com"}
		spec := w.spec(text + compute + cloudRun)
		w.runStuck(spec, stuck)
		w.runStuck(spec, stuck)
		w.wantServed("https://t14.example.com/")
		if status := w.status(text, "t14.example.com"); status.State != lbplan.Live || status.Next != "" {
			w.Fatalf("%+v", status)
		}
		w.refuses(strings.Replace(text, "]", ", new.example.com]", 1), "no free certificate slot")

		// The slot is still there for a rotation.
		w.wantRotation(spec, "t5.example.com", stuck)

		w.sim.SetStuckDomains()
		w.applySpec(spec)
		w.wantServed("https://t0.example.com/", "https://t14.example.com/")
		if n := len(w.state()["global/sslCertificates"]); n != 14 {
			w.Fatalf("%d certificates", n)
		}
	})
}

// The queued certificate is the next run's only sign that the stuck name shares a slot.
func TestAFullListCanGoOnWhenItsQueuedCertificateIsSlowToBeMade(t *testing.T) {
	inProject(t, func(w *world) {
		text, stuck := "domains: ["+numbered(15, "t%d.example.com")+"]\n"+zone+compute+cloudRun, []string{"t2.example.com"}
		w.runStuck(w.spec(text), stuck)
		spec := w.withUploads(strings.Replace(text, "t0.example.com", "a.example.com", 1), "a.example.com")
		plan := putOff(*w.plan(spec), func(s lbplan.Step) bool {
			return strings.HasPrefix(string(s.ID), "create ") && strings.Contains(fmt.Sprint(s.Write.Body), stuck[0])
		})
		if result := must(w.cloud.Apply(context.Background(), plan, allowAll, gcp.Timeout(4*time.Hour))); result.Complete() {
			w.Fatalf("nothing was put off:\n%s", plan)
		}
		w.runStuck(spec, stuck, lbplan.DropsDomain)
		w.wantServed("https://a.example.com/", "https://t14.example.com/")
	})
}

func TestInterimCertificateGoesInTheRunThatMadeIt(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec("domains: [" + numbered(15, "t%d.example.com") + "]\n" + compute + cloudRun + zone)
		w.runStuck(spec, []string{"t0.example.com"})
		time.AfterFunc(2*time.Hour, func() { w.sim.SetStuckDomains() })
		w.wantWrites(w.applySpec(spec), `^POST .*\["t14.example.com"\]`, "^PATCH", "^PATCH", `^DELETE \S*/shop-t14-`)
	})
}

func TestWildcardThatCAAForbidsDoesNotHoldItsDomain(t *testing.T) {
	inProject(t, func(w *world) {
		spec := w.spec("domains: [example.com, '*.example.com']\n" + cloudRun +
			`zones: [{name: example, records: [{name: "@", type: CAA, rrdatas: ['0 issue "pki.goog"', '0 issuewild ";"']}]}]` + "\n")
		w.run(w.plan(spec))
		result := w.run(w.plan(spec))
		if len(result.Waiting) == 0 || result.Waiting[0].Subject != "*.example.com" {
			w.Fatalf("%+v", result.Waiting)
		}
		time.Sleep(time.Hour)
		w.wantServed("https://example.com/")
	})
}

func TestRedirectDoesNotWaitForANameThatIsNotHereYet(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + "http: serve\n" + cloudRun + zone)
		w.runStuck(w.spec("domains: [www.example.com, a.example.com, b.example.com]\nhttp: redirect\n"+zone), []string{"a.example.com"})
		w.wantText(w.dump("global/targetHttpProxies"), "shop-redirect")
		w.wantServed("https://b.example.com/")
	})
}

func TestTakeOverWaitsForHTTPSThatIsLeftBehind(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		w.disown()
		const text = "adopt: true\nurlMap: {name: shop}\ndomains: [www.example.com, blog.example.com]\n" + zone
		w.runStuck(w.spec(text), []string{"blog.example.com"}, lbplan.OverwritesRecord)
		w.sim.SetStuckDomains()
		w.apply(text+"https: none\nhttp: serve\n", lbplan.OverwritesRecord, lbplan.WeakensSecurity)
		w.wantServed("http://blog.example.com/", "https://blog.example.com/")
	})
}

// The interim certificate is deleted later in the same plan, and its name must still wait for its issuance.
func TestInterimCertificateOfAFullManagerList(t *testing.T) {
	inProject(t, func(w *world) {
		w.sim.SetStuckDomains("t0.example.com")
		spec := w.spec("domains: [" + numbered(100, "t%d.example.com") + "]\n" + crossRegion + cloudRun + zone)
		must(w.cloud.Apply(context.Background(), w.plan(spec), gcp.NoWait()))
		plan := w.plan(spec)
		i := slices.IndexFunc(plan.Steps, func(s lbplan.Step) bool { return s.Action == "point DNS" && s.Subject == "t99.example.com" })
		w.wantText(fmt.Sprint(plan.Steps[i].After), "issued .*t99-example-com")
	}, gcpsim.Instant())
}
