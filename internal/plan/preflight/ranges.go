package preflight

import (
	"strconv"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// checkRanges refuses the numbers that the API would.
func checkRanges(d *converge.Draft, r *intent.Resource) {
	const endpoints = "endpoints" // which a spec has beside a group's own fields
	if r.Kind == refs.URLMaps {
		return
	}
	stated := body.Apply(r.Stated, body.Object{endpoints: view.EndpointList(r.Endpoints)})
	for _, field := range body.Keys(stated) {
		eachNumber(stated[field], field, report.Field(r.Path, field), func(path, at string, n float64) {
			limits, isLimited := kinds.RangeOf(r.Kind, path)
			if isLimited && (n < limits.Least || n > limits.Most) && (field == endpoints || !isLive(d, r, field)) {
				d.Problem(at, "it is from %.0f to %.0f", limits.Least, limits.Most)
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
			eachNumber(v[i], path, report.Element(at, i), f)
		}
	case body.Object:
		for _, field := range body.Keys(v) {
			eachNumber(v[field], body.Join(path, field), report.Field(at, field), f)
		}
	}
}
