package routes

import (
	"iter"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
)

// A site is a place in a map that says what to do with a request: the default of the map
// or of a matcher, a path rule or a route rule. They share their fields under two sets of names.
type site struct {
	at        field
	isDefault bool
	service   string
	action    *computepb.HttpRouteAction
	redirect  *computepb.HttpRedirectAction
	errors    *computepb.CustomErrorResponsePolicy
	headers   *computepb.HttpHeaderAction
}

type defaults interface {
	GetDefaultService() string
	GetDefaultRouteAction() *computepb.HttpRouteAction
	GetDefaultUrlRedirect() *computepb.HttpRedirectAction
	GetDefaultCustomErrorResponsePolicy() *computepb.CustomErrorResponsePolicy
	GetHeaderAction() *computepb.HttpHeaderAction
}

func defaultSite(at field, d defaults) site {
	return site{at, true, d.GetDefaultService(), d.GetDefaultRouteAction(), d.GetDefaultUrlRedirect(),
		d.GetDefaultCustomErrorResponsePolicy(), d.GetHeaderAction()}
}

func pathRuleSite(matcher field, i int, r *computepb.PathRule) site {
	return site{matcher.item("pathRules", i), false, r.GetService(), r.GetRouteAction(), r.GetUrlRedirect(),
		r.GetCustomErrorResponsePolicy(), nil}
}

func routeRuleSite(matcher field, i int, r *computepb.HttpRouteRule) site {
	return site{matcher.item("routeRules", i), false, r.GetService(), r.GetRouteAction(), r.GetUrlRedirect(),
		r.GetCustomErrorResponsePolicy(), r.GetHeaderAction()}
}

func matcherField(i int) field { return field("").item("pathMatchers", i) }

// name returns what the site calls a rule's field: service is defaultService in a default.
func (s site) name(ruleField string) string {
	if s.isDefault {
		return "default" + strings.ToUpper(ruleField[:1]) + ruleField[1:]
	}
	return ruleField
}

func (s site) field(ruleField string) field { return s.at.dot(s.name(ruleField)) }

func sites(m *computepb.UrlMap) iter.Seq[site] {
	return func(yield func(site) bool) {
		if !yield(defaultSite("", m)) {
			return
		}
		for i, pm := range m.GetPathMatchers() {
			at := matcherField(i)
			if !yield(defaultSite(at, pm)) {
				return
			}
			for j, rule := range pm.GetPathRules() {
				if !yield(pathRuleSite(at, j, rule)) {
					return
				}
			}
			for j, rule := range pm.GetRouteRules() {
				if !yield(routeRuleSite(at, j, rule)) {
					return
				}
			}
		}
	}
}

// Reference is a field that names a backend service or bucket.
type Reference struct {
	Path  string `json:"path"`  // such as pathMatchers[0].routeRules[1].service
	Value string `json:"value"` // as spelled in the map
}

// References returns every reference to a backend in m: destinations, whatever their
// weight, mirrors, error services and the services that tests expect.
func References(m *computepb.UrlMap) []Reference {
	var found []Reference
	add := func(at field, value string) {
		if value != "" {
			found = append(found, Reference{string(at), value})
		}
	}
	for s := range sites(m) {
		add(s.field("service"), s.service)
		for i, w := range s.action.GetWeightedBackendServices() {
			add(s.field("routeAction").item("weightedBackendServices", i).dot("backendService"), w.GetBackendService())
		}
		if mirror := s.action.GetRequestMirrorPolicy(); mirror != nil {
			add(s.field("routeAction").dot("requestMirrorPolicy.backendService"), mirror.GetBackendService())
		}
		if s.errors != nil {
			add(s.field("customErrorResponsePolicy").dot("errorService"), s.errors.GetErrorService())
		}
	}
	for i, test := range m.GetTests() {
		add(field("").item("tests", i).dot("service"), test.GetService())
	}
	return found
}
