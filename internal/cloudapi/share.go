package cloudapi

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/googleapis/gax-go/v2"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// A URL map may have many owners. A write compares and sends only its plan's share of the map,
// and takes the rest from the map as just read.

const (
	// A map takes one write at a time, each for some seconds. With longer pauses it would stand idle
	// while writers wait, and with shorter ones they would use up the project's rate of requests.
	longestTurnPause = 8 * time.Second
	// turnLimit lets some hundreds of other writers go first.
	turnLimit = 30 * time.Minute
)

// narrow makes the write one of the plan's share alone, if that is of its resource.
func (w *write) narrow() {
	share := w.planShare
	if share == nil || share.URLMap != w.Resource || w.Method != lbplan.Update {
		return
	}
	narrowed := *w.Write // the plan's own stays as it is
	narrowed.Body = share.Of(w.Resource, w.Body)
	w.planned, w.Write, w.share = w.Body, &narrowed, share
}

// ownPart notes the map as just read, and returns the share of it with the fingerprint of the whole.
func (w *write) ownPart(whole body.Object) body.Object {
	if w.whole = whole; whole == nil {
		return nil
	}
	return body.WithFields(w.share.Of(w.Resource, whole), whole, "fingerprint")
}

// takeTurn attempts the write until the map is free. It gives up if no other write gets through either.
func (w *write) takeTurn() error {
	clock, backoff := w.client.clock, gax.Backoff{Initial: 2 * time.Second, Max: longestTurnPause, Multiplier: 2}
	start := clock.Now()
	lastChange, fingerprint := start, ""
	for attempts := 1; ; attempts++ {
		err := w.attempt()
		if isBusy := IsTransient(err) && hasStatus(err, http.StatusBadRequest, http.StatusPreconditionFailed); !isBusy {
			return err
		}
		now := clock.Now()
		if seen := body.String(w.whole, "fingerprint"); seen != fingerprint {
			lastChange, fingerprint = now, seen
		}
		if now.Sub(lastChange) >= retryLimit || now.Sub(start) >= turnLimit {
			return &gaveUpError{err, attempts}
		}
		w.client.log.DebugContext(w.Running, "waiting for other writers", "resource", w.Resource.String(), "attempt", attempts)
		if err := clock.Sleep(w.Starting, backoff.Pause()); err != nil {
			return err
		}
	}
}

// Google's record says when a map was written, but not what changed. It does keep each request's ID.
// So a write that matters to no other owner says in its ID whose it is, and their waits pass it over.
// Users' projects hold these IDs, so their form must not change.
const signedPrefix = "5afe1b00"

// requestID returns a new ID for the request that sends a resource.
func (w *write) requestID(sent body.Object) string {
	id := uuid.NewString()
	if w.share == nil || len(w.share.Owners) == 0 {
		return id
	}
	// Whoever owns a backend must wait once its last requests have been taken away.
	left := lists.OnlyIn(view.URLMap(w.whole).ServingBackends(), view.URLMap(sent).ServingBackends())
	if slices.ContainsFunc(left, func(backend refs.Ref) bool { return slices.Contains(w.share.Borrowed, backend) }) {
		return id
	}
	signature := naming.Signature(w.share.Owners[0])
	return signedPrefix + id[len(signedPrefix):len(id)-len(signature)] + signature
}

// signatureOf returns the signature in an operation's request ID, or "".
func signatureOf(operation body.Object) string {
	id := body.String(operation, "clientOperationId")
	if !strings.HasPrefix(id, signedPrefix) || uuid.Validate(id) != nil {
		return ""
	}
	return id[len(id)-naming.HashLength:]
}
