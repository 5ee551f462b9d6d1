package specfile

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

// resource is the shape of a kind's API message, made from its descriptor.
func resource[M proto.Message](kind refs.Kind) shape[M] {
	return typed[M](within{kind: kinds.Of(kind)})
}

func typed[M proto.Message](w within) shape[M] {
	var prototype M
	return convert(w.message(prototype.ProtoReflect()).shape(),
		func(m protoreflect.Message) M { return m.Interface().(M) },
		func(m M) protoreflect.Message { return m.ProtoReflect() })
}

// within is a place in a resource, as the table of kinds spells it.
type within struct {
	kind *kinds.Kind
	path string
}

func (w within) message(prototype protoreflect.Message) object[protoreflect.Message] {
	descriptor, empty := prototype.Descriptor(), prototype.New()
	o := object[protoreflect.Message]{title: string(descriptor.Name()), fresh: prototype.New}
	for i := range descriptor.Fields().Len() {
		fd := descriptor.Fields().Get(i)
		o.keys = append(o.keys, within{w.kind, body.Join(w.path, fd.JSONName())}.key(empty, fd))
	}
	slices.SortStableFunc(o.keys, func(a, b key[protoreflect.Message]) int { return cmp.Compare(rank(a.name), rank(b.name)) })
	for _, name := range w.kind.Output {
		// An export may hold output that is newer than the client library.
		if w.path == "" && !strings.Contains(name, ".") && descriptor.Fields().ByJSONName(name) == nil {
			o.keys = append(o.keys, ignored[protoreflect.Message](name))
		}
	}
	return o
}

// leading holds the keys that say what an element is, and so are written first.
var leading = []string{
	"name", "group", "priority", "headerName", "description", "region", "networkEndpointType", "type",
	"hosts", "paths", "matchRules", "defaultService",
}

func rank(name string) int {
	if i := slices.Index(leading, name); i >= 0 {
		return i
	}
	return len(leading)
}

func (w within) key(holder protoreflect.Message, fd protoreflect.FieldDescriptor) key[protoreflect.Message] {
	var k key[protoreflect.Message]
	switch {
	case fd.IsMap():
		k = messageField(fd, emptyClears(dictionary()), getMap, setMap)
	case fd.IsList():
		k = messageField(fd, emptyClears(list(w.element(fd, holder.NewField(fd).List().NewElement()))), getList, setList)
	default:
		k = messageField(fd, clearable(w.element(fd, holder.NewField(fd))), protoreflect.Message.Get, protoreflect.Message.Set)
	}
	if w.isSecret() {
		k.encode = withoutSecret(k.encode, fd)
	}
	if slices.Contains(w.kind.Wiring, w.path) {
		k.schema = nil
	}
	return k
}

func messageField[T any](
	fd protoreflect.FieldDescriptor, s shape[T],
	get func(protoreflect.Message, protoreflect.FieldDescriptor) T,
	set func(protoreflect.Message, protoreflect.FieldDescriptor, T),
) key[protoreflect.Message] {
	return key[protoreflect.Message]{
		name: fd.JSONName(),
		decode: func(d *decoder, v value, m *protoreflect.Message) {
			if decoded := s.read(d, v); !isNull(v.node) && !d.unread[v.path] {
				set(*m, fd, decoded)
			}
		},
		encode: func(m *protoreflect.Message, c clears) *yaml.Node { return s.write(get(*m, fd), (*m).Has(fd), c) },
		schema: s.keySchema,
	}
}

// withoutSecret writes a secret field only when it is cleared. Leaving it out keeps the live secret.
func withoutSecret(encode func(*protoreflect.Message, clears) *yaml.Node, fd protoreflect.FieldDescriptor) func(*protoreflect.Message, clears) *yaml.Node {
	return func(m *protoreflect.Message, c clears) *yaml.Node {
		if (*m).Has(fd) {
			return nil
		}
		return encode(m, c)
	}
}

// element is the shape of a field's value, or of one item if the field is a list.
func (w within) element(fd protoreflect.FieldDescriptor, prototype protoreflect.Value) shape[protoreflect.Value] {
	switch fd.Kind() {
	case protoreflect.MessageKind:
		return reflected(onFirstUse(func() shape[protoreflect.Message] { return w.message(prototype.Message()).shape() }))
	case protoreflect.BoolKind:
		return reflected(boolean)
	case protoreflect.Int32Kind:
		return reflected(integer[int32](math.MinInt32, math.MaxInt32))
	case protoreflect.Int64Kind:
		return reflected(integer[int64](math.MinInt64, math.MaxInt64))
	case protoreflect.Uint32Kind:
		return reflected(integer[uint32](0, math.MaxUint32))
	case protoreflect.Uint64Kind:
		return reflected(integer[uint64](0, math.MaxUint64))
	case protoreflect.FloatKind:
		return convert(decimal(32), func(f float64) protoreflect.Value { return protoreflect.ValueOf(float32(f)) }, protoreflect.Value.Float)
	case protoreflect.DoubleKind:
		return reflected(decimal(64))
	}
	if w.isSecret() {
		return reflected(secret)
	}
	if words := enumWords(fd); words != nil && !w.isOutput() {
		return reflected(choice(words...))
	}
	return reflected(text)
}

func (w within) isSecret() bool {
	_, ok := w.kind.Secrets[w.path]
	return ok
}

func (w within) isOutput() bool {
	return slices.ContainsFunc(slices.Collect(lineage(w.path)), func(path string) bool { return slices.Contains(w.kind.Output, path) })
}

func reflected[T any](s shape[T]) shape[protoreflect.Value] {
	return convert(s, func(t T) protoreflect.Value { return protoreflect.ValueOf(t) }, func(v protoreflect.Value) T { return v.Interface().(T) })
}

// enumWords returns the values of a field, if it has a fixed set. Compute's messages
// declare such a field as a string, beside an enum of the same name.
func enumWords(fd protoreflect.FieldDescriptor) []string {
	var words []string
	enums := fd.ContainingMessage().Enums()
	for i := range enums.Len() {
		enum := enums.Get(i)
		if fold(strings.TrimSuffix(string(enum.Name()), "Enum")) != fold(fd.JSONName()) {
			continue
		}
		for j := 1; j < enum.Values().Len(); j++ { // the first only means "undefined"
			words = append(words, string(enum.Values().Get(j).Name()))
		}
	}
	return words
}

func getList(m protoreflect.Message, fd protoreflect.FieldDescriptor) []protoreflect.Value {
	from := m.Get(fd).List()
	items := make([]protoreflect.Value, from.Len())
	for i := range items {
		items[i] = from.Get(i)
	}
	return items
}

func setList(m protoreflect.Message, fd protoreflect.FieldDescriptor, items []protoreflect.Value) {
	for _, item := range items {
		m.Mutable(fd).List().Append(item)
	}
}

func getMap(m protoreflect.Message, fd protoreflect.FieldDescriptor) map[string]string {
	items := map[string]string{}
	for key, item := range m.Get(fd).Map().Range {
		items[key.String()] = item.String()
	}
	return items
}

func setMap(m protoreflect.Message, fd protoreflect.FieldDescriptor, items map[string]string) {
	for key, item := range items {
		m.Mutable(fd).Map().Set(protoreflect.ValueOfString(key).MapKey(), protoreflect.ValueOfString(item))
	}
}
