package kinds

import (
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/internal/body"
)

// Omission is a value of a resource that a spec leaves out, and that is not the default.
type Omission struct {
	Path  string // within the resource, as Spec.Clear spells it: backends[0].capacityScaler
	Value any
	// CanReset is false for a field with no usable default, and for one newer than this release.
	CanReset bool

	steps   []any // the fields and list indexes that lead to it in what the spec says
	initial any   // what a new resource gets, if that is not the server's default
}

// Omissions returns the values of o that said leaves out. initial holds the top-level
// values that safelb itself gives a new resource.
func (k *Kind) Omissions(o, said, initial body.Object) []Omission {
	for field := range initial {
		if o[field] == nil && k.Defaults[field] != nil {
			o = body.WithFields(o, k.Defaults, field)
		}
	}
	s := omissionSearch{Kind: k, initial: initial}
	s.object(o, said, k.Message.ProtoReflect().Descriptor(), place{})
	return s.found
}

// Reset is like Merge, but takes the omitted values that chosen picks back to their defaults.
func (k *Kind) Reset(live, said, initial body.Object, chosen func(Omission) bool) body.Object {
	merged, withResets := k.Merge(live, said), body.Clone(said)
	done := map[string]bool{}
	// One reset can free another, as a balancing mode does its rate.
	for again := true; again; {
		again = false
		for _, o := range k.Omissions(merged, said, initial) {
			if o.CanReset && !done[o.Path] && chosen(o) {
				set(withResets, o.steps, o.initial)
				done[o.Path], again = true, true
			}
		}
		if again {
			merged = k.Merge(live, withResets)
			k.dropEmptied(merged, said, withResets, "")
		}
	}
	return merged
}

func set(holder any, steps []any, value any) {
	if index, isIndex := steps[0].(int); isIndex {
		list, _ := holder.([]any)
		set(list[index], steps[1:], value)
		return
	}
	o, _ := holder.(body.Object)
	field, _ := steps[0].(string)
	if len(steps) == 1 {
		o[field] = value
		return
	}
	if o[field] == nil {
		o[field] = body.Object{}
	}
	set(o[field], steps[1:], value)
}

// dropEmptied removes the objects that resets have emptied, since the mere presence of one can turn a feature on.
func (k *Kind) dropEmptied(o, said, withResets body.Object, path string) {
	for field := range withResets {
		at := body.Join(path, field)
		inner, isObject := o[field].(body.Object)
		resets, _ := withResets[field].(body.Object)
		stated, isStated := said[field].(body.Object)
		switch {
		case !isObject || resets == nil:
		case !isStated && k.ClearedAs[at] == nil && k.normal(inner, at) == nil:
			delete(o, field)
		default:
			k.dropEmptied(inner, stated, resets, at)
		}
	}
}

// A place is where a field is, in each of three spellings.
type place struct {
	inTable, inSpec string
	steps           []any
}

func (p place) field(name string) place {
	return place{body.Join(p.inTable, name), body.Join(p.inSpec, name), append(slices.Clip(p.steps), name)}
}

func (p place) element(i int) place {
	return place{p.inTable, p.inSpec + "[" + strconv.Itoa(i) + "]", append(slices.Clip(p.steps), i)}
}

type omissionSearch struct {
	*Kind
	initial body.Object
	found   []Omission
}

// object searches a message or, if that is nil, a map such as labels.
func (s *omissionSearch) object(o, said body.Object, message protoreflect.MessageDescriptor, holder place) {
	for _, name := range body.Keys(o) {
		at, value := holder.field(name), o[name]
		isKnown, inner := describe(message, name)
		stated, isStated := said[name]
		object, isObject := value.(body.Object)
		statedObject, statesObject := stated.(body.Object)
		switch fate := s.fateOf(at.inTable, omitted{value, o, said}); {
		case fate == implied:
		case statesObject:
			s.object(object, statedObject, inner, at)
		case isStated:
			s.list(value, stated, inner, at)
		case isObject && isKnown && fate == resets:
			s.object(object, nil, inner, at)
		case !s.isDefault(value, at.inTable):
			s.found = append(s.found, Omission{at.inSpec, value, isKnown && fate == resets, at.steps, s.initial[at.inTable]})
		}
	}
}

// list searches the elements that the spec states of a keyed list. Any other list is replaced whole.
func (s *omissionSearch) list(value, stated any, message protoreflect.MessageDescriptor, at place) {
	if s.ListKeys[at.inTable] == "" {
		return
	}
	byKey := s.byKey(value, at.inTable)
	elements, _ := stated.([]any)
	for i, element := range elements {
		said, _ := element.(body.Object)
		o, _ := byKey[s.identity(element, at.inTable)].(body.Object)
		s.object(o, said, message, at.element(i))
	}
}

// describe reports whether this release knows a field, and returns the message that it holds, if any.
func describe(message protoreflect.MessageDescriptor, name string) (isKnown bool, inner protoreflect.MessageDescriptor) {
	if message == nil {
		return true, nil
	}
	field := message.Fields().ByJSONName(name)
	if field == nil || field.IsMap() {
		return field != nil, nil
	}
	return true, field.Message()
}

func (s *omissionSearch) isDefault(value any, path string) bool {
	if initial, ok := s.initial[path]; ok {
		return body.Equal(value, initial)
	}
	return s.normal(value, path) == nil
}

// fateOf says what becomes of an omitted field, before it is known whether it has its default.
func (k *Kind) fateOf(path string, field omitted) fate {
	text, _ := field.value.(string)
	label, isLabel := strings.CutPrefix(path, "labels.")
	switch _, isSecret := k.Secrets[path]; {
	case path == "name" || isSecret || slices.Contains(k.Wiring, path) || slices.Contains(k.Assigned, path) || slices.Contains(k.InputOnly, path):
		return implied
	case isLabel && IsToolLabel(label), path == "description" && IsToolDescription(text):
		return implied
	case k.whenOmitted[path] != nil:
		return k.whenOmitted[path](field)
	case k.ClearedAs[path] != nil && body.Equal(field.value, k.ClearedAs[path]):
		return implied
	}
	return resets
}

// Essence returns o with only what a spec must state to get it: no defaults, and no other tool's boilerplate.
// What the server or the planner works out goes too, but for the fields in spared.
func (k *Kind) Essence(o body.Object, spared ...string) body.Object {
	o = k.Normal(o)
	var strip func(v any, path string)
	strip = func(v any, path string) {
		switch v := v.(type) {
		case []any:
			for _, element := range v {
				strip(element, path)
			}
		case body.Object:
			whole := body.Clone(v)
			for name, value := range v {
				at := body.Join(path, name)
				if k.fateOf(at, omitted{value: value, holder: whole}) == implied && !slices.Contains(spared, at) {
					delete(v, name)
				} else {
					strip(value, at)
				}
			}
		}
	}
	strip(o, "")
	return body.Clone(k.Normal(o))
}
