package specfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
)

// Marshal writes a spec as YAML that [Parse] reads back. A path in Clear becomes
// null or []; one that names a field which is set, or no field, is an error.
//
// Secrets are left out, wherever they came from, which keeps their live values. A self-managed
// certificate refers to the files NAME.crt and NAME.key, which Marshal does not write.
func Marshal(spec *lbplan.Spec) ([]byte, error) {
	if spec == nil {
		return nil, errors.New("there is no spec to write")
	}
	root, err := encodeSpec(spec)
	if err != nil {
		return nil, err
	}
	layOut(root, 0)
	root.Style = 0
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(root), encoder.Close()); err != nil {
		return nil, fmt.Errorf("writing the spec: %w", err)
	}
	return escapeHidden(out.String()), nil
}

// escapeHidden spells out what YAML allows as it is but a reader would not see, such as
// marks of direction. These occur only in double quotes, where Go's escapes are YAML's too.
func escapeHidden(document string) []byte {
	lines := strings.Split(document, "\n")
	for i, line := range lines {
		lines[i] = human.Escape(line)
	}
	return []byte(strings.Join(lines, "\n"))
}

func encodeSpec(spec *lbplan.Spec) (*yaml.Node, error) {
	paths := make(clears, len(spec.Clear))
	for i, path := range spec.Clear {
		paths[i] = clearing{"." + path, new(bool)}
	}
	root := specShape().encode(*spec, paths)
	var problems []lbplan.Problem
	for i, path := range paths {
		if !*path.written {
			problems = append(problems, lbplan.Problem{Code: lbplan.InvalidSpec, Path: spec.Clear[i], Message: "cannot be cleared: the spec sets it, or has no such field"})
		}
	}
	if problems != nil {
		return nil, &lbplan.SpecError{Problems: problems}
	}
	return root, nil
}

// plainNode is written without quotes.
func plainNode(s string) *yaml.Node {
	if s == "[]" {
		return &yaml.Node{Kind: yaml.SequenceNode}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: s}
}

var plainText = regexp.MustCompile(`^[\w/]([\w/.=* -]*[\w/.*])?$`)

// textNode is quoted unless every version of YAML would read it as this text.
func textNode(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Value: s}
	if _, isTruth := truths[strings.ToLower(s)]; isTruth || !plainText.MatchString(s) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// nameOf returns the name by which a path in Spec.Clear may pick a list's item.
// Digits are an index there, never a name.
func nameOf(item *yaml.Node) string {
	if item.Kind != yaml.MappingNode {
		return ""
	}
	for pair := range slices.Chunk(item.Content, 2) {
		switch key, value := pair[0].Value, pair[1]; {
		case key == "address": // a frontend goes by its address
			return nameOf(value)
		case (key == "name" || key == "group") && !wholeNumber.MatchString(value.Value):
			return value.Value
		}
	}
	return ""
}

const (
	lineWidth   = 72 // leaves room for a key
	inlineDepth = 2
)

// layOut puts short, shallow values on one line. It returns a value's width there, and its depth.
func layOut(n *yaml.Node, indent int) (width, depth int) {
	if n.Kind == yaml.ScalarNode {
		return len(n.Value), 0
	}
	for _, child := range n.Content {
		childWidth, childDepth := layOut(child, indent+2)
		width, depth = width+childWidth+2, max(depth, childDepth)
	}
	depth++
	// Several mappings in a list read best one to a line.
	if n.Kind == yaml.SequenceNode && len(n.Content) > 1 && depth > 1 {
		return lineWidth, depth
	}
	if indent+width <= lineWidth && depth <= inlineDepth {
		n.Style = yaml.FlowStyle
	}
	return width, depth
}
