package gcp

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// crowdedGap spaces Certificate Manager's polls while writes need its quota.
const crowdedGap = 10 * time.Second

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
		listed, err := c.list(ctx, request{method: listOperations, target: locationOf(writes[0].resource)})
		if !cannotListOperations(err) {
			return findOperations(writes, listed), err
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

// locationOf returns one reference for all of a Certificate Manager location.
func locationOf(r refs.Ref) refs.Ref {
	return refs.Ref{Project: r.Project, Region: r.Region, Kind: refs.Certificates}
}

// cannotListOperations reports a refusal that can be done without. The list needs
// a permission of its own, and Google does not document its filter.
func cannotListOperations(err error) bool {
	return hasStatus(err, http.StatusBadRequest, http.StatusForbidden, http.StatusNotImplemented)
}

// awaitEarlier lets the operations that run now come to an end, for a minute at most.
// A killed run may have left some, and Certificate Manager's refusal to build on their
// resources cannot be told from a final one.
func (c *Client) awaitEarlier(ctx context.Context, location refs.Ref) error {
	var earlier map[string]bool
	for start := c.clock.Now(); c.clock.Now().Sub(start) < time.Minute; {
		listed, err := c.list(ctx, request{method: listOperations, target: location})
		if cannotListOperations(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("listing Certificate Manager's operations: %w", err)
		}
		running := map[string]bool{}
		for _, operation := range listed {
			if name := body.String(operation, "name"); !hasEnded(operation) && (earlier == nil || earlier[name]) {
				running[name] = true
			}
		}
		if earlier = running; len(running) == 0 {
			return nil
		}
		if err := c.clock.Sleep(ctx, max(2*time.Second, c.holdBack(refs.CertificateManager))); err != nil {
			return err
		}
	}
	return nil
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
