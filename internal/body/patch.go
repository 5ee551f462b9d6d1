package body

import (
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Apply returns o after a JSON merge patch (RFC 7396).
func Apply(o, patch Object) Object {
	out := Clone(o)
	for key, v := range patch {
		switch v := v.(type) {
		case nil:
			delete(out, key)
		case Object:
			inner, _ := out[key].(Object)
			out[key] = Apply(inner, v)
		default:
			out[key] = CloneValue(v)
		}
	}
	return out
}

// Patch returns the smallest JSON merge patch that turns from into to.
func Patch(from, to Object) Object {
	patch := Object{}
	for _, key := range Keys(from, to) {
		if Equal(from[key], to[key]) {
			continue
		}
		before, wasObject := from[key].(Object)
		if after, isObject := to[key].(Object); wasObject && isObject {
			patch[key] = Patch(before, after)
		} else {
			patch[key] = CloneValue(to[key])
		}
	}
	return patch
}

// Unknown returns the paths of the fields in o that the message type lacks.
func Unknown(o Object, message protoreflect.MessageDescriptor) []string {
	return appendUnknown(nil, o, message, "")
}

func appendUnknown(paths []string, v any, message protoreflect.MessageDescriptor, path string) []string {
	switch v := v.(type) {
	case []any:
		for i, element := range v {
			paths = appendUnknown(paths, element, message, path+"["+strconv.Itoa(i)+"]")
		}
	case Object:
		for _, key := range Keys(v) {
			switch field := message.Fields().ByJSONName(key); {
			case field == nil:
				paths = append(paths, Join(path, key))
			case field.Message() != nil && !field.IsMap():
				paths = appendUnknown(paths, v[key], field.Message(), Join(path, key))
			}
		}
	}
	return paths
}
