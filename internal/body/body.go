// Package body works on API resources as decoded JSON, so that fields newer than
// Google's clients survive and null can be said.
package body

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Object is a JSON object. It holds only the types that encoding/json decodes to.
type Object = map[string]any

// Get returns the value at a dotted path, or nil.
func Get(o Object, path string) any {
	for {
		key, rest, deeper := strings.Cut(path, ".")
		if !deeper {
			return o[key]
		}
		o, _ = o[key].(Object)
		path = rest
	}
}

// As returns the value at a dotted path, or T's zero value if it is not a T.
func As[T any](o Object, path string) T {
	v, _ := Get(o, path).(T)
	return v
}

// String returns the string at a dotted path, or "".
func String(o Object, path string) string { return As[string](o, path) }

// Elements returns the elements of type T in the list at a dotted path.
func Elements[T any](o Object, path string) []T {
	var out []T
	for _, element := range As[[]any](o, path) {
		if v, ok := element.(T); ok {
			out = append(out, v)
		}
	}
	return out
}

// List makes a JSON list.
func List[T string | Object](elements []T) []any {
	list := make([]any, len(elements))
	for i, element := range elements {
		list[i] = element
	}
	return list
}

// Visit calls f with each object that would hold the last field of a dotted path,
// going through every element of the lists on the way.
func Visit(v any, path string, f func(holder Object, field string)) {
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			Visit(element, path, f)
		}
	case Object:
		if key, rest, deeper := strings.Cut(path, "."); deeper {
			Visit(v[key], rest, f)
		} else {
			f(v, key)
		}
	}
}

// Delete removes the fields at the dotted paths.
func Delete(o Object, paths ...string) {
	for _, path := range paths {
		Visit(o, path, func(holder Object, field string) { delete(holder, field) })
	}
}

// SetFields gives top-level fields of o the values that they have in from, and removes those that from lacks.
func SetFields(o, from Object, fields ...string) {
	for _, field := range fields {
		if delete(o, field); from[field] != nil {
			o[field] = CloneValue(from[field])
		}
	}
}

// WithFields is like SetFields, on a copy.
func WithFields(o, from Object, fields ...string) Object {
	out := make(Object, len(o))
	for key, v := range o {
		if !slices.Contains(fields, key) {
			out[key] = CloneValue(v)
		}
	}
	SetFields(out, from, fields...)
	return out
}

// Join appends a field to a dotted path.
func Join(path, field string) string {
	if path == "" {
		return field
	}
	return path + "." + field
}

// Keys returns the fields that any of the objects has, sorted.
func Keys(objects ...Object) []string {
	var keys []string
	for _, o := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(o))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Clone returns a deep copy, which is never nil.
func Clone(o Object) Object {
	out := make(Object, len(o))
	for key, v := range o {
		out[key] = CloneValue(v)
	}
	return out
}

// CloneValue returns a deep copy of any JSON value.
func CloneValue(v any) any {
	switch v := v.(type) {
	case Object:
		return Clone(v)
	case []any:
		out := make([]any, len(v))
		for i, element := range v {
			out[i] = CloneValue(element)
		}
		return out
	}
	return v
}

// Equal compares JSON values. Fractions are compared at the 32 bits that Google's
// messages keep, and a 64-bit integer equals its spelling as a string.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case float64:
		if b, ok := b.(float64); ok {
			return a == b || a != float64(int64(a)) && float32(a) == float32(b)
		}
		return b == strconv.FormatFloat(a, 'f', -1, 64)
	case string:
		if number, ok := b.(float64); ok {
			return Equal(number, a)
		}
	}
	return a == b
}

// Text returns v as compact JSON with sorted keys.
func Text(v any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// Hash returns the SHA-256 of text, in hexadecimal.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// FromMessage returns the fields that are set in m, in the API's spelling.
func FromMessage(m proto.Message) (Object, error) {
	data, err := protojson.Marshal(m)
	if err != nil {
		return nil, err
	}
	var o Object
	err = json.Unmarshal(data, &o)
	return o, err
}

// ToMessage fills m from o, leaving out the fields that m does not know.
func ToMessage(o Object, m proto.Message) error {
	return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal([]byte(Text(o)), m)
}
