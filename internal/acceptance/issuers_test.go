package acceptance

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const (
	private         = "certificates: {issuanceConfig: corp}\n"
	certificates    = "locations/global/certificates"
	authorizations  = "locations/global/dnsAuthorizations"
	theirsChallenge = "{name: _acme-challenge.www, type: CNAME, rrdatas: [theirs.7.authorize.certificatemanager.goog.]}"
)

// othersPublish changes the zone as someone else would.
func (w *world) othersPublish(records ...string) {
	spec := w.spec("name: other\n" + zoneListing(records...))
	plan := w.plan(spec)
	w.run(plan, hazardsOf(plan)...)
}

func TestChallengeThatSomeoneElseHoldsStays(t *testing.T) {
	for name, record := range map[string]string{
		"another project": theirsChallenge,
		"an ACME client":  "{name: _acme-challenge.www, type: TXT, rrdatas: [theirs]}",
		"a delegation":    "{name: _acme-challenge.www, type: NS, rrdatas: [theirs.example.net.]}",
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.othersPublish(record)
				w.apply(www + cloudRun + zone)
				w.wantText(w.dump(records), "theirs", `_acme-challenge_\w+\.www`)
				w.wantText(w.wantImportable("shop-https"), "authorization: dns-per-project")
			})
		})
	}
}

func TestCertificateMakesWayWhenItsChallengeIsTaken(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		w.othersPublish(theirsChallenge)
		w.apply(www + zone)
		if w.wantText(w.dump(records), "theirs"); len(w.state()[authorizations]) != 1 || len(w.state()[certificates]) != 1 {
			w.Fatalf("%s", w.dump(authorizations))
		}
		w.wantText(w.dump(authorizations), "PER_PROJECT_RECORD")
	})
}

func TestOfTwoAuthorizationsThePublishedOneIsUsed(t *testing.T) {
	for published, label := range map[string]string{"a": "_acme-challenge", "b": "_acme-challenge_token"} {
		t.Run(published, func(t *testing.T) {
			inProject(t, func(w *world) {
				const authorization = `{"name": %q, "domain": "www.example.com", "type": %q, "dnsResourceRecord": {"name": "%s.www.example.com.", "type": "CNAME", "data": "%[1]s.authorize.certificatemanager.goog."}}`
				w.edit(func(s string) string {
					return fmt.Sprintf(`{"projects/acme/%s": [%s, %s], %s`, authorizations,
						fmt.Sprintf(authorization, "a", "FIXED_RECORD", "_acme-challenge"), fmt.Sprintf(authorization, "b", "PER_PROJECT_RECORD", "_acme-challenge_token"), s[1:])
				})
				w.othersPublish("{name: "+label+".www, type: CNAME, rrdatas: ["+published+".authorize.certificatemanager.goog.]}", `{name: "@", type: CAA, rrdatas: ['0 issue "letsencrypt.org"']}`)
				plan := w.plan(w.spec(www + cloudRun + zone))
				w.wantText(fmt.Sprint(lazy(plan.Steps)), `create locations/global/certificates/`)
				for _, s := range plan.Steps {
					if s.Write != nil && s.Write.Resource.Kind == refs.Certificates {
						w.wantText(fmt.Sprint(s.Write.Body), "dnsAuthorizations/"+published+`\]`)
					}
				}
				// Only Google's own authority takes a per-project one.
				if warns := strings.Contains(fmt.Sprint(plan.Notes), "CAA records exclude"); warns != (published == "b") {
					w.Fatalf("%v", plan.Notes)
				}
			})
		})
	}
}

func TestPrivateCertificatesStayPrivate(t *testing.T) {
	inProject(t, func(w *world) {
		const corp = "zones: [{name: corp, dnsName: corp.internal, visibility: private, networks: [main]}]\n"
		spec := w.spec("domains: [app.corp.internal]\n" + private + crossRegion + cloudRun + corp)
		if notes := w.plan(spec).Notes; strings.Contains(fmt.Sprint(notes), "stuck") {
			w.Fatalf("%v", notes)
		}
		w.applySpec(spec)
		w.wantText(w.wantImportable("shop-https"), "issuanceConfig: corp")

		first := must(refs.Parse(textAt(w.state()[certificates][0], "name")))
		must(0, w.sim.SetCertificateTrouble(first, gcpsim.RenewalFailed))
		time.Sleep(15 * time.Minute) // until it shows
		silent := "domains: [app.corp.internal]\n" + corp
		w.wantText(strings.Join(w.apply(silent), "\n"), `-retry.*"issuanceConfig":"\S*/corp"`)
		w.wantText(fmt.Sprint(w.plan(w.spec(silent)).Notes), "stay with it")
	})
}

func TestChangeOfAuthorityIsAnnounced(t *testing.T) {
	for name, front := range map[string]string{"map": "", "list": regional} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + front + cloudRun + zone)
				for _, config := range []string{"corp", "null"} {
					spec := w.spec(www + zone + "certificates: {issuanceConfig: " + config + "}\n")
					live := w.observe(spec)
					silent := must(lbplan.New(spec, live))
					for i := range silent.Steps {
						silent.Steps[i].Hazards = nil
					}
					if _, ok := errors.AsType[*lbplan.Violation](lbplan.Verify(silent, live)); !ok {
						w.Fatalf("Verify lets the authority change to %s unannounced", config)
					}
					w.applySpec(spec, lbplan.Unproven)
					if isPrivate := strings.Contains(fmt.Sprint(w.state()), "IssuanceConfigs/corp"); isPrivate != (config == "corp") || len(w.sim.Outages()) != 1 {
						w.Fatalf("%s: %+v", config, w.sim.Outages())
					}
				}
			})
		})
	}
}

// The wildcard was valid for www all along, and its clients never got it.
func TestAnAuthorityThatOnlyAHiddenWildcardHadIsAnnounced(t *testing.T) {
	const wildcard, both = "domains: ['*.example.com']\n", "domains: ['*.example.com', www.example.com]\n"
	for name, spec := range map[string]string{"falls to the wildcard": wildcard, "is issued again": both + private} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(wildcard + private + regional + cloudRun + zone)
				w.apply(both + private + zone)
				// A certificate's name derives from its authority, so one from another has another name.
				w.edit(func(s string) string {
					return strings.ReplaceAll(s, "certificates/shop-www-", "certificates/other-www-")
				})
				w.editCollections(func(c map[string][]object) {
					for _, certificate := range c["projects/acme/locations/europe-west1/certificates"] {
						if strings.Contains(textAt(certificate, "name"), "www") {
							certificate["managed"].(object)["issuanceConfig"] = "projects/acme/locations/europe-west1/certificateIssuanceConfigs/other"
						}
					}
				})
				if hazards := w.plan(w.spec(both + zone + "http: none\n")).Hazards(); strings.Contains(fmt.Sprint(hazards), "authority") {
					w.Fatalf("a wildcard that stays hidden: %v", hazards)
				}
				w.wantText(fmt.Sprint(w.plan(w.spec(spec+zone)).Hazards()), "www.example.com would be served with .* private authority corp")
			})
		})
	}
}

func TestUnusableIssuanceConfigIsRefused(t *testing.T) {
	inProject(t, func(w *world) {
		w.edit(func(s string) string {
			return `{"projects/acme/locations/global/certificateIssuanceConfigs": [{"name": "corp"}], ` + s[1:]
		})
		for settings, want := range map[string]string{
			"issuanceConfig: typo":                "typo does not exist",
			"issuanceConfig: corp, mode: compute": "only Certificate Manager",
			"issuanceConfig: projects/acme/locations/us-east1/certificateIssuanceConfigs/corp": "project and scope",
			"issuanceConfig: projects/other/locations/global/certificateIssuanceConfigs/corp":  "project and scope",
		} {
			w.refuses(www+cloudRun+"certificates: {"+settings+"}\n", "certificates.issuanceConfig: .*"+want)
		}
		w.wantText(parseError("certificates: {issuanceConfig: projects/acme/global/urlMaps/corp, authorization: dns}"), "give the name of an issuance config", "validates nothing")
	})
}
