package lbplan

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Google checks a backend's health, and sets it up at its front ends, only once a URL
// map that takes traffic refers to it. A host rule for a name that cannot exist does
// that without exposing it. Live maps hold these names, so they must not change.
const (
	warmHost    = "warm.safelb.invalid"
	warmMatcher = "safelb-warm"
)

// A warmUp is a backend that must be ready, with the waits that show it.
type warmUp struct {
	backend refs.Ref
	waits   []*step
}

// warmUp returns the waits after which a backend is ready. They follow the warm-up
// route once writeWarming has planned it.
func (p *planner) warmUp(backend refs.Ref, reason string) []*step {
	wait := Step{ID: stepID("warm", backend), Action: "let a backend warm up", Subject: backend.Name, Reason: reason}
	waits := []*step{p.pause(wait, configDelay, p.usable[backend])}
	if service := p.view(backend); p.groupFamily(service).isProbed() {
		waits = append(waits, p.healthy(backend, groupsIn(service, true), reason))
	}
	p.backends.warming = append(p.backends.warming, warmUp{backend, waits})
	return waits
}

// writeWarming refers to the warming backends from the live map, unless it does already.
func (p *planner) writeWarming(urlMap refs.Ref) {
	live := p.view(urlMap)
	backends := lists.Map(p.backends.warming, func(w warmUp) refs.Ref { return w.backend })
	cold := lists.Set(lists.OnlyIn(backends, routedBackends(live, true)))
	if len(cold) == 0 {
		return
	}
	warmed := withWarming(withoutWarming(live), lists.OnlyIn(backends, routedBackends(withoutWarming(live), true)))
	if refusal := p.firstError(warmed); refusal != "" && p.firstError(live) == "" {
		p.problem("urlMap", "the live map has no room for the route that warms a new backend: %s", refusal)
	}
	s := p.write(urlMap, Update, warmed, warmed, "A backend gets health checks only once a route refers to it. "+
		"This one is for the host "+warmHost+", and exposes none of its real paths.").about("add a warm-up route", "")
	for _, w := range p.backends.warming {
		for _, wait := range w.waits {
			if cold[w.backend] {
				wait.follow(s)
			}
		}
	}
}

func (p *planner) firstError(urlMap body.Object) string {
	for _, finding := range routes.Check(p.typed(urlMap), p.lb.typ) {
		if finding.Severity == routes.Error {
			return finding.Message
		}
	}
	return ""
}

func withWarming(urlMap body.Object, backends []refs.Ref) body.Object {
	matchers := body.Elements[body.Object](urlMap, "pathMatchers")
	// Google documents one kind of rule for each map, though it takes both, so add no second kind.
	byRouteRules := slices.ContainsFunc(matchers, func(m body.Object) bool { return len(body.As[[]any](m, "routeRules")) > 0 })
	matcher := body.Object{"name": warmMatcher, "defaultUrlRedirect": body.Object{"hostRedirect": "safelb.invalid"}}
	for i, backend := range backends {
		path := "/" + deriveName(warmMatcher, backend.String(), "")
		field, rule := "pathRules", body.Object{"paths": []any{path}}
		if byRouteRules {
			field, rule = "routeRules", body.Object{"priority": float64(i + 1), "matchRules": []any{body.Object{"fullPathMatch": path}}}
		}
		rule["service"] = backend.Link()
		matcher[field] = append(body.As[[]any](matcher, field), rule)
	}
	hostRule := body.Object{"hosts": []any{warmHost}, "pathMatcher": warmMatcher}
	return body.Apply(urlMap, body.Object{
		"pathMatchers": body.List(append(matchers, matcher)),
		"hostRules":    body.List(append(body.Elements[body.Object](urlMap, "hostRules"), hostRule)),
	})
}

func isWarming(urlMap body.Object) bool {
	return slices.ContainsFunc(body.Elements[body.Object](urlMap, "pathMatchers"), func(m body.Object) bool { return m["name"] == warmMatcher })
}

// withoutWarming returns urlMap itself if it has no warm-up route.
func withoutWarming(urlMap body.Object) body.Object {
	if !isWarming(urlMap) {
		return urlMap
	}
	out := body.Clone(urlMap)
	for list, field := range map[string]string{"pathMatchers": "name", "hostRules": "pathMatcher"} {
		kept := lists.Filter(body.Elements[body.Object](out, list), func(o body.Object) bool { return o[field] != warmMatcher })
		if out[list] = body.List(kept); len(kept) == 0 {
			delete(out, list)
		}
	}
	return out
}

// servingBackends returns the backends that a URL map sends real requests to.
func servingBackends(urlMap body.Object) []refs.Ref { return routedBackends(urlMap, false) }

// routedBackends can also count the idle ones: with no weight, or behind a name that cannot exist.
func routedBackends(urlMap body.Object, withIdle bool) []refs.Ref {
	var links []string
	add := func(holder body.Object, service, action string) {
		links = append(links, body.String(holder, service))
		for _, weighted := range body.Elements[body.Object](holder, action+".weightedBackendServices") {
			if withIdle || body.As[float64](weighted, "weight") > 0 {
				links = append(links, body.String(weighted, "backendService"))
			}
		}
	}
	reached := map[string]bool{}
	for _, hostRule := range body.Elements[body.Object](urlMap, "hostRules") {
		isReal := func(host string) bool { return !strings.HasSuffix(host, ".invalid") }
		if withIdle || slices.ContainsFunc(body.Elements[string](hostRule, "hosts"), isReal) {
			reached[body.String(hostRule, "pathMatcher")] = true
		}
	}
	add(urlMap, "defaultService", "defaultRouteAction")
	for _, matcher := range body.Elements[body.Object](urlMap, "pathMatchers") {
		if !reached[body.String(matcher, "name")] {
			continue
		}
		add(matcher, "defaultService", "defaultRouteAction")
		for _, rule := range slices.Concat(body.Elements[body.Object](matcher, "pathRules"), body.Elements[body.Object](matcher, "routeRules")) {
			add(rule, "service", "routeAction")
		}
	}
	return lists.Filter(lists.Map(lists.Distinct(links), parseLink), func(r refs.Ref) bool { return !r.IsZero() })
}
