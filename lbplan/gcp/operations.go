package gcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

var (
	operationCadence = cadence{200 * time.Millisecond, 5 * time.Second}
	// errForgotten is an operation that the API no longer knows, which says nothing of its outcome.
	errForgotten = &transientError{error: errors.New("the operation was not found"), unsure: true}
)

// crowdedGap spaces Certificate Manager's polls while writes need its quota.
const crowdedGap = 10 * time.Second

// follow looks at an operation or a DNS change until it has ended, and returns its last state.
func (c *Client) follow(ctx context.Context, operation body.Object, look func() (body.Object, error)) (body.Object, error) {
	start := c.clock.Now()
	for looked := start; !hasEnded(operation); {
		// A look that blocked, as Compute's does, has been pause enough.
		now := c.clock.Now()
		if pause := c.interval(operationCadence, now.Sub(start)) - now.Sub(looked); pause > 0 {
			if err := c.clock.Sleep(ctx, pause); err != nil {
				return nil, err
			}
		}
		looked = c.clock.Now()
		var err error
		if operation, err = look(); isNotFound(err) {
			return nil, errForgotten
		} else if err != nil {
			return nil, err
		}
	}
	return operation, nil
}

func hasEnded(operation body.Object) bool {
	status := body.String(operation, "status")
	return status == "DONE" || status == "done" || body.As[bool](operation, "done")
}

// httpStatuses holds the HTTP status for each gRPC code that is not a server's error.
var httpStatuses = map[float64]int{
	3: http.StatusBadRequest, 5: http.StatusNotFound, 6: http.StatusConflict, 7: http.StatusForbidden,
	8: http.StatusTooManyRequests, 9: http.StatusBadRequest, 10: http.StatusConflict, 11: http.StatusBadRequest,
	12: http.StatusNotImplemented, 16: http.StatusUnauthorized,
}

const grpcAborted = 10

// outcome returns the error that the operation of a request ended in, if any.
func outcome(r *request, operation body.Object) error {
	failure := body.As[body.Object](operation, "error")
	status := int(body.As[float64](operation, "httpErrorStatusCode"))
	if len(failure) == 0 && status < http.StatusBadRequest {
		return nil
	}
	if code := body.As[float64](failure, "code"); r.service() == refs.CertificateManager {
		status = cmp.Or(httpStatuses[code], http.StatusInternalServerError)
		if code == grpcAborted {
			failure = body.Apply(failure, body.Object{"status": "ABORTED"})
		}
	}
	return refusal(r, cmp.Or(status, http.StatusBadRequest), failure)
}

// pending is a Certificate Manager write whose operation may still run.
type pending struct {
	resource  refs.Ref
	operation string // empty if the answer that named it was lost
}

// unlisted stands for an operation that is no longer among those that run.
// How it ended is not known.
func unlisted() body.Object { return body.Object{"done": true} }

// lookAtOperations returns the state of operations in one location. If they are many,
// one list of those that still run answers for all.
func (c *Client) lookAtOperations(ctx context.Context, writes []pending) ([]body.Object, error) {
	if len(writes) > fewReads || slices.ContainsFunc(writes, func(w pending) bool { return w.operation == "" }) {
		location := refs.Ref{Project: writes[0].resource.Project, Region: writes[0].resource.Region, Kind: refs.Certificates}
		listed, err := c.list(ctx, request{method: listOperations, target: location})
		switch {
		case err == nil:
			return findOperations(writes, listed), nil
		// Google documents no filter for this list, and it needs a permission of its own.
		case !hasStatus(err, http.StatusBadRequest, http.StatusForbidden, http.StatusNotImplemented):
			return nil, err
		}
	}
	return sideBySide(ctx, writes, func(ctx context.Context, w pending) (body.Object, error) {
		if w.operation == "" {
			return unlisted(), nil
		}
		operation, err := c.read(ctx, &request{method: getOperation, target: w.resource, id: w.operation})
		if isNotFound(err) {
			return unlisted(), nil
		}
		return operation, err
	})
}

func findOperations(writes []pending, listed []body.Object) []body.Object {
	byID, byTarget := map[string]body.Object{}, map[refs.Ref]body.Object{}
	for _, operation := range listed {
		byID[path.Base(body.String(operation, "name"))] = operation
		if target, err := refs.Parse(body.String(operation, "metadata.target")); err == nil && !hasEnded(operation) {
			target.Project = writes[0].resource.Project // it may be spelled as a number
			byTarget[target] = operation
		}
	}
	found := make([]body.Object, len(writes))
	for i, w := range writes {
		if found[i] = byID[path.Base(w.operation)]; w.operation == "" {
			found[i] = byTarget[w.resource]
		}
		if found[i] == nil {
			found[i] = unlisted()
		}
	}
	return found
}

// shared is what the concurrent Certificate Manager writes to one collection have in common,
// so that a thousand of them cost a few lists and not a thousand polls.
type shared struct {
	reads      *rounds[refs.Ref, body.Object]
	operations *rounds[pending, body.Object]
}

func (r *run) sharedBy(w *lbplan.Write) shared {
	if w.Resource.Kind.Service() != refs.CertificateManager {
		return shared{}
	}
	c, collection := r.client, w.Resource.Collection()
	if _, ok := r.shared[collection]; !ok {
		gap := func(idle time.Duration) func() time.Duration {
			return func() time.Duration { return max(idle, c.holdBack(refs.CertificateManager)) }
		}
		r.shared[collection] = shared{
			reads:      &rounds[refs.Ref, body.Object]{ctx: r.ctx, clock: c.clock, fetch: c.getAll, gap: gap(0)},
			operations: &rounds[pending, body.Object]{ctx: r.ctx, clock: c.clock, fetch: c.lookAtOperations, gap: gap(c.interval(operationCadence, 0) / 2)},
		}
	}
	return r.shared[collection]
}

// holdBack is the least time that polls of an API should now leave between them.
func (c *Client) holdBack(service refs.Service) time.Duration {
	if c.pacerOf(service).crowded() {
		return crowdedGap
	}
	return 0
}
