package gcpsim

import (
	"slices"

	"github.com/safelb/safelb/refs"
)

// links are the references in a body.
type links struct {
	byKey map[string][]refs.Ref // in the body's order
	all   refSet
}

func (l *links) add(key string, ref refs.Ref) {
	if l.all == nil {
		l.byKey, l.all = map[string][]refs.Ref{}, refSet{}
	}
	l.byKey[key] = append(l.byKey[key], ref)
	l.all[ref] = true
}

// one returns the reference under key, or the zero Ref.
func (l links) one(key string) refs.Ref {
	if found := l.byKey[key]; len(found) > 0 {
		return found[0]
	}
	return refs.Ref{}
}

// linkKeys says which keys of a body hold references, at any depth, and to what.
type linkKeys map[string][]refs.Kind

// freeForm are the maps whose keys users choose.
var freeForm = setOf("labels", "annotations", "metadatas", "domainStatus")

// rewrite replaces each reference in o with what respell returns for it.
func (keys linkKeys) rewrite(o object, prefix string, respell func(key, field, text string) string) {
	for _, key := range o.keys() {
		visit := func(value any, field string) any {
			if text, ok := value.(string); ok && keys[key] != nil {
				return respell(key, field, text)
			}
			if child := asObject(value); child != nil && !freeForm[key] {
				keys.rewrite(child, field+".", respell)
			}
			return value
		}
		list, isList := o[key].([]any)
		if !isList {
			o[key] = visit(o[key], prefix+key)
		}
		for i := range list {
			list[i] = visit(list[i], indexed(prefix+key, i))
		}
	}
}

func (keys linkKeys) allows(key string, kind refs.Kind) bool { return slices.Contains(keys[key], kind) }

func samePlace(a, b refs.Ref) bool { return a.Region == b.Region && a.Zone == b.Zone }
