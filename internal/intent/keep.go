package intent

import (
	"errors"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/refs"
)

// Keeps reports whether Spec.Keep has a path, or one that leads to it. The path picks list elements by index.
func (in *Intent) Keeps(path string) bool {
	for i, c := range path {
		if (c == '.' || c == '[') && in.kept[path[:i]] {
			return true
		}
	}
	return in.kept[path]
}

func (in reader) readKeep() {
	in.kept = map[string]bool{}
	for i, path := range in.Keep {
		if indexed, err := in.indexed(path); err != nil {
			in.Problem(report.Element("keep", i), "%.200q cannot be kept: %v", path, err)
		} else {
			in.kept[indexed] = true
		}
	}
}

// indexed checks a path, and returns it with each list element picked by its index.
func (in reader) indexed(path string) (string, error) {
	key, selector, rest := cutPath(path)
	switch {
	case strings.Count(path, "[") != strings.Count(path, "]") || strings.HasSuffix(path, "."):
		return "", errNoSuchField
	case key == path && (IsListedKind(refs.Kind(key)) || key == "frontends" || key == "zones"):
		return path, nil
	case key == "zones":
		i, err := in.pickZone(selector)
		if setting, _, _ := strings.Cut(rest, "."); err == nil && setting != "labels" && !slices.Contains([]string{"", "description", "dnssec", "networks"}, rest) {
			err = errNoSuchField
		}
		return report.Field(report.Element(key, i), rest), err
	case key == "frontends" && rest == "":
		i, err := in.pickFrontend(selector)
		return report.Element(key, i), err
	}
	s, rest, err := in.slotOf(path)
	if err != nil || rest == "" || rest == "endpoints" && s.kind == refs.NetworkEndpointGroups {
		return report.Field(s.path, rest), err
	}
	var stated body.Object
	if *s.resource != nil {
		stated = (*s.resource).Stated
	}
	return indexedField(stated, kinds.Of(s.kind).Message.ProtoReflect().Descriptor(), s.path, rest)
}

func indexedField(stated body.Object, message protoreflect.MessageDescriptor, at, path string) (string, error) {
	key, selector, rest := cutPath(path)
	field := message.Fields().ByJSONName(key)
	value, isStated := stated[key]
	inner, isObject := value.(body.Object)
	at = report.Field(at, key)
	switch {
	case field == nil || rest != "" && field.Message() == nil || selector != "" && (!field.IsList() || field.Message() == nil):
		return "", errNoSuchField
	case selector != "" || field.IsList() && rest != "":
		list := body.Elements[body.Object](stated, key)
		i, err := pick(list, selector, elementName)
		if err != nil || rest == "" {
			return report.Element(at, i), err
		}
		return indexedField(list[i], field.Message(), report.Element(at, i), rest)
	case isStated && !isObject:
		return "", errors.New("the spec also sets it: take it out of one place")
	case rest == "" || field.IsMap():
		return report.Field(at, rest), nil
	}
	return indexedField(inner, field.Message(), at, rest)
}
