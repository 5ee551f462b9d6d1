// Package kinds holds what differs between kinds of resource as one table, and the
// merging and comparing that are written once over it.
package kinds

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// Kind is one row of the table. Paths are dotted, and pass through lists.
type Kind struct {
	Noun    string
	Message proto.Message // the typed view; nil for kinds that are only referred to

	References []Reference
	Output     []string // set by the server and never sent
	InputOnly  []string // sent at creation and never read back
	Assigned   []string // chosen by the server if absent, so a replacement does not inherit them
	Wiring     []string // set by the planner and refused in a spec

	// Update and RegionalUpdate name the method that writes a field with no setter.
	// Where there is none, such a field needs a new resource.
	Update, RegionalUpdate string
	Setters                map[string]string // top-level field to the method that writes it
	SetAfterInsert         []string          // fields that an insert ignores
	Immutable              []string          // top-level fields that Update cannot write
	Naming                 []string          // writable fields that still go into a replacement's name, as derived names never change

	ListKeys  map[string]string // list to the field that identifies its elements
	Sets      []string          // lists whose order means nothing
	Defaults  map[string]any    // what the server fills in where a field is absent
	ClearedAs map[string]any    // what to send for null, where leaving the field out would not clear it
	Secrets   map[string]string // write-only field to the sibling that holds its digest, if any
	Explicit  []string          // sent with their object even at their defaults; see SpellOut
	Exclusive []Exclusion

	whenOmitted fates // for the fields that do not simply go back to their defaults
}

// Reference is a field that names another resource.
type Reference struct {
	Path  string
	Kinds []refs.Kind // a bare name means the first
}

// Exclusion says that Fields cannot stay while the field at When is set.
type Exclusion struct {
	When   string
	Is     []any // only these values of When exclude; any value if empty
	Fields []string
}

// Of returns the row of a kind, which is empty for a kind that has none.
func Of(kind refs.Kind) *Kind {
	if k, ok := table[kind]; ok {
		return k
	}
	return &Kind{Noun: string(kind)}
}

// Method returns the API method that changes a top-level field of r in place,
// or "" if the field needs a new resource.
func Method(r refs.Ref, field string) string {
	k := Of(r.Kind)
	switch {
	case k.Setters[field] != "":
		return k.Setters[field]
	case slices.Contains(k.Immutable, field):
		return ""
	case r.IsGlobal():
		return k.Update
	default:
		return k.RegionalUpdate
	}
}

// EachReference calls f with every reference in o.
func (k *Kind) EachReference(o body.Object, f func(Reference, string)) {
	for _, reference := range k.References {
		body.Visit(o, reference.Path, func(holder body.Object, field string) {
			if s, _ := holder[field].(string); s != "" {
				f(reference, s)
			}
			for _, s := range body.Elements[string](holder, field) {
				f(reference, s)
			}
		})
	}
}

// RewriteReferences replaces every reference in o, in place, with what f returns.
func (k *Kind) RewriteReferences(o body.Object, f func(Reference, string) string) {
	for _, reference := range k.References {
		body.Visit(o, reference.Path, func(holder body.Object, field string) {
			if s, _ := holder[field].(string); s != "" {
				holder[field] = f(reference, s)
			}
			list, _ := holder[field].([]any)
			for i, element := range list {
				if s, ok := element.(string); ok {
					list[i] = f(reference, s)
				}
			}
		})
	}
}

// Writable returns a copy of o without the fields that only the server sets.
func (k *Kind) Writable(o body.Object) body.Object {
	o = body.Clone(o)
	body.Delete(o, commonOutput...)
	body.Delete(o, k.Output...)
	return o
}

// Number returns the number at a dotted path, or the server's default for it.
func (k *Kind) Number(o body.Object, path string) float64 {
	n, ok := body.Get(o, path).(float64)
	if !ok {
		n, _ = k.Defaults[path].(float64)
	}
	return n
}

// FieldsSetBy returns the top-level fields, with their values, that the request of a setter or a patch writes.
func (k *Kind) FieldsSetBy(method string, request body.Object) body.Object {
	for field, setter := range k.Setters {
		if setter == method {
			// The body of setEdgeSecurityPolicy says securityPolicy.
			return body.Object{field: request[strings.Replace(field, "edgeSecurity", "security", 1)]}
		}
	}
	return request
}
