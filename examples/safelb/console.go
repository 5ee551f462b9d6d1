package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

// console is the process's standard streams.
type console struct {
	keyboard io.Reader // nil unless standard input is a terminal
	out, log *stream
}

func systemConsole() *console {
	c := &console{out: systemStream(os.Stdout), log: systemStream(os.Stderr)}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		c.keyboard = os.Stdin
	}
	return c
}

// The most lines, and the longest line, of any other error than a spec's, which bounds itself.
const (
	maxErrorLines = 100
	maxErrorWidth = 4000
)

func (c *console) printError(err error) {
	if invalid, ok := errors.AsType[*lbplan.SpecError](err); ok && !errors.Is(err, gcp.ErrStale) {
		c.log.text(invalid.Error() + "\n")
		return
	}
	margin, lines := "safelb: ", strings.Split(strings.TrimSuffix(err.Error(), "\n"), "\n")
	for _, line := range lines[:min(len(lines), maxErrorLines)] {
		c.log.linef("%s%s", margin, human.Clip(strings.ReplaceAll(line, "\t", "  "), maxErrorWidth))
		margin = "  "
	}
	if rest := len(lines) - maxErrorLines; rest > 0 {
		c.log.linef("  and %s", human.Count(rest, "more line"))
	}
}

// stream is an output that remembers its first error, so that a full disk fails the
// command at its end and does not stop a change half way.
type stream struct {
	to      io.Writer
	columns func() int // nil unless it is a terminal that takes cursor movements
	color   bool
	err     error
}

func systemStream(f *os.File) *stream {
	if !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return &stream{to: f}
	}
	return &stream{to: f, color: os.Getenv("NO_COLOR") == "", columns: func() int {
		width, _, _ := term.GetSize(int(f.Fd())) // 0 if it is not known
		return cmp.Or(width, 80)
	}}
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.to.Write(p)
	s.err = cmp.Or(s.err, err)
	return n, err
}

// text prints what is known to be safe for a terminal.
func (s *stream) text(text string) { fmt.Fprint(s, text) }

// linef prints one line, whatever its arguments hold.
func (s *stream) linef(format string, args ...any) {
	s.text(human.Escape(fmt.Sprintf(format, args...)) + "\n")
}

func (s *stream) json(value any, indent string) {
	data, err := marshalJSON(value, indent)
	s.err = cmp.Or(s.err, err)
	s.text(string(data))
}

// marshalJSON also escapes the characters beyond ASCII that a terminal acts on or hides.
func marshalJSON(value any, indent string) ([]byte, error) {
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	data := raw.Bytes()
	safe := make([]byte, 0, len(data))
	for {
		i := bytes.IndexFunc(data, func(r rune) bool { return r > '~' && !strconv.IsPrint(r) })
		if i < 0 {
			return append(safe, data...), nil
		}
		r, size := utf8.DecodeRune(data[i:])
		safe, data = append(safe, data[:i]...), data[i+size:]
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
}

// signedLine finds the sign that starts a hazard, a step or a change in a plan's text.
var signedLine = regexp.MustCompile(`^(?:(H)AZARDS|  (W)arning:| +(?:\d+ )?([!+~-]) )`)

var signColors = map[string]string{"H": "1;31", "!": "1;31", "W": "33", "+": "32", "~": "33", "-": "31"}

func (s *stream) plan(summary lbplan.Summary) {
	var page strings.Builder
	for line := range strings.Lines(summary.String()) {
		if s.color {
			if sign := signedLine.FindStringSubmatch(line); sign != nil {
				line = "\x1b[" + signColors[strings.Join(sign[1:], "")] + "m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n"
			}
		}
		page.WriteString(line)
	}
	s.text(page.String())
}
