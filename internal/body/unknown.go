package body

import (
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"
)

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
