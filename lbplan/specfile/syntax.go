package specfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
)

var (
	yamlError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
	// A non-breaking space where YAML needs a plain one shows as an error on some later line.
	strayNBSP = regexp.MustCompile(`(?m)^[ -]*([\w"-]+:)?\x{A0}`)
	// The library counts these errors' lines from 0, and gives the start of the enclosing value.
	structureError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or '.'|<document start>)$`)
)

const valueStart = `(^|[\[{,]|[:-]\s)\s*`

// causes are the common reasons for a syntax error, told by the error and the look of its line.
var causes = []struct {
	error, line *regexp.Regexp
	message     string
}{
	{
		regexp.MustCompile(`alphabetic or numeric`), regexp.MustCompile(valueStart + `\*`),
		`YAML takes a value that starts with * for an alias; put it in quotes, as in "*.example.com"`,
	},
	{
		regexp.MustCompile(`cannot start any token`), regexp.MustCompile(valueStart + `@`),
		`YAML reserves @ at the start of a value; put it in quotes, as in "@"`,
	},
	{
		regexp.MustCompile(`cannot start any token`), regexp.MustCompile("^\\s*```"),
		"this line is a Markdown code fence; remove it",
	},
	{
		regexp.MustCompile(`cannot start any token`), regexp.MustCompile(valueStart + "[%`]"),
		"YAML reserves % and ` at the start of a value; put it in quotes",
	},
	{
		regexp.MustCompile(`cannot start any token`), regexp.MustCompile(`\t`),
		"YAML does not allow tabs here; indent with spaces",
	},
	{
		regexp.MustCompile(`found a tab character`), nil,
		"YAML does not allow tabs, as on this line or the next; indent with spaces",
	},
	{
		regexp.MustCompile(`unknown escape|hexdecimal number`), nil,
		`a backslash inside double quotes starts an escape; use single quotes, as in '\d+'`,
	},
	{
		regexp.MustCompile(`mapping values are not allowed`), nil,
		`YAML does not expect a key here; check the indentation, and put text that holds ": " in quotes`,
	},
	{
		regexp.MustCompile(`exceeded max depth`), nil,
		fmt.Sprintf("values are nested deeper than the limit of %d", maxDepth),
	},
}

// explainSyntax turns the YAML library's error into one that has a line and names the cause.
func explainSyntax(err error, text []byte) *syntaxError {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // absent for the first line
	reason := parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(reason); anchor != nil {
		// The name stays out of the message, since it may be the rest of a secret.
		before, _, _ := bytes.Cut(text, []byte("*"+anchor[1]))
		return &syntaxError{
			lineOf(text, len(before)),
			"this alias has no anchor before it; if the value is text that starts with *, put it in quotes",
		}
	}
	if at := strayNBSP.FindIndex(text); at != nil {
		return &syntaxError{lineOf(text, at[0]), "this line holds a non-breaking space; use plain spaces"}
	}
	if structureError.MatchString(reason) {
		return &syntaxError{line + 1, "invalid YAML on or after this line: " + reason + "; check the indentation, brackets and quotes"}
	}
	line = max(line, 1)
	source := lineAt(text, line)
	for _, cause := range causes {
		if cause.error.MatchString(reason) && (cause.line == nil || cause.line.Match(source)) {
			return &syntaxError{line, cause.message}
		}
	}
	return &syntaxError{line, "invalid YAML: " + reason}
}

func lineOf(text []byte, offset int) int { return bytes.Count(text[:offset], []byte("\n")) + 1 }

func lineAt(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return nil
}
