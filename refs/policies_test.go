package refs_test

import (
	"testing"

	"github.com/safelb/safelb/refs"
)

func TestPoliciesInEverySpelling(t *testing.T) {
	const path = "projects/acme/locations/europe-west1/serverTlsPolicies/clients"
	const link = "//networksecurity.googleapis.com/" + path
	base := refs.Ref{Project: "acme", Region: "europe-west1", Kind: refs.ServerTLSPolicies}
	for _, s := range []string{"clients", "serverTlsPolicies/clients", path, link, "https://networksecurity.googleapis.com/v1/" + path} {
		if r, err := refs.Resolve(s, base); err != nil || r.Link() != link {
			t.Errorf("%s gives %s, %v", s, r.Link(), err)
		}
	}
	for _, s := range []string{"//networkservices.googleapis.com/" + path, "projects/acme/global/serverTlsPolicies/clients"} {
		if r, err := refs.Parse(s); err == nil {
			t.Errorf("%s gives %s", s, r)
		}
	}
}

// A saved plan holds one when it needs the project's number.
func TestAProjectAloneSurvivesText(t *testing.T) {
	want := refs.Ref{Project: "acme"}
	text, _ := want.MarshalText()
	var got refs.Ref
	if err := got.UnmarshalText(text); err != nil || got != want {
		t.Errorf("%s gives %#v, %v", text, got, err)
	}
}
