package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

const manual = "../../docs/cli.md"

var shellWord = regexp.MustCompile(`'[^']*'|\S+`)

// commandsIn returns the arguments of each line that runs safelb, and the file it writes to.
func commandsIn(text string) (commands [][]string, outputs []string) {
	for _, line := range regexp.MustCompile(`(?m)^ *safelb [a-z]+( [^|&\n]*)?`).FindAllString(text, -1) {
		line, output, _ := strings.Cut(line, " > ")
		args := shellWord.FindAllString(line, -1)[1:]
		for i, word := range args {
			args[i] = strings.Trim(word, "'")
		}
		commands, outputs = append(commands, args), append(outputs, output)
	}
	return commands, outputs
}

func TestManualsCommandsRun(t *testing.T) {
	sh := newSite(t, gcpsim.Instant())
	commands, outputs := commandsIn(sh.read(manual))
	sh.file("map.yaml", sh.read(goodMap))
	sh.editedMap("/canary", "/next")
	t.Chdir(sh.dir)
	for i, args := range commands {
		if printed := sh.run(0, args...).stdout; outputs[i] != "" {
			sh.file(outputs[i], printed)
		}
	}
	if len(commands) < 10 {
		t.Errorf("found only %q", commands)
	}
}

func TestManualsPlanIsWhatPrints(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	printed := sh.run(0, "plan", sh.spec(dropDomain), "--current", "demo.json").stdout
	plan, _, _ := strings.Cut(printed, "\nDigest")
	for _, page := range []string{manual, "../../README.md"} {
		if !strings.Contains(sh.read(page), plan) {
			t.Errorf("%s should show:\n%s", page, printed)
		}
	}
}

func TestHelpsExamplesParse(t *testing.T) {
	newRoot := func() *cobra.Command { return (&app{console: &console{}}).rootCommand() }
	for pending := []*cobra.Command{newRoot()}; len(pending) > 0; pending = slices.Concat(pending[1:], pending[0].Commands()) {
		examples, _ := commandsIn(pending[0].Example)
		for _, example := range examples {
			cmd, args, err := newRoot().Find(example)
			if err == nil {
				err = errors.Join(cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags())
			}
			if err != nil {
				t.Errorf("%q: %v", example, err)
			}
		}
	}
}
