package specfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The YAML tags that matter here.
const (
	nullTag  = "!!null"
	textTag  = "!!str"
	mergeTag = "!!merge"
)

// document is the content of a file, with the name that errors give it.
type document struct {
	name string
	data []byte
}

// syntaxError says why a file has no tree of values. Its line is 0 if it is about the whole file.
type syntaxError struct {
	line    int
	message string
}

// parseDocument returns the one document of a file, which is within the limits.
func parseDocument(data []byte) (*yaml.Node, *syntaxError) {
	text, err := checkedText(data)
	if err != nil {
		return nil, err
	}
	parse := parseYAML
	if json.Valid(text) {
		parse = parseJSON
	}
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	return root, new(expansion).check(root, 0)
}

func checkedText(data []byte) ([]byte, *syntaxError) {
	if len(data) > maxFileSize {
		return nil, &syntaxError{message: fmt.Sprintf("the file is over the limit of %d MiB", maxFileSize>>20)}
	}
	text, err := toUTF8(data)
	if err != nil {
		return nil, &syntaxError{message: err.Error()}
	}
	if err := checkDensity(text); err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, &syntaxError{number, "the file is not UTF-8 text; save it as UTF-8"}
		}
		if bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }) {
			return nil, &syntaxError{number, "this line holds a control character, such as a terminal's color code; remove it"}
		}
	}
	return text, nil
}

// parseYAML skips empty documents, so that a stray "---" does no harm.
func parseYAML(text []byte) (*yaml.Node, *syntaxError) {
	if err := checkJSONComments(text); err != nil {
		return nil, err
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := documents.Decode(&next); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &syntaxError{message: "the file is empty"}
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explainSyntax(err, text)
		case isBlank(next.Content[0]):
		case root != nil:
			return nil, &syntaxError{next.Line, "a second document starts here; give each its own file"}
		default:
			root = next.Content[0]
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == nullTag }

// isBlank reports whether nothing at all was written, which YAML takes for null.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }
