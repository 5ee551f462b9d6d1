package lbplan

import (
	"strconv"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

// checkRanges refuses the numbers in a part that the API would.
func (p *planner) checkRanges(from *part) {
	if from.kind == refs.URLMaps {
		return
	}
	stated := body.Apply(from.said, body.Object{"endpoints": body.List(from.endpoints)})
	for _, field := range body.Keys(stated) {
		eachNumber(stated[field], field, body.Join(from.path, field), func(path, at string, n float64) {
			r, limited := kinds.RangeOf(from.kind, path)
			if limited && (n < r.Least || n > r.Most) && (field == "endpoints" || !p.isLive(from, field)) {
				p.problem(at, "it is from %.0f to %.0f", r.Least, r.Most)
			}
		})
	}
}

// eachNumber calls f with each number in v, its dotted path, and its place with the indexes of lists.
func eachNumber(v any, path, at string, f func(path, at string, n float64)) {
	switch v := v.(type) {
	case float64:
		f(path, at, v)
	case string: // as JSON spells a 64-bit integer
		if n, err := strconv.ParseInt(v, 10, 64); err == nil {
			f(path, at, float64(n))
		}
	case []any:
		for i := range v {
			eachNumber(v[i], path, element(at, i), f)
		}
	case body.Object:
		for _, field := range body.Keys(v) {
			eachNumber(v[field], body.Join(path, field), body.Join(at, field), f)
		}
	}
}
