package provider

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/refs"
)

// A conversion turns one version of a resource into the API's JSON.
type conversion struct {
	*reader
	*Resource
	ref   refs.Ref
	isNew bool
	taken map[*Resource]bool // those that an earlier unknown value was taken to be
}

// A place is where a value stands, in the provider's terms and in the API's.
type place struct {
	steps    []tffile.Step
	path     string                       // dotted, as in the table of kinds
	field    protoreflect.FieldDescriptor // nil for a kind that has no message
	previous any                          // what stood there before the change
}

func (p place) attribute() string { return p.steps[len(p.steps)-1].Name }

func (c *conversion) run(values, unknown body.Object) Version {
	var message protoreflect.MessageDescriptor
	if m := kinds.Of(c.Kind).Message; m != nil {
		message = m.ProtoReflect().Descriptor()
	}
	content := body.Object{}
	if message != nil || isReadWithoutMessage(c.Kind) {
		content = c.block(values, unknown, message, place{previous: c.Before})
	}
	if c.parent != "" {
		c.ref.Parent = c.parentName(values)
	}
	c.complete(content)
	return Version{c.ref, content}
}

// isReadWithoutMessage is false for the kinds of which only the name matters.
func isReadWithoutMessage(kind refs.Kind) bool {
	return kind.Service() == refs.DNS || kind == SSLProxies || kind == refs.NetworkEndpoints
}

func (c *conversion) block(values, unknown body.Object, message protoreflect.MessageDescriptor, at place) body.Object {
	out := body.Object{}
	previous, _ := at.previous.(body.Object)
	// Sorted, so that each unknown value gets the same source in every run.
	var names []string
	for name, value := range values {
		if !isEmpty(value) {
			names = append(names, name)
		}
	}
	for name, mask := range unknown {
		if mask == true && isEmpty(values[name]) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		inner, key := place{steps: append(at.steps, tffile.Step{Name: name}), previous: previous[name]}, renamed[c.Kind][name] //nolint:gocritic // used before the next
		switch {
		case at.path == "" && (isIgnored[name] || name == c.parent):
			continue
		case at.path == "" && name == "effective_labels":
			key = "labels" // which are only those of the configuration
		case at.path == "" && name == "labels" && out["labels"] != nil:
			continue
		case key != "":
		case message == nil:
			key = camelCase(name)
		default:
			if inner.field = fieldOf(message, name); inner.field == nil {
				continue
			}
			key = inner.field.JSONName()
		}
		inner.path = body.Join(at.path, key)
		if isWriteOnly[name] {
			out[key] = placeholder.SecretWithDigest("0")
		} else if value := c.value(values[name], unknown[name], inner); value != nil {
			set(out, key, value)
		}
	}
	return out
}

// set puts a value at a path of one or two fields.
func set(o body.Object, path string, value any) {
	if key, rest, isDeeper := strings.Cut(path, "."); isDeeper {
		value, path = body.Apply(body.As[body.Object](o, key), body.Object{rest: value}), key
	}
	o[path] = value
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case body.Object:
		return len(value) == 0
	}
	return value == nil || value == ""
}

// value returns nil for what the API would leave out.
func (c *conversion) value(value, unknown any, at place) any {
	if unknown == true {
		return c.unknown(at)
	}
	switch value := value.(type) {
	case bool:
		if !value && kinds.Of(c.Kind).Defaults[at.path] != true && at.attribute() != "enabled" {
			return nil
		}
	case float64:
		if value == 0 && !canBeZero[at.attribute()] {
			return nil
		}
	case []any:
		masks, _ := unknown.([]any)
		if c.holdsBlocks(value, at) {
			return c.blocks(value, masks, at)
		}
		if slices.Contains(masks, any(true)) {
			return c.partlyKnown(value, at)
		}
		return c.known(slices.DeleteFunc(slices.Clone(value), isEmpty), at)
	case string:
		return c.known(value, at)
	}
	return value
}

func (c *conversion) holdsBlocks(list []any, at place) bool {
	if at.field != nil {
		return at.field.Message() != nil
	}
	_, isBlock := list[0].(body.Object)
	return isBlock
}

func (c *conversion) blocks(list, masks []any, at place) any {
	var message protoreflect.MessageDescriptor
	isList := isRepeated[at.attribute()] || len(list) > 1
	if at.field != nil {
		message, isList = at.field.Message(), at.field.IsList()
	}
	previous, _ := at.previous.([]any)
	out := make([]any, len(list))
	for i, element := range list {
		inner := place{steps: slices.Clone(at.steps), path: at.path}
		inner.steps[len(inner.steps)-1] = tffile.Step{Name: at.attribute(), Index: i, Of: len(list), IsUnordered: isSet[at.attribute()]}
		values, _ := element.(body.Object)
		var unknown body.Object
		if i < len(masks) {
			if unknown, _ = masks[i].(body.Object); masks[i] == true {
				c.doubt(at)
			}
		}
		if i < len(previous) {
			inner.previous = previous[i]
		}
		out[i] = c.block(values, unknown, message, inner)
	}
	if isList {
		return out
	}
	return out[0]
}

// kindsAt returns the kinds that the value at a place refers to, if it is a reference.
func (c *conversion) kindsAt(at place) []refs.Kind {
	for _, reference := range kinds.Of(c.Kind).References {
		if reference.Path == at.path {
			return reference.Kinds
		}
	}
	return nil
}

// known gives each reference in a text, or in a list of texts, one spelling.
func (c *conversion) known(value any, at place) any {
	allowed := c.kindsAt(at)
	if at.path == "privateVisibilityConfig.networks.networkUrl" {
		allowed = []refs.Kind{refs.Networks}
	}
	switch v := value.(type) {
	case string:
		if target := c.resolve(v, allowed); !target.IsZero() {
			return c.spell(target, at)
		}
	case []any:
		for i := range v {
			v[i] = c.known(v[i], at)
		}
	}
	return value
}

// resolve reads a reference as the provider does, or returns the zero Ref.
func (c *conversion) resolve(spelling string, allowed []refs.Kind) refs.Ref {
	if len(allowed) == 0 {
		return refs.Ref{}
	}
	base := refs.Ref{Project: c.ref.Project, Region: c.ref.Region, Kind: allowed[0]}
	if base.Kind == refs.Networks || base.Kind == refs.CertificateMaps {
		base.Region = ""
	}
	target, err := refs.Resolve(spelling[max(strings.Index(spelling, "projects/"), 0):], base)
	if err != nil {
		return refs.Ref{}
	}
	// These APIs answer with the project's number, and take no reference to another project.
	if target.HasProjectNumber() && target.Kind.Service() != refs.Compute {
		target.Project = c.ref.Project
	}
	return target
}

// parentName returns the name of the zone, map or group that the resource lives under.
func (c *conversion) parentName(values body.Object) string {
	spelling := body.String(values, c.parent)
	if spelling == "" && c.isNew {
		at := place{steps: []tffile.Step{{Name: c.parent}}, previous: c.Before[c.parent]}
		kind := refs.Ref{Kind: c.Kind, Parent: "any"}.Container().Kind
		if source := c.one(at, c.candidates(at, []refs.Kind{kind})); source != nil {
			return source.New.Ref.Name
		}
	}
	return cmp.Or(spelling[strings.LastIndex(spelling, "/")+1:], c.Old.Ref.Parent, "unknown")
}
