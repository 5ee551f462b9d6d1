package acceptance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

const company = `urlMap: {defaultService: assets}
backendBuckets: [{name: assets, bucketName: assets}]
`

// guest returns a spec that only adds domains to the company's map.
func guest(domains ...string) string {
	return "name: tenants\ncertificates: {map: shop-certs, authorization: dns}\ndomains: [\"" + strings.Join(domains, `", "`) + "\"]\n"
}

// nameOfLength returns a host name whose labels are all valid.
func nameOfLength(n int) string {
	name := strings.Repeat(strings.Repeat("a", 49)+".", 6) + "example"
	return "b" + name[len(name)-n+1:]
}

// unchecked reads a spec whose domains, all in double quotes, may be ones that a file could not hold.
func (w *world) unchecked(text string) *lbplan.Spec {
	rest, list, isGuest := strings.Cut(text, "domains: [\"")
	if !isGuest {
		return w.spec(text)
	}
	spec := w.spec(rest)
	spec.Domains = strings.Split(strings.TrimSuffix(list, "\"]\n"), `", "`)
	return spec
}

// admit checks which domains are left out, each given as "NAME CODE", and returns the rest of the spec.
func (w *world) admit(text string, want ...string) *lbplan.Spec {
	w.Helper()
	spec := w.unchecked(text)
	admitted, left, err := lbplan.Admit(spec, w.observe(spec))
	if err != nil {
		w.Fatalf("admit: %v", err)
	}
	for _, p := range left {
		if p.Path != fmt.Sprintf("domains[%d]", slices.Index(spec.Domains, p.Domain)) || slices.Contains(admitted.Domains, p.Domain) {
			w.Fatalf("%+v, of %q, leaves %q", p, spec.Domains, admitted.Domains)
		}
	}
	got := lists.Map(left, func(p lbplan.Problem) string { return p.Domain + " " + string(p.Code) })
	if !slices.Equal(got, want) || len(left)+len(admitted.Domains) != len(spec.Domains) {
		w.Fatalf("left out %q, want %q: %v", got, want, left)
	}
	return admitted
}

func (w *world) wantRefusal(text string, code lbplan.Code) {
	w.Helper()
	spec := w.spec(text)
	_, err := lbplan.New(spec, w.observe(spec))
	if refusal, _ := errors.AsType[*lbplan.SpecError](err); !refusal.Has(code) {
		w.Fatalf("got %v, want %s", err, code)
	}
}

func TestValidateCatchesEachBadName(t *testing.T) {
	dns, byTraffic := lbplan.Certificates{Authorization: lbplan.DNSAuthorization}, lbplan.Certificates{Authorization: lbplan.LoadBalancerAuthorization}
	for _, c := range []struct {
		name, region string
		certificates lbplan.Certificates
		isValid      bool
	}{
		{nameOfLength(237), "", dns, true},
		{nameOfLength(238), "", dns, false},
		{nameOfLength(247), "", lbplan.Certificates{}, false},
		{"*." + nameOfLength(237), "", dns, true},
		{"*." + nameOfLength(238), "", dns, false},
		{nameOfLength(220), "europe-west1", dns, true},
		{nameOfLength(221), "europe-west1", dns, false},
		{nameOfLength(253), "", byTraffic, true},
		{"*." + nameOfLength(253), "", lbplan.Certificates{Existing: []string{"uploaded"}}, false},
		{"Shop.Example.123", "", dns, false},
		{"a_b.acme.com", "", dns, false},
		{"", "", dns, false},
	} {
		err := (&lbplan.Spec{Project: "acme", Name: "shop", Region: c.region, Domains: []string{"www.acme.com", c.name}, Certificates: c.certificates}).Validate()
		refusal, _ := errors.AsType[*lbplan.SpecError](err)
		if c.isValid != (err == nil) || err != nil && (refusal.Problems[0].Code != lbplan.InvalidDomain || refusal.Problems[0].Domain != c.name) {
			t.Errorf("%q, of %d characters: got %v", c.name, len(c.name), err)
		}
	}
}

