package gcpsim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/safelb/safelb/refs"
)

const (
	maxRequestSize = 4 << 20
	jsonType       = "application/json; charset=UTF-8"
)

var (
	errClosed    = errors.New("gcpsim: the server is closed")
	errReplyLost = fmt.Errorf("gcpsim: the connection dropped: %w", io.ErrUnexpectedEOF)
)

// call is one API request.
type call struct {
	service refs.Service
	method  string
	project string
	path    []string // after projects/P
	query   url.Values
	version string // of the API, as a date
	raw     []byte
	body    object
	fault   Fault
}

func (c *call) last() string {
	if len(c.path) == 0 {
		return ""
	}
	return c.path[len(c.path)-1]
}

// isWrite tells writes from reads, some of which use POST.
func (c *call) isWrite() bool {
	if c.service == refs.Compute && c.method == http.MethodPost {
		switch c.last() {
		case "wait", "validate", "getHealth", "listNetworkEndpoints":
			return false
		}
	}
	return c.method != http.MethodGet
}

var servicePrefixes = map[string]refs.Service{
	"/compute/v1/": refs.Compute,
	"/v1/":         refs.CertificateManager,
	"/v2/":         refs.CloudRun,
	"/dns/v1/":     refs.DNS,
}

func parseCall(r *http.Request, raw []byte) (*call, *apiError) {
	c := &call{service: refs.Compute, method: r.Method, query: r.URL.Query(), raw: raw, body: object{}}
	for name, values := range r.Header { // in memory, nothing has put the names in their canonical form
		if strings.EqualFold(name, "x-goog-api-version") && len(values) > 0 {
			c.version = values[0]
		}
	}
	prefix, rest, _ := strings.Cut(r.URL.Path, "projects/")
	service, ok := servicePrefixes[prefix]
	parts := strings.Split(strings.TrimSuffix(rest, "/"), "/")
	if !ok || !projectPattern.MatchString(parts[0]) {
		return c, noSuchMethod()
	}
	c.service, c.project, c.path = service, parts[0], parts[1:]
	if len(raw) > maxRequestSize {
		return c, failure(http.StatusRequestEntityTooLarge, "badRequest", "The request is larger than %d bytes.", maxRequestSize)
	}
	if len(bytes.TrimSpace(raw)) == 0 {
		c.raw = []byte("{}")
	} else if err := decode(raw, &c.body); err != nil || c.body == nil {
		return c, failure(http.StatusBadRequest, "parseError", "Invalid JSON payload received.")
	}
	return c, nil
}

// ServeHTTP answers the APIs, and the simulator's own endpoints under /_sim/.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, body, err := s.exchange(r)
	if err != nil {
		panic(http.ErrAbortHandler) // net/http's way to drop the connection
	}
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Date", s.httpDate())
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client has gone
}

func (s *Server) httpDate() string { return s.Now().Format(http.TimeFormat) }

type apiTransport struct{ server *Server }

func (t apiTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	status, body, err := t.server.exchange(r)
	if err != nil {
		return nil, err
	}
	response := newResponse(status, http.Header{"Content-Type": {jsonType}, "Date": {t.server.httpDate()}}, body)
	response.Request = r
	return response, nil
}

func newResponse(status int, header http.Header, body []byte) *http.Response {
	return &http.Response{
		Status:     strconv.Itoa(status) + " " + http.StatusText(status),
		StatusCode: status,
		Proto:      "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
	}
}

// exchange answers one request. An error stands for a broken connection.
func (s *Server) exchange(r *http.Request) (status int, body []byte, err error) {
	if s.closed.Load() {
		return 0, nil, errClosed
	}
	if name, ok := strings.CutPrefix(r.URL.Path, "/_sim/"); ok && r.Method == http.MethodGet {
		status, body = s.inspect(name, r.URL.Query())
		return status, body, nil
	}
	entry := Request{Method: r.Method, Path: r.URL.RequestURI()}
	if r.Body != nil {
		if entry.Body, err = io.ReadAll(io.LimitReader(r.Body, maxRequestSize+1)); err != nil {
			return 0, nil, err
		}
	}
	if hook := s.hook.Load(); hook != nil {
		entry.At = s.elapsed().Seconds()
		(*hook)(entry.redacted())
	}
	if err := s.clock.Sleep(r.Context(), s.latency); err != nil {
		return 0, nil, err
	}
	c, refusal := parseCall(r, entry.Body)
	if refusal == nil && c.service == refs.Compute && c.last() == "wait" {
		if err := s.Sleep(r.Context(), min(s.timeLeft(c), 2*time.Minute)); err != nil {
			return 0, nil, err
		}
	}
	status, body = s.answer(c, refusal, entry)
	if c.fault.Kind == LostReply {
		return 0, nil, errReplyLost
	}
	return status, body, nil
}

func (s *Server) answer(c *call, refusal *apiError, entry Request) (status int, body []byte) {
	s.lock()
	defer s.unlock()
	if refusal == nil {
		c.fault = s.drawFault(c, entry.Path)
		body, refusal = s.dispatch(c)
	}
	entry.At, entry.Status, entry.Fault = s.now.Seconds(), http.StatusOK, c.fault.Kind
	if refusal != nil {
		body = refusal.encode(c.service)
		entry.Status, entry.Reason = refusal.status, refusal.reasonIn(c.service)
	}
	s.log = append(s.log, entry)
	return entry.Status, body
}

func (s *Server) dispatch(c *call) ([]byte, *apiError) {
	c.project = s.projectID(c.project)
	s.projectNumber(c.project)
	if err := c.fault.refusal(c); err != nil {
		return nil, err
	}
	if err := s.countRequest(c); err != nil {
		return nil, err
	}
	if err := s.checkReach(c); err != nil {
		return nil, err
	}
	if err := s.checkAccess(c); err != nil {
		return nil, err
	}
	switch c.service {
	case refs.CloudRun:
		return s.serveCloudRun(c)
	case refs.Compute:
		return s.serveCompute(c)
	case refs.CertificateManager:
		return s.serveManager(c)
	default:
		return s.serveDNS(c)
	}
}
