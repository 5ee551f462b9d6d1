package cloudapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	gojson "github.com/goccy/go-json"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// The methods that no plan names.
const (
	get            lbplan.Method = "get"
	list           lbplan.Method = "list"
	listNewest     lbplan.Method = "listNewest" // Compute's operations or a zone's changes, newest first
	getProject     lbplan.Method = "getProject"
	getHealth      lbplan.Method = "getHealth"
	getOperation   lbplan.Method = "getOperation" // for Compute, the call that blocks until it is done
	listOperations lbplan.Method = "listOperations"
	createChange   lbplan.Method = "createChange"
	getChange      lbplan.Method = "getChange"
)

// requestTimeout is in real time, and longer than Compute's wait call blocks.
const requestTimeout = 3 * time.Minute

// request is one API call.
type request struct {
	method    lbplan.Method
	target    refs.Ref
	body      body.Object // sent exactly as it is
	secrets   []string    // the values in body that no error may show
	id        string      // a write's request ID, or the operation or change to read
	pageToken string
	owner     string // narrows a list of record sets to one name
	filter    string // narrows a list of operations
	pageSize  int    // 0 for the most that the API takes

	answeredAt time.Time // by Google's clock; set when listNewest is answered
}

func (r *request) service() refs.Service {
	if r.method == getProject {
		return refs.DNS
	}
	return r.target.Kind.Service()
}

// queue is the requests to one API that share a limit.
type queue struct {
	service refs.Service
	write   bool
}

// admit waits until a request may be sent. Call done once it is answered; more calls do nothing.
func (c *Client) admit(ctx context.Context, q queue) (done func(), err error) {
	slots := c.slots[q]
	if err := acquire(ctx, slots); err != nil {
		return nil, err
	}
	answered, err := c.pacerOf(q.service).admit(ctx, q.write)
	if err != nil {
		<-slots
		return nil, err
	}
	return sync.OnceFunc(func() { answered(); <-slots }), nil
}

func (c *Client) pacerOf(service refs.Service) *pacer {
	if service == refs.CertificateManager {
		return c.pacer
	}
	return nil
}

// read sends a request that changes nothing, again if need be.
func (c *Client) read(ctx context.Context, r *request) (answer body.Object, err error) {
	err = c.retry(ctx, r.target, func() (err error) {
		answer, err = c.readOnce(ctx, r)
		return err
	})
	return answer, err
}

func (c *Client) readOnce(ctx context.Context, r *request) (body.Object, error) {
	done, err := c.admit(ctx, queue{service: r.service()})
	if err != nil {
		return nil, err
	}
	defer done()
	return c.send(ctx, r)
}

// send makes one attempt at a request that has been admitted.
func (c *Client) send(ctx context.Context, r *request) (body.Object, error) {
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	x := &exchange{ctx: bounded, client: c, request: r}
	var err error
	switch r.service() {
	case refs.DNS:
		err = callDNS(x)
	case refs.CertificateManager:
		err = callCertificateManager(x)
	case refs.CloudRun:
		err = callCloudRun(x)
	default:
		err = callCompute(x)
	}
	if refused, ok := errors.AsType[*googleapi.Error](err); ok && x.failure == nil {
		var answer body.Object
		_ = gojson.Unmarshal([]byte(refused.Body), &answer) // a proxy may answer with a page of HTML
		return nil, c.refusal(r, refused.Code, refused.Header, body.As[body.Object](answer, "error"))
	}
	switch {
	case err == nil:
		return x.answer, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case x.failure != nil:
		return nil, c.noAnswer(x.failure)
	default:
		return nil, err
	}
}

// exchange is the transport beneath Google's clients, which supply each method's path,
// query and headers. Their messages cannot hold null, an empty list or a field newer than
// they are, so the exchange swaps in the exact body and keeps the answer as plain JSON.
//
// Compute's list methods do not pass their context to the transport. So each request
// gets an exchange of its own and a client on top of it, which takes microseconds.
type exchange struct {
	ctx     context.Context
	client  *Client
	request *request

	answer  body.Object
	failure error // why no answer came
}

// options returns what makes one of Google's clients send through the exchange.
func (x *exchange) options() []option.ClientOption {
	// Google's own debug log would show errors before their secrets are taken out.
	opts := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: x}), option.WithLogger(discard)}
	if x.client.endpoint != "" {
		opts = append(opts, option.WithEndpoint(strings.TrimSuffix(x.client.endpoint, "/")))
	}
	return opts
}

// RoundTrip hands a refusal back as it is, and in place of any other answer an empty
// object, so that no page is decoded twice.
func (x *exchange) RoundTrip(made *http.Request) (*http.Response, error) {
	response, data, err := x.fetch(made)
	if err == nil && response.StatusCode < http.StatusMultipleChoices {
		if x.request.method != lbplan.Delete || len(data) > 0 { // deleting a zone gives no body
			x.answer, err = decode(data)
		}
		data = []byte("{}")
	}
	if err != nil {
		x.failure = err
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(data))
	return response, nil
}

func (x *exchange) fetch(made *http.Request) (*http.Response, []byte, error) {
	var content io.Reader
	if x.request.body != nil {
		content = strings.NewReader(body.Text(x.request.body))
	}
	sent, err := http.NewRequestWithContext(x.ctx, made.Method, made.URL.String(), content)
	if err != nil {
		return nil, nil, err
	}
	sent.Header = made.Header
	sent.Header.Set("User-Agent", strings.TrimSpace(userAgent()+" "+made.UserAgent()))
	query := sent.URL.Query()
	query.Del("$alt") // it asks for enums as numbers
	if x.request.target.Kind == lbplan.Quotas {
		query.Set("fields", "quotas") // the rest of a project can hold its instances' secrets
	}
	sent.URL.RawQuery = query.Encode()

	response, err := x.client.http.Do(sent)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if x.request.method == listNewest {
		x.request.answeredAt, _ = http.ParseTime(response.Header.Get("Date"))
	}
	x.client.log.DebugContext(x.ctx, "request", "method", sent.Method, "path", sent.URL.Path, "status", response.StatusCode)
	data, err := io.ReadAll(response.Body)
	return response, data, err
}

func decode(data []byte) (answer body.Object, err error) {
	if err := gojson.Unmarshal(data, &answer); err != nil {
		return nil, fmt.Errorf("the answer is not a JSON object: %w", err)
	}
	if answer == nil {
		return nil, errors.New("the answer is null, not a JSON object")
	}
	return answer, nil
}

// userAgent names safelb and its version in Google's audit logs.
var userAgent = sync.OnceValue(func() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if path.Base(module.Path) == "safelb" && strings.HasPrefix(module.Version, "v") {
				return "safelb/" + module.Version
			}
		}
	}
	return "safelb/devel"
})

func (r *request) unsupported() error {
	return fmt.Errorf("%s has no method %s: %w", cmp.Or(r.target.String(), "an empty reference"), r.method, errors.ErrUnsupported)
}
