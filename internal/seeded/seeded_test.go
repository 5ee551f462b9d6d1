package seeded_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/seeded"
)

// TestDraw prints what it draws when TestSeeds runs it in a process of its own.
func TestDraw(t *testing.T) {
	var drawn []uint64
	seeded.CheckN(t, 5, func(t *rapid.T) { drawn = append(drawn, rapid.Uint64().Draw(t, "n")) })
	if os.Getenv("PRINT_DRAWS") != "" {
		fmt.Printf("%d\n%v\n%d\n", len(drawn), drawn, seeded.Rand(t).Uint64())
	}
}

type draws struct{ checks, byRapid, byRand string }

// draw runs TestDraw with flags and variables, and none of this run's.
func draw(t *testing.T, settings string) draws {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestDraw$")
	command.Env = []string{"PRINT_DRAWS=1", "GORACE=atexit_sleep_ms=0"}
	for setting := range strings.FieldsSeq(settings) {
		if strings.HasPrefix(setting, "-") {
			command.Args = append(command.Args, setting)
		} else {
			command.Env = append(command.Env, setting)
		}
	}
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", settings, err, out)
	}
	lines := strings.Split(string(out), "\n")
	return draws{lines[0], lines[1], lines[2]}
}

func TestSeeds(t *testing.T) {
	for _, c := range []struct {
		first, second string
		same          bool
	}{
		{"", "", true},
		{"-fresh", "-fresh", false},
		{"SAFELB_FRESH=1", "SAFELB_FRESH=1", false},
		{"", "-rapid.seed=7777", false},
		{"-rapid.seed=7777", "-fresh -rapid.seed=7777", true},
		{"-rapid.seed=7777", "RAPID_SEED=7777", true},
	} {
		a, b := draw(t, c.first), draw(t, c.second)
		if (a.byRapid == b.byRapid) != c.same || (a.byRand == b.byRand) != c.same {
			t.Errorf("%q drew %v and %q drew %v; want the same: %t", c.first, a, c.second, b, c.same)
		}
	}
}

func TestNumberOfChecks(t *testing.T) {
	for settings, want := range map[string]string{"": "5", "-rapid.checks=9": "9", "RAPID_CHECKS=8": "8"} {
		if got := draw(t, settings).checks; got != want {
			t.Errorf("%q: %s checks, want %s", settings, got, want)
		}
	}
}

func TestEveryPropertyIsSeeded(t *testing.T) {
	unseeded := regexp.MustCompile(`\b(rapid\.(Make)?Check|quick\.Check(Equal)?|rand\.(IntN|Intn|N|Perm|Shuffle|Float64|Uint64))\(`)
	const root = "../.."
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		if call := unseeded.Find(source); call != nil {
			t.Errorf("%s calls %s), which differs from run to run; use seeded.Check or seeded.Rand", path, call)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