func TestBadNamesHoldUpNoOther(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(company + "domains: [www.acme.com]\ncertificates: {authorization: dns}\n")
		long, longest := nameOfLength(247), nameOfLength(237)
		text := guest(long, "a.example.net", "", "WWW.acme.com", "a.123", longest, "*."+longest, "bücher.example")
		w.applySpec(w.admit(text, long+" invalid-domain", " invalid-domain", "WWW.acme.com domain-taken", "a.123 invalid-domain"))

		// Beside an existing certificate, only planning shows that a name needs an authorization.
		existing := w.state()["locations/global/certificates"][0]["name"].(string)
		w.admit(strings.Replace(guest("*."+long), "{map", "{existing: ["+existing+"], map", 1), "*."+long+" invalid-domain")

		// To leave out a name that is served would take it down.
		byTraffic := strings.Replace(guest(long, "*.example.org"), "dns", "load-balancer", 1)
		w.applySpec(w.admit(byTraffic, "*.example.org invalid-domain"), lbplan.DropsDomain)
		spec := w.unchecked(guest("a.123", long))
		if _, _, err := lbplan.Admit(spec, w.observe(spec)); err == nil || !strings.HasPrefix(err.Error(), "domains[1]: it is too long") {
			w.Fatalf("got %v", err)
		}
	}, gcpsim.Instant())
}

// Without HTTPS no certificate shows which names are served, so any valid one may be.
func TestAdmitTakesNoNameOffPlainHTTP(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(company + "https: none\nfrontends: [{}]\n")
		withHTTPS := company + "http: serve\ncertificates: {mode: compute}\ndomains: [\""
		w.admit(withHTTPS+`www.acme.com", "a_b.acme.com"]`+"\n", "a_b.acme.com invalid-domain")

		spec := w.unchecked(withHTTPS + `www.acme.com", "*.example.org"]` + "\n")
		_, _, err := lbplan.Admit(spec, w.observe(spec))
		if refusal, _ := errors.AsType[*lbplan.SpecError](err); !refusal.Has(lbplan.InvalidDomain) || refusal.Problems[0].Domain != "*.example.org" {
			w.Fatalf("got %v, want the wildcard refused and not left out", err)
		}
	}, gcpsim.Instant())
}

func TestAListAdmitsWhatItHasSlotsFor(t *testing.T) {
	inProject(t, func(w *world) {
		text, long := company+"certificates: {mode: compute}\ndomains: [", nameOfLength(65)
		for i := range 13 {
			text += fmt.Sprintf("t%d.acme.com, ", i)
		}
		w.apply(text + "]")
		w.admit(text+`"*.example.org", `+long+"]", "*.example.org invalid-domain", long+" invalid-domain")
		w.applySpec(w.admit(text + "a.acme.com]"))
		w.admit(text+"b.acme.com, a.acme.com, c.acme.com]", "b.acme.com no-slot", "c.acme.com no-slot")
	}, gcpsim.Instant())
}

func TestAGuestGetsNothingByWhatOthersMade(t *testing.T) {
	for _, isOfASpec := range []bool{true, false} {
		t.Run(fmt.Sprint("of a spec: ", isOfASpec), func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(company + "domains: [acme.com, \"*.preview.acme.com\"]\ncertificates: {authorization: dns}\n")
				if !isOfASpec {
					w.disown()
				}
				for _, name := range []string{"acme.com", "*.acme.com", "preview.acme.com", "*.preview.acme.com"} {
					w.wantRefusal(guest(name), lbplan.DomainTaken)
					if got := w.status(guest(name), name); got.State != lbplan.Refused || got.ProblemCodes[0] != lbplan.DomainTaken || got.NextCode != lbplan.ChangeSpec {
						w.Fatalf("got %+v", got)
					}
				}

				// Under the company's wildcard, a name must prove itself by its own CNAME.
				const beneath = "x.preview.acme.com"
				w.admit(guest(beneath))
				w.wantRefusal(strings.Replace(guest(beneath), "dns", "load-balancer", 1), lbplan.DomainTaken)
				if got := w.status(guest(beneath), beneath); got.State != lbplan.Missing {
					w.Fatalf("got %+v", got)
				}

				var made []string
				for _, collection := range []string{"dnsAuthorizations", "certificateMaps/shop-certs/certificateMapEntries"} {
					for _, item := range w.state()["locations/global/"+collection] {
						made = append(made, item["name"].(string))
					}
				}
				adopting := guest("acme.com", "*.acme.com") + "adopt: [" + strings.Join(made, ", ") + "]\n"
				w.apply(adopting)
				if got := w.status(adopting, "acme.com"); got.State != lbplan.Live {
					w.Fatalf("got %+v", got)
				}
				// What is served already stays.
				notes := w.plan(w.admit(guest("*.acme.com"))).Notes
				if !slices.ContainsFunc(notes, func(n lbplan.Note) bool { return n.Code == lbplan.DomainTaken && n.Domain == "*.acme.com" }) {
					w.Fatalf("got %+v", notes)
				}
			}, gcpsim.Instant())
		})
	}
}

