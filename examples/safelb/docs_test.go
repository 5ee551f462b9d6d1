package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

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

func TestManualsRoutesCommandsRun(t *testing.T) {
	sh := newShell(t)
	_, block, _ := strings.Cut(sh.read("../../docs/routes.md"), "```sh\n")
	block, _, _ = strings.Cut(block, "```")
	commands, _ := commandsIn(block)
	sh.file("map.yaml", sh.read(goodMap))
	sh.editedMap("/canary", "/next")
	t.Chdir(sh.dir)
	for _, args := range commands {
		sh.run(0, args...)
	}
	if len(commands) < 3 {
		t.Errorf("found only %q", commands)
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
