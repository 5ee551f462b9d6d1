package lbplan

import (
	"maps"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/refs"
)

// Origin is how a plan found a resource of which it writes only some fields.
// Once the plan has partly run, it tells the plan's own changes from anyone else's.
type Origin struct {
	Fields map[string]any `json:"fields"` // the top-level fields that the plan writes; null if absent
	Others string         `json:"others"` // the digest of all the rest
}

func originsOf(steps []Step, live *State) map[refs.Ref]Origin {
	written, isWhole := map[refs.Ref]body.Object{}, map[refs.Ref]bool{}
	for i := range steps {
		switch w := steps[i].Write; {
		case w == nil || isWhole[w.Resource] || w.Method == AttachEndpoints || w.Method == DetachEndpoints:
		case w.Method == Insert || w.Method == Update || w.Method == Delete:
			isWhole[w.Resource] = true
		default:
			if written[w.Resource] == nil {
				written[w.Resource] = body.Object{}
			}
			maps.Copy(written[w.Resource], kinds.Of(w.Resource.Kind).FieldsSetBy(string(w.Method), w.Body))
			if w.Edit != nil {
				written[w.Resource][schedule.ListField(w.Resource.Kind)] = nil
			}
		}
	}
	if len(written) == 0 {
		return nil
	}
	origins := make(map[refs.Ref]Origin, len(written))
	for r, fields := range written {
		kind := kinds.Of(r.Kind)
		observed := kind.Writable(live.resources[r])
		for field := range fields {
			fields[field] = observed[field]
		}
		origins[r] = Origin{Fields: fields, Others: kind.DigestWithout(observed, body.Keys(fields))}
	}
	return origins
}
