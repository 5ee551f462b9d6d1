package body

import (
	"io"
	"strings"
	"testing"
)

// endless gives one byte for ever, and counts.
type endless struct {
	value byte
	given int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.value
	}
	e.given += len(p)
	return len(p), nil
}

func TestReadFileGivesUpOnEndlessInput(t *testing.T) {
	const limit = 1 << 20
	for _, test := range []struct {
		start string
		value byte
		most  int
	}{{"", 0, 16 << 10}, {"", 'y', 16 << 10}, {"{", 0, 16 << 10}, {"", ' ', 3 * limit}, {`{"a": "`, 'a', 3 * limit}} {
		rest := &endless{value: test.value}
		if _, err := ReadFile(io.MultiReader(strings.NewReader(test.start), rest), limit); err == nil || rest.given > test.most {
			t.Errorf("%q and then %q: got %v after %d bytes", test.start, test.value, err, rest.given)
		}
	}
	whole := `{"a": "` + strings.Repeat("é ", 50_000) + `"}`
	if got, err := ReadFile(strings.NewReader("\ufeff\n"+whole), limit); err != nil || string(got) != whole {
		t.Errorf("got %d bytes of %d, and %v", len(got), len(whole), err)
	}
}
