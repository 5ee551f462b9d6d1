package lbplan_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
)

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func siteSpec(domains ...string) *lbplan.Spec {
	spec := &lbplan.Spec{Project: "acme", Name: "shop", Domains: domains, Zones: []dnszone.Zone{{Name: "example", DNSName: "example.com"}}}
	spec.AddCloudRun("web", "web", "europe-west1")
	spec.RouteAllTo("web")
	return spec
}

// eachScenario gives each scenario's spec and snapshot.
func eachScenario(visit func(spec *lbplan.Spec, snapshot []byte)) {
	for _, folder := range orPanic(filepath.Glob("testdata/scenarios/*")) {
		visit(orPanic(specfile.Read(folder+"/spec.yaml")).Spec, orPanic(os.ReadFile(folder+"/current.json")))
	}
}

// Users' resources bear these names and marks, so a change here orphans them.
func TestDerivedNamesNeverChange(t *testing.T) {
	var got []string
	for _, step := range orPanic(lbplan.New(siteSpec("www.example.com", "*.example.com"), nil)).Steps {
		if w := step.Write; w != nil && w.Resource.Kind.Service() == refs.CertificateManager {
			got = append(got, fmt.Sprint(w.Resource.Name, " ", w.Body["description"]))
		}
	}
	want := `shop-certs shop-www-example-com-80fc0fb9 shop-www-example-com-7b1e9773 shop-example-com-a379a6f6 shop-any-example-com-cd7cc9e1
		shop-www-example-com-80fc0fb9 shop-any-example-com-47287a8f shop-primary-e3b0c442`
	if want = strings.Join(strings.Fields(want), " [safelb:shop]\n") + " [safelb:shop]"; strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

// The files under testdata/v1 were written by the first release, and every later one must read them.
func TestFirstFormatStillOpens(t *testing.T) {
	plan := orPanic(lbplan.ReadPlan(bytes.NewReader(orPanic(os.ReadFile("testdata/v1/plan.json")))))
	live := orPanic(lbplan.ReadSnapshot(bytes.NewReader(orPanic(os.ReadFile("testdata/v1/snapshot.json")))))
	if err := lbplan.Verify(plan, live); err != nil || len(plan.Steps) < 10 || len(plan.Hazards()) == 0 {
		t.Errorf("%v\n%s", err, plan)
	}
}

func TestPlansAndSnapshotsSurviveJSON(t *testing.T) {
	eachScenario(func(spec *lbplan.Spec, snapshot []byte) {
		live := orPanic(lbplan.ReadSnapshot(bytes.NewReader(snapshot)))
		plan, err := lbplan.New(spec, live)
		if err != nil {
			return
		}
		withMark := append([]byte("\ufeff"), orPanic(json.MarshalIndent(plan, "", "\t"))...)
		again := orPanic(lbplan.New(spec, orPanic(lbplan.ReadSnapshot(bytes.NewReader(orPanic(json.Marshal(live)))))))
		if saved := orPanic(lbplan.ReadPlan(bytes.NewReader(withMark))); saved.String() != plan.String() || again.Digest != plan.Digest {
			t.Errorf("%s\nbecame\n%s\nand\n%s", plan, saved, again)
		}
	})
}

func TestAlteredAndNewerFilesAreRefused(t *testing.T) {
	saved := string(orPanic(json.Marshal(orPanic(lbplan.New(siteSpec("www.example.com"), nil)))))
	for want, edit := range map[error][2]string{lbplan.ErrAltered: {"TLS_1_2", "TLS_1_0"}, lbplan.ErrNewerFormat: {`"version":1`, `"version":2`}} {
		if _, err := lbplan.ReadPlan(strings.NewReader(strings.Replace(saved, edit[0], edit[1], 1))); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", edit, err, want)
		}
	}
	if _, err := lbplan.ReadSnapshot(strings.NewReader(`{"_version": 2}`)); !errors.Is(err, lbplan.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestWrongSnapshotsAreRefused(t *testing.T) {
	deep := strings.Repeat("[", 101) + strings.Repeat("]", 101)
	for snapshot, want := range map[string]string{
		"null": "not a snapshot", `{"projects/acme/global/urlMaps": [{"name": "a", "x": ` + deep + `}]}`: "nested deeper",
		`{"projects/other/global/urlMaps": [{"name": "a"}]}`: "that of the project other",
		`{"projects/acme/global/targetHttpsProxies": [{"name": "a", "description": "[safelb:shop]", "urlMap": "projects/acme/global/urlMapz/a"}]}`: "damaged",
	} {
		live, err := lbplan.ReadSnapshot(strings.NewReader(snapshot))
		if err == nil {
			_, err = lbplan.New(siteSpec("www.example.com"), live)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSavedPlanNeedsItsSecrets(t *testing.T) {
	withSecret := func(secret string) *lbplan.Spec {
		spec := siteSpec("www.example.com")
		spec.BackendServices[0].Iap = &computepb.BackendServiceIAP{Enabled: new(true), Oauth2ClientId: new("id"), Oauth2ClientSecret: &secret}
		return spec
	}
	saved := orPanic(json.Marshal(orPanic(lbplan.New(withSecret("hunter2"), nil))))
	for secret, wantErr := range map[string]bool{"hunter2": false, "other": true} {
		plan := orPanic(lbplan.ReadPlan(bytes.NewReader(saved)))
		orPanic(0, plan.Bind(withSecret(secret)))
		request, err := plan.Request(plan.Steps[2].Write)
		if (err != nil) != wantErr || strings.Contains(fmt.Sprint(request), "hunter2") == wantErr || bytes.Contains(saved, []byte("hunter2")) {
			t.Errorf("%s: %v, %v", secret, request, err)
		}
	}
}

func TestBadGoSpecsAreRefusedTogether(t *testing.T) {
	spec := &lbplan.Spec{
		Project: "123", Name: "Shop", Type: "global", Domains: []string{"https://a"}, HTTPS: lbplan.Redirect,
		HTTPSProxy:            &computepb.TargetHttpsProxy{UrlMap: new("m")},
		BackendServices:       []*computepb.BackendService{nil, {Name: new("web"), TimeoutSec: new(int32(1))}},
		NetworkEndpointGroups: []lbplan.EndpointGroup{{}},
		Clear:                 []string{"backendServices[web].timeoutSec", "backendServices[web].nope", "zones[0].labels", "name", "]["},
	}
	specErr, _ := errors.AsType[*lbplan.SpecError](spec.Validate())
	var paths []string
	for _, problem := range specErr.Problems {
		paths = append(paths, problem.Path)
	}
	want := "domains[0] backendServices[web].timeoutSec backendServices[web].nope zones[0].labels name ][ project name type https " +
		"httpsProxy.urlMap backendServices[0].name networkEndpointGroups[0].name"
	if got := strings.Join(paths, " "); got != want {
		t.Errorf("got %s", got)
	}
	if _, err := lbplan.New(nil, nil); err == nil {
		t.Error("no spec gave a plan")
	}
}

// FuzzSnapshot plans the scenarios' specs against any state that can be read.
func FuzzSnapshot(f *testing.F) {
	var specs []*lbplan.Spec
	eachScenario(func(spec *lbplan.Spec, snapshot []byte) {
		var compact bytes.Buffer
		orPanic(0, json.Compact(&compact, snapshot))
		f.Add(compact.Bytes(), uint8(len(specs)))
		specs = append(specs, spec)
	})
	f.Fuzz(func(t *testing.T, snapshot []byte, which uint8) {
		live, err := lbplan.ReadSnapshot(bytes.NewReader(snapshot))
		if err != nil {
			return
		}
		spec := specs[int(which)%len(specs)]
		for _, planner := range []func(*lbplan.Spec, *lbplan.State) (*lbplan.Plan, error){lbplan.New, lbplan.Destroy} {
			if plan, err := planner(spec, live); err == nil && plan.Check() != nil {
				t.Errorf("a malformed plan:\n%s", plan)
			}
		}
		_, _ = lbplan.Status(spec, live)
		_, _ = lbplan.Import("acme", "shop-https", live)
	})
}

// FuzzSavedPlan reseals what it reads, so as to reach the code behind the digest.
func FuzzSavedPlan(f *testing.F) {
	var states []*lbplan.State
	eachScenario(func(spec *lbplan.Spec, snapshot []byte) {
		live := orPanic(lbplan.ReadSnapshot(bytes.NewReader(snapshot)))
		if plan, err := lbplan.New(spec, live); err == nil {
			f.Add(orPanic(json.Marshal(plan)), uint8(len(states)))
			states = append(states, live)
		}
	})
	f.Fuzz(func(t *testing.T, saved []byte, which uint8) {
		var edited lbplan.Plan
		if json.Unmarshal(saved, &edited) != nil || edited.Seal() != nil {
			return
		}
		plan, err := lbplan.ReadPlan(bytes.NewReader(orPanic(json.Marshal(&edited))))
		if err != nil {
			return
		}
		_ = lbplan.Verify(plan, states[int(which)%len(states)])
		if strings.ContainsRune(plan.String(), '\x1b') {
			t.Errorf("an escape reached the terminal: %q", plan)
		}
	})
}
