package routes

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/human"
)

// Request is what a load balancer sees of an HTTP request.
type Request struct {
	Method string      `json:"method,omitempty"` // GET if empty
	Scheme string      `json:"scheme,omitempty"` // http if empty
	Host   string      `json:"host"`             // with the port, if the client sends one
	Path   string      `json:"path"`             // with the query, as sent: escapes are not decoded
	Header http.Header `json:"header,omitempty"` // with canonical keys, as [http.Header.Add] makes them
}

// String returns the request on one line.
func (r Request) String() string {
	var b strings.Builder
	b.WriteString(human.Escape(cmp.Or(r.Method, http.MethodGet) + " " + cmp.Or(r.Scheme, "http") + "://" + r.Host + r.Path))
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		fmt.Fprintf(&b, " [%s: %q]", human.Escape(name), strings.Join(r.Header[name], ","))
	}
	return b.String()
}

// A parsedRequest is a request as rules see it.
type parsedRequest struct {
	method, scheme, host, path string
	query                      string // with its question mark, if any
	header                     http.Header

	// The last lookup, since neighbouring rules tend to test the same subject.
	subject *subject
	value   string
	present bool
}

func parseRequest(r Request, t Type) parsedRequest {
	path, _, _ := strings.Cut(r.Path, "#")
	var query string
	if i := strings.IndexByte(path, '?'); i >= 0 {
		path, query = path[:i], path[i:]
	}
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	if t == GlobalExternal {
		path = strings.ReplaceAll(path, `\`, "/")
		for strings.Contains(path, "//") {
			path = strings.ReplaceAll(path, "//", "/")
		}
	}
	return parsedRequest{
		method: cmp.Or(r.Method, http.MethodGet),
		scheme: cmp.Or(lowerASCII(r.Scheme), "http"),
		host:   lowerASCII(r.Host),
		path:   path,
		query:  query,
		header: r.Header,
	}
}

func (r *parsedRequest) satisfies(conditions []condition) bool {
	for i := range conditions {
		c := &conditions[i]
		if c.subject != r.subject {
			r.subject = c.subject
			r.value, r.present = r.lookup(c.subject)
		}
		if !c.holds(r.value, r.present) {
			return false
		}
	}
	return true
}

func (r *parsedRequest) lookup(s *subject) (value string, present bool) {
	if s.inQuery {
		for pair := range strings.SplitSeq(strings.TrimPrefix(r.query, "?"), "&") {
			if name, value, _ := strings.Cut(pair, "="); name == s.name {
				return value, true
			}
		}
		return "", false
	}
	switch s.name {
	case authorityHeader:
		return r.host, true
	case methodHeader:
		return r.method, true
	case pathHeader:
		return r.path + r.query, true
	case schemeHeader:
		return r.scheme, true
	}
	values := r.header[s.name]
	return strings.Join(values, ","), len(values) > 0
}

// collapseDots resolves the .. segments of a path.
func collapseDots(path string) string {
	var kept []string
	for segment := range strings.SplitSeq(path[1:], "/") {
		if segment == ".." {
			kept = kept[:max(len(kept)-1, 0)]
		} else {
			kept = append(kept, segment)
		}
	}
	return "/" + strings.Join(kept, "/")
}
