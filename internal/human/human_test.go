package human_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/seeded"
)

func TestWording(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{human.Escape("bücher \"a\" \\ `b`"), "bücher \"a\" \\ `b`"},
		{human.Escape("a\x1b[2J\r\n\u202eb\u200b\u009b\xff"), `a\x1b[2J\r\n\u202eb\u200b\u009b\xff`},
		{human.Clip("bücher", 6), "bücher"},
		{human.Clip("bücher", 3), "bü…"},
		{human.ShellWord("outage=a.example.com"), "outage=a.example.com"},
		{human.ShellWord("outage=*.example.com"), "'outage=*.example.com'"},
		{human.ShellWord("it's"), `'it'\''s'`},
		{human.ShellWord(""), "''"},
		{human.Count(1, "step"), "1 step"},
		{human.Count(0, "step"), "0 steps"},
		{human.List([]string{"a", "b"}, 2), "a, b"},
		{human.List([]string{"a", "b", "c", "d"}, 2), "a, b and 2 more"},
		{human.Duration(0), "0s"},
		{human.Duration(90 * time.Second), "1m30s"},
		{human.Duration(10*time.Minute + 10*time.Second), "10m"},
		{human.Duration(10 * time.Hour), "10h"},
		{human.Duration(100 * time.Minute), "1h40m"},
		{human.Pattern("a.example.com has 2 records."), human.Pattern("b.example.net has 31 records.")},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestEscapeLeavesOnlyPrintableText(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		got := human.Escape(rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
		if strings.ContainsFunc(got, func(r rune) bool { return !strconv.IsPrint(r) }) || human.Escape(got) != got {
			t.Fatalf("Escape gave %q", got)
		}
	})
}

func TestDifferingKeepsTheDifference(t *testing.T) {
	same, kept := strings.Repeat("é", 500), strings.Repeat("é", 30)
	a, b := human.Differing(same+"old"+same, same+same)
	if diff := cmp.Diff([]string{"…" + kept + "old" + kept + "…", "…" + kept + kept + "…"}, []string{a, b}); diff != "" {
		t.Error(diff)
	}
}
