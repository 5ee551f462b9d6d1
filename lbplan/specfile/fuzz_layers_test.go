package specfile_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
)

// FuzzOverlay lays any file over any other. A second copy of the overlay must change nothing.
func FuzzOverlay(f *testing.F) {
	const base = head + "domains: [a.example.com]\nbackendServices: [{name: web, timeoutSec: 5, iap: {enabled: true}}, {name: api}]\n" +
		"zones: [{name: z, dnsName: example.com, records: [{name: a, type: TXT, data: [x]}]}]\n"
	f.Add(base, "backendServices: [{name: web, timeoutSec: null, iap: {enabled: false}}, {name: more}]\ndomains: []")
	f.Add(base, `{"zones": [{"name": "z", "records": [{"name": "a", "type": "A", "data": ["192.0.2.1"]}]}]}`)
	f.Add(head+"x-a: &a {timeoutSec: 5}\nbackendServices: [{name: web, <<: *a}]", "x-b: &b {name: web}\nbackendServices: [*b]")
	f.Fuzz(func(t *testing.T, base, overlay string) {
		reader := readerOf(map[string]string{"base.yaml": base, "overlay.yaml": overlay})
		once, err := reader.Read("base.yaml", "overlay.yaml")
		if err != nil {
			wantRefusal(t, err)
			return
		}
		twice, err := reader.Read("base.yaml", "overlay.yaml", "overlay.yaml")
		if err != nil {
			t.Fatalf("only twice: %v", err)
		}
		want, _ := json.Marshal(once.Spec) // a spec with a secret gives nothing
		if got, _ := json.Marshal(twice.Spec); string(got) != string(want) {
			t.Errorf("once:\n%s\ntwice:\n%s", want, got)
		}
	})
}

// FuzzSecret puts any text around a secret, in a file or a variable. No error may repeat it.
func FuzzSecret(f *testing.F) {
	f.Add("{fromEnv: KEY}", "", "\n")
	f.Add("{fromFile: KEY}", "\ufeff", " \r\n")
	f.Add("{fromFile: ./KEY}", "\xff\xfe", "\x00\nmore")
	f.Add("{fromEnv: KEY, fromFile: KEY}", "-----BEGIN PRIVATE KEY-----\n", "\n-----END PRIVATE KEY-----\n")
	f.Fuzz(func(t *testing.T, source, before, after string) {
		const secret = "q7Zk2hunterW9x"
		reader := readerOf(map[string]string{"KEY": before + secret + after})
		uploads := fmt.Appendf(nil, "%scertificates:\n  selfManaged:\n  - name: a\n    certificate: %s\n    privateKey: %[2]s", head, source)
		for _, spec := range [][]byte{withIAPSecret(source), uploads} {
			if _, err := reader.Parse("spec.yaml", spec); err != nil {
				if wantRefusal(t, err); strings.Contains(err.Error(), secret) && !strings.Contains(source, secret) {
					t.Errorf("the secret is shown: %v", err)
				}
			}
		}
	})
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if _, ok := errors.AsType[*lbplan.SpecError](err); !ok || strings.ContainsRune(err.Error(), '\x1b') {
		t.Errorf("not a proper refusal: %q", err)
	}
}
