package kinds

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
)

// Merge returns live with what a spec says laid over it: an omitted field keeps its
// value, null clears it, a list sets membership, and a field clears those it excludes.
func (k *Kind) Merge(live, said body.Object) body.Object { return k.merge(live, said, "") }

func (k *Kind) merge(live, said body.Object, path string) body.Object {
	out := body.Clone(live)
	for _, exclusion := range k.Exclusive {
		for field, v := range said {
			if k.triggers(exclusion, v) && exclusion.When == body.Join(path, field) {
				body.Delete(out, exclusion.Fields...)
			}
		}
	}
	for field, v := range said {
		at := body.Join(path, field)
		switch v := v.(type) {
		case nil:
			if cleared, ok := k.ClearedAs[at]; ok && live[field] != nil {
				out[field] = clearedAs(live[field], cleared)
			} else {
				delete(out, field)
			}
		case body.Object:
			inner, existed := live[field].(body.Object)
			// Clearing inside what is absent must not bring it into being.
			if merged := k.merge(inner, v, at); existed || len(merged) > 0 || len(v) == 0 {
				out[field] = merged
			}
		case []any:
			out[field] = k.mergeList(body.Elements[body.Object](live, field), v, at)
		default:
			out[field] = v
		}
	}
	return out
}

// triggers reports whether an exclusion applies once its field is given a value, or with nil is cleared.
func (k *Kind) triggers(e Exclusion, v any) bool {
	if v == nil { // a switch that is cleared is off, unless it is on by default
		return slices.Contains(e.Is, any(false)) && k.Defaults[e.When] != true
	}
	return len(e.Is) == 0 || slices.Contains(e.Is, v)
}

func clearedAs(live, cleared any) any {
	if patch, ok := cleared.(body.Object); ok {
		o, _ := live.(body.Object)
		return body.Apply(o, patch)
	}
	return cleared
}

func (k *Kind) mergeList(live []body.Object, said []any, path string) []any {
	byKey := map[string]body.Object{}
	key := k.ListKeys[path]
	if key != "" {
		for _, element := range live {
			byKey[body.String(element, key)] = element
		}
	}
	out := make([]any, len(said))
	for i, element := range said {
		out[i] = element
		if o, ok := element.(body.Object); ok {
			out[i] = k.merge(byKey[body.String(o, key)], o, path)
		}
	}
	return out
}
