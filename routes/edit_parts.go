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

// Action says what happens to a request. One that forwards keeps the policies of the action
// that it replaces, such as a timeout, retries and CORS. If that action rewrites a path prefix,
// the new one must say what becomes of it, since either guess could send a backend the wrong
// paths: call [Action.KeepRewrite], [Action.RewritePrefix] or [Action.DropPolicies].
type Action struct {
	rule          *computepb.HttpRouteRule
	keepsRewrite  bool
	dropsPolicies bool
}

// To forwards to a backend service or bucket.
func To(backend string) Action { return Action{rule: &computepb.HttpRouteRule{Service: &backend}} }

// Split divides requests among backend services by weight.
func Split(targets ...Target) Action {
	action := &computepb.HttpRouteAction{}
	for _, t := range targets {
		action.WeightedBackendServices = append(action.WeightedBackendServices,
			&computepb.WeightedBackendService{BackendService: new(t.Backend), Weight: new(t.Weight)})
	}
	return Action{rule: &computepb.HttpRouteRule{RouteAction: action}}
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
	return Action{rule: &computepb.HttpRouteRule{UrlRedirect: r}}
}

// RedirectToHTTPS answers with status 301 and the same URL on HTTPS.
// It belongs only in the map of an HTTP proxy.
func RedirectToHTTPS() Action {
	return Action{rule: &computepb.HttpRouteRule{UrlRedirect: &computepb.HttpRedirectAction{HttpsRedirect: new(true)}}}
}

// RewritePrefix returns a copy of the action that replaces the matched part of the path
// before it forwards.
func (a Action) RewritePrefix(prefix string) Action {
	service, action, redirect := a.fields()
	action = cmp.Or(action, &computepb.HttpRouteAction{})
	action.UrlRewrite = &computepb.UrlRewrite{PathPrefixRewrite: &prefix}
	a.rule = &computepb.HttpRouteRule{Service: service, RouteAction: action, UrlRedirect: redirect}
	return a
}

// KeepRewrite returns a copy of the action that also keeps the prefix rewrite, if any, of the one that it replaces.
func (a Action) KeepRewrite() Action {
	a.keepsRewrite = true
	return a
}

// DropPolicies returns a copy of the action that keeps nothing of the one that it replaces.
func (a Action) DropPolicies() Action {
	a.dropsPolicies = true
	return a
}

// replacing returns an action's fields, with the policies of the one that it replaces.
func (b *Builder) replacing(a Action, old *computepb.HttpRouteAction) (*string, *computepb.HttpRouteAction, *computepb.HttpRedirectAction) {
	service, action, redirect := a.fields()
	if a.dropsPolicies || redirect != nil || old == nil {
		return service, action, redirect
	}
	kept := proto.CloneOf(old)
	kept.WeightedBackendServices = action.GetWeightedBackendServices()
	if rewrite := action.GetUrlRewrite(); rewrite != nil {
		if was := old.GetUrlRewrite(); was != nil {
			rewrite.HostRewrite = was.HostRewrite
		}
		kept.UrlRewrite = rewrite
	} else if prefix := old.GetUrlRewrite().GetPathPrefixRewrite(); prefix != "" && !a.keepsRewrite {
		b.fail("the action that is replaced rewrites the path prefix to %q; add KeepRewrite, RewritePrefix or DropPolicies to the new one", prefix)
	}
	// A backend that stays in a split keeps its own headers.
	ids := identify(&computepb.UrlMap{DefaultRouteAction: old}, &computepb.UrlMap{DefaultRouteAction: kept})
	for _, was := range old.WeightedBackendServices {
		for _, w := range kept.WeightedBackendServices {
			if ids[w.GetBackendService()] == ids[was.GetBackendService()] {
				w.HeaderAction = was.GetHeaderAction()
			}
		}
	}
	if proto.Size(kept) == 0 {
		kept = nil
	}
	return service, kept, nil
}

func (a Action) fields() (*string, *computepb.HttpRouteAction, *computepb.HttpRedirectAction) {
	rule := proto.CloneOf(cmp.Or(a.rule, &computepb.HttpRouteRule{}))
	return rule.Service, rule.RouteAction, rule.UrlRedirect
}
