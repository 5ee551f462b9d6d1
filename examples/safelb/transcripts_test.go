package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	allowedDrop = regexp.MustCompile(`--allow drops-domain=(\S+)`)
	// Times, the order of steps that run side by side, and what the simulator picks differ between runs.
	varying = regexp.MustCompile(`(?m)^ *(\d+[hms])+  |\(\d+ of|[Dd]igest \w+|\d{4}-\d\d-\d\d(T[\d:]+Z)?|198\.18\.[\d.]+|ns-cloud-\w`)
)

// TestManualsTranscripts follows each page from top to bottom, against a simulator of its own.
//
//   - A block whose first line is "# NAME" is that file. A diff block edits the file.
//   - A console block holds commands and all that they print, with "..." for what is left out.
//     A command must succeed, unless "echo $?" follows it.
//
// No name may have an outage, until a command allows it to be dropped.
func TestManualsTranscripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob(root + "/docs/*.md")
	guides, _ := filepath.Glob(root + "/docs/guides/*.md")
	for _, page := range slices.Concat(pages, guides, []string{root + "/README.md"}) {
		text := newShell(t).read(page)
		if !strings.Contains(text, "```console") {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, dir := range []string{"docs", "examples", "lbplan"} {
				if err := os.Symlink(filepath.Join(root, dir), dir); err != nil {
					t.Skip(err)
				}
			}
			synctest.Test(t, func(t *testing.T) { (&reader{shell: &shell{T: t, dir: "."}}).follow(text) })
		})
	}
}

// A reader does what a page says.
type reader struct {
	*shell
	status  int      // of the last command
	dropped []string // the names that a command was allowed to drop
}

func (r *reader) follow(page string) {
	r.startSimulator(nil)
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		language, text := block[1], block[2]
		first, rest, _ := strings.Cut(text, "\n")
		name, isFile := strings.CutPrefix(first, "# ")
		switch {
		case language == "console":
			r.replay(text)
		case isFile && language == "diff":
			r.edit(name, rest)
		case isFile && language == "yaml":
			r.file(filepath.Base(name), text)
		}
	}
	r.wantNoOutage()
}

func (r *reader) wantNoOutage() {
	for _, outage := range r.sim.Outages() {
		if !slices.Contains(r.dropped, outage.Host) {
			r.Errorf("outage: %+v", outage)
		}
	}
}

func (r *reader) startSimulator(args []string) {
	f := simFlags{speed: 1}
	if i := slices.Index(args, "--seed"); i >= 0 {
		f.seed = args[i+1]
	}
	var err error
	if r.sim, err = f.server(); err != nil {
		r.Fatal(err)
	}
	r.Cleanup(r.sim.Close)
}

func (r *reader) edit(name, diff string) {
	var before, after string
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	text := r.read(name)
	if before == "" || !strings.Contains(text, before) {
		r.Fatalf("%s lacks:\n%s", name, before)
	}
	r.file(name, strings.Replace(text, before, after, 1))
}

func (r *reader) replay(transcript string) {
	for _, entry := range strings.Split("\n"+strings.TrimSuffix(transcript, "\n"), "\n$ ")[1:] {
		command, shown, _ := strings.Cut(entry, "\n")
		if r.status != 0 && command != "echo $?" {
			r.Errorf("the command before %q exited %d", command, r.status)
		}
		if drop := allowedDrop.FindStringSubmatch(command); drop != nil {
			r.wantNoOutage()
			r.dropped = append(r.dropped, drop[1])
		}
		if printed := r.execute(command); !isExcerpt(shown, printed) {
			r.Errorf("the page differs from what this prints:\n$ %s\n%s", command, printed)
		}
	}
	if r.status != 0 {
		r.Errorf("the last command exited %d in:\n%s", r.status, transcript)
	}
}

func (r *reader) execute(command string) string {
	last := r.status
	r.status = 0
	commands, outputs := commandsIn(command)
	switch seconds, err := strconv.Atoi(strings.TrimPrefix(command, "sleep ")); {
	case err == nil:
		time.Sleep(time.Duration(seconds) * time.Second)
		return ""
	case command == "echo $?":
		return strconv.Itoa(last)
	case len(commands) != 1:
		r.Fatalf("cannot run %q", command)
	case commands[0][0] == "sim":
		r.startSimulator(commands[0])
		return "http://" + cmp.Or(regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(command), "127.0.0.1")
	}
	var screen, file strings.Builder
	out := &stream{to: &screen}
	if outputs[0] != "" {
		out.to = &file
		defer func() { r.file(outputs[0], file.String()) }()
	}
	r.status = (&app{console: &console{out: out, log: &stream{to: &screen}}, sim: r.sim}).run(r.Context(), commands[0])
	return screen.String()
}

func isExcerpt(shown, printed string) bool {
	steady := func(text string) string { return varying.ReplaceAllString(strings.TrimRight(text, "\n"), "_") }
	parts := regexp.MustCompile(`\s*\.\.\.\s*`).Split(steady(shown), -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	return regexp.MustCompile(`(?s)^` + strings.Join(parts, ".*") + `$`).MatchString(steady(printed))
}
