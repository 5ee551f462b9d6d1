package lbplan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

// A statedSecret is a write-only value, with its place in the spec.
type statedSecret struct{ path, value string }

func (s *Spec) secrets() (all []statedSecret) {
	for i, uploaded := range s.Certificates.SelfManaged {
		all = append(all, statedSecret{fmt.Sprintf("certificates.selfManaged[%d]", i), string(uploaded.PrivateKey)})
	}
	paths := slices.Sorted(maps.Keys(kinds.Of(refs.BackendServices).Secrets))
	for i, service := range s.BackendServices {
		for _, path := range paths {
			all = append(all, statedSecret{fmt.Sprintf("backendServices[%d].%s", i, path), textAt(service.ProtoReflect(), path)})
		}
	}
	return slices.DeleteFunc(all, func(secret statedSecret) bool { return secret.value == "" })
}

// textAt returns the string at a dotted path of JSON keys.
func textAt(message protoreflect.Message, path string) string {
	key, rest, isNested := strings.Cut(path, ".")
	value := message.Get(message.Descriptor().Fields().ByJSONName(key))
	if isNested {
		return textAt(value.Message(), rest)
	}
	return value.String()
}
