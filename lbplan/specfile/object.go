package specfile

import (
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/safelb/safelb/internal/body"
)

// key is one key of a mapping that stands for an S.
type key[S any] struct {
	name   string
	decode func(*decoder, value, *S)
	encode func(*S, clears) *yaml.Node // nil for a key that is never written
	schema func(definitions) schema    // nil for a key that editors should not offer
}

// field is the key of a struct's field, whose zero value is left out.
func field[S, T any](name string, s shape[T], at func(*S) *T, description string) key[S] {
	return key[S]{
		name:   name,
		decode: func(d *decoder, v value, into *S) { *at(into) = s.read(d, v) },
		encode: func(from *S, c clears) *yaml.Node {
			return s.write(*at(from), !reflect.ValueOf(at(from)).Elem().IsZero(), c)
		},
		schema: func(defs definitions) schema { return s.keySchema(defs).with("description", description) },
	}
}

// ignored is a key that is accepted, with any value, so that exports paste in.
func ignored[S any](name string) key[S] {
	return key[S]{
		name:   name,
		decode: func(*decoder, value, *S) {},
		schema: func(definitions) schema { return schema{"readOnly": true} },
	}
}

// embedded makes a key of one part of an S a key of the S.
func embedded[S, P any](k key[P], part func(*S) *P) key[S] {
	outer := key[S]{name: k.name, schema: k.schema}
	outer.decode = func(d *decoder, v value, into *S) { k.decode(d, v, part(into)) }
	if k.encode != nil {
		outer.encode = func(from *S, c clears) *yaml.Node { return k.encode(part(from), c) }
	}
	return outer
}

// object is a mapping with fixed keys, which are written in their order here.
type object[S any] struct {
	title      string   // its name in the schema
	fresh      func() S // nil if the zero S is ready to be filled
	extensions bool     // keys that start with x- are skipped, so that they can hold anchors
	keys       []key[S]
}

const extensionPrefix = "x-"

func (o object[S]) shape() shape[S] {
	byName := map[string]key[S]{}
	for _, k := range o.keys {
		byName[k.name] = k
	}
	return shape[S]{
		decode: func(d *decoder, v value) (into S) {
			if o.fresh != nil {
				into = o.fresh()
			}
			for _, e := range d.entries(v) {
				if k, known := byName[e.key]; known {
					k.decode(d, e.value, &into)
				} else if !o.extensions || !strings.HasPrefix(e.key, extensionPrefix) {
					o.refuse(d, v, e)
				}
			}
			return into
		},
		encode: o.encode,
		schema: func(defs definitions) schema { return defs.define(o.title, o.schema(defs)) },
	}
}

func (o object[S]) encode(from S, c clears) *yaml.Node {
	below, n := c.byStep(), &yaml.Node{Kind: yaml.MappingNode}
	for _, k := range o.keys {
		if k.encode == nil {
			continue
		}
		if child := k.encode(&from, below["."+k.name]); child != nil {
			n.Content = append(n.Content, plainNode(k.name), child)
		}
	}
	return n
}

func (o object[S]) schema(defs definitions) schema {
	properties := schema{}
	for _, k := range o.keys {
		if k.schema != nil {
			properties[k.name] = k.schema(defs)
		}
	}
	s := schema{"type": "object", "properties": properties, "additionalProperties": false}
	if o.extensions {
		s["patternProperties"] = schema{"^" + extensionPrefix: true}
	}
	return s
}

var plausibleKey = regexp.MustCompile(`^[\w.$-]{1,64}$`)

// refuse reports an unknown key. It repeats only what looks like a key: a missing
// space or an unquoted comma can turn a part of a secret into one.
func (o object[S]) refuse(d *decoder, parent value, e entry) {
	if d.gaveUp() {
		return
	}
	names := make([]string, len(o.keys))
	for i, k := range o.keys {
		names[i] = k.name
	}
	written, _, joined := strings.Cut(e.key, ":")
	meant := nearest(written, names)
	advice := "unknown key" + suggestion(meant, names)
	if meant != "" {
		d.unread[body.Join(parent.path, meant)] = true
	}
	parent.line = e.line
	switch {
	case joined:
		d.report(parent, "a key needs a space after its colon")
	case meant == "" && isBlank(e.node):
		d.report(parent, "unknown key without a value; inside braces, put text that holds a comma in quotes")
	case strings.ContainsRune(e.key, '\u00a0'):
		d.report(parent, "a key holds a non-breaking space; use plain spaces")
	case !plausibleKey.MatchString(e.key):
		d.report(parent, "%s", advice)
	default:
		d.fail(e.value, "%s", advice)
	}
}
