package view_test

import (
	"encoding/json"
	"testing"

	"github.com/safelb/safelb/internal/view"
)

func TestSigned(t *testing.T) {
	for text, want := range map[string]bool{
		"null": false, `{"dnssecConfig":null}`: false, `{"dnssecConfig":{"state":"off"}}`: false,
		`{"dnssecConfig":{"state":"on"}}`: true, `{"dnssecConfig":{"state":"transfer"}}`: true,
	} {
		if got := view.Zone(decode(t, text)).IsSigned(); got != want {
			t.Errorf("Signed(%s) = %t", text, got)
		}
	}
}

func TestDS(t *testing.T) {
	const key = `{"algorithm":"ecdsap256sha256","keyTag":65535,"digests":[{"type":"sha1","digest":"aa"},{"type":"sha256","digest":"bb"}]`
	for text, want := range map[string]string{
		key + `,"type":"keySigning","isActive":true}`:  "65535 13 2 BB",
		key + `,"type":"keySigning"}`:                  "",
		key + `,"type":"zoneSigning","isActive":true}`: "",
	} {
		if got, ok := view.DNSKey(decode(t, text)).DS(); got != want || ok != (want != "") {
			t.Errorf("DS(%s) = %q, %t", text, got, ok)
		}
	}
}

func decode(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}
