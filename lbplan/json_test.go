package lbplan_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

func throughJSON[T any](t *testing.T, value T) (back T) {
	t.Helper()
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	return back
}

func TestSpecsAndStatesSurviveJSON(t *testing.T) {
	folders, _ := filepath.Glob("testdata/scenarios/*")
	compared := 0
	for _, folder := range folders {
		file, specErr := specfile.Read(filepath.Join(folder, "spec.yaml"))
		snapshot, err := os.ReadFile(filepath.Join(folder, "current.json"))
		if specErr != nil || err != nil {
			continue // some are there to be refused
		}
		live, err := lbplan.ReadSnapshot(strings.NewReader(string(snapshot)))
		if err != nil {
			t.Fatal(err)
		}
		want, err := lbplan.New(file.Spec, live)
		if _, secretErr := json.Marshal(file.Spec); err != nil || secretErr != nil {
			continue
		}
		spec, state := throughJSON(t, *file.Spec), throughJSON(t, *live)
		if got, err := lbplan.New(&spec, &state); err != nil || got.Digest != want.Digest {
			t.Errorf("%s: got %v\n%v\nwant\n%v", folder, err, got, want)
		}
		compared++
	}
	if compared < 20 {
		t.Errorf("only %d scenarios were compared", compared)
	}
}

func TestJSONNeitherLeaksNorLosesASecret(t *testing.T) {
	const secret = "hunter2"
	for path, spec := range map[string]lbplan.Spec{
		"selfManaged[0]":     {Certificates: lbplan.Certificates{SelfManaged: []lbplan.SelfManaged{{PrivateKey: secret}}}},
		"oauth2ClientSecret": {BackendServices: []*computepb.BackendService{{Iap: &computepb.BackendServiceIAP{Oauth2ClientSecret: new(secret)}}}},
		"accessKey": {BackendServices: []*computepb.BackendService{{
			SecuritySettings: &computepb.SecuritySettings{AwsV4Authentication: &computepb.AWSV4Signature{AccessKey: new(secret)}},
		}}},
	} {
		if data, err := json.Marshal(spec); err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %s and %v", path, data, err)
		}
	}
	withoutKey := lbplan.Spec{Certificates: lbplan.Certificates{SelfManaged: []lbplan.SelfManaged{{Name: "upload"}}}}
	if back := throughJSON(t, withoutKey).Certificates.SelfManaged[0]; back.Name != "upload" || back.PrivateKey != "" {
		t.Errorf("got %q with a key of %d bytes", back.Name, len(back.PrivateKey))
	}
}

func TestJSONThatWouldLoseSomethingIsRefused(t *testing.T) {
	for text, into := range map[string]any{
		`{"Certificates": {"SelfManaged": [{"PrivateKey": "[redacted]"}]}}`: &lbplan.Spec{},
		`{"project": "acme", "backendServices": [{"timeoutSec": 5}]}`:       &lbplan.Spec{},
		`{"_version": 99}`:                       &lbplan.State{},
		`{"ObservedAt": "2026-01-01T00:00:00Z"}`: &lbplan.State{},
	} {
		if err := json.Unmarshal([]byte(text), into); err == nil {
			t.Errorf("%s was read as %+v", text, into)
		}
	}
}
