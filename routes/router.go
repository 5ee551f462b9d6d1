package routes

import (
	"net/http"
	"slices"
	"strings"
)

// Router is a compiled URL map. It is safe for concurrent use.
// A nil or zero Router stands for no map, and sends every request nowhere.
type Router struct {
	typ       Type
	exact     map[string]*matcher
	wildcards map[string]*matcher // by what follows the star
	fallback  *matcher            // holds the map's default
	unmatched *matcher            // takes the other hosts: the one for *, or else fallback
	matchers  []*matcher          // as listed in the map
}

func newRouter(t Type, fallback *matcher) *Router {
	return &Router{typ: t, exact: map[string]*matcher{}, wildcards: map[string]*matcher{}, fallback: fallback, unmatched: fallback}
}

// withoutMap returns the router whose one action has no backend.
func withoutMap(t Type) *Router {
	return newRouter(t, newMatcher([]*entry{{action: &action{rule: "no URL map"}}}))
}

func (r *Router) orEmpty() *Router {
	if r == nil || r.fallback == nil {
		return withoutMap(GlobalExternal)
	}
	return r
}

// Match says what the load balancer does with a request.
func (r *Router) Match(request Request) Result {
	r = r.orEmpty()
	parsed := parseRequest(request, r.typ)
	if strings.Contains(parsed.path, "/../") {
		return Result{
			Rule:         "path normalization",
			RedirectCode: http.StatusFound,
			URL:          parsed.scheme + "://" + parsed.host + collapseDots(parsed.path) + parsed.query,
		}
	}
	return r.matcherFor(parsed.host).match(&parsed).result(&parsed)
}

// Backends returns, sorted, the backends that requests for host may be forwarded to.
// It includes those of rules that others hide, but no mirror or error service.
func (r *Router) Backends(host string) []string {
	return backendsOf(r.orEmpty().matcherFor(lowerASCII(host)))
}

func backendsOf(matchers ...*matcher) []string {
	var backends []string
	seen := map[*action]bool{}
	for _, m := range matchers {
		for _, e := range m.entries {
			if !seen[e.action] {
				seen[e.action] = true
				for _, t := range e.action.targets {
					backends = append(backends, t.Backend)
				}
			}
		}
	}
	slices.Sort(backends)
	return slices.Compact(backends)
}

// matcherFor prefers an exact host, then the longest wildcard.
func (r *Router) matcherFor(host string) *matcher {
	if r.typ == Classic {
		host = withoutPort(host)
	}
	if m, ok := r.exact[host]; ok {
		return m
	}
	for i := range len(host) {
		if c := host[i]; c == '.' || c == '-' {
			if m, ok := r.wildcards[host[i:]]; ok {
				return m
			}
		} else if (c < 'a' || c > 'z') && (c < '0' || c > '9') {
			break
		}
	}
	return r.unmatched
}

func withoutPort(host string) string {
	if i := strings.LastIndexByte(host, ':'); i >= 0 && !strings.HasSuffix(host, "]") {
		return host[:i]
	}
	return host
}
