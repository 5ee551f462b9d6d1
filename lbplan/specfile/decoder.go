package specfile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
)

// decoder gathers what reading a spec's files yields besides its value.
type decoder struct {
	readFile    func(namedIn, path string) (string, error)
	lookupEnv   func(name string) (string, bool)
	blankIsNull bool // where null destroys nothing, a key without a value is harmless

	positions positions
	problems  []lbplan.Problem
	unread    map[string]bool // paths whose values were not understood
	cleared   []string
}

// value is a node of the file, never an alias, with the place where it is used.
type value struct {
	node *yaml.Node
	path string
	line int
}

// entry is a value in a mapping.
type entry struct {
	key string
	value
}

func newDecoder() *decoder {
	return &decoder{positions: positions{lines: map[string]int{}}, unread: map[string]bool{}}
}

// decodeFiles decodes the first document, with the others laid over it.
func decodeFiles[T any](d *decoder, s shape[T], documents ...document) (result T) {
	var roots []value
	for _, doc := range documents {
		offset := d.positions.add(doc.name)
		root, err := parseDocument(doc.data)
		if err != nil {
			d.fail(value{line: offset + err.line}, "%s", err.message)
			continue
		}
		renumber(root, offset)
		if v := (value{node: resolved(root), line: root.Line}); d.expect(v, yaml.MappingNode, "a mapping") {
			roots = append(roots, v)
		}
	}
	if len(roots) < len(documents) {
		return result
	}
	whole := roots[0]
	for _, root := range roots[1:] {
		whole.node = d.overlayMapping(whole, root)
	}
	clear(d.positions.lines) // decoding notes the lines of the values that are left
	return s.decode(d, d.enter(whole.node, "", whole.line))
}

func (d *decoder) enter(n *yaml.Node, path string, line int) value {
	d.positions.lines[path] = line
	return value{resolved(n), path, line}
}

// fail reports a value that was not understood.
func (d *decoder) fail(v value, format string, args ...any) {
	d.unread[v.path] = true
	d.report(v, format, args...)
}

func (d *decoder) report(v value, format string, args ...any) {
	if d.gaveUp() {
		return
	}
	path := human.Escape(human.Clip(v.path, maxShownPath)) // it may hold a label's key
	d.problems = append(d.problems, lbplan.Problem{Code: lbplan.InvalidSpec, Path: path, Line: v.line, Message: fmt.Sprintf(format, args...)})
	if d.gaveUp() {
		d.unread[""] = true
		d.problems = append(d.problems, lbplan.Problem{Code: lbplan.InvalidSpec, Line: v.line, Message: fmt.Sprintf("stopped after %d problems", maxProblems)})
	}
}

func (d *decoder) gaveUp() bool { return len(d.problems) >= maxProblems }

// explains reports whether a problem of the spec only follows from one of the file.
func (d *decoder) explains(problem lbplan.Problem) bool {
	for path := range lineage(problem.Path) {
		if d.unread[path] {
			return true
		}
	}
	return false
}

// clear notes a null. A URL map's routing is replaced whole, so there a null is only an absence.
func (d *decoder) clear(v value) {
	if field, inURLMap := strings.CutPrefix(v.path, "urlMap."); !inURLMap || field == "description" || field == "tests" {
		d.cleared = append(d.cleared, v.path)
	}
}

var standardTags = []string{textTag, "!!int", "!!float", "!!bool", "!!timestamp", "!!seq", "!!map"}

// expect checks the kind of a value. It never repeats the value, which may be a misplaced secret.
func (d *decoder) expect(v value, kind yaml.Kind, want string) bool {
	switch n := v.node; {
	case isBlank(n):
		d.fail(v, "has no value; give it %s, or remove it", want)
	case isNull(n):
		d.fail(v, "null means nothing here; give it %s, or remove it", want)
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, n.Tag):
		d.fail(v, "YAML tags are not supported; if the value is text that starts with !, put it in quotes")
	case n.Style == 0 && (strings.HasPrefix(n.Value, "“") || strings.HasPrefix(n.Value, "‘")):
		d.fail(v, "starts with a curly quote; use straight quotes")
	case n.Kind == kind:
		return true
	default:
		d.fail(v, "must be %s, not %s", want, mismatch(n.Kind, kind, want))
	}
	return false
}

func mismatch(got, kind yaml.Kind, want string) string {
	switch {
	case got == yaml.SequenceNode:
		return "a list"
	case got == yaml.ScalarNode && kind == yaml.SequenceNode:
		return `a single value; put it in brackets, or on a line of its own after "- "`
	case got == yaml.ScalarNode:
		return "a single value"
	case kind == yaml.SequenceNode:
		return `a mapping; start each item with "- "`
	case want == wantText:
		return `a mapping; put text in quotes if it holds ": " or starts with "{"`
	default:
		return "a mapping"
	}
}

// entries returns a mapping's own entries, and then those that its merge key adds.
func (d *decoder) entries(v value) []entry {
	if !d.expect(v, yaml.MappingNode, "a mapping") {
		return nil
	}
	entries := make([]entry, 0, len(v.node.Content)/2)
	lines := map[string]int{}
	var merge *value
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, line := resolved(pair[0]), pair[0].Line
		e := entry{key.Value, value{resolved(pair[1]), body.Join(v.path, key.Value), line}}
		first, repeated := lines[e.key]
		switch {
		case key.Kind != yaml.ScalarNode:
			d.report(value{path: v.path, line: line}, "a key must be text; is this a template that was not filled in?")
			continue
		case repeated:
			_, first = d.positions.place(first)
			d.report(e.value, "this key is also on line %d; keep one", first)
			continue
		case key.Tag == mergeTag:
			merge = &value{e.node, v.path, line}
		default:
			entries = append(entries, e)
		}
		lines[e.key] = line
	}
	if merge != nil {
		entries = append(entries, d.merged(*merge, lines)...)
	}
	for _, e := range entries {
		d.positions.lines[e.path] = e.line
	}
	return entries
}

// merged returns the entries of a merge key's mappings that are not taken yet. The first mapping wins.
func (d *decoder) merged(merge value, taken map[string]int) []entry {
	sources := []*yaml.Node{merge.node}
	if merge.node.Kind == yaml.SequenceNode {
		sources = merge.node.Content
	}
	var entries []entry
	for _, source := range sources {
		if merge.node = resolved(source); merge.node.Kind != yaml.MappingNode {
			d.fail(merge, "<< takes a mapping or a list of mappings, as in <<: *defaults")
			continue
		}
		for _, e := range d.entries(merge) {
			if _, ok := taken[e.key]; !ok {
				taken[e.key] = e.line
				entries = append(entries, e)
			}
		}
	}
	return entries
}
