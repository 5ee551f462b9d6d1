package specfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// parseJSON builds the tree that the YAML parser would. That parser refuses some
// valid JSON: the escape \/, surrogate pairs, and tabs outside the brackets.
func parseJSON(text []byte) (*yaml.Node, *syntaxError) {
	r := &jsonReader{text: text, tokens: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.tokens.UseNumber()
	root, err := r.node()
	if err != nil {
		return nil, &syntaxError{r.line, err.Error()}
	}
	return root, nil
}

var (
	jsonStart   = regexp.MustCompile(`^\s*(\{\s*["/]|/[/*])`)
	jsonComment = regexp.MustCompile(`(?m)^[ \t]*/[/*]|[,\[{"][ \t]+/[/*] `)
)

// checkJSONComments refuses JSON with comments, which YAML could read as part of a value.
func checkJSONComments(text []byte) *syntaxError {
	if !jsonStart.Match(text) {
		return nil
	}
	if at := jsonComment.FindIndex(text); at != nil {
		return &syntaxError{lineOf(text, at[0]), "JSON has no comments; remove this one, or write the file as YAML"}
	}
	return nil
}

type jsonReader struct {
	text   []byte
	tokens *json.Decoder
	offset int64 // the end of the last token
	line   int
}

func (r *jsonReader) next() (json.Token, error) {
	token, err := r.tokens.Token()
	end := r.tokens.InputOffset()
	r.line += bytes.Count(r.text[r.offset:end], []byte("\n"))
	r.offset = end
	return token, err
}

func (r *jsonReader) node() (*yaml.Node, error) {
	token, err := r.next()
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token {
	case json.Delim('{'):
		n.Kind = yaml.MappingNode
		err = r.children(n)
	case json.Delim('['):
		n.Kind = yaml.SequenceNode
		err = r.children(n)
	case nil:
		n.Tag, n.Value = nullTag, "null"
	default:
		n.Tag, n.Style, n.Value = textTag, yaml.DoubleQuotedStyle, fmt.Sprint(token)
	}
	return n, err
}

func (r *jsonReader) children(parent *yaml.Node) error {
	for r.tokens.More() {
		child, err := r.node()
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
	}
	_, err := r.next()
	return err
}
