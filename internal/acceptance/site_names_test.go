package acceptance

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/routes"
)

// siteNames are the choices of a site that are about its zone, and about who issues its certificates.
type siteNames struct {
	ZoneProject    string // "" for its own
	ChallengeTaken bool   // an ACME client holds the apex's _acme-challenge
	Issuer         string // an issuance config, or "public" to clear it
	Weight         int    // under a routing policy, of the first of two answers; 0 lists none
}

// TestNameHistories has zones in another project, routing policies, per-project authorizations and private authorities.
func TestNameHistories(t *testing.T) {
	seeded.CheckN(t, 6, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) { playHistory(t, drawNameSite(t), (*site).changeNames) })
	})
}

func drawNameSite(t *rapid.T) site {
	s := usualSite(oneOf(t, "type", routes.GlobalExternal, routes.GlobalExternal, routes.RegionalExternal, routes.CrossRegionInternal))
	if !s.isEdge() {
		s.Mode = lbplan.ListMode
	}
	s.ZoneProject, s.ChallengeTaken = oneOf(t, "zone's project", "dns-hub", ""), rapid.Bool().Draw(t, "challenge taken")
	s.Domains = rapid.SliceOfNDistinct(rapid.SampledFrom(domainPool), 1, 3, rapid.ID).Draw(t, "domains")
	for range rapid.IntRange(0, 3).Draw(t, "variety") {
		s.changeNames(t)
	}
	return s
}

func (s *site) changeNames(t *rapid.T) {
	switch oneOf(t, "change", strings.Fields("issuer weight authorization domain other")...) {
	case "issuer":
		s.Issuer = oneOf(t, "issuer", "corp", "", "public", "next")
	case "weight":
		s.Weight = oneOf(t, "weight", 90, 10, 0)
	case "authorization":
		s.ProvenBy = oneOf(t, "authorization", lbplan.PerProjectDNSAuthorization, lbplan.DNSAuthorization, "")
	case "domain":
		s.toggleDomain(t)
	default:
		s.change(t)
	}
}

const takenChallenge = `"_acme-challenge.example.com."`

func (s *site) seed() []byte {
	if !s.HasZone {
		return seedWithoutZone
	}
	text := string(projectSeed)
	if s.ChallengeTaken {
		text = strings.Replace(text, `rrsets":[`, `rrsets":[{"name":`+takenChallenge+`,"type":"TXT","ttl":60,"rrdatas":["\"theirs\""]},`, 1)
	}
	if s.ZoneProject != "" {
		text = movedToHub(text)
	}
	return []byte(text)
}

// addNames adds those choices to a spec.
func (s *site) addNames(spec *lbplan.Spec) {
	if s.HasZone {
		spec.Zones[0].Project = s.ZoneProject
	}
	if s.Weight > 0 {
		split := func(first, second string) *dnszone.RoutingPolicy {
			return &dnszone.RoutingPolicy{WRR: &dnszone.WRRPolicy{Items: []dnszone.WRRItem{
				{Weight: float64(s.Weight), Data: []string{first}}, {Weight: 50, Data: []string{second}},
			}}}
		}
		spec.Zones[0].Records = []dnszone.Record{
			{Name: "split", Type: "A", RoutingPolicy: split("198.51.100.8", "198.51.100.9")},
			{Name: "pool", Type: "CNAME", RoutingPolicy: split("split", "blog")},
		}
	}
	switch {
	case s.HTTP == "only" || s.Mode == lbplan.ComputeMode || s.Issuer == "":
	case s.Issuer == "public":
		spec.Clear = append(spec.Clear, "certificates.issuanceConfig")
	default:
		spec.Certificates.IssuanceConfig, spec.Certificates.Authorization = s.Issuer, ""
	}
}

// recordsOf returns the site's zone as JSON, without someone else's challenge, which must still be there.
func (w *world) recordsOf(s site) string {
	sets := w.state()[records]
	if s.ZoneProject != "" {
		sets = w.state()[hubRecords]
	}
	others := slices.DeleteFunc(slices.Clone(sets), func(set object) bool { return set["type"] == "TXT" && set["name"] == strings.Trim(takenChallenge, `"`) })
	if s.ChallengeTaken && len(others) == len(sets) {
		w.Fatalf("someone else's challenge is gone: %v", sets)
	}
	return string(must(json.Marshal(others)))
}

// valuesOf returns a set's data, or all that its weighted policy holds.
func valuesOf(set object) []string {
	values := listAt[string](set, "rrdatas")
	policy, _ := set["routingPolicy"].(object)
	wrr, _ := policy["wrr"].(object)
	for _, item := range listAt[object](wrr, "items") {
		values = append(values, listAt[string](item, "rrdatas")...)
	}
	return values
}
