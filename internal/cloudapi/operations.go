package cloudapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

var (
	operationCadence = cadence{200 * time.Millisecond, 5 * time.Second}
	// errForgotten is an operation that the API no longer knows, which says nothing of its outcome.
	errForgotten = &transientError{error: errors.New("the operation was not found"), unsure: true}
)

// follow polls an operation or a DNS change until it has ended, and returns its last state.
func (c *Client) follow(ctx context.Context, operation body.Object, poll func() (body.Object, error)) (body.Object, error) {
	start := c.clock.Now()
	for polled := start; !hasEnded(operation); {
		// A poll that blocked, as Compute's does, has been pause enough.
		now := c.clock.Now()
		if pause := c.interval(operationCadence, now.Sub(start)) - now.Sub(polled); pause > 0 {
			if err := c.clock.Sleep(ctx, pause); err != nil {
				return nil, err
			}
		}
		polled = c.clock.Now()
		var err error
		if operation, err = poll(); isNotFound(err) {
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
func (c *Client) outcome(r *request, operation body.Object) error {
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
	return c.refusal(r, cmp.Or(status, http.StatusBadRequest), nil, failure)
}
