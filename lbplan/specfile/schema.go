package specfile

import (
	"encoding/json"
	"maps"
)

// Schema returns the JSON Schema of spec files, for completion and checking in
// editors. It knows keys and types; [Read] also checks the meaning.
func Schema() []byte {
	defs := definitions{}
	root := specObject().schema(defs)
	maps.Copy(root, schema{
		"$schema":     "http://json-schema.org/draft-07/schema#", // the draft that editors support best
		"title":       "safelb spec",
		"description": "At most one load balancer, and any zones. The key omitted says what a field that is left out means, and null clears one.",
		"required":    []string{"project", "name"},
		"definitions": defs,
	})
	data, _ := json.MarshalIndent(root, "", "  ") // maps of strings and booleans always marshal
	return append(data, '\n')
}

type (
	schema      map[string]any
	definitions map[string]schema
)

// define names a schema, and returns a reference to it.
func (defs definitions) define(name string, s schema) schema {
	defs[name] = s
	return schema{"$ref": "#/definitions/" + name}
}

// with returns a copy that has one more keyword.
func (s schema) with(keyword string, v any) schema {
	if _, ok := s["$ref"]; ok { // draft 7 ignores what stands beside a reference
		return schema{"allOf": []schema{s}, keyword: v}
	}
	s = maps.Clone(s)
	s[keyword] = v
	return s
}

func anyOf(choices ...schema) schema { return schema{"anyOf": choices} }

func orNull(s schema) schema {
	switch types := s["type"].(type) {
	case string:
		return s.with("type", []string{types, "null"})
	case []string:
		return s.with("type", append([]string{"null"}, types...))
	default:
		return anyOf(s, schema{"type": "null"})
	}
}
