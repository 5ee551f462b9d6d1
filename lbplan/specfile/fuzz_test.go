package specfile

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/safelb/safelb/lbplan"
)

func checkProblems(t *testing.T, err error) {
	t.Helper()
	for _, problem := range problemsOf(t, err) {
		if problem.File == "" || problem.Message == "" || strings.ContainsAny(problem.String(), "\n\x1b") {
			t.Errorf("malformed problem %#v", problem)
		}
	}
}

// FuzzSpec checks that a file is refused properly, or survives being written and read again.
func FuzzSpec(f *testing.F) {
	shop := sample(f, "shop.yaml")
	f.Add(shop)
	f.Add(`{"project": "acme", "name": "shop", "zones": [{"name": "z", "labels": {"a": null}}]}`)
	f.Add("x-a: &a {name: a}\nbackendServices: [{<<: *a}]")
	f.Add(`backendServices: [{iap: null, metadatas: {"": null}}, {name: 0}]`)
	for source := range badFiles {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := (Reader{}).Parse("spec.yaml", []byte(source)); err != nil {
			checkProblems(t, err)
		}
		twice := Reader{FS: fstest.MapFS{"shop.yaml": {Data: []byte(shop)}, "spec.yaml": {Data: []byte(source)}}}
		if _, err := twice.Read("shop.yaml", "spec.yaml", "spec.yaml"); err != nil {
			checkProblems(t, err)
		}
		spec, err := decode(source)
		if err != nil {
			return
		}
		dropSecrets(spec)
		if diff := specDiff(spec, mustDecode(t, mustMarshal(t, spec))); diff != "" {
			t.Errorf("(-read +read again):\n%s", diff)
		}
	})
}

func dropSecrets(spec *lbplan.Spec) {
	for _, service := range spec.BackendServices {
		if iap := service.GetIap(); iap != nil {
			iap.Oauth2ClientSecret = nil
		}
		if aws := service.GetSecuritySettings().GetAwsV4Authentication(); aws != nil {
			aws.AccessKey = nil
		}
	}
}

func FuzzURLMap(f *testing.F) {
	f.Add(sample(f, "urlmap.yaml"))
	f.Add(`{"name": "a", "hostRules": [{"hosts": ["*"]}]}`)
	f.Fuzz(func(t *testing.T, source string) {
		file, err := parseURLMap("map.yaml", []byte(source))
		if err != nil {
			checkProblems(t, err)
		} else if line := file.Line("pathMatchers[0].name"); line < 1 || line > len(source) {
			t.Errorf("line %d is not in the file", line)
		}
	})
}