func TestAGuestTakesUpNoCertificateOfTheCompanys(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(company + "domains: [acme.com, \"*.acme.com\"]\n")
		w.disown()
		// The certificate keeps a name that has no entry.
		w.edit(func(s string) string {
			return strings.NewReplacer(`"hostname":"acme.com"`, `"hostname":"a.acme.com"`, `"hostname": "acme.com"`, `"hostname": "a.acme.com"`).Replace(s)
		})
		w.wantText(w.dump("locations/global/certificateMaps/shop-certs/certificateMapEntries"), `"a.acme.com"`)
		w.admit(guest("acme.com"), "acme.com domain-taken")
	}, gcpsim.Instant())
}

func TestAGuestInheritsNoPrivateAuthority(t *testing.T) {
	inProject(t, func(w *world) {
		w.edit(func(s string) string {
			return `{"projects/acme/locations/global/certificateIssuanceConfigs": [{"name": "corp"}], ` + s[1:]
		})
		w.apply(company + "domains: [\"*.acme.com\"]\ncertificates: {issuanceConfig: corp}\n")
		text := strings.Replace(guest("x.acme.com"), ", authorization: dns", "", 1)
		w.admit(text, "x.acme.com allow-hazard") // its clients may trust only the private one
		writes := w.apply(text, lbplan.Unproven)
		w.wantWrites(writes, "/dnsAuthorizations", `/certificates\b.*"dnsAuthorizations"`, "/certificateMapEntries")
	})
}

func TestTheMapsOwnerReliesOnNoGuestsEntry(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(company + "domains: [www.acme.com]\n")
		w.apply(guest("a.example.net"))
		w.wantRefusal(company+"adopt: true\ndomains: [www.acme.com, a.example.net]\n", lbplan.DomainTaken)
		w.wantImportable("shop-https")
	}, gcpsim.Instant())
}

func TestCodesSayWhatIsGoingOn(t *testing.T) {
	inProject(t, func(w *world) {
		const name, text = "www.acme.com", company + "domains: [www.acme.com]\ncertificates: {authorization: dns}\n"
		spec := w.spec(text)
		wantThere := func(want bool) {
			if got := must(lbplan.HasLoadBalancer(spec, w.observe(spec))); got != want {
				w.Fatalf("there is a load balancer: %t", got)
			}
		}
		wantNext := func(want lbplan.Code, problems ...lbplan.Code) {
			if got := w.status(text, name); got.NextCode != want || !slices.Equal(got.ProblemCodes, problems) {
				w.Fatalf("got %+v, want %s and %s", got, want, problems)
			}
		}
		wantWaiting := func(want lbplan.Code) {
			announced := false
			result := must(w.cloud.Apply(context.Background(), w.plan(spec), gcp.NeverBlock(), gcp.OnEvent(func(e gcp.Event) { announced = announced || e.Code == want })))
			if !announced || !slices.ContainsFunc(result.Waiting, func(waiting gcp.Waiting) bool { return waiting.Code == want }) {
				w.Fatalf("got %+v, want %s", result.Waiting, want)
			}
		}
		wantThere(false)
		w.wantRefusal("domains: [www.acme.com]\n", lbplan.NoLoadBalancer)
		w.wantRefusal(guest(name), lbplan.NoLoadBalancer)
		w.wantRefusal(text+"region: europe-west1\n", lbplan.InvalidSpec)
		wantNext(lbplan.RunApply)

		w.sim.SetStuckDomains(name)
		wantWaiting(lbplan.PublishRecords)
		wantThere(true)
		time.Sleep(2 * time.Hour)
		wantNext(lbplan.PublishRecords, lbplan.ChallengeMissing)

		w.sim.SetStuckDomains()
		time.Sleep(3 * time.Hour)
		wantNext("")
		w.disown()
		w.wantRefusal("httpsProxy: {name: shop-https-proxy, quicOverride: ENABLE}\n", lbplan.NotOwned)
	})
}
