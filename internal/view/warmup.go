package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/refs"
)

// Google checks a backend's health, and sets it up at its front ends, only once a URL
// map that takes traffic refers to it. The warm-up route does that without exposing it:
// it is a host rule for a name that cannot exist. Each spec has its own, which bears its mark.
// The first release had one for all, with no mark. Live maps hold these names, so they must not change.
const (
	warmUpDomain  = "warm.safelb.invalid"
	warmUpMatcher = "safelb-warm"
	warmUpDeadEnd = "safelb.invalid"
)

// WarmUpHost returns the host of a spec's warm-up route.
func WarmUpHost(owner string) string { return owner + "." + warmUpDomain }

func warmUpMatcherOf(owner string) string { return naming.Derive(warmUpMatcher, owner, "") }

func isWarmUp(entry body.Object) bool {
	matcher := cmp.Or(body.String(entry, "pathMatcher"), body.String(entry, NameField))
	return matcher == warmUpMatcher || strings.HasPrefix(matcher, warmUpMatcher) && matcher == warmUpMatcherOf(ownerOf(entry))
}

// HasWarmUp reports whether the map has anyone's warm-up route.
func (m URLMap) HasWarmUp() bool { return slices.ContainsFunc(m.matchers(), isWarmUp) }

// WithWarmUp returns the map with a spec's warm-up route to the backends. The map must have none of that spec.
func (m URLMap) WithWarmUp(owner string, backends []refs.Ref) URLMap {
	// Google documents one kind of rule for each map, though it takes both, so add no second kind.
	byRouteRules := slices.ContainsFunc(m.matchers(), func(matcher body.Object) bool { return length(matcher, "routeRules") > 0 })
	name := warmUpMatcherOf(owner)
	matcher := body.Object{
		NameField: name, DescriptionField: naming.Mark{Owner: owner}.Describe(""), "defaultUrlRedirect": body.Object{"hostRedirect": warmUpDeadEnd},
	}
	for i, backend := range backends {
		path := "/" + naming.Derive(warmUpMatcher, backend.String(), "")
		field, rule := "pathRules", body.Object{"paths": []any{path}}
		if byRouteRules {
			field, rule = "routeRules", body.Object{"priority": float64(i + 1), "matchRules": []any{body.Object{"fullPathMatch": path}}}
		}
		rule["service"] = backend.Link()
		matcher[field] = append(body.As[[]any](matcher, field), rule)
	}
	return m.Plus(newEntries([]body.Object{newHostRule([]string{WarmUpHost(owner)}, name, owner)}, []body.Object{matcher}))
}

// WithoutWarmUp returns the map without anyone's warm-up route. It shares its values with m.
func (m URLMap) WithoutWarmUp() URLMap {
	return m.where(func(entry body.Object) bool { return !isWarmUp(entry) })
}
