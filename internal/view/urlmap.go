package view

import (
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// URLMap is a URL map. Package routes knows what its rules mean; this knows what they refer to.
type URLMap body.Object

// routingFields make up the routing table.
var routingFields = []string{"defaultService", "defaultRouteAction", "defaultUrlRedirect", "hostRules", "pathMatchers"}

// actionFields go with the routing table.
var actionFields = []string{"headerAction", "defaultCustomErrorResponsePolicy"}

// NewHTTPSRedirect returns a map that sends every request to HTTPS.
func NewHTTPSRedirect() URLMap {
	return URLMap{"defaultUrlRedirect": body.Object{"httpsRedirect": true, "redirectResponseCode": "MOVED_PERMANENTLY_DEFAULT", "stripQuery": false}}
}

// Message returns the map as Google's message, which package routes works on.
func (m URLMap) Message() (*computepb.UrlMap, error) {
	message := &computepb.UrlMap{}
	return message, body.ToMessage(m, message)
}

// HasRouting reports whether any part of the routing table is given.
func (m URLMap) HasRouting() bool { return countSet(m, routingFields...) > 0 }

// WithoutRouting returns a copy with no routing table, nor the header actions and error pages that go with one.
func (m URLMap) WithoutRouting() URLMap {
	return body.WithFields(m, nil, slices.Concat(routingFields, actionFields)...)
}

// RoutingAndActions returns what [URLMap.WithoutRouting] takes away.
func (m URLMap) RoutingAndActions() URLMap {
	return body.WithFields(nil, m, slices.Concat(routingFields, actionFields)...)
}

// WithRoutingOf returns a copy with another's routing table.
func (m URLMap) WithRoutingOf(other URLMap) URLMap {
	return body.WithFields(m, other, routingFields...)
}

// HasTests reports whether tests are given.
func (m URLMap) HasTests() bool { return has(m, "tests") }

// Outline returns the parts that a difference in routes does not show.
func (m URLMap) Outline() body.Object {
	return body.Object{DescriptionField: m[DescriptionField], "tests": float64(length(m, "tests"))}
}

// DefaultRedirectsToHTTPS reports whether requests that no host rule takes are sent to HTTPS.
func (m URLMap) DefaultRedirectsToHTTPS() bool {
	return body.As[bool](m, "defaultUrlRedirect.httpsRedirect")
}

// HasHTTPSRedirect reports whether any of the map's routes redirects to HTTPS.
func (m URLMap) HasHTTPSRedirect() (found bool) {
	for _, path := range []string{
		"defaultUrlRedirect.httpsRedirect", "pathMatchers.defaultUrlRedirect.httpsRedirect",
		"pathMatchers.pathRules.urlRedirect.httpsRedirect", "pathMatchers.routeRules.urlRedirect.httpsRedirect",
	} {
		body.Visit(body.Object(m), path, func(redirect body.Object, field string) { found = found || redirect[field] == true })
	}
	return found
}

// RedirectsToHTTPS reports whether the map sends requests to HTTPS, but for paths that it lists.
func (m URLMap) RedirectsToHTTPS() bool {
	serves := func(matcher body.Object) bool { return !URLMap(matcher).DefaultRedirectsToHTTPS() }
	return m.DefaultRedirectsToHTTPS() && !slices.ContainsFunc(m.matchers(), serves)
}

func (m URLMap) matchers() []body.Object { return body.Elements[body.Object](m, "pathMatchers") }

func (m URLMap) hostRules() []body.Object { return body.Elements[body.Object](m, "hostRules") }

// Hosts returns the patterns of the host rules, in lower case.
func (m URLMap) Hosts() (hosts []string) {
	for _, rule := range m.hostRules() {
		hosts = append(hosts, lists.Map(body.Elements[string](rule, "hosts"), strings.ToLower)...)
	}
	return hosts
}

// ServingBackends returns the backends that real requests are sent to.
func (m URLMap) ServingBackends() []refs.Ref { return m.backends(false) }

// RoutedBackends adds the idle ones: those with no weight, or behind a name that cannot exist.
func (m URLMap) RoutedBackends() []refs.Ref { return m.backends(true) }

func (m URLMap) backends(withIdle bool) []refs.Ref {
	var spellings []string
	add := func(holder body.Object, fields kinds.RouteFields) {
		spellings = append(spellings, body.String(holder, fields.Service))
		for _, weighted := range body.Elements[body.Object](body.As[body.Object](holder, fields.Action), "weightedBackendServices") {
			if withIdle || body.As[float64](weighted, "weight") > 0 {
				spellings = append(spellings, body.String(weighted, "backendService"))
			}
		}
	}
	isReal := func(host string) bool { return !hostname.IsMadeUp(host) }
	reached := map[string]bool{}
	for _, hostRule := range m.hostRules() {
		if withIdle || slices.ContainsFunc(body.Elements[string](hostRule, "hosts"), isReal) {
			reached[body.String(hostRule, "pathMatcher")] = true
		}
	}
	add(m, kinds.DefaultRoute)
	for _, matcher := range m.matchers() {
		if !reached[body.String(matcher, NameField)] {
			continue
		}
		add(matcher, kinds.DefaultRoute)
		for _, rule := range slices.Concat(body.Elements[body.Object](matcher, "pathRules"), body.Elements[body.Object](matcher, "routeRules")) {
			add(rule, kinds.RuleRoute)
		}
	}
	return lists.Filter(lists.Map(lists.Distinct(spellings), ParseLink), func(r refs.Ref) bool { return !r.IsZero() })
}

// WithoutServerDefaults returns a copy without what the server adds to redirects and matches.
func (m URLMap) WithoutServerDefaults() URLMap {
	isDefault := func(field string, value any) bool {
		switch field {
		case "stripQuery", "httpsRedirect", "ignoreCase", "invertMatch":
			return value == false
		case "redirectResponseCode":
			return value == "MOVED_PERMANENTLY_DEFAULT"
		}
		return field == DescriptionField && value == ""
	}
	var drop func(v any)
	drop = func(v any) {
		switch v := v.(type) {
		case []any:
			for _, element := range v {
				drop(element)
			}
		case body.Object:
			maps.DeleteFunc(v, isDefault)
			for _, value := range v {
				drop(value)
			}
		}
	}
	out := body.Clone(m)
	drop(out)
	return out
}
