// Package human words counts, durations and untrusted text for people to read.
package human

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Escape spells out whatever a terminal would act on or hide, such as line breaks,
// escape sequences and marks of direction. The result is one line.
func Escape(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isHidden) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		piece := s[:size]
		if isHidden(r) || !utf8.ValidString(piece) {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		out.WriteString(piece)
		s = s[size:]
	}
	return out.String()
}

func isHidden(r rune) bool { return !strconv.IsPrint(r) }

// Clip shortens s to at most limit characters, and marks the cut.
func Clip(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:max(limit-1, 0)]) + "…"
}

// ShellWord returns s as one word of a POSIX shell.
func ShellWord(s string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.=/:"
	if s != "" && strings.Trim(s, bare) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Count returns n with a noun that forms its plural with an s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List joins the first limit names, and counts the rest.
func List(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Some lists names for a message, and shortens a long list.
func Some(names []string) string { return List(names, 3) }

// Duration returns d to the second below ten minutes, and to the minute above: 45s, 1h30m.
func Duration(d time.Duration) string {
	if d >= 10*time.Minute {
		d = d.Round(time.Minute)
	}
	text := d.Round(time.Second).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}

// Differing cuts what two texts share at their start and end, but for some context.
func Differing(a, b string) (string, string) {
	const context = 30
	x, y := []rune(a), []rune(b)
	shorter := min(len(x), len(y))
	start, end := 0, 0
	for start < shorter && x[start] == y[start] {
		start++
	}
	for start+end < shorter && x[len(x)-1-end] == y[len(y)-1-end] {
		end++
	}
	if start > context {
		x, y = append([]rune("…"), x[start-context:]...), append([]rune("…"), y[start-context:]...)
	}
	if cut := end - context; cut > 0 {
		x, y = append(x[:len(x)-cut], '…'), append(y[:len(y)-cut], '…')
	}
	return string(x), string(y)
}
