package promise

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

// A use is the most that a URL map does with a backend.
type use int

const (
	warmingUp  use = iota // only hosts that nobody can ask for lead to it
	standingBy            // it is on a real route, at weight 0
	serving
)

// carries reports whether a version sends requests to target, or needs it to serve them.
func (w *world) carries(h *history, version int, target *history) bool {
	return w.uses(h, version, target) && (h.ref.Kind != refs.URLMaps || w.usesOf(h, version)[target] == serving)
}

// usesOf returns how a version of a URL map uses each of its backends.
func (w *world) usesOf(urlMap *history, version int) map[*history]use {
	v := &urlMap.versions[version]
	if v.uses != nil {
		return v.uses
	}
	v.uses = map[*history]use{}
	isAskedFor := map[string]bool{}
	for _, rule := range body.Elements[body.Object](v.object, "hostRules") {
		if slices.ContainsFunc(body.Elements[string](rule, "hosts"), func(host string) bool { return !strings.HasSuffix(host, ".invalid") }) {
			isAskedFor[body.String(rule, "pathMatcher")] = true
		}
	}
	matchers := slices.DeleteFunc(body.Elements[body.Object](v.object, "pathMatchers"), func(m body.Object) bool { return !isAskedFor[body.String(m, "name")] })
	reachable := body.WithFields(v.object, body.Object{"pathMatchers": body.List(matchers)}, "pathMatchers", "tests")
	for _, reference := range kinds.Of(refs.URLMaps).References {
		body.Visit(reachable, reference.Path, func(holder body.Object, field string) {
			backend, how := w.history(w.Resolve(urlMap.ref, reference.Kinds[0], body.String(holder, field))), serving
			if strings.Contains(reference.Path, "weightedBackendServices") && (holder["weight"] == nil || body.Equal(holder["weight"], 0.0)) {
				how = standingBy
			}
			v.uses[backend] = max(v.uses[backend], how)
		})
	}
	return v.uses
}
