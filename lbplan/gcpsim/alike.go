package gcpsim

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/routes"
)

// While many owners write one URL map, front ends hold dozens of its versions, and most
// of them treat any one host alike. What guards its requests is worked out for one of those.

// withoutAlike keeps the first of the passages that differ only in the routes of other hosts.
func withoutAlike(host string, passages []passage) (distinct []passage) {
	for _, p := range passages {
		if !slices.ContainsFunc(distinct, func(q passage) bool { return p.isAlike(q, host) }) {
			distinct = append(distinct, p)
		}
	}
	return distinct
}

func (p passage) isAlike(q passage, host string) bool {
	if p.door != q.door || p.rule != q.rule || p.proxy != q.proxy || !slices.Equal(p.policies, q.policies) {
		return false
	}
	differs := func(authority string) bool { return p.routesOf(authority) != q.routesOf(authority) }
	return p.urlMap == q.urlMap || host != unnamedHost && p.urlMap.ref == q.urlMap.ref && !slices.ContainsFunc(p.authorities(host), differs)
}

// routesOf returns, as JSON, all of the passage's URL map that bears on requests with a Host header.
func (p passage) routesOf(authority string) string {
	v := p.urlMap
	if v.routesByMatcher == nil {
		shared := maps.Clone(v.body)
		shared["pathMatchers"], shared["hostRules"], shared["fingerprint"] = v.body.has("pathMatchers"), nil, nil
		v.routesByMatcher = map[string]string{"": string(encode(shared))}
		for _, matcher := range v.body.objects("pathMatchers") {
			v.routesByMatcher[matcher.text("name")] = v.routesByMatcher[""] + string(encode(matcher))
		}
	}
	return v.routesByMatcher[p.router.Match(routes.Request{Host: authority, Path: "/"}).Matcher]
}
