package specfile_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
)

const head = "project: acme\nname: shop\n"

func withIAPSecret(secret string) []byte {
	return []byte(head + "backendServices:\n- name: web\n  iap:\n    enabled: true\n    oauth2ClientId: id\n    oauth2ClientSecret: " + secret)
}

// readerOf has these files, and a variable of the same name and content for each.
func readerOf(contents map[string]string) specfile.Reader {
	files := fstest.MapFS{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return specfile.Reader{FS: files, LookupEnv: func(name string) (string, bool) {
		content, ok := contents[name]
		return content, ok
	}}
}

func keyPair(t *testing.T) (chain, key string) {
	t.Helper()
	issued, err := gcpsim.IssueCertificate(gcpsim.CertificateOrder{
		Names: []string{"example.com"}, NotBefore: time.Unix(0, 0), NotAfter: time.Unix(0, 0).AddDate(200, 0, 0),
	})
	if err != nil {
		t.Fatal(err)
	}
	return issued.Leaf + issued.Intermediate, issued.PrivateKey
}

func TestSecretAsPeopleSaveIt(t *testing.T) {
	for _, saved := range []string{"abc", "abc\n", "abc\r\n", "\ufeffabc \r\n\r\n", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"} {
		for _, source := range []string{"{fromFile: S}", "{fromEnv: S}"} {
			if source == "{fromEnv: S}" && strings.ContainsRune(saved, 0) {
				continue
			}
			file, err := readerOf(map[string]string{"S": saved}).Parse("spec.yaml", withIAPSecret(source))
			if err != nil || file.Spec.BackendServices[0].GetIap().GetOauth2ClientSecret() != "abc" {
				t.Errorf("%s holding %q: %v", source, saved, err)
			}
		}
	}
}

func TestBadSecrets(t *testing.T) {
	reader := readerOf(map[string]string{"EMPTY": " \n", "LINES": "id\nhunter2", "WIDE": "h\x00i\x00", "RAW": "${hunter2}"})
	for source, want := range map[string]string{
		"{fromEnv: UNSET}":              "variable UNSET is not set",
		"{fromEnv: hunter2}":            "variable is not set",
		"{fromEnv: EMPTY}":              "variable EMPTY is empty",
		"{fromEnv: $hunter2}":           "bare name",
		"{fromEnv: }":                   "has no value",
		"{fromFile: EMPTY}":             "the file is empty",
		"{fromFile: hunter2}":           "cannot read this file",
		"{fromFile: LINES}":             "on one line",
		"{fromFile: WIDE}":              "UTF-8",
		"{fromFile: ../RAW}":            "stays among the files",
		"{fromFile: /RAW}":              "stays among the files",
		"{fromFile: RAW, fromEnv: RAW}": "must be either",
		"{from_env: hunter2}":           "must be either",
		"{}":                            "must be either",
		"{fromFile: RAW}":               "never filled in",
		"${hunter2}":                    "never filled in",
		`"${{ secrets.hunter2 }}"`:      "never filled in",
		"$IAP_SECRET":                   "never filled in",
		`{fromFile: "${HOME}/hunter2"}`: "not expanded",
	} {
		_, err := reader.Parse("spec.yaml", withIAPSecret(source))
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, "spec.yaml:8: backendServices[0].iap.oauth2ClientSecret") || !strings.Contains(got, want) ||
			strings.Contains(got, "hunter2") || strings.Contains(got, "\n") {
			t.Errorf("%s: got %s, want %q", source, got, want)
		}
	}
}

func TestUnexpandedSecretsAreRefusedInGo(t *testing.T) {
	spec := &lbplan.Spec{
		Project: "acme", Name: "shop",
		Certificates: lbplan.Certificates{SelfManaged: []lbplan.SelfManaged{{Name: "a", PrivateKey: "${KEY}"}}},
		BackendServices: []*computepb.BackendService{{
			Name:             new("web"),
			Iap:              &computepb.BackendServiceIAP{Oauth2ClientSecret: new("${IAP}")},
			SecuritySettings: &computepb.SecuritySettings{AwsV4Authentication: &computepb.AWSV4Signature{AccessKey: new("${AWS}")}},
		}},
	}
	if _, err := lbplan.New(spec, nil); strings.Count(fmt.Sprint(err), "never filled in") != 3 {
		t.Errorf("got %v, want all three refused", err)
	}
}

func TestSecretsFromTheProcessReachNoOutput(t *testing.T) {
	chain, key := keyPair(t)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "aws"), []byte("hunter3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("IAP", "hunter2")
	t.Setenv("CHAIN", chain)
	t.Setenv("KEY", strings.ReplaceAll(strings.TrimSpace(key), "\n", "\r\n"))
	name, source := filepath.Join(dir, "spec.yaml"), []byte(head+`
certificates: {selfManaged: [{name: own, certFile: {fromEnv: CHAIN}, keyFile: {fromEnv: KEY}}]}
urlMap: {defaultService: web}
networkEndpointGroups: [{name: origin, networkEndpointType: INTERNET_FQDN_PORT, endpoints: [{fqdn: origin.example.com, port: 443}]}]
backendServices:
- name: web
  backends: [{group: origin}]
  iap: {enabled: true, oauth2ClientId: id, oauth2ClientSecret: {fromEnv: IAP}}
  securitySettings: {awsV4Authentication: {accessKeyId: id, originRegion: us-east-1, accessKey: {fromFile: aws}}}
`)
	file, err := specfile.Parse(name, source)
	if err != nil {
		t.Fatal(err)
	}
	service := file.Spec.BackendServices[0]
	if service.GetIap().GetOauth2ClientSecret() != "hunter2" || service.GetSecuritySettings().GetAwsV4Authentication().GetAccessKey() != "hunter3" ||
		string(file.Spec.Certificates.SelfManaged[0].PrivateKey) != key {
		t.Error("a secret was misread")
	}
	plan, err := lbplan.New(file.Spec, nil)
	if err != nil {
		t.Fatal(err)
	}
	saved, _ := json.Marshal(plan)
	written, _ := specfile.Marshal(file.Spec)
	for _, output := range []string{plan.String(), string(saved), string(written)} {
		if output == "" || strings.Contains(output, "hunter") || strings.Contains(output, strings.Fields(key)[3]) {
			t.Errorf("output is empty or holds a secret:\n%s", output)
		}
	}

	_, err = specfile.Reader{}.Parse(name, source)
	if got := fmt.Sprint(err); strings.Count(got, "cannot read the environment here") != 3 || strings.Count(got, "cannot read files here") != 1 {
		t.Errorf("the zero Reader gave %v", err)
	}
}
