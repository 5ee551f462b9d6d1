package gcpsim

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/refs"
)

func (c *call) wantsNumericEnums() bool {
	return c.service == refs.CertificateManager && strings.Contains(c.query.Get("$alt"), "enum-encoding=int")
}

// canonicalFields returns o as proto3 JSON prints it: known fields under their JSON
// names, without zero values, and with enums as names or as numbers.
func canonicalFields(message protoreflect.MessageDescriptor, o object, numeric bool) object {
	out := make(object, len(o))
	for key, value := range o {
		field := message.Fields().ByJSONName(key)
		if field == nil {
			field = message.Fields().ByTextName(key)
		}
		if field != nil {
			key, value = field.JSONName(), canonicalValue(field, value, numeric)
		}
		if value != nil {
			out[key] = value
		}
	}
	return out
}

func canonicalValue(field protoreflect.FieldDescriptor, value any, numeric bool) any {
	if list, ok := value.([]any); ok {
		return mapSlice(list, func(item any) any { return canonicalValue(field, item, numeric) })
	}
	child := asObject(value)
	switch {
	case field.Enum() != nil:
		return canonicalEnum(field.Enum().Values(), value, numeric)
	case value == "" && !field.IsList(), field.IsMap() && len(child) == 0:
		return nil
	case child != nil && field.Message() != nil && !field.IsMap():
		return canonicalFields(field.Message(), child, numeric)
	}
	return value
}

func canonicalEnum(values protoreflect.EnumValueDescriptors, value any, numeric bool) any {
	var known protoreflect.EnumValueDescriptor
	if name, ok := value.(string); ok {
		known = values.ByName(protoreflect.Name(name))
	} else {
		known = values.ByNumber(protoreflect.EnumNumber(object{"n": value}.number("n")))
	}
	switch {
	case known == nil:
		return value
	case known.Number() == 0:
		return nil
	case numeric:
		return int(known.Number())
	}
	return string(known.Name())
}

func withNumericEnums(kind refs.Kind, body object) object {
	if known := managerKinds[kind]; known != nil {
		return canonicalFields(known.message.ProtoReflect().Descriptor(), body, true)
	}
	// An operation holds a resource as its response.
	response := body.object("response")
	if target, err := refs.Parse(response.text("name")); err == nil {
		return body.with(object{"response": withNumericEnums(target.Kind, response)})
	}
	return body
}
