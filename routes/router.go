package routes

import (
	"net/http"
	"slices"
	"strings"
)

// Router is a compiled URL map. It is safe for concurrent use.
type Router struct {
	typ       Type
	exact     map[string]*matcher
	wildcards map[string]*matcher // by what follows the star
	fallback  *matcher            // holds the map's default
	unmatched *matcher            // takes the other hosts: the one for *, or else fallback
	matchers  []*matcher          // as listed in the map
}

// Match says what the load balancer does with a request.
func (r *Router) Match(request Request) Result {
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
	return backendsOf(r.matcherFor(lowerASCII(host)))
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

// A matcher is a path matcher as a list in which the first match wins, whichever kind
// of rule it was written with.
type matcher struct {
	entries []*entry // the last is the default
	buckets []bucket // sorted by head
}

// An entry is one match rule, one path of a path rule, or a default.
type entry struct {
	rank       int // in matcher.entries
	item       int // in the rule's matchRules or paths
	path       predicate
	conditions []condition
	action     *action
	edit       pathEdit
}

// A bucket holds the entries whose paths all start with head, in lower case.
type bucket struct {
	head    string
	entries []*entry // by rank
	parent  int      // the bucket with the longest head that is a prefix of this one, or -1
}

func newMatcher(entries []*entry) *matcher {
	type headed struct {
		head string
		*entry
	}
	sorted := make([]headed, len(entries))
	for i, e := range entries {
		e.rank = i
		sorted[i] = headed{lowerASCII(e.path.head()), e}
	}
	slices.SortFunc(sorted, func(a, b headed) int {
		if order := strings.Compare(a.head, b.head); order != 0 {
			return order
		}
		return a.rank - b.rank
	})
	m := &matcher{entries: entries, buckets: make([]bucket, 0, len(entries))}
	for _, e := range sorted {
		if last := len(m.buckets) - 1; last < 0 || m.buckets[last].head != e.head {
			m.buckets = append(m.buckets, bucket{head: e.head, parent: m.enclosing(last, e.head)})
		}
		b := &m.buckets[len(m.buckets)-1]
		b.entries = append(b.entries, e.entry)
	}
	return m
}

// enclosing climbs from bucket i to the first whose head is a prefix of s.
func (m *matcher) enclosing(i int, s string) int {
	for i >= 0 && !strings.HasPrefix(s, m.buckets[i].head) {
		i = m.buckets[i].parent
	}
	return i
}

// innermost returns the bucket that, with its parents, holds every entry that may match path.
func (m *matcher) innermost(path string) int {
	path = lowerASCII(path)
	i, found := slices.BinarySearchFunc(m.buckets, path, func(b bucket, path string) int { return strings.Compare(b.head, path) })
	if found {
		return i
	}
	return m.enclosing(i-1, path)
}

func (m *matcher) fallback() *entry { return m.entries[len(m.entries)-1] }

func (m *matcher) match(r *parsedRequest) *entry {
	best := m.fallback()
	for i := m.innermost(r.path); i >= 0; i = m.buckets[i].parent {
		for _, e := range m.buckets[i].entries {
			if e.rank >= best.rank {
				break
			}
			if r.satisfies(e.conditions) && e.path.matches(r.path) {
				best = e
			}
		}
	}
	return best
}
