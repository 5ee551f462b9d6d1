package view

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/refs"
)

// Google checks a backend's health, and sets it up at its front ends, only once a URL
// map that takes traffic refers to it. The warm-up route does that without exposing it:
// it is a host rule for a name that cannot exist. Live maps hold these names, so they must not change.
const (
	WarmUpHost    = "warm.safelb.invalid"
	warmUpMatcher = "safelb-warm"
	warmUpDeadEnd = "safelb.invalid"
)

// HasWarmUp reports whether the map has a warm-up route.
func (m URLMap) HasWarmUp() bool {
	return slices.ContainsFunc(m.matchers(), func(matcher body.Object) bool { return matcher[NameField] == warmUpMatcher })
}

// WithWarmUp returns a copy with a warm-up route to the backends. The map must have none.
func (m URLMap) WithWarmUp(backends []refs.Ref) URLMap {
	// Google documents one kind of rule for each map, though it takes both, so add no second kind.
	byRouteRules := slices.ContainsFunc(m.matchers(), func(matcher body.Object) bool { return length(matcher, "routeRules") > 0 })
	matcher := body.Object{NameField: warmUpMatcher, "defaultUrlRedirect": body.Object{"hostRedirect": warmUpDeadEnd}}
	for i, backend := range backends {
		path := "/" + naming.Derive(warmUpMatcher, backend.String(), "")
		field, rule := "pathRules", body.Object{"paths": []any{path}}
		if byRouteRules {
			field, rule = "routeRules", body.Object{"priority": float64(i + 1), "matchRules": []any{body.Object{"fullPathMatch": path}}}
		}
		rule["service"] = backend.Link()
		matcher[field] = append(body.As[[]any](matcher, field), rule)
	}
	hostRule := body.Object{"hosts": []any{WarmUpHost}, "pathMatcher": warmUpMatcher}
	return body.Apply(m, body.Object{
		"pathMatchers": body.List(append(m.matchers(), matcher)),
		"hostRules":    body.List(append(m.hostRules(), hostRule)),
	})
}

// WithoutWarmUp returns a copy without the warm-up route, or the map itself if it has none.
func (m URLMap) WithoutWarmUp() URLMap {
	if !m.HasWarmUp() {
		return m
	}
	out := body.Clone(m)
	for list, field := range map[string]string{"pathMatchers": NameField, "hostRules": "pathMatcher"} {
		kept := lists.Filter(body.Elements[body.Object](out, list), func(o body.Object) bool { return o[field] != warmUpMatcher })
		if out[list] = body.List(kept); len(kept) == 0 {
			delete(out, list)
		}
	}
	return out
}
