package refs_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/refs"
)

var base = refs.Ref{Project: "acme", Region: "europe-west1", Kind: refs.SSLCertificates}

var spellings = map[string][]string{
	"projects/acme/regions/europe-west1/sslCertificates/a": {
		"a", "sslCertificates/a", "regions/europe-west1/sslCertificates/a",
	},
	"projects/acme/global/sslCertificates/a": {
		"global/sslCertificates/a",
		"/projects/acme/global/sslCertificates/a",
		"compute/v1/projects/acme/global/sslCertificates/a",
		"https://www.googleapis.com/compute/v1/projects/acme/global/sslCertificates/a",
		"https://compute.googleapis.com/compute/beta/projects/acme/global/sslCertificates/a",
		"//compute.googleapis.com/projects/acme/global/sslCertificates/a",
		"http://127.0.0.1:8080/compute/v1/projects/acme/global/sslCertificates/a",
		"projects/123/global/sslCertificates/a",
	},
	"projects/acme/locations/global/certificates/a": {
		"locations/global/certificates/a",
		"//certificatemanager.googleapis.com/projects/123/locations/global/certificates/a",
		"https://certificatemanager.googleapis.com/v1/projects/acme/locations/global/certificates/a",
		"http://localhost:1/v1/projects/acme/locations/global/certificates/a",
	},
	"projects/acme/locations/global/certificateMaps/m/certificateMapEntries/e": nil,
	"projects/acme/zones/europe-west1-b/instanceGroups/g":                      {"zones/europe-west1-b/instanceGroups/g"},
	"projects/example.com:old/global/urlMaps/8051041835868568197":              nil,
	"projects/acme/managedZones/z": {
		"managedZones/z",
		"https://dns.googleapis.com/dns/v1/projects/acme/managedZones/z",
		"https://dns.googleapis.com/dns/v2/projects/acme/locations/global/managedZones/z",
	},
}

func TestEverySpellingGivesOneValue(t *testing.T) {
	for path, others := range spellings {
		want, err := refs.Parse(path)
		if err != nil || want.String() != path {
			t.Fatalf("Parse(%q) = %v, %v", path, want, err)
		}
		for _, s := range append(others, want.Link()) {
			got, err := refs.Resolve(s, base)
			if got.HasProjectNumber() {
				got.Project = "acme"
			}
			if err != nil || got != want {
				t.Errorf("Resolve(%q) = %v, %v; want %v", s, got, err, want)
			}
		}
	}
}

func TestRefused(t *testing.T) {
	for _, s := range []string{
		"", "a b", "a/", "../a", "a?x=1", "projects/acme", "projects/acme/global/urlMaps",
		"projects/acme/urlMaps/a", "projects/acme/global/certificates/a", "certificates/a",
		"projects/acme/locations/global/sslCertificates/a", "global/urlMaps/a/b/c",
		"projects/acme/locations/global/certificateMapEntries/e", "https://example.com/a",
		"//certificatemanager.googleapis.com/projects/acme/global/sslCertificates/a",
		strings.Repeat("a", 3000),
	} {
		if got, err := refs.Resolve(s, base); !errors.Is(err, refs.ErrInvalid) {
			t.Errorf("Resolve(%.80q) = %v, %v; want ErrInvalid", s, got, err)
		}
	}
}

func TestCollections(t *testing.T) {
	zone := refs.Ref{Project: "acme", Kind: refs.ManagedZones, Name: "z"}
	got, err := refs.ParseCollection("projects/acme/managedZones/z/rrsets")
	if err != nil || got != zone.Children(refs.RecordSets) || got.Container() != zone {
		t.Errorf("got %#v, %v", got, err)
	}
	if _, err := refs.ParseCollection(zone.String()); err == nil {
		t.Error("a resource was read as a collection")
	}
}

func FuzzResolve(f *testing.F) {
	for path, others := range spellings {
		for _, s := range append(others, path) {
			f.Add(s)
		}
	}
	f.Fuzz(func(t *testing.T, s string) {
		r, err := refs.Resolve(s, base)
		if err != nil || len(s) > 1000 {
			return
		}
		for _, printed := range []string{r.String(), r.Link()} {
			if again, err := refs.Parse(printed); err != nil || again != r {
				t.Errorf("%q prints as %q, which reads as %v, %v", s, printed, again, err)
			}
		}
	})
}

func ExampleResolve() {
	services := refs.Ref{Project: "acme", Kind: refs.BackendServices}
	short, _ := refs.Resolve("web", services)
	long, _ := refs.Parse("https://compute.googleapis.com/compute/beta/projects/acme/global/backendServices/web")
	fmt.Println(short == long, short)
	// Output: true projects/acme/global/backendServices/web
}
