package kinds

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
)

// Normal returns o without server defaults, empty values and the order of sets,
// so that two spellings of one configuration are equal.
func (k *Kind) Normal(o body.Object) body.Object {
	normal, _ := k.normal(o, "").(body.Object)
	return normal
}

// normal returns nil for a value that means the same as none.
func (k *Kind) normal(v any, path string) any {
	switch v := v.(type) {
	case body.Object:
		out := body.Object{}
		for field, inner := range v {
			if inner = k.normal(inner, body.Join(path, field)); inner != nil && (field != "nanos" || inner != 0.0) {
				out[field] = inner
			}
		}
		if len(out) == 0 {
			return nil
		}
		return out
	case []any:
		return k.normalList(v, path)
	}
	if byDefault, ok := k.Defaults[path]; ok && (v == "" || body.Equal(v, byDefault)) {
		return nil
	} else if !ok && (v == "" || v == false && (path == "iap.enabled" || k.ClearedAs[path] == nil)) {
		return nil
	}
	return v
}

func (k *Kind) normalList(list []any, path string) any {
	if len(list) == 0 {
		return nil
	}
	out := make([]any, len(list))
	for i, element := range list {
		out[i] = k.normal(element, path)
	}
	if slices.Contains(k.Sets, path) {
		slices.SortFunc(out, func(a, b any) int { return cmp.Compare(k.identity(a, path), k.identity(b, path)) })
	}
	return out
}

func (k *Kind) identity(element any, path string) string {
	if o, ok := element.(body.Object); ok && k.ListKeys[path] != "" {
		return body.String(o, k.ListKeys[path])
	}
	return body.Text(element)
}

// Changed returns the top-level fields whose meaning differs, sorted.
func (k *Kind) Changed(from, to body.Object) []string {
	from, to = k.Normal(from), k.Normal(to)
	return slices.DeleteFunc(body.Keys(from, to), func(field string) bool { return body.Equal(from[field], to[field]) })
}

// SettingsChanged is like [Kind.Changed] for two resources, so it leaves out their names and descriptions.
func (k *Kind) SettingsChanged(from, to body.Object) []string {
	return slices.DeleteFunc(k.Changed(from, to), func(field string) bool { return field == "name" || field == "description" })
}

// Difference is one value that changes.
type Difference struct {
	Path     string
	From, To any
}

// Differences returns the values whose meaning differs, down to single fields and
// the elements of keyed lists.
func (k *Kind) Differences(from, to body.Object) []Difference {
	return k.appendDifferences(nil, from, to, "", "")
}

func (k *Kind) appendDifferences(out []Difference, from, to any, path, shown string) []Difference {
	if body.Equal(k.normal(from, path), k.normal(to, path)) {
		return out
	}
	before, wasObject := from.(body.Object)
	after, isObject := to.(body.Object)
	switch {
	case wasObject && isObject:
		for _, field := range body.Keys(before, after) {
			out = k.appendDifferences(out, before[field], after[field], body.Join(path, field), body.Join(shown, field))
		}
	case k.ListKeys[path] != "" && !wasObject && !isObject:
		before, after = k.byKey(from, path), k.byKey(to, path)
		for _, key := range body.Keys(before, after) {
			out = k.appendDifferences(out, before[key], after[key], path, shown+"["+key+"]")
		}
	default:
		out = append(out, Difference{Path: shown, From: from, To: to})
	}
	return out
}

func (k *Kind) byKey(v any, path string) body.Object {
	list, _ := v.([]any)
	keyed := body.Object{}
	for _, element := range list {
		if _, ok := element.(body.Object); ok {
			keyed[k.identity(element, path)] = element
		}
	}
	return keyed
}
