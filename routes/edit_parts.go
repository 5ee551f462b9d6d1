package routes

import (
	"cmp"
	"strconv"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"
)

// Match says which requests a route takes. The zero Match takes all.
// Its methods return a narrower copy.
type Match struct{ m *computepb.HttpRouteRuleMatch }

// Prefix matches paths that start with prefix.
func Prefix(prefix string) Match { return Match{&computepb.HttpRouteRuleMatch{PrefixMatch: &prefix}} }

// Path matches exactly one path.
func Path(path string) Match { return Match{&computepb.HttpRouteRuleMatch{FullPathMatch: &path}} }

// Template matches paths that fit a template, such as /users/{id}/**.
func Template(template string) Match {
	return Match{&computepb.HttpRouteRuleMatch{PathTemplateMatch: &template}}
}

// Regex matches paths of which an RE2 regex matches the whole.
func Regex(regex string) Match { return Match{&computepb.HttpRouteRuleMatch{RegexMatch: &regex}} }

// Header also requires a header with exactly this value.
func (m Match) Header(name, value string) Match {
	next := m.message()
	next.HeaderMatches = append(next.HeaderMatches, &computepb.HttpHeaderMatch{HeaderName: &name, ExactMatch: &value})
	return Match{next}
}

// Query also requires a query parameter with exactly this value.
func (m Match) Query(name, value string) Match {
	next := m.message()
	next.QueryParameterMatches = append(next.QueryParameterMatches, &computepb.HttpQueryParameterMatch{Name: &name, ExactMatch: &value})
	return Match{next}
}

func (m Match) message() *computepb.HttpRouteRuleMatch {
	return proto.CloneOf(cmp.Or(m.m, Prefix("/").m))
}

// Action says what happens to a request.
type Action struct{ rule *computepb.HttpRouteRule }

// To forwards to a backend service or bucket.
func To(backend string) Action { return Action{&computepb.HttpRouteRule{Service: &backend}} }

// Split divides requests among backend services by weight.
func Split(targets ...Target) Action {
	action := &computepb.HttpRouteAction{}
	for _, t := range targets {
		action.WeightedBackendServices = append(action.WeightedBackendServices,
			&computepb.WeightedBackendService{BackendService: new(t.Backend), Weight: new(t.Weight)})
	}
	return Action{&computepb.HttpRouteRule{RouteAction: action}}
}

// Redirect answers with a status from 301, 302, 303, 307 and 308, and a location on
// the same scheme. An empty host or path keeps the request's.
func Redirect(status int, host, path string) Action {
	r := &computepb.HttpRedirectAction{HostRedirect: &host, PathRedirect: &path, RedirectResponseCode: new(strconv.Itoa(status))}
	dropZero(&r.HostRedirect, &r.PathRedirect)
	for name, code := range redirectCodes {
		if code == status {
			r.RedirectResponseCode = new(name)
		}
	}
	return Action{&computepb.HttpRouteRule{UrlRedirect: r}}
}

// RedirectToHTTPS answers with status 301 and the same URL on HTTPS.
// It belongs only in the map of an HTTP proxy.
func RedirectToHTTPS() Action {
	return Action{&computepb.HttpRouteRule{UrlRedirect: &computepb.HttpRedirectAction{HttpsRedirect: new(true)}}}
}

// RewritePrefix returns a copy of the action that replaces the matched part of the path
// before it forwards.
func (a Action) RewritePrefix(prefix string) Action {
	service, action, redirect := a.fields()
	action = cmp.Or(action, &computepb.HttpRouteAction{})
	action.UrlRewrite = &computepb.UrlRewrite{PathPrefixRewrite: &prefix}
	return Action{&computepb.HttpRouteRule{Service: service, RouteAction: action, UrlRedirect: redirect}}
}

func (a Action) fields() (*string, *computepb.HttpRouteAction, *computepb.HttpRedirectAction) {
	rule := proto.CloneOf(cmp.Or(a.rule, &computepb.HttpRouteRule{}))
	return rule.Service, rule.RouteAction, rule.UrlRedirect
}
