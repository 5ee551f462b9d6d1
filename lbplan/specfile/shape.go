package specfile

import (
	"maps"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/safelb/safelb/internal/report"
)

// shape says how a Go value is written in a file. The format is declared once, in
// shapes, so that reading, writing and the schema cannot drift apart.
type shape[T any] struct {
	decode func(*decoder, value) T
	encode func(T, clears) *yaml.Node
	schema func(definitions) schema

	// null gives the meaning of null, and is nil where it has none. cleared is how to write it.
	null    func(*decoder, value) T
	cleared string
}

// read decodes the value of a key, which may be null.
func (s shape[T]) read(d *decoder, v value) (result T) {
	switch {
	case s.null == nil || !isNull(v.node):
		return s.decode(d, v)
	case isBlank(v.node) && !d.blankIsNull:
		d.fail(v, "has no value; write %s to clear it, or remove the key to keep what is live", s.cleared)
		return result
	default:
		return s.null(d, v)
	}
}

// write encodes the value of a key. It returns nil if there is nothing to say.
func (s shape[T]) write(from T, isSet bool, c clears) *yaml.Node {
	switch {
	case !isSet && s.null != nil && c.take():
		return plainNode(s.cleared)
	case isSet || len(c) > 0:
		return s.encode(from, c)
	default:
		return nil
	}
}

func (s shape[T]) keySchema(defs definitions) schema {
	if s.null != nil {
		return orNull(s.schema(defs))
	}
	return s.schema(defs)
}

// clearable makes null add the path to Spec.Clear.
func clearable[T any](s shape[T]) shape[T] {
	s.null = func(d *decoder, v value) (zero T) {
		d.clear(v)
		return zero
	}
	if s.cleared == "" {
		s.cleared = "null"
	}
	return s
}

// emptyClears is clearable for a Go field in which an empty value would read as an omitted one.
func emptyClears[T any](s shape[T]) shape[T] {
	decode := s.decode
	s.decode = func(d *decoder, v value) T {
		if len(v.node.Content) == 0 && v.node.Value == "" {
			d.clear(v)
		}
		return decode(d, v)
	}
	return clearable(s)
}

// convert gives a shape another Go type.
func convert[A, B any](s shape[A], to func(A) B, from func(B) A) shape[B] {
	return shape[B]{
		decode: func(d *decoder, v value) B { return to(s.decode(d, v)) },
		encode: func(b B, c clears) *yaml.Node { return s.encode(from(b), c) },
		schema: s.schema,
	}
}

// onFirstUse puts off building a shape. Google's messages nest hundreds of others, and a file uses a few.
func onFirstUse[T any](build func() shape[T]) shape[T] {
	built := sync.OnceValue(build)
	return shape[T]{
		decode: func(d *decoder, v value) T { return built().decode(d, v) },
		encode: func(t T, c clears) *yaml.Node { return built().encode(t, c) },
		schema: func(defined definitions) schema { return built().schema(defined) },
	}
}

// list reads both [] and null as a slice that is empty but not nil.
func list[T any](item shape[T]) shape[[]T] {
	return shape[[]T]{
		decode: func(d *decoder, v value) []T {
			if !d.expect(v, yaml.SequenceNode, "a list") {
				return nil
			}
			items := make([]T, len(v.node.Content))
			for i, n := range v.node.Content {
				items[i] = item.decode(d, d.enter(n, report.Element(v.path, i), n.Line))
			}
			return items
		},
		encode: func(items []T, c clears) *yaml.Node {
			if len(items) == 0 {
				c.take()
			}
			below, n := c.byStep(), &yaml.Node{Kind: yaml.SequenceNode}
			for i, from := range items {
				byIndex := below[report.Element("", i)]
				child := item.encode(from, byIndex)
				if byName := below["["+nameOf(child)+"]"]; len(byName) > 0 {
					child = item.encode(from, slices.Concat(byIndex, byName))
				}
				n.Content = append(n.Content, child)
			}
			return n
		},
		schema:  func(defs definitions) schema { return schema{"type": "array", "items": item.schema(defs)} },
		null:    func(*decoder, value) []T { return []T{} },
		cleared: "[]",
	}
}

// dictionary is a mapping with keys of the user's choice, such as labels. It reads
// {} and null as a map that is empty but not nil. A null entry clears only its key.
func dictionary() shape[map[string]string] {
	item := clearable(text)
	return shape[map[string]string]{
		decode: func(d *decoder, v value) map[string]string {
			entries, items := d.entries(v), map[string]string{}
			for _, e := range entries {
				if s := item.read(d, e.value); !isNull(e.node) {
					items[e.key] = s
				}
			}
			if len(items) == 0 && (len(entries) > 0 || d.unread[v.path]) {
				return nil
			}
			return items
		},
		encode: encodeDictionary,
		schema: func(defs definitions) schema {
			return schema{"type": "object", "additionalProperties": item.keySchema(defs)}
		},
		null:    func(*decoder, value) map[string]string { return map[string]string{} },
		cleared: "null",
	}
}

func encodeDictionary(items map[string]string, c clears) *yaml.Node {
	values := map[string]*yaml.Node{}
	for key, item := range items {
		values[key] = textNode(item)
	}
	for key, clearing := range c.byKey() {
		if _, isSet := items[key]; !isSet && clearing.take() {
			values[key] = plainNode("null")
		}
	}
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		n.Content = append(n.Content, textNode(key), values[key])
	}
	return n
}
