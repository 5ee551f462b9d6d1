package gcpsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
)

// object is a JSON object. Resources are held this way so that unknown fields survive.
// Its readers return a zero value for a field that is absent or of another type.
type object map[string]any

func asObject(value any) object {
	switch v := value.(type) {
	case object:
		return v
	case map[string]any:
		return v
	}
	return nil
}

func (o object) has(key string) bool      { return o[key] != nil }
func (o object) object(key string) object { return asObject(o[key]) }
func (o object) flag(key string) bool     { return o[key] == true }

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) list(key string) []any {
	list, _ := o[key].([]any)
	return list
}

// number also reads the strings that carry 64-bit integers.
func (o object) number(key string) (n float64) {
	switch v := o[key].(type) {
	case int:
		n = float64(v)
	case json.Number:
		n, _ = v.Float64()
	case string:
		n, _ = strconv.ParseFloat(v, 64)
	}
	return n
}

func (o object) objects(key string) []object {
	return mapSlice(o.list(key), asObject)
}

func (o object) texts(key string) []string {
	return mapSlice(o.list(key), func(v any) string {
		text, _ := v.(string)
		return text
	})
}

// count returns how many of the keys are present.
func (o object) count(keys ...string) (n int) {
	for _, key := range keys {
		if o.has(key) {
			n++
		}
	}
	return n
}

// fill sets the fields that o lacks. A nil object stays nil.
func (o object) fill(defaults object) {
	for key, value := range defaults {
		if o != nil && !o.has(key) {
			o[key] = value
		}
	}
}

func (o object) drop(keys ...string) {
	for _, key := range keys {
		delete(o, key)
	}
}

// inherit makes the given fields what they are in from.
func (o object) inherit(from object, keys ...string) {
	for _, key := range keys {
		if delete(o, key); from.has(key) {
			o[key] = from[key]
		}
	}
}

// with returns a shallow copy with some fields replaced, or removed by nil.
func (o object) with(fields object) object {
	out := make(object, len(o)+len(fields))
	maps.Copy(out, o)
	for key, value := range fields {
		if out[key] = value; value == nil {
			delete(out, key)
		}
	}
	return out
}

func (o object) keys() []string { return slices.Sorted(maps.Keys(o)) }

// merged returns a deep copy of o under an RFC 7396 merge patch. Like Google's APIs,
// it does not keep empty lists.
func (o object) merged(patch object) object {
	out := make(object, len(o)+len(patch))
	for key, value := range o {
		if _, patched := patch[key]; !patched {
			out[key] = deepCopy(value)
		}
	}
	for key, value := range patch {
		if child := asObject(value); child != nil {
			out[key] = o.object(key).merged(child)
		} else if list, isList := value.([]any); value != nil && (!isList || len(list) > 0) {
			out[key] = deepCopy(value)
		}
	}
	return out
}

func (o object) copy() object { return object(nil).merged(o) }

func deepCopy(value any) any {
	if list, ok := value.([]any); ok {
		return mapSlice(list, deepCopy)
	}
	if o := asObject(value); o != nil {
		return o.copy()
	}
	return value
}

// same compares two values, taking an absent one to equal an empty one.
func same(a, b any) bool {
	x, y := string(encode(a)), string(encode(b))
	return x == y || emptyJSON[x] && emptyJSON[y]
}

var emptyJSON = setOf("null", `""`, "false", "0", "[]", "{}")

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // only decoded JSON and literals get here
	}
	return data
}

func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return errors.New("text after the JSON value")
	}
	return nil
}

// jsonList returns items as a list field, or nil if there are none.
func jsonList[T any](items []T) any {
	if len(items) == 0 {
		return nil
	}
	return mapSlice(items, func(item T) any { return item })
}
